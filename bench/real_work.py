"""The work that is timed on real engines."""

import os
import signal
import statistics
import time
from pathlib import Path
from typing import Callable, ContextManager, Sequence

from bench.census import Census
from bench.common import WORKLOADS, Figures, mebibytes, seconds, workload
from bench.orchestrators import Deploy, NomadAgent
from bench.planes import IDLING, STARTING
from lab.drover import Drover
from lab.engine import PrivateEngine
from lab.fleet import Fleet
from lab.waiting import wait_for

RUNNING = "60 real containers on 3 hosts, running, s"
REVIVING = "A killed container runs again, s"
REPLACING = "A cut-off node's replicas run elsewhere, s"
ROLLING = "Rolling update of 12, four at a time, s"
Orchestrator = Callable[[Sequence[PrivateEngine]], ContextManager[Deploy]]


class Track:
    def __init__(self, engines: Sequence[PrivateEngine], census: Census) -> None:
        self.engines = engines
        self.census = census

    def deploy_fully(self, deploy: Deploy, count: int, version: str) -> None:
        deploy(count, version)
        self.census.wait(lambda: self.census.versions() == [version] * count)

    def revive(self, pid: int) -> None:
        starts = self.census.starts
        os.kill(pid, signal.SIGKILL)
        self.census.wait(lambda: self.census.starts > starts)

    def replace(self, lost: PrivateEngine, its_pids: set[int], count: int) -> None:
        lost.host.cut_off()
        self.census.wait(lambda: len(self.census.running.keys() - its_pids) == count)

    def sprint(self, orchestrator: Orchestrator) -> Figures:
        self.census.wait(lambda: not self.census.running)
        with orchestrator(self.engines) as deploy:
            time.sleep(2)
            return {RUNNING: seconds(self.deploy_fully, deploy, 60, "v1")}

    def course(self, orchestrator: Orchestrator) -> Figures:
        figures = self.sprint(orchestrator)
        self.census.wait(lambda: not self.census.running)
        with orchestrator(self.engines) as deploy:
            self.deploy_fully(deploy, 12, "v1")
            time.sleep(3)
            figures[ROLLING] = seconds(self.deploy_fully, deploy, 12, "v2")
            # Until the update is no longer watched for failures.
            time.sleep(7)
            revivals = []
            for pid in list(self.census.running)[:5]:
                revivals.append(seconds(self.revive, pid))
                time.sleep(1)
            figures[REVIVING] = statistics.median(revivals)
            lost = next(engine for engine in self.engines[1:] if engine.containers())
            its_pids = {lost.inspect(one["Id"])["State"]["Pid"] for one in lost.containers()}
            figures[REPLACING] = seconds(self.replace, lost, its_pids, 12)
        return figures


def drover_at_rest(engine: PrivateEngine) -> Figures:
    with Fleet([engine]) as fleet:
        began = time.monotonic()
        server = fleet.cleanup.enter_context(Drover(engine, host=engine.host))
        server.api("POST", WORKLOADS, workload("first", 0)).checked()
        figures = {STARTING: time.monotonic() - began}
        server.wait_for_nodes(1)
        time.sleep(10)
        figures[IDLING] = mebibytes(server.process)
        spec = {"selector": {"app": "first"}, "routes": [{"host": "first.example", "port": 80}]}
        server.apply(
            workload("first", 1),
            {"apiVersion": "drover.dev/v1", "kind": "Service", "metadata": {"name": "first"}, "spec": spec},
            flags=["--wait"],
        )
        wait_for(lambda: len(engine.host.daemons()) >= 2, "dnsmasq and HAProxy")
        time.sleep(2)
        for pid in engine.host.daemons():
            family = [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]
            figures[f"{Path(f'/proc/{pid}/comm').read_text().strip()}, once it is needed, MiB"] = sum(
                map(mebibytes, family)
            )
        return figures


def nomad_at_rest(engine: PrivateEngine) -> Figures:
    began = time.monotonic()
    with NomadAgent(engine, engine) as agent:
        wait_for(lambda: agent.takes(0, "v1"), "Nomad to take a job", every=0.005)
        started = time.monotonic() - began
        agent.wait_for_nodes(1)
        time.sleep(10)
        return {STARTING: started, IDLING: mebibytes(agent.process)}
