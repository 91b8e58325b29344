"""Kubernetes manifests through `drover apply`, on real engines."""

import subprocess

from helpers import APPS, IMAGE, STAY, names, needs_conda, on_both_runtimes, only, shell, wait_for_replica
from lab import CONDA
from traffic import wait_for_status

pytestmark = on_both_runtimes


def helm(*settings):
    command = [CONDA / "helm", "template", "library", APPS / "chart", *(f"--set={one}" for one in settings)]
    return subprocess.run(command, check=True, capture_output=True).stdout


def pod(name, spec=(), **fields):
    main = {"name": "main", "image": IMAGE, "command": STAY[1:], **fields}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [main], **dict(spec)}}


@needs_conda
def test_a_chart_runs_across_three_engines(fleet, trio, front):
    def ask():
        return wait_for_status(200, *front, path="/cgi-bin/ask", host="library.example")["text"].split()

    def homes():
        return {r["metadata"]["name"]: r["spec"]["node"] for r in trio.get("replicas", "-l", "part=shelf")}

    said = trio.run("apply", "-f", "-", "--wait", stdin=helm())
    assert "stack/library created" in said.stdout and "Pod/smoke: it is left out" in said.stderr
    first_homes = homes()
    assert sorted(first_homes) == ["shelf-0", "shelf-1", "shelf-2"] and len(set(first_homes.values())) == 3
    assert ask() == ["shelf-1:first"]
    assert shell(trio, "shelf-2", "hostname -f; id -G").split() == [
        "shelf-2.shelves.default.svc.cluster.local",
        *("1000", "2000"),
    ]
    assert shell(trio, "desk", "nslookup -type=a shelves").count("Name:") == 3

    trio.run("apply", "-f", "-", "--wait", stdin=helm("word=second"))
    assert homes() == first_homes
    assert ask() == ["shelf-1:first", "shelf-1:second"]

    said = trio.run("apply", "-f", "-", "--wait", "--prune", stdin=helm("word=second", "shelves=1", "desk=false"))
    assert "workload/desk pruned" in said.stdout and list(homes()) == ["shelf-0"]
    assert names(trio.get("volumes")) == {f"books-shelf-{number}" for number in range(3)}
    trio.run("apply", "-f", "-", "--wait", stdin=helm("word=second"))
    assert homes() == first_homes and len(ask()) == 3


def test_an_image_that_would_run_as_root_is_not_started(drover, engine):
    engine.import_busybox("busybox:user", ["USER 1000"])
    guard = {"securityContext": {"runAsNonRoot": True}}
    drover.apply(pod("user", guard, image="busybox:user"), flags=["--wait"])
    drover.apply(pod("root", guard))
    refused = wait_for_replica(drover, "the refusal", lambda status: status["phase"] == "Failed")
    assert "has runAsNonRoot, and its user is root" in refused["status"]["message"]
    assert drover.containers("app=root", stopped_too=True) == []


def test_parts_of_a_volume_projections_and_facts(drover):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"key": "k"}}
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "words"}, "data": {"word": "w"}}
    volumes = [
        {"name": "scratch", "emptyDir": {}},
        {"name": "both", "projected": {"sources": [{"secret": {"name": "keys"}}, {"configMap": {"name": "words"}}]}},
    ]
    prepare = {"name": "prepare", "image": IMAGE, "command": ["sh", "-c", "mkdir /all/conf; echo made >/all/conf/file"]}
    prepare["volumeMounts"] = [{"name": "scratch", "mountPath": "/all"}]
    mounts = [{"name": "scratch", "mountPath": "/conf", "subPath": "conf"}, {"name": "both", "mountPath": "/both"}]
    facts = {"IP": "status.podIP", "NODE": "spec.nodeName", "NS": "metadata.namespace"}
    env = [{"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}} for name, path in facts.items()]
    app = pod("app", {"initContainers": [prepare], "volumes": volumes}, volumeMounts=mounts, env=env)
    drover.apply(secret, config, app, flags=["--wait"])

    assert shell(drover, "app", "cat /conf/file /both/key /both/word") == "made\nkw"
    address = only(drover.get("replicas"))["status"]["address"]
    assert shell(drover, "app", "echo $IP $NODE $NS") == f"{address} {drover.node} default\n"


def test_an_indexed_job_tells_each_its_number(drover):
    recipe = pod("unused", {"restartPolicy": "Never"}, command=["echo", "part-$(JOB_COMPLETION_INDEX)"])
    spec = {"completions": 2, "completionMode": "Indexed", "template": {"spec": recipe["spec"]}}
    drover.apply({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "cut"}, "spec": spec}, flags=["--wait"])
    assert sorted(line.split()[-1] for line in drover.run("logs", "cut").stdout.splitlines()) == ["part-0", "part-1"]
