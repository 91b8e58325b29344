"""How quickly a change reaches the nodes of a large network: one real node, among simulated ones."""

import json
import socket
import time
from typing import Any, Callable, Sequence

from bench.common import WORKLOADS, Figures, mebibytes, simulated_nodes, workload
from lab.drover import BINARY, LAST_RELEASE, Drover
from lab.engine import PrivateEngine
from lab.fleet import Fleet
from lab.waiting import wait_for

REPLICAS = "/apis/drover.dev/v1/namespaces/default/replicas"
REPLICAS_EACH = 20


def served(name: str, replicas: int, constraint: str) -> list[dict[str, Any]]:
    document = workload(name, replicas)
    document["spec"]["placement"] = {"constraints": [constraint]}
    document["spec"]["template"]["containers"][0]["command"] = ["httpd", "-f"]
    spec = {"selector": {"app": name}, "ports": [{"port": 80}]}
    return [document, {"apiVersion": "drover.dev/v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}]


def seconds_until(condition: Callable[[], bool], what: str) -> float:
    began = time.monotonic()
    wait_for(condition, what, timeout=600, every=0.005)
    return time.monotonic() - began


def all_have_heard(server: Drover, replica: str) -> bool:
    """Stops a replica, and tells whether every node had taken it out of traffic before the step's deadline."""
    deadline = server.api("DELETE", f"{REPLICAS}/{replica}").checked().json()["spec"]["stop"]["until"]

    def next_stop() -> Any:
        stop = server.api("GET", f"{REPLICAS}/{replica}").json().get("spec", {}).get("stop", {"step": "gone"})
        return (stop["step"] != "LeavingTraffic" or stop["until"] != deadline) and stop

    stop: dict[str, str] = wait_for(next_stop, "the next step", every=0.005)
    return stop["step"] == "LeavingTraffic"


def network(engines: Sequence[PrivateEngine], nodes: int, endpoints: int, is_last_release: bool = False) -> Figures:
    """The last release can give a network only to simulated nodes in the server's own process."""
    with Fleet(engines, LAST_RELEASE if is_last_release else BINARY) as fleet:
        if is_last_release:
            server = fleet.serve("n1", "--simulate", str(nodes - 1), "--simulate-network", is_node=False)
        else:
            server = fleet.serve("n1", "--cluster-range", "100.64.0.0/10", is_node=False)
            server.run("patch", "clusternetwork", "default", "-p", '{"spec": {"nodePrefix": 24}}')
            fleet.cleanup.enter_context(simulated_nodes(server, fleet.address("n1"), nodes - 1, "--simulate-network"))
        agent = fleet.join("n2")
        server.wait_for_nodes(nodes)
        documents = [served(f"w{number}", REPLICAS_EACH, "node!=n2") for number in range(endpoints // REPLICAS_EACH)]
        server.run("apply", "-f", "-", stdin="\n---\n".join(json.dumps(one) for pair in documents for one in pair))

        def count_ready() -> int:
            return sum(one["status"]["ready"] for one in server.api("GET", WORKLOADS).json()["items"])

        wait_for(lambda: count_ready() == endpoints, "all to be ready", timeout=600, every=0.5)
        server.apply(*served("real", 1, "node==n2"), flags=["--wait"])
        address = server.get("service", "real")["status"]["address"]

        def answers() -> bool:
            with engines[1].host.call(socket.socket) as client:
                client.settimeout(1)
                return client.connect_ex((address, 80)) == 0

        spare = iter(one["metadata"]["name"] for one in server.get("replicas", "-l", "app!=real"))
        seconds_until(lambda: answers() and all_have_heard(server, next(spare)), "the network to settle")
        time.sleep(3)
        real = server.get("replicas", "-l", "app=real")[0]["metadata"]["name"]
        server.api("PATCH", f"{REPLICAS}/{real}", {"metadata": {"labels": {"app": "other"}}}).checked()
        in_kernel = seconds_until(lambda: not answers(), "the label to take effect")
        time.sleep(3)
        everywhere = seconds_until(lambda: all_have_heard(server, next(spare)), "every node to hear")
        peaks = [mebibytes(daemon.process, "VmHWM") for daemon in (agent, server)]
        server.stop()
        server.start()
        return {
            "a label is in the real node's kernel, s": in_kernel,
            "every node has confirmed a stop, s": everywhere,
            "the same after the server restarts, s": seconds_until(
                lambda: all_have_heard(server, next(spare)), "every node to have the directory"
            ),
            "the real agent's peak memory, MiB": peaks[0],
            "the server's, MiB": peaks[1],
        }
