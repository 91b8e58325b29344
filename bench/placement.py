"""Drover alone, at sizes that the peers do not reach here. All nodes are simulated."""

import json
import os
import statistics
import time
from pathlib import Path
from typing import Any

from bench.common import WORKLOADS, Figures, mebibytes, seconds, simulated_nodes, workload
from lab import http
from lab.daemon import Daemon
from lab.drover import Drover
from lab.network import Host


def follow(drover: Drover, fields: list[str], total: int) -> list[float]:
    """When each field of the statuses first added up to `total`. A watch is sent only what is durable."""
    moments: list[float] = []
    counts: dict[str, dict[str, int]] = {field: {} for field in fields}
    sums = dict.fromkeys(fields, 0)
    while True:
        with http.send(drover.socket, "GET", f"{WORKLOADS}?watch=true") as watch:
            for event in map(json.loads, watch):
                if event["type"] == "ERROR":
                    break
                name = event["object"]["metadata"]["name"]
                for field in fields:
                    now = event["object"]["status"][field]
                    sums[field] += now - counts[field].get(name, 0)
                    counts[field][name] = now
                while sums[fields[len(moments)]] == total:
                    moments.append(time.monotonic())
                    if len(moments) == len(fields):
                        return moments


def place(drover: Drover, documents: list[dict[str, Any]]) -> Figures:
    body = json.dumps({"items": documents}).encode()
    total = sum(document["spec"]["replicas"] for document in documents)
    began = time.monotonic()
    drover.api("POST", "/apis/drover.dev/v1/apply", body, {"Content-Type": "application/json"}).checked()
    placed, ready = (moment - began for moment in follow(drover, ["placed", "ready"], total))
    return {
        "placed and durable, s": placed,
        "reported ready, s": ready,
        "peak memory, MiB": mebibytes(drover.process, "VmHWM"),
    }


def alike(count: int, replicas: int) -> list[dict[str, Any]]:
    return [workload(f"w{number}", replicas) for number in range(count)]


def percent_of_a_core(daemon: Daemon) -> float:
    """Over ten seconds in which nothing is asked of it."""

    def ticks() -> int:
        assert daemon.process
        return sum(map(int, Path(f"/proc/{daemon.process.pid}/stat").read_text().split()[13:15]))

    time.sleep(5)
    before = ticks()
    time.sleep(10)
    return (ticks() - before) / os.sysconf("SC_CLK_TCK") * 10


def on_simulated_nodes(nodes: int, documents: list[dict[str, Any]]) -> Figures:
    with Drover(flags=["--simulate", str(nodes)]) as drover:
        drover.wait_for_nodes(nodes)
        return place(drover, documents)


def growth() -> Figures:
    """Of one workload."""
    base = on_simulated_nodes(500, alike(1, 10_000))
    figures = {f"500 nodes and 10,000 replicas: {name}": value for name, value in base.items()}
    for what, nodes, replicas in (("nodes", 5000, 10_000), ("replicas", 500, 100_000), ("of both", 5000, 100_000)):
        larger = on_simulated_nodes(nodes, alike(1, replicas))
        for cost, name in (("time", "placed and durable, s"), ("memory", "peak memory, MiB")):
            figures[f"ten times the {what}: times the {cost}".replace("the of", "of")] = larger[name] / base[name]
    return figures


def large_cluster() -> Figures:
    with Drover(flags=["--simulate", "5000"]) as drover:
        drover.wait_for_nodes(5000)
        figures = place(drover, alike(1000, 100))
        figures["idle, % of a core"] = percent_of_a_core(drover)
        waits = []
        for number in range(1000):
            change = {"spec": {"replicas": 101 if number % 2 else 99}}
            waits.append(seconds(lambda: drover.api("PATCH", f"{WORKLOADS}/w{number}", change).checked()) * 1000)
            time.sleep(0.01)
        figures["scaling one workload, median, ms"] = statistics.median(waits)
        figures["the same, 99th percentile, ms"] = statistics.quantiles(waits, n=100)[-1]
        return figures


def different_workloads() -> Figures:
    documents = [workload(f"w{number}", 1 + number % 5) for number in range(10_000)]
    rules: list[dict[str, Any]] = [{}, {"slots": 1}, {"constraints": ["node!=sim-00*"]}, {"affinity": ["tier!=~t0"]}]
    for number, document in enumerate(documents):
        document["spec"].update(priority=number % 10, placement=rules[number % len(rules)])
        document["spec"]["template"]["labels"] = {"tier": f"t{number % 7}"}
        requests = {"cpu": f"{10 + number % 997}m", "memory": f"{8 + number % 2039}Mi"}
        document["spec"]["template"]["containers"][0].update(image=f"app{number}:1", resources={"requests": requests})
    return on_simulated_nodes(1000, documents)


def real_connections() -> Figures:
    with Host() as host, Drover(flags=["--listen", "127.0.0.1:7443"], host=host) as drover:
        began = time.monotonic()
        with simulated_nodes(drover, "127.0.0.1:7443", 1000):
            drover.wait_for_nodes(1000)
            figures = {"all have joined, s": time.monotonic() - began, **place(drover, alike(50, 100))}
            return {**figures, "idle, % of a core": percent_of_a_core(drover)}


def a_million() -> Figures:
    """In workloads of 1,000, beside a tenth of them on as many nodes. The memory is the server's alone."""
    figures = {}
    for replicas in (100_000, 1_000_000):
        with Host() as host, Drover(flags=["--listen", "127.0.0.1:7443"], host=host) as drover:
            with simulated_nodes(drover, "127.0.0.1:7443", 10_000):
                drover.wait_for_nodes(10_000)
                for name, value in place(drover, alike(replicas // 1000, 1000)).items():
                    figures[f"{replicas:,}: {name}"] = value
    times = [value for name, value in figures.items() if "placed" in name]
    return {**figures, "ten times the replicas: times the time": times[1] / times[0]}
