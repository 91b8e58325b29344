"""The stories that cattle's README draws, on real engines."""

import pytest

from helpers import engine_events, env, labels, messages, only, scale, start, wait_for_counts, wait_until_settled
from lab.waiting import wait_for


def total(fleet, app):
    return sum(fleet.counts(app).values())


def settle(fleet, **counts):
    for app, count in counts.items():
        wait_until_settled(fleet.servers[0], app, count)
    assert {app: total(fleet, app) for app in counts} == counts


def test_each_app_of_a_service_scales_up_once(fleet, trio, docker):
    for app in ("php", "php", "redis"):
        start(docker, *labels("service=web", f"app={app}"))
    said = scale(trio, "-f service==web -n 3")
    assert (said.count("php: added"), said.count("redis: added")) == (3, 3)
    settle(fleet, php=5, redis=4)
    for line in said.splitlines():
        _, _, name, _, node = line.split()
        assert docker.node_of(name) == node


def test_scaling_down_leaves_each_app_its_min_number(fleet, trio, docker):
    start(docker, *labels("service=web", "app=php"), *env("replica=5", "MIN_NUMBER=3"))
    start(docker, *labels("service=web", "app=redis"), *env("replica=4", "MIN_NUMBER=1"))
    said = scale(trio, "-f service==web -n -3", code=3)
    assert "php: 2 of 3 removed. The floor is 3." in said and said.count("redis: removed") == 3
    settle(fleet, php=3, redis=1)
    assert "redis: 0 of 1 removed. The floor is 1." in scale(trio, "-f app==redis -n -1", code=1)


def test_a_name_or_any_label_picks_one_container_to_copy(fleet, trio, docker):
    start(docker, "--name", "nginx", *env("KEPT=yes"))
    start(docker, *labels("foo=bar"))
    start(docker, *labels("foo=bar"))
    scale(trio, "-f name==nginx -n 2 --wait")
    copies = docker.names("--filter", "name=^nginx-")
    assert len(copies) == 2 and docker("exec", copies[0], "sh", "-c", "echo $KEPT") == "yes"
    scale(trio, "-f foo==bar -n 2 --wait")
    assert len(fleet.ids("foo=bar")) == 4


def test_constraints_choose_where_to_add_and_where_to_take_from(fleet, trio, docker):
    trio.run("label", "node/n1", "GPU=true")
    trio.run("label", "node/n2", "os=centos7")
    trio.run("label", "node/n3", "storage=ssd")
    start(docker, *labels("app=nginx", "service=online"))
    scale(trio, "-f app==nginx -e constraint:GPU!=true -n 4")
    wait_for_counts(fleet, "nginx", {"n1": 1, "n2": 2, "n3": 2})
    assert "no more on the nodes" in scale(trio, "-f app==nginx -e constraint:os==centos7 -n -5", code=3)
    wait_for_counts(fleet, "nginx", {"n1": 1, "n3": 2})
    scale(trio, "-e constraint:storage==ssd -l app=scale-up-nginx -f service==online -n 2")
    wait_for_counts(fleet, "scale-up-nginx", {"n3": 2})
    assert "2 match" in scale(trio, "-l app=third -f service==online -n 1", code=2)


def test_online_seizes_gpu_nodes_from_offline_and_hands_them_back(fleet, trio, docker):
    def services():
        return {node: only(found)["Labels"]["service"] for node, found in fleet.containers().items()}

    def wait_for_services(*wanted):
        def is_settled():
            statuses = [replica["status"] for replica in trio.get("replicas")]
            return len(statuses) == len(wanted) and all(status["ready"] for status in statuses)

        wait_for(is_settled, f"{wanted} to run")
        assert sorted(services().values()) == sorted(wanted)

    fleet.join("n4")
    for node in fleet.engines:
        trio.run("label", f"node/{node}", "GPU=true")
    start(docker, *labels("service=online"), *env("PRIORITY=1"))
    start(docker, *labels("service=offline"), *env("PRIORITY=9", "MIN_NUMBER=1", "replica=3"))
    wait_for_services("online", "offline", "offline", "offline")

    wish = "-e constraint:GPU==true -e applots=1 -e affinity:service!={} -f service=={} -n {}"
    said = scale(trio, wish.format("offline", "online", 3), code=3)
    assert (said.count(": seized "), said.count(": added ")) == (2, 2)
    assert "2 of 3 added" in said and "(floor 1)" in said
    wait_for_services("online", "online", "online", "offline")

    assert "0 of 2 added" in scale(trio, wish.format("online", "offline", 2), code=1)
    wait_for_services("online", "online", "online", "offline")

    scale(trio, "-f service==online -n -2")
    wait_for_services("online", "offline")
    assert services()["n1"] == "online"

    scale(trio, "-f service==offline -n 2")
    wait_for_services("online", "offline", "offline", "offline")
    offline, online = (f"workload/{one['metadata']['name']}" for one in trio.get("workloads"))
    assert "from offline" in messages(trio, online) and "has seized" in messages(trio, offline)


def test_the_hook_hears_before_the_wait_and_after_the_stop(fleet, trio, docker, hook):
    settings = env(f"STOP_HOOK={hook.address}/stop", "WAIT_TIME=2s", "constraint:node==n2")
    own = start(docker, "--name", "box", *labels("tier=a"), *settings)
    scale(trio, "-f name==box -n -1")
    wait_for(lambda: not trio.get("replicas"), "the stop to end")
    before, after = hook.about(own)
    assert [(one.path, one.action) for one in hook.notices] == [("/stop", "PRE_STOP"), ("/stop", "POST_STOP")]
    told = only(before.containers)
    assert (told["Names"], told["State"], told["Labels"]["tier"]) == (["/box"], "running", "a")
    assert (told["Node"]["Name"], told["Node"]["Ip"]) == ("n2", fleet.engines["n2"].host.address)
    assert only(after.containers)["State"] == "exited"
    times = {action: time for time, action in engine_events(fleet.engines["n2"], own)}
    assert before.time + 2 <= times["15"] <= times["die"] <= after.time and "9" not in times


def test_task_types_stop_start_create_and_destroy(fleet, trio, docker):
    start(docker, *labels("key=value", "app=foo"), *env("replica=3"))
    first = fleet.ids()
    assert scale(trio, "-f key==value -e TASK_TYPE=stop -n -2 --wait").count("foo: stopped") == 2
    assert len(docker.names()) == 1 and len(docker.names("-a")) == 3
    scale(trio, "-f key==value -e TASK_TYPE=create -n 1 --wait")
    assert len(fleet.ids() - first) == 1 and len(docker.names()) == 2
    said = scale(trio, "-f key==value -e TASK_TYPE=start -n 3 --wait")
    assert (said.count("started"), said.count("added")) == (2, 1)
    assert first < fleet.ids() and len(fleet.ids()) == 5
    scale(trio, "-f key==value -e TASK_TYPE=destroy -n -5 --wait")
    wait_for(lambda: docker.names("-a") == [], "all to be removed")
    scale(trio, "-f key==value -n 1 --wait")
    assert total(fleet, "foo") == 1


SCALE_FILE = """\
version: v1
items:
    scaleUpFoov2:
        filters:
            - "app==foov2"
        number: 3
        labels:
            - "key=value"
        envs:
            - "constraint:GPU==true"

    scaleDownFoov1:
        filters: ["app==foov1"]
        number: -3
"""


@pytest.mark.parametrize(
    "words",
    [
        ["scale", "-f", "app==foov2", "-l", "key=value", "-e", "constraint:GPU==true", "-n", "3;-f"]
        + ["app==foov1", "-n", "-3"],
        ["-f", "scale-file.yml", "scale"],
        ["scale"],
    ],
    ids=["semicolon", "named file", "usual file"],
)
def test_several_items_go_one_up_and_one_down(fleet, trio, docker, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scale-file.yml").write_text(SCALE_FILE)
    trio.run("label", "node/n2", "GPU=true")
    start(docker, *labels("app=foov1"), *env("replica=3", "constraint:node==n2"))
    start(docker, *labels("app=foov2"))
    old = fleet.ids("app=foov1")
    said = trio.run(*words).stdout
    assert [line.split()[1] for line in said.splitlines()] == ["added", "removed"] * 3
    new = fleet.ids("app=foov2", "key=value")
    assert len(new) == 3 and fleet.ids("app=foov1") == set()
    history = sorted(event for one in old | new for event in engine_events(fleet.engines["n2"], one))
    assert [action for _, action in history if action in ("start", "15")][3:] == ["start", "15"] * 3


def test_the_docker_command_scales_with_the_same_output_and_exit_code(fleet, trio, docker):
    start(docker, *labels("app=foo"), *env("applots=1"))
    done = docker.attempt("run", "--rm", "scale", "-f", "app==foo", "-n", "3")
    assert (done.returncode, done.stdout.count(b"foo: added")) == (3, 2)
    assert b"foo: 2 of 3 added" in done.stderr and b"3 nodes have no free slot" in done.stderr
    wait_for_counts(fleet, "foo", {"n1": 1, "n2": 1, "n3": 1})
    assert "matches app==bar" in docker("run", "scale", "-f", "app==bar", "-n", "1", code=1)
    assert "say by how many" in docker("run", "scale", "-f", "app==foo", code=125)
    assert "on n2" in docker("run", *env("constraint:node==n2"), "scale", "-f", "app==foo", "-n", "-1", "--wait")
    assert fleet.counts("foo") == {"n1": 1, "n3": 1}
