"""The real kubectl against Drover."""

import base64
import json
import subprocess

import pytest

from helpers import config_map, names, namespace, needs_conda, resource, workload, write_files
from kinds import OPEN, containerized, custom, definition, oam
from lab.kubectl import Kubectl
from traffic import service

pytestmark = needs_conda


def test_it_needs_a_port(simulated):
    assert "--listen" in simulated.run("config", "kubeconfig", code=2).stderr


def test_every_kind_is_listed_explained_and_read(kubectl):
    kubectl.apply(definition(), workload(), service())
    kubectl.apply(custom(size=1))
    kinds = kubectl("api-resources", "-oname").split()
    assert {"workloads.drover.dev", "secrets", "widgets.example.com", "routetraits.core.oam.dev"} <= set(kinds)
    assert "pods" not in kinds and kubectl.run("get", ",".join(kinds), "-A").stderr == ""
    for kind in kinds:
        assert "FIELDS:" in kubectl("explain", kind)
        kubectl("describe", kind, "-A")
    assert "As `docker run` names it." in kubectl("explain", "workload.spec.template.containers.image")
    assert kubectl("get", "workloads").split()[:4] == ["NAME", "READY", "UPDATED", "STATUS"]
    assert {"workload.drover.dev/web", "service.drover.dev/web"} <= set(kubectl("get", "all", "-oname").split())
    assert kubectl("get", "nodes", "--sort-by=.metadata.name", "--no-headers").count("Ready") == 3


DOCUMENTS = {
    "workload": (workload("x"), "spec", {"replicas": 2}),
    "configmap": (config_map("x", a="1"), "data", {"b": "2"}),
    "secret": ({**config_map("x", a="MQ=="), "kind": "Secret"}, "data", {"b": "Mg=="}),
    "widget": (custom(name="x", size=1), "spec", {"size": 2}),
    "containerizedworkload": (containerized("x"), "spec", {"osType": "linux"}),
    "resourceclass": (resource("ResourceClass", "x", claimKind="A", entry="a/b"), "spec", {"default": True}),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_an_object_is_changed_in_every_way(kubectl, tmp_path, kind):
    first, part, change = DOCUMENTS[kind]
    second = {**first, part: {**first[part], **change}}
    kubectl.apply(definition(schema={"type": "object", "properties": {"spec": OPEN}}))

    def has_change():
        return change.items() <= kubectl.get(kind, "x")[part].items()

    assert "created" in kubectl.apply(first).stdout and "unchanged" in kubectl.apply(first).stdout
    kubectl.run("diff", "-f-", stdin=json.dumps(first))
    assert f"+  {next(iter(change))}:" in kubectl.run("diff", "-f-", stdin=json.dumps(second), code=1).stdout
    assert not has_change()
    assert kubectl.apply({"apiVersion": "v1", "kind": "List", "items": [second]}).stderr == "" and has_change()

    operations = [{"op": "add", "path": f"/{part}/{key}", "value": value} for key, value in change.items()]
    for flags, patch in (([], {part: change}), (["--type=merge"], {part: change}), (["--type=json"], operations)):
        kubectl.apply(second), kubectl.apply(first)
        assert not has_change()
        kubectl("patch", kind, "x", *flags, "-p", json.dumps(patch))
        assert has_change()

    kubectl("label", kind, "x", "tier=front")
    kubectl.environment["KUBE_EDITOR"] = "sed -i s/front/back/"
    kubectl("edit", kind, "x")
    assert names(kubectl.get(kind, "-l", "tier=back")) == {"x"}
    assert "bad" in kubectl.apply({**first, "bad": 1}, code=1).stderr
    kubectl("delete", kind, "x")
    assert "NotFound" in kubectl.run("get", kind, "x", code=1).stderr


def test_it_scales_waits_and_watches(kubectl):
    kubectl.apply(workload())
    command = kubectl.command("get", "workload", "web", "-w", "--no-headers")
    with subprocess.Popen(command, env=kubectl.environment, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            watcher.stdout.readline()
            kubectl("scale", "workload/web", "--replicas=3")
            assert any("3/3" in line for line in watcher.stdout)
        finally:
            watcher.kill()
    assert (
        "Expected replicas to be 9"
        in kubectl.run("scale", "wl/web", "--current-replicas=9", "--replicas=5", code=1).stderr
    )
    kubectl("scale", "workload/web", "--current-replicas=3", "--replicas=5")
    kubectl("wait", "workload/web", "--for=jsonpath={.status.ready}=5")
    kubectl("wait", "workload/web", "--for=condition=Ready")
    assert "Events:" in kubectl("describe", "workload", "web")
    kubectl("patch", "workload", "web", "-p", '{"spec": {"template": {"containers": [{"name": "main", "tty": true}]}}}')
    assert {"tty", "image"} <= set(kubectl.get("workload", "web")["spec"]["template"]["containers"][0])
    assert 'The Workload "web" is invalid: spec.replicas' in kubectl.apply(workload(replicas=-1), code=1).stderr
    kubectl("delete", "workload", "web")
    assert kubectl.get("replicas") == []


def test_it_creates_by_protobuf(kubectl, tmp_path):
    (tmp_path / "blob").write_bytes(b"\xff\x00" * 200)
    kubectl("create", "namespace", "lab")
    for words in (["secret", "generic"], ["configmap"]):
        kubectl("create", *words, "x", "-n", "lab", "--from-literal=a=é", f"--from-file={tmp_path}/blob")
    assert base64.b64decode(kubectl.get("secret", "x", "-nlab")["data"]["blob"]) == b"\xff\x00" * 200
    assert kubectl.get("configmap", "x", "-nlab")["data"] == {"a": "é"}
    kubectl("create", "secret", "docker-registry", "login", "--docker-username=a", "--docker-password=b")
    assert kubectl.get("secret", "login")["type"] == "kubernetes.io/dockerconfigjson"
    kubectl.run("apply", "-f-", stdin=kubectl("create", "namespace", "other", "--dry-run=client", "-oyaml"))
    kubectl("delete", "namespace", "lab", "other")


def test_a_project_token_gets_its_namespace(kubectl):
    server = kubectl.server
    kubectl.apply(namespace("lab"), definition())
    server.environment["DROVER_TOKEN"] = server.token("project", "-n", "lab")
    theirs = Kubectl(server)
    theirs.apply(custom())
    assert theirs.get("widget", "w")["metadata"]["namespace"] == "lab"
    assert "widgets.example.com" in theirs("get", "crds")
    assert "may not" in theirs.apply(definition("Other"), code=1).stderr
    assert "may not" in theirs.run("get", "widgets", "-A", code=1).stderr


def test_traits_workloads_and_scopes_can_be_found(kubectl):
    def listed(part):
        return {one["spec"]["names"]["kind"] for one in kubectl.get("crds", "-l", f"oam.dev/part-of={part}")}

    kubectl.apply(definition("Note", labels={"oam.dev/part-of": "trait"}), containerized("web"))
    assert listed("trait") == {
        "Note",
        *(f"{one}Trait" for one in "ManualScaler Autoscaler Route Priority Rollout".split()),
    }
    assert listed("scope") == {"SchedulingScope", "HealthScope", "NetworkScope"}
    assert listed("workload") == {"ContainerizedWorkload", "RedisCluster", "PostgreSQLInstance"}
    target = {"apiVersion": "core.oam.dev/v1alpha2", "kind": "ContainerizedWorkload", "name": "web"}
    kubectl.apply(custom("Note", "n"), oam("ManualScalerTrait", "count", replicaCount=2, workloadRef=target))
    kubectl("api-resources")
    assert names(kubectl.get("traits")) == {"n", "count"} and names(kubectl.get("oamworkloads")) == {"web"}
    kubectl("scale", "manualscalertrait/count", "--replicas=4")
    assert kubectl.get("workload", "web")["spec"]["replicas"] == 4
    assert "is built in" in kubectl.run("delete", "crd", "routetraits.core.oam.dev", code=1).stderr


def test_drovers_own_commands_know_a_custom_kind(island, tmp_path):
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": {"text": {"type": "string"}}}}}
    columns = [{"name": "Text", "type": "string", "jsonPath": ".spec.text"}]
    widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {text: 007}"
    file = write_files(tmp_path, {"w.yaml": widget})
    assert "no CustomResourceDefinition" in island.attempt("apply", "-f", file).stderr
    island.apply(custom(name="first"), definition(schema=schema, additionalPrinterColumns=columns))
    island.run("apply", "-f", file)
    assert "spec.txt: unknown field" in island.apply(custom(txt="a"), code=2).stderr
    island.run("label", "widget/w", "a=b")
    island.run("backup", str(tmp_path / "backup"))
    island.run("delete", "-f", file)
    island.run("restore", str(tmp_path / "backup"), "--force")
    island.stop()
    island.start()
    assert island.run("get", "widgets", "-l", "a=b").stdout.split() == ["NAME", "TEXT", "w", "007"]
    island.run("delete", "crd", "widgets.example.com")
    assert "unknown kind" in island.run("get", "widgets", code=2).stderr
