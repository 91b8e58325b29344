"""Elastic workloads run on the room that nothing else wants."""

import pytest

from helpers import (WAIT, container, messages, name_of, names, namespace, on_both_runtimes, only, resource, scale, wait_until_settled, workload)
from lab.drover import Drover
from lab.waiting import wait_for


def one_cpu(**fields):
    return [container(resources={"requests": {"cpu": 1}}, **fields)]


def pool(name="pool", **spec):
    return workload(name, one_cpu(), **{"elastic": True, "atLeast": 1, "atMost": 100, "regrowAfter": "1s", **spec})


@pytest.fixture
def twelve():
    """Three simulated nodes with four CPUs each."""
    with Drover(flags=["--simulate", "3", "--capacity", "cpu=4"]) as server:
        server.wait_for_nodes(3)
        yield server


@on_both_runtimes
def test_it_fills_the_node_gives_way_to_the_least_of_work_and_grows_again(drover):
    drover.apply(pool(priority=0))
    wait_until_settled(drover, "pool", 4)
    assert len(drover.containers("app=pool")) == 4

    drover.apply(workload("least", one_cpu(), replicas=4, priority=20))
    wait_for(lambda: drover.get("workload", "least")["status"]["ready"] == 3, "all but atLeast to be given back")
    assert len(drover.containers("app=pool")) == 1 and len(drover.containers("app=least")) == 3
    assert "GaveBack" in messages(drover, "workload/pool") and "Seized" not in messages(drover, "workload/pool")

    drover.run("delete", "workload", "least")
    wait_until_settled(drover, "pool", 4)


def test_it_seizes_for_at_least_and_never_to_grow(twelve):
    twelve.apply(workload("batch", one_cpu(), replicas=11, priority=9), flags=WAIT)
    twelve.apply(pool(priority=0, atLeast=3), flags=WAIT)
    twelve.apply(workload("marker"), flags=WAIT)
    assert twelve.get("workload", "batch")["status"]["ready"] == 9
    scale(twelve, "batch --to 8")
    wait_until_settled(twelve, "pool", 4)
    assert twelve.get("workload", "batch")["status"]["ready"] == 8


def test_pools_share_by_what_their_replicas_take(twelve):
    twelve.apply(pool("small", atLeast=0))
    wait_until_settled(twelve, "small", 12)
    large = pool("large", atLeast=0)
    large["spec"]["template"]["containers"][0]["resources"]["requests"]["cpu"] = 2
    twelve.apply(large)
    wait_until_settled(twelve, "large", 3)
    wait_until_settled(twelve, "small", 6)


def test_a_rollout_a_drain_and_a_gang_all_get_its_room(twelve):
    twelve.apply(workload("web", one_cpu(), replicas=1, floor=1), pool())
    wait_until_settled(twelve, "pool", 11)
    # With its floor, `web` can only be replaced or moved by a successor beside it.
    twelve.apply(workload("web", one_cpu(args=["new"]), replicas=1, floor=1), flags=WAIT)
    wait_until_settled(twelve, "pool", 11)
    twelve.run("node", "drain", only(twelve.get("replicas", "-l", "app=web"))["spec"]["node"], *WAIT)
    wait_until_settled(twelve, "pool", 7)

    gang = resource("Job", "gang", completions=5, parallelism=5, allOrNothing=True, template={"containers": one_cpu()})
    twelve.apply(gang)
    wait_for(lambda: twelve.get("job", "gang")["status"]["phase"] == "Running", "the gang to start")
    wait_until_settled(twelve, "pool", 2)


def test_it_gives_back_its_namespaces_quota(twelve):
    twelve.apply(namespace("lab"))
    lab = ["-n", "lab"]
    twelve.apply(resource("Quota", "lab", limits={"cpu": 5}), pool(), flags=lab)

    def ready(name):
        return twelve.get("workload", name, *lab)["status"]["ready"]

    wait_for(lambda: ready("pool") == 5, "the pool to fill the Quota")
    twelve.apply(workload("web", one_cpu(), replicas=3), flags=lab)
    wait_for(lambda: (ready("pool"), ready("web")) == (2, 3), "the pool to give three back")
    twelve.run("delete", "workload", "web", *lab)
    wait_for(lambda: ready("pool") == 5, "the pool to grow again")


def test_it_rests_after_giving_back(twelve):
    twelve.apply(pool(regrowAfter="1h"))
    wait_until_settled(twelve, "pool", 12)
    twelve.apply(workload("short", one_cpu(), replicas=2), flags=WAIT)
    twelve.run("delete", "workload", "short", *WAIT)
    kept = names(twelve.get("replicas"))
    # Pools are tended together, so once this one has grown the first has had its chance.
    twelve.apply(pool("witness", atLeast=0, atMost=1))
    wait_until_settled(twelve, "witness", 1)
    assert {name_of(one) for one in twelve.get("replicas", "-l", "app=pool")} == kept and len(kept) == 10


def test_nothing_else_sets_its_count(twelve):
    twelve.apply(pool(atMost=2))
    assert "cannot go with elastic" in scale(twelve, "pool --to 2", code=2)
    assert "is elastic" in scale(twelve, "-f app==pool -n 1", code=1)
    for spec, words in [({"atMost": None}, "it needs atMost"), ({"floor": 2}, "above atLeast"), ({"per": "node"}, "per")]:
        assert words in twelve.apply(pool(**spec), code=2).stderr
