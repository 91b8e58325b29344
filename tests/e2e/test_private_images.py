"""Registry logins of a namespace, and images that only their namespace may use."""

import json
import os
import shlex

import pytest

from helpers import IMAGE, STAY, WAIT, container, namespace, on_both_runtimes, on_docker_only, only, resource, workload
from helpers import write_files
from lab.docker import Docker
from lab.waiting import wait_for
from registries import PASSWORD, USER, Registry, contents, docker_login

pytestmark = on_both_runtimes


@pytest.fixture
def registry(fleet, tmp_path):
    with Registry(fleet, tmp_path / "registry", 5000, is_private=True) as private:
        yield private


@pytest.fixture
def project(fleet, trio):
    """Gives the command line of a project token, on a host that is no node."""

    def log_in(name):
        # The registries are on the nodes' loopback, where a project's login is otherwise not tried.
        trio.apply(namespace(name), resource("Quota", name, allow={"hostAddresses": True}), flags=["-n", name])
        return fleet.client("n4", trio.token("project", "-n", name))

    return log_in


def docker_of(client):
    """The docker command with that client's token."""
    script = client.run("config", "docker", "--dir", str(client.folder / "docker")).stdout
    variables = dict(shlex.split(line)[1].split("=", 1) for line in script.splitlines())
    return Docker(client, variables.pop("DOCKER_HOST"), **variables)


def log_in(client, registry, password=PASSWORD, code=0):
    words = ["registry", "login", registry.host, "-u", USER, "--password-stdin"]
    return client.run(*words, stdin=password + "\r\n", code=code)


def assert_cannot_run(fleet, client, images):
    """Tries each on every node, with whatever the node has cached."""
    attempts = [
        workload(f"try{i}", [container(image=image, imagePullPolicy=policy)], per="node")
        for i, (image, policy) in enumerate(images)
    ]
    client.apply(*attempts)

    def all_have_failed():
        statuses = [replica["status"] for replica in client.get("replicas")]
        return len(statuses) == 3 * len(images) and all(one.get("reason") == "PullFailed" for one in statuses)

    wait_for(all_have_failed, "every attempt to fail")
    assert not any(fleet.counts(f"try{i}") for i in range(len(images)))


@on_docker_only
def test_an_image_pulled_with_a_login_is_for_the_namespaces_that_have_one(fleet, trio, registry, project):
    image = registry.name("app")
    image_id, digest = registry.push(image, "ours")
    team, other = project("team"), project("other")
    assert "nothing was stored" in log_in(team, registry, "wrong", code=1).stderr and team.get("secrets") == []
    log_in(team, registry)
    listed = team.run("registry", "list").stdout
    assert registry.host in listed and USER in listed and PASSWORD not in listed
    team.apply(workload(containers=[container(image=image)], per="node"), flags=WAIT)
    assert contents(fleet, "web") == ["ours"] * 3
    # The namespace's login serves the docker command too, which leaves the tag itself on a node.
    assert docker_of(team)("run", "--rm", image, "cat", "/extra") == "ours"

    pinned = fleet.containers()["n1"][0]["Image"]
    names = [image, digest, image_id, image_id[7:19], pinned]
    assert_cannot_run(fleet, other, [(image, "Never"), *((name, "IfNotPresent") for name in names)])
    docker = docker_of(other)
    for name in names:
        docker("run", "--rm", name, "true", code=125)
        assert "No such image" in docker("image", "inspect", name, code=1)
    assert "no basic auth credentials" in docker("pull", digest, code=1)
    listed = docker("images", "--no-trunc", "--digests")
    assert "busybox" in listed and image_id not in listed and image.split(":latest")[0] not in listed

    # A login of its own lets it in, and mends what had failed.
    other.run("delete", "workload", "try0", "try2", "try3", "try4", "try5")
    log_in(other, registry)
    wait_for(lambda: fleet.counts("try1") == {"n1": 1, "n2": 1, "n3": 1}, "the image to run")

    registry.stop()
    team.run("registry", "logout", registry.host)
    team.apply(workload("again", [container(image=image)]), flags=WAIT)
    assert "has no login" in team.run("registry", "logout", registry.host, code=1).stderr
    assert PASSWORD not in trio.log() + trio.run("events", "-A").stdout


@on_docker_only
def test_a_login_takes_no_public_image_away_from_others(fleet, project, tmp_path):
    team, other = project("team"), project("other")
    with Registry(fleet, tmp_path / "public", 5001, is_private=False) as public:
        image = public.name("base")
        public.push(image, "anyone's")
        log_in(team, public)
        assert docker_of(team)("run", "--rm", image, "cat", "/extra") == "anyone's"
    other.apply(workload(containers=[container(image=image)]), flags=WAIT)
    assert contents(fleet, "web") == ["anyone's"]


def test_apply_can_bring_dockers_own_logins(fleet, trio, registry, tmp_path):
    image = registry.name("app")
    registry.push(image, "ours")
    app = workload(containers=[container(image=image)])
    trio.environment["DOCKER_CONFIG"] = str(tmp_path)
    assert "run docker login first" in trio.apply(app, flags=["--with-registry-auth"], code=2).stderr
    docker_login(tmp_path, registry)
    trio.apply(app, flags=["--with-registry-auth", *WAIT])
    assert contents(fleet, "web") == ["ours"]

    helper = tmp_path / "docker-credential-lab"
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    helper.write_text(f"#!/bin/sh\n[ \"$1 $(cat)\" = 'get {registry.host}' ] && echo '{answer}'\n")
    helper.chmod(0o755)
    write_files(tmp_path, {"config.json": {"auths": {registry.host: {}}, "credsStore": "lab"}})
    trio.environment["PATH"] += f"{os.pathsep}{tmp_path}"
    trio.apply(namespace("second"), app, flags=["-n", "second", "--with-registry-auth", *WAIT])
    assert only(trio.get("secrets", "-n", "second"))["data"] == only(trio.get("secrets"))["data"]


@on_docker_only
def test_an_image_built_for_a_namespace_is_usable_only_there(fleet, trio, project, tmp_path):
    team, other = project("team"), project("other")
    services = {"app": {"build": ".", "command": STAY[1:], "deploy": {"mode": "global"}}}
    dockerfile = f"FROM {IMAGE}\nRUN echo {tmp_path.name} >/extra\nENV LAST=step\n"
    file = write_files(tmp_path, {"compose.yaml": {"name": "built", "services": services}, "Dockerfile": dockerfile})
    trio.run("apply", "-n", "team", "-f", file, "--wait")
    built = fleet.containers()["n1"][0]
    step = fleet.engines["n1"].call("GET", f"/images/{built['ImageID']}/json")["Parent"]

    assert_cannot_run(fleet, other, [(name, "IfNotPresent") for name in (built["Image"], built["ImageID"], step)])
    assert 'the namespace "other" may not use it' in other.run("why", "try0").stdout
    docker_of(other)("run", "--rm", built["Image"], "true", code=125)
    assert team.run("run", "--rm", built["Image"], "cat", "/extra").stdout.strip() == tmp_path.name
