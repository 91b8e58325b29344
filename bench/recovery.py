"""How long a cluster of real engines takes to get over a lost node and a lost leader."""

import signal
import tempfile
import time
from typing import Sequence

from bench.common import WORKLOADS, Figures, workload
from lab.engine import PrivateEngine
from lab.etcd import Etcd
from lab.fleet import Fleet
from lab.waiting import wait_for


def node_loss(engines: Sequence[PrivateEngine]) -> Figures:
    with Fleet(engines) as fleet:
        server = fleet.serve("n1")
        fleet.join("n2")
        fleet.join("n3")
        server.wait_for_nodes(3)
        server.apply(workload("web", 3), flags=["--wait"])
        began = time.monotonic()
        fleet.engines["n3"].host.cut_off()
        wait_for(lambda: len(fleet.ids()) == 4, "the successor")
        return {"its replica runs elsewhere, s": time.monotonic() - began}


def failover(engines: Sequence[PrivateEngine]) -> Figures:
    with tempfile.TemporaryDirectory() as folder, Fleet(engines) as fleet:
        etcd = fleet.cleanup.enter_context(Etcd([engine.host for engine in engines]))
        flags = ["--store", etcd.url, "--cluster-key", f"{folder}/key"]
        asked = [fleet.serve(node, *flags, is_node=False) for node in fleet.engines][-1]
        serial = iter(range(1_000_000))

        def writes() -> bool:
            return asked.api("POST", WORKLOADS, workload(f"w{next(serial)}", 0)).status == 201

        doomed = next(member for member in etcd.members if member.leads())
        began = time.monotonic()
        doomed.stop(signal.SIGKILL)
        wait_for(writes, "a write")
        without_member = time.monotonic() - began

        leader = next(server for server in fleet.servers if server.leads())
        asked = next(server for server in fleet.servers if server is not leader)
        began = time.monotonic()
        leader.stop(signal.SIGKILL)
        wait_for(writes, "a write")
        return {
            "next write after etcd's leader dies, s": without_member,
            "next write after the leader dies, s": time.monotonic() - began,
        }
