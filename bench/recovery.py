"""How long a cluster of real engines takes to get over a lost leader."""

import signal
import tempfile
import time
from typing import Sequence

from bench.common import WORKLOADS, Figures, workload
from lab.engine import PrivateEngine
from lab.etcd import Etcd
from lab.fleet import Fleet
from lab.waiting import wait_for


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
