"""Seizing and time slices, on real engines."""

import re
import signal
from datetime import datetime

import pytest

from helpers import (
    STAY,
    WAIT,
    container,
    engine_events,
    env,
    labels,
    messages,
    only,
    scale,
    start,
    wait_for_counts,
    wait_for_why,
    wait_until_settled,
    workload,
)
from lab.waiting import wait_for

GATE = 'trap "until [ -e /tmp/go ]; do sleep 0.05; done; exit 0" TERM'


def needing(name, script="", spec=None, **requests):
    return workload(name, [container(script=script, resources={"requests": requests})], **(spec or {}))


def slice_ends(drover):
    return [
        datetime.fromisoformat(one["spec"]["sliceEnds"]).timestamp() for one in drover.get("replicas", "-l", "lent")
    ]


def test_the_room_stays_reserved_while_the_victim_stops_and_the_victim_comes_back(drover):
    drover.apply(needing("batch", GATE, {"priority": 9, "stop": {"timeout": "5m"}}, cpu=3), flags=WAIT)
    victim = only(drover.containers())["Id"]
    drover.apply(needing("urgent", spec={"priority": 1}, cpu=4))
    wait_for_why(drover, "urgent", "Room is reserved")
    drover.apply(needing("newcomer", spec={"priority": 2}, cpu=1))
    wait_for_why(drover, "newcomer", "No room")
    assert only(drover.containers())["Id"] == victim
    drover.docker("exec", "-d", victim, "touch", "/tmp/go")
    wait_until_settled(drover, "urgent", 1)
    claimant = only(drover.containers())["Id"]
    died = next(time for time, action in engine_events(drover.engine, victim) if action == "die")
    assert died < engine_events(drover.engine, claimant)[0][0]
    assert "from batch" in messages(drover, "workload/urgent")
    assert "urgent has seized" in messages(drover, "workload/batch")
    drover.run("delete", "workload", "urgent")
    wait_until_settled(drover, "batch", 1)
    drover.docker("exec", only(drover.containers("app=batch"))["Id"], "touch", "/tmp/go")


def test_a_claimant_tries_another_node_when_the_victims_engine_hangs(fleet, trio):
    far = {"nodes": ["n2", "n3"], "slots": 1}
    trio.apply(workload("batch", replicas=2, priority=9, placement=far, stop={"timeout": "1s"}), flags=WAIT)
    fleet.engines["n2"].send(signal.SIGSTOP)
    try:
        trio.apply(workload("urgent", priority=1, placement={**far, "affinity": ["app!=batch"]}))
        assert "on n2" in wait_for(lambda: messages(trio, "workload/urgent").partition("seize")[2], "the seize")
        wait_until_settled(trio, "urgent", 1)
    finally:
        fleet.engines["n2"].send(signal.SIGCONT)
    assert fleet.counts("urgent") == {"n3": 1}


def test_two_claimants_of_a_busy_node_get_distinct_gpus(fleet):
    server = fleet.serve("n1", "--capacity", "gpu=2")
    server.apply(needing("batch", spec={"priority": 9}, gpu=2), flags=WAIT)
    server.apply(*(needing(name, "echo $DROVER_GPUS", {"priority": 1}, gpu=1) for name in ("one", "two")), flags=WAIT)
    heard = [wait_for(lambda: server.run("logs", name).stdout, "its GPUs") for name in ("one", "two")]
    assert sorted(heard) == ["0\n", "1\n"] and fleet.counts("batch") == {}


@pytest.mark.parametrize("on_seize", ["forget", "return"])
def test_docker_run_seizes_a_port_and_the_victim_follows_on_seize(drover, on_seize):
    docker = drover.docker
    port = ["-p", "8099:80"]
    victim = start(docker, *port, *env("PRIORITY=9"), *env("ON_SEIZE=return") * (on_seize == "return"))
    assert "host port 8099 in use" in docker("run", *port, *env("PRIORITY=9"), *STAY, code=125)
    claimant = start(docker, *port, *env("PRIORITY=1"))
    assert only(drover.containers())["Id"] == claimant
    docker("rm", "-f", claimant)
    if on_seize == "return":
        wait_for(lambda: docker("ps", "-q", "--no-trunc") == victim, "the same container to run again")
    else:
        wait_for(lambda: docker.names("-a") == [], "the victim to be gone")


def test_lent_nodes_go_back_when_the_slice_ends_even_across_a_restart(fleet, trio):
    one_each = {"slots": 1}
    trio.apply(workload("batch", replicas=3, floor=1, priority=9, placement=one_each), flags=WAIT)
    trio.apply(workload("urgent", replicas=0, priority=1, placement={**one_each, "affinity": ["app!=batch"]}))
    scale(trio, "-f app==urgent -n 2 -e TIMESLICE=8s -l lent=yes --wait")
    lent = {node: only(found)["Id"] for node, found in fleet.containers("app=urgent").items()}
    assert len(lent) == 2
    trio.stop(signal.SIGKILL)
    trio.start()
    wait_for_counts(fleet, "batch", {"n1": 1, "n2": 1, "n3": 1})
    wait_until_settled(trio, "urgent", 0)
    for node, own in lent.items():
        times = {action: time for time, action in engine_events(fleet.engines[node], own)}
        assert times["15"] - times["start"] >= 8


def test_get_shows_the_time_left_and_extend_renews_it(drover):
    drover.apply(workload(), flags=WAIT)
    assert "no time slice" in drover.run("extend", "web", code=1).stderr
    scale(drover, "-f app==web -n 1 -e TIMESLICE=2h -l lent=yes --wait")
    wait_for(lambda: re.search(r"TIME-LEFT(.|\n)* (1h|11\dm)", drover.run("get", "replicas").stdout), "the time left")
    first = only(slice_ends(drover))
    assert "runs until" in drover.run("extend", "web").stdout
    renewed = only(slice_ends(drover))
    assert first < renewed < first + 3600
    drover.run("extend", "web", "--by", "1h")
    assert only(slice_ends(drover)) == pytest.approx(renewed + 3600, abs=0.01)


def test_a_slice_removes_what_it_created_and_stops_what_it_started(drover):
    docker = drover.docker
    kept = start(docker, *labels("app=job"), *env("MIN_NUMBER=1"))
    docker("stop", kept)
    scale(drover, "-f app==job -n 1 -e TIMESLICE=1s -e TASK_TYPE=start")
    scale(drover, "-f app==job -n 1 -e TIMESLICE=1s")
    start(docker, *env("TIMESLICE=1"))
    wait_for(lambda: len(drover.get("replicas")) == 1 and not drover.containers(), "the slices to end")
    assert docker("ps", "-aq", "--no-trunc") == kept
    assert [action for _, action in engine_events(drover.engine, kept)].count("start") == 2
