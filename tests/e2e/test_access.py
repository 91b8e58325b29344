"""Logging in, roles and Quotas."""

import json
import subprocess

import pytest

from helpers import WAIT, config_map, container, names, namespace, only, resource, shell, wait_for_why, workload
from lab.drover import BINARY
from lab.waiting import wait_for


class User:
    """Someone at another host, with nothing but a token."""

    def __init__(self, fleet, folder, token):
        self.host = fleet.engines["n4"].host
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder)}
        self.greeting = self.run("login", fleet.address("n1"), "--token", "-", stdin=token + "\n").stdout

    def run(self, *words, stdin="", code=0):
        command = self.host.inside(str(BINARY), *words)
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=self.environment, timeout=120)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def apply(self, document, *flags, code=0):
        return self.run("apply", "-f", "-", *flags, stdin=json.dumps(document), code=code)

    def is_refused(self, *words):
        return "may not" in self.run(*words, code=1).stderr


@pytest.fixture
def server(fleet):
    one = fleet.serve("n1", "--capacity", "gpu=4")
    one.apply(namespace("lab"))
    one.wait_for_nodes(1)
    return one


@pytest.fixture
def project(fleet, server, tmp_path):
    return User(fleet, tmp_path, server.token("project", "-n", "lab"))


def passing(**host_config):
    return workload(containers=[container(docker={"HostConfig": host_config})])


def mounting(path, **mount):
    template = {"volumes": [{"name": "v", "hostPath": {"path": path}}]}
    return workload(containers=[container(volumeMounts=[{"name": "v", "mountPath": "/v", **mount}])], template=template)


def test_login_saves_a_context_through_which_everything_works(fleet, server, tmp_path):
    admin = User(fleet, tmp_path, server.token("admin"))
    assert admin.greeting == f"Logged in as admin. The context is {fleet.address('n1')}.\n"
    assert (tmp_path / ".config/drover/contexts.json").stat().st_mode & 0o077 == 0
    admin.apply(workload(containers=[container(script="echo hi")]), "--wait")
    assert admin.run("logs", "web").stdout == "hi\n"
    assert admin.run("exec", "-i", "web", "--", "cat", stdin="echo").stdout == "echo"

    admin.run(
        "login",
        fleet.address("n1"),
        "--name",
        "look",
        "--token",
        admin.run("token", "create", "--role", "viewer").stdout,
    )
    assert admin.is_refused("delete", "workload", "web")
    assert [line.split()[:2] for line in admin.run("context", "list").stdout.splitlines() if "*" in line] == [
        ["*", "look"]
    ]
    admin.run("context", "use", fleet.address("n1"))
    admin.run("delete", "workload", "web")
    admin.run("context", "delete", "look")
    assert "no context" in admin.run("context", "use", "look", code=1).stderr


def test_a_token_is_shown_once_and_revoking_it_ends_what_is_open(fleet, server, tmp_path):
    token = server.token("viewer", "--name", "eyes")
    secret = token.split(".")[-1]
    assert (
        secret not in server.run("get", "tokens", "-o", "yaml").stdout + server.run("backup", "-").stdout + server.log()
    )
    assert server.run("token", "list").stdout.splitlines()[1].split()[:5] == ["eyes", "viewer", "-", "in", "89d"]
    viewer = User(fleet, tmp_path, token)
    command = viewer.host.inside(str(BINARY), "get", "namespaces", "-w")
    with subprocess.Popen(
        command, env=viewer.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as watch:
        server.apply(namespace("later"))
        next(line for line in watch.stdout if "later" in line)
        server.run("token", "revoke", "eyes")
        assert watch.wait(60) == 1 and "revoked" in watch.stderr.read()


def test_a_viewer_reads_all_but_secrets_and_changes_nothing(fleet, server, tmp_path):
    server.run("secret", "set", "db", "password=hunter2")
    server.apply(workload(containers=[container(script="echo hi")]), resource("Volume", "data"), flags=WAIT)
    viewer = User(fleet, tmp_path, server.token("viewer"))
    assert "n1" in viewer.run("get", "nodes").stdout and "1 of 1 placed" in viewer.run("why", "web").stdout
    assert viewer.run("logs", "web").stdout == "hi\n"
    for words in (
        "get secrets",
        "get secret db",
        "get secrets -A -w",
        "get tokens",
        "token create --role admin",
        "exec web -- env",
        "scale web --to 2",
        "label workload/web a=b",
        "node cordon n1",
        "rebalance --dry-run",
        "backup -",
        "volume export data -",
    ):
        assert viewer.is_refused(*words.split()), words
    assert "may not" in viewer.apply(workload("other"), "--dry-run", code=1).stderr


def test_a_project_has_its_namespace_and_nothing_else(server, project):
    server.apply(workload("theirs"), flags=WAIT)
    project.run("secret", "set", "db", "password=mine")
    project.apply(workload(containers=[container(envFrom=[{"secretRef": {"name": "db"}}])]), "--wait")
    assert project.run("exec", "web", "--", "sh", "-c", "echo $password").stdout == "mine\n"
    assert names(server.get("workloads", "-n", "lab")) == {"web"}
    for words in (
        "get workloads -A",
        "get secrets -n default",
        "logs theirs -n default",
        "get nodes",
        "get namespaces",
        "delete namespace lab",
        "token create --role admin",
        "backup -",
    ):
        assert project.is_refused(*words.split()), words
    elsewhere = {**config_map("c"), "metadata": {"name": "c", "namespace": "default"}}
    for document in (elsewhere, namespace("more"), resource("Quota", "q", allow={"privileged": True})):
        assert "may not" in project.apply(document, code=1).stderr

    server.run("delete", "namespace", "lab")
    server.apply(namespace("lab"))
    assert "revoked" in project.run("get", "workloads", code=1).stderr


def test_a_project_reaches_the_host_only_as_far_as_its_quota_allows(server, project, tmp_path):
    folder = str(tmp_path)
    for document, allowance in [
        (passing(CapAdd=["NET_ADMIN"]), {"capabilities": ["cap_net_admin"]}),
        (passing(Devices=[{"PathOnHost": "/dev/null", "PathInContainer": "/dev/x"}]), {"devices": True}),
        (passing(PidMode="host"), {"hostNamespaces": True}),
        (passing(Binds=["other:/x"]), {"engineVolumes": True}),
        (resource("Volume", "v", engineName="other"), {"engineVolumes": True}),
        (mounting(folder), {"hostPaths": [{"path": folder}]}),
        (passing(Binds=[f"{folder}/a:/x:ro"]), {"hostPaths": [{"path": folder, "readOnly": True, "below": True}]}),
        (passing(Privileged=True), {"privileged": True}),
    ]:
        server.apply(resource("Quota", "q"), flags=["-n", "lab"])
        refusal = project.apply(document, code=1).stderr
        assert refusal.startswith("<stdin>:1:") and f"allow.{only(list(allowance))}" in refusal
        server.apply(resource("Quota", "q", allow=allowance), flags=["-n", "lab"])
        project.apply(document, "--dry-run")
    assert server.get("workloads", "-n", "lab") == []


def test_a_project_cannot_borrow_what_an_admin_ran_in_its_namespace(server, project):
    strong = container(docker={"HostConfig": {"CapAdd": ["NET_ADMIN"]}}, envFrom=[{"configMapRef": {"name": "c"}}])
    server.apply(config_map("c", A="1"), workload(containers=[strong]), flags=["-n", "lab", *WAIT])
    assert project.is_refused("exec", "web", "--", "true")
    assert "may not write configmap/c" in project.apply(config_map("c", LD_PRELOAD="x"), code=1).stderr
    assert "allow.capabilities" in project.run("scale", "web", "--to", "2", code=1).stderr


def test_a_quota_limits_what_is_placed_and_the_priority(fleet, server, project):
    def set_quota(**limits):
        server.apply(resource("Quota", "q", limits=limits, bestPriority=10), flags=["-n", "lab"])

    set_quota(gpu=2, replicas=5)
    gpu = container(resources={"requests": {"gpu": 1}})
    assert "better than the 10" in project.apply(workload(priority=9), code=2).stderr
    stuck = project.apply(workload(containers=[gpu], replicas=3), "--wait", code=1).stderr
    assert "Cannot place 1: the Quota of the namespace lab limits gpu to 2." in stuck
    assert "gpu=2/2,replicas=2/5" in project.run("get", "quota").stdout
    assert fleet.counts("web") == {"n1": 2}
    set_quota(gpu=3)
    wait_for(lambda: fleet.counts("web") == {"n1": 3}, "the third replica")
    assert "has quota/q already" in server.apply(resource("Quota", "second"), flags=["-n", "lab"], code=2).stderr

    server.apply(workload("free", [gpu]), flags=WAIT)
    assert shell(server, "free", "echo $DROVER_GPUS") == "3\n"
    wait_for_why(server, "free", "1 of 1 placed")
