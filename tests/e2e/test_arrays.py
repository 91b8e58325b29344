"""`drover run --array`, and `cancel`, `retry` and `logs --index`."""

import json
import signal

import pytest

from helpers import IMAGE, WAIT, converted, messages, name_of, names, namespace, on_both_runtimes, resource, touch_done
from lab.waiting import wait_for
from test_jobs import UNTIL_TOLD, job, runs, status_of, wait_for_phase
from test_users import add_user

pytestmark = on_both_runtimes


def running_indexes(drover, name):
    return sorted(replica["spec"]["run"]["index"] for replica in runs(drover, name))


def test_indexes_fail_and_retry_apart_and_those_that_failed_alone_run_again(drover, tmp_path):
    script = """i=$DROVER_JOB_INDEX; echo $i >>/out/runs; echo "index $i restart $DROVER_RESTART_COUNT"
        case $i in 2) [ $DROVER_RESTART_COUNT = 1 ];; 10|30) [ -e /out/mended ];; esac"""
    flags = ["--name", "sweep", "--array", "1-3,10-30:10%3", "--retries", "1", "-v", f"{tmp_path}:/out:shared"]
    done = drover.run("run", *flags, IMAGE, "sh", "-c", script, code=1)
    assert "4 of 6 indexes succeeded, 2 failed (10,30); to run those again: drover retry sweep" in done.stderr
    assert "[2] index 2 restart 1" in done.stdout
    assert sorted(map(int, (tmp_path / "runs").read_text().split())) == [1, 2, 2, 3, 10, 10, 20, 30, 30]
    assert status_of(drover, "sweep")["succeededIndexes"] == "1-3,20"
    assert "not so of index 3" in drover.run("retry", "sweep", "--index", "3,10", code=1).stderr

    (tmp_path / "runs").unlink()
    (tmp_path / "mended").touch()
    assert drover.run("retry", "sweep").stdout == "job/sweep queued again: indexes 10,30\n"
    assert wait_for_phase(drover, "sweep", "Succeeded")["succeeded"] == 6
    assert sorted((tmp_path / "runs").read_text().split()) == ["10", "30"]
    lines = drover.run("logs", "sweep", "--index", "30").stdout.splitlines()
    assert [line.split("] ")[1] for line in lines] == [f"index 30 restart {count}" for count in range(3)]
    assert "has no index 4; it has 1-3,10,20,30" in drover.run("logs", "sweep", "--index", "4", code=2).stderr
    assert "nothing to run again" in drover.run("retry", "sweep", code=1).stderr


def test_the_log_of_an_index_outlasts_its_replica_and_is_not_that_of_a_later_job(drover):
    drover.apply(job(script="echo result $DROVER_JOB_INDEX", array="0-51%4"), flags=[*WAIT, "--timeout", "5m"])

    wait_for(lambda: len(drover.get("replicas")) == 50, "the oldest replicas to go")
    early = str(min(set(range(52)) - {replica["spec"]["run"]["index"] for replica in drover.get("replicas")}))
    drover.stop(signal.SIGKILL)
    drover.start()
    drover.wait_for_nodes(1)
    for index in (early, "51"):
        words = ("logs", "work", "--index", index)
        wait_for(lambda: drover.attempt(*words).stdout == f"result {index}\n", f"the log of {index}")
    assert "give --index N" in drover.run("logs", "work").stderr
    assert len(json.dumps(status_of(drover))) < 1000

    drover.run("delete", "job", "work")
    assert drover.run("logs", "job/work", "--index", "51").stdout == "result 51\n"
    drover.run("run", "--name", "work", "--array", "51", IMAGE, "echo", "anew")
    assert drover.run("logs", "work", "--index", "51").stdout == "anew\n"


def test_cancel_keeps_the_record_and_the_logs(drover):
    drover.apply(job(script=UNTIL_TOLD), job("next", after=["work"]), job("sweep", UNTIL_TOLD, array="0-1"))
    wait_for(lambda: "begun" in drover.attempt("logs", "work").stdout, "it to begin")
    assert drover.run("cancel", "work").stdout == "job/work cancelled\n"
    assert wait_for_phase(drover, "next", "Failed")["message"] == "job/work was cancelled"
    wait_for(lambda: drover.containers("app=job-work") == [], "it to stop")
    assert (status_of(drover)["phase"], status_of(drover)["succeeded"]) == ("Cancelled", 0)
    assert drover.run("logs", "work").stdout == "begun\n"
    assert drover.run("cancel", "work").stdout == "job/work has ended already: Cancelled\n"

    wait_for(lambda: running_indexes(drover, "sweep") == [0, 1], "both indexes to run")
    with drover.running("logs", "-f", "sweep", "--index", "0") as following:
        following.wait_for("begun")
        drover.run("cancel", "sweep", "--index", "0")
        assert following.process.wait(60) == 0
    wait_for(lambda: running_indexes(drover, "sweep") == [1], "the other to go on")
    touch_done(drover.engine, f"default_{runs(drover, 'sweep')[0]['metadata']['name']}_main")
    wait_for_phase(drover, "sweep", "Cancelled")
    assert "1 of 2 indexes succeeded, 1 cancelled (0)" in drover.run("attach", "sweep", code=1).stderr


def test_cancel_takes_indexes_and_several_names_and_retry_undoes_it(simulated):
    simulated.apply(job("sweep", array="0-9999%3"), job("a"), job("b"))
    wait_for(lambda: running_indexes(simulated, "sweep") == [0, 1, 2], "three to run")
    assert simulated.run("cancel", "sweep", "--index", "1,3-9000").stdout == "job/sweep cancelled: indexes 1,3-9000\n"
    wait_for(lambda: running_indexes(simulated, "sweep") == [0, 2, 9001], "the next to take its place")
    assert "indexes 1,3-9000" in messages(simulated, "job/sweep")
    simulated.run("retry", "sweep", "--index", "7")
    simulated.run("patch", "job", "sweep", "-p", '{"spec": {"array": "0-9999%4"}}')
    wait_for(lambda: running_indexes(simulated, "sweep") == [0, 2, 7, 9001], "one more to run at once")

    assert "missing" in simulated.run("cancel", "a", "missing", "b", code=1).stderr
    assert "is not an array" in simulated.run("cancel", "a", "--index", "0", code=2).stderr
    assert "has no index 10000" in simulated.run("cancel", "sweep", "--index", "9999-10000", code=2).stderr
    assert "(dry run)" in simulated.run("cancel", "a", "--dry-run").stdout
    wait_for_phase(simulated, "a", "Running")
    simulated.run("cancel", "a", "job/b", "sweep")
    assert [found["status"]["phase"] for found in simulated.get("jobs")] == ["Cancelled"] * 3
    wait_for(lambda: not simulated.get("replicas", "--field-selector", "status.phase=Running"), "all to stop")
    simulated.run("retry", "a", "sweep")
    wait_for_phase(simulated, "a", "Running")
    wait_for(lambda: running_indexes(simulated, "sweep") == [0, 1, 2, 3], "the array to run again")


def test_the_lowest_indexes_get_the_room_first(simulated):
    sweep = job("sweep", array="0-799")
    sweep["spec"]["template"]["containers"][0]["resources"] = {"requests": {"cpu": 64}}
    simulated.apply(sweep)

    def placed():
        return sorted(one["spec"]["run"]["index"] for one in runs(simulated, "sweep") if "node" in one["spec"])

    assert wait_for(lambda: len(placed()) == 3 and placed(), "three to run") == [0, 1, 2]
    simulated.run("cancel", "sweep", "--index", "1")
    assert wait_for(lambda: len(placed()) == 3 and 1 not in placed() and placed(), "the next") == [0, 2, 3]


def test_a_lower_limit_holds_back_the_indexes_that_wait_and_stops_none(simulated):
    simulated.apply(job(array="0-5", rerun=True, placement={"nodes": [name_of(simulated.get("nodes")[0])], "slots": 2}))
    wait_for(lambda: len(runs(simulated)) == 2, "two to run while four wait")
    first, second = running_indexes(simulated, "work")
    before = names(runs(simulated))
    simulated.run("patch", "job", "work", "-p", '{"spec": {"array": "0-5%1"}}')
    wait_for(lambda: names(simulated.get("replicas")) == before, "only those that run to be left")
    simulated.run("cancel", "work", "--index", str(first))
    wait_for(lambda: status_of(simulated)["open"] == [second] and len(runs(simulated)) == 1, "one to be left")
    simulated.run("cancel", "work", "--index", str(second))
    lowest = min(set(range(6)) - {first, second})
    wait_for(lambda: running_indexes(simulated, "work") == [lowest], "the next to run")
    assert status_of(simulated)["open"] == [lowest]


def test_cancel_takes_all_of_one_users_jobs(simulated):
    simulated.apply(namespace("other"))
    theirs = job("elsewhere", user="one")
    theirs["metadata"]["namespace"] = "other"
    simulated.apply(job("runs", user="one"), job("waits", user="one", after=["kept"]), job("kept", user="two"), theirs)
    wait_for_phase(simulated, "runs", "Running")
    assert "job/elsewhere in other cancelled" in simulated.run("cancel", "--user", "one").stdout
    ended = {found["metadata"]["name"] for found in simulated.get("jobs", "-A") if "finishedAt" in found["status"]}
    assert ended == {"runs", "waits", "elsewhere"}
    assert "not signed in as a user" in simulated.run("cancel", "--mine", code=2).stderr


def test_a_user_cancels_their_own_in_all_their_namespaces_and_nobody_elses(simulated):
    alice = add_user(simulated, "alice", "--namespace", "lab", "--namespace", "other")
    bob = add_user(simulated, "bob", "--namespace", "lab")
    for client, ns, name in [(alice, "lab", "a"), (alice, "other", "b"), (bob, "lab", "c")]:
        client.run("run", "-d", "-n", ns, "--name", name, IMAGE)
    assert "may not change" in bob.run("cancel", "--user", "alice", code=1).stderr
    alice.run("cancel", "--mine")
    assert "may not change" in bob.run("retry", "a", code=1).stderr
    said = {found["metadata"]["name"]: found["status"].get("message") for found in simulated.get("jobs", "-A")}
    assert said == {"a": "it was cancelled by alice", "b": "it was cancelled by alice", "c": None}


def test_the_status_of_a_large_array_that_fails_stays_small(simulated):
    simulated.apply(job(array="0-1998:2%250", timeLimit="200ms"))
    status = wait_for_phase(simulated, "work", "Failed")
    assert status["failedIndexes"] == "0-1998:2" and len(json.dumps(status)) < 1000
    wait_for(lambda: len(simulated.get("replicas")) == 50, "only 50 replicas to be kept")


def test_bad_arrays_are_refused_with_the_cause(simulated):
    for flags, words in [
        (["--array", ""], "has no indexes"),
        (["--array", "9-3"], "ends before it begins"),
        (["--array", "1,,2"], "is not an index or a range"),
        (["--array", "0-9:0"], "is not an index or a range"),
        (["--array", "0-9%0"], "how many run at once"),
        (["--array", "0-3999999"], "more indexes than the limit of 10000"),
        (["--array", "0-9", "--parallelism", "2"], "takes no parallelism"),
        (["--array", "0-9", "--nodes", "2"], "excludes"),
    ]:
        assert words in simulated.run("run", *flags, IMAGE, code=2).stderr
    assert "spec.array" in simulated.apply(job(array="a-b"), code=2).stderr
    assert simulated.get("jobs") == []


@pytest.mark.parametrize("limit, retries", [(0, None), (2, 2)])
def test_a_kubernetes_job_with_a_limit_for_each_index_is_an_array(limit, retries):
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": IMAGE}]}}
    spec = {"completions": 10, "parallelism": 3, "completionMode": "Indexed", "backoffLimitPerIndex": limit}
    theirs = {**resource("Job", "sweep", **spec, template=pod), "apiVersion": "batch/v1"}
    ours = converted("-f", "-", stdin=json.dumps(theirs).encode())["Job/sweep"]
    assert (ours["spec"]["array"], ours["spec"].get("retries")) == ("0-9%3", retries)
    back = converted("-f", "-", "--to", "kubernetes", stdin=json.dumps(ours).encode())["Job/sweep"]["spec"]
    assert {key: back[key] for key in spec} == spec and "backoffLimit" not in back
