"""The longest that each kind of request keeps the writer from all others, in a cluster at the limits.

It needs no engine, so it also runs by itself: python3 -m bench.stalls [--shrink N]
"""

import argparse
import json
import re
import resource
import sys
import time
from functools import partial
from typing import Any, Callable, Iterator, Optional
from urllib.parse import quote

from bench.common import WORKLOADS, Figures, mebibytes, seconds, workload
from lab.drover import Drover
from lab.waiting import wait_for

API = "/apis/drover.dev/v1"
TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
# Of address space, for the server with its simulated nodes.
MEMORY_CAP = 3 << 30

Work = Iterator[tuple[str, Callable[[], object]]]


def document(api_version: str, kind: str, name: str, **fields: Any) -> dict[str, Any]:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def services(numbers: range) -> list[dict[str, Any]]:
    return [
        document("drover.dev/v1", "Service", f"s{number}", spec={"selector": {"app": f"w{number}"}})
        for number in numbers
    ]


class Probe:
    """Sends requests to a server, and asks it how long their turns were."""

    def __init__(self, server: Drover) -> None:
        self.server = server

    def ask(self, method: str, target: str, body: Any = None, headers: Optional[dict[str, str]] = None) -> bytes:
        return self.server.api(method, target, body, headers).checked().body

    def apply(self, documents: list[dict[str, Any]], query: str = "") -> None:
        self.ask("POST", f"{API}/apply{query}", {"items": documents})

    def read_in_pages(self, target: str) -> None:
        token: Optional[str] = ""
        while token is not None:
            head = self.ask("GET", f"{target}?limit=500&continue={quote(token)}")[:500].decode()
            token = next(iter(re.findall(r'"continue":"([^"]*)"', head)), None)

    def relabel(self, target: str, times: int) -> None:
        for number in range(times):
            self.ask("PATCH", target, {"metadata": {"labels": {"turn": str(number)}}})

    def wait_until_quiet(self) -> None:
        """Until all that the last request has set off is over."""
        versions: list[str] = []

        def is_quiet() -> bool:
            versions.append(self.version())
            return versions[-8:] == [versions[-1]] * 8

        wait_for(is_quiet, "the cluster to stop changing", timeout=900, every=0.25)

    def version(self) -> str:
        return str(json.loads(self.ask("GET", "/api/v1/namespaces"))["metadata"]["resourceVersion"])

    def longest_turn(self, action: Callable[[], object]) -> float:
        """In milliseconds of the writer's CPU time, with all that the action sets off."""
        version = self.version()
        began = time.monotonic()
        action()
        if self.version() != version:
            self.wait_until_quiet()
        page = self.ask("GET", f"/metrics?window={round((time.monotonic() - began) * 1000)}ms").decode()
        return float(re.findall(r"^drover_writer_longest_turn_seconds (.*)", page, re.MULTILINE)[0]) * 1000


def reads(probe: Probe) -> Work:
    yield "list all replicas", partial(probe.ask, "GET", f"{API}/replicas")
    yield "the same as a table", partial(probe.ask, "GET", f"{API}/replicas", None, TABLE)
    yield "the same in pages of 500", partial(probe.read_in_pages, f"{API}/replicas")
    yield "the same with a selector", partial(probe.ask, "GET", f"{API}/replicas?fieldSelector=spec.node=none")
    yield "watch all replicas", partial(probe.ask, "GET", f"{API}/replicas?watch=true&timeoutSeconds=1")
    for kind in ("services", "nodes", "workloads"):
        yield f"get {kind}", partial(probe.ask, "GET", f"{API}/{kind}", None, TABLE)
    yield "get events", partial(probe.ask, "GET", "/api/v1/events", None, TABLE)
    yield "metrics", partial(probe.ask, "GET", "/metrics")
    for route in ("fleet", "usage", "traefik", "backup"):
        yield route, partial(probe.ask, "GET", f"{API}/{route}")
    yield "docker ps", partial(probe.ask, "GET", "/v1.44/containers/json")
    yield "docker info", partial(probe.ask, "GET", "/v1.44/info")
    yield "docker inspect, by an id that none has", partial(
        probe.server.api, "GET", "/v1.44/containers/0123456789ab/json"
    )
    yield "why", partial(probe.ask, "GET", f"{WORKLOADS}/w0/plan")


def large_objects(probe: Probe, shrink: int) -> Work:
    keys = {f"k{number}": "" for number in range(35_000)}
    maps = [document("v1", "ConfigMap", f"c{number}", data={"text": "x" * 1_000_000}) for number in range(32 // shrink)]
    yield "apply 32 MB of ConfigMaps", partial(probe.apply, maps)
    yield "relabel one 100 times", partial(probe.relabel, "/api/v1/namespaces/default/configmaps/c0", 100 // shrink)
    yield "apply a ConfigMap of 35,000 keys", partial(probe.apply, [document("v1", "ConfigMap", "keys", data=keys)])


def large_namespace(probe: Probe, shrink: int) -> Work:
    probe.apply([document("v1", "Namespace", "other")])
    small = [workload(f"w{number}", 0) for number in range(10_000 // shrink)]
    yield "apply 10,000 workloads, as a dry run", partial(probe.apply, small, "?namespace=other&dryRun=All")
    yield "apply them", partial(probe.apply, small, "?namespace=other")
    yield "delete their namespace", partial(probe.ask, "DELETE", "/api/v1/namespaces/other")


def large_workload(probe: Probe, shrink: int) -> Work:
    count = 100_000 // shrink
    probe.apply([workload("large", 0)])
    path = f"{WORKLOADS}/large"
    yield "plan one workload of 100,000", partial(probe.ask, "GET", f"{path}/plan?replicas={count}")
    yield "scale it to that", partial(probe.ask, "PATCH", path, {"spec": {"replicas": count}})
    yield "scale it down by a tenth", partial(probe.ask, "PATCH", path, {"spec": {"replicas": count * 9 // 10}})
    for number, rollout in enumerate(({"surge": "1%"}, {"strategy": "recreate"})):
        change = {"rollout": {"surge": None, "verify": "0s", **rollout}, "template": {"labels": {"turn": str(number)}}}
        yield f"roll it out: {json.dumps(rollout)}", partial(probe.ask, "PATCH", path, {"spec": change})
    yield "delete it by force", partial(probe.ask, "DELETE", f"{path}?gracePeriodSeconds=0")


def all_at_once(probe: Probe, shrink: int) -> Work:
    whole = workload("whole", 1000 // shrink)
    whole["spec"].update(allOrNothing=True, rollout={"strategy": "blueGreen", "verify": "0s", "keep": "0s"})
    path = f"{WORKLOADS}/whole"
    yield "place 1,000 replicas, all or nothing", partial(probe.apply, [whole])
    yield "switch them by blueGreen", partial(probe.ask, "PATCH", path, {"spec": {"template": {"labels": {"a": "b"}}}})
    yield "orphan them", partial(probe.ask, "DELETE", f"{path}?propagationPolicy=Orphan")


def large_cluster(probe: Probe, shrink: int) -> Work:
    yield "apply 1,000 workloads of 100", partial(probe.apply, [workload(f"w{n}", 100) for n in range(1000 // shrink)])
    yield "apply 5,000 Services", partial(probe.apply, services(range(5000 // shrink)))
    yield from reads(probe)
    yield "scale one workload", partial(probe.ask, "PATCH", f"{WORKLOADS}/w0", {"spec": {"replicas": 101}})
    yield "rebalance", partial(probe.ask, "POST", f"{API}/rebalance")
    yield from all_at_once(probe, shrink)
    yield from large_objects(probe, shrink)
    yield from large_namespace(probe, shrink)


def stalls(shrink: int = 1) -> Figures:
    """Every count is divided by `shrink`."""
    figures: Figures = {}
    nodes = 5000 // shrink
    with Drover(flags=["--simulate", str(nodes)]) as server:
        assert server.process
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
        server.wait_for_nodes(nodes)
        probe = Probe(server)
        for work in (large_workload, large_cluster):
            for name, action in work(probe, shrink):
                print(f"  {name}...", file=sys.stderr, flush=True)
                figures[f"{name}, ms"] = probe.longest_turn(action)
        return {
            **figures,
            "the longest of all, ms": max(figures.values()),
            "peak memory, MiB": mebibytes(server.process, "VmHWM"),
        }


def growth_of_services() -> Figures:
    """Each Service has a replica of its own."""
    times = []
    for count in (500, 5000):
        with Drover(flags=["--simulate", "50", "--simulate-network"]) as server:
            server.wait_for_nodes(50)
            probe = Probe(server)
            probe.apply([*(workload(f"w{number}", 1) for number in range(count)), *services(range(count))])
            probe.wait_until_quiet()
            times.append(min(seconds(probe.ask, "GET", f"{API}/services", None, TABLE) for _ in range(5)))
    return {"5,000, s": times[1], "times as long as 500": times[1] / times[0]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python3 -m bench.stalls")
    parser.add_argument("--shrink", type=int, default=1, help="divide every count by this")
    for title, figure in stalls(parser.parse_args().shrink).items():
        print(f"{title:48}{figure:9.1f}")
