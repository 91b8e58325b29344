"""How many replicas there are, which ones go, and who owns them."""

from collections import Counter

from helpers import WAIT, container, ids, name_of, names, on_both_runtimes, only, shell, wait_for_replica
from helpers import wait_until_settled, workload
from lab.drover import Drover
from lab.waiting import wait_for

pytestmark = on_both_runtimes

PROBE_FILE = {"exec": {"command": ["test", "-e", "/tmp/ready"]}, "periodSeconds": 1, "failureThreshold": 1}


def test_scaling_up_and_down_keeps_the_containers_that_stay(drover):
    drover.apply(workload(replicas=2), flags=WAIT)
    first = ids(drover.containers())
    assert "start 2 replicas on" in drover.run("scale", "web", "--to", "4", "--wait").stdout
    assert len(drover.containers()) == 4
    drover.run("scale", "workload/web", "--to", "2", "--wait")
    assert ids(drover.containers(stopped_too=True)) == first
    drover.run("scale", "web", "--to", "0", "--wait")
    assert drover.containers(stopped_too=True) == []


def test_the_replica_that_is_stuck_starting_goes_first(drover):
    spec = workload(containers=[container(readinessProbe=PROBE_FILE)], replicas=1)
    drover.apply(spec)
    stuck = name_of(wait_for_replica(drover, "it to run", lambda status: status["phase"] == "Running"))
    drover.run("scale", "web", "--to", "3")
    wait_for(lambda: drover.get("workload", "web")["status"]["running"] == 3, "three to run")
    healthy = names(drover.get("replicas")) - {stuck}
    for name in healthy:
        shell(drover, name, "touch /tmp/ready")
    wait_for(lambda: drover.get("workload", "web")["status"]["ready"] == 2, "two to be ready")

    drover.run("scale", "web", "--to", "2", "--wait")
    assert names(drover.get("replicas")) == healthy


def test_a_replica_that_is_slow_to_stop_stays_listed_and_keeps_its_room(drover):
    big = {"requests": {"cpu": 3}}
    lingering = container(
        script='trap "touch /tmp/told; until [ -e /tmp/go ]; do sleep 0.1; done; exit" TERM', resources=big
    )
    drover.apply(workload("slow", [lingering], stop={"timeout": "5m"}), flags=WAIT)
    slow = name_of(only(drover.get("replicas")))
    drover.run("scale", "slow", "--to", "0")
    shell(drover, slow, "until [ -e /tmp/told ]; do sleep 0.1; done")
    drover.apply(workload("next", [container(resources=big)]))

    assert "No room for 1: 1 node has less than 3 CPU free" in drover.run("why", "next").stdout
    assert drover.get("replica", slow)["status"]["phase"] == "Stopping"
    assert len(drover.containers()) == 1

    drover.engine.touch(only(drover.containers())["Id"], "/tmp/go")
    wait_until_settled(drover, "next", 1)
    assert slow not in names(drover.get("replicas"))


def test_a_container_that_ignores_sigterm_is_killed_at_the_timeout(drover):
    deaf = container(command=["sleep", "100000"])
    drover.apply(workload(containers=[deaf], stop={"timeout": "1s"}), flags=WAIT)
    drover.run("delete", "workload", "web")
    assert drover.containers(stopped_too=True) == []


def test_a_stop_that_is_waiting_survives_a_restart_of_the_server(drover):
    drover.apply(workload(stop={"wait": "1h"}), flags=WAIT)
    drover.run("scale", "web", "--to", "0")
    stop = wait_for_replica(drover, "the stop", lambda status: status["phase"] == "Stopping")["spec"]["stop"]
    assert stop["step"] == "Waiting"
    drover.stop()
    drover.start()
    drover.apply(workload("witness"), flags=WAIT)
    assert only(drover.get("replicas", "-l", "app=web"))["spec"]["stop"] == stop
    assert len(drover.containers("app=web")) == 1


def test_when_a_node_fails_every_start_others_are_tried_and_the_reason_shows(engine):
    """The real engine refuses the missing host path. The simulated node takes anything."""
    template = {"volumes": [{"name": "v", "hostPath": {"path": "/no/such/folder", "shared": True}}]}
    spec = workload(
        containers=[container(volumeMounts=[{"name": "v", "mountPath": "/v"}])], template=template, replicas=2
    )
    with Drover(engine, ["--simulate", "1"]) as drover:
        drover.wait_for_nodes(2)
        drover.apply(spec, flags=WAIT)
        assert [replica["spec"]["node"] for replica in drover.get("replicas")] == ["sim-0001"] * 2
        failure = only(drover.get("workload", "web")["status"]["failures"])
        assert failure["node"] == drover.node and "/no/such/folder" in failure["message"]

    with Drover(engine) as alone:
        assert "/no/such/folder" in alone.apply(spec, flags=WAIT, code=1).stderr
        assert [replica["status"]["reason"] for replica in alone.get("replicas")] == ["StartFailed"] * 2
        assert "bind source path does not exist" in alone.run("why", "web").stdout
        failures = [event for event in alone.get("events") if event["involvedObject"]["kind"] == "Replica"]
        assert len(failures) == 2


def test_bounds_hold_replicas_and_scale_says_so(simulated):
    assert (
        "atMost holds the count at 4" in simulated.apply(workload(replicas=9, atLeast=2, atMost=4), flags=WAIT).stderr
    )
    assert len(simulated.get("replicas")) == 4
    assert "atLeast holds the count at 2" in simulated.run("scale", "web", "--to", "1", "--wait", code=3).stdout
    assert len(simulated.get("replicas")) == 2


def test_with_only_bounds_drover_acts_when_the_count_leaves_the_range(simulated):
    simulated.apply(workload(replicas=4, atLeast=2, atMost=6), flags=WAIT)
    simulated.apply(workload(atLeast=2, atMost=6), flags=WAIT)
    for expected in (3, 2, 2):
        victim = name_of(simulated.get("replicas")[0])
        simulated.run("delete", "replica", victim)
        wait_until_settled(simulated, "web", expected)
        assert len(simulated.get("replicas")) == expected


def test_the_floor_stops_a_scale_down_but_not_a_delete(simulated):
    simulated.apply(workload(replicas=4, floor=3), flags=WAIT)
    assert "the floor is 3" in simulated.run("scale", "web", "--to", "1", code=3).stdout
    wait_for(lambda: len(simulated.get("replicas")) == 3, "one to go")
    assert "Keeping 3 replicas where 1 are wanted" in simulated.run("why", "web").stdout
    simulated.run("delete", "workload", "web")
    assert simulated.get("replicas,revisions") == []


def test_replicas_are_spread_and_refusals_are_counted(simulated):
    simulated.apply(workload(replicas=7), flags=WAIT)
    assert sorted(Counter(replica["spec"]["node"] for replica in simulated.get("replicas")).values()) == [2, 2, 3]
    ported = workload("edge", [container(ports=[{"containerPort": 80, "hostPort": 80}])], replicas=4)
    done = simulated.apply(ported, flags=WAIT, code=1)
    assert "No room for 1: 3 nodes have host port 80 in use." in done.stderr
    assert "edge: 3 of 4 placed" in simulated.run("why", "edge").stdout


def test_a_relabelled_replica_keeps_running_unowned_and_is_adopted_when_it_matches_again(drover):
    drover.apply(workload(selector={"app": "web"}, replicas=1), flags=WAIT)
    stray, its_container = name_of(only(drover.get("replicas"))), only(drover.containers())["Id"]
    drover.run("label", f"replica/{stray}", "app=debug")
    wait_for(lambda: len(drover.containers()) == 2, "the replacement")
    wait_until_settled(drover, "web", 1)
    assert "ownerReferences" not in drover.get("replica", stray)["metadata"]

    drover.run("label", "replica", stray, "app=web")
    wait_for(lambda: len(drover.get("replicas")) == 1, "the newer one to go")
    assert only(drover.get("replica", stray)["metadata"]["ownerReferences"])["name"] == "web"
    assert ids(drover.containers(stopped_too=True)) == {its_container}


def test_orphans_are_taken_up_by_a_new_workload_without_a_restart(drover):
    spec = workload(selector={"app": "web"}, replicas=2)
    drover.apply(spec, flags=WAIT)
    before = ids(drover.containers())
    drover.run("delete", "workload", "web", "--cascade", "orphan")
    assert "adopt web-" in drover.apply(spec, flags=["--dry-run"]).stdout
    drover.apply(spec, flags=WAIT)
    assert ids(drover.containers(stopped_too=True)) == before


def test_a_selector_that_could_match_anothers_replica_is_refused_by_name(simulated):
    simulated.apply(workload("web", selector={"app": "web"}, replicas=0))
    rival = workload("front", selector={"tier": "front"}, template={"labels": {"tier": "front"}})
    assert "could match the same replica as workload/web" in simulated.apply(rival, code=2).stderr
    rival["spec"]["selector"]["app"] = "front"
    assert simulated.apply(rival).stdout == "workload/front created\n"
