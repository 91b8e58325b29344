"""What a template can ask of its containers, on a real engine."""

import base64
import os
import subprocess

import pytest

from helpers import WAIT, config_map, container, on_both_runtimes, on_docker_only, only, restarts, shell
from helpers import wait_for_replica
from helpers import wait_until_settled, web_container, workload
from lab.network import ENVIRONMENT
from lab.waiting import wait_for

pytestmark = on_both_runtimes

FETCH = "wget -qO- http://127.0.0.1:8080/"
QUICK = {"periodSeconds": 1, "failureThreshold": 1, "timeoutSeconds": 30}


def engine_id(drover, name):
    return only(drover.containers(f"drover.dev/container={name}", stopped_too=True))["Id"]


def test_containers_carry_the_users_labels_and_ours(drover):
    drover.apply(workload(template={"labels": {"tier": "front"}}), flags=WAIT)
    replica = only(drover.get("replicas"))["metadata"]["name"]
    expected = {
        "app": "web",
        "tier": "front",
        "drover.dev/namespace": "default",
        "drover.dev/workload": "web",
        "drover.dev/replica": replica,
    }
    assert expected.items() <= only(drover.containers())["Labels"].items()
    assert shell(drover, "web", "hostname") == replica + "\n"


def test_containers_share_a_network_that_outlasts_any_of_them(drover, engine):
    drover.apply(workload(containers=[web_container("server"), container("client")]), flags=WAIT)
    address = only(drover.get("replicas"))["status"]["address"]
    client_started = engine.inspect(engine_id(drover, "client"))["State"]["StartedAt"]
    assert shell(drover, "web", FETCH, "-c", "client") == "hello\n"

    engine.kill(engine_id(drover, "server"))
    replica = wait_for_replica(drover, "the restart", lambda status: status["ready"] and restarts(status) == 1)
    assert shell(drover, "web", FETCH, "-c", "client") == "hello\n"
    assert replica["status"]["address"] == address
    assert engine.inspect(engine_id(drover, "client"))["State"]["StartedAt"] == client_started


@on_docker_only
@pytest.mark.parametrize("harm", ["kill", "remove"])
def test_the_containers_are_joined_again_if_the_networks_holder_is_lost(drover, engine, harm):
    drover.apply(workload(containers=[web_container("server"), container("client")]), flags=WAIT)
    getattr(engine, harm)(engine_id(drover, "_network"))
    wait_for_replica(drover, "both to restart", lambda status: status["ready"] and restarts(status) == 2)
    assert "eth0" in shell(drover, "web", "ip address", "-c", "client")
    assert shell(drover, "web", FETCH, "-c", "client") == "hello\n"
    drover.run("delete", "workload", "web")
    assert drover.containers(stopped_too=True) == []


def test_init_containers_run_in_order_until_they_succeed_and_only_once(drover, engine):
    mounts = [{"name": "work", "mountPath": "/work"}]

    def step(name, script):
        return container(name, f"echo {name} >>/work/log; {script}", volumeMounts=mounts)

    template = {
        "initContainers": [step("first", "[ $(wc -l </work/log) = 2 ]; exit"), step("second", "exit 0")],
        "volumes": [{"name": "work", "emptyDir": {}}],
    }
    drover.apply(workload(containers=[step("main", "")], template=template), flags=WAIT)
    engine.kill(engine_id(drover, "main"))
    wait_for_replica(drover, "the restart", lambda status: status["ready"] and status["containers"][2]["restarts"] == 1)
    assert shell(drover, "web", "cat /work/log").split() == ["first", "first", "second", "main", "main"]

    scratch = only(engine.inspect(engine_id(drover, "main"))["Mounts"])["Name"]
    drover.run("delete", "workload", "web")
    assert scratch not in engine.volumes()


def test_environment_and_files_come_from_secrets_and_config_maps_as_they_were_written(drover):
    tricky = 'a "b" $HOME `id` \\n é\nsecond line'
    binary = bytes(range(256))
    drover.run("secret", "set", "keys", f"password={tricky}", "blob", stdin=binary)
    long_path = "/".join(["folder" * 10] * 3)
    main = container(
        env=[
            {"name": "PLAIN", "value": tricky},
            {"name": "A_MODE", "value": "wins"},
            {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "password"}}},
            {"name": "ABSENT", "valueFrom": {"secretKeyRef": {"name": "none", "key": "k", "optional": True}}},
        ],
        envFrom=[{"prefix": "A_", "configMapRef": {"name": "settings"}}],
        volumeMounts=[
            {"name": "keys", "mountPath": "/keys"},
            {"name": "settings", "mountPath": "/bin/level", "subPath": "LEVEL"},
        ],
        docker={"HostConfig": {"ReadonlyRootfs": True}},
    )
    volumes = [
        {
            "name": "keys",
            "secret": {"secretName": "keys", "items": [{"key": "blob", "path": long_path, "mode": 0o400}]},
        },
        {"name": "settings", "configMap": {"name": "settings"}},
    ]
    drover.apply(
        workload(containers=[main], template={"volumes": volumes}),
        config_map("settings", MODE="loses", LEVEL="3"),
        flags=WAIT,
    )

    assert (
        shell(drover, "web", 'printf "%s|" "$PLAIN" "$PASSWORD" $A_MODE $A_LEVEL ${ABSENT-unset}')
        == f"{tricky}|{tricky}|wins|3|unset|"
    )
    assert base64.b64decode(shell(drover, "web", f"base64 /keys/{long_path}")) == binary
    assert shell(drover, "web", f"stat -c %a /keys/{long_path}; ls /keys | wc -l; cat /bin/level") == "400\n1\n3"
    shell(drover, "web", "touch /keys/new", code=1)


def test_a_secret_is_in_no_file_log_event_or_description(drover):
    value = "correct-horse-battery-staple"
    drover.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"a": value}})
    drover.run("secret", "set", "keys", "b", stdin=value)
    drover.apply(workload(containers=[container(envFrom=[{"secretRef": {"name": "keys"}}])]), flags=WAIT)
    wrong = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "x"}, "data": {"a": value}}
    shown = drover.apply(wrong, code=2).stderr + "".join(
        drover.run(*words).stdout
        for words in [("describe", "secret/keys", "workload/web"), ("get", "secrets", "-o", "wide"), ("events",)]
    )
    assert "a: (28 bytes)" in shown

    everything = shown.encode() + b"".join(path.read_bytes() for path in drover.folder.rglob("*") if path.is_file())
    assert b'"kind":"Workload"' in everything
    assert value.encode() not in everything and base64.b64encode(value.encode())[:30] not in everything
    assert all(path.stat().st_mode & 0o077 == 0 for path in [drover.data, *drover.data.iterdir()])
    drover.stop()
    drover.start()
    assert base64.b64decode(drover.get("secret", "keys")["data"]["b"]) == value.encode()
    assert shell(drover, "web", "echo $a") == value + "\n"


def test_a_replica_waits_for_its_secret(drover):
    drover.apply(
        workload(
            containers=[container(env=[{"name": "K", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "k"}}}])]
        )
    )
    assert 'the Secret "keys" does not exist' in drover.run("why", "web").stdout
    drover.run("secret", "set", "keys", "other=1")
    assert 'the Secret "keys" has no key "k"' in drover.run("why", "web").stdout
    drover.run("secret", "set", "keys", "k=1")
    wait_until_settled(drover, "web", 1)


@pytest.mark.parametrize("others, port", [([], 18081), ([container("side")], 18082)], ids=["alone", "with a sidecar"])
def test_a_host_port_reaches_the_container(drover, engine, others, port):
    main = web_container(
        ports=[{"containerPort": 8080, "hostPort": port}], readinessProbe={"tcpSocket": {"port": 8080}}
    )
    drover.apply(workload(containers=[*others, main]), flags=WAIT)
    fetch = engine.inside("busybox", "wget", "-qO-", f"http://127.0.0.1:{port}/")
    assert subprocess.check_output(fetch, env={"PATH": ENVIRONMENT["PATH"]}) == b"hello\n"


def test_limits_and_the_docker_field_reach_the_engine(drover, engine):
    passed = {
        "User": "1000",
        "StopSignal": "SIGUSR1",
        "Env": ["EXTRA=1"],
        "Labels": {"note": "any text at all"},
        "HostConfig": {
            "ShmSize": 1 << 27,
            "CapAdd": ["NET_ADMIN"],
            "Ulimits": [{"Name": "nofile", "Soft": 99, "Hard": 99}],
        },
    }
    main = container(
        docker=passed,
        env=[{"name": "OWN", "value": "2"}],
        workingDir="/tmp",
        resources={"requests": {"cpu": "250m"}, "limits": {"cpu": "0.5", "memory": "64Mi"}},
    )
    drover.apply(workload(containers=[main]), flags=WAIT)
    assert shell(drover, "web", "echo $(id -u) $(ulimit -n) $EXTRA $OWN $PWD") == "1000 99 1 2 /tmp\n"
    inspected = engine.inspect(engine_id(drover, "main"))
    expected = {
        "NanoCpus": 500_000_000,
        "Memory": 64 << 20,
        "CpuShares": 256,
        "ShmSize": 1 << 27,
        "CapAdd": ["NET_ADMIN"],
    }
    assert {key: inspected["HostConfig"][key] for key in expected} == expected
    assert inspected["Config"]["StopSignal"] == "SIGUSR1" and inspected["Config"]["Labels"]["note"] == "any text at all"
    assert "250m/4   64Mi/4096Mi" in drover.run("get", "nodes").stdout


def test_a_read_only_host_path_ties_the_replica_to_no_node(drover, tmp_path):
    (tmp_path / "file").write_text("from the host")
    os.chmod(tmp_path, 0o755)
    main = container(volumeMounts=[{"name": "h", "mountPath": "/h", "readOnly": True}])
    drover.apply(
        workload(containers=[main], template={"volumes": [{"name": "h", "hostPath": {"path": str(tmp_path)}}]}),
        flags=WAIT,
    )
    assert shell(drover, "web", "cat /h/file; touch /h/new", code=1) == "from the host"
    assert drover.get("volumes") == []


@pytest.mark.parametrize(
    "check, mend, spoil, words",
    [
        (
            {"httpGet": {"path": "/ready", "port": "http"}},
            "touch /tmp/ready",
            "rm /tmp/ready",
            "GET /ready was answered with 404",
        ),
        (
            {"tcpSocket": {"port": 9000}},
            "httpd -p 9000 >/dev/null 2>&1",
            "pkill -f '^httpd -p 9000' || killall httpd",
            "Connection refused",
        ),
        (
            {"exec": {"command": ["test", "-e", "/tmp/ready"]}},
            "touch /tmp/ready",
            "rm /tmp/ready",
            "exited with code 1",
        ),
    ],
    ids=["http", "tcp", "exec"],
)
def test_readiness_follows_the_probe_and_restarts_nothing(drover, check, mend, spoil, words):
    drover.apply(
        workload(
            containers=[
                web_container(ports=[{"name": "http", "containerPort": 8080}], readinessProbe={**check, **QUICK})
            ]
        )
    )

    def is_failing(status):
        return not status["ready"] and words in status.get("message", "")

    wait_for_replica(drover, "the probe to fail", is_failing)
    assert words in drover.run("why", "web").stdout
    shell(drover, "web", mend)
    wait_until_settled(drover, "web", 1)
    shell(drover, "web", spoil)
    assert restarts(wait_for_replica(drover, "the probe to fail again", is_failing)["status"]) == 0


def test_a_failed_liveness_probe_restarts_the_container_but_not_before_the_startup_probe_has_passed(drover):
    main = container(
        startupProbe={
            "exec": {"command": ["sh", "-c", "echo >>/tmp/tries; rm /tmp/started"]},
            **QUICK,
            "failureThreshold": 500,
        },
        livenessProbe={"exec": {"command": ["false"]}, **QUICK},
    )
    drover.apply(workload(containers=[main]))
    wait_for_replica(drover, "the startup probe to fail", lambda status: "its probe fails" in status.get("message", ""))
    shell(drover, "web", "until [ $(wc -l </tmp/tries) -gt 6 ]; do sleep 0.1; done")
    assert restarts(only(drover.get("replicas"))["status"]) == 0
    drover.engine.touch(engine_id(drover, "main"), "/tmp/started")
    wait_for_replica(drover, "the restart", lambda status: restarts(status) == 1)


@on_docker_only
def test_an_images_own_health_check_decides_readiness_and_restarts(drover, engine):
    base = engine.call("POST", "/containers/create", {"Image": "busybox:lab", "Cmd": ["true"]})["Id"]
    check = {
        "Test": ["CMD", "test", "-e", "/tmp/well"],
        "Interval": 300_000_000,
        "StartPeriod": 600_000_000_000,
        "Retries": 1,
    }
    engine.call("POST", f"/commit?container={base}&repo=checked&tag=lab", {"Healthcheck": check})
    engine.remove(base)
    drover.apply(workload(containers=[container(image="checked:lab")]))
    wait_for_replica(
        drover, "it to wait for its check", lambda status: "health check has not passed" in status.get("message", "")
    )
    shell(drover, "web", "touch /tmp/well")
    wait_until_settled(drover, "web", 1)
    shell(drover, "web", "rm /tmp/well")
    wait_for_replica(drover, "the restart", lambda status: restarts(status) == 1)


def test_a_restart_of_the_server_leaves_a_probed_replica_ready(drover):
    drover.apply(
        workload(containers=[web_container(readinessProbe={"httpGet": {"port": 8080}, "initialDelaySeconds": 1})]),
        flags=WAIT,
    )
    version = only(drover.get("replicas"))["metadata"]["resourceVersion"]
    drover.stop()
    drover.start()
    drover.apply(workload("witness"), flags=WAIT)
    assert only(drover.get("replicas", "-l", "app=web"))["metadata"]["resourceVersion"] == version


def test_running_out_of_memory_is_named(drover):
    hog = container(
        command=["sh", "-c", "exec tail /dev/zero"],
        resources={"limits": {"memory": "16Mi"}},
        docker={"HostConfig": {"MemorySwap": 16 << 20}},
    )
    drover.apply(workload(containers=[hog]))
    wait_for(lambda: "ran out of memory" in drover.run("why", "web").stdout, "the cause to show")


@pytest.mark.parametrize("medium", ["Disk", "Memory"])
def test_an_empty_dir_is_open_to_any_user_and_outlasts_a_restart(drover, engine, medium):
    main = container(
        script="echo run >>/home/log", volumeMounts=[{"name": "e", "mountPath": "/home"}], docker={"User": "1000"}
    )
    drover.apply(
        workload(containers=[main], template={"volumes": [{"name": "e", "emptyDir": {"medium": medium}}]}), flags=WAIT
    )
    engine.kill(engine_id(drover, "main"))
    wait_for_replica(drover, "the restart", lambda status: status["ready"] and restarts(status) == 1)
    assert shell(drover, "web", "cat /home/*") == "run\nrun\n"


def test_a_containers_own_stop_timeout_wins(drover):
    deaf = container(command=["sleep", "100000"], docker={"StopTimeout": 0})
    drover.apply(workload(containers=[deaf], stop={"timeout": "1h"}), flags=WAIT)
    assert drover.run("delete", "workload", "web", "--timeout", "1m").stdout == "workload/web deleted\n"
