"""Throughput and latency between two hosts: through each of Drover's tunnels, and through plain WireGuard."""

import contextlib
import json
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Iterator, Sequence

from bench.common import Figures, workload
from lab.engine import PrivateEngine
from lab.fleet import Fleet
from lab.network import ENVIRONMENT, Host, Switch, call_in_network
from lab.waiting import wait_for

SECONDS = 5
ROUND_TRIPS = 2000
IPERF_PORT = 5201


def gigabits_a_second(client: str, server: str, address: str) -> float:
    """Of one TCP stream. `client` and `server` are the paths of network namespaces."""
    listen = ["nsenter", f"--net={server}", "iperf3", "--server", "--one-off", "--forceflush", f"--port={IPERF_PORT}"]
    with subprocess.Popen(listen, stdout=subprocess.PIPE, text=True) as listener:
        try:
            assert listener.stdout
            next(line for line in listener.stdout if "listening" in line)
            send = ["iperf3", "--client", address, f"--port={IPERF_PORT}", f"--time={SECONDS}", "--omit=1", "--json"]
            report = json.loads(subprocess.check_output(["nsenter", f"--net={client}", *send]))
        finally:
            listener.kill()
    return float(report["end"]["sum_received"]["bits_per_second"]) / 1e9


def round_trips(client: str, server: str, address: str) -> list[float]:
    """The microseconds that each of many bytes takes to be echoed over TCP."""

    def echo(connection: socket.socket) -> None:
        with connection:
            while byte := connection.recv(1):
                connection.send(byte)

    with call_in_network(server, lambda: socket.create_server(("", 0))) as listener:
        with call_in_network(client, lambda: socket.create_connection((address, listener.getsockname()[1]))) as asker:
            threading.Thread(target=echo, args=[listener.accept()[0]]).start()
            times = []
            for _ in range(ROUND_TRIPS):
                began = time.perf_counter()
                asker.send(b"x")
                asker.recv(1)
                times.append((time.perf_counter() - began) * 1e6)
    return times


def measure(client: str, server: str, address: str) -> Figures:
    times = round_trips(client, server, address)
    return {
        "one TCP stream, Gbit/s": gigabits_a_second(client, server, address),
        "a round trip, median, microseconds": statistics.median(times),
        "a round trip, 99th percentile, microseconds": statistics.quantiles(times, n=100)[-1],
    }


def between_replicas(engines: Sequence[PrivateEngine], encryption: str) -> Figures:
    """From a container on one node to a container on another."""
    with Fleet(engines) as fleet:
        server = fleet.serve("n1")
        settings = {"kind": "ClusterNetwork", "metadata": {"name": "default"}, "spec": {"encryption": encryption}}
        server.apply({"apiVersion": "drover.dev/v1", **settings})
        fleet.join("n2")
        networks = []
        for node in ("n1", "n2"):
            document = workload(node, 1)
            document["spec"]["placement"] = {"nodes": [node]}
            server.apply(document, flags=["--wait"])
            engine = fleet.engines[node]
            pid = engine.inspect(engine.containers(f"app={node}")[0]["Id"])["State"]["Pid"]
            networks.append(f"/proc/{pid}/ns/net")

        def traffic_flows() -> bool:
            return bool(server.get("node", "n2")["status"]["network"].get("traffic") == "Flowing")

        wait_for(traffic_flows, "traffic to flow")
        return measure(networks[0], networks[1], server.get("replicas", "-l", "app=n2")[0]["spec"]["address"])


@contextlib.contextmanager
def wireguard_on(host: Host, name: str, address: str) -> Iterator[str]:
    """The kernel's, or else wireguard-go, as a node would choose. Gives the public key."""
    add = host.inside("ip", "link", "add", "name", name, "type", "wireguard")
    if subprocess.run(add, env=ENVIRONMENT, capture_output=True).returncode != 0:
        subprocess.run(host.inside("wireguard-go", name), env=ENVIRONMENT, check=True, capture_output=True)
    try:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "key").write_text(host.run("wg", "genkey"))
            host.run("wg", "set", name, "private-key", f"{folder}/key", "listen-port", "51820")
        host.ip("address", "add", f"{address}/24", "dev", name)
        host.ip("link", "set", name, "mtu", "1440", "up")
        yield host.run("wg", "show", name, "public-key").strip()
    finally:
        host.ip("link", "delete", name)


def plain_wireguard() -> Figures:
    """From host to host, with no bridge, no container and no packet filter, at the MTU that Drover uses."""
    with Switch() as switch, Host(switch) as one, Host(switch) as other:
        names = {host: "wg" + host.name[-8:] for host in (one, other)}
        inner = {one: "10.78.0.1", other: "10.78.0.2"}
        with wireguard_on(one, names[one], inner[one]) as first, wireguard_on(
            other, names[other], inner[other]
        ) as second:
            for host, peer, key in ((one, other, second), (other, one, first)):
                where = ["allowed-ips", inner[peer], "endpoint", f"{peer.address}:51820"]
                host.run("wg", "set", names[host], "peer", key, *where)
            return measure(f"/run/netns/{one.name}", f"/run/netns/{other.name}", inner[other])
