"""Volumes that were never made, and copies that are no longer the current one."""

import signal

from helpers import WAIT, container, messages, on_both_runtimes, only, resource, shell, wait_for_counts, wait_for_why
from helpers import with_volume, workload
from lab.waiting import wait_for

pytestmark = on_both_runtimes

ABSENT = "127.0.0.1:1/absent:1"


def prefers(node):
    return {"constraints": [f"node==~{node}"]}


def test_a_volume_that_was_never_made_ties_nothing(fleet, trio):
    broken = with_volume(placement={"nodes": ["n2"]})
    broken["spec"]["template"]["containers"][0]["image"] = ABSENT
    trio.apply(broken)
    wait_for_why(trio, "db", "cannot pull")
    assert trio.get("volume", "data")["status"]["node"] == "n2"
    trio.apply(with_volume(placement={"nodes": ["n3"]}), flags=WAIT)
    assert fleet.counts("db") == {"n3": 1}
    assert fleet.engines["n2"].volumes() == set()

    # Once it is made, a failed pull frees nothing.
    trio.apply({**broken, "spec": {**broken["spec"], "placement": {"nodes": ["n3"]}}})
    wait_for_why(trio, "db", "cannot pull")
    trio.run("delete", "workload", "db")
    assert trio.get("volume", "data")["status"]["node"] == "n3"


def test_replicas_leave_a_node_that_cannot_start_them_with_their_unmade_volumes(fleet, trio):
    # Only n3 has this folder, so the others cannot make the container.
    fleet.engines["n3"].on_disk("/srv/site").mkdir()
    mounts = [{"name": "site", "mountPath": "/site"}]
    volumes = [{"name": "site", "hostPath": {"path": "/srv/site"}}]
    trio.apply(workload("site", [container(volumeMounts=mounts)], {"volumes": volumes}, placement=prefers("n2")))
    wait_for_counts(fleet, "site", {"n3": 1})
    assert only(trio.get("volumes"))["status"]["node"] == "n3"

    job = resource("Job", "once", placement=prefers("n2"), template=with_volume(volume="results")["spec"]["template"])
    job["spec"]["template"]["containers"][0]["image"] = ABSENT
    trio.apply(job)
    wait_for(lambda: trio.get("job", "once")["status"]["phase"] == "Failed", "the Job to give up")
    assert "never made on n2" in messages(trio, "volume/results")
    wait_for(lambda: "node" not in trio.get("volume", "results")["status"], "its last replica to let go too")

    # Neither of two workloads keeps the other on the node.
    sharers = [with_volume(name, "shared", placement=prefers("n2")) for name in ("one", "two")]
    for sharer in sharers:
        sharer["spec"]["template"]["containers"][0]["image"] = ABSENT
    trio.apply(*sharers)
    wait_for(lambda: trio.get("volume", "shared")["status"].get("node", "n2") != "n2", "both to be tried elsewhere")


def test_the_copy_that_an_import_leaves_is_never_taken_for_the_current_one(fleet, trio, tmp_path):
    file = str(tmp_path / "data.tar")
    trio.apply(with_volume(placement=prefers("n2")), flags=WAIT)
    shell(trio, "db", "echo old >/data/rows")
    trio.run("delete", "workload", "db")
    trio.run("volume", "export", "data", file)
    trio.run("volume", "import", "data", file, "--node", "n3")
    trio.apply(with_volume(placement=prefers("n2")), flags=WAIT)
    shell(trio, "db", "echo new >/data/rows")

    # A Volume that was forgotten finds the current copy again.
    trio.run("delete", "workload", "db")
    trio.run("delete", "volume", "data")
    trio.apply(with_volume(placement=prefers("n2")), flags=WAIT)
    assert shell(trio, "db", "cat /data/rows") == "new\n"

    # One that was destroyed starts empty.
    trio.run("delete", "workload", "db")
    assert "n2 has a stale copy" in trio.run("volume", "rebind", "data", "--node", "n2", "--empty", code=1).stderr
    assert "there is one on n2" in trio.run("volume", "discard", "data", "--node", "n3", code=1).stderr
    trio.run("delete", "volume", "data", "--data")
    trio.apply(with_volume(placement={"nodes": ["n2"]}))
    why = wait_for_why(trio, "db", 'has a stale copy of the volume "data"')
    assert "drover volume discard data --node n2" in why
    trio.run("volume", "discard", "data", "--node", "n2")
    wait_for_counts(fleet, "db", {"n2": 1})
    assert shell(trio, "db", "ls /data") == ""


def test_nor_is_the_copy_of_a_node_that_was_removed_and_has_returned(fleet, trio):
    mounts = [{"name": "rows", "mountPath": "/data"}]
    template = {"volumes": [{"name": "rows", "perReplica": {}}]}
    seats = workload("kv", [container(volumeMounts=mounts)], template, identity="ordinal", placement=prefers("n3"))
    named = resource("Volume", "data", node="n3"), with_volume()
    trio.apply(*named, seats, flags=WAIT)
    for name in ("db", "kv"):
        shell(trio, name, "echo old >/data/rows")

    fleet.agents["n3"].stop(signal.SIGKILL)
    trio.run("delete", "node", "n3", "--force")
    for volume in ("data", "rows-kv-0"):
        trio.run("volume", "rebind", volume, "--node", "n2", "--empty")
    wait_for(lambda: fleet.counts("kv") == fleet.counts("db") == {"n3": 1, "n2": 1}, "both to start on n2")
    trio.run("delete", "workload", "db", "kv")
    trio.run("delete", "volume", "data", "rows-kv-0", "--data")
    fleet.join("n3")
    wait_for(lambda: not fleet.containers(), "n3 to remove what it still ran")

    trio.apply(seats, flags=WAIT)
    assert shell(trio, "kv", "ls /data") == ""
    trio.apply(*named)
    wait_for_why(trio, "db", 'has a stale copy of the volume "data"')
    # To name the node is to choose that copy.
    assert "the copy on n3 was stale" in trio.run("volume", "rebind", "data", "--node", "n3").stderr
    wait_for_counts(fleet, "db", {"n3": 1})
    assert shell(trio, "db", "cat /data/rows") == "old\n"
