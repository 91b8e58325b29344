"""`docker login`, `push`, `save` and `top`, for an admin, a project and a viewer."""

import json
import tarfile

import pytest

from helpers import WAIT, container, docker_as, env, namespace, resource, start, workload
from registries import PASSWORD, USER, Registry


@pytest.fixture
def registry(fleet, tmp_path):
    with Registry(fleet, tmp_path / "registry", 5000, is_private=True) as private:
        yield private


def log_in(docker, registry, password=PASSWORD, code=0):
    return docker("login", registry.host, "-u", USER, "--password-stdin", stdin=password.encode(), code=code)


def pushed_tags(registry, repository):
    tags = registry.folder / "data/docker/registry/v2/repositories" / repository.partition("/")[2] / "_manifests/tags"
    return sorted(tag.name for tag in tags.iterdir())


def saved_tags(docker, file, *names):
    docker("save", "-o", file, *names)
    with tarfile.open(file) as archive:
        return sorted(
            tag for image in json.load(archive.extractfile("manifest.json")) for tag in image["RepoTags"] or []
        )


def test_images_are_pushed_and_saved_from_whichever_nodes_have_them(fleet, trio, docker, registry, tmp_path):
    app = registry.name("app").removesuffix(":latest")
    # n1 is left with an older image under one tag, as a node is that was away when the tag moved.
    fleet.engines["n1"].import_busybox(f"{app}:three", extra=b"older")
    for node, tag in (("n2", "two"), ("n3", "three")):
        fleet.engines[node].import_busybox(f"{app}:{tag}", extra=tag.encode())
    # This gives the image a further tag, which is Drover's own business.
    trio.apply(workload(containers=[container(image=f"{app}:two", imagePullPolicy="Never")]), flags=WAIT)

    assert "no basic auth credentials" in docker("push", f"{app}:three", code=1)
    assert "401 Unauthorized" in log_in(docker, registry, "wrong", code=1)
    assert log_in(docker, registry) == "Login Succeeded"
    assert "three: digest: sha256:" in docker("push", f"{app}:three")
    assert pushed_tags(registry, app) == ["three"]
    docker("push", "--all-tags", app)
    assert pushed_tags(registry, app) == ["three", "two"]
    assert "does not exist locally" in docker("push", f"{app}:absent", code=1)

    plain = fleet.engines["n4"].docker
    log_in(plain, registry)
    assert plain("run", "--rm", f"{app}:three", "cat", "/extra") == "three"
    plain("logout", registry.host)

    builder, built = docker.with_buildx(), registry.name("built")
    log_in(builder, registry)
    builder("build", "--push", "-t", built, "-", stdin=f"FROM {app}:three\nENV FROM=registry\n".encode())
    assert pushed_tags(registry, built.removesuffix(":latest")) == ["latest"]

    file = tmp_path / "images.tar"
    assert saved_tags(docker, file, docker.inspect(f"{app}:two")["Id"][7:19]) == []
    assert saved_tags(docker, file, app) == [f"{app}:three", f"{app}:two"]
    plain("load", "-i", file)
    assert plain("run", "--rm", "--pull", "never", f"{app}:two", "cat", "/extra") == "two"


def test_a_project_exports_only_what_it_may_use_and_a_viewer_nothing(fleet, trio, registry, tmp_path):
    def client(name, *role):
        return docker_as(fleet, fleet.client("n4", trio.token(*role)), tmp_path / name)

    trio.apply(namespace("team"), namespace("other"))
    team, other = (client(name, "project", "-n", name) for name in ("team", "other"))
    viewer = client("viewer", "viewer")
    image, shared = registry.name("private"), registry.name("shared")
    image_id, digest = registry.push(image, "team's")
    fleet.engines["n2"].import_busybox(shared)
    words = ["registry", "login", registry.host, "-u", USER, "--password-stdin", "-n", "team"]
    trio.run(*words, stdin=PASSWORD)
    team("pull", image)

    # This registry is on the nodes' loopback.
    assert "allow.hostAddresses" in log_in(team, registry, code=1)
    assert "allow.hostAddresses" in team("push", shared, code=1)
    for name in ("team", "other"):
        trio.apply(resource("Quota", name, allow={"hostAddresses": True}), flags=["-n", name])
    assert "latest: digest: sha256:" in team("push", shared)
    assert "no basic auth credentials" in other("push", shared, code=1)

    file = tmp_path / "image.tar"
    repository = image.removesuffix(":latest")
    assert saved_tags(team, file, repository) == [image]
    for name in (image, repository, digest, image_id, image_id[7:19]):
        assert "No such image" in other("save", "-o", file, name, code=1)
    for words in ([image], ["--all-tags", repository]):
        assert "does not exist locally" in other("push", *words, code=1)
    for words in (["save", "-o", file, shared], ["push", shared]):
        assert "may not" in viewer(*words, code=1)
    assert "may not" in log_in(viewer, registry, code=1)

    start(team, "--name", "box", *env("WORD=sesame", "constraint:node==n3"))
    assert "sleep 100000" in team("top", "box") and "sleep 100000" in viewer("top", "box", "aux")
    assert "No such container" in other("top", "box", code=1)
    assert "WORD=sesame" in trio.docker("top", "box", "axeww")
    assert "may not" in viewer("top", "box", "axeww", code=1)
