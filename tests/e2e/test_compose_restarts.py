"""When the services of a Compose file are restarted, and when they are done, on real engines."""

import json
import signal

import pytest

from helpers import IMAGE, STAY, on_both_runtimes, on_docker_only, only, restarts, shell, wait_for_replica
from helpers import wait_until_settled
from lab.drover import Drover
from lab.engine import PrivateEngine
from lab.waiting import wait_for

pytestmark = on_both_runtimes

SERVER = {"image": IMAGE, "command": STAY[1:]}


def script(text, **fields):
    return {"image": IMAGE, "command": ["sh", "-c", text], **fields}


def up(drover, services, *flags, code=0):
    return drover.run("apply", "-f", "-", "-p", "shop", *flags, stdin=json.dumps({"services": services}), code=code)


def replica_of(drover, service):
    return only(drover.get("replicas", "-l", f"app=shop-{service}"))


def status_column(drover, service):
    return drover.run("get", "workload", f"shop-{service}").stdout.splitlines()[1].split()[3]


def wait_until_done(drover, service):
    wait_for(lambda: status_column(drover, service) == "Done", f"{service} to be done")
    return replica_of(drover, service)


def runs_of(drover, service, *flags):
    """How often its present container has said `ran`."""
    words = ("logs", replica_of(drover, service)["metadata"]["name"], *flags)
    # After a restart of the server, the node has to connect again.
    return wait_for(lambda: (done := drover.attempt(*words)).returncode == 0 and done, "its log").stdout.count("ran")


def test_a_service_that_exits_0_is_done_until_it_is_changed(fleet, trio):
    services = {
        "seed": script("echo ran", deploy={"resources": {"reservations": {"cpus": "1"}}}),
        "warned": script("echo ran", restart="on-failure:2"),
        "web": {**SERVER, "depends_on": ["seed"]},
    }
    services["seed"]["x-drover"] = {"placement": {"constraints": ["node!=n1"]}}
    up(trio, services, "--wait")
    first = wait_until_done(trio, "seed")
    node = first["spec"]["node"]
    assert first["status"]["phase"] == "Succeeded" and runs_of(trio, "seed") == 1
    assert wait_until_done(trio, "warned") and runs_of(trio, "warned") == 1
    assert trio.run("get", "stack", "shop").stdout.splitlines()[1].split()[3] == "Ready"
    assert trio.run("get", "node", node).stdout.splitlines()[1].split()[3].startswith("0/")

    def assert_not_run_again():
        assert "shop-seed: done" in up(trio, services, "--wait").stdout
        assert replica_of(trio, "seed")["metadata"]["uid"] == first["metadata"]["uid"]

    for daemon in (fleet.agents[node], trio):
        daemon.stop()
        daemon.start()
    trio.run("node", "drain", node)
    fleet.wait_for_phase(node, "Ready")
    assert_not_run_again()
    assert runs_of(trio, "seed") == 1

    fleet.agents[node].stop(signal.SIGKILL)
    fleet.wait_for_phase(node, "Lost")
    trio.run("node", "fence", node)
    trio.run("delete", "node", node)
    assert_not_run_again()

    services["seed"]["command"][2] = "echo ran anew"
    up(trio, services, "--wait")
    second = wait_until_done(trio, "seed")
    assert trio.run("logs", second["metadata"]["name"]).stdout == "ran anew\n"


def test_a_failure_is_retried_only_as_the_file_says_and_is_told(drover):
    services = {
        "seed": script("echo ran; exit 255"),
        "twice": script("echo ran; exit 1", restart="on-failure:2"),
        "policy": script(
            "echo ran; exit 1",
            restart="always",
            deploy={"restart_policy": {"condition": "on-failure", "max_attempts": 1}},
        ),
        "always": script("echo ran", restart="always"),
    }
    said = up(drover, {"seed": services["seed"]}, "--wait", code=1).stderr
    assert "workload/shop-seed has failed" in said and "exited with code 255, and is not restarted" in said
    assert "  ran" in said and runs_of(drover, "seed") == 1
    failed = replica_of(drover, "seed")["metadata"]["name"]

    # As `docker compose up` does, an apply tries it again.
    up(drover, services)
    wait_for(lambda: failed not in drover.run("get", "replicas").stdout, "the failed replica to go")
    for service, runs in {"seed": 1, "twice": 3, "policy": 2}.items():
        wait_for(lambda: status_column(drover, service) == "Exited", f"{service} to fail for good")
        assert runs_of(drover, service) == runs
    wait_for(lambda: runs_of(drover, "always") > 3, "always to be restarted")


def test_a_release_that_exits_at_once_is_rolled_back(drover):
    up(drover, {"web": SERVER}, "--wait")
    serving = replica_of(drover, "web")["metadata"]["name"]
    said = up(drover, {"web": script("echo no such setting; exit 3")}, "--wait", code=1).stderr
    assert "was rolled back" in said and "no such setting" in said
    assert replica_of(drover, "web")["metadata"]["name"] == serving

    up(drover, {"web": script("true")}, "--wait")
    assert wait_until_done(drover, "web")["metadata"]["name"] != serving and drover.containers() == []


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_server_that_exits_0_because_it_was_stopped_comes_back(how):
    def web():
        return only(drover.containers("app=shop-web", stopped_too=True))["Id"]

    def wait_for_restarts(count):
        wait_for_replica(drover, "web to be back", lambda status: status["ready"] and restarts(status) == count)

    with PrivateEngine() as engine:
        engine.import_busybox(IMAGE)
        with Drover(engine) as drover:
            up(drover, {"web": SERVER, "seed": script("echo ran")}, "--wait")
            wait_until_done(drover, "seed")
            engine.call("POST", f"/containers/{web()}/stop")
            wait_for_restarts(1)

            engine.stop(how)
            engine.start()
            wait_for_restarts(2)

            # As in a reboot, the agent sees nothing of it.
            drover.stop()
            engine.stop(how)
            engine.start()
            assert how == signal.SIGKILL or engine.inspect(web())["State"]["ExitCode"] == 0
            drover.start()
            wait_for_restarts(3)
            assert runs_of(drover, "seed") == 1

            # An exit of its own while the agent is away is still its own.
            drover.stop()
            made = engine.call("POST", f"/containers/{web()}/exec", {"Cmd": ["kill", "1"]})
            engine.call("POST", f"/exec/{made['Id']}/start", {"Detach": True})
            wait_for(lambda: not engine.inspect(web())["State"]["Running"], "web to exit")
            drover.start()
            assert restarts(wait_until_done(drover, "web")["status"]) == 3


def test_services_that_share_a_network_keep_their_own_restarts_and_order(drover):
    inside = {"network_mode": "service:vpn"}
    services = {
        "vpn": script(
            'trap "exit 0" TERM; until [ -e /tmp/go ]; do sleep 0.1; done; httpd -p 80 -h /; sleep 1000 & wait',
            healthcheck={"test": "wget -qO- 127.0.0.1/extra", "interval": "1s"},
        ),
        "setup": script(
            "wget -qO- 127.0.0.1/extra && echo ran", **inside, depends_on={"vpn": {"condition": "service_healthy"}}
        ),
        "app": {
            **SERVER,
            **inside,
            "depends_on": {"setup": {"condition": "service_completed_successfully"}},
            "post_start": [{"command": "sh -c 'id -u >/tmp/hook'", "user": "7"}],
        },
    }
    assert "left out" not in up(drover, services).stderr
    wait_for_replica(drover, "vpn to run", lambda status: any(one["running"] for one in status.get("containers", [])))
    assert drover.containers("drover.dev/container=setup", stopped_too=True) == []
    shell(drover, "shop-vpn", "touch /tmp/go", "-c", "vpn")
    wait_until_settled(drover, "shop-vpn", 1)
    assert runs_of(drover, "vpn", "-c", "setup") == 1 and restarts(replica_of(drover, "vpn")["status"]) == 0
    assert shell(drover, "shop-vpn", "cat /tmp/hook", "-c", "app") == "7\n"


@on_docker_only
def test_an_images_health_check_restarts_nothing(drover, engine):
    engine.import_busybox("sick:0")
    (drover.folder / "sick").mkdir()
    (drover.folder / "sick/Dockerfile").write_text(
        'FROM sick:0\nHEALTHCHECK --interval=100ms --retries=1 CMD ["test", "-e", "/tmp/well"]\n'
    )
    engine.docker("build", "-t", "sick:1", str(drover.folder / "sick"))
    up(drover, {"app": {**SERVER, "image": "sick:1", "restart": "always"}})
    wait_for_replica(drover, "the check to count", lambda status: "health check" in status.get("message", ""))
    app = only(drover.containers("app=shop-app"))["Id"]
    wait_for(lambda: engine.inspect(app)["State"]["Health"]["FailingStreak"] > 10, "it to be unhealthy for a while")
    shell(drover, "shop-app", "touch /tmp/well")
    assert restarts(wait_for_replica(drover, "it to be ready", lambda status: status["ready"])["status"]) == 0

    # Kubernetes does not even run the check.
    main = {"name": "main", "image": "sick:1", "command": STAY[1:]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": {"containers": [main]}}
    drover.apply(pod, flags=["--wait"])
    assert "Health" not in engine.inspect(only(drover.containers("app=pod"))["Id"])["State"]
