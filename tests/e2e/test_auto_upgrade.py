"""Stacks that follow their catalog entries."""

import datetime

import pytest

from catalogs import add_catalog, entry
from data_stories import add_target, restic
from helpers import WAIT, container, messages, names, only, shell, write_files
from lab.waiting import wait_for

QUICK = {"rollout": {"verify": "2s", "watch": "0s", "deadline": "20s"}}


def notes(version, word="", **fields):
    usual = {"command": container()["command"], "ports": [], "env": {"WORD": word or version}, "workload": QUICK}
    return entry(version, **{**usual, **fields})


def publish(server, folder, **entries):
    write_files(folder, {f"{name}.yaml": value for name, value in entries.items()})
    server.run("catalog", "refresh", "demo")


def standing(server):
    stack = server.get("stack", "notes")
    status = stack.get("status", {}).get("autoUpgrade", {})
    return stack["spec"]["version"], status.get("phase", ""), status.get("message", "")


def wait_for_rest(server, version, words=""):
    def is_there():
        now, phase, message = standing(server)
        return (now, phase) == (version, "") and words in message and bool(words) == bool(message)

    wait_for(is_there, f"the Stack to rest at {version} and say {words!r}")


def test_it_backs_up_upgrades_and_takes_a_failure_back_whole(drover, tmp_path):
    folder, repository = tmp_path / "catalog", tmp_path / "repository"
    add_catalog(drover, folder, notes=notes("1.0.0", volumes=["/data"], dependencies=["base"]), base=notes("3.0.0"))
    drover.run("install", "notes", "--auto-upgrade", "1.x", *WAIT)
    add_target(drover, repository)
    shell(drover, "notes", "echo precious >/data/file")

    publish(drover, folder, notes=notes("1.1.0", volumes=["/data"], dependencies=["base"]))
    wait_for_rest(drover, "1.1.0")
    assert shell(drover, "notes", "echo $WORD; cat /data/file") == "1.1.0\nprecious\n"
    saved = only([line for line in restic(repository, "ls", "latest").decode().split() if line.endswith("/file")])
    assert restic(repository, "dump", "latest", saved) == b"precious\n"

    # The dependency's upgrade works, and is taken back with the rest.
    extra = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra"}, "data": {}}
    broken = notes("1.2.0", volumes=["/data"], dependencies=["base"], command=["false"], resources=[extra])
    publish(drover, folder, notes=broken, base=notes("3.1.0"))
    wait_for_rest(drover, "1.1.0", "the upgrade to 1.2.0 failed, and it is back at 1.1.0")
    for name, word in (("notes", "1.1.0"), ("notes-base", "3.0.0")):
        wait_for(lambda: drover.attempt("exec", name, "--", "sh", "-c", "echo $WORD").stdout == word + "\n", name)
    assert "extra" not in names(drover.get("configmaps"))
    assert "1.2.0 failed" in messages(drover, "stack/notes")
    assert "RollingBack" in messages(drover, "workload/notes-base")

    publish(drover, folder, notes=notes("1.2.1", volumes=["/data"], dependencies=["base"]))
    wait_for_rest(drover, "1.2.1")
    assert shell(drover, "notes-base", "echo $WORD") == "3.1.0\n"
    drover.run("uninstall", "notes", "--data")


def test_it_keeps_to_its_range_and_its_window(island, tmp_path):
    add_catalog(island, tmp_path, notes=notes("1.0.0"))
    later = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(hours=6)
    island.run("install", "notes", "--auto-upgrade", "~1.0", "--upgrade-window", f"0 {later.hour} * * *", *WAIT)
    publish(island, tmp_path, notes=notes("1.0.1"))
    wait_for_rest(island, "1.0.0", f"1.0.1 waits for the window, at {later:%Y-%m-%dT%H}:00")
    island.run("reconfigure", "notes", "--auto-upgrade", "~1.0", "--upgrade-window", "* * * * *")
    wait_for_rest(island, "1.0.1")
    publish(island, tmp_path, notes=notes("1.1.0"))
    wait_for_rest(island, "1.0.1", "1.1.0 is outside what it follows")
    island.run("upgrade", "notes", *WAIT)
    assert island.get("stack", "notes")["spec"]["autoUpgrade"]["versions"] == "~1.0"
    island.run("reconfigure", "notes", "--no-auto-upgrade")
    assert "autoUpgrade" not in island.get("stack", "notes")["spec"]


def test_an_upgrade_that_needs_an_answer_changes_nothing(island, tmp_path):
    add_catalog(island, tmp_path, notes=notes("1.0.0"))
    island.run("install", "notes", "--auto-upgrade", "*", *WAIT)
    publish(island, tmp_path, notes=notes("2.0.0", options={"licence": {"required": True}}))
    wait_for_rest(island, "1.0.0", "licence")
    assert island.get("workload", "notes")["metadata"]["generation"] == 1


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--auto-upgrade", "newest"], "newest"),
        (["--auto-upgrade", "1.x", "--upgrade-window", "often"], "cron"),
        (["--upgrade-window", "0 3 * * *"], "--auto-upgrade"),
    ],
)
def test_a_bad_policy_is_refused(island, tmp_path, flags, words):
    add_catalog(island, tmp_path, notes=notes("1.0.0"))
    assert words in island.run("install", "notes", *flags, code=2).stderr
    assert island.get("stacks") == []
