"""The real Docker Compose."""

import json

import pytest

from helpers import IMAGE, needs_conda

pytestmark = needs_conda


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


def test_a_project_spreads_over_the_nodes_and_each_network_has_its_own_names(fleet, docker, tmp_path):
    def node_for(number):
        return {"environment": [f"constraint:node==n{number}"]}

    def serving(networks, **fields):
        script = "sleep 1; hostname >/tmp/index.html; httpd -h /tmp; trap 'exit 0' TERM; sleep 100000 & wait"
        check = {"test": ["CMD", "wget", "-qO-", "127.0.0.1"], "interval": "200ms", "retries": 100}
        return {"image": IMAGE, "command": ["sh", "-c", script], "healthcheck": check, "networks": networks, **fields}

    first_thing = "wget -qO- db && trap 'exit 0' TERM && httpd -h /tmp && { sleep 100000 & wait; }"
    services = {
        "db": serving({"back": {"aliases": ["store.shop.test"]}}, **node_for(1)),
        "web": serving(["front"]),
        "my_app": {
            **node_for(2),
            "image": IMAGE,
            "command": ["sh", "-c", first_thing],
            "networks": ["front", "back"],
            "depends_on": {"db": {"condition": "service_healthy"}},
        },
    }
    file = tmp_path / "compose.yaml"
    file.write_text(json.dumps({"services": services, "networks": {"front": {}, "back": {"internal": True}}}))
    shop, twin = (["compose", "-f", file, "-p", name] for name in ("shop", "twin"))
    for project_flags in (shop, twin):
        docker(*project_flags, "up", "--wait")

    def ask(flags, service, script, code=0):
        return docker(*flags, "exec", "-T", service, "sh", "-c", script, code=code)

    for project_flags in (shop, twin):
        db = ask(project_flags, "db", "hostname")
        assert db in docker(*project_flags, "logs", "my_app")
        assert ask(project_flags, "my_app", "wget -qO- store.shop.test") == db
    db_address = docker.inspect("shop-db-1")["NetworkSettings"]["Networks"]["shop_back"]["IPAddress"]
    assert "bad address" in ask(shop, "web", "wget -qO- db", code=1)
    for flags, service in ((shop, "web"), (twin, "my_app")):
        ask(flags, service, f"ping -c 1 -W 1 {db_address}", code=1)
    ask(shop, "db", "ping -c 1 my_app")
    outside = fleet.engines["n4"].host.address
    ask(shop, "my_app", f"ping -c 1 {outside}")
    ask(shop, "db", f"ping -c 1 -W 1 {outside}", code=1)

    before = docker(*shop, "ps", "-q").split()
    docker(*shop, "up", "--wait", "--scale", "web=3")
    assert set(before) < set(docker(*shop, "ps", "-q").split())
    assert fleet.counts("shop-web") == {"n1": 1, "n2": 1, "n3": 1}
    assert ask(shop, "my_app", "nslookup -type=a web.").count("Name:") == 3
    assert len(docker.names("--filter", "network=shop_front")) == 4
    for project_flags in (shop, twin):
        docker(*project_flags, "down")
    assert docker.names("-a") == [] and docker("network", "ls", "-q", "--filter", "type=custom") == ""
