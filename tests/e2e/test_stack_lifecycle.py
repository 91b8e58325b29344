"""Stopping a Stack, and installing it again."""

from catalogs import add_catalog, entry
from helpers import WAIT, container, names, resource, shell, workload
from kinds import application, containerized, scaler, use
from lab.waiting import wait_for


def test_stop_and_start_reach_an_application_and_its_claims(island):
    cache = {"apiVersion": "cache.crossplane.io/v1alpha1", "kind": "RedisCluster", "metadata": {"name": "cache"}}
    cache["spec"] = {"writeConnectionSecretToRef": {"name": "link"}}
    island.apply(resource("ResourceClass", "plain", claimKind="RedisCluster", entry="redis"), workload("other"))
    parts = [use(containerized("web"), scaler(2)), use(cache)]
    island.apply(application(*parts), flags=["--stack", "shop", *WAIT])

    def row():
        return island.run("get", "stack", "shop", "--no-headers").stdout.split()

    assert len(island.get("replicas")) == 4
    island.run("stop", "shop")
    assert [one["metadata"]["labels"]["app"] for one in island.get("replicas")] == ["other"]
    assert "Stopped" in row() and "drover start shop" in island.run("why", "web").stdout

    island.apply(application(*parts, use(containerized("late"))), flags=["--stack", "shop"])
    wait_for(lambda: "Stopped" in island.run("get", "workload", "late").stdout, "the new one to be held too")
    island.run("start", "shop", *WAIT)
    assert len(island.get("replicas")) == 5 and {"4/4", "Ready"} <= set(row())
    assert "workload/web restarts" in island.run("restart", "stack/shop").stdout


def test_an_install_finds_the_data_that_an_answer_named(drover, tmp_path):
    options = {"data": {"type": "volume"}, "site": "main", "greeting": "hello"}
    volumes = {"/data": "${{ data }}", "/site": "site-${{ site }}"}
    notes = entry(
        ports=[], options=options, volumes=volumes, command=container()["command"], env={"G": "${{ greeting }}"}
    )
    add_catalog(drover, tmp_path, notes=notes)
    drover.run("install", "notes", "--set", "data=mine", "--set", "site=blog", "--set", "greeting=hi", *WAIT)
    shell(drover, "notes", "echo one >/data/file; echo two >/site/file")
    drover.run("uninstall", "notes")

    drover.run("install", "notes", *WAIT)
    assert shell(drover, "notes", "cat /data/file /site/file; echo $G").split() == ["one", "two", "hello"]
    assert names(drover.get("volumes")) == {"mine", "site-blog"}
    assert names(drover.get("volumes", "-l", "drover.dev/stack=notes")) == {"mine"}
    drover.run("uninstall", "notes")

    # A new answer wins, and is the one that the next install goes by.
    said = drover.run("install", "notes", "--set", "data=fresh", *WAIT).stderr
    assert "volume/mine has data of an earlier install" in said
    drover.run("uninstall", "notes")
    drover.run("install", "notes")
    assert drover.get("stack", "notes")["spec"]["answers"] == {"data": "fresh", "site": "blog"}
