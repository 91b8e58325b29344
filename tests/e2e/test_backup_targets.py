"""Backups to real restic repositories, and restores from them."""

import json
import tempfile
from pathlib import Path

import pytest

from data_stories import (
    DATA,
    PASSWORD,
    TRANSFERS,
    add_target,
    crash,
    fill_with_oddities,
    kill_program,
    listing,
    restic,
    start_database,
    step_of,
    wait_for_end,
    watching_transfers,
)
from helpers import WAIT, config_map, messages, name_of, namespace, needs_conda, on_both_runtimes, only, resource, shell
from helpers import wait_for_counts, with_volume
from lab import CONDA
from lab.daemon import Daemon
from lab.postgres import DUMPS, Pgbench
from lab.ssh import SshAccess
from lab.waiting import wait_for

ON_N2 = {"constraints": ["node==~n2"]}


@pytest.fixture
def repository():
    """Every agent sees this folder, as if each host mounted it. A native host would not see the test's `tmp_path`."""
    with tempfile.TemporaryDirectory() as shared:
        yield Path(shared, "repository")


def backups_of(server, *words):
    return json.loads(server.run("volume", "backups", *words, "-o", "json").stdout)["items"]


@on_both_runtimes
def test_a_volume_comes_back_from_a_chosen_time_in_place_or_under_a_new_name(fleet, trio, repository):
    trio.apply(with_volume(placement=ON_N2), flags=WAIT)
    engine = fleet.engines["n2"]
    fill_with_oddities(engine.folder_of(DATA))
    first = listing(engine.folder_of(DATA))
    assert "has no BackupTarget" in trio.run("volume", "backup", "data", code=1).stderr
    add_target(trio, repository, verifyEvery="1h")
    assert "s (live)" in trio.run("get", "volumes").stdout
    wait_for(lambda: "verified" in trio.get("backuptarget", "main")["status"], "the first check", every=0.2)
    shell(trio, "db", "echo second >/data/rows")
    assert "no one moment" in trio.run("volume", "backup", "data").stderr
    shell(trio, "db", "echo third >/data/rows")
    older, newer = backups_of(trio, "data")

    said = trio.run("volume", "restore", "data", "--at", older["taken"]).stdout
    assert listing(engine.folder_of(DATA)) == first
    aside = only([name for name in engine.volumes() if "_aside_" in name])
    assert aside in said and (engine.folder_of(aside) / "rows").read_text() == "third\n"
    assert fleet.counts("db") == {"n2": 1}

    trio.run("volume", "restore", "data", "--snapshot", newer["snapshot"], "--as", "copy", "--node", "n3")
    trio.apply(with_volume("reader", "copy"), flags=WAIT)
    assert shell(trio, "reader", "cat /data/rows") == "second\n" and fleet.counts("reader") == {"n3": 1}
    assert "exists and may have data" in trio.run("volume", "restore", "data", "--as", "copy", code=1).stderr
    assert "no such backup" in trio.run("volume", "restore", "data", "--at", "3d", code=1).stderr
    assert "neither a time" in trio.run("volume", "restore", "data", "--at", "2026-03-01 04:00", code=2).stderr
    # It is a plain repository.
    assert restic(repository, "dump", newer["snapshot"], "/files/rows") == b"second\n"


def test_schedule_retention_opting_out_and_hooks(fleet, trio, repository):
    hooks = {
        "before": ["sh", "-c", "echo frozen >/data/mark; test ! -e /tmp/broken || { echo no lock >&2; exit 7; }"],
        "after": ["rm", "/data/mark"],
    }
    trio.apply(
        with_volume(backup=hooks),
        with_volume("cache", "scratch", backup={"enabled": False}),
        resource("Volume", "private", backup=False),
        with_volume("shy", "private"),
        flags=WAIT,
    )
    add_target(trio, repository, keep={"last": 1, "daily": 0, "weekly": 0, "monthly": 0})
    assert trio.run("get", "volumes").stdout.count("no: off") == 2
    first = only(backups_of(trio, "data"))
    assert first["consistency"] == "hooked"
    assert restic(repository, "dump", first["snapshot"], "/files/mark") == b"frozen\n"
    shell(trio, "db", "test ! -e /data/mark")

    trio.run("patch", "backuptarget", "main", "-p", '{"spec": {"cron": "@every 5s"}}')
    wait_for(lambda: first not in backups_of(trio, "data"), "the schedule to replace the first backup", every=1)
    trio.run("patch", "backuptarget", "main", "-p", '{"spec": {"cron": "@yearly"}}')
    assert {one["hostname"] for one in json.loads(restic(repository, "snapshots", "--json"))} == {
        "cluster",
        "default/data",
    }

    shell(trio, "db", "touch /tmp/broken")
    assert (
        "backup.before: n" in (said := trio.run("volume", "backup", "data", code=1).stderr)
        and "code 7: no lock" in said
    )
    shell(trio, "db", "test ! -e /data/mark")
    assert "BackupFailed" in messages(trio, "volume/data") and ", failing" in trio.run("get", "volumes").stdout
    assert (
        'drover_backup_failing{target="main",namespace="default",volume="data"} 1'
        in trio.api("GET", "/metrics").body.decode()
    )


def test_what_is_wrong_with_a_target_is_said_and_damage_is_found(drover, repository):
    def failure_with(words):
        wait_for(lambda: words in drover.run("get", "backuptargets").stdout, f"the failure {words!r}", every=0.2)

    for address in (
        "relative/path",
        "sftp:-oProxyCommand=x@host:/path",
        "s3:https://key:secret@host/bucket",
        "rclone:x",
    ):
        said = drover.apply(resource("BackupTarget", "bad", repository=address, secret="x"), code=2).stderr
        assert "spec.repository" in said and "secret@" not in said
    drover.apply(with_volume(backup={"dump": ["sh", "-c", "echo half; exit 3"], "load": ["cat"]}), flags=WAIT)
    # As an editor on Windows saves it.
    add_target(drover, repository, {"password": "\ufeff" + PASSWORD + "\r\n"}, verifyPercent=100)
    assert "exited with code 3" in drover.get("volume", "data")["status"]["backups"]["main"]["failure"]
    assert backups_of(drover, "data") == []
    drover.run("delete", "workload", "db")

    # The state is sealed within the repository, so a node, which can read that, learns none of the cluster's keys.
    assert b"drover-backup" not in restic(repository, "dump", "--host", "cluster", "latest", "state")
    drover.run("secret", "set", "main", "-n", "drover-system", "pasword=x")
    drover.run("backup", "--now", code=1)
    failure_with('did you mean "password"')
    drover.run("delete", "secret", "main", "-n", "drover-system")
    drover.run("secret", "set", "main", "-n", "drover-system", "password=wrong")
    failure_with("the password does not open the repository")

    # A disk that is not mounted must not be taken for a place to start anew.
    away = repository.rename(repository.with_name("away"))
    drover.run("secret", "set", "main", "-n", "drover-system", f"password={PASSWORD}")
    failure_with("Is there a repository")
    assert not repository.exists()
    away.rename(repository)
    assert "the cluster's state is backed up" in drover.run("backup", "--now").stdout

    pack = max(
        (path for path in (repository / "data").rglob("*") if path.is_file()), key=lambda path: path.stat().st_size
    )
    pack.write_bytes(b"rot" + pack.read_bytes()[3:])
    drover.run("patch", "backuptarget", "main", "-p", '{"spec": {"verifyEvery": "1h"}}')
    wait_for(lambda: "VerifyFailed" in drover.run("events", "-A").stdout, "the damage to be found", every=0.2)
    assert 'drover_backup_target_failing{target="main"} 1' in drover.api("GET", "/metrics").body.decode()


def test_a_project_reads_and_restores_only_its_own(fleet, trio, repository):
    for name in ("red", "blue"):
        trio.apply(namespace(name))
        trio.apply(with_volume(script=f"test -e /data/rows || echo {name} >/data/rows"), flags=["-n", name, *WAIT])
    add_target(trio, repository)
    red = fleet.client("n4", trio.token("project", "-n", "red"))
    theirs = only(backups_of(trio, "data", "-n", "blue"))["snapshot"]

    assert only(backups_of(red, "data"))["snapshot"] != theirs
    assert "outside the namespace red" in red.run("volume", "backups", "data", "-n", "blue", code=1).stderr
    assert "no such backup" in red.run("volume", "restore", "data", "--snapshot", theirs, code=1).stderr
    assert "may not read backuptargets" in red.run("get", "backuptargets", code=1).stderr
    shell(red, "db", "echo spoilt >/data/rows")
    red.run("volume", "restore", "data")
    assert shell(red, "db", "cat /data/rows") == "red\n"

    # Another team gets the name of a namespace that was deleted.
    trio.run("delete", "workload", "db", "-n", "blue")
    trio.run("delete", "volume", "data", "--data", "-n", "blue")
    trio.run("delete", "namespace", "blue")
    trio.apply(namespace("blue"))
    assert backups_of(fleet.client("n4", trio.token("project", "-n", "blue")), "data") == []
    trio.run("volume", "restore", "data", "-n", "blue")
    trio.apply(with_volume(), flags=["-n", "blue", *WAIT])
    assert shell(trio, "db", "cat /data/rows", "-n", "blue") == "blue\n"


def serve_sftp(fleet, folder):
    host, keys = fleet.engines["n4"].host, SshAccess(folder)
    sshd = Daemon(host)
    Path("/run/sshd").mkdir(exist_ok=True)
    settings = [
        f"AuthorizedKeysFile={folder}/user_key.pub",
        "StrictModes=no",
        "Subsystem=sftp internal-sftp",
        "PidFile=none",
    ]
    command = ["/usr/sbin/sshd", "-De", "-p", "2222", "-f", "/dev/null", "-h", str(folder / "host_key")]
    sshd.launch(command + [word for line in settings for word in ("-o", line)], lambda: "listening" in sshd.log())
    login = {"sshKey": (keys.folder / "user_key").read_text(), "knownHosts": (folder / "known_hosts").read_text()}
    return sshd, f"sftp://root@{host.address}:2222/{folder}/repository", login


def serve_s3(fleet, folder):
    host = fleet.engines["n4"].host
    rclone = Daemon(host)
    (folder / "bucket").mkdir()
    command = [
        str(CONDA / "rclone"),
        "serve",
        "s3",
        "--config=",
        "--auth-key=keyidofthetest,secretofthetest",
        f"--addr={host.address}:9000",
        str(folder),
    ]
    rclone.launch(command, lambda: "Starting s3 server" in rclone.log())
    return (
        rclone,
        f"s3:http://{host.address}:9000/bucket/drover",
        {"accessKeyId": "keyidofthetest", "secretAccessKey": "secretofthetest"},
    )


@pytest.mark.parametrize("serve", [serve_sftp, pytest.param(serve_s3, marks=needs_conda)])
def test_a_repository_on_another_host(fleet, trio, tmp_path, serve):
    daemon, address, login = serve(fleet, tmp_path)
    fleet.cleanup.callback(daemon.remove_folder)
    fleet.cleanup.callback(daemon.stop)
    trio.apply(with_volume(placement=ON_N2), flags=WAIT)
    shell(trio, "db", "echo kept >/data/rows")
    add_target(trio, address, login)
    shell(trio, "db", "rm /data/rows")
    trio.run("volume", "restore", "data")
    assert shell(trio, "db", "cat /data/rows") == "kept\n"


@pytest.mark.parametrize("victim", ["server", "agent", "restic"])
def test_a_restore_of_postgres_outlives_a_kill_at_any_step(fleet, trio, repository, victim):
    database = start_database(fleet, trio, "n2", backup=DUMPS)
    with Pgbench(database) as load:
        before_the_backup = load.committed
        add_target(trio, repository)
    assert only(backups_of(trio, "data"))["consistency"] == "dump"
    counts = set()
    for step in ["Copying"] if victim == "restic" else ["Copying", "Stopping", "Switching", "Loading", "Finishing"]:
        database.query("create table after_the_backup ()")
        with watching_transfers(trio) as until:
            trio.run("volume", "restore", "data", "--detach")
            name = until(step)
        if step == "Loading":
            wait_for(
                lambda: "loadBegun" in trio.api("GET", f"{TRANSFERS}/{name}").json()["status"], "the load", every=0.002
            )
        if victim == "restic":
            assert kill_program(fleet.agents["n2"], "restic", lambda: step_of(trio, name) != step, "--target")
        else:
            crash(trio if victim == "server" else fleet.agents["n2"])
        status = wait_for_end(trio, name)
        assert status["step"] == "Succeeded", (step, status)
        counts.add(database.transactions())
        assert database.query("select to_regclass('after_the_backup')") == ""
        assert (fleet.engines["n2"].folder_of(status["volumes"][0]["aside"]) / "pg/PG_VERSION").exists()
    assert only(list(counts)) >= before_the_backup > 0


def test_a_dump_that_cannot_be_loaded_gets_no_traffic_and_the_old_data_is_put_back(fleet, trio, repository):
    load = ["sh", "-c", "cat >/data/rows; while [ ! -e /srv/go ]; do sleep 0.1; done; echo bad dump >&2; exit 1"]
    db = with_volume(placement=ON_N2, backup={"dump": ["cat", "/data/rows"], "load": load})
    db["spec"]["template"]["volumes"].append({"name": "gate", "hostPath": {"path": "/srv", "shared": True}})
    db["spec"]["template"]["containers"][0]["volumeMounts"].append({"name": "gate", "mountPath": "/srv"})
    trio.apply(db, flags=WAIT)
    shell(trio, "db", "echo old >/data/rows")
    add_target(trio, repository)
    shell(trio, "db", "echo new >/data/rows")

    with trio.running("volume", "restore", "data") as restore:
        wait_for(lambda: any("loadBegun" in one["status"] for one in trio.get("transfers")), "the load")
        status = only(trio.get("replicas"))["status"]
        assert not status["ready"] and "being loaded from a backup" in status["message"]
        fleet.engines["n2"].on_disk("/srv/go").touch()
        restore.wait_for('data was not restored: n2: "sh" exited with code 1: bad dump')

    wait_for_counts(fleet, "db", {"n2": 1})
    assert shell(trio, "db", "cat /data/rows") == "new\n"
    assert not [name for name in fleet.engines["n2"].volumes() if "_aside_" in name]


def test_postgres_outlives_its_host_and_then_all_hosts(fleet, trio, repository, tmp_path):
    database = start_database(fleet, trio, "n2", backup=DUMPS)
    trio.apply(
        config_map("notes", kept="yes"),
        with_volume("files", "uploads", placement={"constraints": ["node==~n3"]}),
        flags=WAIT,
    )
    shell(trio, "files", "echo picture >/data/upload")
    admin_token = trio.token("admin")
    with Pgbench(database) as load:
        before_the_backup = load.committed
        add_target(trio, repository)

    fleet.destroy("n2")
    fleet.wait_for_phase("n2", "Lost")
    assert "drover node fence n2" in trio.run("volume", "restore", "data", code=1).stderr
    trio.run("node", "fence", "n2")
    trio.run("volume", "restore", "data")
    assert database.transactions() >= before_the_backup > 0
    with Pgbench(database):
        pass
    at_the_end = database.transactions()
    assert "volume/data in default is backed up" in trio.run("backup", "--now").stdout

    for node in ("n1", "n3"):
        fleet.destroy(node)
    fleet.servers.clear()
    moved = repository.rename(repository.with_name("mounted elsewhere"))
    with pytest.raises(RuntimeError, match="the password does not open the repository"):
        fleet.serve("n1", "--restore-from", str(moved), "--new-hosts", RESTIC_PASSWORD="wrong")
    (tmp_path / "password").write_text(PASSWORD + "\r\n")
    again = fleet.serve(
        "n1", "--restore-from", str(moved), "--new-hosts", "--password-file", str(tmp_path / "password")
    )
    fleet.join("n2")

    assert database.transactions() == at_the_end
    wait_for(
        lambda: {one["status"]["step"] for one in again.get("transfers")} == {"Succeeded"}, "the restores", every=0.2
    )
    laptop = fleet.client("n4", admin_token)
    laptop.run("rollout", "status", "files")
    assert shell(laptop, "files", "cat /data/upload") == "picture\n"
    assert laptop.get("configmap", "notes")["data"] == {"kept": "yes"}
    laptop.run("volume", "backup", "data")


def test_a_drill_on_new_hosts_neither_prunes_nor_passes_for_the_real_backups(fleet, repository):
    real = fleet.serve("n1")
    real.apply(with_volume(), flags=WAIT)
    shell(real, "db", "echo real >/data/rows")
    add_target(real, repository, keep={"last": 1, "daily": 0, "weekly": 0, "monthly": 0})
    of_real = only(backups_of(real, "data"))

    drill = fleet.serve("n2", "--restore-from", str(repository), "--new-hosts", RESTIC_PASSWORD=PASSWORD)
    assert wait_for_end(drill, name_of(only(drill.get("transfers"))))["step"] == "Succeeded"
    drill.run("rollout", "status", "db")
    shell(drill, "db", "echo drill >/data/rows")
    drill.run("backup", "--now")
    wait_for(
        lambda: (status := drill.get("backuptarget", "main")["status"]).get("pruned", "") > status["requested"],
        "the drill to prune",
        every=0.2,
    )

    assert backups_of(real, "data") == [of_real] and of_real in backups_of(drill, "data")
    with pytest.raises(RuntimeError, match="copies of one, have written to it; choose one with --snapshot"):
        fleet.serve("n3", "--restore-from", str(repository), "--new-hosts", RESTIC_PASSWORD=PASSWORD)


def test_a_command_that_hangs_holds_up_no_other_backup_and_its_after_still_runs(drover, repository):
    hooks = {
        "before": ["sh", "-c", "touch /data/frozen; test ! -e /tmp/hang || sleep 600"],
        "after": ["rm", "/data/frozen"],
    }
    drover.apply(with_volume(backup=hooks), with_volume("other", "files"), flags=WAIT)
    add_target(drover, repository)
    shell(drover, "db", "touch /tmp/hang")
    with drover.running("volume", "backup", "data"):
        wait_for(lambda: "frozen" in shell(drover, "db", "ls /data"), "the command to begin")
        drover.run("volume", "backup", "files")
        drover.run("patch", "backuptarget", "main", "-p", '{"spec": {"suspend": true}}')
        crash(drover)
    wait_for(
        lambda: not drover.get("volume", "data")["status"]["backups"]["main"].get("owesAfter"), "its after", every=0.2
    )
    assert shell(drover, "db", "ls /data") == ""
