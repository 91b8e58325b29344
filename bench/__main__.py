"""Measures what the design promises of speed and memory: ./dev bench. The method is in docs/performance.md."""

import argparse
import json
import os
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Optional

from lab import http
from lab.drover import Drover
from lab.engine import PrivateEngine

WORKLOADS = "/apis/drover.dev/v1/namespaces/default/workloads"
IMAGE = "drover-bench:1"
Figures = dict[str, float]


def workload(name: str, replicas: int) -> dict[str, Any]:
    container = {
        "name": "main",
        "image": IMAGE,
        "command": ["sleep", "3600"],
        "resources": {"requests": {"cpu": "10m", "memory": "8Mi"}},
    }
    return {
        "apiVersion": "drover.dev/v1",
        "kind": "Workload",
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "template": {"containers": [container]}},
    }


def megabytes(process: "Optional[subprocess.Popen[bytes]]", field: str) -> float:
    assert process
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024 / 1e6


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


def bare_sqlite_seconds(store: Path) -> float:
    """The peer: SQLite alone, writing the replicas' records with the same settings, 10,000 to a transaction."""
    source = sqlite3.connect(store)
    rows = source.execute("SELECT key, value FROM records WHERE key LIKE 'drover.dev/replicas/%'").fetchall()
    source.close()
    with tempfile.TemporaryDirectory(dir=store.parent) as folder:
        bare = sqlite3.connect(f"{folder}/bare.db")
        bare.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16384;"
            "CREATE TABLE records (key TEXT NOT NULL UNIQUE, value BLOB NOT NULL)"
        )
        began = time.monotonic()
        for first in range(0, len(rows), 10_000):
            with bare:
                bare.executemany("INSERT INTO records VALUES (?, ?)", rows[first : first + 10_000])
        seconds = time.monotonic() - began
        bare.close()
    return seconds


def placement(nodes: int, workloads: int, replicas: int) -> Figures:
    total = workloads * replicas
    text = "\n---\n".join(json.dumps(workload(f"w{number}", replicas)) for number in range(workloads))
    with Drover(flags=["--simulate", str(nodes)]) as drover:
        drover.wait_for_nodes(nodes)
        began = time.monotonic()
        drover.run("apply", "-f", "-", stdin=text)
        placed, ready = (moment - began for moment in follow(drover, ["placed", "ready"], total))
        peak = megabytes(drover.process, "VmHWM")
        drover.stop()
        bare = bare_sqlite_seconds(drover.data / "drover.db")
    return {
        "placed and durable, s": placed,
        "replicas a second": total / placed,
        "times as long as SQLite alone": placed / bare,
        "reported ready, s": ready,
        "peak memory, MB": peak,
    }


def one_node(engine: PrivateEngine) -> Figures:
    began = time.monotonic()
    with Drover(engine) as drover:
        drover.api("POST", WORKLOADS, workload("first", 0)).checked()
        accepted = time.monotonic() - began
        drover.wait_for_nodes(1)
        idle = megabytes(drover.process, "VmRSS")
        engine_idle = megabytes(engine.process, "VmRSS")
        drover.apply(workload("first", 1), flags=["--wait"])
        ours = restart_seconds(engine, drover.containers()[0]["Id"], lambda container: None)
    body = {"Image": IMAGE, "Cmd": ["sleep", "3600"]}
    container = engine.call("POST", "/containers/create", body)["Id"]
    engine.call("POST", f"/containers/{container}/start")
    direct = restart_seconds(engine, container, lambda killed: engine.call("POST", f"/containers/{killed}/start"))
    engine.remove(container)
    return {
        "first workload accepted, ms": accepted * 1000,
        "idle memory, MB": idle,
        "idle memory, times dockerd's": idle / engine_idle,
        "killed container runs again, s": ours,
        "times as long as kill and start by hand": ours / direct,
    }


def restart_seconds(engine: PrivateEngine, container: str, revive: Callable[[str], object]) -> float:
    started = engine.inspect(container)["State"]["StartedAt"]
    began = time.monotonic()
    engine.kill(container)
    revive(container)
    engine.wait_for_restart(container, started)
    return time.monotonic() - began


def report(title: str, runs: int, measure: Callable[[], Figures]) -> None:
    results = [measure() for _ in range(runs)]
    print(f"\n{title}")
    for name in results[0]:
        values = [result[name] for result in results]
        print(f"  {name:42}{statistics.median(values):10.2f}   ({min(values):.2f} to {max(values):.2f})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    print(f"Medians of {runs} runs, and their range, on {os.cpu_count()} cores.")
    report("100,000 replicas of one workload on 5,000 simulated nodes", runs, lambda: placement(5000, 1, 100_000))
    report("100 replicas each of 1,000 workloads on 5,000 simulated nodes", runs, lambda: placement(5000, 1000, 100))
    with PrivateEngine() as engine:
        engine.import_busybox(IMAGE)
        report("One node with a real Docker Engine", runs, lambda: one_node(engine))


main()
