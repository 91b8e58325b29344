"""`drover queue`: who waits, for what, why and until when."""

import re
from datetime import datetime

import pytest

from accounts import Person, add_namespaces, job, report, wait_for_phase
from lab.waiting import wait_for

WHOLE_NODE = {"cpu": 64}


def rows(said):
    """The cells of each line. They are set apart by two spaces or more."""
    return [re.split(r" {2,}", line.strip()) for line in said.splitlines()]


def listed(server, *flags):
    return [item["name"] for item in report(server, "queue", *flags)["items"]]


def fill_the_cluster(server, **spec):
    server.apply(job("hog", requests=WHOLE_NODE, parallelism=3, user="cy", **spec))
    wait_for_phase(server, "hog", "Running")


def wait_until_queued(server, count):
    wait_for(lambda: report(server, "queue")["totals"]["queued"] == count, f"{count} Jobs to be queued")


def test_each_job_has_its_user_request_place_reason_and_expected_start(simulated):
    assert "No Jobs are queued" in simulated.run("queue").stderr
    fill_the_cluster(simulated, timeLimit="2h")
    simulated.apply(
        job("later", requests={"cpu": 64, "memory": "4Gi"}, user="bo", priority=7),
        job("gang", requests=WHOLE_NODE, user="ann", nodes=3, timeLimit="1h"),
        job("next", user="ann", after=["gang"]),
        job("nightly", schedule={"cron": "@yearly"}),
    )
    wait_until_queued(simulated, 2)

    heading, gang, later, hog, held = rows(simulated.run("queue").stdout)
    assert heading == "PLACE NAMESPACE JOB USER STATE REQUEST LIMIT REASON START NODES".split()
    assert gang[:7] == ["1", "default", "gang", "ann", "Queued", "3 x cpu=64", "1h"]
    assert gang[7] in ("Resources", "Reserved") and re.fullmatch(r"in (1h5\dm|2h)", gang[8])
    assert later[:8] == ["2", "default", "later", "bo", "Queued", "cpu=64,memory=4Gi", "-", "Priority"]
    assert hog[2:7] == ["hog", "cy", "Running", "3 x cpu=64", "2h"] and hog[9] == "sim-0001,sim-0002,sim-0003"
    assert held[2:5] + held[7:9] == ["next", "ann", "Held", "Dependency", "unknown"]

    items = report(simulated, "queue")["items"]
    began = datetime.fromisoformat(items[2]["started"])
    waits = [(datetime.fromisoformat(item["expectedStart"]) - began).total_seconds() for item in items[:2]]
    assert waits == pytest.approx([2 * 3600, 3 * 3600], abs=120)
    assert items[1]["message"] and items[1]["message"] in simulated.run("queue", "-o", "wide").stdout

    simulated.run("cancel", "hog")
    wait_for(lambda: listed(simulated, "--state", "running") == ["gang"], "the first in the queue to run")
    assert listed(simulated) == ["later", "gang", "next"]


def test_an_array_that_partly_runs_has_a_line_for_each_part(simulated):
    simulated.apply(job("sweep", requests=WHOLE_NODE, array="0-9"))
    wait_for_phase(simulated, "sweep", "Running")
    parts = [(item["state"], item["replicas"]) for item in report(simulated, "queue")["items"]]
    assert parts == [("Queued", 7), ("Running", 3)]


def test_the_pages_hold_each_job_once_and_filters_keep_the_places(simulated):
    fill_the_cluster(simulated)
    waiting = [job(f"j{number:03}", requests=WHOLE_NODE, user=["ann", "bo"][number % 2]) for number in range(120)]
    simulated.apply(*waiting, job("paused", suspend=True))
    wait_until_queued(simulated, 120)

    first = simulated.run("queue")
    assert len(rows(first.stdout)) == 101
    assert "Page 1 of 2: 120 queued, 1 running, 1 held in all. For the next, add --page 2." in first.stderr
    whole = report(simulated, "queue", "--limit", "1000")["items"]
    assert [item.get("place") for item in whole] == [*range(1, 121), None, None]
    assert whole[0].get("expectedStart") is None
    for size in (40, 121):
        pages = [listed(simulated, "--limit", str(size), "--page", str(page)) for page in range(1, 5)]
        assert sum(pages, []) == [item["name"] for item in whole]
    own = report(simulated, "queue", "--user", "bo")["items"]
    assert [item["place"] for item in own] == [item["place"] for item in whole if item["user"] == "bo"]
    assert listed(simulated, "--state", "held") == ["paused"]

    assert "the last is 2" in simulated.run("queue", "--page", "3").stderr
    for flags in (["--page", "0"], ["--limit", "0"], ["--limit", "1001"], ["--state", "done"], ["--me"]):
        assert simulated.run("queue", *flags, code=2).stderr


def test_a_user_sees_their_true_places_and_nothing_of_other_namespaces(island):
    add_namespaces(island, "vision", "secret")
    fill_the_cluster(island)
    ann = Person(island, "ann", "vision")
    island.apply(*(job(f"hidden{n}", "secret", WHOLE_NODE, user="zed") for n in range(3)))
    ann.apply(job("own", "vision", WHOLE_NODE, priority=8))
    island.apply(job("theirs", "vision", WHOLE_NODE, user="bo", priority=9))
    wait_until_queued(island, 5)

    seen = report(ann, "queue")
    assert [(item["name"], item["user"], item["place"]) for item in seen["items"]] == [
        ("own", "ann", 4),
        ("theirs", "bo", 5),
    ]
    assert seen["totals"] == {"queued": 2, "running": 0, "held": 0}
    assert not re.search("secret|hidden|zed|hog", ann.run("queue", "-A", "-o", "wide").stdout + str(seen))
    assert listed(ann, "--me") == ["own"]
    assert "outside the namespace vision" in ann.run("queue", "-n", "secret", code=1).stderr
    assert listed(island, "-n", "vision") == ["own", "theirs"]
