"""What controllers' frameworks ask of an API server. Drover's answers must agree with a real kube-apiserver's."""

import contextlib
import json
import subprocess

import pytest
import yaml

from helpers import config_map, needs_conda
from kinds import custom, definition
from lab import CONDA
from lab.waiting import wait_for
from side_by_side import MERGE, both_servers, essence

pytestmark = [needs_conda, pytest.mark.xdist_group("kube-apiserver")]

APPLY = "application/apply-patch+yaml"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
EVENTS = "/api/v1/namespaces/default/events"
CONFIGMAPS = "/api/v1/namespaces/default/configmaps"
SCHEMA = yaml.safe_load(
    """
type: object
properties:
  spec:
    type: object
    properties:
      size: {type: integer}
      colour: {type: string, default: red}
      words: {type: array, items: {type: string}}
      tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
      rules:
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: integer}}}
      limits: {type: object, additionalProperties: {type: integer}}
      whole: {type: object, additionalProperties: {type: integer}, x-kubernetes-map-type: atomic}
      free: {type: object, x-kubernetes-preserve-unknown-fields: true}
  status: {type: object, properties: {count: {type: integer}, note: {type: string}}}
"""
)


@pytest.fixture(scope="module")
def both():
    with both_servers() as servers:
        yield servers


def owners_of(answer):
    """Who owns which fields, or which are in conflict."""
    if answer.get("kind") == "Status":
        return sorted((one["field"], one["reason"]) for one in answer.get("details", {}).get("causes", []))
    return {
        (one["manager"], one["operation"], one.get("subresource")): one["fieldsV1"]
        for one in answer["metadata"].get("managedFields", [])
    }


def write(both, path, manager, body, more="", method="PATCH", kind=APPLY):
    """Gives the status and Drover's answer, having compared the object and its owners."""
    ours, theirs = (side.ask(method, f"{path}?fieldManager={manager}{more}", body, kind=kind) for side in both.sides)
    assert (ours[0], essence(ours[1])) == (theirs[0], essence(theirs[1])), (manager, body)
    assert owners_of(ours[1]) == owners_of(theirs[1]), (manager, body)
    return ours[:2]


def test_managers_share_an_object_field_by_field(both):
    one = both.define(definition("Share", SCHEMA, subresources={"status": {}})) + "/w"

    def apply(manager, more="", **spec):
        status, answer = write(both, one, manager, custom("Share", **spec), more)
        return answer["spec"] if status < 300 else status

    first = {"size": 1, "words": ["a"], "tags": ["a"], "rules": [{"name": "a", "weight": 1}], "limits": {"a": 1}}
    assert apply("ann", **first, whole={"a": 1}, free={"a": {"b": 1}})["colour"] == "red"
    merged = apply("bob", size=1, tags=["b"], rules=[{"name": "b"}], limits={"b": 2}, free={"a": {"c": 2}})
    assert (merged["tags"], merged["limits"], merged["free"]) == (["a", "b"], {"a": 1, "b": 2}, {"a": {"b": 1, "c": 2}})
    for taken in ({"size": 2}, {"words": ["b"]}, {"whole": {"b": 1}}, {"rules": [{"name": "a", "weight": 2}]}):
        assert apply("cat", **taken) == 409
    assert apply("cat", "&force=true", words=["b"], rules=[{"name": "a", "weight": 2}])["words"] == ["b"]
    assert apply("dry", "&force=true&dryRun=All", size=9)["size"] == 9

    # What a manager leaves out goes, unless another has it too.
    left = apply("ann", limits={"z": 1})
    assert (left["size"], left["tags"], left["limits"], "whole" in left) == (1, ["b"], {"b": 2, "z": 1}, False)

    write(both, one, "editor", {"spec": {"size": 5, "limits": {"b": None}}}, kind=MERGE)
    assert apply("bob", size=1) == 409
    for manager, status in (("counter", {"count": 1}), ("noter", {"note": "a"}), ("counter", {"count": 2})):
        latest = write(both, f"{one}/status", manager, {**custom("Share"), "status": status})[1]
    assert latest["status"] == {"count": 2, "note": "a"}
    assert write(both, f"{one}/status", "other", {**custom("Share"), "status": {"count": 3}})[0] == 409


def test_applying_the_same_again_changes_nothing(both):
    body = {**config_map("same", a="1"), "metadata": {"name": "same", "labels": {"a": "b"}, "finalizers": ["a.test/b"]}}
    made, again = (write(both, f"{CONFIGMAPS}/same", "ann", body) for _ in "ab")
    assert (made[0], again[0]) == (201, 200) and made[1] == again[1]
    assert write(both, f"{CONFIGMAPS}/same", "ann", config_map("same", b="2"))[1]["data"] == {"b": "2"}


def test_an_apply_that_cannot_be_meant_is_refused(both):
    def statuses(query, body, name="bad"):
        return [side.ask("PATCH", f"{CONFIGMAPS}/{name}{query}", body, kind=APPLY)[0] for side in both.sides]

    assert statuses("", config_map("bad")) == [422, 422]
    assert statuses("?fieldManager=a", config_map("other")) == [400, 400]
    assert statuses("?fieldManager=a", {"metadata": {"name": "bad"}}) == [400, 400]
    owned = {"name": "bad", "managedFields": [{"manager": "b", "operation": "Apply"}]}
    assert statuses("?fieldManager=a", {**config_map("bad"), "metadata": owned}) == [400, 400]
    both.eventually(f"{CONFIGMAPS}/bad", 404)


def test_leases(both):
    spec = {"holderIdentity": "a", "leaseDurationSeconds": 15, "renewTime": "2030-01-02T03:04:05.678901Z"}
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "lead"}, "spec": spec}
    assert [both.ask("POST", LEASES, lease)[0] for _ in "ab"] == [201, 409]
    seen = {side: side.ask("GET", f"{LEASES}/lead")[1] for side in both.sides}
    for holder, status in (("b", 200), ("c", 409)):
        taken = {**spec, "holderIdentity": holder, "leaseTransitions": 1}
        assert both.ask("PUT", f"{LEASES}/lead", lambda side: {**seen[side], "spec": taken})[0] == status
    assert both.ask("PATCH", f"{LEASES}/lead", {"spec": {"leaseDurationSeconds": -1}}, kind=MERGE)[0] == 422
    assert [side.ask("DELETE", f"{LEASES}/lead")[0] for side in both.sides] == [200, 200]


def test_events_are_written_counted_and_found(both):
    about = {"apiVersion": "v1", "kind": "ConfigMap", "name": "subject", "namespace": "default"}
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "subject.1"},
        "involvedObject": about,
        "reason": "Tried",
        "message": "Once",
        "type": "Warning",
        "count": 1,
        "source": {"component": "trait"},
    }

    def told(side):
        found = side.ask("GET", f"{EVENTS}?fieldSelector=involvedObject.name=subject")[1]["items"]
        return [{key: one[key] for key in event if key not in ("apiVersion", "kind", "metadata")} for one in found]

    again = {"count": 2, "message": "Twice"}
    for side in both.sides:
        assert side.ask("POST", EVENTS, event)[0] == 201
        assert side.ask("PATCH", f"{EVENTS}/subject.1", again, kind="application/strategic-merge-patch+json")[0] == 200
        elsewhere = {**event, "metadata": {"name": "b"}, "involvedObject": {**about, "namespace": "other"}}
        assert side.ask("POST", EVENTS, elsewhere)[0] == 422
    assert told(both.sides[0]) == told(both.sides[1]) and told(both.sides[0])[0]["count"] == 2


def test_a_quiet_watch_gets_a_bookmark_to_resume_from(both):
    path = CONFIGMAPS

    def last_event(side):
        start = side.ask("POST", path, config_map("first"))[1]["metadata"]["resourceVersion"]
        query = f"watch=true&allowWatchBookmarks=true&timeoutSeconds=4&resourceVersion={start}&labelSelector=no"
        with side.open("GET", f"{path}?{query}") as reply:
            side.ask("POST", path, config_map("passed-over"))
            return json.loads(list(reply)[-1])

    ours, theirs = bookmarks = [last_event(side) for side in both.sides]
    assert essence(ours) == essence(theirs) and ours["type"] == "BOOKMARK"
    both.ask("POST", path, config_map("new"))
    for side, bookmark in zip(both.sides, bookmarks):
        version = bookmark["object"]["metadata"]["resourceVersion"]
        with side.open("GET", f"{path}?watch=true&resourceVersion={version}") as reply:
            assert json.loads(reply.readline())["object"]["metadata"]["name"] == "new"


def test_a_bookmark_ends_a_streamed_list(both):
    """Of Drover alone: kube-apiserver streams lists only from a newer etcd than Debian's."""
    path = both.define(definition("Stream"))
    both.ask("POST", path, custom("Stream"))
    query = "watch=true&allowWatchBookmarks=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan"
    with both.sides[0].open("GET", f"{path}?{query}") as reply:
        first, second = (json.loads(reply.readline()) for _ in "ab")
    assert (first["type"], second["type"]) == ("ADDED", "BOOKMARK")
    assert second["object"]["metadata"]["annotations"] == {"k8s.io/initial-events-end": "true"}


def test_kubectl_applies_on_the_server(island, kubectl, tmp_path):
    def apply(manager, *flags, code=0, **data):
        (tmp_path / "map.json").write_text(json.dumps(config_map("shared", **data)))
        words = ["--server-side", f"--field-manager={manager}"] if manager else []
        return kubectl.run("apply", "-f", str(tmp_path / "map.json"), *words, *flags, code=code)

    # What kubectl applied on the client's side is its own still.
    apply("", a="1", gone="1")
    apply("kubectl", a="2")
    apply("other", b="1")
    assert island.get("configmap", "shared")["data"] == {"a": "2", "b": "1"}
    assert '.data.a is owned by "kubectl"' in apply("other", a="3", code=1).stderr
    apply("other", "--force-conflicts", a="3")
    assert island.get("configmap", "shared")["data"] == {"a": "3"}


def test_client_go_elects_one_leader_and_then_the_next(both, tmp_path):
    """Kubernetes' own controller manager is the client, with none of its controllers."""
    ours = both.sides[0]
    cluster = {"server": f"https://127.0.0.1:{ours.port}", "insecure-skip-tls-verify": True}
    settings = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": cluster}],
        "users": [{"name": "a", "user": {"token": ours.token}}],
    }
    (tmp_path / "config").write_text(json.dumps(settings))
    timing = ["--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=4s", "--leader-elect-retry-period=1s"]
    flags = [f"--kubeconfig={tmp_path}/config", "--secure-port=0", "--leader-elect-resource-namespace=default"]
    command = ours.host.inside(str(CONDA / "kube-controller-manager"), *flags, *timing, "--controllers=ttl-controller")

    def lease():
        return ours.ask("GET", f"{LEASES}/kube-controller-manager")[1].get("spec", {})

    with contextlib.ExitStack() as cleanup:

        def start():
            process = cleanup.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL))
            cleanup.callback(process.kill)
            return process

        leader = start()
        first = wait_for(lambda: lease().get("holderIdentity"), "a leader")
        start()
        wait_for(lambda: lease()["renewTime"] != lease()["acquireTime"], "a renewal")
        assert lease()["holderIdentity"] == first and leader.poll() is None
        leader.kill()
        wait_for(lambda: lease()["holderIdentity"] != first, "the next leader")
        assert lease()["leaseTransitions"] == 1
        announced = f"{EVENTS}?fieldSelector=involvedObject.name=kube-controller-manager"
        wait_for(lambda: len(ours.ask("GET", announced)[1]["items"]) == 2, "both to have said that they lead")
