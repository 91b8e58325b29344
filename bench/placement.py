"""Placing many replicas on simulated nodes."""

import json
import sqlite3
import tempfile
import time
from pathlib import Path

from bench.common import WORKLOADS, Figures, megabytes, workload
from lab import http
from lab.drover import Drover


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
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -8192;"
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
