"""The same requests go to Drover and to a real kube-apiserver, whose answers must agree."""

import json

import pytest
import yaml

from helpers import needs_conda
from kinds import OPEN, custom, definition
from lab.waiting import wait_for
from side_by_side import DEFINITIONS, JSON_PATCH, MERGE, both_servers, essence

pytestmark = [needs_conda, pytest.mark.xdist_group("kube-apiserver")]

SCHEMA = yaml.safe_load(
    """
type: object
properties:
  spec:
    type: object
    required: [size]
    properties:
      size: {type: integer, minimum: 1, maximum: 10}
      ratio: {type: number, multipleOf: 0.5, minimum: 0, exclusiveMinimum: true}
      colour: {type: string, enum: [red, blue], default: red}
      code: {type: string, pattern: '^[a-z]+$', maxLength: 4}
      when: {type: string, format: date-time}
      port: {x-kubernetes-int-or-string: true}
      maybe: {type: string, nullable: true}
      tags: {type: array, maxItems: 3, items: {type: string}, x-kubernetes-list-type: set}
      rules:
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: integer, default: 1}}}
      limits: {type: object, additionalProperties: {type: integer}}
      free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: object}}}
  status: {type: object, properties: {count: {type: integer}, selector: {type: string}}}
"""
)
SCALE = {
    "specReplicasPath": ".spec.size",
    "statusReplicasPath": ".status.count",
    "labelSelectorPath": ".status.selector",
}
COLUMNS = [
    {"name": "Size", "type": "integer", "jsonPath": ".spec.size"},
    {"name": "Weight", "type": "string", "jsonPath": '.spec.rules[?(@.name=="b")].weight', "priority": 1},
    {"name": "Code", "type": "string", "jsonPath": ".spec.code"},
]


@pytest.fixture(scope="module")
def both():
    with both_servers() as servers:
        yield servers


def full_definition(kind):
    return definition(kind, SCHEMA, subresources={"status": {}, "scale": SCALE}, additionalPrinterColumns=COLUMNS)


def test_validation_pruning_and_defaults(both):
    path = both.define(full_definition("Check")) + "?dryRun=All"
    good = {"ratio": 1.5, "port": "http", "maybe": None, "code": None, "rules": [{"name": "a"}], "limits": {"a": 1}}
    made = both.ask("POST", path.split("?")[0], custom("Check", "good", size=1, **good))[1]
    assert made["spec"]["colour"] == "red" and made["spec"]["rules"] == [{"name": "a", "weight": 1}]
    for bad in yaml.safe_load(
        """[{size: 11}, {size: 0}, {size: a}, {size: null}, {ratio: 0}, {ratio: 0.3}, {colour: green}, {code: A},
        {code: abcde}, {when: today}, {tags: [a, a]}, {tags: [a, b, c, d]}, {tags: [1]}, {rules: [{}]},
        {rules: [{name: a}, {name: a}]}, {limits: {a: b}}, {size: 11, colour: green}]"""
    ):
        assert both.ask("POST", path, custom("Check", **{"size": 1, **bad}))[0] == 422
    for name, mode, status in (("a", "Strict", 400), ("b", "Warn", 201), ("c", "Ignore", 201), ("d", "", 201)):
        unknown = custom("Check", name, size=1, extra=1, free={"any": {"thing": 1}, "known": {"not": 1}})
        assert both.ask("POST", path.replace("dryRun=All", f"fieldValidation={mode}"), unknown)[0] == status
    assert both.ask("POST", path, custom("Check", "Bad_Name", size=1))[0] == 422
    misdirected = {**custom("Check", size=1), "apiVersion": "example.com/v2"}
    assert [side.ask("POST", path, misdirected)[0] for side in both.sides] == [400, 400]
    assert both.ask("POST", path.replace("default", "nowhere"), custom("Check", size=1))[0] == 404


def test_updates_status_and_scale(both):
    path = both.define(full_definition("Change"))
    one = f"{path}/w"
    first = {**custom("Change", size=1, rules=[{"name": "b", "weight": 7}]), "status": {"count": 9}}

    def latest(side, **changes):
        return {**side.ask("GET", one)[1], **changes}

    assert "status" not in both.ask("POST", path, first)[1]
    assert [both.ask("POST", path, first)[0], both.ask("GET", f"{path}/none")[0]] == [409, 404]
    stale = {side: latest(side) for side in both.sides}
    both.ask("PUT", one, lambda side: latest(side, spec={"size": 2}, status={"count": 1}))
    assert [both.ask("PUT", one, stale.get)[0], both.ask("PUT", one, first)[0]] == [409, 422]
    both.ask(
        "PUT", f"{one}/status", lambda side: latest(side, spec={"size": 3}, status={"count": 2, "selector": "a=b"})
    )
    assert both.ask("PATCH", f"{one}/status", {"status": {"count": "a"}}, kind=MERGE)[0] == 422
    both.ask("PATCH", one, {"metadata": {"labels": {"a": "b"}}, "spec": {"rules": first["spec"]["rules"]}}, kind=MERGE)
    both.ask("PATCH", one, [{"op": "copy", "from": "/spec/colour", "path": "/spec/code"}], kind=JSON_PATCH)
    both.ask("PATCH", one, [{"op": "add", "path": "/spec/rules/-", "value": {"name": "c"}}], kind=JSON_PATCH)
    assert both.ask("PATCH", one, [{"op": "test", "path": "/spec/size", "value": 9}], kind=JSON_PATCH)[0] == 422
    both.ask("GET", f"{one}/scale")
    both.ask("PATCH", f"{one}/scale", {"spec": {"replicas": 5}}, kind=MERGE)
    assert both.ask("PATCH", f"{one}/scale", {"spec": {"replicas": 50}}, kind=MERGE)[0] == 422
    assert both.ask("GET", one)[1]["metadata"]["generation"] == 6
    table = both.ask("GET", path, accept="application/json;as=Table;v=v1;g=meta.k8s.io")[1]
    assert table["rows"][0]["cells"] == ["w", 5, "7", "red"]
    for query in (
        "labelSelector=a+in+(b)",
        "labelSelector=!a",
        "fieldSelector=metadata.name=w",
        "fieldSelector=spec.size=5",
    ):
        both.ask("GET", f"{path}?{query}")
    assert [both.ask("DELETE", one)[0] for _ in "ab"] == [200, 404]


def test_finalizers_hold_an_object_and_its_definition(both):
    path = both.define(definition("Hold", scope="Cluster"))
    both.ask("POST", path, custom("Hold", metadata={"finalizers": ["example.com/a"]}))
    assert [side.ask("DELETE", f"{path}/w")[0] for side in both.sides] == [200, 200]
    assert "deletionTimestamp" in both.ask("GET", f"{path}/w")[1]["metadata"]
    more = {"metadata": {"finalizers": ["example.com/a", "example.com/b"]}}
    assert both.ask("PATCH", f"{path}/w", more, kind=MERGE)[0] == 422
    assert all(side.ask("DELETE", f"{DEFINITIONS}/holds.example.com")[0] < 300 for side in both.sides)
    both.ask("PATCH", f"{path}/w", {"metadata": {"finalizers": None}}, kind=MERGE)
    both.eventually(f"{DEFINITIONS}/holds.example.com", 404)
    both.eventually(path, 404)


def test_versions_and_discovery(both):
    document = full_definition("Twin")
    document["spec"]["names"].update(shortNames=["tw"], categories=["pairs"])
    document["spec"]["versions"].append(
        {"name": "v2", "served": True, "storage": False, "schema": {"openAPIV3Schema": OPEN}}
    )
    path = both.define(document)
    both.ask("POST", path, custom("Twin", size=1))
    assert both.ask("GET", path.replace("v1", "v2"))[1]["items"][0]["apiVersion"] == "example.com/v2"

    def listed(side):
        found = side.ask("GET", "/apis/example.com/v1")[1]["resources"]
        kept = [
            {**one, "verbs": set(one["verbs"]), "storageVersionHash": ""} for one in found if "twins" in one["name"]
        ]
        return sorted(kept, key=lambda one: one["name"])

    wait_for(lambda: listed(both.sides[1]), "discovery")
    assert listed(both.sides[0]) == listed(both.sides[1])
    both.ask("GET", "/apis/example.com")


def test_bad_definitions_are_refused(both):
    for schema in (
        {"type": "string"},
        {"type": "object", "properties": {"a": {}}},
        {**OPEN, "properties": {"a": {"type": "array"}}},
        {**OPEN, "properties": {"a": {"type": "integer", "default": "x"}}},
    ):
        assert [side.ask("POST", DEFINITIONS, definition("Bad", schema))[0] for side in both.sides] == [422, 422]
    assert both.ask("POST", DEFINITIONS, {**definition("Bad"), "metadata": {"name": "other"}})[0] == 422


def test_watches_resume_and_expire(both):
    path = both.define(definition("Seen"))
    starts = {side: side.ask("GET", path)[1]["metadata"]["resourceVersion"] for side in both.sides}
    both.ask("POST", path, custom("Seen", metadata={"labels": {"a": "b"}}))
    for patch in (
        {"spec": {"n": 1}},
        {"metadata": {"labels": None}},
        {"spec": {"n": 2}},
        {"metadata": {"labels": {"a": "b"}}},
    ):
        both.ask("PATCH", f"{path}/w", patch, kind=MERGE)
    both.ask("DELETE", path)

    def events(side, version, count):
        with side.open("GET", f"{path}?watch=true&labelSelector=a&resourceVersion={version}") as reply:
            return [reply.status, *(essence(json.loads(reply.readline())) for _ in range(count))]

    ours, theirs = (events(side, starts[side], 5) for side in both.sides)
    assert ours == theirs and [one["type"] for one in ours[1:]] == ["ADDED", "MODIFIED", "DELETED", "ADDED", "DELETED"]

    # Drover keeps the latest 10,000 changes.
    for batch in range(3):
        many = [custom("Seen", f"w{batch}-{i}") for i in range(6000)]
        assert both.sides[0].ask("POST", "/apis/drover.dev/v1/apply", {"items": many})[0] == 200
    ours, theirs = (events(side, 1, 1) for side in both.sides)
    assert (
        ours == theirs == [200, {"type": "ERROR", "object": {"status": "Failure", "reason": "Expired", "faults": []}}]
    )
