"""What OAM components pass to each other, and their revisions."""

import json

import pytest

from catalogs import variables_of
from helpers import CORPUS, WAIT, names, needs_corpus, shell, wait_until_settled
from kinds import application, containerized, custom, definition, oam, readiness, scaler, use
from lab.waiting import wait_for

MERGE = {"Content-Type": "application/merge-patch+json"}
ADDRESS = "spec.containers[0].env[0].value"


def gives(name, path, *conditions):
    return {"dataOutputs": [{"name": name, "fieldPath": path, "conditions": list(conditions)}]}


def takes(name, *paths):
    return {"dataInputs": [{"valueFrom": {"dataOutputName": name}, "toFieldPaths": list(paths)}]}


def set_status(server, name, plural="notes", **status):
    server.api("PATCH", f"/apis/example.com/v1/namespaces/default/{plural}/{name}", {"status": status}, MERGE).checked()


def reasons(server, name="app"):
    status = server.get("appconfig", name).get("status", {})
    return [one["reason"] for one in status.get("dependency", {}).get("unsatisfied", [])]


def component(word):
    body = containerized(main={"env": [{"name": "WORD", "value": word}]})
    return oam("Component", "web", workload=body)


def test_a_container_starts_with_the_value_once_its_conditions_hold(drover):
    is_running = {"op": "eq", "value": "running", "fieldPath": "status.state"}
    database = {**use(custom("Note", "database")), **gives("address", "status.address", is_running, {"op": "notEmpty"})}
    web = {**use(containerized("web", {"env": [{"name": "DATABASE"}]})), **takes("address", ADDRESS)}
    drover.apply(definition("Note"))
    try:
        drover.apply(application(web, database))
        wait_for(lambda: reasons(drover) == ['status.state of note/database is not "running"'], "the first reason")
        set_status(drover, "database", state="running")
        wait_for(lambda: reasons(drover) == ["status.address of note/database is empty"], "the second reason")
        assert drover.get("workloads") == [] and readiness(drover.get("appconfig", "app"))["status"] == "False"

        set_status(drover, "database", address="db: $(HOME) 5432")
        wait_for(lambda: readiness(drover.get("appconfig", "app"))["status"] == "True", "the application")
        assert shell(drover, "web", 'echo "$DATABASE"') == "db: $(HOME) 5432\n" and reasons(drover) == []

        # What runs is left as it is while the output has no value, and follows it afterwards.
        set_status(drover, "database", state="moving", address="elsewhere")
        wait_for(lambda: reasons(drover), "the output to be withdrawn")
        assert variables_of(drover.get("workload", "web")) != {"DATABASE": "elsewhere"}
        set_status(drover, "database", state="running")
        wait_for(lambda: variables_of(drover.get("workload", "web")) == {"DATABASE": "elsewhere"}, "the new value")
    finally:
        drover.attempt("delete", "appconfig", "app")
        drover.attempt("delete", "crd", "notes.example.com")


def test_a_trait_takes_an_input(island):
    island.apply(definition("Note"))
    sized = {"trait": scaler(1), **takes("count", "spec.replicaCount")}
    island.apply(
        application({**use(custom("Note", "plan")), **gives("count", "status.count")}, use(containerized("web"), sized))
    )
    wait_for(lambda: reasons(island), "the trait to wait")
    set_status(island, "plan", count=3)
    wait_until_settled(island, "web", 3)


@pytest.mark.parametrize(
    "first, second, words",
    [
        ({}, takes("x"), 'no component or trait has the output "x"'),
        (gives("x", "spec.a"), gives("x", "spec.a"), 'another output is called "x" too'),
        ({**gives("x", "spec.a"), **takes("y")}, {**gives("y", "spec.a"), **takes("x")}, "wait for each other"),
        (gives("x", "spec.a", {"op": "like"}), {}, "dataOutputs[0].conditions[0].op"),
        (gives("x", "spec.a["), {}, "dataOutputs[0].fieldPath"),
    ],
)
def test_a_flow_that_cannot_work_is_refused(island, first, second, words):
    both = application({**use(containerized("a")), **first}, {**use(containerized("b")), **second})
    assert words in island.apply(both, code=2).stderr
    assert island.get("appconfigs,workloads") == []


@needs_corpus
@pytest.mark.parametrize("example", ["demo-with-conditions.yaml", "demo-with-valuefrom.yaml"])
def test_the_runtimes_own_examples_run(island, example):
    folder = "oam/oam-kubernetes-runtime/examples/dependency"
    island.run("apply", "-f", str(CORPUS / folder / "definition.yaml"))
    island.run("apply", "-f", str(CORPUS.with_name("corpus-2") / folder / example))
    wait_for(lambda: reasons(island, "example-appconfig"), "the sink to wait")
    assert names(island.get("foo")) == {"source"}
    set_status(island, "source", "foo", state="running")
    wait_for(lambda: "sink" in names(island.get("foo")), "the sink")
    assert island.get("foo", "sink")["spec"] == {"key": "test-value"}


def test_an_application_stays_on_the_revision_that_it_names(drover):
    for word in ("one", "one", "two"):
        drover.apply(component(word))
    assert names(drover.get("componentrevisions")) == {"web-v1", "web-v2"}
    assert drover.get("component", "web")["status"]["latestRevision"] == {"name": "web-v2", "revision": 2}
    drover.apply(application({"revisionName": "web-v1"}), flags=WAIT)
    assert shell(drover, "web", "echo $WORD") == "one\n"

    for number in range(14):
        drover.apply(component(f"word-{number}"))
    assert names(drover.get("componentrevisions")) == {"web-v1", *(f"web-v{number}" for number in range(7, 17))}
    assert drover.get("workload", "web")["metadata"]["generation"] == 1

    drover.apply(application({"componentName": "web"}), flags=WAIT)
    wait_until_settled(drover, "web", 1)
    assert shell(drover, "web", "echo $WORD") == "word-13\n"
    drover.run("delete", "appconfig", "app")
    drover.run("delete", "component", "web")
    assert drover.get("componentrevisions") == []


def test_a_trait_that_rolls_out_gets_a_workload_for_each_revision(island):
    trait = oam("TraitDefinition", "notes.example.com", definitionRef={"name": "notes.example.com"})
    trait["spec"].update(revisionEnabled=True, workloadRefPath="spec.workloadRef")
    island.apply(definition("Note"), trait, component("one"))
    island.apply(application({"componentName": "web", "traits": [{"trait": custom("Note", "roll")}]}), flags=WAIT)
    assert names(island.get("workloads")) == {"web-v1"}

    island.apply(component("two"))
    wait_for(lambda: island.get("note", "roll")["spec"]["workloadRef"]["name"] == "web-v2", "the trait to move on")
    assert {one["metadata"]["name"]: variables_of(one)["WORD"] for one in island.get("workloads")} == {
        "web-v1": "one",
        "web-v2": "two",
    }
    assert "web-v1" in json.dumps(island.get("appconfig", "app")["status"]["historyWorkloads"])

    # The trait's controller removes the earlier one when it has done.
    island.run("delete", "containerizedworkload", "web-v1")
    wait_for(lambda: "historyWorkloads" not in island.get("appconfig", "app")["status"], "the history to be empty")
    assert names(island.get("workloads")) == {"web-v2"}
