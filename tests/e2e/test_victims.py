"""Which replicas go."""

from helpers import WAIT, messages, name_of, names, scale, workload


def grown_one_by_one(drover, count, **spec):
    """Gives their names, oldest first."""
    order = []
    for replicas in range(1, count + 1):
        drover.apply(workload(replicas=replicas, **spec), flags=WAIT)
        order += names(drover.get("replicas")) - set(order)
    return order


def left(fleet):
    return {listed["Labels"]["drover.dev/replica"] for found in fleet.containers().values() for listed in found}


def test_the_policy_chooses_and_a_busy_replica_goes_last(trio, fleet):
    first, second, third = grown_one_by_one(trio, 3, victims={"policy": "oldest"})
    trio.run("label", f"replica/{first}", "drover.dev/busy=true")
    scale(trio, "web --to 2 --wait")
    assert left(fleet) == {first, third}


def test_remove_takes_that_one_and_lowers_the_count_or_does_nothing(trio, fleet):
    first, second, third = grown_one_by_one(trio, 3, floor=2)
    assert "would go below the floor of 2" in scale(trio, f"web --remove {first} --remove {second}", code=1)
    assert "has no running replica" in scale(trio, "web --remove other", code=1)
    scale(trio, f"web --remove {first} --dry-run")
    scale(trio, f"web --remove {second} --wait")
    assert left(fleet) == {first, third} and trio.get("workload", "web")["spec"]["replicas"] == 2


def test_the_hook_chooses_and_the_usual_order_applies_when_it_fails(trio, fleet, oracle):
    spec = {"victims": {"hook": oracle.url, "timeout": "2s"}, "placement": {"nodes": ["n1"]}}
    order = grown_one_by_one(trio, 6, **spec)
    oracle.answer = lambda question: {"victims": order[1:3]}
    scale(trio, "web --to 4 --wait")
    assert oracle.questions[0]["count"] == 2
    assert [name_of(candidate) for candidate in oracle.questions[0]["candidates"]] == order[::-1]
    assert left(fleet) == {order[0], *order[3:]}

    oracle.answer = lambda question: {"victims": [order[0]]}
    assert "its hook chooses" in scale(trio, "-f app==web -n -1")
    scale(trio, "web --to 3 --wait")
    assert left(fleet) == set(order[3:])

    for count, answer, words in [(2, {"victims": ["nobody"]}, "is not a candidate"), (1, None, "no answer within 2s")]:
        oracle.answer = lambda question: answer
        scale(trio, f"web --to {count} --wait")
        assert left(fleet) == set(order[3 : 3 + count]) and words in messages(trio, "workload/web")
