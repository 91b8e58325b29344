"""Jobs, and `drover run`."""

import signal

import pytest

from helpers import IMAGE, WAIT, container, messages, name_of, names, on_both_runtimes, only, resource, shell
from helpers import touch_done, workload
from lab.waiting import wait_for

pytestmark = on_both_runtimes

UNTIL_TOLD = 'trap "exit 0" TERM; echo begun; until [ -e /tmp/done ]; do sleep 0.1; done'


def job(name="work", script="true", cpu=0, **spec):
    main = {"name": "main", "image": IMAGE, "command": ["sh", "-c", script], "resources": {"requests": {"cpu": cpu}}}
    return resource("Job", name, **{"template": {"containers": [main]}, **spec})


def status_of(drover, name="work"):
    return drover.get("job", name)["status"]


def wait_for_phase(drover, name, phase):
    return wait_for(lambda: (status := status_of(drover, name))["phase"] == phase and status, f"{name} to be {phase}")


def runs(drover, name="work", phase="Running"):
    selector = f"metadata.ownerReferences.name=job-{name},status.phase={phase}"
    return drover.get("replicas", "--field-selector", selector)


def finish(drover, name):
    replica = name_of(wait_for(lambda: runs(drover, name), f"{name} to run")[0])
    touch_done(drover.engine, f"default_{replica}_main")
    wait_for_phase(drover, name, "Succeeded")


def places(drover):
    rows = (line.split() for line in drover.run("get", "jobs", "--no-headers").stdout.splitlines())
    return {row[0]: row[2] for row in rows if row[2] != "-"}


def test_each_completion_runs_once_a_few_at_a_time_and_the_logs_outlast_them(drover, tmp_path):
    script = "i=$DROVER_JOB_INDEX; mkdir /out/$i; echo part $i among $(ls /out | wc -l); sleep 1; rmdir /out/$i"
    work = job(script=script, parallelism=2, completions=5)
    work["spec"]["template"]["volumes"] = [{"name": "out", "hostPath": {"path": str(tmp_path)}}]
    work["spec"]["template"]["containers"][0]["volumeMounts"] = [{"name": "out", "mountPath": "/out"}]
    assert "Succeeded, 5 of 5 done" in drover.apply(work, flags=WAIT).stdout
    wait_for(lambda: len(runs(drover, phase="Succeeded")) == 5, "all five to be kept")
    drover.stop(signal.SIGKILL)
    drover.start()
    lines = [line.split() for line in drover.run("logs", "work").stdout.splitlines()]
    assert sorted(words[2] for words in lines) == list("01234") and max(words[4] for words in lines) == "2"
    assert drover.containers() == []
    assert "job/work unchanged" in drover.apply(work).stdout
    assert "it cannot be changed" in drover.apply(job(parallelism=2, completions=5), code=2).stderr
    drover.run("delete", "job", "work")
    assert drover.containers(stopped_too=True) == [] and drover.get("jobs,workloads,revisions,volumes") == []


def test_deleting_all_workloads_names_the_jobs_that_go_with_them(drover):
    drover.apply(job(), workload(), flags=WAIT)
    foreseen = drover.run("delete", "workloads", "--all", "--dry-run").stdout.splitlines()
    said = drover.run("delete", "workloads", "--all").stdout.splitlines()
    assert said == ["workload/job-work deleted, and with it job/work", "workload/web deleted"]
    assert foreseen == [f"{line} (dry run)" for line in said]
    wait_for(lambda: drover.get("jobs") == [], "the Job to go")


def test_failures_spend_retries_and_then_fail_the_job_and_those_after_it(drover):
    said = drover.apply(
        job(script="echo oops; exit 7", retries=2), job("next", after=["work"]), flags=WAIT, code=1
    ).stderr
    assert "exited with code 7" in said and "  oops" in said
    assert (status_of(drover)["failed"], status_of(drover)["exitCode"]) == (3, 7)
    assert wait_for_phase(drover, "next", "Failed")["message"] == "job/work has failed"
    assert drover.run("logs", "job/work").stdout.count("oops") == 3


def test_a_job_waits_for_others_which_are_then_cleaned_up(drover):
    drover.apply(job("second", after=["first"]), job("first", UNTIL_TOLD, deleteAfter="0s"))
    wait_for(lambda: status_of(drover, "second").get("message") == "It waits for first.", "the reason")
    replica = name_of(only(wait_for(lambda: runs(drover, "first"), "the first to run")))
    touch_done(drover.engine, f"default_{replica}_main")
    wait_for_phase(drover, "second", "Succeeded")
    wait_for(lambda: names(drover.get("jobs")) == {"second"}, "the first to be deleted")
    assert "it would wait for itself" in drover.apply(job("a", after=["b"]), job("b", after=["a"]), code=2).stderr


def test_a_deadline_stops_it_and_an_exit_with_0_on_sigterm_is_no_success(drover):
    assert "it had not ended after 2s" in drover.apply(job(script=UNTIL_TOLD, deadline="2s"), flags=WAIT, code=1).stderr
    wait_for(lambda: drover.containers() == [], "it to stop")
    assert status_of(drover)["succeeded"] == 0


def test_jobs_queue_by_priority_and_then_by_age(drover):
    drover.apply(job("first", UNTIL_TOLD, cpu=4, priority=1))
    for name, priority in [("z-old", 7), ("a-young", 7), ("urgent", 3)]:
        drover.apply(job(name, UNTIL_TOLD, cpu=4, priority=priority))
    wait_for(lambda: places(drover) == {"urgent": "1", "z-old": "2", "a-young": "3"}, "the queue")
    assert "less than 4 CPU free" in drover.run("why", "urgent").stdout
    for name in ("first", "urgent", "z-old", "a-young"):
        finish(drover, name)
    assert drover.get("replicas", "--field-selector", "status.phase=Stopped") == []


def test_all_or_nothing_starts_none_until_all_fit(drover):
    drover.apply(job("small", UNTIL_TOLD, cpu=2))
    drover.apply(job("gang", cpu=2, parallelism=2, allOrNothing=True))
    wait_for(lambda: "that would fit wait too" in status_of(drover, "gang").get("message", ""), "the reason")
    assert drover.containers("app=job-gang", stopped_too=True) == []
    finish(drover, "small")
    wait_for_phase(drover, "gang", "Succeeded")


def test_a_seized_job_runs_again_without_spending_a_retry(drover):
    drover.apply(job(script=UNTIL_TOLD, cpu=4, priority=9))
    wait_for(lambda: runs(drover) and "begun" in drover.run("logs", "work").stdout, "it to begin")
    drover.apply(workload(containers=[container(resources={"requests": {"cpu": 1}})], priority=1), flags=WAIT)
    wait_for(lambda: places(drover) == {"work": "1"}, "it to queue again")
    drover.run("delete", "workload", "web")
    finish(drover, "work")
    assert status_of(drover)["failed"] == 0 and drover.run("logs", "work").stdout.count("begun") == 2


def test_a_job_on_a_silent_node_is_given_its_time_and_then_runs_elsewhere(trio, fleet):
    placement = {"nodes": ["n2", "n3"], "constraints": ["node==~n3"]}
    trio.apply(
        job("patient", UNTIL_TOLD, placement=placement), job(script=UNTIL_TOLD, placement=placement, lostAfter="12s")
    )
    wait_for(lambda: runs(trio, "patient") and runs(trio), "both to run")
    fleet.engines["n3"].host.cut_off()
    wait_for(lambda: "n2" in fleet.counts("job-work"), "it to run elsewhere")
    assert fleet.counts("job-patient") == {"n3": 1} and "silent for 5m" in status_of(trio, "patient")["message"]
    fleet.engines["n3"].host.plug_in()
    wait_for(lambda: fleet.counts("job-work") == {"n2": 1}, "the first run to be stopped")
    assert status_of(trio)["failed"] == 0 and wait_for(lambda: runs(trio, "patient"), "it to be heard of again")


def test_a_schedule_makes_jobs_and_keeps_the_latest(drover):
    drover.apply(job(schedule={"cron": "@every 2s", "keep": 1}, script="echo tick"))
    seen = set()
    wait_for(lambda: seen.update(names(drover.get("jobs"))) or len(seen) > 3, "three runs")
    drover.apply(job(schedule={"cron": "@every 2s", "keep": 1, "paused": True}, script="echo tick"))
    wait_for(
        lambda: sorted(j["status"]["phase"] for j in drover.get("jobs")) == ["Scheduled", "Succeeded"], "one to be kept"
    )
    assert drover.run("logs", "work").stdout == "tick\n"
    drover.run("delete", "job", "work")
    assert drover.get("jobs,workloads,replicas") == []


@pytest.mark.parametrize("overlap", ["skip", "replace", "allow"])
def test_the_overlap_policy_says_what_becomes_of_a_run_that_is_still_going(drover, overlap):
    drover.apply(job(script=UNTIL_TOLD, schedule={"cron": "@every 2s", "overlap": overlap}))
    first = wait_for(lambda: status_of(drover).get("lastJob"), "the first run")
    if overlap == "skip":
        wait_for(lambda: f"job/{first} has not ended" in messages(drover, "job/work"), "a skip")
    else:
        wait_for(lambda: status_of(drover)["lastJob"] != first, "the second run")
    made = names(drover.get("jobs")) - {"work"}
    assert (first in made, len(made) > 1) == (overlap != "replace", overlap == "allow")


def test_run_takes_dockers_flags_and_gives_the_output_and_the_exit_code(drover, tmp_path):
    (tmp_path / "vars").write_bytes(b"\xef\xbb\xbf# note\r\nA=from file\r\nB=lost\r\n")
    flags = [
        "--name",
        "try",
        "--env-file",
        f"{tmp_path}/vars",
        "-e",
        "B=[x,y]",
        "-v",
        f"{tmp_path}:/in:ro",
        "-w",
        "/in",
    ]
    flags += ["-u", "0", "-m", "64m", "--shm-size", "1m", "--cpus", "0.5"]
    script = 'echo "$A $B $(ls) $(df -k /dev/shm | tail -1 | cut -c20-35 | tr -d " ") $*"; exit 5'
    done = drover.run("run", *flags, IMAGE, "sh", "-c", script, "sh", "--rm", "[a,b]", code=5)
    assert done.stdout == "from file [x,y] vars 1024 --rm [a,b]\n" and "exited with code 5" in done.stderr
    assert only(drover.get("jobs"))["spec"]["template"]["containers"][0]["resources"]["limits"]["memory"] == "64Mi"

    assert sorted(drover.run("run", "--rm", "--parallelism", "2", IMAGE, "echo", "hi").stdout.splitlines()) == [
        "[0] hi",
        "[1] hi",
    ]
    wait_for(lambda: names(drover.get("jobs")) == {"try"}, "it to be deleted")
    name = drover.run("run", "-d", IMAGE, "sh", "-c", UNTIL_TOLD).stdout.strip()
    wait_for(lambda: runs(drover, name), "it to run")
    assert shell(drover, name, "echo $DROVER_JOB_INDEX") == "0\n"


@pytest.mark.parametrize(
    "words, code, said",
    [
        (["--pull", "never", "missing:1"], 1, "cannot pull missing:1"),
        ([IMAGE, "/no/such/program"], 1, "o such file"),
        (["-it", "--parallelism", "2", IMAGE], 2, "for a Job of one replica"),
        (["-m", "lots", IMAGE], 2, '--memory: "lots" is not a size'),
        (["-m", "16000", IMAGE], 2, "is 16000 bytes, and the least is 6m"),
        (["-v", "./here:/in", IMAGE], 2, "/PATH/ON/THE/NODE:PATH"),
        (["--gpu", "1"], 2, "name an image"),
    ],
)
def test_run_says_what_is_wrong(drover, words, code, said):
    assert said in drover.run("run", *words, code=code).stderr


def test_a_project_token_gets_no_more_through_a_job_than_through_a_workload(simulated):
    simulated.environment["DROVER_TOKEN"] = simulated.token("project", "--namespace", "default")
    assert "Privileged" in simulated.run("run", "-d", "--privileged", IMAGE, code=1).stderr
    simulated.run("run", "-d", "--name", "plain", IMAGE)
    wait_for(lambda: simulated.get("workloads"), "its workload")
    assert "belongs to job/plain" in simulated.run("scale", "job-plain", "--to", "2", code=1).stderr
    assert "NODE" in (said := simulated.run("top").stdout) and "MEMORY%" not in said
