"""Each strategy, its failure, and the commands that steer it."""

import signal
from collections import Counter

import pytest

from helpers import WAIT, config_map, container, ids, messages, name_of, on_both_runtimes, only, resource, shell
from helpers import wait_until_settled, workload
from lab.waiting import wait_for
from traffic import Load, echo, fetch, service, wait_for_status
from versions import RunningCount, versioned

pytestmark = on_both_runtimes

QUICK = {"verify": "0s"}
STRATEGIES = {
    "rolling": {"surge": 2},
    "recreate": {"strategy": "recreate"},
    "canary": {"strategy": "canary", "steps": [{"replicas": 1, "wait": "1s"}, {"replicas": "50%", "wait": "1s"}]},
    "blueGreen": {"strategy": "blueGreen", "keep": "1s"},
}
CRASHING = container(script="echo the config is broken; exit 3")


def release(version, rollout=QUICK, **spec):
    return workload(containers=[versioned(version)], template={"labels": {"v": version}}, rollout=rollout, **spec)


def echo_release(version, rollout, **spec):
    return echo(labels={"v": version}, rollout={**QUICK, **rollout}, **spec)


def running(drover):
    """By version, as the engine has them."""
    return Counter(listed["Labels"].get("v") for listed in drover.containers())


def rollout(drover, *words, code=0):
    done = drover.run("rollout", words[0], "web", *words[1:], code=code)
    return done.stdout + done.stderr


def status_of(drover):
    return drover.get("workload", "web")["status"]["rollout"]


@pytest.mark.parametrize(
    "policy, least, most",
    [({"surge": 2}, 4, 6), ({"surge": 0, "unavailable": "50%"}, 2, 4), ({"strategy": "recreate"}, 0, 4)],
    ids=["surge", "unavailable", "recreate"],
)
def test_the_engine_sees_a_strategys_bounds_reached_and_kept(drover, policy, least, most):
    drover.apply(release("1", {**QUICK, **policy}, replicas=4), flags=WAIT)
    count = RunningCount(drover)
    drover.apply(release("2", {**QUICK, **policy}, replicas=4), flags=WAIT)
    assert (min(count.history()), max(count.history())) == (least, most)
    assert running(drover) == {"2": 4}


@pytest.mark.parametrize("strategy", ["rolling", "canary", "blueGreen"])
def test_no_request_fails_through_a_rollout_and_its_undo(trio, front, strategy):
    trio.apply(echo_release("1", STRATEGIES[strategy], replicas=3), service(routes=[{"host": "a.test"}]), flags=WAIT)
    wait_for_status(200, *front, host="a.test")
    with Load(proxy=lambda: fetch(*front, host="a.test")):
        trio.apply(echo_release("2", STRATEGIES[strategy], replicas=3), flags=WAIT)
        rollout(trio, "undo", "--wait")
    assert {replica["metadata"]["labels"]["v"] for replica in trio.get("replicas")} == {"1"}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_server_that_is_killed_in_the_middle_finishes_after_its_restart(drover, strategy):
    spec = {"rollout": {**QUICK, **STRATEGIES[strategy]}, "replicas": 4, "stop": {"wait": "1s"}}
    drover.apply(release("1", **spec), flags=WAIT)
    drover.apply(release("2", **spec))
    wait_for(lambda: running(drover)["2"], "the first new container")
    assert status_of(drover)["phase"] != "Complete"
    drover.stop(signal.SIGKILL)
    drover.start()
    rollout(drover, "status")
    wait_for(lambda: running(drover) == {"2": 4}, "only new containers")


def test_a_canary_waits_for_promote_and_a_replica_that_goes_comes_back_as_it_was(drover):
    policy = {**QUICK, "strategy": "canary", "steps": [{"replicas": 1}, {"replicas": "50%"}]}
    drover.apply(release("1", policy, replicas=4), flags=WAIT)
    assert "drover rollout promote web" in drover.apply(release("2", policy, replicas=4), flags=WAIT, code=3).stdout
    wait_for(lambda: len(drover.get("replicas")) == 4, "the replica that the canary replaced to go")
    assert running(drover) == {"1": 3, "2": 1}
    for version in "12":
        drover.run("delete", "replica", name_of(drover.get("replicas", "-l", f"v={version}")[0]))
        drover.run("scale", "web", "--to", "4", "--wait")
        assert running(drover) == {"1": 3, "2": 1}
    drover.run("scale", "web", "--to", "6", "--wait")
    assert running(drover) == {"1": 5, "2": 1}
    assert "Step 2 of 2" in rollout(drover, "promote", "--wait", code=3)
    wait_for(lambda: running(drover) == {"1": 3, "2": 3}, "half of them")
    rollout(drover, "promote", "--wait")
    assert running(drover) == {"2": 6}
    assert "no rollout with a step to promote" in rollout(drover, "promote", code=1)


def test_blue_green_switches_all_traffic_at_once_and_back_to_the_very_same_containers(trio, fleet, front):
    policy = {"strategy": "blueGreen", "autoPromote": False}
    trio.apply(echo_release("1", policy, replicas=2), service(routes=[{"host": "a.test"}]), flags=WAIT)
    wait_for_status(200, *front, host="a.test")
    blue = fleet.ids()
    trio.apply(echo_release("2", policy, replicas=2), flags=WAIT, code=3)
    version_of = {name_of(replica): replica["metadata"]["labels"]["v"] for replica in trio.get("replicas")}
    assert (
        sorted(version_of.values()) == ["1", "1", "2", "2"] and trio.run("get", "replicas").stdout.count("Standby") == 2
    )
    heard = []

    def ask():
        heard.append(version_of[(said := fetch(*front, host="a.test"))["name"]])
        return said

    with Load(proxy=ask) as load:
        assert set(heard) == {"1"}
        rollout(trio, "promote", "--wait")
        wait_for(lambda: heard[-1] == "2", "the new set to answer")
        load.wait_for_more()
        assert heard == sorted(heard) and len(fleet.ids()) == 4
        rollout(trio, "undo", "--wait")
        wait_for(lambda: heard[-1] == "1", "the old set to answer")
    assert fleet.ids() == blue


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_crash_loop_rolls_back_and_the_waiting_command_fails_with_the_log(drover, strategy):
    drover.apply(release("1", STRATEGIES[strategy], replicas=2), flags=WAIT)
    before = ids(drover.containers())
    bad = workload(containers=[CRASHING], rollout=STRATEGIES[strategy], replicas=2)
    said = drover.apply(bad, flags=WAIT, code=1).stderr
    assert "was rolled back" in said and "exited with code 3" in said and "  the config is broken" in said
    assert running(drover) == {"1": 2} and (ids(drover.containers()) == before) == (strategy != "recreate")
    assert "the config is broken" in rollout(drover, "status", code=1)
    assert drover.get("workload", "web")["spec"]["template"]["labels"] == {"v": "1"}
    drover.apply(release("1", STRATEGIES[strategy], replicas=2), flags=WAIT)


def test_one_that_dies_soon_after_it_is_ready_fails_the_rollout_too(drover):
    drover.apply(release("1"), flags=WAIT)
    bad = workload(containers=[container(script="sleep 1; exit 4")])
    assert "exited with code 4" in drover.apply(bad, flags=WAIT, code=1).stderr
    assert running(drover) == {"1": 1}


def test_a_health_check_that_never_passes_misses_the_deadline(drover):
    drover.apply(release("1"), flags=WAIT)
    sick = container(script="echo no database", readinessProbe={"tcpSocket": {"port": 81}})
    policy = {**QUICK, "deadline": "3s"}
    said = drover.apply(workload(containers=[sick], rollout=policy), flags=WAIT, code=1).stderr
    assert "no progress for 3s" in said and "was rolled back" in said
    assert running(drover) == {"1": 1} and "RolloutFailed" in messages(drover, "workload/web")

    held = workload(containers=[sick], rollout={**policy, "onFailure": "pause"})
    assert "is held where it was" in drover.apply(held, flags=WAIT, code=1).stderr
    assert status_of(drover)["phase"] == "Failed"
    rollout(drover, "undo", "--wait")
    assert running(drover) == {"1": 1}


def test_history_undo_pause_and_resume(drover):
    for version in "123":
        drover.apply(release(version), flags=WAIT)
    rows = [line.split()[:3] for line in rollout(drover, "history").splitlines()[1:]]
    assert rows == [["1", "-", "0"], ["2", "previous", "0"], ["3", "current", "1"]]
    for words, version in [(["--to", "1"], "1"), ([], "3"), ([], "1")]:
        assert f"goes back to revision {version}" in rollout(drover, "undo", "--wait", *words)
        assert running(drover) == {version: 1}
    assert "has no revision 9" in rollout(drover, "undo", "--to", "9", code=1)

    rollout(drover, "pause")
    assert "drover rollout resume web" in drover.apply(release("4"), flags=WAIT, code=3).stdout
    drover.run("scale", "web", "--to", "2", "--wait")
    assert running(drover) == {"1": 2}
    rollout(drover, "resume", "--wait")
    assert running(drover) == {"4": 2}


def test_changed_values_roll_their_users_and_a_revision_keeps_its_own(drover):
    reads = [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "login", "key": "key"}}}]
    user = workload(containers=[container(env=reads, envFrom=[{"configMapRef": {"name": "c"}}])], rollout=QUICK)
    drover.run("secret", "set", "login", "key=first-s3cret")
    drover.apply(config_map("c", MODE="a"), user, flags=WAIT)
    before = ids(drover.containers())
    drover.run("secret", "set", "login", "unread=1")
    rollout(drover, "status")
    assert ids(drover.containers()) == before

    assert "workload/web gets the new values" in drover.apply(config_map("c", MODE="b"), flags=WAIT).stdout
    drover.run("secret", "set", "login", "key=second")
    rollout(drover, "status")
    assert shell(drover, "web", "echo $KEY $MODE") == "second b\n"
    assert "secret/login" in rollout(drover, "history").splitlines()[3]

    assert "differs only in its Secrets" in drover.run("rollout", "undo", "web", code=1).stderr
    assert "with today's Secrets" in rollout(drover, "undo", "--to", "1", "--wait")
    assert shell(drover, "web", "echo $KEY $MODE") == "second a\n"

    rollout(drover, "undo", "--to", "1", "--secrets", "--wait")
    drover.run("delete", "secret", "login")
    drover.stop(signal.SIGKILL)
    drover.start()
    drover.run("delete", "replica", name_of(only(drover.get("replicas"))))
    wait_until_settled(drover, "web", 1)
    assert shell(drover, "web", "echo $KEY $MODE") == "first-s3cret a\n"
    stored = b"".join(path.read_bytes() for path in drover.data.glob("drover.db*"))
    assert b"first-s3cret" not in stored and b"Zmlyc3QtczNjcmV0" not in stored
    assert drover.api("GET", "/apis/drover.dev/v1/pins").status == 404


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("spec", [{"per": "node"}, {"per": "oneNode", "replicas": 2}, {"replicas": "auto"}], ids=str)
def test_each_strategy_works_in_each_mode_on_simulated_nodes(simulated, strategy, spec):
    for version in "12":
        simulated.apply(release(version, {**QUICK, **STRATEGIES[strategy]}, **spec), flags=WAIT)
    serving = [replica for replica in simulated.get("replicas") if replica["spec"]["state"] == "running"]
    assert {replica["metadata"]["labels"]["v"] for replica in serving if not replica["spec"].get("standby")} == {"2"}


def test_two_replicas_with_one_slot_each_on_two_nodes_complete(trio, fleet):
    spec = {"replicas": 2, "placement": {"nodes": ["n1", "n2"], "slots": 1}}
    for version in "12":
        trio.apply(release(version, **spec), flags=WAIT)
    assert len(fleet.ids("v=2")) == 2
    said = trio.apply(release("3", floor=2, atMost=2, **spec), code=2).stderr
    assert "could never go ahead: atMost allows no extra replica" in said


def test_values_that_were_rolled_back_are_tried_again_when_applied_again(simulated):
    user = workload(containers=[container(envFrom=[{"configMapRef": {"name": "c"}}])], rollout=QUICK)
    for mode in "ab":
        simulated.apply(config_map("c", MODE=mode), user, flags=WAIT)
    newer = simulated.get("workload", "web")["status"]["revision"]
    rollout(simulated, "undo", "--wait")
    simulated.apply(config_map("c", MODE="b"), flags=WAIT)
    assert only(simulated.get("replicas"))["spec"]["revision"] == newer


def test_an_undo_is_held_to_the_rules_of_an_apply(simulated):
    simulated.apply(workload(containers=[container(docker={"HostConfig": {"Binds": ["/a:/a"]}})]), flags=WAIT)
    simulated.apply(release("2"), flags=WAIT)
    simulated.apply(release("2", {"strategy": "blueGreen"}))
    assert "its replicas write to disk" in rollout(simulated, "undo", code=1)


def test_a_project_token_makes_no_replicas_of_a_revision_that_it_could_not_have_written(simulated):
    simulated.apply(workload(containers=[container(docker={"HostConfig": {"Privileged": True}})]), flags=WAIT)
    simulated.environment["DROVER_TOKEN"] = simulated.token("project", "--namespace", "default")
    assert "Privileged" in simulated.apply(release("2", {"paused": True}), code=1).stderr
    policy = resource("Autoscaler", "web", workload="web", max=9, policies=[{"target": {"metric": "cpu", "value": 1}}])
    assert "may not scale workload/web" in simulated.apply(policy, code=1).stderr
