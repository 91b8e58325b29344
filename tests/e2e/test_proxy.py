"""Routes, through the real HAProxy and the real Traefik."""

import json
import os
import signal
import socket

import pytest

from helpers import IMAGE, WAIT, messages, names, namespace, on_both_runtimes, on_docker_only, only
from lab import ROOT
from lab.certificates import make_certificate
from lab.daemon import Daemon
from lab.network import ENVIRONMENT
from lab.waiting import wait_for
from traffic import (
    Load,
    attempt,
    cluster_network,
    connect,
    echo,
    fetch,
    service,
    tls_secret,
    wait_for_answerers,
    wait_for_status,
)

pytestmark = on_both_runtimes

TRAEFIK = ROOT / "build/conda/bin/traefik"
FAR = {"placement": {"nodes": ["n2", "n3"]}}
TCP_PORT = {"ports": [{"port": 7000}], "selector": {"app": "web"}}


def run_beside(fleet, node, command, is_up, **variables):
    daemon = Daemon(fleet.engines[node].host)
    daemon.environment.update(variables)
    fleet.cleanup.callback(daemon.remove_folder)
    fleet.cleanup.callback(daemon.stop)
    daemon.launch(command, lambda: is_up(daemon.log()))
    return daemon


def open_websocket(front, host):
    connection = connect(*front, 80)
    upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: YW55IHNpeHRlZW4gYnl0ZQ=="
    connection.sendall(f"GET / HTTP/1.1\r\nHost: {host}\r\n{upgrade}\r\nSec-WebSocket-Version: 13\r\n\r\n".encode())
    assert b" 101 " in connection.recv(4096)
    return connection


def echoes(connection):
    connection.sendall(b"ping\n")
    return connection.recv(100) == b"ping\n"


def check_routes(trio, front, tmp_path):
    """The same routes must do the same through any proxy."""
    files = make_certificate(tmp_path, "safe.test")
    web_routes = [{"host": "shop.test"}, {"host": "*.wild.test"}, {"host": "safe.test", "tls": {"secret": "safe"}}]
    documents = [echo(replicas=2, **FAR), echo("api", **FAR), tls_secret("safe", files), service(routes=web_routes)]
    documents += [service("api", routes=[{"host": "shop.test", "path": "/api"}])]
    documents += [service("raw", **TCP_PORT, routes=[{"listen": 5432}, {"listen": 5433, "proxyProtocol": True}])]
    said = trio.apply(*documents, flags=WAIT).stdout
    assert "https://safe.test/ through the proxy" in said and "tcp://*:5432" in said

    web = names(trio.get("replicas", "-l", "app=web"))
    wait_for_answerers(web, *front, host="shop.test")
    wait_for_status(200, *front, host="shop.test", path="/api")
    for path, app in {"/api": "api", "/api/a?b=c": "api", "/apiary": "web", "/": "web"}.items():
        answer = fetch(*front, host="Shop.test", path=path, X_Forwarded_For="192.0.2.9")
        assert (answer["name"][:3], answer["path"], answer["x-forwarded-for"]) == (app, path, front[0].address)
    assert fetch(*front, host="a.wild.test")["name"] in web
    assert [fetch(*front, host=host)["status"] for host in ("wild.test", "other.test")] == [404, 404]

    secure = wait_for_status(200, *front, 443, host="safe.test", authority=files[0].read_text())
    assert secure["x-forwarded-proto"] == "https"
    assert fetch(*front, host="safe.test", path="/a?b")["location"] == "https://safe.test/a?b"
    with open_websocket(front, "shop.test") as connection:
        assert echoes(connection)
    with connect(*front, 5432) as connection:
        assert connection.recv(100).decode().strip() in web and echoes(connection)
    with connect(*front, 5433) as connection, connection.makefile() as lines:
        assert [lines.readline() for _ in range(2)][1].startswith(f"PROXY TCP4 {front[0].address} ")


@on_docker_only
def test_haproxy_routes_by_host_and_path_with_tls_websockets_and_tcp(fleet, trio, front, tmp_path):
    check_routes(trio, front, tmp_path)
    assert [bool(engine.host.daemons("haproxy")) for engine in fleet.engines.values()] == [True, False, False, False]
    on_the_proxy = ["-p", "80:80", "-e", "constraint:node==n1"]
    assert "has host port 80 in use" in trio.docker("run", *on_the_proxy, IMAGE, code=125)
    trio.run("label", "node/n3", "proxy=true")
    authority = (tmp_path / "safe.test.crt").read_text()
    wait_for_status(200, front[0], fleet.engines["n3"].host.address, 443, host="safe.test", authority=authority)
    trio.run("label", "node/n1", "proxy=false")
    wait_for(lambda: attempt(*front, host="shop.test") == {}, "n1's proxy to end")
    wait_for(lambda: not (fleet.engines["n1"].host.run_folder / "proxy").exists(), "its files to go")


@pytest.mark.skipif(not TRAEFIK.exists() and not os.environ.get("CI"), reason="no conda client to install Traefik with")
def test_traefik_serves_the_same_routes_in_its_place(fleet, trio, front, tmp_path):
    trio.run("label", "node/n1", "proxy=false")
    (tmp_path / "ca.pem").write_text(trio.api("GET", "/apis/drover.dev/v1/self").json()["authority"])
    ports = {"web": 80, "websecure": 443, "tcp5432": 5432, "tcp5433": 5433}
    settings = {
        "global": {"checkNewVersion": False, "sendAnonymousUsage": False},
        "log": {"level": "INFO"},
        "entryPoints": {name: {"address": f":{port}"} for name, port in ports.items()},
        "providers": {
            "providersThrottleDuration": "100ms",
            "http": {
                "endpoint": f"https://{fleet.address('n1')}/apis/drover.dev/v1/traefik",
                "headers": {"Authorization": f"Bearer {trio.token('admin')}"},
                "tls": {"ca": str(tmp_path / "ca.pem")},
                "pollInterval": "200ms",
            },
        },
    }
    (tmp_path / "traefik.yml").write_text(json.dumps(settings))
    command = [str(TRAEFIK), f"--configFile={tmp_path}/traefik.yml"]
    traefik = run_beside(fleet, "n1", command, lambda log: "Starting provider" in log)
    check_routes(trio, front, tmp_path)
    assert fleet.engines["n1"].host.daemons("haproxy") == [] and "ERR" not in traefik.log()
    as_viewer = trio.api(
        "GET", "/apis/drover.dev/v1/traefik", headers={"Authorization": f"Bearer {trio.token('viewer')}"}
    )
    assert set(as_viewer.json()) == {"tcp", "http"}


def test_reloads_drop_no_connection_and_a_crashed_haproxy_is_restarted(fleet, trio, front):
    host = fleet.engines["n1"].host
    trio.apply(echo(**FAR), service(routes=[{"host": "shop.test"}]), flags=WAIT)
    wait_for_status(200, *front, host="shop.test")
    with open_websocket(front, "shop.test") as lasting, Load(web=lambda: fetch(*front, host="shop.test")):
        for number in range(8):
            trio.apply(service(routes=[{"host": "shop.test"}, {"host": f"{number}.test"}]))
            wait_for_status(200, *front, host=f"{number}.test")
            assert echoes(lasting)
    running = only(host.daemons("haproxy"))
    trio.apply(echo(replicas=2, **FAR), flags=WAIT)
    wait_for_answerers(names(trio.get("replicas")), *front, host="shop.test")
    assert host.daemons("haproxy") == [running]
    os.kill(running, signal.SIGKILL)
    wait_for(lambda: host.daemons("haproxy") not in ([], [running]), "another HAProxy")
    wait_for_status(200, *front, host="shop.test")
    trio.run("delete", "service", "web")
    wait_for(lambda: attempt(*front, host="shop.test") == {}, "HAProxy to end")


def test_one_namespaces_bad_certificate_or_busy_port_holds_up_nobody_else(fleet, trio, front, tmp_path):
    good, weak = make_certificate(tmp_path, "good.test"), make_certificate(tmp_path, "weak.test", "rsa:512")
    secrets = [tls_secret("weak", weak), tls_secret("mixed", (good[0], weak[1]))]
    routes = [{"host": f"{name}.test", "tls": {"secret": name}} for name in ("weak", "mixed", "absent")]
    trio.apply(namespace("lab"))
    with fleet.engines["n1"].host.call(lambda: socket.create_server(("", 5432))):
        said = trio.apply(*secrets, service(routes=[*routes, {"listen": 5432}]), flags=["-n", "lab"]).stderr
        assert "the key is not the certificate's" in said and '"absent" does not exist' in said
        own = service(routes=[{"host": "good.test", "tls": {"secret": "good"}}, {}])
        trio.apply(echo(**FAR), tls_secret("good", good), own, flags=WAIT)
        first = wait_for_status(200, *front, 443, host="good.test", authority=good[0].read_text())
        for words in ("refuses the certificate for weak.test", "cannot have port 5432"):
            wait_for(lambda: words in messages(trio, "node/n1"), "the warning")
    assert "no certificate yet" in fetch(*front, host="weak.test")["text"]
    assert fetch(*front, host="any.test")["status"] == 200
    renewed = make_certificate(tmp_path, "good.test")
    trio.apply(tls_secret("good", renewed))
    assert (
        wait_for_status(200, *front, 443, host="good.test", authority=good[0].read_text())["serial"] != first["serial"]
    )


@pytest.mark.parametrize("lego", ["installed", "lego-5"])
def test_tls_auto_gets_and_renews_a_certificate_through_any_proxy(fleet, front, tmp_path, lego):
    """The authority is pebble, beside the server. It is sent to n2's proxy, where no ACME client runs."""
    certificate, key = make_certificate(tmp_path, "localhost")
    ours = {"listenAddress": "127.0.0.1:14000", "managementListenAddress": "127.0.0.1:15000"}
    ours |= {"certificate": str(certificate), "privateKey": str(key), "httpPort": 80, "certificateValidityPeriod": 12}
    (tmp_path / "pebble.json").write_text(json.dumps({"pebble": ours}))
    proxy = fleet.engines["n2"].host.address
    dns = ["dnsmasq", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--no-daemon", "--port=8053"]
    run_beside(fleet, "n1", [*dns, f"--address=/test/{proxy}", "--local=/test/"], lambda log: "started" in log)
    pebble = ["pebble", "-config", str(tmp_path / "pebble.json"), "-dnsserver", "127.0.0.1:8053"]
    steady = {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0", "PEBBLE_AUTHZREUSE": "0"}
    run_beside(fleet, "n1", pebble, lambda log: "ACME directory available" in log, **steady)
    trusting = {"host": "localhost", "authority": certificate.read_text()}
    root = wait_for_status(200, fleet.engines["n1"].host, "127.0.0.1", 15000, "/roots/0", **trusting)["text"]

    variables = {"LEGO_CA_CERTIFICATES": str(certificate)}
    if lego == "lego-5":
        variables["PATH"] = f"{ROOT}/tests/e2e/apps/lego-5:{ENVIRONMENT['PATH']}"
        variables["LEGO_ACCOUNTS"] = str(tmp_path / "accounts")
    server = fleet.serve("n1", is_node=False, **variables)
    fleet.join("n2", "--label", "proxy=true")
    said = server.apply(echo(), service(routes=[{"host": "shop.test", "tls": "auto"}]), flags=WAIT).stderr
    assert "spec.proxy.acme.email" in said
    server.apply(cluster_network(proxy={"acme": {"email": "ops@shop.test", "server": "https://localhost:14001/dir"}}))
    wait_for(lambda: "connection refused" in messages(server, "service/web"), "the failure to be told")
    server.apply(cluster_network(proxy={"acme": {"email": "ops@shop.test", "server": "https://localhost:14000/dir"}}))
    place = (front[0], proxy, 443)
    first = wait_for_status(200, *place, host="shop.test", authority=root)["serial"]
    wait_for(lambda: attempt(*place, host="shop.test", authority=root).get("serial", first) != first, "the renewal")
    assert server.get("secret", "tls-shop.test")["type"] == "kubernetes.io/tls"
