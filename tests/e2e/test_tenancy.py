"""What a project token writes binds only its own namespace, with a Quota or without."""

import json
import subprocess

import pytest

from helpers import WAIT, config_map, container, env, names, namespace, only, resource, shell, wait_for_why
from helpers import wait_until_settled, workload
from lab.drover import BINARY, Drover
from lab.hook import Hook
from lab.network import Host
from lab.waiting import wait_for

ADDRESS = "127.0.0.1:7460"


class Holder:
    """The command line of someone who has a token, on the server's host."""

    def __init__(self, server, role, ns=None, address=ADDRESS):
        self.server = server
        self.flags = ["--namespace", ns] if ns else []
        self.token = server.token(role, *self.flags)
        self.environment = {**server.environment, "DROVER_HOST": address, "DROVER_TOKEN": self.token}

    def run(self, *words, stdin="", code=0):
        """With no `code`, it must fail in any way."""
        command = self.server.inside(str(BINARY), *words, *self.flags)
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=self.environment, timeout=120)
        assert done.returncode == code or (code is None and done.returncode != 0), done.stdout + done.stderr
        return done

    def apply(self, *documents, flags=(), code=0):
        return self.run("apply", "-f", "-", *flags, stdin="\n---\n".join(map(json.dumps, documents)), code=code)

    def refusal_of(self, *documents):
        return self.apply(*documents, code=None).stderr


@pytest.fixture
def server():
    """One simulated node, and the namespace `shop`, which has no Quota."""
    with Host() as host, Drover(flags=["--simulate", "1", "--listen", ADDRESS], host=host) as running:
        running.wait_for_nodes(1)
        running.apply(namespace("shop"))
        yield running


@pytest.fixture
def project(server):
    return Holder(server, "project", "shop")


def set_quota(server, **spec):
    server.apply(resource("Quota", "shop", **spec), flags=["-n", "shop"])


def filling(server, name, **spec):
    """A workload whose one replica takes all of the node's CPU."""
    cpu = only(server.get("nodes"))["status"]["allocatable"]["cpu"]
    return workload(name, [container(resources={"requests": {"cpu": cpu}})], **spec)


def placed(server, ns):
    return [replica for replica in server.get("replicas", "-n", ns) if replica["spec"].get("node")]


def warnings_of(server, reason):
    return [event["message"] for event in server.get("events", "-n", "shop") if event["reason"] == reason]


def test_a_project_gives_no_priority_better_than_the_default_by_any_door(server, project):
    server.apply(filling(server, "production"), flags=WAIT)
    production = names(placed(server, "default"))
    too_good = "0 is better than the 5 that a project token may give"
    assert f"spec.priority: {too_good}" in project.refusal_of(filling(server, "greedy", priority=0))
    job = resource("Job", "greedy", priority=0, template={"containers": [container()]})
    assert too_good in project.refusal_of(job)

    project.apply(filling(server, "modest", replicas=0, priority=5))
    assert too_good in project.run("scale", "-f", "app==modest", *env("PRIORITY=0"), "-n", "1", code=1).stderr
    # Nor does it multiply what an admin has put into its namespace.
    server.apply(filling(server, "favoured", replicas=0, priority=0), flags=["-n", "shop"])
    assert too_good in project.run("scale", "favoured", "--to", "1", code=None).stderr
    assert too_good in project.run("scale", "-f", "app==favoured", "-n", "1", code=1).stderr
    policy = {"webhook": {"url": "http://scaler.invalid/"}}
    assert too_good in project.refusal_of(resource("Autoscaler", "a", workload="favoured", max=9, policies=[policy]))
    assert names(placed(server, "default")) == production

    set_quota(server, bestPriority=1)
    project.apply(filling(server, "greedy", priority=1), flags=WAIT)
    assert placed(server, "default") == []


def test_a_projects_floor_holds_only_against_its_own_work_unless_it_is_allowed_more(server, project):
    held = filling(server, "held", floor=1, priority=9)
    assert "allow.floors" in project.apply(held, flags=WAIT).stderr
    project.apply(filling(server, "sibling"))
    wait_for(lambda: "floor" in project.run("why", "sibling").stdout, "the floor to hold within the namespace")
    project.run("delete", "workload", "sibling")

    set_quota(server, allow={"floors": True})
    server.apply(filling(server, "production"))
    wait_for_why(server, "production", "floor")
    server.run("delete", "quota", "shop", "-n", "shop")
    wait_until_settled(server, "production", 1)
    assert placed(server, "shop") == []


def test_an_admin_takes_a_projects_workload_over_only_by_applying_all_of_it(server, project):
    def is_the_projects():
        return server.get("workload", "held", "-n", "shop")["metadata"].get("byProject", False)

    held = filling(server, "held", floor=1, priority=9)
    project.apply({**held, "metadata": {"name": "held", "byProject": False}}, flags=WAIT)
    server.run("scale", "held", "--to", "1", "--namespace", "shop")
    assert is_the_projects()
    server.apply(held, flags=["-n", "shop"])
    assert not is_the_projects()
    server.apply(filling(server, "production"))
    wait_for_why(server, "production", "floor")

    # So is one handed over that a project wrote under an earlier release.
    server.run("patch", "workload", "held", "-n", "shop", "-p", '{"metadata": {"byProject": true}}')
    wait_until_settled(server, "production", 1)


def test_a_projects_affinity_binds_only_its_own_namespace(server, project):
    project.apply(workload("loner", placement={"affinity": ["app!=*"]}), flags=WAIT)
    server.apply(workload("production"), flags=[*WAIT, "--timeout", "30s"])
    project.apply(workload("sibling"))
    wait_for(lambda: "loner" in project.run("why", "sibling").stdout, "the rule to hold within the namespace")

    set_quota(server, allow={"affinity": True})
    server.apply(workload("later"))
    wait_for_why(server, "later", "loner")


def test_a_project_stops_within_the_time_that_its_quota_allows(server, project):
    too_long = "a project's may take 2m"
    for slow in (
        workload(stop={"wait": "1h"}),
        workload(stop={"wait": "70s", "timeout": "70s"}),
        workload(containers=[container(docker={"StopTimeout": -1})]),
        resource("Job", "slow", stop={"timeout": "3m"}, template={"containers": [container()]}),
    ):
        assert too_long in project.refusal_of(slow)

    set_quota(server, maxStopTime="2h")
    project.apply(filling(server, "slow", stop={"wait": "1h"}), flags=WAIT)
    assert "may take 2h" in project.run("scale", "-f", "app==slow", *env("WAIT_TIME=99999"), "-n", "-1", code=1).stderr
    # What was written under a longer time is held to today's.
    set_quota(server, maxStopTime="1s")
    server.apply(filling(server, "production", priority=1, stop={"wait": "1h"}), flags=[*WAIT, "--timeout", "60s"])


def test_a_namespace_keeps_no_more_objects_and_bytes_than_its_limits(server, project):
    set_quota(server, maxObjects=12, maxBytes="300Ki")
    project.apply(workload("many", replicas=100000))
    wait_for(lambda: "no more than 12 objects" in project.run("why", "many").stdout, "the replicas to reach the limit")
    # The Quota, the Workload and its Revision are the other three.
    assert len(server.get("replicas", "-n", "shop")) == 9
    assert "raise maxObjects" in project.refusal_of(config_map("one-more"))
    project.run("scale", "many", "--to", "1")
    wait_for(lambda: len(server.get("replicas", "-n", "shop")) == 1, "the replicas to go")

    large = config_map("large", text="x" * 100_000)
    project.apply(large)
    readers = [workload(name, [container(envFrom=[{"configMapRef": {"name": "large"}}])]) for name in ("a", "b")]
    # Each Revision would have a copy.
    assert "no more than 300Ki" in project.refusal_of(*readers)
    assert "no more than 300Ki" in project.refusal_of(config_map("larger", text="x" * 250_000))
    assert names(server.get("workloads", "-n", "shop")) == {"many"}

    set_quota(server, maxBytes="1Ki")
    project.apply(config_map("large", text="x"))
    server.apply(config_map("an-admins", text="x" * 500_000), flags=["-n", "shop"])


def test_a_namespace_without_a_quota_has_the_default_limit_on_bytes(server, project):
    for batch in range(4):
        project.apply(*(config_map(f"c{batch}-{i}", text="x" * 1_000_000) for i in range(16)))
    assert "no more than 64Mi" in project.refusal_of(*(config_map(f"d{i}", text="x" * 1_000_000) for i in range(4)))


def test_a_viewer_sees_the_names_of_variables_and_not_their_values(server):
    secretive = container(env=[{"name": "KEY", "value": "hunter1"}], docker={"Env": ["PASSED=hunter2"]})
    web = workload(containers=[secretive], template={"labels": {"env": "prod"}})
    web["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(web)}
    containerized = {
        "apiVersion": "core.oam.dev/v1alpha2",
        "kind": "ContainerizedWorkload",
        "metadata": {"name": "app"},
        "spec": {"containers": [{"name": "main", "image": "app", "env": [{"name": "KEY", "value": "hunter3"}]}]},
    }
    left = resource("Volume", "data")
    left["metadata"]["annotations"] = {"drover.dev/answers.notes": json.dumps({"answers": {"key": "hunter5"}})}
    server.apply(web, left, containerized, resource("Job", "once", template={"containers": [secretive]}))
    server.run("scale", "-f", "app==web", *env("EXTRA=hunter4", "PRIORITY=7"), "-n", "1")
    viewer = Holder(server, "viewer")

    for kind in ("workloads", "jobs", "revisions", "batches", "scalerequests", "containerizedworkloads", "volumes"):
        assert "hunter" in server.run("get", kind, "-o", "json").stdout
        shown = viewer.run("get", kind, "-o", "json").stdout
        assert "hunter" not in shown and "(hidden)" in shown, kind
    shown = json.loads(viewer.run("get", "workload", "web", "-o", "json").stdout)["spec"]["template"]
    assert shown["containers"][0]["env"] == [{"name": "KEY", "value": "(hidden)"}] and shown["labels"]["env"] == "prod"
    assert "PRIORITY=7" in viewer.run("get", "scalerequests", "-o", "json").stdout
    assert "hunter" not in viewer.run("describe", "workload", "web").stdout

    def curl(query, *flags):
        url = f"https://{ADDRESS}/apis/drover.dev/v1/namespaces/default/{query}"
        command = ["curl", "-sk", "-H", f"Authorization: Bearer {viewer.token}", *flags, url]
        return subprocess.run(server.inside(*command), capture_output=True, text=True, check=True).stdout

    as_table = ["-H", "Accept: application/json;as=Table;v=v1;g=meta.k8s.io"]
    for said in (curl("workloads?watch=true&timeoutSeconds=1"), curl("workloads?includeObject=Object", *as_table)):
        assert "hunter" not in said and "(hidden)" in said
    assert json.loads(curl("batches?fieldSelector=spec.env.EXTRA=hunter4"))["code"] == 403


def test_a_projects_urls_reach_no_port_of_the_server_or_of_a_node(fleet, hook):
    server = fleet.serve("n1")
    fleet.join("n2")
    server.wait_for_nodes(2)
    server.apply(namespace("shop"))
    project = Holder(server, "project", "shop", address=fleet.address("n1"))
    node, outsider = (fleet.engines[name].host for name in ("n2", "n4"))
    closed = "which a project cannot reach"

    gateway = server.get("node", "n2")["status"]["network"]["subnet"].split("/")[0].rsplit(".", 1)[0] + ".1"
    second_address = server.get("node", "n2")["status"]["otherAddresses"][-1]
    for host in ("127.0.0.1", "localhost", "0x7f.1", "0.0.0.0", "[::ffff:127.0.0.1]", node.address, second_address):
        assert closed in project.refusal_of(workload(stop={"hook": f"http://{host}:9/"})), host
    for document in (
        workload(victims={"hook": f"http://{gateway}:9/"}),
        resource("Autoscaler", "a", workload="web", max=2, policies=[{"webhook": {"url": "http://127.0.0.1:9/"}}]),
        resource("Catalog", "mine", source="http://127.0.0.1:9/index.json"),
    ):
        assert closed in project.refusal_of(document)

    def stop_with(url):
        project.apply(workload(replicas=1, stop={"hook": url}), flags=WAIT)
        project.run("scale", "web", "--to", "0")
        wait_for(lambda: server.get("replicas", "-n", "shop") == [], "the replica to go")

    # A name is judged by what it resolves to, when it is used.
    by_name = f"http://{hook.address}".replace("127.0.0.1", "LOCALHOST")
    stop_with(by_name)
    assert hook.notices == [] and closed in warnings_of(server, "HookFailed")[0]
    for name, scheme in (("index", "http"), ("repository", "git+http"), ("registry", "oci+http")):
        project.apply(resource("Catalog", name, source=by_name.replace("http", scheme, 1) + "/x"))
        status = lambda: server.get("catalog", name, "-n", "shop")["status"]  # noqa: E731
        assert closed in wait_for(lambda: status().get("failure"), f"the {name} to be refused")

    # An admin's workload as its owner does not make it an admin's.
    server.apply(workload("theirs"), flags=["-n", "shop"])
    uid = server.get("workload", "theirs", "-n", "shop")["metadata"]["uid"]
    owned = resource("Autoscaler", "owned", workload="theirs", max=2, policies=[{"webhook": {"url": by_name}}])
    owned["metadata"]["ownerReferences"] = [
        {"apiVersion": "drover.dev/v1", "kind": "Workload", "name": "theirs", "uid": uid}
    ]
    project.apply(owned)
    assert closed in wait_for(lambda: warnings_of(server, "NoAnswer"), "the webhook to be refused")[0]
    server.run("delete", "workload", "theirs", "-n", "shop")

    with Hook(outsider, outsider.address) as elsewhere:
        stop_with(elsewhere.address)
        assert [notice.action for notice in elsewhere.notices] == ["PRE_STOP", "POST_STOP"]
    set_quota(server, allow={"hostAddresses": True})
    stop_with(by_name)
    assert [notice.action for notice in hook.notices] == ["PRE_STOP", "POST_STOP"]


def test_under_a_limit_on_memory_a_container_is_held_to_what_it_is_charged(drover):
    def limits():
        found = (drover.engine.inspect(listed["Id"]) for listed in drover.containers())
        return sorted(one["HostConfig"]["Memory"] >> 20 for one in found)

    drover.apply(resource("Quota", "own", limits={"memory": "700Mi"}))
    burst = {"requests": {"memory": "10Mi"}, "limits": {"memory": "100Mi"}}
    modest = workload("modest", [container(resources={"requests": {"memory": "32Mi"}})])
    drover.apply(modest, workload("bursting", [container(resources=burst)]), flags=WAIT)
    assert "charges it 256Mi and holds it to that" in drover.apply(workload("silent", replicas=3)).stderr
    wait_for_why(drover, "silent", "limits memory to 700Mi")
    wait_for(lambda: limits() == [32, 100, 256, 256], "each container to have the limit that it is charged")
    assert "memory=644Mi/700Mi" in drover.run("get", "quota").stdout
    shell(drover, "modest", "dd if=/dev/zero of=/dev/null bs=64M count=1", code=137)
