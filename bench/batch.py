"""Drover's queue beside a real Slurm: one trace of mixed jobs, and the time from a freed slot to the next placement.

It also runs by itself, as root: python3 -m bench.batch [--only trace|slot] [--without CONTENDER] [--seed N] [--speed N]
"""

import argparse
import os
import random
import signal
import statistics
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Callable, ContextManager, Optional

from bench.common import IMAGE, Contenders, Figures, report
from bench.queues import Queue, drover_queue, slurm_queue
from bench.trace import CPUS_OF_A_NODE, MINUTE, SPAN, WEIGHTS, TracedJob, make_trace, score
from lab.engine import PrivateEngine
from lab.waiting import wait_for

SPEED = 30
SLOT_SAMPLES, SLOT_QUEUE = 20, 200


def replay(open_queue: Callable[..., ContextManager[Queue]], seed: int, speed: int) -> Figures:
    """Each group submits by itself, so that the flood does not hold up the others' submissions."""
    trace = make_trace(seed)

    def submit_all(group: str) -> list[float]:
        delays = []
        for job in (job for job in trace if job.group == group):
            time.sleep(max(0, began + job.arrives / speed - time.monotonic()))
            queue.submit(job, f"sleep {job.runs / speed:.3f}")
            delays.append(((time.monotonic() - began) * speed - job.arrives) / MINUTE)
        return delays

    with open_queue(speed=speed) as queue, ThreadPoolExecutor(len(WEIGHTS)) as groups:
        began = time.monotonic()
        delays = [delay for of_group in groups.map(submit_all, WEIGHTS) for delay in of_group]
        time.sleep(max(0, began + SPAN / speed - time.monotonic()))
        large = {job.name for job in trace if job.is_large}
        wait_for(lambda: large <= set(queue.placed), "the large jobs", 2 * SPAN / speed, every=0.2)
        starts = {name: (moment - began) * speed for name, moment in queue.placed.copy().items()}
    # On a busy machine this grows, and the trace is then not the same for both.
    return {**score(trace, starts), "a submission is late by at most, minutes": max(delays)}


def open_once_read(pipe: Path) -> int:
    def attempt() -> Optional[int]:
        try:
            return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return None

    return wait_for(attempt, f"the job {pipe.name} to run", every=0.002)


def freed_slot(open_queue: Callable[[Path], ContextManager[Queue]]) -> Figures:
    """Each job fills the one node and reads a named pipe, by which this process sees it start and makes it exit."""
    names = [f"job-{number:03}" for number in range(SLOT_QUEUE + SLOT_SAMPLES)]
    chance = random.Random(1)
    times: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, open_queue(Path(folder)) as queue:
        for name in names:
            os.mkfifo(Path(folder, name))
            queue.submit(TracedJob(name, "vision", 0, 1, CPUS_OF_A_NODE, 0, 10), f"exec cat {folder}/{name}")
        pipe = open_once_read(Path(folder, names[0]))
        for last, following in zip(names, names[1 : SLOT_SAMPLES + 1]):
            # So that the exits fall anywhere between the ticks of a scheduler's timer.
            time.sleep(0.2 + chance.random())
            exited = time.monotonic()
            os.close(pipe)
            pipe = open_once_read(Path(folder, following))
            running = time.monotonic()
            wait_for(lambda: last in queue.ended and following in queue.placed, "the reports of both jobs")
            times["from a freed slot to the next placement"].append(queue.placed[following] - queue.ended[last])
            times["from the exit itself to the next placement"].append(queue.placed[following] - exited)
            times["from the exit until the next job runs"].append(running - exited)
        os.close(pipe)
    return {f"{what}, ms": 1000 * statistics.median(samples) for what, samples in times.items()}


def trace_race(seed: int = 1, speed: int = SPEED) -> Contenders:
    return {"Drover": partial(replay, drover_queue, seed, speed), "Slurm": partial(replay, slurm_queue, seed, speed)}


def slot_race(engine: PrivateEngine) -> Contenders:
    return {
        "Drover": partial(freed_slot, lambda folder: drover_queue(engine=engine, folder=folder)),
        "Slurm": partial(freed_slot, lambda _: slurm_queue(nodes=1)),
    }


TRACE_TITLE = "Beside Slurm: a trace of mixed jobs"
SLOT_TITLE = f"Beside Slurm: a freed slot on a real node, with {SLOT_QUEUE} jobs waiting"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.batch")
    parser.add_argument("--only", choices=["trace", "slot"])
    parser.add_argument("--without", choices=["Drover", "Slurm"])
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1, help="of the trace")
    parser.add_argument("--speed", type=int, default=SPEED, help="of the trace's clock. At 1, each takes over an hour")
    options = parser.parse_args()
    # So that the daemons are taken down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def run(title: str, contenders: Contenders) -> None:
        report(title, options.runs, {name: one for name, one in contenders.items() if name != options.without})

    if options.only != "slot":
        run(TRACE_TITLE, trace_race(options.seed, options.speed))
    if options.only != "trace":
        with PrivateEngine() as engine:
            engine.import_busybox(IMAGE)
            run(SLOT_TITLE, slot_race(engine))


if __name__ == "__main__":
    main()
