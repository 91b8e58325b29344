"""Elastic workloads run on the room that nothing else wants."""

from helpers import (
    WAIT,
    container,
    messages,
    name_of,
    names,
    namespace,
    on_both_runtimes,
    only,
    resource,
    scale,
    wait_until_settled,
    workload,
)
from lab.waiting import wait_for


def quarter(cpu=16, **fields):
    """Of a simulated node, so that the three have room for twelve."""
    return [container(resources={"requests": {"cpu": cpu}}, **fields)]


def pool(name="pool", cpu=16, **spec):
    return workload(name, quarter(cpu), **{"elastic": True, "atLeast": 1, "atMost": 100, "regrowAfter": "1s", **spec})


@on_both_runtimes
def test_it_fills_the_node_gives_way_to_the_least_of_work_and_grows_again(drover):
    drover.apply(pool(cpu=1, priority=0))
    wait_until_settled(drover, "pool", 4)
    assert len(drover.containers("app=pool")) == 4

    drover.apply(workload("least", quarter(cpu=1), replicas=4, priority=20))
    wait_for(lambda: drover.get("workload", "least")["status"]["ready"] == 3, "all but atLeast to be given back")
    assert len(drover.containers("app=pool")) == 1 and len(drover.containers("app=least")) == 3
    assert "GaveBack" in messages(drover, "workload/pool") and "Seized" not in messages(drover, "workload/pool")

    drover.run("delete", "workload", "least")
    wait_until_settled(drover, "pool", 4)


def test_it_seizes_for_at_least_and_never_to_grow(simulated):
    simulated.apply(workload("batch", quarter(), replicas=11, priority=9), flags=WAIT)
    simulated.apply(pool(priority=0, atLeast=3), flags=WAIT)
    simulated.apply(workload("marker"), flags=WAIT)
    assert simulated.get("workload", "batch")["status"]["ready"] == 9
    scale(simulated, "batch --to 8")
    wait_until_settled(simulated, "pool", 4)
    assert simulated.get("workload", "batch")["status"]["ready"] == 8


def test_pools_share_by_what_their_replicas_take(simulated):
    simulated.apply(pool("small", atLeast=0))
    wait_until_settled(simulated, "small", 12)
    simulated.apply(pool("large", cpu=32, atLeast=0))
    wait_until_settled(simulated, "large", 3)
    wait_until_settled(simulated, "small", 6)


def test_a_rollout_a_drain_and_a_gang_all_get_its_room(simulated):
    simulated.apply(workload("web", quarter(), replicas=1, floor=1), pool())
    wait_until_settled(simulated, "pool", 11)
    # With its floor, `web` can only be replaced or moved by a successor beside it.
    simulated.apply(workload("web", quarter(args=["new"]), replicas=1, floor=1), flags=WAIT)
    wait_until_settled(simulated, "pool", 11)
    simulated.run("node", "drain", only(simulated.get("replicas", "-l", "app=web"))["spec"]["node"], *WAIT)
    wait_until_settled(simulated, "pool", 7)

    gang = resource("Job", "gang", completions=5, parallelism=5, allOrNothing=True, template={"containers": quarter()})
    simulated.apply(gang)
    wait_for(lambda: simulated.get("job", "gang")["status"]["phase"] == "Running", "the gang to start")
    wait_until_settled(simulated, "pool", 2)


def test_it_gives_back_its_namespaces_quota(simulated):
    simulated.apply(namespace("lab"))
    lab = ["-n", "lab"]
    simulated.apply(resource("Quota", "lab", limits={"cpu": 80}), pool(), flags=lab)

    def ready(name):
        return simulated.get("workload", name, *lab)["status"]["ready"]

    wait_for(lambda: ready("pool") == 5, "the pool to fill the Quota")
    simulated.apply(workload("web", quarter(), replicas=3), flags=lab)
    wait_for(lambda: (ready("pool"), ready("web")) == (2, 3), "the pool to give three back")
    simulated.run("delete", "workload", "web", *lab)
    wait_for(lambda: ready("pool") == 5, "the pool to grow again")


def test_it_rests_after_giving_back(simulated):
    simulated.apply(pool(regrowAfter="1h"))
    wait_until_settled(simulated, "pool", 12)
    simulated.apply(workload("short", quarter(), replicas=2), flags=WAIT)
    simulated.run("delete", "workload", "short", *WAIT)
    kept = names(simulated.get("replicas"))
    # Pools are tended together, so once this one has grown the first has had its chance.
    simulated.apply(pool("witness", atLeast=0, atMost=1))
    wait_until_settled(simulated, "witness", 1)
    assert {name_of(one) for one in simulated.get("replicas", "-l", "app=pool")} == kept and len(kept) == 10


def test_nothing_else_sets_its_count(simulated):
    simulated.apply(pool(atMost=2))
    assert "cannot go with elastic" in scale(simulated, "pool --to 2", code=2)
    assert "is elastic" in scale(simulated, "-f app==pool -n 1", code=1)
    for spec, words in [
        ({"atMost": None}, "it needs atMost"),
        ({"floor": 2}, "above atLeast"),
        ({"per": "node"}, "per"),
    ]:
        assert words in simulated.apply(pool(**spec), code=2).stderr
