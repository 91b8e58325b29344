"""`drover usage`: hours by namespace and by user, from records that outlast the work."""

import csv
import io
import signal
from datetime import datetime

import pytest

from accounts import Person, add_namespaces, in_namespace, job, quota, report, wait_for_phase
from helpers import IMAGE, WAIT, container, only, workload
from lab.drover import Drover
from lab.waiting import wait_for


def usage(server, *flags):
    return {row.get("user", row.get("namespace")): row for row in report(server, "usage", *flags)["items"]}


def hours(rows):
    return {name: (row["cpuHours"], row["memoryGiBHours"]) for name, row in rows.items()}


def seconds_between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


def now(server):
    return report(server, "usage")["until"]


def period_of_a_second(server):
    """The flags for a period that has just passed, and its length in hours."""
    since = now(server)
    until = wait_for(lambda: seconds_between(since, later := now(server)) >= 1 and later, "a second to pass")
    return ["--since", since, "--until", until], seconds_between(since, until) / 3600


def test_a_real_job_is_charged_for_its_run(drover):
    began = now(drover)
    drover.run("run", "--rm", "--cpus", "2", "-m", "512m", IMAGE, "sleep", "2")
    row = only(report(drover, "usage")["items"])
    assert 2 <= row["replicaHours"] * 3600 <= seconds_between(began, now(drover))
    assert row["cpuHours"] == pytest.approx(2 * row["replicaHours"])
    assert row["memoryGiBHours"] == pytest.approx(0.5 * row["replicaHours"])
    assert row["gpuHours"] == 0


def test_a_part_of_a_gpu_counts_as_that_part_and_all_gpus_as_those_of_the_node():
    with Drover(flags=["--simulate", "2", "--simulate-gpus", "4"]) as server:
        server.wait_for_nodes(2)
        for gpus, name in [("all", "whole"), ("2", "pair"), ("0.25", "quarter")]:
            server.run("run", "-d", "--name", name, "--gpus", gpus, IMAGE)
            wait_for_phase(server, name, "Running")
        period, length = period_of_a_second(server)
        assert usage(server, *period)["default"]["gpuHours"] == pytest.approx(6.25 * length)


def test_running_jobs_and_services_count_by_namespace_and_by_user_against_the_weights(simulated):
    add_namespaces(simulated, "vision", "speech")
    service = workload(replicas=2, containers=[container(resources={"requests": {"cpu": 4, "memory": "1Gi"}})])
    simulated.apply(in_namespace("speech", service), flags=WAIT)
    jobs = [
        job("a", "vision", {"cpu": 8, "memory": "16Gi"}, user="ann"),
        job("b", "vision", {"cpu": 4}, user="bo", parallelism=2),
        job("c", "speech", {"cpu": 8}, user="ann"),
    ]
    simulated.apply(quota("vision", weight=3), *jobs)
    for one in jobs:
        wait_for_phase(simulated, one["metadata"]["name"], "Running", one["metadata"]["namespace"])
    period, length = period_of_a_second(simulated)

    spaces = usage(simulated, *period)
    assert hours(spaces) == {
        "vision": pytest.approx((16 * length, 16 * length)),
        "speech": pytest.approx((16 * length, 2 * length)),
    }
    assert [spaces["vision"][key] for key in ("weight", "share", "fairShare")] == pytest.approx([3, 0.5, 0.75])
    users = usage(simulated, *period, "--by", "user")
    assert {name: row["cpuHours"] / length for name, row in users.items()} == pytest.approx({"ann": 16, "bo": 8, "": 8})
    assert users["ann"]["namespaces"] == ["speech", "vision"]
    assert set(usage(simulated, "--by", "user", "-n", "speech")) == {"ann", ""}

    heading, _, vision = map(str.split, simulated.run("usage", *period).stdout.splitlines())
    assert heading == ["NAMESPACE", "WEIGHT", "GPU-HOURS", "CPU-HOURS", "MEMORY-GIB-HOURS", "SHARE", "FAIR-SHARE"]
    assert vision[:3] + vision[5:] == ["vision", "3", "0.00", "50.0%", "75.0%"]
    assert "(nobody)" in simulated.run("usage", "--since", "30d", "--by", "user").stdout
    rows = list(csv.DictReader(io.StringIO(simulated.run("usage", *period, "--by", "user", "--csv").stdout)))
    assert [(row["user"], row["namespaces"]) for row in rows] == [
        ("", "speech"),
        ("ann", "speech vision"),
        ("bo", "vision"),
    ]
    assert float(rows[1]["cpu_hours"]) == pytest.approx(16 * length, abs=1e-6)


def test_the_records_outlast_the_job_its_namespace_a_crash_and_the_cluster(simulated, tmp_path):
    add_namespaces(simulated, "vision")
    simulated.apply(job("train", "vision", {"cpu": 32, "memory": "64Gi"}, user="ann"))
    wait_for_phase(simulated, "train", "Running", "vision")
    simulated.run("delete", "namespace", "vision")
    recorded = hours(usage(simulated, "--by", "user"))
    assert recorded["ann"][0] > 0
    assert usage(simulated, "--since", now(simulated), "--until", "2200-01-01", "-n", "vision") == {}

    simulated.run("backup", str(tmp_path / "backup"))
    simulated.stop(signal.SIGKILL)
    simulated.start()
    assert hours(usage(simulated, "--by", "user")) == recorded
    with Drover() as other:
        other.run("restore", str(tmp_path / "backup"))
        assert hours(usage(other, "--by", "user")) == recorded


def test_a_user_sees_only_their_namespaces_and_nobody_writes_the_records(island):
    add_namespaces(island, "vision", "speech", "secret")
    ann = Person(island, "ann", "vision", "speech")
    island.apply(job("hidden", "secret", {"cpu": 1}, user="cy"))
    for ns in ("vision", "speech"):
        ann.apply(job("own", ns, {"cpu": 1}))
    wait_for(lambda: len(usage(island)) == 3, "all three to be charged")

    assert set(usage(ann)) == {"vision", "speech"}
    assert set(usage(ann, "--by", "user")) == {"ann"}
    assert "outside the namespaces" in ann.run("usage", "-n", "secret", code=1).stderr
    forged = {"apiVersion": "drover.dev/v1", "kind": "UsageMeter", "metadata": {"name": "x"}, "namespace": "vision"}
    for author in (ann, island):
        assert "UsageMeter" in author.apply(forged, code=2).stderr
    assert island.api("GET", "/apis/drover.dev/v1/usagemeters").status == 404


def test_a_name_that_looks_like_a_formula_never_reaches_the_csv(simulated):
    refused = simulated.apply(job("odd", user='=HYPERLINK("x",1)'), code=2)
    assert "is not a valid name" in refused.stderr and simulated.get("jobs") == []


def test_a_bad_period_is_refused_and_an_empty_one_says_so(simulated):
    for flags, words in [
        (["--since", "30"], "since must be an age such as 30d"),
        (["--since", "401d"], "kept for only 400 days"),
        (["--since", "1h", "--until", "2h"], "the period is empty"),
        (["--by", "job"], "--by"),
    ]:
        assert words in simulated.run("usage", *flags, code=2).stderr
    assert 'there is no namespace "visoin"' in simulated.run("usage", "-n", "visoin", code=1).stderr
    assert "Nothing was used" in simulated.run("usage").stderr
    assert simulated.run("usage", "--csv").stdout.startswith("namespace,weight,gpu_hours,cpu_hours,memory_gib_hours,")
