"""OAM applications, on simulated nodes."""

import base64
import subprocess
import sys

import pytest
import yaml

from catalogs import add_catalog, entry, main_of, variables_of
from helpers import CORPUS, WAIT, names, namespace, needs_conda, needs_corpus, resource, workload
from kinds import OPEN, application, containerized, custom, definition, oam, readiness, scaler, use
from lab import ROOT
from lab.waiting import wait_for

MADE = "containerizedworkloads,manualscalertraits,routetraits,redisclusters,workloads,replicas,services,stacks,jobs"
SERVER = {"ports": [{"name": "http", "containerPort": 80}]}
SCOPE = oam("SchedulingScope", "eu", selector={"matchLabels": {"region": "eu"}})


def claim(kind="RedisCluster", **spec):
    spec = {"writeConnectionSecretToRef": {"name": "link"}, **spec}
    return {"apiVersion": "cache.crossplane.io/v1alpha1", "kind": kind, "metadata": {"name": "cache"}, "spec": spec}


def resource_class(name, labels, **spec):
    return {**resource("ResourceClass", name, **spec), "metadata": {"name": name, "labels": labels}}


def wait_until_it_says(server, words, kind="appconfig", name="app"):
    wait_for(lambda: words in readiness(server.get(kind, name)).get("message", ""), f"{name} to say {words!r}")


def set_ready(server, name):
    status = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    path = f"/apis/example.com/v1/namespaces/default/notes/{name}/status"
    server.api("PATCH", path, status, {"Content-Type": "application/merge-patch+json"}).checked()


def test_built_in_traits_are_in_the_workload_from_its_first_generation(island):
    traits = [
        oam("AutoscalerTrait", min=2, max=5, policies=[{"target": {"metric": "requests", "value": 10}}]),
        oam("RouteTrait", host="a.test"),
        oam("RouteTrait", host="b.test"),
        oam("PriorityTrait", priority=2, floor=1),
        oam("RolloutTrait", surge=2),
    ]
    island.apply(application(use(containerized("web", SERVER), *traits[1:], scaler(3))), flags=WAIT)
    made = island.get("workload", "web")
    assert made["metadata"]["generation"] == 1
    assert [made["spec"][key] for key in ("replicas", "priority", "floor", "rollout")] == [3, 2, 1, {"surge": 2}]
    assert [route["host"] for route in island.get("service", "web")["spec"]["routes"]] == ["a.test", "b.test"]
    assert readiness(island.get("routetrait", "web-route-2"))["status"] == "True"
    island.apply(application(use(containerized("web", SERVER), *traits[:2])))
    assert island.get("autoscaler", "web")["spec"]["max"] == 5 and island.get("prioritytraits") == []
    assert "priority" not in island.get("workload", "web")["spec"]


def test_the_types_of_workload(island):
    types = ("Server", "Worker", "core.oam.dev/v1alpha1.SingletonServer", "Task")
    island.apply(application(*(use(containerized(f"w{i}", SERVER, workloadType=one)) for i, one in enumerate(types))))
    assert names(island.get("services")) == {"w0", "w2"} and names(island.get("jobs")) == {"w3"}
    assert island.get("workload", "w2")["spec"]["atMost"] == 1


@pytest.mark.parametrize(
    "component, words",
    [
        (
            use(containerized("b", {"ports": [{"containerPort": 0}]})),
            "components[1].component.spec.containers[0].ports[0]",
        ),
        (use(containerized("b", {"image": "two words"})), "components[1].component.spec.containers[0].image"),
        (use(containerized("b"), scaler("many")), "components[1].traits[0].spec.replicaCount: expected a whole number"),
        (use(containerized("b"), custom("Note", size=1), custom("Note", "n2", size="x")), "traits[1].spec.size"),
        (use(containerized("b", workloadType="Singleton"), scaler(2)), "traits[0]: manualscalertrait/b-manualscaler"),
        (use(containerized("b"), oam("RouteTrait", host="a.test")), "only to a Server that has a port"),
        (use(containerized("b"), scaler(1), scaler(2)), "sets the same of"),
        (use(claim(), scaler(2)), "traits[0].kind: it applies to ContainerizedWorkload, and not to a RedisCluster"),
        (use(containerized("b"), resource("Quota", "q")), "it is no trait"),
        (use(workload("b")), "a component is a ContainerizedWorkload"),
        (use(containerized("a")), "another is called"),
        (use({**claim(), "metadata": {"name": "a"}}), "another is called"),
        (use({**containerized(), "metadata": {"name": 1}}), "components[1].component.metadata.name: expected"),
        (use(containerized("taken")), "workload/taken exists already"),
        ({"revisionName": "a-v1", "componentName": "a"}, "revisionName"),
    ],
)
def test_nothing_is_made_from_an_invalid_application(island, component, words):
    schema = {**OPEN, "properties": {"spec": {"type": "object", "properties": {"size": {"type": "integer"}}}}}
    island.apply(definition("Note", schema, subresources={"status": {}}), workload("taken", replicas=0), flags=WAIT)
    assert words in island.apply(application(use(containerized("a")), component), code=2).stderr
    assert names(island.get(f"appconfigs,notes,{MADE}")) == {"taken"}


def test_traits_come_in_their_order_and_the_status_says_what_it_waits_for(island):
    island.apply(definition("Note", subresources={"status": {}}))
    island.apply(application(use(containerized("web"), custom("Note", "first"), scaler(2), custom("Note", "second"))))
    wait_for(lambda: island.get("appconfig", "app")["status"]["workloads"][0]["ready"], "the workload")
    wait_until_it_says(island, "It waits for note/first")
    assert names(island.get("notes")) == {"first"} and island.get("workload", "web")["status"]["ready"] == 2
    set_ready(island, "first")
    wait_until_it_says(island, "It waits for note/second")
    set_ready(island, "second")
    wait_for(lambda: readiness(island.get("appconfig", "app"))["status"] == "True", "the application")


def test_components_parameters_and_shorthands(island):
    parameters = [{"name": "port", "required": True, "fieldPaths": ["spec.containers[0].env[0].value"]}]
    body = containerized(main={"env": [{"name": "PORT"}]})["spec"]
    component = oam("Component", "web", workload={"type": "service", "spec": body}, parameters=parameters)

    def app(*values):
        settings = [{"name": name, "value": value} for name, value in values]
        traits = [{"trait": {"name": "count", "properties": {"replicaCount": 2}}}]
        return application({"componentName": "web", "parameterValues": settings, "traits": traits})

    assert "It waits for component/web" in island.apply(app(("port", 80))).stderr
    island.apply(
        component,
        oam("WorkloadDefinition", "service", definitionRef={"name": "containerizedworkloads.core.oam.dev"}),
        oam("TraitDefinition", "count", definitionRef={"name": "manualscalertraits.core.oam.dev"}),
    )
    made = wait_for(lambda: island.get("workloads"), "the workload")[0]
    assert variables_of(made) == {"PORT": "80"} and made["spec"]["replicas"] == 2
    assert 'needs the parameter "port"' in island.apply(app(), code=2).stderr
    assert 'has no parameter "prot"' in island.apply(app(("prot", 1)), code=2).stderr
    body["containers"][0]["image"] = "other"
    island.apply(component)
    wait_for(lambda: main_of(island.get("workload", "web"))["image"] == "other", "the Component's change")


def test_scopes_place_and_sum_up(island):
    health, listing = oam("HealthScope", "all"), custom("Zone", "z")
    island.apply(
        definition("Zone"),
        oam("ScopeDefinition", "zones", definitionRef={"name": "zones.example.com"}, workloadRefsPath="spec.members"),
    )
    app = application(
        use(containerized("a"), scaler(3), scopes=[SCOPE, listing]), use(containerized("b")), scopes=[health]
    )
    island.apply(app, health, listing)
    assert island.get("workloads") == []
    island.apply(SCOPE)

    def summary():
        return island.get("healthscope", "all")["status"].get("scopeHealthCondition", {})

    wait_for(lambda: (summary().get("healthyWorkloads"), summary().get("healthStatus")) == (1, "UNHEALTHY"), "one")
    node = island.get("nodes")[1]["metadata"]["name"]
    island.run("label", f"node/{node}", "region=eu")
    wait_for(lambda: summary()["healthStatus"] == "HEALTHY", "both")
    assert {replica["spec"]["node"] for replica in island.get("replicas", "-l", "app=a")} == {node}
    assert [one["name"] for one in island.get("zone", "z")["spec"]["members"]] == ["a"]

    island.run("delete", "schedulingscope", "eu")
    wait_until_it_says(island, "schedulingscope/eu, which does not exist")
    assert island.get("workload", "a")["spec"]["placement"] == {"constraints": ["region==eu"]}
    island.run("delete", "appconfig", "app")
    wait_for(
        lambda: summary()["total"] == 0 and island.get("zone", "z")["spec"]["members"] == [], "the scopes to empty"
    )


def test_nothing_is_orphaned(island):
    web, other = use(containerized("web", SERVER), scaler(2)), use(containerized(), scaler(2))
    island.apply(application(web, use(claim()), other), flags=WAIT)
    kept = names(island.get("replicas", "-l", "app=app-main"))
    island.apply(application(other), flags=WAIT)
    wait_for(lambda: names(island.get(MADE)) == {"app-main", "app-main-manualscaler", *kept}, "the rest to go")
    assert names(island.get("secrets")) == {"cache.passwords"} and names(island.get("volumes")) == {"cache-volume"}

    island.apply(application(web, use(claim()), other))
    island.run("delete", "appconfig", "app", "--wait=false")
    island.stop(9)
    island.start()
    wait_for(lambda: island.get(MADE) == [], "all to go")


def test_a_claim_picks_its_class_and_a_custom_kind_can_be_one(island, tmp_path):
    queue = entry(options={"size": "1", "key": {"type": "password"}}, env={"SIZE": "${{ size }}", "KEY": "${{ key }}"})
    add_catalog(island, tmp_path, queue=queue)
    for node in island.get("nodes"):
        island.run("label", f"node/{node['metadata']['name']}", "region=eu")
    island.apply(SCOPE, application(use(claim(engineVersion="3.2")), scopes=[SCOPE]))
    wait_until_it_says(island, "no ResourceClass for RedisCluster with the labels region=eu")
    for region in ("us", "eu"):
        answers = {"image": region + ":${{ spec.engineVersion }}"}
        island.apply(resource_class(region, {"region": region}, claimKind="RedisCluster", entry="redis", set=answers))
    made = wait_for(lambda: island.get("workloads"), "the install")[0]
    assert main_of(made)["image"] == "eu:3.2" and made["spec"]["placement"] == {"constraints": ["region==eu"]}
    assert set(island.get("secret", "link")["data"]) == {"endpoint", "host", "port", "password", "url"}

    answers = {"size": "${{ spec.size }}"}
    island.apply(
        definition("Queue", subresources={"status": {}}),
        resource_class("queues", {"tier": "a"}, claimKind="Queue", entry="demo/queue", set=answers),
    )
    for size in (5, 6):
        wanted = custom("Queue", "q", size=size, classSelector={"matchLabels": {"tier": "a"}})
        wanted["spec"]["writeConnectionSecretToRef"] = {"name": "q-link"}
        island.apply(application(use(wanted), name="second"), flags=WAIT)
        assert variables_of(island.get("workload", "q"))["SIZE"] == str(size)
    data = island.get("secret", "q-link")["data"]
    assert (
        base64.b64decode(data["endpoint"]) == b"q" and data["key"] == island.get("secret", "q.passwords")["data"]["key"]
    )


def test_what_is_deleted_is_made_again_and_nothing_else_is_written_twice(island):
    scopes = oam("HealthScope", "all"), oam("NetworkScope", "net")
    app = application(use(containerized("web"), scopes=scopes), use(claim()))
    island.apply(*scopes, app, flags=WAIT)
    island.run("delete", "healthscope/all", "networkscope/net")
    island.apply(scopes[1])
    for name in ("web", "cache"):
        uid = island.get("workload", name)["metadata"]["uid"]
        island.run("delete", "workload", name)
        wait_for(
            lambda: [
                one
                for one in island.get("workloads", f"--field-selector=metadata.name={name}")
                if one["metadata"]["uid"] != uid
            ],
            f"another {name}",
        )
    target = {"apiVersion": "v1", "kind": "ContainerizedWorkload", "name": "web"}
    assert (
        "applies only to"
        in island.apply(oam("ManualScalerTrait", "t", replicaCount=1, workloadRef=target), code=2).stderr
    )


def test_owners_and_namespaces_wait_for_finalizers(island):
    island.apply(definition(), namespace("lab"))
    island.apply(custom(), flags=["-n", "lab"])
    owner = {"apiVersion": "example.com/v1", "kind": "Widget", "name": "w"}
    owner["uid"] = island.get("widget", "w", "-n", "lab")["metadata"]["uid"]
    held = {"ownerReferences": [owner], "finalizers": ["example.com/a"]}
    island.apply(
        custom(name="held", metadata=held),
        custom(name="owned", metadata={"ownerReferences": [owner]}),
        flags=["-n", "lab"],
    )
    island.run("delete", "widget", "w", "-n", "lab")
    island.run("delete", "namespace", "lab", "--wait=false")
    assert names(island.get("widgets", "-A")) == {"held"}
    path = "/apis/example.com/v1/namespaces/lab/widgets/held"
    island.api(
        "PATCH", path, {"metadata": {"finalizers": []}}, {"Content-Type": "application/merge-patch+json"}
    ).checked()
    wait_for(lambda: names(island.get("namespaces")) == {"default"}, "the namespace to go")
    assert "takes none" in island.apply({**workload(), "metadata": {"name": "a", "finalizers": ["a/b"]}}, code=2).stderr


@needs_conda
def test_the_examples_controller_serves_its_trait(kubectl):
    folder = ROOT / "examples/oam"
    kubectl("apply", "-f", str(folder / "banner-trait.yaml"))
    kubectl("label", "nodes", "--all", "tier=front")
    scope, app = yaml.safe_load_all((folder / "application.yaml").read_text())
    banner = custom("BannerTrait", "banner")
    app["spec"]["components"][0]["traits"].append(banner)
    command = kubectl.server.inside(sys.executable, str(folder / "banner_controller.py"))
    with subprocess.Popen(command, env=kubectl.environment) as controller:
        try:
            for text in ("Open", "Closed"):
                banner["spec"]["text"] = text
                kubectl.apply(scope, app)
                kubectl("wait", "appconfig/shop", "--for=condition=Ready", "--timeout=60s")
                assert kubectl.get("configmap", "banner")["data"] == {"banner": f"shop-web: {text}"}
            kubectl("delete", "appconfig", "shop")
            assert kubectl.get("configmaps,bannertraits") == [] and controller.poll() is None
        finally:
            controller.kill()


EXAMPLES = {
    "containerized-workload": "",
    "typed-component": "",
    "webhook-enabled": "",
    "component-versioning/sample_*": "",
    "component-versioning/component-mutable-app.yaml component-versioning/sample_component.yaml": "",
    "component-versioning/definition.yaml": "",
    "component-versioning/[sv]*ning-demo-app.yaml component-versioning/sample_component.yaml": '"SimpleRolloutTrait"',
    "data-passing": "OutputStore",
    "dependency": "",
    "flight-tracker/components flight-tracker/definitions": "",
    "flight-tracker": 'traits[0].trait.kind: unknown kind "Ingress"',
    "../crds": "built in",
    "../../sketch-pr1132": "",
}


@needs_corpus
@pytest.mark.parametrize("patterns", EXAMPLES)
def test_each_example_of_the_corpus_is_accepted_or_refused_for_a_true_reason(island, patterns):
    folder = CORPUS / "oam/oam-kubernetes-runtime/examples"
    words = [word for pattern in patterns.split() for path in folder.glob(pattern) for word in ("-f", str(path))]
    said = island.run("apply", *words, code=2 if EXAMPLES[patterns] else 0)
    assert EXAMPLES[patterns] in said.stderr
    for app in island.get("appconfigs"):
        assert app["status"]["workloads"]
