"""A seeded trace of a lab's jobs, and what a scheduler made of it. Times are in the trace's seconds."""

import math
import random
import statistics
from dataclasses import dataclass

from bench.common import Figures

MINUTE = 60
NODES, CPUS_OF_A_NODE = 8, 64
# Jobs arrive for this long, and utilisation and shares are measured over it.
SPAN = 45 * MINUTE
WEIGHTS = {"flood": 1, "vision": 2, "speech": 3}
# Of nodes and CPUs on each.
SMALL = [(1, 8), (1, 8), (1, 16), (1, 32)]
WHOLE_NODE = [(1, 64)]
SEVERAL_NODES = [(2, 64), (2, 64), (4, 64)]


@dataclass(frozen=True)
class TracedJob:
    name: str
    group: str
    arrives: float
    nodes: int
    cpus: int
    runs: float
    limit_minutes: int

    @property
    def is_large(self) -> bool:
        return self.cpus == CPUS_OF_A_NODE

    def cpu_seconds_in_span(self, start: float) -> float:
        return self.nodes * self.cpus * max(0, min(start + self.runs, SPAN) - start)


def fair_share(group: str) -> float:
    return WEIGHTS[group] / sum(WEIGHTS.values())


def jobs_of(group: str, chance: random.Random) -> list[TracedJob]:
    """Each group asks for more than its share from start to end, or its share would say nothing of the scheduler."""
    floods = group == "flood"
    wanted = NODES * CPUS_OF_A_NODE * SPAN * fair_share(group) * (3 if floods else 1.25)
    jobs: list[TracedJob] = []
    asked = 0.0
    while asked < wanted:
        shapes = SMALL if floods else chance.choices([SMALL, WHOLE_NODE, SEVERAL_NODES], [7, 2, 1])[0]
        nodes, cpus = chance.choice(shapes)
        runs = MINUTE * 10 ** chance.random()
        limit = math.ceil(runs * chance.uniform(1.2, 3) / MINUTE)
        # The flood comes in the first minute. The others bring a fifth of their work in the second, and then keep on.
        part = asked / wanted
        arrives = MINUTE * part if floods else max(MINUTE * (1 + 5 * part), SPAN * (part - 0.2) / 0.8)
        jobs.append(TracedJob(f"{group}-{len(jobs)}", group, arrives, nodes, cpus, runs, limit))
        asked += nodes * cpus * runs
    return jobs


def make_trace(seed: int) -> list[TracedJob]:
    chance = random.Random(seed)
    return sorted((job for group in WEIGHTS for job in jobs_of(group, chance)), key=lambda job: job.arrives)


def score(trace: list[TracedJob], starts: dict[str, float]) -> Figures:
    """Every large job must have started. A job counts as busy only for its run time, so all overhead counts as idle."""
    used = dict.fromkeys(WEIGHTS, 0.0)
    for job in trace:
        used[job.group] += job.cpu_seconds_in_span(starts.get(job.name, SPAN))
    total = sum(used.values())
    figures = {"utilisation, %": 100 * total / (NODES * CPUS_OF_A_NODE * SPAN)}
    for what, jobs in (
        ("whole-node", [job for job in trace if job.is_large and job.nodes == 1]),
        ("multi-node", [job for job in trace if job.nodes > 1]),
    ):
        waits = [(starts[job.name] - job.arrives) / MINUTE for job in jobs]
        figures[f"{what} jobs wait, mean, minutes"] = statistics.mean(waits)
        figures[f"{what} jobs wait, longest, minutes"] = max(waits)
    for group in WEIGHTS:
        figures[f"{group}'s share, % (its weight is {fair_share(group):.1%})"] = 100 * used[group] / total
    errors = [abs(used[group] / total / fair_share(group) - 1) for group in WEIGHTS]
    figures["the share furthest from its weight, off by %"] = 100 * max(errors)
    return figures
