"""Replicas that crash, wait or end by themselves while something else is asked of them."""

import json

from helpers import IMAGE, WAIT, container, name_of, only, resource, touch_done, wait_for_replica, workload
from lab.waiting import wait_for


def job(name, script, **spec):
    main = {"name": "main", "image": IMAGE, "command": ["sh", "-c", script], "resources": {"requests": {"cpu": 3}}}
    return resource("Job", name, template={"containers": [main]}, **spec)


def row_of(server, name):
    return server.run("get", "workload", name, "--no-headers").stdout.split()


def test_a_drain_moves_replicas_that_keep_crashing(trio):
    crashing = [{"name": "main", "image": IMAGE, "command": ["false"]}]
    # The first has room for successors beside its replicas, and the second has none.
    trio.apply(workload("roomy", crashing, replicas=3, floor=2), workload("tight", crashing, replicas=3, atMost=3))

    def statuses():
        return [replica["status"].get("reason") for replica in trio.get("replicas")]

    wait_for(lambda: statuses() == ["CrashLoop"] * 6, "crash loops")
    trio.run("node", "drain", "n1", "--timeout", "60s")
    wait_for(lambda: len(statuses()) == 6, "their successors")
    assert {replica["spec"]["node"] for replica in trio.get("replicas")} == {"n2", "n3"}


def test_a_job_that_ends_well_while_it_is_seized_is_not_run_again(drover):
    script = 'trap "exit 0" TERM; until [ -e /tmp/done ]; do sleep 0.1; done'
    drover.apply(job("work", script, priority=9, stop={"wait": "10m"}))
    replica = name_of(wait_for_replica(drover, "the Job", lambda status: status["phase"] == "Running"))
    urgent = workload("urgent", [container(resources={"requests": {"cpu": 3}})], priority=1)
    drover.apply(urgent)
    wait_for(lambda: drover.get("replica", replica)["spec"].get("stop", {}).get("step") == "Waiting", "its stop")
    touch_done(drover.engine, f"default_{replica}_main")
    wait_for(lambda: drover.get("job", "work")["status"]["phase"] == "Succeeded", "its success", timeout=30)
    drover.apply(urgent, flags=WAIT)
    kept = only(drover.get("replicas", "-l", "app=job-work"))
    assert (name_of(kept), kept["status"]["phase"]) == (replica, "Succeeded")
    wait_for(lambda: "Succeeded" in row_of(drover, "job-work"), "its Workload to say so")


def test_the_workload_of_a_failed_job_is_not_ready(drover):
    drover.apply(job("broken", "exit 3"), flags=WAIT, code=1)
    wait_for(lambda: drover.get("workload", "job-broken")["status"].get("stopping", 0) == 0, "its replica to rest")
    assert "Failed" in row_of(drover, "job-broken")
    ready = drover.get("workload", "job-broken")["status"]["conditions"][0]
    assert (ready["type"], ready["status"]) == ("Ready", "False") and "code 3" in ready["message"]


def test_docker_inspects_all_that_it_lists(drover):
    large = [container(resources={"requests": {"cpu": 3}}), container("side")]
    drover.apply(workload(containers=large, replicas=2))
    wait_for_replica(drover, "one to run", lambda status: status.get("ready"))
    listed = drover.docker("ps", "-aq").split()
    found = json.loads(drover.docker("inspect", *listed))
    assert [one["Id"][:12] for one in found] == listed
    assert sorted(one["State"]["Status"] for one in found) == ["created", "created", "running", "running"]

    # A list that was taken just before they found room stays good.
    waiting = [one["Id"] for one in found if not one["State"]["Running"]]
    running = only([replica for replica in drover.get("replicas") if replica["spec"].get("node")])
    drover.run("scale", "web", "--remove", name_of(running), *WAIT)
    assert drover.docker("inspect", "-f", "{{.State.Status}}", *waiting).split() == ["running", "running"]
