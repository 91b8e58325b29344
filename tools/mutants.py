"""Breaks each rule on purpose, in a copy of the source, and sees that the simulator finds it: ./dev mutate."""

import shutil
import subprocess
import sys
from typing import NamedTuple

from lab import ROOT

COPY = ROOT / "build/mutants"
SEEDS_AT_A_TIME = 20
SEEDS_OF_CI = 200


class Mutant(NamedTuple):
    rule: str
    file: str
    right: str
    wrong: str
    # Some words of the check that must fail.
    finding: str


MUTANTS = [
    Mutant(
        "one writer, after a failover",
        "dispatcher/assignments.cpp",
        "return static_cast<bool>(volume->status.standby);",
        "return volume == nullptr;",
        "one writer in the whole cluster",
    ),
    Mutant(
        "capacity",
        "scheduler/filter.cpp",
        "wanted.cpu_millis > free_on(",
        "wanted.cpu_millis - 2000 > free_on(",
        "there is CPU for",
    ),
    Mutant("slots", "scheduler/filter.cpp", "gone) >= *placement_->slots", "gone) > *placement_->slots", "slots hold"),
    Mutant(
        "a GPU has one user",
        "state/gpus.cpp",
        "std::int64_t free = whole_gpu;",
        "std::int64_t free = 2 * whole_gpu;",
        "no GPU is shared",
    ),
    Mutant(
        "atMost",
        "reconcile/service/replacement.cpp",
        "std::min(std::ssize(alike), planning.room_left_in(share))",
        "std::min(std::ssize(alike), planning.room_left_in(share) + 1)",
        "past atMost",
    ),
    Mutant(
        "the floor, in scaling down",
        "reconcile/service/scale_down.cpp",
        "ready-- <= planning.floor",
        "ready-- < planning.floor",
        "above the floor",
    ),
    Mutant(
        "the floor, in seizing",
        "scheduler/preempt.cpp",
        "return above_floor_[next.owner] > ",
        "return above_floor_[next.owner] >= ",
        "above the floor",
    ),
    Mutant(
        "a pool gives back only what is spare",
        "scheduler/preempt.cpp",
        "const std::int64_t spare = spare_count(state_, workload);",
        "const std::int64_t spare = spare_count(state_, workload) + 1;",
        "less important than its claimant",
    ),
    Mutant(
        "only the lesser is seized",
        "scheduler/preempt.cpp",
        "theirs > priority",
        "theirs >= priority",
        "less important than its claimant",
    ),
    Mutant(
        "nothing starves",
        "scheduler/head_of_queue.cpp",
        "index.holders().size() >= most_bookings",
        "index.holders().size() < most_bookings",
        "a large Job starves",
    ),
    Mutant(
        "backfill delays nobody",
        "scheduler/bookings.cpp",
        "left = booking.backfill_until - now_;",
        "left = booking.backfill_until - now_ + 1min;",
        "backfill has delayed",
    ),
    Mutant(
        "a guarantee returns",
        "scheduler/placer.cpp",
        "outcome.look_again = seizer_.next_due();",
        "outcome.look_again.reset();",
        "a guarantee does not return",
    ),
    Mutant(
        "the minimum run time", "scheduler/preempt.cpp", "return due <= now_;", "return true;", "its minimum run time"
    ),
    Mutant(
        "only a guarantee takes back",
        "state/guarantees.cpp",
        "state.used_in(ns) + asked, asked)",
        "state.used_in(ns), asked)",
        "only within a guarantee",
    ),
    Mutant(
        "no acknowledged write is lost",
        "server/server.cpp",
        "sure = co_await cluster_.durable();",
        "sure;",
        "no acknowledged write is lost",
    ),
    Mutant(
        "no orphans",
        "agent/agent.cpp",
        "server_.has_been_assigned() && !workers_",
        "server_.has_been_assigned() && count < 0 && !workers_",
        "left over",
    ),
    Mutant(
        "a frozen engine is noticed", "agent/agent.cpp", "waited += 1s)", "waited += 1ms)", "whose engine is frozen"
    ),
    Mutant(
        "a project's priority",
        "cluster/access/tenant_terms.cpp",
        "if (*priority >= best) return",
        "if (*priority >= best - 5) return",
        "a project seizes nothing",
    ),
    Mutant(
        "a project's floor",
        "state/tenancy.cpp",
        "return allowed.floors ||",
        "return !allowed.floors ||",
        "holds its room against better work",
    ),
    Mutant(
        "a project's affinity",
        "state/tenancy.cpp",
        "return allowed.affinity ||",
        "return !allowed.affinity ||",
        "keeps another namespace's work away",
    ),
    Mutant(
        "a project's stop time",
        "state/tenancy.cpp",
        "std::min(policy.wait, longest - policy.timeout)",
        "std::min(policy.wait, longest)",
        "within maxStopTime",
    ),
    Mutant(
        "the lifecycle's edges",
        "lifecycle/running.cpp",
        "if (!replica.spec.manual) return;",
        "if (!replica.spec.manual && is_gone) return;",
        "is an edge of the lifecycle",
    ),
    Mutant(
        "a repeat outlasts a restart",
        "controllers/notifiers/notifiers.cpp",
        "event.count > 1 &&",
        "event.count < 1 &&",
        "every warning is told",
    ),
    Mutant(
        "only what is stored is told",
        "controllers/notifiers/notifiers.cpp",
        "if (!co_await cluster_.durable()) co_return;",
        "",
        "only what is stored is told",
    ),
    Mutant(
        "a failed upgrade is not retried",
        "controllers/catalogs/upgrader.cpp",
        "offer->digest == status.rejected ||",
        "",
        "a failed version is not tried again",
    ),
    Mutant(
        "a rolled-back commit stays so",
        "controllers/syncs/syncs.cpp",
        'latest == nullptr ? "" : describe_rollback',
        'latest != nullptr ? "" : describe_rollback',
        "is not applied again",
    ),
    Mutant(
        "it converges",
        "controllers/controller.cpp",
        "for (const QueuePlace& woken : queue_.wake(event)) {",
        "for (const QueuePlace& woken : SchedulingQueue::Woken()) {",
        "it hangs with no reason",
    ),
]


def copy_source() -> None:
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listed.splitlines():
        if (ROOT / name).exists() and not (
            (COPY / name).exists() and (COPY / name).read_bytes() == (ROOT / name).read_bytes()
        ):
            (COPY / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, COPY / name)
    subprocess.run(["cmake", "--preset", "release", "-DDROVER_TESTS=ON"], cwd=COPY, check=True, capture_output=True)


def first_finding(mutant: Mutant) -> str:
    """Empty if none of CI's seeds gives it."""
    file = COPY / "src" / mutant.file
    text = file.read_text()
    try:
        file.write_text(text.replace(mutant.right, mutant.wrong))
        subprocess.run(
            ["cmake", "--build", "build/release", "--target", "simulate"],
            cwd=COPY,
            check=True,
            stdout=subprocess.DEVNULL,
        )
    finally:
        file.write_text(text)
    for first in range(1, SEEDS_OF_CI, SEEDS_AT_A_TIME):
        seeds = f"{first}-{first + SEEDS_AT_A_TIME - 1}"
        said = subprocess.run([COPY / "build/release/tests/simulate", seeds], capture_output=True, text=True).stdout
        if found := [line for line in said.splitlines() if mutant.finding in line]:
            return found[0][:150]
    return ""


def main() -> None:
    copy_source()
    missed = 0
    for mutant in MUTANTS:
        if sys.argv[1:] and not any(word in mutant.rule for word in sys.argv[1:]):
            continue
        finding = first_finding(mutant)
        missed += not finding
        print(f"{mutant.rule:40}{'seed ' + finding if finding else 'NOT FOUND'}", flush=True)
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
