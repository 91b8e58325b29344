"""The resource API, over its socket."""

import json
import socket

import pytest

from helpers import CONFIGMAPS, WAIT, WORKLOADS, config_map, name_of, names, workload
from lab import http


def labelled(name, **labels):
    document = config_map(name)
    document["metadata"]["labels"] = labels
    return document


def version_of(resource):
    return int(resource["metadata"]["resourceVersion"])


def test_create_get_update_patch_and_delete(simulated):
    created = simulated.api("POST", CONFIGMAPS, config_map("m", a="1", b="2"))
    assert created.status == 201 and created.json() == simulated.api("GET", f"{CONFIGMAPS}/m").json()
    assert simulated.api("POST", CONFIGMAPS, config_map("m")).json()["reason"] == "AlreadyExists"

    edited = {**created.json(), "data": {"a": "new", "b": "2"}}
    updated = simulated.api("PUT", f"{CONFIGMAPS}/m", edited).json()
    # The audit log's entries for the two POSTs have taken a version each.
    assert version_of(updated) == version_of(edited) + 3 and updated["metadata"]["generation"] == 2
    stale = simulated.api("PUT", f"{CONFIGMAPS}/m", edited)
    assert (stale.status, stale.json()["reason"]) == (409, "Conflict")

    assert simulated.api("PATCH", f"{CONFIGMAPS}/m", {"data": {"b": None, "c": "3"}}).json()["data"] == {
        "a": "new",
        "c": "3",
    }
    assert simulated.api("DELETE", f"{CONFIGMAPS}/m", {"preconditions": {"uid": "other"}}).status == 409
    assert simulated.api("DELETE", f"{CONFIGMAPS}/m").status == 200
    assert simulated.api("GET", f"{CONFIGMAPS}/m").json()["reason"] == "NotFound"


def test_a_dry_run_answers_as_the_write_would_and_changes_nothing(simulated):
    kept = simulated.api("POST", CONFIGMAPS, config_map("kept", a="1")).json()
    before = simulated.api("GET", CONFIGMAPS).json()
    assert simulated.api("POST", f"{CONFIGMAPS}?dryRun=All", config_map("new")).status == 201
    assert simulated.api("PATCH", f"{CONFIGMAPS}/kept?dryRun=All", {"data": {"a": "2"}}).json()["data"] == {"a": "2"}
    assert simulated.api("DELETE", f"{CONFIGMAPS}/kept", {"dryRun": ["All"]}).status == 200
    assert simulated.api("GET", CONFIGMAPS).json() == before
    assert 'did you mean "dryRun"' in simulated.api("DELETE", f"{CONFIGMAPS}/kept?dryrun=All").json()["message"]
    assert simulated.api("GET", CONFIGMAPS).json()["items"] == [kept]


@pytest.mark.parametrize(
    "query, expected",
    [
        ("labelSelector=tier%3Dfront", {"a"}),
        ("labelSelector=tier!%3Dfront", {"b", "c"}),
        ("labelSelector=!tier", {"c"}),
        ("labelSelector=tier+in+(front,back),env", {"a"}),
        ("fieldSelector=metadata.name!%3Da", {"b", "c"}),
    ],
)
def test_lists_take_selectors(simulated, query, expected):
    simulated.apply(labelled("a", tier="front", env="x"), labelled("b", tier="back"), labelled("c"))
    assert names(simulated.api("GET", f"{CONFIGMAPS}?{query}").json()["items"]) == expected


def test_a_watch_resumes_from_a_version_and_follows_a_selector(simulated):
    start = version_of(simulated.api("POST", CONFIGMAPS, labelled("early", seen="yes")).json())
    simulated.api("POST", CONFIGMAPS, labelled("m", seen="yes"))
    with http.send(
        simulated.socket, "GET", f"{CONFIGMAPS}?watch=true&resourceVersion={start}&labelSelector=seen"
    ) as watch:
        simulated.api("PATCH", f"{CONFIGMAPS}/m", {"data": {"a": "1"}})
        simulated.api("PATCH", f"{CONFIGMAPS}/m", {"metadata": {"labels": None}})
        simulated.api("DELETE", f"{CONFIGMAPS}/m")
        simulated.api("DELETE", f"{CONFIGMAPS}/early")
        events = [json.loads(watch.readline()) for _ in range(4)]
    # Each request takes two versions: one for its change, and one for its entry in the audit log.
    assert [(event["type"], name_of(event["object"]), version_of(event["object"]) - start) for event in events] == [
        ("ADDED", "m", 2),
        ("MODIFIED", "m", 4),
        ("DELETED", "m", 6),
        ("DELETED", "early", 10),
    ]


def test_a_watch_from_before_a_restart_is_told_to_list_again(simulated):
    simulated.apply(config_map("a"), config_map("b"))
    latest = version_of(simulated.get("configmap", "b"))
    simulated.stop()
    simulated.start()
    event = simulated.api("GET", f"{CONFIGMAPS}?watch=true&resourceVersion={latest - 1}").json()
    assert (event["type"], event["object"]["code"]) == ("ERROR", 410)
    assert version_of(simulated.api("POST", CONFIGMAPS, config_map("c")).json()) > latest


def test_what_is_owned_goes_with_its_last_owner(simulated):
    def owned(name, *owners):
        document = config_map(name)
        document["metadata"]["ownerReferences"] = [
            {"apiVersion": o["apiVersion"], "kind": o["kind"], "name": name_of(o), "uid": o["metadata"]["uid"]}
            for o in owners
        ]
        return simulated.api("POST", CONFIGMAPS, document).checked().json()

    simulated.apply(workload(), flags=WAIT)
    web, other = simulated.get("workload", "web"), owned("other")
    owned("grandchild", owned("child", web))
    owned("shared", web, other)
    simulated.run("delete", "workload", "web")
    assert names(simulated.get("configmaps,replicas,revisions")) == {"other", "shared"}


@pytest.mark.parametrize(
    "method, target, body, headers, status, words",
    [
        ("POST", CONFIGMAPS, b"{broken", {}, 400, "not valid JSON"),
        ("POST", CONFIGMAPS, b"[" * 100_000, {}, 400, "nests deeper"),
        ("POST", CONFIGMAPS, b"", {"Content-Length": str(1 << 30)}, 413, "limit of 32 MiB"),
        ("POST", CONFIGMAPS, workload(), {}, 422, 'must be "v1"'),
        (
            "POST",
            "/api/v1/namespaces/other/configmaps",
            {**config_map("m"), "metadata": {"name": "m", "namespace": "default"}},
            {},
            400,
            "as the path says",
        ),
        ("POST", "/apis/drover.dev/v1/namespaces/default/replicas", {}, {}, 405, "Drover makes each Replica itself"),
        ("PATCH", "/api/v1/namespaces/default", b"[]", {"Content-Type": "text/plain"}, 415, "merge-patch"),
        ("PATCH", "/api/v1/namespaces/default", {"metadata": {"name": "other"}}, {}, 422, "cannot be changed"),
        ("DELETE", "/api/v1/namespaces/default", None, {}, 403, "cannot be deleted"),
        ("DELETE", CONFIGMAPS, None, {}, 405, "does not take"),
        ("GET", f"{WORKLOADS}?fieldSelector=spec.flor%3D1", None, {}, 400, 'did you mean "floor"'),
        ("GET", f"{WORKLOADS}?watch=maybe", None, {}, 400, "true or false"),
        ("GET", "/apis/drover.dev/v1/gadgets", None, {}, 404, "nothing is served"),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_a_bad_request_gets_a_status_that_says_why(simulated, method, target, body, headers, status, words):
    reply = simulated.api(method, target, body, headers)
    assert (reply.status, reply.json()["kind"]) == (status, "Status")
    assert words in reply.json()["message"]


def test_one_connection_serves_several_requests_and_garbage_is_answered(simulated):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(simulated.socket))
        connection.sendall(b"GET /healthz HTTP/1.1\r\n\r\n" * 2 + b"\x16\x03 nonsense\r\n\r\n")
        replies = connection.makefile("rb").read()
    assert replies.count(b"HTTP/1.1 200 OK") == 2 and b"HTTP/1.1 400" in replies


def test_discovery_names_each_kind(simulated):
    group = simulated.api("GET", "/apis").json()["groups"][0]["preferredVersion"]["groupVersion"]
    kinds = {
        entry["kind"]
        for path in ("/api/v1", f"/apis/{group}")
        for entry in simulated.api("GET", path).json()["resources"]
        if "/" not in entry["name"]
    }
    ours = "Node Workload Batch Replica Revision ScaleRequest Network ClusterNetwork Service Volume Quota Token"
    ours += " Sync Notifier"
    assert kinds == {
        "Namespace",
        "Secret",
        "ConfigMap",
        "Event",
        "Job",
        "Autoscaler",
        "Stack",
        "Catalog",
        "CatalogEntry",
        "ResourceClass",
        "IdentityProvider",
        "Upload",
        "User",
        "BackupTarget",
        "VolumeTransfer",
        "Server",
        *ours.split(),
    }
