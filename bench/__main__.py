"""Drover beside its peers, on the same work in one run: ./dev bench. The method is in docs/performance.md."""

import argparse
import os
import signal
from functools import partial

from bench import batch, change_cost, console, long_queue, moving, network, orchestrators, placement, planes, real_work
from bench import short_jobs, stalls, tunnels, waking
from bench.census import Census
from bench.common import IMAGE, Contenders, report
from bench.recovery import failover
from lab import http
from lab.engine import PrivateEngine
from lab.fleet import engines_on_a_switch


def races(engines: list[PrivateEngine], native: list[PrivateEngine]) -> dict[str, Contenders]:
    census = Census()
    track = real_work.Track(engines, census)
    return {
        "Placing, on simulated nodes": {
            "Drover": partial(planes.race_of_planes, planes.drover_plane),
            "Drover on etcd": partial(planes.race_of_planes, partial(planes.drover_plane, on_etcd=True)),
            "Kubernetes": partial(planes.race_of_planes, planes.kubernetes_plane),
        },
        "Running, on real engines": {
            "Drover": partial(track.course, orchestrators.drover),
            "Drover, native": partial(real_work.Track(native, census).course, orchestrators.drover),
            "Engine API": partial(track.sprint, orchestrators.engine_api),
            "API, a network": partial(track.sprint, partial(orchestrators.engine_api, network="own")),
            "Swarm": partial(track.course, orchestrators.swarm),
            "Nomad": partial(track.course, orchestrators.nomad),
        },
        "Waking a Service from zero": {
            "Drover, native": partial(waking.from_zero, native[0]),
            "crun alone": waking.by_crun_alone,
        },
        "At rest": {
            "Drover": partial(real_work.drover_at_rest, engines[0]),
            "Drover, native": partial(real_work.drover_at_rest, native[0]),
            "Nomad": partial(real_work.nomad_at_rest, engines[0]),
            "Kubernetes": planes.kubernetes_at_rest,
        },
        "Growth, on simulated nodes": {"Drover": placement.growth},
        "A million replicas on 10,000 simulated nodes": {"Drover": placement.a_million},
        "1,000 workloads of 100 on 5,000 simulated nodes": {"Drover": placement.large_cluster},
        "10,000 different workloads on 1,000 simulated nodes": {"Drover": placement.different_workloads},
        "5,000 replicas on 1,000 simulated nodes with real connections": {"Drover": placement.real_connections},
        "A freed slot, with 10,000 Jobs waiting": {"Drover": change_cost.freed_slot},
        batch.TRACE_TITLE: batch.trace_race(),
        batch.SLOT_TITLE: batch.slot_race(engines[0]),
        short_jobs.TITLE: {
            "Drover, native": partial(short_jobs.under_drover, native[0]),
            "Slurm": short_jobs.under_slurm,
        },
        "Listing the queue, with 100,000 Jobs waiting": {"Drover": long_queue.first_page},
        "A rollout at surge 1, on simulated nodes": {"Drover": change_cost.rollouts},
        "The writer's longest stall, on 5,000 simulated nodes": {"Drover": stalls.stalls},
        "The console, with 100,000 replicas on 5,000 simulated nodes": {"Drover": console.first_paint},
        "Listing Services as a table": {"Drover": stalls.growth_of_services},
        "Failover of three servers on three etcd members": {"Drover": partial(failover, engines)},
        "Moving 1 GB of PostgreSQL under pgbench": {
            "Drover": partial(moving.pause_of, engines, moving.by_move),
            "Export and import": partial(moving.pause_of, engines, moving.by_export_and_import),
        },
        "Traffic between two hosts": {
            "Drover": partial(tunnels.between_replicas, engines, "wireguard"),
            "Drover, clear": partial(tunnels.between_replicas, engines, "none"),
            "WireGuard": tunnels.plain_wireguard,
        },
        "A large network": {
            "Drover, 500": partial(network.network, engines, 500, 5000),
            "Drover, 5,000": partial(network.network, engines, 5000, 5000),
            "Release, 500": partial(network.network, engines, 500, 5000, is_last_release=True),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", action="append", help="a word from the titles of those to run")
    parser.add_argument("--without", action="append", default=[], help="a contender to leave out")
    options = parser.parse_args()
    # So that the engines are taken down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(
        f"Medians of {options.runs} runs, their range, and a peer's as a multiple of ours, on {os.cpu_count()} cores."
    )
    with engines_on_a_switch(6, native=3) as all_hosts:
        native, engines = all_hosts[:3], all_hosts[3:]
        # It must have the same id on each.
        engines[0].import_busybox(IMAGE)
        saved = http.request(engines[0].socket, "GET", f"/images/{IMAGE}/get").checked().body
        for engine in [*engines[1:], *native]:
            engine.load(saved)
        for title, contenders in races(engines, native).items():
            if any(word in title for word in options.only or [""]):
                report(
                    title, options.runs, {name: one for name, one in contenders.items() if name not in options.without}
                )


main()
