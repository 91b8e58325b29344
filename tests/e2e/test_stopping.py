"""The one path that every stop takes."""

import pytest

from helpers import IMAGE, WAIT, container, engine_events, env, messages, only, scale, start, workload
from lab.waiting import wait_for

DEAF = 'trap "" TERM'
ON_N2 = {"constraints": ["node==~n2"]}


def restart(server, spec):
    server.run("delete", "replica", only(server.get("replicas"))["metadata"]["name"])


def drain(server, spec):
    server.run("node", "drain", "n2")


def seize(server, spec):
    server.apply(workload("urgent", priority=1, placement={"nodes": ["n2"], "affinity": ["app!=web"]}))


def rollout(server, spec):
    server.apply(workload(**spec))


def slice_ends(server, spec):
    server.apply(workload(containers=[container(script=DEAF)], timeSlice="1s", **spec))


def scale_down(server, spec):
    scale(server, "-f app==web -n -1")


def delete(server, spec):
    server.run("delete", "workload", "web")


def wait_for_post_stop(hook, own):
    return wait_for(lambda: any(one.action == "POST_STOP" for one in hook.about(own)) and hook.about(own), "POST_STOP")


@pytest.mark.parametrize("cause", [restart, drain, seize, rollout, slice_ends, scale_down, delete])
def test_every_cause_has_the_same_hook_wait_and_timeout(fleet, trio, hook, cause):
    spec = {"placement": ON_N2, "stop": {"hook": f"http://{hook.address}/", "wait": "1s", "timeout": "1s"}}
    trio.apply(workload(containers=[container(script=DEAF)], **spec), flags=WAIT)
    own = only(fleet.containers()["n2"])["Id"]
    cause(trio, spec)
    before, after = wait_for_post_stop(hook, own)
    times = {action: time for time, action in engine_events(fleet.engines["n2"], own)}
    assert before.action == "PRE_STOP"
    # The engine tells of a signal a moment after it has started the timeout.
    assert before.time + 1 <= times["15"] and times["15"] + 0.5 <= times["9"] <= times["die"] <= after.time


def test_scale_gives_the_settings_for_one_stop_and_docker_stop_skips_the_hook(fleet, trio, docker, hook):
    direct = start(docker, *env(f"STOP_HOOK={hook.address}/own", "WAIT_TIME=1h"))
    docker("stop", direct)
    deaf = docker("run", "-d", "--name", "deaf", *env("STOP_TIMEOUT=3600"), IMAGE, "sleep", "9999")
    scale(trio, f"-f name==deaf -n -1 -e STOP_TIMEOUT=0 -e 'STOP_HOOK={hook.address}/once?key=a%20b'")
    assert [one.path for one in wait_for_post_stop(hook, deaf)] == ["/once?key=a%20b"] * 2
    assert hook.about(direct) == []


@pytest.mark.parametrize(
    "place, cause",
    [
        ("{}/silent", "no answer"),
        ("{}/broken", "answered 500"),
        ("{}/moved", "answered 307"),
        ("127.0.0.1:1", "refused"),
    ],
)
def test_a_bad_hook_is_retried_and_reported_and_blocks_nothing(fleet, hook, place, cause):
    server = fleet.serve("n1")
    server.apply(workload(stop={"hook": place.format(hook.address)}), flags=WAIT)
    scale(server, "-f app==web -n -1")
    wait_for(lambda: server.get("replicas") == [], "the stop to end")
    said = messages(server, "workload/web")
    assert "did not take PRE_STOP" in said and "did not take POST_STOP" in said and cause in said
    assert fleet.ids() == set()
    if "{}" in place:
        assert {one.path for one in hook.notices} == {place[2:]}
        assert [one.action for one in hook.notices].count("PRE_STOP") > 1
