"""Constraints, affinity, GPUs and images on real engines."""

from helpers import WAIT, container, run_stranger, shell, wait_for_counts, wait_for_why, workload
from lab.waiting import wait_for


def with_gpus(count, name="main"):
    return container(name, resources={"requests": {"gpu": count}})


def gpus_by_replica(drover, name):
    return sorted(
        shell(drover, r["metadata"]["name"], "echo $DROVER_GPUS").strip()
        for r in drover.get("replicas", "-l", f"app={name}")
    )


def test_constraints_follow_labels_and_why_counts_the_nodes(fleet, trio):
    trio.run("label", "node/n2", "disk=ssd")
    rules = ["disk==ssd", "storagedriver==/./", "node!=n1*"]
    trio.apply(workload(replicas=2, placement={"constraints": rules, "slots": 1}))
    said = wait_for_why(trio, "web", "1 ready")
    assert "No room for 1: 2 nodes do not meet the constraint disk==ssd; 1 node has no free slot." in said
    assert "What would help: raise placement.slots (applots)" in said and "Or: label a node to meet disk==ssd" in said
    trio.run("label", "node/n3", "disk=ssd")
    wait_for_counts(fleet, "web", {"n2": 1, "n3": 1})

    trio.apply(workload(replicas=2, placement={"constraints": ["disk==ssd"]}), flags=WAIT)
    trio.run("label", "node/n2", "disk-")
    wait_for_counts(fleet, "web", {"n3": 2})


def test_affinity_attracts_and_a_hard_exclusion_binds_both_ways(fleet, trio):
    trio.apply(workload("cache", placement={"affinity": ["app==online"]}))
    trio.apply(workload("online", placement={"nodes": ["n2"], "affinity": ["service!=offline"]}), flags=WAIT)
    wait_for_counts(fleet, "cache", {"n2": 1})
    trio.apply(workload("batch", replicas=3, template={"labels": {"service": "offline"}}, placement={"slots": 1}))
    wait_for_why(trio, "batch", "1 node has a replica of online, whose affinity keeps this one away")
    trio.run("delete", "workload", "online")
    wait_for_counts(fleet, "batch", {"n1": 1, "n2": 1, "n3": 1})


def test_each_replica_gets_gpus_that_nobody_else_has(fleet):
    engine = fleet.engines["n1"]
    request = {"DeviceIDs": ["2"], "Capabilities": [["gpu"]]}
    run_stranger(engine, "asks", start=False, HostConfig={"DeviceRequests": [request]})
    server = fleet.serve("n1", "--capacity", "gpu=6", "--reserve", "gpu=1")
    server.wait_for_nodes(1)
    run_stranger(engine, "says", Env=["NVIDIA_VISIBLE_DEVICES=4"])
    wait_for(lambda: server.get("node", "n1")["status"]["gpus"] == ["1", "3", "5"], "the claims to show")

    server.apply(workload("pair", [with_gpus(1, "a"), with_gpus(1, "b")]), flags=WAIT)
    assert [shell(server, "pair", "echo $DROVER_GPUS", "-c", name) for name in "ab"] == ["1\n", "3\n"]
    server.apply(workload("gang", [with_gpus(1)], replicas=2, allOrNothing=True))
    wait_for_why(server, "gang", "0 of 2 placed, 0 ready. No room for 1: 1 node has less than 1 GPU free.")
    engine.remove("says")
    wait_for_counts(fleet, "gang", {"n1": 2})
    assert gpus_by_replica(server, "gang") == ["4", "5"]

    server.apply(workload("none", [container(env=[{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}])]), flags=WAIT)
    assert shell(server, "none", "echo $NVIDIA_VISIBLE_DEVICES") == "void\n"


def test_an_image_that_no_registry_serves_is_copied_from_a_node_that_has_it(fleet, trio):
    image = f"127.0.0.1:1/{trio.folder.name.replace('_', '0')}x"
    fleet.engines["n2"].import_busybox(image, extra=bytes(range(256)) * 20_000)
    trio.apply(workload(containers=[container(image=image)], per="node"), flags=WAIT)
    assert len({found[0]["ImageID"] for found in fleet.containers().values()}) == 1
    assert fleet.counts("web") == {"n1": 1, "n2": 1, "n3": 1}
    assert (
        "cannot pull" in trio.apply(workload("lost", [container(image="127.0.0.1:1/none")]), flags=WAIT, code=1).stderr
    )
