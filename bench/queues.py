"""Drover's queue and Slurm's behind one interface. Each is watched from outside, and timed by this process's clock."""

import contextlib
import json
import re
import subprocess
import threading
import time
from http.client import HTTPException, HTTPResponse
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator, Optional, Protocol

from bench.common import IMAGE
from bench.trace import CPUS_OF_A_NODE, MINUTE, NODES, WEIGHTS, TracedJob
from lab import http
from lab.drover import Drover
from lab.engine import PrivateEngine
from lab.slurm import Slurm

API = "/apis/drover.dev/v1"
# Slurm's default time from SIGTERM to SIGKILL, which Drover's Jobs are given too.
KILL_WAIT = 30
SCHEDULER_PARAMETERS = [
    # Each of these is at its least.
    *("batch_sched_delay=0", "sched_min_interval=0", "sched_interval=1", "bf_interval=1", "bf_resolution=1"),
    # Backfill sees the whole queue, plans as finely as it can, and keeps idle nodes free for short jobs.
    *("default_queue_depth=1000", "bf_max_job_test=1000", "bf_max_time=30", "bf_continue", "bf_window_linear=1"),
    "bf_busy_nodes",
]
SLURM_TUNING = [
    "SchedulerType=sched/backfill",
    "SchedulerParameters=" + ",".join(SCHEDULER_PARAMETERS),
    "PriorityType=priority/multifactor",
    "PriorityCalcPeriod=1",
    "PriorityWeightFairshare=100000",
    "PriorityWeightAge=1000",
    "AccountingStorageEnforce=associations",
    "EpilogMsgTime=1",
    f"KillWait={KILL_WAIT}",
    # On a fast clock, the defaults would take a slow answer for a dead node.
    "MessageTimeout=100",
    "SlurmdTimeout=0",
    "BatchStartTimeout=600",
]


class Queue(Protocol):
    @property
    def placed(self) -> dict[str, float]:
        """By a job's name, when the scheduler was seen to give it its nodes."""

    @property
    def ended(self) -> dict[str, float]:
        """By a job's name, when what ran it had finished with it, so that its slot was free."""

    def submit(self, job: TracedJob, script: str) -> None:
        """The script is for `sh`."""


def in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def lines_of(stream: HTTPResponse) -> Iterator[bytes]:
    """They end when the server does."""
    with contextlib.suppress(OSError, HTTPException):
        yield from stream


class SlurmQueue:
    def __init__(self, slurm: Slurm) -> None:
        self.slurm = slurm
        # These are by a job's id, since it can be placed before sbatch has printed that.
        self.names: dict[int, str] = {}
        self.placements: dict[int, float] = {}
        self.exits: dict[int, float] = {}

    def by_name(self, moments: dict[int, float]) -> dict[str, float]:
        return {name: moments[number] for number, name in self.names.copy().items() if number in moments}

    @property
    def placed(self) -> dict[str, float]:
        return self.by_name(self.placements)

    @property
    def ended(self) -> dict[str, float]:
        return self.by_name(self.exits)

    def submit(self, job: TracedJob, script: str) -> None:
        request = [f"--nodes={job.nodes}", f"--cpus-per-task={job.cpus}", f"--time={job.limit_minutes}"]
        said = self.slurm.run(
            "sbatch", "--parsable", f"--account={job.group}", *request, "--output=/dev/null", f"--wrap={script}"
        )
        self.names[int(said)] = job.name

    def follow(self, log: Iterator[str]) -> None:
        for line in log:
            if found := re.search(r"(Allocate|Started|_job_complete:) JobId=(\d+)", line):
                moments = self.exits if found[1] == "_job_complete:" else self.placements
                moments.setdefault(int(found[2]), time.monotonic())


@contextlib.contextmanager
def slurm_queue(nodes: int = NODES, speed: int = 1) -> Iterator[Queue]:
    """libfaketime runs slurmctld's clock `speed` times as fast, since its limits and fair share are in minutes."""
    fast_clock = ["env", "LD_PRELOAD=/usr/$LIB/faketime/libfaketimeMT.so.1", f"FAKETIME=+0 x{speed}"]
    with Slurm(nodes, CPUS_OF_A_NODE, WEIGHTS, SLURM_TUNING, fast_clock if speed > 1 else []) as slurm:
        if "cannot be preloaded" in slurm.log():
            raise RuntimeError("libfaketime is not installed")
        queue = SlurmQueue(slurm)
        with subprocess.Popen(["tail", "-f", slurm.folder / "log"], stdout=subprocess.PIPE, text=True) as tail:
            in_background(lambda: queue.follow(iter(tail.stdout or [])))
            try:
                yield queue
            finally:
                tail.terminate()


class DroverQueue:
    def __init__(self, server: Drover, speed: int, folder: Optional[Path]) -> None:
        self.server = server
        self.speed = speed
        self.folder = folder
        self.placed: dict[str, float] = {}
        self.ended: dict[str, float] = {}
        self.jobs: dict[str, TracedJob] = {}
        self.endings: list[threading.Timer] = []
        self.is_closed = False

    def close(self) -> None:
        self.is_closed = True
        for ending in self.endings:
            ending.cancel()

    def duration(self, seconds: float) -> str:
        return f"{round(seconds * 1000 / self.speed)}ms"

    def submit(self, job: TracedJob, script: str) -> None:
        self.jobs[job.name] = job
        container: dict[str, Any] = {"name": "main", "image": IMAGE, "command": ["sh", "-c", script]}
        container["resources"] = {"requests": {"cpu": job.cpus}}
        spec: dict[str, Any] = {"template": {"containers": [container]}}
        spec.update(timeLimit=self.duration(job.limit_minutes * MINUTE), stop={"timeout": self.duration(KILL_WAIT)})
        if job.nodes > 1:
            spec["nodes"] = job.nodes
        if self.folder:
            container["volumeMounts"] = [{"name": "folder", "mountPath": str(self.folder)}]
            spec["template"]["volumes"] = [{"name": "folder", "hostPath": {"path": str(self.folder), "shared": True}}]
        document = {"apiVersion": "drover.dev/v1", "kind": "Job", "metadata": {"name": job.name}, "spec": spec}
        self.server.api("POST", f"{API}/namespaces/{job.group}/jobs", document).checked()

    def follow_jobs(self, watch: Iterator[bytes]) -> None:
        for event in map(json.loads, watch):
            now, name = time.monotonic(), event["object"]["metadata"]["name"]
            if event["object"]["status"].get("startedAt") and name not in self.placed:
                self.placed[name] = now
                if not self.server.engine and not self.is_closed:
                    self.end_in_time(self.jobs[name])

    def end_in_time(self, job: TracedJob) -> None:
        """Nothing runs on a simulated node, so nothing ends there by itself."""
        path = f"{API}/namespaces/{job.group}/jobs/{job.name}"
        self.endings.append(threading.Timer(job.runs / self.speed, lambda: self.server.api("DELETE", path).checked()))
        self.endings[-1].start()

    def follow_engine(self, engine: PrivateEngine, events: Iterator[bytes]) -> None:
        for event in map(json.loads, events):
            if event["Action"] == "die" and not self.is_closed:
                # The engine sends the event first, and answers about the container only once it has cleaned up.
                engine.inspect(event["Actor"]["ID"])
                workload = event["Actor"]["Attributes"].get("drover.dev/workload", "")
                self.ended[workload.removeprefix("job-")] = time.monotonic()


@contextlib.contextmanager
def drover_queue(
    speed: int = 1, engine: Optional[PrivateEngine] = None, folder: Optional[Path] = None
) -> Iterator[Queue]:
    """One real node, whose jobs see `folder`, or with no engine the trace's nodes, simulated."""
    flags = ["--capacity", f"cpu={CPUS_OF_A_NODE}"] if engine else ["--simulate", str(NODES)]
    with Drover(engine, flags) as server:
        server.wait_for_nodes(1 if engine else NODES)
        for group, weight in WEIGHTS.items():
            server.run("create", "namespace", group)
            names = {"name": group, "namespace": group}
            server.apply(
                {"apiVersion": "drover.dev/v1", "kind": "Quota", "metadata": names, "spec": {"weight": weight}}
            )
        queue = DroverQueue(server, speed, folder)
        watch = http.send(server.socket, "GET", f"{API}/jobs?watch=true", timeout=None)
        in_background(lambda: queue.follow_jobs(lines_of(watch)))
        if engine:
            events = http.send(engine.socket, "GET", "/events", timeout=None)
            in_background(partial(queue.follow_engine, engine, lines_of(events)))
        try:
            yield queue
        finally:
            queue.close()
