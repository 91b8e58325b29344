"""What `drover why` suggests works when it is pasted, with the role of whoever reads it."""

import os
import re
import subprocess

import pytest

from helpers import STAY, WAIT, container, namespace, resource, shell, start, wait_for_why, with_volume, workload
from lab.drover import BINARY
from lab.waiting import wait_for

TEAM = ["--namespace", "team"]
ALL = ["sim-0001", "sim-0002", "sim-0003"]


def commands_in(said):
    return re.findall(r"^    (drover .*)$", said, re.M)


def paste(client, line, folder):
    environment = {**client.environment, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
    done = subprocess.run(client.inside("sh", "-c", line), cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"


def cpus(count):
    return [container(resources={"requests": {"cpu": count}})]


def put(server, *documents, flags=(), code=0):
    server.apply(*documents, flags=[*TEAM, *flags], code=code)


def constraint(server):
    put(server, workload(placement={"constraints": ["disk==ssd", "node!=/it's \\$HOME/"]}))


def named_node(server):
    server.run("node", "cordon", ALL[0])
    put(server, workload(placement={"nodes": ALL[:1]}))


def group(server):
    put(server, workload(placement={"groups": ["fast"]}))


def kept_nodes(server):
    server.run("label", "node", *ALL, "namespace=other")
    put(server, workload())


def slots(server):
    put(server, workload(replicas=7, placement={"slots": 1}))


def affinity(server):
    put(server, workload(placement={"affinity": ["app==nothing"]}))


def request(server):
    put(server, workload(containers=cpus(100)))


def quota(server):
    put(server, resource("Quota", "share", limits={"cpu": 1}), workload(containers=cpus(1), replicas=3))


def own_floor(server):
    put(server, workload(replicas=3, floor=3), flags=WAIT)
    server.run("scale", "web", "--to", "1", *TEAM, code=3)


def others_floor(server):
    server.apply(workload("batch", cpus(64), replicas=3, floor=3, priority=9), flags=WAIT)
    put(server, workload(containers=cpus(1)))


def stopped_stack(server):
    put(server, workload(), flags=["--stack", "shop", *WAIT])
    server.run("stop", "shop", *TEAM)


def waiting_canary(server):
    rollout = {"strategy": "canary", "steps": [{"replicas": 1}], "verify": "0s"}
    put(server, workload(replicas=2, rollout=rollout), flags=WAIT)
    put(server, workload(containers=cpus(1), replicas=2, rollout=rollout), flags=WAIT, code=3)


def paused_rollout(server):
    put(server, workload(rollout={"verify": "0s"}), flags=WAIT)
    put(server, workload(containers=cpus(1), rollout={"verify": "0s", "paused": True}))


def blue_green(server):
    spec = {"replicas": 3, "rollout": {"strategy": "blueGreen", "verify": "0s"}}
    put(server, workload(containers=cpus(40), **spec), flags=WAIT)
    put(server, workload(containers=cpus(41), **spec))


def taken_name(server):
    put(server, workload(identity="ordinal"), flags=WAIT)
    server.run("delete", "workload", "web", "--cascade", "orphan", *TEAM)
    put(server, workload(identity="ordinal"))


def suspended_job(server):
    put(server, resource("Job", "web", suspend=True, template={"containers": [container()]}))


# Each obstacle, with how many commands an admin is shown and how many of those a project may run.
CASES = [
    (constraint, 2, 1),
    (named_node, 2, 1),
    (group, 1, 0),
    (kept_nodes, 1, 0),
    (slots, 1, 1),
    (affinity, 1, 1),
    (request, 1, 1),
    (quota, 1, 0),
    (own_floor, 1, 1),
    (others_floor, 1, 0),
    (stopped_stack, 1, 1),
    (waiting_canary, 1, 1),
    (paused_rollout, 1, 1),
    (blue_green, 1, 1),
    (taken_name, 1, 1),
    (suspended_job, 1, 1),
]


@pytest.mark.parametrize("obstruct, for_admin, for_project", CASES, ids=[case[0].__name__ for case in CASES])
def test_each_command_removes_the_obstacle(simulated, tmp_path, obstruct, for_admin, for_project):
    def why(role):
        simulated.environment["DROVER_TOKEN"] = tokens[role]
        return simulated.attempt("why", "web", *TEAM).stdout

    def is_cured():
        said = why("admin")
        return re.search(r"([1-9]) of \1 placed, \1 ready\.$", said.splitlines()[0]) and "help" not in said

    simulated.apply(namespace("team"))
    tokens = {"admin": simulated.token("admin"), "viewer": simulated.token("viewer")}
    tokens["project"] = simulated.token("project", *TEAM)
    clean = str(tmp_path / "clean")
    simulated.run("backup", clean)
    # The admin's other commands are those that the project runs.
    for role in ["admin"] * (for_admin > for_project) + ["project"] * (for_project > 0):
        obstruct(simulated)
        wait_for(lambda: "What would help" in why("admin"), "advice")
        offered = {reader: commands_in(why(reader)) for reader in tokens}
        assert [len(offered[reader]) for reader in ("admin", "project", "viewer")] == [for_admin, for_project, 0]
        assert set(offered["project"]) <= set(offered["admin"])
        assert "What would help: ask an admin to" in why("viewer")
        assert for_project == for_admin or "ask an admin to" in why("project")
        simulated.environment["DROVER_TOKEN"] = tokens[role]
        (line,) = offered[role] if role == "project" else set(offered["admin"]) - set(offered["project"])
        paste(simulated, line, tmp_path)
        wait_for(is_cured, f"{line} to help")
        simulated.run("restore", "--force", clean)
        simulated.wait_for_nodes(3)


def test_a_failed_rollout_offers_an_undo_of_just_that_revision(simulated, tmp_path):
    rollout = {"deadline": "1s", "onFailure": "pause", "verify": "0s"}
    simulated.apply(workload(rollout=rollout), flags=WAIT)
    simulated.apply(workload(containers=cpus(100), rollout=rollout))
    undo, resume = commands_in(wait_for_why(simulated, "web", "The rollout has failed"))
    assert "undo web --revision 2" in undo and "resume web --revision 2" in resume
    paste(simulated, resume, tmp_path)
    paste(simulated, undo, tmp_path)
    assert "resources" not in simulated.get("workload", "web")["spec"]["template"]["containers"][0]


def test_a_command_goes_to_the_server_that_was_asked(simulated, tmp_path):
    simulated.apply(workload(placement={"groups": ["fast"]}))
    (line,) = commands_in(simulated.run("why", "web", "-H", f"unix://{simulated.socket}").stdout)
    simulated.environment["DROVER_HOST"] = f"unix://{tmp_path}/nothing.sock"
    paste(simulated, line, tmp_path)


def test_the_commands_clear_what_holds_up_a_drain(fleet, trio, tmp_path):
    trio.apply(with_volume(placement={"constraints": ["node==~n2"]}), flags=WAIT)
    shell(trio, "db", "echo kept >/data/file")
    wait_for(lambda: trio.get("volume", "data")["status"].get("seen"), "the volume")
    start(trio.docker, "-e", "constraint:node==n2", "-v", "own:/own")
    lines = commands_in(trio.run("node", "drain", "n2", code=3).stderr)
    assert len(lines) == 2
    for line in lines:
        paste(trio, line, tmp_path)
    trio.run("node", "drain", "n2")
    assert "What would help" in trio.docker("run", "-d", "-v", "own:/own", *STAY, code=125)
    wait_for_why(trio, "db", "1 ready")
    assert "n2" not in fleet.counts("db") and shell(trio, "db", "cat /data/file") == "kept\n"
