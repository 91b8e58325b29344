"""`drover scale` by filter. Where no container's own doings matter, the nodes are simulated."""

import json
import signal
import subprocess

import pytest

from helpers import (
    IMAGE,
    WAIT,
    container,
    env,
    labels,
    name_of,
    names,
    namespace,
    only,
    resource,
    scale,
    shell,
    start,
    wait_until_settled,
    workload,
)
from lab import http
from lab.drover import BINARY
from lab.waiting import wait_for


def whole_node(name, **spec):
    return workload(name, [container(resources={"requests": {"cpu": 64}})], **spec)


def desired(drover):
    return {name_of(one): one["status"]["desired"] for one in drover.get("workloads")}


def test_filters_are_anded_and_match_a_template_at_zero(simulated):
    shop = {"labels": {"service": "shop"}}
    other = [container(image="other:1")]
    simulated.apply(workload("foo", template=shop, replicas=0), workload("foov2", other, shop, replicas=0))
    for filters, wanted in [
        ("-f app==foo", {"foo": 1, "foov2": 0}),
        ("-f service==shop -f image==other:1", {"foo": 1, "foov2": 1}),
        ("-f 'name==foo*'", {"foo": 2, "foov2": 2}),
        ("-f service==shop -f app!=foov2", {"foo": 3, "foov2": 2}),
    ]:
        scale(simulated, f"{filters} -n 1")
        assert desired(simulated) == wanted
    assert "matches app==foo and tier==x" in scale(simulated, "-f app==foo -f tier==x -n 1", code=1)


def test_a_batch_has_its_own_settings_outlasts_apply_and_a_rollout_and_goes_first(drover):
    drover.apply(workload(), flags=WAIT)
    scale(drover, "-f app==web -n 2 -e 'MODE=a; $b' -l tier=extra --wait")
    drover.apply(workload(containers=[container(env=[{"name": "V", "value": "2"}])]), flags=WAIT)
    extra = names(drover.get("replicas", "-l", "tier=extra"))
    said = {name: shell(drover, name, 'echo "$V $MODE"') for name in names(drover.get("replicas"))}
    assert said == {name: "2 a; $b\n" if name in extra else "2 \n" for name in said} and len(extra) == 2
    assert {line.split()[2] for line in scale(drover, "-f app==web -n -2").splitlines()} == extra
    wait_until_settled(drover, "web", 1)
    wait_for(lambda: drover.get("batches") == [], "the batch to go")


def test_only_what_fits_is_committed_and_a_dry_run_changes_nothing(simulated):
    simulated.apply(
        whole_node("online", priority=1, replicas=0), whole_node("offline", replicas=3, floor=1), flags=WAIT
    )
    before = simulated.get("replicas")
    plan = scale(simulated, "-f app==online -n 3 --dry-run", code=3)
    assert simulated.get("replicas") == before and simulated.get("scalerequests") == []
    said = scale(simulated, "-f app==online -n 3", code=3)
    seized = [line for line in said.splitlines() if ": seized " in line]
    assert len(seized) == 2 and all(f"{line} (dry run)" in plan for line in seized)
    assert "online: 2 of 3 added." in said and "the last replica of offline (floor 1)" in said
    wait_until_settled(simulated, "online", 2)
    assert only(simulated.get("scalerequests"))["status"]["phase"] == "Partial"


def test_queued_replicas_get_room_in_order_of_priority(simulated):
    waiting = [whole_node("later", priority=7, replicas=0), whole_node("sooner", priority=3, replicas=0)]
    simulated.apply(whole_node("holder", priority=0, replicas=3), *waiting, flags=WAIT)
    for app in ("later", "sooner"):
        assert f"{app}: queued" in scale(simulated, f"-f app=={app} -n 1 --queue")
    scale(simulated, "-f app==holder -n -1")
    wait_until_settled(simulated, "sooner", 1)
    assert simulated.get("workload", "later")["status"]["placed"] == 0
    scale(simulated, "-f app==holder -n -1")
    wait_until_settled(simulated, "later", 1)


def test_bounds_and_quotas_hold(simulated):
    simulated.apply(workload(replicas=2, atLeast=1, atMost=3), namespace("lab"), flags=WAIT)
    assert "1 of 5 added. atMost is 3." in scale(simulated, "-f app==web -n 5", code=3)
    assert "above the atMost" in scale(simulated, "-f app==web -n 1 -e MIN_NUMBER=4", code=2)
    assert "2 of 5 removed. atLeast is 1." in scale(simulated, "-f app==web -n -5", code=3)
    quota = resource("Quota", "lab", limits={"replicas": 2}, bestPriority=5)
    simulated.apply(quota, workload(), flags=["-n", "lab", *WAIT])
    assert "better than the 5" in scale(simulated, "-f namespace==lab -e PRIORITY=1 -n 1", code=1)
    assert "limits replicas to 2" in scale(simulated, "--namespace lab -f app==web -n 4", code=3)


def test_a_count_per_node_changes_on_each_node(simulated):
    simulated.apply(workload(per="node"), flags=WAIT)
    assert scale(simulated, "-f app==web -n 2 --wait").count("added") == 6
    assert scale(simulated, "-f app==web -n -1 --wait").count("removed") == 3
    wait_until_settled(simulated, "web", 6)
    assert "counts per node" in scale(simulated, "-f app==web -n 1 -e A=1", code=1)


def test_an_applied_workloads_replicas_stop_and_start_with_the_same_ids(drover):
    drover.apply(workload(replicas=2), flags=WAIT)
    first = {one["Id"] for one in drover.containers()}
    scale(drover, "-f app==web -e TASK_TYPE=stop -n -2 --wait")
    assert drover.containers() == [] and len(drover.containers(stopped_too=True)) == 2
    scale(drover, "-f app==web -e TASK_TYPE=start -n 3 --wait")
    assert first < {one["Id"] for one in drover.containers()}
    wait_until_settled(drover, "web", 3)


@pytest.mark.parametrize(
    "line, code, cause",
    [
        ("-f app==web -n 1 ';' -f app==absent -n -1", 1, "item 2: nothing"),
        ("-f app==web -n 1 ';' -f app==web -n 1 -e PRIORITY=high", 2, "PRIORITY=high"),
        ("-f app==web -n 0", 2, "0"),
        ("-f app==web -n default", 2, "--namespace"),
        ("-f app=web -n 1", 2, "=="),
        ("-f app==web -n 1 -e TASK_TYPE=stop", 2, "TASK_TYPE"),
        ("-f app==web -n -1 -e TIMESLICE=1h", 2, "scaling down takes only"),
        ("-f app==web -n 1 -l 'a b=c'", 2, "a b"),
        ("-f app==web -n 1 --wat", 2, "--wat"),
        ("--file absent.yml", 2, "absent.yml"),
    ],
)
def test_every_item_is_checked_before_any_runs(simulated, line, code, cause):
    simulated.apply(workload(), flags=WAIT)
    assert cause in scale(simulated, line, code=code)
    assert desired(simulated) == {"web": 1} and simulated.get("scalerequests") == []


def test_a_fault_in_a_scale_file_is_named_with_its_line(simulated, tmp_path):
    file = tmp_path / "scale.yml"
    file.write_text("version: v1\nitems:\n  up:\n    filters: [app==web]\n    number: 1\n    lables: [a=b]\n")
    said = scale(simulated, f"--file {file}", code=2)
    assert f"{file}:6:5:" in said and 'did you mean "labels"' in said


def test_an_exchange_halts_when_a_new_replica_fails(drover):
    start(drover.docker, *labels("app=old"), *env("replica=2"))
    drover.docker("create", *labels("app=new"), IMAGE, "false")
    said = scale(drover, "-f app==new -n 2 ';' -f app==old -n -2", code=3)
    assert "has failed" in said and "old: halted with 2 still to remove" in said
    assert len(drover.containers("app=old")) == 2


def test_the_server_carries_on_without_the_client_and_across_its_own_restart(drover):
    gated = container(readinessProbe={"exec": {"command": ["test", "-e", "/tmp/go"]}, "periodSeconds": 1})
    drover.apply(workload("old", replicas=2), workload("new", [gated], replicas=0), flags=WAIT)
    command = [BINARY, "scale", "-f app==new -n 2; -f app==old -n -2"]
    with subprocess.Popen(command, env=drover.environment, stdout=subprocess.PIPE) as client:
        assert b"new: added" in client.stdout.readline()
        client.kill()
    drover.stop(signal.SIGKILL)
    drover.start()
    assert desired(drover) == {"new": 1, "old": 2}

    def open_gates():
        for one in drover.containers("app=new"):
            drover.docker.attempt("exec", one["Id"], "touch", "/tmp/go")
        return only(drover.get("scalerequests"))["status"]["phase"] == "Done"

    wait_for(open_gates, "the request to end")
    assert desired(drover) == {"new": 2, "old": 0}


def test_post_scale_answers_with_the_containers_names(simulated):
    def post(number, query="", **item):
        body = {"Items": [{"Filters": ["service==online"], "Number": number, **item}]}
        return http.request(simulated.docker_socket, "POST", f"/scale{query}", body)

    docker = simulated.docker
    start(docker, "--name", "first", *labels("service=online"))
    reply = post(3, ENVs=["applots=1"], Labels={"a": "b"})
    assert sorted(reply.json()) == docker.names("-a", "--filter", "label=a=b") and len(reply.json()) == 2
    assert "2 of 3 added" in reply.headers["Warning"]
    assert post(1, ENVs=["applots=1"]).status == 409
    assert len(post(-3, "?dryRun=1").json()) == 3 and len(docker.names("-a")) == 3
    assert post("many").status == post(1, Colour="red").status == 400
    assert "Number" in json.dumps(http.request(simulated.docker_socket, "POST", "/scale", {}).json())


def test_scaling_to_a_number_tells_of_the_batches(simulated):
    simulated.apply(workload(), flags=WAIT)
    scale(simulated, "-f app==web -n 2 -e A=1")
    assert "its batches have 2 more" in scale(simulated, "web --to 0")
