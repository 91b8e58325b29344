"""Which replicas go."""

import pytest

from helpers import WAIT, container, messages, name_of, names, only, scale, wait_until_settled, workload
from lab.oracle import Oracle
from lab.waiting import wait_for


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


def offered(question):
    return [name_of(candidate) for candidate in question["candidates"]]


def choose_last(question):
    """The opposite of Drover's own order."""
    return {"victims": offered(question)[::-1][: question["count"]]}


def one_of_three(name, *arguments, **spec):
    """It takes the one port that each node has for it."""
    return workload(name, [container(args=list(arguments), ports=[{"containerPort": 1, "hostPort": 9090}])], **spec)


@pytest.mark.parametrize("by_request", [False, True])
def test_the_hook_chooses_who_is_seized(trio, fleet, oracle, by_request):
    oracle.answer = choose_last
    trio.apply(one_of_three("batch", replicas=3, priority=9, victims={"hook": oracle.url}), flags=WAIT)
    trio.apply(one_of_three("urgent", replicas=0 if by_request else 1, priority=1), flags=WAIT)
    said = scale(trio, "-f app==urgent -n 1 --wait") if by_request else messages(trio, "workload/batch")

    question = only(oracle.questions)
    assert (question["reason"], question["count"], len(offered(question))) == ("Seize", 1, 3)
    assert left(fleet) & set(offered(question)) == set(offered(question)[:2]) and offered(question)[2] in said


def test_a_silent_hook_holds_up_no_urgent_work(trio, oracle):
    trio.apply(one_of_three("batch", replicas=3, priority=9, victims={"hook": oracle.url, "timeout": "1h"}), flags=WAIT)
    trio.apply(one_of_three("urgent", replicas=2, priority=1), flags=WAIT)
    assert only(oracle.questions)["count"] == 2
    assert not only(trio.get("workload", "batch")["status"]["choices"]).get("settled")


def test_the_hook_orders_a_rollout(trio, fleet, oracle):
    oracle.answer = choose_last
    spec = {"replicas": 3, "victims": {"hook": oracle.url}, "rollout": {"surge": 1, "unavailable": 0}}
    trio.apply(workload(**spec), flags=WAIT)
    trio.apply(workload(containers=[container(args=["new"])], **spec), flags=WAIT)

    first, second = oracle.questions
    assert (first["reason"], first["count"]) == ("Rollout", 1)
    assert set(offered(second)) == set(offered(first)[:2])


def test_the_hook_chooses_who_moves_in_a_rebalance(trio, fleet, oracle):
    oracle.answer = choose_last
    for node in ("n2", "n3"):
        trio.run("node", "cordon", node)
    trio.apply(workload(replicas=3, victims={"hook": oracle.url}), flags=WAIT)
    for node in ("n2", "n3"):
        trio.run("node", "uncordon", node)
    trio.run("rebalance")
    wait_for(lambda: fleet.counts("web") == {"n1": 1, "n2": 1, "n3": 1}, "one on each node")

    question = only(oracle.questions)
    assert (question["reason"], question["count"]) == ("Rebalance", 2)
    assert left(fleet) & set(offered(question)) == {offered(question)[0]}


def test_the_hook_chooses_among_those_that_a_scale_command_allows(island):
    with Oracle(island.host) as oracle:
        oracle.answer = choose_last
        island.apply(workload(replicas=9, victims={"hook": oracle.url}), flags=WAIT)
        node = name_of(island.get("nodes")[0])
        there = names(island.get("replicas", "--field-selector", f"spec.node={node}"))
        said = scale(island, f"-f app==web -e constraint:node=={node} -n -1")
    wait_until_settled(island, "web", 8)

    question = only(oracle.questions)
    assert question["reason"] == "ScaleFilter" and set(offered(question)) == there
    assert there - names(island.get("replicas")) == {offered(question)[-1]} and offered(question)[-1] in said
