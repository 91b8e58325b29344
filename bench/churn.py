"""Whether memory stays flat while things keep coming and going under new names: ./dev churn [MINUTES]."""

import itertools
import signal
import statistics
import sys
import time
from typing import Any

from bench.common import IMAGE, WORKLOADS, mebibytes, workload
from lab import http
from lab.drover import Drover
from lab.fleet import Fleet, engines_on_a_switch
from lab.waiting import wait_for

ROUND_SECONDS = 0.25
ROUNDS_ALIVE = 12
ROUNDS_PER_REAL_CONTAINER = 20
MOST_GROWTH = 1.10
# The limit on pairs of a user and a namespace whose usage is on record.
USAGE_ACCOUNTS = 10_000
ACCOUNTS_AT_ONCE = 250
# The usual size would take longer than the run to fill.
AUDIT_SIZE = "256Ki"


def documents(number: int, version: int) -> list[dict[str, Any]]:
    """A namespace with a rollout's worth of replicas, a Secret that they read, a Service and a Job."""
    web = workload("web", 5 + 10 * version)
    web["spec"].update(priority=number % 9, placement={"constraints": ["node!=n2"]})
    job = {**web["spec"], "completions": 2}
    del job["replicas"]
    web["spec"]["template"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "keys"}}]
    inside = [
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"KEY": f"v{version}"}},
        {
            "apiVersion": "drover.dev/v1",
            "kind": "Service",
            "metadata": {"name": "web"},
            "spec": {"selector": {"app": "web"}},
        },
        {"apiVersion": "drover.dev/v1", "kind": "Job", "metadata": {"name": "once"}, "spec": job},
        web,
    ]
    for document in inside:
        document["metadata"]["namespace"] = f"n{number}"
    return [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"n{number}"}}, *inside]


def fill_usage_records(server: Drover) -> None:
    """Usage outlasts its namespace, up to a limit. The rounds would grow toward that for most of an hour."""
    for first in range(0, USAGE_ACCOUNTS, ACCOUNTS_AT_ONCE):
        names = [f"earlier{number}" for number in range(first, first + ACCOUNTS_AT_ONCE)]
        items = []
        for name in names:
            brief = workload("brief", 1)
            brief["metadata"]["namespace"] = name
            items += [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}, brief]
        server.api("POST", "/apis/drover.dev/v1/apply", {"items": items}).checked()
        wait_for(lambda: count_ready(replicas_of(server)) == ACCOUNTS_AT_ONCE, "the replicas to be ready")
        for name in names:
            server.api("DELETE", f"/api/v1/namespaces/{name}").checked()
        wait_for(lambda: not replicas_of(server), "the replicas to go")


def replicas_of(server: Drover) -> list[dict[str, Any]]:
    return list(server.api("GET", "/apis/drover.dev/v1/replicas").json()["items"])


def count_ready(replicas: list[dict[str, Any]]) -> int:
    return sum(bool(replica["status"].get("ready")) for replica in replicas)


def play_round(server: Drover, number: int) -> None:
    for age, version in ((0, 0), (ROUNDS_ALIVE // 2, 1)):
        if number >= age:
            server.api("POST", "/apis/drover.dev/v1/apply", {"items": documents(number - age, version)}).checked()
    if number >= ROUNDS_ALIVE:
        server.api("DELETE", f"/api/v1/namespaces/n{number - ROUNDS_ALIVE}").checked()
    with http.send(server.socket, "GET", f"{WORKLOADS}?watch=true"):
        server.api("GET", "/metrics").checked()
    if number % ROUNDS_PER_REAL_CONTAINER == 0:
        server.api("DELETE", f"{WORKLOADS}/real{number - ROUNDS_PER_REAL_CONTAINER}")
        real = workload(f"real{number}", 1)
        real["spec"].update(placement={"nodes": ["n2"]}, stop={"timeout": "0s"})
        server.api("POST", WORKLOADS, real).checked()


def main() -> None:
    minutes = int(sys.argv[1]) if len(sys.argv) > 1 else 60
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with engines_on_a_switch(2) as engines, Fleet(engines) as fleet:
        engines[1].import_busybox(IMAGE)
        server = fleet.serve("n1", "--simulate", "20", "--audit-size", AUDIT_SIZE, is_node=False)
        server.wait_for_nodes(20)
        fill_usage_records(server)
        daemons = {"server": server, "agent": fleet.join("n2")}
        samples: dict[str, list[float]] = {name: [] for name in daemons}
        rounds = itertools.count()
        for minute in range(1, minutes + 1):
            end = time.monotonic() + 60
            while time.monotonic() < end:
                play_round(server, next(rounds))
                time.sleep(ROUND_SECONDS)
            for name, daemon in daemons.items():
                # VmRSS also counts the program's pages, which the kernel may drop, and that would hide a leak.
                samples[name].append(mebibytes(daemon.process, "RssAnon"))
            changes = server.api("GET", WORKLOADS).json()["metadata"]["resourceVersion"]
            sizes = ", ".join(f"{name} {values[-1]:.1f} MiB" for name, values in samples.items())
            print(f"minute {minute}: {changes} changes, {sizes}", flush=True)
    # In the first sixth, the history and the events fill up to their limits.
    sixth = max(minutes // 6, 1)
    growth = {
        name: statistics.mean(values[-sixth:]) / statistics.mean(values[sixth : 2 * sixth] or values)
        for name, values in samples.items()
    }
    print("The last sixth against the second: " + ", ".join(f"{name} {ratio:.2f}" for name, ratio in growth.items()))
    sys.exit(max(growth.values()) > MOST_GROWTH)


main()
