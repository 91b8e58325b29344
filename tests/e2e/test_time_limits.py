"""`drover run --time`, and the signal on which a Job writes its checkpoint."""

import signal
from datetime import datetime

import yaml

from helpers import IMAGE, engine_events, on_both_runtimes, on_docker_only, only
from lab.waiting import wait_for
from test_jobs import job, runs, status_of, wait_for_phase

pytestmark = on_both_runtimes


def checkpointing(name):
    """Saves a checkpoint on the signal and exits 0. With a checkpoint to go on from, it finishes."""
    return f"""trap 'echo saved >/out/checkpoint; echo saving; exit 0' {name}
        echo "restart $DROVER_RESTART_COUNT has $DROVER_CHECKPOINT_SECONDS ends $DROVER_JOB_END_TIME"
        [ -e /out/checkpoint ] && echo finished && exit 0
        sleep 1000 & wait"""


def seconds_of(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def test_time_takes_our_durations_and_slurms_and_refuses_what_is_ambiguous(simulated):
    for given, limit in [("90m", "1h30m"), ("1:30:00", "1h30m"), ("2-12", "2d12h"), ("1-0:30", "1d30m")]:
        said = simulated.run("run", "--dry-run", "--time", given, IMAGE).stdout
        assert yaml.safe_load(said)["spec"]["timeLimit"] == limit
    for flags, words in [
        (["--time", "30"], "write 30m for minutes"),
        (["--time", "10:30"], "write 10m30s, as Slurm reads it, or 10h30m"),
        (["--time", "1:2:3:4"], "is not a time"),
        (["--time", "0:00:00"], "more than nothing"),
        (["--time", ""], "--time"),
        (["--signal", "KILL@10"], "does not begin with TERM"),
        (["--time", "1m", "--signal", "B:USR1@90"], "1m30s for the checkpoint leaves nothing of the time limit"),
    ]:
        assert words in simulated.run("run", *flags, IMAGE, code=2).stderr


def test_the_limit_holds_for_each_run_and_through_a_restart_of_the_server(simulated):
    simulated.apply(job(timeLimit="1s", retries=1), job("sweep", timeLimit="1s", array="4-5%1"))
    wait_for(lambda: status_of(simulated).get("startedIndexes"), "it to start")
    simulated.stop(signal.SIGKILL)
    simulated.start()
    status = wait_for_phase(simulated, "work", "Failed")
    assert (status["reason"], status["failed"]) == ("TimeLimit", 2) and "time limit of 1s" in status["message"]
    assert wait_for_phase(simulated, "sweep", "Failed")["failedIndexes"] == "4-5"


@on_docker_only
def test_near_its_limit_it_is_signalled_and_goes_on_from_its_checkpoint(drover, tmp_path):
    flags = ["--name", "work", "--time", "66s", "--signal", "USR1@60", "--retries", "1", "-v", f"{tmp_path}:/out"]
    lines = drover.run("run", *flags, IMAGE, "sh", "-c", checkpointing("USR1")).stdout.splitlines()
    assert [line.split(" ends")[0] for line in lines] == ["restart 0 has 60", "saving", "restart 1 has 60", "finished"]
    first = only(wait_for(lambda: runs(drover, phase="Failed"), "the first run to be kept"))
    started = seconds_of(first["spec"]["run"]["startedAt"])
    assert int(lines[0].split()[-1]) == int(started + 66)
    events = engine_events(drover.engine, first["status"]["containers"][0]["id"])
    assert only([time for time, action in events if action == str(int(signal.SIGUSR1))]) >= started + 6


def test_one_that_ignores_the_signal_is_killed_and_has_failed(drover):
    flags = ["--name", "work", "--time", "5s", "--signal", "@1s"]
    assert "reached its time limit of 5s" in drover.run("run", *flags, IMAGE, "sleep", "1000", code=1).stderr
    assert drover.containers() == []


def test_a_seized_job_checkpoints_and_neither_finishes_nor_loses_a_retry(drover, tmp_path):
    flags = ["--name", "work", "--cpus", "1", "--priority", "9", "--signal", "USR1@30s", "-v", f"{tmp_path}:/out"]
    drover.run("run", "-d", *flags, IMAGE, "sh", "-c", checkpointing("USR1"))
    wait_for(lambda: "restart 0" in drover.attempt("logs", "work").stdout, "it to begin")
    drover.apply(job("urgent", cpu=4, priority=1))
    assert wait_for_phase(drover, "work", "Succeeded")["failed"] == 0
    said = drover.run("logs", "work").stdout
    assert "saving" in said and "restart 1 has 30" in said and "finished" in said


@on_docker_only
def test_an_exit_on_the_engines_signal_is_no_success_for_a_job_that_checkpoints(drover, tmp_path):
    flags = ["--name", "work", "--signal", "TERM", "-v", f"{tmp_path}:/out"]
    drover.run("run", "-d", *flags, IMAGE, "sh", "-c", checkpointing("TERM"))
    wait_for(lambda: "restart 0" in drover.attempt("logs", "work").stdout, "it to begin")
    drover.engine.call("POST", f"/containers/{only(drover.containers())['Id']}/stop")
    assert "a signal from its engine" in wait_for_phase(drover, "work", "Failed")["message"]
    drover.run("retry", "work")
    wait_for_phase(drover, "work", "Succeeded")
    assert "restart 1" in drover.run("logs", "work").stdout
