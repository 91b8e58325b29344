"""Measures what the design promises of speed and memory: ./dev bench. The method is in docs/performance.md."""

import argparse
import os
import signal
import statistics
from typing import Callable

from bench.common import IMAGE, Figures
from bench.network import network
from bench.one_node import one_node
from bench.placement import placement
from bench.recovery import failover, node_loss
from lab.fleet import engines_on_a_switch


def report(title: str, runs: int, measure: Callable[[], Figures]) -> None:
    results = [measure() for _ in range(runs)]
    print(f"\n{title}")
    for name in results[0]:
        values = [result[name] for result in results]
        print(f"  {name:44}{statistics.median(values):10.2f}   ({min(values):.2f} to {max(values):.2f})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", help="a word from the titles of those to run")
    options = parser.parse_args()
    runs = options.runs
    # So that the engines are taken down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"Medians of {runs} runs, and their range, on {os.cpu_count()} cores.")
    with engines_on_a_switch(3) as engines:
        for engine in engines:
            engine.import_busybox(IMAGE)
        measurements: dict[str, Callable[[], Figures]] = {
            "100,000 replicas of one workload on 5,000 simulated nodes": lambda: placement(5000, 1, 100_000),
            "100 replicas each of 1,000 workloads on 5,000 simulated nodes": lambda: placement(5000, 1000, 100),
            "One node with a real Docker Engine": lambda: one_node(engines[0]),
            "One of three real nodes is cut off": lambda: node_loss(engines),
            "Three servers on three etcd members": lambda: failover(engines),
            "A network of 100 nodes and 2,000 endpoints": lambda: network(engines, 100, 2000),
            "A network of 500 nodes and 5,000 endpoints": lambda: network(engines, 500, 5000),
        }
        for title, measure in measurements.items():
            if options.only in title:
                report(title, runs, measure)


main()
