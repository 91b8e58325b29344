"""BuildKit, through `docker build`, `docker compose build` and `drover apply`."""

import os
import re
import subprocess

import pytest

from helpers import IMAGE, STAY, docker_as, env, namespace, needs_conda, shell, write_files
from lab.drover import Drover
from lab.engine import PrivateEngine
from lab.engine_kinds import DEFAULT, NEWEST_ON_CONTAINERD, SYSTEM

# Each build adds a line to a cache, so /runs says how often that step has run.
MOUNTS = """FROM {base}
RUN --mount=type=bind,source=note,target=/note --mount=type=cache,id={cache},target=/cache \\
    --mount=type=secret,id=word,required --mount=type=ssh,required \\
    test -S "$SSH_AUTH_SOCK" && echo >>/cache/runs && echo $(cat /note /run/secrets/word) $(wc -l </cache/runs) >/made
"""


def write_context(folder, base=IMAGE):
    dockerfile = MOUNTS.format(base=base, cache=os.urandom(4).hex())
    write_files(folder, {"Dockerfile": dockerfile, "note": "first\n", "word, secret": "sesame"})
    subprocess.run(["openssl", "genrsa", "-out", folder / "key.pem", "2048"], check=True, capture_output=True)


def give_buildx(client):
    """Lets the command line find the docker command that has buildx."""
    found = client.docker.with_buildx().environment
    client.environment.update(PATH=found["PATH"], DOCKER_CONFIG=found["DOCKER_CONFIG"])


@needs_conda
def test_docker_builds_with_mounts_and_every_node_has_the_result_at_once(fleet, trio, laptop, tmp_path):
    docker = docker_as(fleet, laptop, tmp_path).with_buildx()
    app, name = tmp_path / "app", f"mounted:{os.urandom(4).hex()}"
    write_context(app)
    flags = ["--secret", f'id=word,"src={app}/word, secret"', "--ssh", f"default={app}/key.pem", "-t", name]

    def made_on(node):
        return docker("run", "--rm", *env(f"constraint:node=={node}"), name, "cat", "/made")

    docker("build", *flags, app)
    # The container stays, or on a host that is short of disk n3 would drop its copy before the next build.
    assert docker("run", *env("constraint:node==n3"), name, "cat", "/made") == "first sesame 1"
    (app / "note").write_text("second\n")
    docker("build", *flags, app)
    assert fleet.engines["n3"].docker("run", "--rm", name, "cat", "/made") == "second sesame 2"
    refusal = docker("build", "--no-cache", "--ssh", f"default={app}/key.pem", app, code=1)
    assert re.search("secret word:? not found", refusal)

    # Engine 20.10 has no here-documents of its own.
    script = "RUN echo composed >/made" if DEFAULT == SYSTEM else "RUN <<EOF\necho composed >/made\nEOF"
    build = {"context": ".", "dockerfile_inline": f"FROM {IMAGE}\n{script}\n"}
    file = write_files(tmp_path / "project", {"compose.yaml": {"services": {"app": {"image": name, "build": build}}}})
    docker("compose", "-f", file, "build")
    assert made_on("n3") == "composed"

    trio.apply(namespace("team"))
    for role in (["project", "-n", "team"], ["viewer"]):
        other = docker_as(fleet, fleet.client("n4", trio.token(*role)), tmp_path / role[0])
        assert "may not build an image" in other.with_buildx()("build", "--network", "host", *flags, app, code=1)
        assert "may not build an image" in other.with_buildx()("builder", "prune", "-af", code=1)
        assert "may not build an image" in other("build", "-t", name, app, code=1)
    assert made_on("n2") == "composed"

    def cache_records(client):
        return int(client("system", "df", "--format", "{{.TotalCount}}").split()[-1])

    team = docker_as(fleet, fleet.client("n4", trio.token("project", "-n", "team")), tmp_path / "team")
    assert team("builder", "prune", "-af") == "Total reclaimed space: 0B" and cache_records(team) == 0
    trio.docker("builder", "prune", "-af", "--filter", "until=1h")
    before = cache_records(docker)
    assert before > 0
    docker("rmi", name)
    assert "Deleted build cache objects" in trio.docker("builder", "prune", "-af")
    assert cache_records(docker) < before


def test_apply_builds_with_buildx_from_any_machine(fleet, trio, laptop, tmp_path):
    far = f"far:{os.urandom(4).hex()}"
    fleet.engines["n3"].import_busybox(far, extra=b"far")
    write_context(tmp_path / "app", base="common")
    build = {
        "context": "app",
        "additional_contexts": {"common": "service:base"},
        "secrets": [{"source": "password", "target": "word"}],
        "ssh": ["default=app/key.pem"],
    }
    services = {
        "app": {"build": build, "command": STAY[1:], "deploy": {"mode": "global"}},
        "base": {"build": {"context": "base", "args": {"WORD": "a, b"}}, "command": STAY[1:]},
    }
    files = {
        "compose.yaml": {"name": "p", "services": services, "secrets": {"password": {"environment": "PASSWORD"}}},
        ".env": "PASSWORD=sesame",
        "base/Dockerfile": f"FROM {far}\nARG WORD\nENV WORD=$WORD\nCOPY . /base\n",
        "base/.dockerignore": "*.key\nDockerfile\n.dockerignore\n",
        "base/kept": "",
        "base/private.key": "",
    }
    file = write_files(tmp_path, files)

    give_buildx(laptop)
    laptop.run("apply", "-f", file, "--wait")
    assert fleet.counts("p-app") == {"n1": 1, "n2": 1, "n3": 1}
    assert shell(trio, "p-app", "echo $(cat /made /extra) $WORD $(ls -A /base)") == "first sesame 1 far a, b kept\n"
    assert trio.get("secrets") == []
    assert "workload/p-app unchanged" in laptop.run("apply", "-f", file).stdout

    running = fleet.ids()
    (tmp_path / "app/Dockerfile").write_text("FROM common\nRUN --mount=type=cache,target=/c exit 7\n")
    refusal = laptop.run("apply", "-f", file, code=1).stderr
    assert "exit code: 7" in refusal and "nothing was applied" in refusal
    laptop.environment["DOCKER_BUILDKIT"] = "0"
    assert "install docker with its buildx plug-in" in laptop.run("apply", "-f", file, code=1).stderr
    assert fleet.ids() == running
    trio.docker("builder", "prune", "-af")


@pytest.mark.parametrize("kind", [SYSTEM, NEWEST_ON_CONTAINERD], ids=["oldest", "containerd"])
def test_other_engines_build_too_and_an_unchanged_build_is_no_change(kind, tmp_path):
    write_context(tmp_path)
    app = {"build": {"secrets": ["word"], "ssh": {"default": "key.pem"}}, "command": STAY[1:]}
    project = {"name": "p", "services": {"app": app}, "secrets": {"word": {"file": "word, secret"}}}
    file = write_files(tmp_path, {"compose.yaml": project})
    with PrivateEngine(kind=kind) as engine, Drover(engine) as server:
        engine.import_busybox(IMAGE)
        server.wait_for_nodes(1)
        give_buildx(server)
        server.run("apply", "-f", file, "--wait")
        assert shell(server, "p-app", "cat /made") == "first sesame 1\n"
        assert "workload/p-app unchanged" in server.run("apply", "-f", file).stdout

        docker = server.docker.with_buildx()
        docker("build", "-t", "own:1", "-", stdin=f"FROM {IMAGE}\nRUN --mount=type=tmpfs,target=/t touch /a\n".encode())
        assert "own:1" in docker("system", "prune", "--all", "-f")
        assert "workload/p-app unchanged" in server.run("apply", "-f", file, "--no-build").stdout
        assert "drover-build-" in docker("images")
