"""What one small change costs in a large cluster. All nodes are simulated.

It needs no engine, so it also runs by itself: python3 -m bench.change_cost [--shrink N]
"""

import argparse
import statistics
import time
from pathlib import Path
from typing import Any

from bench.common import WORKLOADS, Figures, workload
from bench.stalls import API, Probe
from lab.drover import Drover
from lab.waiting import wait_for

JOBS = f"{API}/namespaces/default/jobs"
SLOTS = 20
REPLICAS_OF_A_NODE = 20


def writer_milliseconds(server: Drover) -> float:
    """The CPU time of the main thread so far. The simulated nodes run on it too."""
    assert server.process
    pid = server.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e6


def job(number: int) -> dict[str, Any]:
    document = workload(f"j{number:05}", 1)
    template = document["spec"]["template"]
    template["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 8080}]
    return {**document, "kind": "Job", "spec": {"template": template}}


def freed_slot(shrink: int = 1) -> Figures:
    """A host port gives each node room for one Job. The running ones are deleted, one at a time."""
    with Drover(flags=["--simulate", str(SLOTS)]) as server:
        server.wait_for_nodes(SLOTS)
        probe = Probe(server)
        probe.apply([job(number) for number in range(SLOTS)])
        probe.apply([job(SLOTS + number) for number in range(10_000 // shrink)])
        probe.wait_until_quiet()
        times, changes = [], []
        for number in range(SLOTS):
            version, began = int(probe.version()), writer_milliseconds(server)
            probe.ask("DELETE", f"{JOBS}/j{number:05}")
            # Asking whether it is over would itself take the writer's time.
            time.sleep(0.5)
            times.append(writer_milliseconds(server) - began)
            changes.append(int(probe.version()) - version)
            assert b'"phase":"Running"' in probe.ask("GET", f"{JOBS}/j{SLOTS + number:05}")
        return {"the writer's time, median, ms": statistics.median(times), "stored changes, at most": max(changes)}


def rollout(count: int) -> Figures:
    nodes = count // REPLICAS_OF_A_NODE
    with Drover(flags=["--simulate", str(nodes)]) as server:
        server.wait_for_nodes(nodes)
        probe = Probe(server)
        probe.apply([workload("web", count)])
        probe.wait_until_quiet()

        def is_rolled_out() -> bool:
            status = server.api("GET", f"{WORKLOADS}/web").checked().json()["status"]
            return bool(status["observedGeneration"] == 2 and status["updated"] == status["placed"] == count)

        began, spent = time.monotonic(), writer_milliseconds(server)
        probe.ask("PATCH", f"{WORKLOADS}/web", {"spec": {"template": {"labels": {"turn": "1"}}}})
        wait_for(is_rolled_out, "the rollout", timeout=900, every=0.05)
        return {
            f"{count:,} replicas: the writer's time for each, ms": (writer_milliseconds(server) - spent) / count,
            f"{count:,} replicas: elapsed for each, ms": (time.monotonic() - began) * 1000 / count,
        }


def rollouts(shrink: int = 1) -> Figures:
    return {**rollout(2000 // shrink), **rollout(20_000 // shrink)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python3 -m bench.change_cost")
    parser.add_argument("--shrink", type=int, default=1, help="divide every count by this")
    options = parser.parse_args()
    for measure in (freed_slot, rollouts):
        for title, figure in measure(options.shrink).items():
            print(f"{title:56}{figure:9.3f}", flush=True)
