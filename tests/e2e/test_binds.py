"""Compose's binds and shared volumes, on hosts with separate disks."""

import os
import shutil

from helpers import IMAGE, STAY, names, on_both_runtimes, on_docker_only, only, shell, write_files
from lab.waiting import wait_for

pytestmark = on_both_runtimes


def service(*volumes, **fields):
    return {"image": IMAGE, "command": STAY[1:], "volumes": volumes, **fields}


def on(node):
    return {"placement": {"constraints": [f"node.hostname == {node}"]}}


def project(folder, services, files=None, **top):
    return write_files(folder, {"compose.yaml": {"name": "p", "services": services, **top}, **(files or {})})


def test_a_seeded_volume_gets_the_users_changes_and_keeps_the_containers(fleet, laptop, tmp_path):
    files = {"site/a.conf": "a1", "site/b.conf": "b1", "site/old/c é.conf": "c1", "site/app.db": "rows"}
    file = project(tmp_path / "here", {"web": service("./site:/site")}, files)
    site = tmp_path / "here/site"
    apply = ["apply", "-f", file, "--wait"]

    def in_volume():
        return shell(laptop, "p-web", "cd /site; grep -r . * | sort").splitlines()

    assert "would get 4 files from" in laptop.run("apply", "-f", file, "--dry-run").stdout
    assert laptop.get("volumes") == []
    laptop.run(*apply)
    shell(laptop, "p-web", "cd /site; echo written >b.conf; echo new >upload")
    running = fleet.ids()
    assert "configured" not in laptop.run(*apply).stdout and fleet.ids() == running

    (site / "a.conf").write_text("a2")
    assert "gets 1 file from" in laptop.run(*apply).stdout
    assert fleet.ids() != running
    expected = ["a.conf:a2", "app.db:rows", "b.conf:written", "old/c é.conf:c1", "upload:new"]
    assert in_volume() == expected

    # A fresh checkout elsewhere has none of the files, and changes nothing.
    assert (
        "configured" not in laptop.run("apply", "-f", project(tmp_path / "ci", {"web": service("./site:/site")})).stdout
    )

    for name in ("a.conf", "b.conf", "app.db"):
        (site / name).write_text("mine")
    refusal = laptop.run(*apply, code=1).stderr
    assert 'has changed both here and in its Volume, at "app.db", "b.conf"' in refusal and in_volume() == expected
    assert "keeps its own" in laptop.run(*apply, "--bind-conflicts", "keep").stdout
    assert in_volume() == expected

    shutil.rmtree(site / "old")
    assert 'no longer has "old/c é.conf"' in laptop.run(*apply, code=1).stderr
    (site / "b.conf").write_text("b3")
    laptop.run(*apply, "--bind-conflicts", "overwrite")
    assert in_volume() == ["a.conf:a2", "app.db:rows", "b.conf:b3", "upload:new"]
    shell(laptop, "p-web", "test ! -e /site/old")

    laptop.run("delete", "-f", file)
    laptop.run(*apply)
    assert "upload:new" in in_volume()
    laptop.run("delete", "-f", file)
    laptop.run("delete", "volume", name := only(list(names(laptop.get("volumes")))), "--data")
    assert laptop.get("secrets") == [] and not any(name in str(e.volumes()) for e in fleet.engines.values())


def test_a_large_read_only_folder_follows_the_users_copy(laptop, tmp_path):
    files = {"dist/big": "x" * 600_000, "dist/one.js": "1"}
    file = project(tmp_path, {"web": service("./dist:/www:ro")}, files)
    laptop.run("apply", "-f", file, "--wait")
    (tmp_path / "dist/one.js").rename(tmp_path / "dist/two.js")
    laptop.run("apply", "-f", file, "--wait")
    assert shell(laptop, "p-web", "ls /www; wc -c </www/big; touch /www/x || echo read-only").split() == [
        *("big", "two.js", "600000", "read-only")
    ]


def test_data_on_a_nodes_own_path_stays_there_whoever_applies_next(fleet, trio, laptop, tmp_path):
    services = {"web": service("./uploads:/uploads"), "worker": service("./uploads:/in")}
    file = project(tmp_path / "on-n1", services)
    assert "p-web, p-worker are pinned to n1" in trio.run("apply", "-f", file, "--wait").stderr
    shell(trio, "p-web", "echo picture >/uploads/one")
    assert (tmp_path / "on-n1/uploads/one").read_text() == "picture\n"

    running = fleet.ids()
    elsewhere = project(tmp_path / "laptop", services)
    assert "configured" not in laptop.run("apply", "-f", elsewhere, "--wait").stdout
    assert fleet.ids() == running and shell(trio, "p-worker", "cat /in/one") == "picture\n"

    write_files(tmp_path / "laptop", {"uploads/two": "only here"})
    assert "on n1, which this machine's copy would not reach" in laptop.run("apply", "-f", elsewhere, code=2).stderr
    laptop.run("delete", "-f", elsewhere)


def test_a_bind_becomes_a_volume_where_its_service_cannot_run_on_this_node(fleet, trio, tmp_path):
    services = {"db": service("./init.sh:/init.sh", "rows:/rows"), "backup": service("rows:/rows", deploy=on("n3"))}
    trio.run("apply", "-f", project(tmp_path, services, {"init.sh": "echo hi"}, volumes={"rows": None}), "--wait")
    assert set(fleet.containers()) == {"n3"}
    assert shell(trio, "p-db", "echo >>/init.sh; sh /init.sh") == "hi\n"


def test_services_that_share_anything_are_placed_together(fleet, laptop, tmp_path):
    """Each pair shares in another way, and the last in the chain has the only rule."""
    services = {
        "a": service("one:/one"),
        "b": service("one:/one", "two:/two:nocopy"),
        "c": service("two:/two:nocopy", "/srv/media:/media"),
        "d": service("/srv/media/films:/films", deploy=on("n2"), depends_on=["a", "b", "c"]),
        "alone": service(),
    }
    file = project(tmp_path, services, volumes={"one": None, "two": None})
    laptop.run("apply", "-f", file, "--wait")
    assert [fleet.counts(f"p-{name}") for name in "abcd"] == [{"n2": 1}] * 4 and "n2" not in fleet.counts("p-alone")
    shell(laptop, "p-d", "echo film >/films/one")
    assert shell(laptop, "p-c", "cat /media/films/one") == "film\n"
    assert os.listdir(fleet.engines["n2"].on_disk("/srv")) == ["media"]
    assert os.listdir(fleet.engines["n3"].on_disk("/srv")) == []
    assert "configured" not in laptop.run("apply", "-f", file).stdout

    services["e"] = service("one:/one", deploy=on("n3"))
    refusal = laptop.run("apply", "-f", project(tmp_path, services, volumes={"one": None, "two": None}), code=2).stderr
    assert "share data, so they run on one node, but no node meets the placement rules of them all" in refusal


def test_a_folder_above_a_seeded_one_shows_its_data(laptop, tmp_path):
    services = {"db": service("./data/db:/db")}
    laptop.run("apply", "-f", project(tmp_path, services), "--wait")
    shell(laptop, "p-db", "echo rows >/db/table")
    services["backup"] = service("./data:/all")
    laptop.run("apply", "-f", project(tmp_path, services), "--wait")
    assert shell(laptop, "p-backup", "cat /all/db/table") == "rows\n"


def test_start_first_overlaps_on_shared_data(fleet, laptop, tmp_path):
    def apply(release):
        waits = {"test": ["CMD", "test", "-e", f"/data/{release}"], "interval": "1s", "retries": 1000}
        web = service("./data:/data", healthcheck=waits, deploy={"update_config": {"order": "start-first"}})
        laptop.run("apply", "-f", project(tmp_path, {"web": web}, {"data/first": ""}))

    apply("first")
    laptop.run("rollout", "status", "p-web")
    apply("second")
    wait_for(lambda: list(fleet.counts("p-web").values()) == [2], "the successor to run beside the first")


@on_docker_only
def test_services_on_a_network_with_fixed_addresses_reach_each_other(fleet, laptop, tmp_path):
    fixed = {"default": {"ipv4_address": "172.29.4.9"}}
    services = {"a": service(), "b": service(networks=fixed), "c": service()}
    networks = {"default": {"ipam": {"config": [{"subnet": "172.29.4.0/24"}]}}}
    laptop.run("apply", "-f", project(tmp_path, services, networks=networks), "--wait")
    assert len(fleet.containers()) == 1
    shell(laptop, "p-a", "ping -c 1 172.29.4.9 && ping -c 1 c")
