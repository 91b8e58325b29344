"""`drover queue` with 100,000 Jobs waiting, in 20 namespaces of 5 users each. All nodes are simulated.

It needs no engine, so it also runs by itself: python3 -m bench.long_queue [--shrink N]
"""

import argparse
import statistics
from typing import Any

from bench.common import Figures, mebibytes, seconds, workload
from bench.stalls import API, Probe
from lab.drover import Drover
from lab.waiting import wait_for

NODES = 20
NAMESPACES = 20
USERS = 100
JOBS_IN_A_REQUEST = 5_000


def whole_node_job(number: int) -> dict[str, Any]:
    template = workload("", 1)["spec"]["template"]
    template["containers"][0]["resources"]["requests"]["cpu"] = "64"
    return {
        "apiVersion": "drover.dev/v1",
        "kind": "Job",
        "metadata": {"name": f"j{number:06}", "namespace": f"group{number % NAMESPACES}"},
        "spec": {"user": f"user{number % USERS}", "timeLimit": f"{2 + number % 7}h", "template": template},
    }


def first_page(shrink: int = 1) -> Figures:
    """Each time is that of the whole command, from its start until it has printed its table."""
    waiting = 100_000 // shrink
    with Drover(flags=["--simulate", str(NODES)]) as server:
        server.wait_for_nodes(NODES)
        probe = Probe(server)
        probe.apply(
            [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"group{n}"}} for n in range(NAMESPACES)]
        )
        numbers = range(NODES + waiting)
        for first in numbers[::JOBS_IN_A_REQUEST]:
            probe.apply([whole_node_job(number) for number in numbers[first : first + JOBS_IN_A_REQUEST]])
            probe.wait_until_quiet()
        totals = {"queued": waiting, "running": NODES, "held": 0}
        wait_for(lambda: totals == dict(server.api("GET", f"{API}/queue").checked().json()["totals"]), "the queue")
        assert len(server.run("queue").stdout.splitlines()) == 101

        def median_time(*flags: str) -> float:
            return statistics.median(seconds(server.run, "queue", *flags) for _ in range(5))

        return {
            "the first page, s": median_time(),
            "the first page of one user, s": median_time("--user", "user7"),
            "the last page, s": median_time("--page", str(waiting // 100)),
            "the writer's longest turn for a first page, ms": probe.longest_turn(lambda: server.run("queue")),
            "the server's memory, MiB": mebibytes(server.process),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python3 -m bench.long_queue")
    parser.add_argument("--shrink", type=int, default=1, help="divide the number of Jobs by this")
    for work, figure in first_page(parser.parse_args().shrink).items():
        print(f"{work:56}{figure:9.3f}")
