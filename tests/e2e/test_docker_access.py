"""The Docker API over TLS, within each caller's role and Quota."""

import shlex

import pytest

from helpers import IMAGE, STAY, env, labels, namespace, resource, start
from lab.docker import Docker


@pytest.fixture
def client_for(fleet, trio, tmp_path):
    """The docker command on another host, set up by `drover config docker`."""
    trio.apply(namespace("lab"))

    def client(*role):
        token = trio.token(*role)
        trio.run("login", fleet.address("n1"), "--name", role[0], "--token", token)
        script = trio.run("config", "docker", "-H", role[0], "--dir", str(tmp_path / f"it's {role[0]}")).stdout
        variables = dict(shlex.split(line)[1].split("=", 1) for line in script.splitlines())
        return Docker(fleet.engines["n4"], variables.pop("DOCKER_HOST"), **variables)

    return client


def test_config_docker_sets_a_client_up_until_its_token_is_revoked(trio, client_for):
    assert f"export DOCKER_HOST='unix://{trio.docker_socket}'" in trio.run("config", "docker").stdout
    docker = client_for("admin")
    assert docker("run", "--rm", "-i", *env("constraint:node==n2"), IMAGE, "cat", stdin=b"hi") == "hi"
    admin_token = next(token for token in trio.get("tokens") if token["spec"]["role"] == "admin")
    trio.run("token", "revoke", admin_token["metadata"]["name"])
    assert "revoked" in docker("ps", code=1)


def test_a_viewer_only_looks(trio, client_for):
    start(trio.docker, "--name", "box")
    docker = client_for("viewer")
    assert docker.names() == ["box"] and docker("logs", "box") == ""
    for words in (["stop", "box"], ["exec", "box", "true"], ["cp", "box:/extra", "-"], ["volume", "create", "data"]):
        assert "may not" in docker(*words, code=1)
    assert "may not" in docker("run", IMAGE, code=125)
    assert "may not" in docker("run", "scale", "-f", "name==box", "-n", "1", code=125)


def test_a_project_sees_and_changes_only_its_namespace(trio, client_for):
    start(trio.docker, "--name", "theirs", "-v", "data:/data")
    trio.docker("exec", "theirs", "touch", "/data/secret")
    trio.docker("network", "create", "their-net")
    docker = client_for("project", "-n", "lab")
    start(docker, "--name", "ours", "-v", "data:/data")
    assert docker.names() == ["ours"] and docker("exec", "ours", "ls", "/data") == ""
    for name in ("theirs", trio.docker.inspect("theirs")["Id"]):
        assert "No such container" in docker("logs", name, code=1)
        assert "No such container" in docker("kill", name, code=1)
    assert trio.docker.names() == ["ours", "theirs"]
    assert "may not" in docker("run", *labels("namespace=default"), IMAGE, code=125)
    assert "their-net" in docker("run", "--network", "their-net", *STAY, code=125)
    assert "may not" in docker("tag", IMAGE, "other:1", code=1)
    docker("network", "create", "our-net")
    start(docker, "--network", "our-net")


def test_a_project_stays_within_its_quota(trio, client_for):
    docker = client_for("project", "-n", "lab")
    reaching = [["--privileged"], ["--cap-add", "NET_ADMIN"], ["-v", "/:/host"], ["--device", "/dev/null"]]
    for options in [*reaching, ["--network", "host"], ["--pid", "host"]]:
        assert "Quota" in docker("run", *options, *STAY, code=125)

    quota = resource("Quota", "lab", limits={"replicas": 1}, bestPriority=10, allow={"capabilities": ["NET_ADMIN"]})
    trio.apply(quota, flags=["-n", "lab"])
    assert "better than the 10" in docker("run", *env("PRIORITY=1"), *STAY, code=125)
    start(docker, "--name", "box", "--cap-add", "NET_ADMIN")
    assert "limits replicas to 1" in docker("run", *STAY, code=125)
    assert "allow.privileged" in docker("exec", "--privileged", "box", "true", code=1)
