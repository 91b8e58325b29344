"""Kubernetes' probes, hooks, sidecars, variables, rewrites and suspended Jobs, on real engines."""

from pathlib import Path

from helpers import IMAGE, WAIT, container, on_both_runtimes, only, shell, wait_for_replica, wait_until_settled
from lab.engine import with_libraries
from lab.waiting import wait_for
from traffic import wait_for_status

pytestmark = on_both_runtimes

SHARED = [{"name": "notes", "mountPath": "/notes"}]


def manifest(kind, name, spec, api_version="v1", **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def job(name, script, spec=(), **metadata):
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": IMAGE, "command": ["sh", "-c", script]}]}
    return manifest("Job", name, {"backoffLimit": 0, "template": {"spec": pod}, **dict(spec)}, "batch/v1", **metadata)


def test_sidecars_and_hooks_run_in_kubernetes_order(drover):
    def noting(name, **fields):
        script = f'trap "echo {name} stopped >>/notes/all; exit 0" TERM; echo {name} started >>/notes/all'
        return container(name, script, volumeMounts=SHARED, **fields)

    def note(words):
        return ["sh", "-c", f"echo {words} >>/notes/all"]

    def once_noted(words):
        return {"exec": {"command": ["grep", "-q", words, "/notes/all"]}}

    hooks = {
        "postStart": {
            "exec": {"command": ["sh", "-c", "until grep -q main /notes/all; do :; done; " + note("post")[2]]}
        },
        "preStop": {"exec": {"command": note("pre")}},
    }
    spec = {
        "initContainers": [
            noting("sidecar", restartPolicy="Always", startupProbe=once_noted("sidecar")),
            {"name": "init", "image": IMAGE, "command": note("init"), "volumeMounts": SHARED},
        ],
        "containers": [noting("main", lifecycle=hooks)],
        "volumes": [{"name": "notes", "hostPath": {"path": "/srv/notes", "type": "DirectoryOrCreate"}}],
    }
    assert "warning" not in drover.apply(manifest("Pod", "app", spec), flags=WAIT).stderr
    drover.run("delete", "workload", "app")
    wait_for(lambda: not drover.get("replicas"), "the replica to go")
    assert drover.engine.on_disk("/srv/notes/all").read_text().splitlines() == [
        *("sidecar started", "init", "main started", "post"),
        *("pre", "main stopped", "sidecar stopped"),
    ]


def test_https_and_grpc_probes_ask_a_real_etcd(drover, engine):
    engine.import_busybox("etcd:lab", paths=with_libraries(Path("/usr/bin/etcd")))
    urls = "http://0.0.0.0:2379,https://0.0.0.0:2443"
    command = ["/usr/bin/etcd", "--auto-tls", f"--listen-client-urls={urls}", f"--advertise-client-urls={urls}"]
    probes = {
        "grpc": {"grpc": {"port": 2379}},
        "https": {"httpGet": {"scheme": "HTTPS", "port": 2443, "path": "/health"}},
        "no-service": {"grpc": {"port": 2379, "service": "none"}},
        "no-path": {"httpGet": {"scheme": "HTTPS", "port": 2443, "path": "/none"}},
    }
    for name, probe in probes.items():
        main = {"name": "main", "image": "etcd:lab", "command": command, "readinessProbe": probe}
        assert "warning" not in drover.apply(manifest("Pod", name, {"containers": [main]})).stderr
    for name in ("grpc", "https"):
        wait_until_settled(drover, name, 1)
    for words in ("did not answer SERVING", "GET /none was answered with 404"):
        wait_for_replica(drover, words, lambda status: words in status.get("message", ""))


def test_service_variables_and_an_ingress_that_strips_its_path(trio, front):
    web = container("main", "echo inner >/tmp/page; httpd -p 8080 -h /tmp")
    backend = {"service": {"name": "my-web", "port": {"number": 80}}}
    rule = {"http": {"paths": [{"path": "/shop(/|$)(.*)", "pathType": "ImplementationSpecific", "backend": backend}]}}
    rewrite = {"nginx.ingress.kubernetes.io/rewrite-target": "/$2"}
    said = trio.apply(
        manifest("Pod", "web", {"containers": [web]}, labels={"app": "web"}),
        manifest("Pod", "unlinked", {"containers": [container()], "enableServiceLinks": False}),
        manifest("Service", "my-web", {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]}),
        manifest("Ingress", "web", {"rules": [rule]}, "networking.k8s.io/v1", annotations=rewrite),
        flags=WAIT,
    )
    assert "warning" not in said.stderr
    assert wait_for_status(200, *front, path="/shop/page")["text"] == "inner\n"
    address = trio.get("service", "my-web")["status"]["address"]
    variables = "echo $MY_WEB_SERVICE_HOST $MY_WEB_SERVICE_PORT $MY_WEB_PORT"
    assert shell(trio, "web", variables).split() == [address, "80", f"tcp://{address}:80"]
    assert shell(trio, "unlinked", variables).split() == []


def test_a_suspended_job_runs_nothing_and_spends_no_retry(drover):
    def apply(suspend, *flags):
        script = 'trap "exit 1" TERM; until [ -e /tmp/go ]; do sleep 0.1; done'
        return drover.apply(job("cut", script, {"suspend": suspend}), flags=flags)

    assert "cut: Suspended" in apply(True, "--wait").stdout and drover.get("replicas") == []
    apply(False)
    wait_for(drover.containers, "it to run")
    apply(True, "--wait")
    wait_for(lambda: not drover.containers(), "it to stop")
    apply(False)
    running = only(wait_for(drover.containers, "it to run again"))["Id"]
    drover.engine.touch(running, "/tmp/go")
    apply(False, "--wait")
    status = drover.get("job", "cut")["status"]
    assert (status["phase"], status["succeeded"], status["failed"]) == ("Succeeded", 1, 0)
