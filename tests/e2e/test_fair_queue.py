"""The order of the queue, reservations, backfill and guarantees. A simulated node has 64 CPUs."""

import json
import re
from collections import Counter
from datetime import datetime, timedelta

import pytest

from helpers import IMAGE, WAIT, container, name_of, namespace, resource, workload
from lab.drover import Drover
from lab.waiting import wait_for

API = "/apis/drover.dev/v1"


@pytest.fixture
def node():
    """A cluster of one simulated node."""
    with Drover(flags=["--simulate", "1"]) as server:
        server.wait_for_nodes(1)
        yield server


def within(ns, document):
    return {**document, "metadata": {**document["metadata"], "namespace": ns}}


def job(name, cpu, ns="default", **spec):
    main = {"name": "main", "image": IMAGE, "resources": {"requests": {"cpu": cpu}}}
    return within(ns, resource("Job", name, template={"containers": [main]}, **spec))


def group(ns, **quota):
    return [namespace(ns), within(ns, resource("Quota", "share", **quota))]


def jobs(server):
    return {name_of(one): one for one in server.api("GET", f"{API}/jobs").checked().json()["items"]}


def status_of(server, name):
    return jobs(server)[name]["status"]


def running(server):
    return {name for name, one in jobs(server).items() if one["status"]["phase"] == "Running"}


def settle(server):
    """Waits until each Job runs or says why not."""

    def is_told(status):
        return status["phase"] not in ("Waiting", "Queued") or status.get("message")

    wait_for(lambda: all(is_told(one["status"]) for one in jobs(server).values()), "every Job to have had a turn")


def submit(server, *documents):
    server.apply(*documents)
    settle(server)


def end(server, name):
    ns = jobs(server)[name]["metadata"]["namespace"]
    server.api("DELETE", f"{API}/namespaces/{ns}/jobs/{name}").checked()
    wait_for(lambda: name not in jobs(server), f"{name} to be gone")


def expect_running(server, *wanted):
    try:
        wait_for(lambda: running(server) == set(wanted), f"just {wanted} to run")
    finally:
        assert running(server) == set(wanted)


def replicas_by_namespace(server):
    listed = server.api("GET", f"{API}/replicas?fieldSelector=status.phase=Running").checked().json()["items"]
    return Counter(replica["metadata"]["namespace"] for replica in listed)


def reserved_nodes(server, name):
    return wait_for(lambda: status_of(server, name).get("reservation", {}).get("nodes"), f"{name} to reserve")


def queue(server):
    return {entry["name"]: entry for entry in json.loads(server.run("queue", "-o", "json").stdout)["items"]}


def moment(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def test_a_newcomer_goes_before_another_namespaces_flood_with_no_set_up(node):
    submit(node, namespace("vision"), namespace("speech"), *(job(f"flood{n}", 32, "vision") for n in range(6)))
    submit(node, job("late", 32, "speech"))

    end(node, "flood0")

    expect_running(node, "flood1", "late")


def test_past_usage_counts_when_neither_namespace_holds_room(node):
    submit(node, namespace("lab"), namespace("speech"), job("earlier", 64, "lab", timeLimit="2s"))
    wait_for(lambda: status_of(node, "earlier")["phase"] == "Failed", "the lab to have used the node")
    submit(node, job("full", 64))
    expect_running(node, "full")
    submit(node, job("again", 64, "lab"), job("late", 64, "speech"))

    end(node, "full")

    expect_running(node, "late")


def test_within_a_namespace_users_take_turns_and_a_better_priority_goes_first(node):
    submit(node, *(job(f"flood{n}", 32, user="ada", priority=4) for n in range(2)))
    submit(node, *(job(f"flood{n}", 32, user="ada") for n in range(2, 5)))
    submit(node, job("late", 32, user="ben"), job("urgent", 32, user="ada", priority=4))

    end(node, "flood0")
    expect_running(node, "flood1", "urgent")
    end(node, "flood1")
    expect_running(node, "urgent", "late")


@pytest.mark.parametrize("as_arrays", [False, True], ids=["single Jobs", "arrays"])
def test_a_burst_of_free_room_is_split_by_the_weights(node, as_arrays):
    submit(node, job("full", 64), *group("light"), *group("heavy", weight=3))
    for ns in ("light", "heavy"):
        singles = [job(f"{ns}{n}", 8, ns) for n in range(10)]
        submit(node, *([job(ns, 8, ns, array="0-9")] if as_arrays else singles))

    end(node, "full")

    wait_for(lambda: "default" not in (now := replicas_by_namespace(node)) and now.total() == 8, "a full node")
    assert replicas_by_namespace(node) == {"light": 2, "heavy": 6}


def test_an_array_does_not_take_again_the_room_that_it_frees(node):
    submit(node, namespace("other"), job("sweep", 32, array="0-99", timeLimit="2s"))
    submit(node, job("late", 32, "other"))

    wait_for(lambda: "late" in running(node), "the other namespace's Job to run")

    assert status_of(node, "sweep")["failed"] <= 4


def test_without_time_limits_a_large_job_keeps_its_room_through_a_restart(node):
    submit(node, *(job(f"first{n}", 16) for n in range(4)))
    submit(node, job("large", 64))
    assert reserved_nodes(node, "large") == ["sim-0001"]
    submit(node, namespace("other"), *(job(f"small{n}", 16, "other") for n in range(4)))

    end(node, "first0")
    wait_for(lambda: "reserved for a Job ahead" in status_of(node, "small0")["message"], "the small Job's reason")
    node.stop()
    node.start()
    node.wait_for_nodes(1)
    for n in range(1, 4):
        assert not any(name.startswith("small") for name in running(node))
        end(node, f"first{n}")

    expect_running(node, "large")
    assert "reservation" not in status_of(node, "large")


def test_others_backfill_only_where_they_cannot_delay_the_head(node):
    submit(node, job("first", 32, timeLimit="1h"))
    submit(node, job("large", 56, timeLimit="1h"))
    reserved_nodes(node, "large")

    submit(
        node,
        job("a-long", 12, timeLimit="2h"),
        job("b-endless", 12),
        job("c-slow-to-stop", 12, timeLimit="50m", stop={"timeout": "20m"}),
        job("d-short", 12, timeLimit="50m"),
        job("e-beside", 8),
        job("f-one-too-many", 8),
    )

    expect_running(node, "first", "d-short", "e-beside")
    end(node, "d-short")
    end(node, "first")
    expect_running(node, "large", "e-beside")


def test_a_namespace_that_has_had_more_than_the_head_backfills_only_with_shorter_jobs(node):
    submit(node, *group("flood"), *group("other"), *group("vision", weight=100))
    submit(node, job("first", 32, "flood", timeLimit="1h"))
    submit(node, job("large", 64, "vision", timeLimit="1h"))
    reserved_nodes(node, "large")

    submit(node, job("long", 8, "flood", timeLimit="50m"), job("short", 8, "flood", timeLimit="20m"))
    submit(node, job("newcomer", 8, "other", timeLimit="50m"))

    expect_running(node, "first", "short", "newcomer")
    listed = queue(node)
    assert moment(listed["long"]["expectedStart"]) >= moment(listed["large"]["expectedStart"])


def test_a_job_that_was_let_in_for_being_short_cannot_be_made_long(node):
    submit(node, job("first", 32, timeLimit="1h"))
    submit(node, job("large", 64))
    reserved_nodes(node, "large")
    submit(node, job("short", 16, timeLimit="10m"))
    expect_running(node, "first", "short")

    refusal = node.apply(job("short", 16, timeLimit="9h"), code=2)

    assert "spec.timeLimit: it was let onto sim-0001 as backfill" in refusal.stderr
    node.apply(job("short", 16, timeLimit="30m"), job("first", 32, timeLimit="2h"))


def test_a_better_priority_leaves_a_reserved_node_alone_if_it_can(simulated):
    for number, count in ((1, 1), (2, 2), (3, 2)):
        submit(simulated, job(f"on{number}", 16, parallelism=count, placement={"nodes": [f"sim-000{number}"]}))
    submit(simulated, job("large", 64))
    assert reserved_nodes(simulated, "large") == ["sim-0001"]

    submit(simulated, job("urgent", 16, priority=4))

    (replica,) = simulated.get("replicas", "--field-selector", "metadata.ownerReferences.name=job-urgent")
    assert replica["spec"]["node"] == "sim-0002"


def test_a_user_who_is_alone_in_the_queue_holds_one_reservation_at_a_time(simulated):
    submit(simulated, job("first", 32, parallelism=6))

    submit(simulated, *(job(f"large{n}", 64) for n in range(3)))

    reserved_nodes(simulated, "large0")
    assert [name for name, one in jobs(simulated).items() if "reservation" in one["status"]] == ["large0"]


def test_a_seized_job_goes_before_a_younger_one_of_its_size(node):
    submit(node, *(job(name, 32, priority=8, stop={"wait": "1s"}) for name in "abc"))
    submit(node, job("urgent", 32, priority=1))
    wait_for(lambda: len(running(node)) == 2, "a Job to be seized")
    settle(node)

    end(node, "urgent")

    expect_running(node, "a", "b")


def test_a_gang_reserves_a_node_for_each_rank(simulated):
    submit(simulated, *(job(f"first{n}", 64, timeLimit=f"{n + 1}h") for n in range(3)))
    node_of = {r["metadata"]["ownerReferences"][0]["name"]: r["spec"]["node"] for r in simulated.get("replicas")}
    submit(simulated, job("gang", 64, nodes=2))
    assert reserved_nodes(simulated, "gang") == sorted([node_of["job-first0"], node_of["job-first1"]])
    submit(simulated, job("long", 64, timeLimit="3h"), job("short", 64, timeLimit="90m"))

    end(simulated, "first0")
    expect_running(simulated, "first1", "first2", "short")
    end(simulated, "short")
    end(simulated, "first1")
    expect_running(simulated, "gang", "first2")


def test_a_reservation_spreads_when_its_node_does_not_empty(simulated):
    pinned = [job(f"stay{n}", 16, placement={"nodes": [f"sim-000{n}"]}) for n in (1, 2, 3)]
    submit(simulated, *pinned, job("stay4", 16, placement={"nodes": ["sim-0003"]}))
    submit(simulated, job("old", 16, placement={"nodes": ["sim-0002"]}))
    submit(simulated, job("large", 64))
    assert reserved_nodes(simulated, "large") == ["sim-0001"]

    for name, replaced in (("new0", "old"), ("new1", "stay2")):
        submit(simulated, job(name, 16, placement={"nodes": ["sim-0002"]}))
        end(simulated, replaced)

    wait_for(lambda: reserved_nodes(simulated, "large") == ["sim-0001", "sim-0002"], "a second node to be reserved")
    end(simulated, "new0")
    end(simulated, "new1")
    wait_for(lambda: "large" in running(simulated), "the large Job to run")


def test_a_job_that_its_quota_or_no_node_allows_holds_no_room(node):
    submit(node, *group("small", limits={"cpu": 48}), job("first", 16, "small"), job("second", 16))
    submit(node, job("over-quota", 48, "small"), job("too-large", 100, waitForNodes=True))

    submit(node, job("later", 32))

    expect_running(node, "first", "second", "later")
    assert {name: entry["reason"] for name, entry in queue(node).items() if entry.get("place")} == {
        "over-quota": "Quota",
        "too-large": "NoNode",
    }


def test_small_jobs_cannot_keep_a_large_one_out_of_its_own_quota(node):
    submit(node, *group("lab", limits={"cpu": 32}), job("first0", 16, "lab"), job("first1", 16, "lab"))
    submit(node, job("large", 32, "lab"))
    submit(node, *(job(f"small{n}", 16, "lab") for n in range(3)))
    end(node, "first0")
    expect_running(node, "first1", "small0")

    end(node, "first1")
    wait_for(lambda: "reservation" in status_of(node, "large"), "the large Job to hold its Quota")
    submit(node, job("stranger", 32))
    expect_running(node, "small0", "stranger")
    end(node, "small0")
    expect_running(node, "large", "stranger")


def test_a_reservation_holds_up_no_service_and_no_better_priority(node):
    submit(node, job("first", 16))
    submit(node, job("large", 64))
    reserved_nodes(node, "large")

    submit(node, job("urgent", 16, priority=4), job("lesser", 16, priority=6))
    expect_running(node, "first", "urgent")
    node.apply(workload("web", [container(resources={"requests": {"cpu": 16}})]), flags=WAIT)

    # The service is there to stay, so the node is of no use to the large Job.
    end(node, "urgent")
    expect_running(node, "first", "lesser")


def test_an_idle_guarantee_is_lent_and_taken_back_after_the_minimum_run_time(node):
    submit(node, *group("owner", guarantee={"cpu": 32}), *group("guest", guarantee={"cpu": 16}, minRunTime="4s"))
    submit(node, job("sweep", 16, "guest", array="0-3"))
    wait_for(lambda: replicas_by_namespace(node) == {"guest": 4}, "the guest to borrow the whole node")
    lent = moment(status_of(node, "sweep")["startedAt"])

    submit(node, *(job(f"own{n}", 16, "owner") for n in range(3)))

    wait_for(lambda: replicas_by_namespace(node) == {"guest": 2, "owner": 2}, "the guarantee to return")
    assert moment(status_of(node, "own0")["startedAt"]) - lent >= timedelta(seconds=3.5)
    assert status_of(node, "sweep")["failed"] == 0
    # Each is at its guarantee or over it now, so neither takes from the other.
    node.apply(*group("owner", guarantee={"cpu": 32}, minRunTime="0s"))
    submit(node, job("more", 16, "guest"), job("own3", 16, "owner"))
    assert replicas_by_namespace(node) == {"guest": 2, "owner": 2}
    assert "Seized" not in node.run("events", "-n", "owner").stdout


def test_a_guarantee_takes_nothing_from_a_service_or_from_another_guarantee(node):
    node.apply(workload("web", [container(resources={"requests": {"cpu": 32}})]), flags=WAIT)
    submit(node, *group("one", guarantee={"cpu": 32}, minRunTime="0s"), *group("two", guarantee={"cpu": 32}))
    submit(node, job("first", 32, "one"))

    submit(node, job("second", 32, "two"))

    assert replicas_by_namespace(node) == {"default": 1, "one": 1}
    assert "No room" in status_of(node, "second")["message"]


def test_every_command_shows_the_same_place_and_the_queue_an_expected_start(node):
    submit(node, namespace("other"), job("first", 64, timeLimit="1h"))
    submit(node, job("a", 64, timeLimit="2h"), job("b", 64), job("c", 64, timeLimit="1h"))
    submit(node, job("newcomer", 64, "other", timeLimit="30m"))

    listed = queue(node)

    order = ["newcomer", "a", "b", "c"]
    assert [listed[name]["place"] for name in order] == [1, 2, 3, 4]
    assert [listed[name]["reason"] for name in order] == ["Resources", "FairShare", "FairShare", "FairShare"]
    began = moment(status_of(node, "first")["startedAt"])
    minutes = [(moment(listed[name]["expectedStart"]) - began) // timedelta(minutes=1) for name in order[:3]]
    assert minutes == [60, 90, 210]  # each also has 10 s to stop
    assert "expectedStart" not in listed["c"]
    rows = [line.split() for line in node.run("get", "jobs", "-A", "--no-headers").stdout.splitlines()]
    assert {row[1]: row[3] for row in rows if row[2] == "Queued"} == {n: str(i + 1) for i, n in enumerate(order)}
    for words in (["describe", "job", "b"], ["why", "b"]):
        assert re.search(r"number (\d+) in the queue", node.run(*words).stdout)[1] == "3"
