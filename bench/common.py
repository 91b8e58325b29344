"""What the measurements share."""

import contextlib
import re
import signal
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, Callable, Iterator, Union

from lab.daemon import Daemon
from lab.drover import BINARY, Drover
from lab.waiting import wait_for

WORKLOADS = "/apis/drover.dev/v1/namespaces/default/workloads"
IMAGE = "drover-bench:1"
Figures = dict[str, float]
Contenders = dict[str, Callable[[], Figures]]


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


@contextlib.contextmanager
def simulated_nodes(server: Drover, address: str, count: int, *flags: str) -> Iterator[None]:
    """They are in a second process. Each has its own certificate, TLS connection and heartbeat."""
    agents = Daemon(server.host)
    try:
        command = [str(BINARY), "join", address, "--token", server.token("node"), "--simulate", str(count), *flags]
        agents.launch(command, lambda: True)
        wait_for(lambda: "have joined" in agents.log(), "the simulated nodes to join", timeout=600, every=0.05)
        yield
    finally:
        agents.stop(signal.SIGKILL)
        agents.remove_folder()


def mebibytes(process: "Union[subprocess.Popen[bytes], int, None]", field: str = "VmRSS") -> float:
    assert process
    status = Path(f"/proc/{process if isinstance(process, int) else process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) / 1024


def seconds(action: Callable[..., object], *arguments: object) -> float:
    began = time.monotonic()
    action(*arguments)
    return time.monotonic() - began


def report(title: str, runs: int, contenders: Contenders) -> None:
    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    # They take turns, so that a slow spell of the machine falls on all.
    for _ in range(runs):
        for contender, measure in contenders.items():
            print(f"{title}: {contender}...", file=sys.stderr, flush=True)
            for work, value in measure().items():
                results[work][contender].append(value)
    print(f"\n{title}")
    for work, by_contender in results.items():
        medians = {contender: statistics.median(values) for contender, values in by_contender.items()}
        ours = {contender: median for contender, median in medians.items() if contender.startswith("Drover")}
        for row, (contender, values) in enumerate(by_contender.items()):
            ratios = [
                f"{medians[contender] / median:.2f} x {name}" for name, median in ours.items() if contender not in ours
            ]
            spread = f"({min(values):.3f} to {max(values):.3f})"
            line = f"  {'' if row else work:56}{contender:15}{medians[contender]:9.3f}  {spread:22}"
            print((line + ", ".join(ratios)).rstrip(), flush=True)
