"""The real Docker Compose."""

import json
import os

import pytest

from helpers import IMAGE
from lab.docker import COMPOSE

pytestmark = pytest.mark.skipif(
    not COMPOSE.exists() and not os.environ.get("CI"), reason="there is no conda client to install Compose with"
)


def project(greeting):
    serve = "echo $$GREETING >>/data/index.html; httpd -h /data; trap 'exit 0' TERM; sleep 100000 & wait"
    return {
        "name": "shop",
        "services": {
            "site": {
                "image": IMAGE,
                "command": ["sh", "-c", serve],
                "environment": {"GREETING": greeting},
                "ports": ["8080:80"],
                "volumes": ["pages:/data"],
                "healthcheck": {"test": ["CMD", "wget", "-qO-", "127.0.0.1"], "interval": "200ms"},
            },
            "visitor": {
                "image": IMAGE,
                "command": ["sh", "-c", "wget -qO- site; trap 'exit 0' TERM; sleep 100000 & wait"],
                "depends_on": {"site": {"condition": "service_healthy"}},
            },
        },
        "volumes": {"pages": {}},
    }


@pytest.mark.parametrize("nodes", [1, 3])
def test_up_recreate_and_down(fleet, tmp_path, nodes):
    server = fleet.serve("n1")
    for node in ["n2", "n3"][: nodes - 1]:
        fleet.join(node)
    server.wait_for_nodes(nodes)
    docker, file = server.docker, tmp_path / "compose.yaml"
    compose = ["compose", "-f", file]

    def ids():
        return [docker(*compose, "ps", "-q", service) for service in ("site", "visitor")]

    file.write_text(json.dumps(project("one")))
    docker(*compose, "up", "--wait")
    assert docker(*compose, "exec", "-T", "visitor", "wget", "-qO-", "site") == "one"
    site, visitor = ids()
    docker(*compose, "up", "--wait")
    assert ids() == [site, visitor]

    file.write_text(json.dumps(project("two")))
    docker(*compose, "up", "--wait")
    assert ids()[0] != site
    assert docker.names("-a") == ["shop-site-1", "shop-visitor-1"]
    assert docker(*compose, "run", "--rm", "-T", "visitor", "wget", "-qO-", "site") == "one\ntwo"
    assert "one" in docker(*compose, "logs", "visitor")

    docker(*compose, "down")
    assert docker.names("-a") == [] and "shop" not in docker("network", "ls")
    assert docker("volume", "ls", "-q") == "shop_pages"
    docker(*compose, "down", "--volumes")
    assert not any(engine.volumes() or engine.containers(stopped_too=True) for engine in fleet.engines.values())


def test_an_attached_up_gives_a_services_exit_code(docker, tmp_path):
    job = {"image": IMAGE, "command": ["sh", "-c", "echo worked; exit 6"]}
    (tmp_path / "compose.yaml").write_text(json.dumps({"name": "once", "services": {"job": job}}))
    done = docker.attempt("compose", "-f", tmp_path / "compose.yaml", "up", "--exit-code-from", "job")
    assert done.returncode == 6 and b"worked" in done.stdout
