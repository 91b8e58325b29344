"""Cordon, drain and rebalance."""

import json

from helpers import WAIT, WORKLOADS, wait_for_counts, with_volume, workload
from lab import http


def ready_counts_since(drover, version, name):
    with http.send(drover.socket, "GET", f"{WORKLOADS}?watch=true&timeoutSeconds=1&resourceVersion={version}") as watch:
        seen = [json.loads(line)["object"] for line in watch]
    return [one["status"]["ready"] for one in seen if one["metadata"]["name"] == name]


def test_a_cordoned_node_keeps_what_it_has_and_gets_nothing_new(fleet, trio):
    trio.apply(workload(replicas=3), flags=WAIT)
    trio.run("node", "cordon", "n1")
    trio.run("scale", "web", "--to", "5")
    wait_for_counts(fleet, "web", {"n1": 1, "n2": 2, "n3": 2})
    trio.run("node", "uncordon", "n1")
    trio.run("scale", "web", "--to", "6")
    wait_for_counts(fleet, "web", {"n1": 2, "n2": 2, "n3": 2})


def test_drain_starts_each_replacement_first(fleet, trio):
    trio.apply(workload(replicas=4), flags=WAIT)
    version = trio.get("workload", "web")["metadata"]["resourceVersion"]
    assert trio.run("node", "drain", "n1").stdout.endswith("node/n1 drained\n")
    assert fleet.counts("web") == {"n2": 2, "n3": 2}
    assert min(ready_counts_since(trio, version, "web")) == 4


def test_drain_keeps_floors_and_data_and_says_so(fleet, trio):
    here = {"constraints": ["node==~n1"]}
    trio.apply(workload(replicas=1, atMost=1, floor=1, placement=here), with_volume(placement=here), flags=WAIT)
    before = fleet.ids()
    said = trio.run("node", "drain", "n1", code=3).stderr
    assert "would go below the floor of 1" in said and "cannot move: its data is on that node" in said
    assert fleet.ids() == before
    trio.apply(workload(replicas=1, atMost=1, placement=here))
    wait_for_counts(fleet, "web", {"n2": 1})


def test_rebalance_fills_a_new_node_and_then_has_nothing_to_do(fleet):
    server = fleet.serve("n1")
    server.wait_for_nodes(1)
    server.apply(workload(replicas=4), with_volume(), workload("solo"), flags=WAIT)
    fleet.join("n2")
    version = server.get("workload", "web")["metadata"]["resourceVersion"]
    plan = server.run("rebalance", "--dry-run").stdout
    assert plan.count("from n1 to n2") == 3 and "its data is on that node" in plan
    assert {replica["spec"]["node"] for replica in server.get("replicas")} == {"n1"}

    assert server.run("rebalance").stdout == plan.replace("Would move", "Moving")
    wait_for_counts(fleet, "web", {"n1": 2, "n2": 2})
    wait_for_counts(fleet, "solo", {"n2": 1})
    assert min(ready_counts_since(server, version, "web")) == 4
    assert server.run("rebalance").stdout == "Nothing to move.\n"
