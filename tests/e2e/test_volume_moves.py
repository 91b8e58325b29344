"""`volume move` and `node drain --with-data`, between hosts with real engines and real rsync."""

import os
import signal
import subprocess
import time
from datetime import datetime, timedelta

import pytest

from data_stories import (
    DATA,
    copies_on,
    crash,
    fill_with_oddities,
    kill_program,
    listing,
    start_database,
    step_of,
    transfer_in,
    wait_for_end,
    watching_transfers,
)
from helpers import IMAGE, WAIT, container, messages, namespace, on_both_runtimes, on_docker_only, only, run_stranger
from helpers import shell, start
from helpers import with_volume, workload
from lab.postgres import Pgbench
from lab.waiting import wait_for

pytestmark = on_both_runtimes

ON_N2 = {"constraints": ["node==~n2"]}


def test_a_move_keeps_all_that_a_file_system_holds_and_goes_from_node_to_node(fleet, trio):
    trio.apply(with_volume(placement=ON_N2), flags=WAIT)
    source = fleet.engines["n2"].folder_of(DATA)
    fill_with_oddities(source)
    (source / os.fsdecode(b"not-utf-8-\xff")).write_bytes(os.urandom(20 << 20))
    before = listing(source)
    server_host = fleet.engines["n1"].host

    def bytes_to_server():
        return int(
            only([line for line in server_host.run("cat", "/proc/net/dev").splitlines() if "eth0" in line]).split()[1]
        )

    received = bytes_to_server()
    said = trio.run("volume", "move", "data", "--to", "n3").stdout

    assert "data: moving from n2 to n3" in said and "data: moved to n3; its replicas were down for" in said
    moved = fleet.engines["n3"].folder_of(DATA)
    assert listing(moved) == before
    assert (moved / "sparse").stat().st_blocks < 1000
    assert bytes_to_server() - received < 2 << 20
    assert fleet.counts("db") == {"n3": 1}
    assert "moved from n2 to n3" in messages(trio, "volume/data")
    assert fleet.engines["n2"].volumes() == set()
    assert "is on n3 already" in trio.run("volume", "move", "data", "--to", "n3").stdout

    # With the port of the pass shut, the bytes go through the server.
    rules = "add table inet shut; add chain inet shut in { type filter hook input priority 0; }; "
    fleet.engines["n2"].host.run(
        "nft", rules + f"add rule inet shut in ip saddr {fleet.engines['n3'].host.address} ip protocol tcp reject"
    )
    fleet.cleanup.callback(fleet.engines["n2"].host.run, "nft", "delete table inet shut")
    trio.run("volume", "move", "data", "--to", "n2")
    assert listing(fleet.engines["n2"].folder_of(DATA)) == before
    assert bytes_to_server() - received > 20 << 20
    wait_for(lambda: not copies_on(fleet.engines["n2"]) | copies_on(fleet.engines["n3"]), "the copies to be swept up")


def test_the_last_pass_sees_what_changes_neither_length_nor_time(fleet, trio):
    # On SIGTERM it rewrites a file behind rsync's back, parts two names of one inode, and swaps two folders.
    last_words = (
        "echo NEW >/data/sly; touch -r /data/model /data/sly; cp -p /data/one /data/tmp; mv /data/tmp /data/two"
    )
    script = f"trap '{last_words}; echo more >>/data/two; cd /data; mv a c; mv b a; mv c b; exit 0' TERM"
    trio.apply(with_volume(script=script, placement=ON_N2), flags=WAIT)
    shell(trio, "db", "cd /data; echo old >sly; touch -d 2020-01-01 model sly; echo one >one; ln one two")
    shell(trio, "db", "cd /data; mkdir a b; echo A >a/file; echo B >b/file; touch -r model a/file b/file")
    # A pass lists what has changed in the second before it, too.
    made = (fleet.engines["n2"].folder_of(DATA) / "b/file").stat().st_ctime
    wait_for(lambda: time.time() > made + 1.5, "the files to be old")
    trio.run("volume", "move", "data", "--to", "n3")
    assert shell(trio, "db", "cd /data; cat sly one two a/file b/file") == "NEW\none\none\nmore\nB\nA\n"


def test_the_old_copy_stays_unless_the_replicas_come_up_on_the_new_one(fleet, trio):
    probe = {"exec": {"command": ["test", "!", "-e", "/data/broken"]}}
    db = with_volume(script="trap 'touch /data/broken; exit 0' TERM", placement=ON_N2)
    db["spec"]["template"]["containers"][0]["readinessProbe"] = probe
    trio.apply(db, flags=WAIT)
    with watching_transfers(trio) as until:
        trio.run("volume", "move", "data", "--to", "n3", "--detach")
        trio.run("delete", "transfer", until("Finishing"))
    assert trio.get("volume", "data")["status"]["node"] == "n3" and DATA in fleet.engines["n2"].volumes()
    trio.run("volume", "discard", "data", "--node", "n2")


def test_a_stopped_replica_is_not_started_again_where_its_data_was(fleet, trio):
    trio.apply(with_volume(placement=ON_N2), flags=WAIT)
    shell(trio, "db", "echo kept >/data/rows")
    trio.run("scale", "-f", "app==db", "-n", "-1", "-e", "TASK_TYPE=stop")
    wait_for(lambda: only(trio.get("replicas"))["status"]["phase"] == "Stopped", "the replica to stop")
    trio.run("volume", "move", "data", "--to", "n3")
    trio.run("scale", "-f", "app==db", "-n", "1", "-e", "TASK_TYPE=start")
    trio.run("rollout", "status", "db")
    assert fleet.counts("db") == {"n3": 1} and shell(trio, "db", "cat /data/rows") == "kept\n"


@on_docker_only
def test_a_move_that_cannot_work_is_refused_before_anything_stops(fleet, trio):
    small, usual = fleet.engines["n3"], fleet.engines["n3"].data
    small.stop()
    small.data = small.folder / "small"
    small.data.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "small", small.data], check=True)

    def put_its_disk_back():
        small.wipe()
        small.stop()
        subprocess.run(["umount", "--lazy", small.data], check=True)
        small.data = usual
        small.start()

    fleet.cleanup.callback(put_its_disk_back)
    small.start()
    small.import_busybox(IMAGE)
    fleet.wait_for_phase("n3", "Ready")
    trio.apply(with_volume(placement={"constraints": ["node==~n2", "node!=n1"]}), flags=WAIT)
    (fleet.engines["n2"].folder_of(DATA) / "large").write_bytes(os.urandom(32 << 20))
    running = fleet.ids()

    def refusal(*words):
        return trio.run("volume", "move", *words, code=1).stderr

    assert "the placement of workload/db does not allow n1" in refusal("data", "--to", "n1")
    assert 'there is no node "n9"' in refusal("data", "--to", "n9")
    assert "MiB free, and the volume takes 32.0 MiB" in refusal("data", "--to", "n3")
    assert "MoveFailed" in messages(trio, "volume/data")
    assert "32.0 MiB, and no other node will do" in refusal("data")
    trio.apply(workload("rival", placement={"nodes": ["n3"], "affinity": ["app!=db"]}), flags=WAIT)
    assert "workload/db could not run on n3" in refusal("data", "--to", "n3")
    trio.run("node", "cordon", "n3")
    assert "n3 is cordoned" in refusal("data", "--to", "n3")
    assert running <= fleet.ids()

    start(trio.docker, "--name", "pet", "-v", "pets:/pets")
    assert "the container pet from docker run uses it" in refusal("pets")


@on_docker_only
def test_a_container_that_is_not_ours_keeps_the_old_copy_the_truth(fleet, trio):
    trio.apply(with_volume(placement=ON_N2), flags=WAIT)
    trio.run("scale", "db", "--to", "0", "--wait")
    run_stranger(fleet.engines["n2"], "stranger", HostConfig={"Binds": [f"{DATA}:/data"]})
    assert "stranger" in trio.run("volume", "move", "data", "--to", "n3", code=1).stderr
    assert trio.get("volume", "data")["status"]["node"] == "n2"
    assert DATA not in fleet.engines["n3"].volumes()


def test_a_move_can_be_cancelled_and_only_by_its_own_project(fleet, trio):
    trio.apply(with_volume(placement=ON_N2), namespace("other"), flags=WAIT)
    running = fleet.ids()
    outsider = fleet.client("n4", trio.token("project", "-n", "other"))
    assert "outside the namespace other" in outsider.run("volume", "move", "data", "-n", "default", code=1).stderr

    fleet.agents["n3"].send(signal.SIGSTOP)
    name = transfer_in(trio.run("volume", "move", "data", "--to", "n3", "--detach").stdout)
    assert "n2->n3" in trio.run("get", "volumes").stdout
    assert f"drover delete volumetransfer/{name}" in trio.run("volume", "rebind", "data", "--node", "n1", code=1).stderr
    outsider.run("delete", "transfer", name, "-n", "default", code=1)
    trio.run("delete", "transfer", name)
    fleet.agents["n3"].send(signal.SIGCONT)

    assert "it was cancelled" in messages(trio, "volume/data")
    assert trio.get("volume", "data")["status"]["node"] == "n2"
    assert fleet.ids() == running


def test_a_drain_takes_all_the_data_along_and_keeps_to_floors(fleet, trio):
    for engine in fleet.engines.values():
        engine.import_busybox("with-volume:lab", ["VOLUME /kept"])
    for node in ("n1", "n3"):
        trio.run("node", "cordon", node)
    mounts = [{"name": name, "mountPath": f"/{name}"} for name in ("heap", "wal")]
    pair = workload("pair", [container(volumeMounts=mounts)], {"volumes": [{"name": "heap"}, {"name": "wal"}]})
    each = workload("each", [container(image="with-volume:lab")], replicas=2, floor=1)
    trio.apply(pair, each, with_volume("idle", "shelved"), workload("plain"), flags=WAIT)
    shell(trio, "pair", "echo 1 >/heap/file; echo 2 >/wal/file")
    shell(trio, "idle", "echo 3 >/data/file")
    trio.run("scale", "idle", "--to", "0", "--wait")
    seats = {replica["spec"]["seat"] for replica in trio.get("replicas", "-l", "app=each")}
    for seat in seats:
        shell(trio, seat, f"echo {seat} >/kept/file")
    for node in ("n1", "n3"):
        trio.run("node", "uncordon", node)
    assert "drover volume move heap --to" in trio.run("node", "drain", "n2", code=3).stderr

    said = trio.run("node", "drain", "n2", "--with-data").stdout

    assert "heap, wal: moved to" in said and "node/n2 drained" in said
    assert fleet.engines["n2"].volumes() == set() and "n2" not in fleet.containers()
    assert shell(trio, "pair", "cat /heap/file /wal/file") == "1\n2\n"
    for replica in trio.get("replicas", "-l", "app=each"):
        assert shell(trio, replica["metadata"]["name"], "cat /kept/file") == replica["spec"]["seat"] + "\n"
    trio.run("scale", "idle", "--to", "1", "--wait")
    assert shell(trio, "idle", "cat /data/file") == "3\n"
    first, second = sorted(
        (one["status"] for one in trio.get("transfers") if one["status"]["volumes"][0]["name"].startswith("each")),
        key=lambda status: status["stopped"],
    )
    gap = datetime.fromisoformat(second["stopped"]) - datetime.fromisoformat(first["stopped"])
    assert gap >= timedelta(milliseconds=500), "the second stopped before the first could have been ready again"


@on_docker_only
@pytest.mark.parametrize("victim", ["server", "source", "target", "rsync"])
def test_postgres_under_pgbench_loses_no_commit_whatever_is_killed_at_any_step(fleet, trio, victim):
    database = start_database(fleet, trio, "n2")
    source, target = "n2", "n3"
    steps = ["Copying", "Stopping", "Switching", "Finishing"]
    rounds = (
        [(step, side) for step in steps[:2] for side in (0, 1)] if victim == "rsync" else [(step, 0) for step in steps]
    )
    with Pgbench(database) as load:
        while rounds:
            step, side = rounds[0]
            with watching_transfers(trio) as until:
                trio.run("volume", "move", "data", "--to", target, "--detach")
                name = until(step)
            if victim == "rsync":
                agent = fleet.agents[(source, target)[side]]
                has_hit = kill_program(agent, "rsync", lambda: step_of(trio, name) != step)
            else:
                crash({"server": trio, "source": fleet.agents[source], "target": fleet.agents[target]}[victim])
                has_hit = True
            status = wait_for_end(trio, name)
            assert status["step"] == "Succeeded", (step, status)
            load.wait_for_more()
            assert fleet.counts("db") == {target: 1}
            source, target = target, source
            rounds = rounds[has_hit:]
    assert database.transactions() >= load.committed > 0
