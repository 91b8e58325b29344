"""What `docker run` says about where a container goes."""

import pytest

from helpers import IMAGE, STAY, WAIT, env, labels, names, only, start, workload
from lab.drover import Drover
from lab.engine import Engine
from lab.waiting import wait_for


def refusal(docker, *options):
    return docker("run", "-d", *options, *STAY, code=125)


def test_constraints_and_affinity_choose_the_node_and_leave_the_environment(trio, docker):
    trio.run("label", "node/n2", "disk=ssd")
    first = start(docker, "--name", "db", *env("constraint:disk==ssd", "applots=9", "KEPT=yes"))
    assert docker.node_of(first) == "n2"
    assert docker.inspect(first)["Config"]["Env"] == ["KEPT=yes", "PATH=/bin"]
    assert docker.node_of(start(docker, *env("affinity:container==db"))) == "n2"
    assert docker.node_of(start(docker, *env("affinity:container!=db", "constraint:node!=n1"))) == "n3"
    assert docker.node_of(start(docker, *env("constraint:disk==~tape"))) == "n1"
    assert "3 nodes do not meet the constraint disk==tape" in refusal(docker, *env("constraint:disk==tape"))


def test_replica_makes_copies_and_applots_limits_them(fleet, trio, docker):
    options = [*labels("app=foo"), *env("applots=2")]
    assert "no room for 1 of 7: 3 nodes have no free slot" in refusal(docker, *options, *env("replica=7"))
    assert docker.names("-a") == [] and trio.get("workloads") == []
    start(docker, *options, *env("replica=6"))
    assert fleet.counts("foo") == {"n1": 2, "n2": 2, "n3": 2}
    assert "no free slot" in refusal(docker, *labels("app=foo"), *env("applots:2"))


def test_memory_cpus_and_ports_are_requests_that_a_stopped_container_gives_up(fleet):
    server = fleet.serve("n1", "--capacity", "cpu=1", "--capacity", "memory=100Mi")
    server.wait_for_nodes(1)
    docker = server.docker
    holder = start(docker, "-m", "64m", "--cpus", "0.75", "-p", "8080:80")
    assert "has less than 64Mi of memory free" in refusal(docker, "-m", "64m")
    assert "has less than 500m CPU free" in refusal(docker, "--cpus", "0.5")
    assert "has host port 8080 in use" in refusal(docker, "-p", "8080:81")
    docker("stop", holder)
    start(docker, "-m", "64m")
    assert "its node n1 has less than 64Mi of memory free" in docker("start", holder, code=1)


def test_gpus_are_counted_and_distinct(fleet):
    """No engine here has a GPU to start them with, so they are only created."""
    server = fleet.serve("n1", "--capacity", "gpu=3")
    server.wait_for_nodes(1)
    docker = server.docker
    made = [docker.inspect(docker("create", "--gpus", count, *STAY)) for count in "21"]
    assert "DROVER_GPUS=0,1" in made[0]["Config"]["Env"] and "DROVER_GPUS=2" in made[1]["Config"]["Env"]
    assert only(made[0]["HostConfig"]["DeviceRequests"])["Count"] == 2
    assert "has less than 4 GPUs free" in refusal(docker, "--gpus", "4")


def test_containers_that_share_something_stay_together(docker):
    start(docker, "--name", "base", "-v", "/shared", *env("constraint:node==n3"))
    for options in (["--volumes-from", "base"], ["--link", "base:alias"], ["--network", "container:base"]):
        assert docker.node_of(start(docker, *options)) == "n3"
    start(docker, "--name", "other")
    assert "must be beside" in refusal(docker, "--volumes-from", "base", "--link", "other")
    assert "No such container: absent" in refusal(docker, "--volumes-from", "absent")


def test_a_node_labelled_with_a_namespace_is_kept_for_it(trio, docker):
    trio.run("label", "node/n1", "namespace=swarm")
    assert {docker.node_of(start(docker)) for _ in range(3)} == {"n2", "n3"}
    assert docker.node_of(start(docker, "--name", "own", *labels("namespace=swarm"))) == "n1"
    assert names(trio.get("replicas", "-n", "swarm")) == {"own"}
    assert "1 node is kept for another namespace" in refusal(docker, *env("constraint:node==n1"))


def test_labels_group_containers_into_workloads(simulated):
    docker = simulated.docker
    for given in (["app=php", "service=web"], ["app=php"], ["service=web"], ["service=web"], [], []):
        start(docker, *labels(*given))
    made = simulated.get("workloads")
    assert sorted(one["status"]["desired"] for one in made) == [1, 1, 2, 2]
    assert {one["spec"]["mode"] for one in made} == {"manual"}

    simulated.apply(workload("applied"), flags=WAIT)
    assert "workload/applied, which was applied" in refusal(docker, *labels("app=applied"))
    assert "holds containers from docker run" in simulated.apply(workload("php"), code=1).stderr


@pytest.mark.parametrize(
    "line, cause",
    [
        ("PRIORITY=high", "a whole number from 0 to 1000"),
        ("MIN_NUMBER=-1", "a whole number from 0"),
        ("replica=0", "a whole number from 1"),
        ("constraint:disk=ssd", "=="),
        ("affinity:app==/(/", "regular expression"),
        ("TIMESLICE=soon", "soon"),
        ("STOP_HOOK=ftp://host/", "http or https"),
        ("TASK_TYPE=start", "is for drover scale"),
    ],
)
def test_a_bad_value_is_refused_with_the_reason(simulated, line, cause):
    said = simulated.docker("run", "-d", "-e", line, IMAGE, code=125)
    assert line.split("=")[0] in said and cause in said
    assert simulated.get("workloads") == []


def test_drovers_own_docker_api_is_no_engine_for_a_node(simulated):
    mistaken = Drover(Engine(simulated.docker_socket))
    with mistaken:
        wait_for(lambda: "not an engine" in mistaken.run("get", "nodes", "-o", "wide").stdout, "the refusal")
        mistaken.engine = None
    done = simulated.docker.attempt("run", "-d", *STAY)
    assert (done.returncode, done.stderr) == (0, b"")
