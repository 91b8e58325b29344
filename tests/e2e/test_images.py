"""Pulls from a real registry, which runs on the loopback of the engine's own network."""

import base64
import json
import os
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from catalogs import add_catalog, main_of, offers, rendered
from helpers import (
    WAIT,
    container,
    only,
    shell,
    wait_for_replica,
    wait_until_settled,
    web_container,
    workload,
    write_files,
)
from lab import http, publishing
from lab.drover import Drover
from lab.network import ENVIRONMENT
from lab.publishing import REGISTRY, Key


pytestmark = pytest.mark.xdist_group("registry")

PASSWORD = "open:sesame?>"


@pytest.fixture(scope="module")
def registry(docker_engine, tmp_path_factory):
    with publishing.registry(docker_engine.inside, tmp_path_factory.mktemp("registry"), "tester", PASSWORD):
        yield


def publish(engine, name, contents=b"", changes=()):
    """Leaves the image in the registry and not on the engine."""
    image = f"{REGISTRY}/{name}"
    engine.import_busybox(image, changes, extra=contents + os.urandom(8).hex().encode())
    return push_and_remove(engine, image)


def push_and_remove(engine, image):
    login = base64.urlsafe_b64encode(json.dumps({"username": "tester", "password": PASSWORD}).encode()).decode()
    pushed = http.request(engine.socket, "POST", f"/images/{image}/push", headers={"X-Registry-Auth": login}).checked()
    assert b'"error"' not in pushed.body
    engine.call("DELETE", f"/images/{image}?force=1")
    return image


def private(image, **fields):
    return workload(containers=[container(image=image, **fields)], template={"imagePullSecrets": [{"name": "login"}]})


def set_login(drover, password=PASSWORD):
    drover.run("secret", "set", "login", f"server={REGISTRY}", "username=tester", "password", stdin=password)


def test_a_refused_pull_shows_and_the_right_login_mends_it(drover, engine, registry):
    image = publish(engine, "team/app")
    set_login(drover, "not-the-password")
    failure = drover.apply(private(image), flags=WAIT, code=1).stderr
    assert f"cannot pull {image}" in failure and "unauthorized" in failure
    assert "Failed:PullFailed" in drover.run("get", "replicas").stdout
    set_login(drover)
    wait_until_settled(drover, "web", 1)
    assert "not-the-password" not in failure + drover.log() + drover.run("events").stdout


def test_dockers_own_config_serves_as_a_login_and_always_pulls_again(drover, engine, registry):
    auths = {
        "elsewhere.invalid": {"auth": "eDp5"},
        f"https://{REGISTRY}/v2/": {"auth": base64.b64encode(f"tester:{PASSWORD}".encode()).decode()},
    }
    drover.run("secret", "set", "login", ".dockerconfigjson", stdin=json.dumps({"auths": auths}))
    image = publish(engine, "moving:tag", b"pushed ")
    engine.import_busybox(image, extra=b"local ")
    drover.apply(private(image), flags=WAIT)
    assert shell(drover, "web", "cat /extra").startswith("local ")
    drover.apply(private(image, imagePullPolicy="Always"), flags=WAIT)
    assert shell(drover, "web", "cat /extra").startswith("pushed ")


@pytest.fixture
def big_packets_are_lost(engine):
    """The registry's manifests arrive, and its layers never do."""

    def rule(action):
        subprocess.run(
            engine.inside(
                "iptables",
                action,
                "INPUT",
                "-p",
                "tcp",
                "--sport",
                "5000",
                "-m",
                "length",
                "--length",
                "8000:65535",
                "-j",
                "DROP",
            ),
            check=True,
            env=ENVIRONMENT,
        )

    rule("-I")
    yield
    rule("-D")


def test_a_pull_shows_its_progress_and_does_not_hold_up_a_delete(drover, engine, registry, big_packets_are_lost):
    image = publish(engine, "slow:1")
    set_login(drover)
    drover.apply(private(image))
    wait_for_replica(
        drover, "progress", lambda status: status.get("message") == f"pulling {image}: 0 of 1 layer done, 0 MiB fetched"
    )
    assert only(drover.get("replicas"))["status"]["reason"] == "Pulling"
    waited = drover.apply(private(image), flags=["--wait", "--timeout", "2s"], code=1)
    assert "0 of 1 layer done" in waited.stderr and "is not ready after 2s" in waited.stderr
    drover.run("delete", "workload", "web", "--timeout", "1m")
    assert drover.get("replicas") == []


def test_docker_pull_and_run_use_the_clients_own_login(drover, engine, registry):
    docker, image = drover.docker, publish(engine, "pulled", b"one")
    assert "no basic auth credentials" in docker("pull", image, code=1)
    auth = base64.b64encode(f"tester:{PASSWORD}".encode()).decode()
    Path(docker.environment["DOCKER_CONFIG"], "config.json").write_text(
        json.dumps({"auths": {REGISTRY: {"auth": auth}}})
    )
    assert docker("run", "--rm", image, "head", "-c3", "/extra") == "one"
    publish(engine, "pulled", b"two")
    assert "Downloaded newer image" in docker("pull", image)
    assert docker("run", "--rm", image, "head", "-c3", "/extra") == "two"
    assert "not found" in docker("pull", f"{REGISTRY}/absent", code=1)


def test_an_image_just_removed_on_the_engine_is_left_for_the_client_to_pull(drover, engine):
    image = f"{REGISTRY}/removed:1"
    engine.import_busybox(image, extra=b"removed")
    drover.docker("image", "inspect", image)
    # The server is paused, so that the request is there before the node can report the removal.
    with closing(http.UnixConnection(drover.docker_socket, patience=60)) as connection:
        drover.send(signal.SIGSTOP)
        try:
            engine.call("DELETE", f"/images/{image}")
            connection.request("POST", "/containers/create", json.dumps({"Image": image, "Cmd": ["true"]}))
        finally:
            drover.send(signal.SIGCONT)
        reply = connection.getresponse()
        assert (reply.status, json.load(reply)["message"]) == (404, f"No such image: {image}")


@pytest.fixture
def beside(engine, registry):
    """A server that is on the engine's own network, and so reaches the registry."""
    with Drover(engine, host=engine.host) as server:
        server.wait_for_nodes(1)
        set_login(server)
        yield server


def test_an_entry_is_completed_from_the_registry_without_a_pull(beside, engine, tmp_path):
    image = publish(engine, "gleaned:1", changes=["EXPOSE 8080", "VOLUME /data"])
    add_catalog(beside, tmp_path, a={"version": 1, "image": image})
    assert "it needs a login" in beside.run("install", "a", "--dry-run").stderr
    made = rendered(beside, "a", "--pull-secret", "login")
    assert main_of(made["Workload/a"])["readinessProbe"] == {"tcpSocket": {"port": 8080}} and "Volume/a-data" in made
    assert http.request(engine.socket, "GET", f"/images/{image}/json").status == 404


def test_a_catalog_is_read_from_the_labels_in_a_registry(beside, engine, tmp_path):
    key, file = Key(tmp_path), tmp_path / "entry.yaml"

    def push(name, version, signs=True):
        command = json.dumps(web_container()["command"])
        file.write_text(f"name: {name}\nversion: {version}\ncommand: {command}\n")
        key.sign(file)
        engine.import_busybox("base:1", ["EXPOSE 8080"], extra=os.urandom(8))
        labels = [f"--label=dev.drover.entry={file.read_text().strip()}"]
        labels += [f"--label=dev.drover.signature={Path(f'{file}.minisig').read_text()}"] * signs
        image = f"{REGISTRY}/apps/{name}:{version}"
        engine.docker("create", "--name=labelled", *labels, "base:1", "true")
        engine.docker("commit", "labelled", image)
        engine.docker("rm", "labelled")
        push_and_remove(engine, image)

    for name, version, signs in (("web", "1.9", True), ("web", "1.10", True), ("other", "1.0", False)):
        push(name, version, signs)
    said = beside.run("catalog", "add", "oci", f"oci://{REGISTRY}/apps", "--secret", "login", "--key", key.public)
    assert offers(beside) == {"web": "1.10"} and "apps/other.yaml: it is unsigned" in said.stderr
    beside.run("install", "web", "--pull-secret", "login", *WAIT)
    assert shell(beside, "web", "wget -qO- 127.0.0.1:8080") == "hello\n"
    assert main_of(beside.get("workload", "web"))["ports"] == [{"containerPort": 8080}]


def test_a_node_pulls_what_a_catalog_has_pinned_and_what_a_companion_describes(beside, engine, tmp_path):
    image, folder = publish(engine, "own/tool:1.0", b"published"), tmp_path / "catalog"
    described = {"version": 1, "command": container()["command"], "ports": [], "volumes": []}
    write_files(folder, {"pinned.yaml": {**described, "image": image}})
    login = base64.b64encode(f"tester:{PASSWORD}".encode()).decode()
    write_files(tmp_path, {"docker/config.json": json.dumps({"auths": {REGISTRY: {"auth": login}}})})
    beside.environment["DOCKER_CONFIG"] = str(tmp_path / "docker")
    beside.run("catalog", "publish", str(folder), "--key", Key(tmp_path).secret)
    publish(engine, "own/tool:1.0", b"moved")
    beside.run("catalog", "add", "signed", str(folder))
    beside.run("install", "pinned", "--pull-secret", "login", *WAIT)
    assert shell(beside, "pinned", "cat /extra").startswith("published")

    write_files(
        tmp_path, {"companion/entry.yaml": described, "companion/Dockerfile": "FROM scratch\nCOPY entry.yaml /"}
    )
    engine.docker("build", "--tag", f"{REGISTRY}/own/tool-ndscat:1.0", str(tmp_path / "companion"))
    push_and_remove(engine, f"{REGISTRY}/own/tool-ndscat:1.0")
    beside.run("catalog", "add", "own", f"oci://{REGISTRY}/own", "--secret", "login")
    beside.run("install", "own/tool", "--pull-secret", "login", *WAIT)
    assert shell(beside, "tool", "cat /extra").startswith("moved")
