"""`drover run --nodes`: ranks that start, fail, are seized and restart together."""

import pytest

from helpers import APPS, IMAGE, env, flags, name_of, on_both_runtimes, touch_done
from lab.waiting import wait_for
from test_jobs import job, runs, status_of, wait_for_phase

pytestmark = on_both_runtimes

# Debian's PyTorch, lent to the image by each node.
TORCH = flags(
    "-v", "/usr:/usr:ro", "/usr/lib:/lib:ro", "/usr/lib64:/lib64:ro", "/etc/alternatives:/etc/alternatives:ro"
)
# Under Python 3.11, its torchrun cannot read its own default for these. A process that does not exist stands for none.
TORCH += env("PET_REDIRECTS=9:1", "PET_TEE=9:1")


def ranks(drover, name="work"):
    """The restart count of each rank that runs."""
    return {run["spec"]["run"]["index"]: run["spec"]["run"].get("restarts", 0) for run in runs(drover, name)}


@pytest.mark.parametrize("launcher", ["/usr/bin/python3", "/usr/bin/torchrun"])
def test_pytorch_trains_over_gloo_on_two_nodes(trio, launcher):
    script = f'echo "$0" >/tmp/train.py; exec {launcher} /tmp/train.py'
    command = [IMAGE, "sh", "-c", script, (APPS / "torch/train.py").read_text()]
    said = trio.run("run", "--name", "work", "--nodes", "2", *TORCH, *command).stdout
    assert "[0] rank 0 of 2 learnt 5.00" in said and "[1] rank 1 of 2 learnt 5.00" in said
    assert len({replica["spec"]["node"] for replica in trio.get("replicas")}) == 2
    assert "rank 1 of 2" in trio.run("logs", "work", "--index", "1").stdout


def test_one_failure_restarts_all_ranks_for_one_retry_and_a_second_ends_them(trio, fleet):
    script = """trap "exit 1" TERM; echo "$RANK/$WORLD_SIZE restart $DROVER_RESTART_COUNT"
        [ $RANK = 2 ] && exit 0; until [ -e /tmp/done ]; do sleep 0.1; done; exit 7"""
    trio.apply(job(script=script, nodes=3, retries=1))
    for restarts in (0, 1):
        wait_for(
            lambda: ranks(trio) == {0: restarts, 1: restarts} and status_of(trio)["succeeded"] == 1,
            "two ranks to run and one to have succeeded",
        )
        assert status_of(trio)["failed"] == restarts
        rank = runs(trio)[0]
        touch_done(fleet.engines[rank["spec"]["node"]], f"default_{name_of(rank)}_main")
    status = wait_for_phase(trio, "work", "Failed")
    assert (status["failed"], status["exitCode"]) == (2, 7)
    wait_for(lambda: fleet.counts("job-work") == {}, "the other rank to be stopped")
    said = trio.run("logs", "work", "--index", "2").stdout
    assert "2/3 restart 0" in said and "2/3 restart 1" in said


def test_a_gang_starts_only_as_a_whole_and_is_seized_as_a_whole(simulated):
    simulated.apply(job("small", cpu=64))
    wait_for_phase(simulated, "small", "Running")
    simulated.apply(job(cpu=1, nodes=3, priority=7))
    wait_for(lambda: "would fit wait too" in status_of(simulated).get("message", ""), "the reason")
    assert not any("node" in replica["spec"] for replica in simulated.get("replicas", "-l", "app=job-work"))
    assert "placement.slots" not in simulated.run("why", "work").stdout
    simulated.run("cancel", "small")
    wait_for(lambda: ranks(simulated) == {0: 0, 1: 0, 2: 0}, "all to start")
    assert len({run["spec"]["node"] for run in runs(simulated)}) == 3

    simulated.apply(job("urgent", cpu=64, priority=1))
    wait_for_phase(simulated, "urgent", "Running")
    wait_for_phase(simulated, "work", "Queued")
    assert ranks(simulated) == {}
    simulated.run("cancel", "urgent")
    wait_for(lambda: ranks(simulated) == {0: 1, 1: 1, 2: 1}, "all to start again")
    assert status_of(simulated)["failed"] == 0


def test_a_gang_that_runs_out_of_time_spends_one_retry(simulated):
    simulated.apply(job(nodes=3, timeLimit="1s", retries=1))
    status = wait_for_phase(simulated, "work", "Failed")
    assert (status["reason"], status["failed"], len(simulated.get("replicas"))) == ("TimeLimit", 2, 6)
    simulated.run("patch", "job", "work", "-p", '{"spec": {"timeLimit": "1h"}}')
    simulated.run("retry", "work")
    wait_for(lambda: ranks(simulated) == {0: 2, 1: 2, 2: 2}, "all to start again")


def test_ranks_on_the_hosts_network_find_rank_0_at_its_node(trio, fleet):
    script = """if [ $RANK = 0 ]; then echo "at $MASTER_ADDR" | nc -l -p $MASTER_PORT; exit; fi
        until nc $MASTER_ADDR $MASTER_PORT </dev/null | grep at; do sleep 0.1; done"""
    said = trio.run("run", "--nodes", "2", "--network", "host", IMAGE, "sh", "-c", script).stdout
    master = next(replica for replica in trio.get("replicas") if replica["spec"]["run"]["index"] == 0)
    assert f"[1] at {fleet.engines[master['spec']['node']].host.address}\n" in said
