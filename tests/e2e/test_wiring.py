"""A container that the agent has wired is to its user as one that the engine has."""

import json
import re
import signal

from helpers import WAIT, container, only, restarts, shell, wait_for_replica, wait_for_why, web_container, workload
from lab.waiting import wait_for
from traffic import attempt

INSIDE = """cat /etc/hosts /etc/resolv.conf; hostname; ip route; tr '\\0' ' ' </proc/1/cmdline
ip -o address | awk '{print $2, $4}'; cat /sys/class/net/eth0/mtu
env | sort; grep -E '^Sig(Blk|Ign)' /proc/1/status; ls /proc/1/fd"""


def is_wired(server):
    return all("drover.dev/wiring" in one["Labels"] for one in server.containers())


def seen_by_user(server):
    """With the replica's own name and address put as words, since no two have the same."""
    replica, name = only(server.get("replicas")), only(server.docker.names())
    shown = server.docker.inspect(name)
    endpoint = shown["NetworkSettings"]["Networks"]["bridge"]
    assert endpoint["MacAddress"] == shell(server, "web", "cat /sys/class/net/eth0/address").strip()
    seen = {
        "inside": shell(server, "web", INSIDE).split("\n"),
        "config": {key: value for key, value in shown["Config"].items() if key != "Labels"},
        "labels": sorted(shown["Config"]["Labels"]),
        "host": shown["HostConfig"],
        "mounts": shown["Mounts"],
        "command": [shown["Path"], shown["Args"]],
        "ports": [shown["NetworkSettings"]["Ports"], server.docker("ps", "--format", "{{.Ports}} {{.Networks}}")],
        "endpoint": {key: endpoint[key] for key in ("IPAddress", "IPPrefixLen", "Gateway")},
        "has a network id": bool(endpoint["NetworkID"]),
    }
    text = json.dumps(seen).replace(replica["metadata"]["name"], "NAME")
    return json.loads(re.sub(re.escape(replica["spec"]["address"]) + r"\b", "ADDRESS", text))


def test_it_looks_the_same_from_inside_and_through_the_docker_api(fleet):
    server = fleet.serve("n1", "--engine-networking")
    main = container(docker={"HostConfig": {"ExtraHosts": ["db:192.0.2.7"]}, "ExposedPorts": {"80/tcp": {}}})
    server.apply(workload(containers=[main]), flags=WAIT)
    assert not is_wired(server)
    by_engine, earlier = seen_by_user(server), server.containers()

    # As after an upgrade, what runs is left as it is.
    server.stop()
    server.flags.remove("--engine-networking")
    server.start()
    server.wait_for_nodes(1)
    assert only(server.containers())["Id"] == only(earlier)["Id"]
    server.run("delete", "workload", "web")
    server.apply(workload(containers=[main]), flags=WAIT)
    assert is_wired(server)
    assert seen_by_user(server) == by_engine

    shell(server, "web", "ping -c1 -s 20000 $(ip route | awk '/default/ {print $3}') || true")
    sent = server.docker("stats", "--no-stream", "--format", "{{.NetIO}}").split(" / ")[1]
    assert sent.endswith("kB") and float(sent[:-2]) >= 20


def test_the_command_finds_its_network_from_its_first_instruction_at_every_start(fleet):
    server, engine = fleet.serve("n1"), fleet.engines["n1"]
    server.apply(workload(containers=[container(script="ip route | grep -c default")]), flags=WAIT)
    own = only(server.containers())["Id"]
    assert is_wired(server)
    engine.kill(own)
    wait_for_replica(server, "the restart", lambda status: restarts(status) == 1 and status["ready"])
    wait_for(lambda: server.run("logs", "web").stdout == "1\n1\n", "two starts")
    # With the agent away, a start by someone else waits.
    server.stop(signal.SIGKILL)
    engine.call("POST", f"/containers/{own}/restart?t=0")
    assert engine.docker("logs", own) == "1\n1"
    server.start()
    wait_for(lambda: engine.docker("logs", own) == "1\n1\n1", "the third start")


def test_a_command_that_cannot_run_is_a_failed_start(fleet):
    server = fleet.serve("n1")
    server.apply(workload(containers=[container(command=["no-such-program"])]))
    assert "not found" in wait_for_why(server, "web", "no-such-program")


def test_one_that_needs_the_engines_networking_gets_it(fleet, front):
    server = fleet.serve("n1")
    server.apply(workload(containers=[web_container(ports=[{"containerPort": 8080, "hostPort": 8099}])]), flags=WAIT)
    assert not is_wired(server)
    wait_for(lambda: attempt(*front, 8099).get("text") == "hello\n", "the port to answer")
