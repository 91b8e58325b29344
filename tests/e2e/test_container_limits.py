"""What every container is held to: a number of processes, rotated logs, and under a Quota, its memory."""

from pathlib import Path

from helpers import IMAGE, STAY, WAIT, container, docker_as, namespace, on_both_runtimes, on_docker_only, only, resource
from helpers import shell, workload
from lab.drover import Drover
from lab.engine import PrivateEngine
from lab.waiting import wait_for

pytestmark = on_both_runtimes

MIB = 1 << 20
ROTATED = {"Type": "json-file", "Config": {"max-size": "10m", "max-file": "5"}}


def settings(server):
    """What the engine holds for each container, by its name in the template."""
    made = server.containers(stopped_too=True)
    return {one["Labels"]["drover.dev/container"]: server.engine.inspect(one["Id"]) for one in made}


def limits(server, *fields):
    return {name: tuple(one["HostConfig"][field] for field in fields) for name, one in settings(server).items()}


def with_host_config(name, **fields):
    return container(name, docker={"HostConfig": fields})


@on_docker_only
def test_every_container_has_a_process_limit_and_rotated_logs_unless_its_author_says_otherwise(drover):
    own_log = {"Type": "json-file", "Config": {"max-size": "1g"}}
    containers = [
        container("loud", script="yes $(printf %08000d 0) | head -c 11000000"),
        with_host_config("own", PidsLimit=50, LogConfig=own_log),
    ]
    init = {"name": "init", "image": IMAGE, "command": ["true"]}
    drover.apply(workload(containers=containers, template={"initContainers": [init]}), flags=WAIT)
    drover.docker("run", "-d", *STAY)

    usual = {name: (4096, ROTATED) for name in ("_network", "init", "loud", "main")}
    assert limits(drover, "PidsLimit", "LogConfig") == {**usual, "own": (50, own_log)}
    read_limit = "cat /sys/fs/cgroup/pids/pids.max 2>/dev/null || cat /sys/fs/cgroup/pids.max"
    assert shell(drover, "web", read_limit, "-c", "loud") == "4096\n"
    wait_for(Path(settings(drover)["loud"]["LogPath"] + ".1").exists, "the log to be rotated")


def test_the_engines_configuration_comes_before_the_defaults():
    with PrivateEngine() as engine, Drover(engine) as server:
        engine.import_busybox(IMAGE)
        server.apply(workload(containers=[container("before")]), flags=WAIT)
        assert limits(server, "PidsLimit", "LogConfig") == {"before": (4096, ROTATED)}

        nproc = {"nproc": {"Name": "nproc", "Soft": 6000, "Hard": 6000}}
        engine.settings = {"log-opts": {"max-size": "77m"}, "default-ulimits": nproc}
        engine.restart()
        wait_for(server.containers, "the agent to start the container again")
        server.apply(workload(containers=[container("after")]), flags=WAIT)
        as_configured = {"Type": "json-file", "Config": {"max-size": "77m"}}
        assert limits(server, "PidsLimit", "LogConfig")["after"] == (6000, as_configured)


@on_docker_only
def test_a_project_cannot_lift_them_and_is_held_to_the_memory_that_it_is_charged(fleet, tmp_path):
    server = fleet.serve("n1")
    server.apply(namespace("lab"))
    project = fleet.client("n4", server.token("project", "-n", "lab"))
    for fields, words in (
        ({"PidsLimit": -1}, "allow.processes"),
        ({"PidsLimit": 5000}, "more than 4096 processes"),
        ({"LogConfig": {"Config": {"max-size": "-1"}}}, "logs must be rotated"),
        ({"LogConfig": {"Type": "local", "Config": {"max-size": "1t"}}}, "more than 1g"),
        ({"LogConfig": {"Config": {"max-file": "999"}}}, "more than 1g"),
        ({"LogConfig": {"Config": {"mode": "non-blocking", "max-buffer-size": "9g"}}}, "at most 16m"),
        ({"LogConfig": {"Config": {"syslog-address": "tcp://127.0.0.1:9"}}}, "only the options of the json-file"),
    ):
        assert words in project.apply(workload(containers=[with_host_config("main", **fields)]), code=1).stderr
    docker = docker_as(fleet, project, tmp_path)
    assert "allow.processes" in docker("run", "--pids-limit", "-1", IMAGE, "true", code=125)

    quota = resource("Quota", "quota", limits={"memory": "1Gi"}, defaultMemory="32Mi", allow={"processes": 5000})
    server.apply(quota, flags=["-n", "lab"])
    containers = [
        with_host_config("silent", PidsLimit=5000, MemorySwap=-1),
        container("asks", resources={"requests": {"memory": "20Mi"}}),
        container("tiny", resources={"requests": {"memory": "1Mi"}}),
        container("limited", resources={"requests": {"memory": "20Mi"}, "limits": {"memory": "40Mi"}}),
    ]
    init = {"name": "init", "image": IMAGE, "command": ["true"]}
    project.apply(workload(containers=containers, template={"initContainers": [init]}), flags=WAIT)
    held = {"_network": 0, "init": 32, "silent": 32, "asks": 20, "tiny": 6, "limited": 40}
    assert limits(server, "Memory", "MemorySwap") == {name: (size * MIB, size * MIB) for name, size in held.items()}
    assert limits(server, "PidsLimit")["silent"] == (5000,)
    project.run(
        "exec", "web", "-c", "silent", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1", code=137
    )
    assert only(project.get("replicas"))["spec"]["memoryCap"] == 32 * MIB
    docker("run", "-d", *STAY)
    assert limits(server, "Memory", "MemorySwap")["main"] == (32 * MIB, 32 * MIB)
