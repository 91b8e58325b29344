"""Services' addresses, on three real engines."""

import signal
import socket

import pytest

from helpers import IMAGE, WAIT, container, messages, names, namespace, on_both_runtimes, on_docker_only, only, scale
from helpers import shell, wait_for_why
from helpers import wait_until_settled, workload
from lab.drover import Drover
from lab.waiting import wait_for
from traffic import Load, address_of, connect, echo, fetch, idle, inside, service, wait_for_answerers, wait_for_status

pytestmark = on_both_runtimes


def replicas(drover, selector="app=web"):
    return names(drover.get("replicas", "-l", selector))


def test_a_service_spreads_tcp_and_udp_over_its_replicas_from_anywhere(fleet, trio):
    ports = [{"port": 80, "targetPort": "http"}, {"port": 53, "targetPort": 7000, "protocol": "UDP"}]
    whole = service("whole", selector={"app": "web"}, ports=[])
    said = trio.apply(echo(replicas=3), service(ports=ports), whole, idle("client", "n1"), flags=WAIT).stdout
    address, all_three = address_of(trio), replicas(trio)
    assert f"web:80 ({address}) inside its namespace" in said and f"web:53/udp ({address})" in said
    client = inside(fleet, "app=client")
    itself = inside(fleet, f"drover.dev/replica={min(all_three)}")
    for place in (client, itself, fleet.engines["n3"].host):
        wait_for_answerers(all_three, place, address)
        wait_for_answerers(all_three, place, address_of(trio, "whole"), 8080)

    def ask_by_udp():
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.settimeout(10)
            sender.sendto(b"?", (address, 53))
            return sender.recv(100).decode()

    assert {itself.call(ask_by_udp) for _ in range(3)} == all_three
    with pytest.raises(ConnectionRefusedError):
        connect(client, address, 81)
    assert trio.run("get", "service", "web").stdout.split()[-5:-3] == ["80/TCP,53/UDP", "3"]
    assert min(all_three) in trio.run("describe", "service", "web").stdout


def test_a_replica_reaches_itself_again_after_a_restart(fleet, trio):
    trio.apply(echo(placement={"nodes": ["n2"]}), service(), flags=WAIT)
    engine = fleet.engines["n2"]
    own = only(engine.containers("app=web"))["Id"]
    started = engine.inspect(own)["State"]["StartedAt"]
    engine.kill(own)
    engine.wait_for_restart(own, started)
    wait_for_status(200, inside(fleet, "app=web"), address_of(trio))


def test_labels_and_selectors_are_live(fleet, trio):
    blue, green = (echo(name, {"track": name, "in_service": "true"}, replicas=2) for name in ("blue", "green"))
    trio.apply(blue, green, service(selector={"track": "blue", "in_service": "true"}), flags=WAIT)
    host, address, running = fleet.engines["n3"].host, address_of(trio), fleet.ids()
    first, second = replicas(trio, "app=blue")
    wait_for_answerers({first, second}, host, address)
    with Load(host=lambda: fetch(host, address)):
        trio.run("label", f"replica/{first}", "in_service=false")
        wait_for_answerers({second}, host, address)
        trio.apply(service(selector={"track": "green"}))
        heard = [wait_for(lambda: (name := fetch(host, address)["name"]).startswith("green") and name, "the switch")]
        heard += [fetch(host, address)["name"] for _ in range(20)]
    assert set(heard) == replicas(trio, "app=green")
    assert fleet.ids() == running and address_of(trio) == address


@pytest.mark.parametrize("is_published", [False, True])
def test_a_udp_client_that_keeps_its_port_follows_the_service(fleet, trio, is_published):
    ports = [{"port": 7000, "protocol": "UDP", "publish": 7001}]
    trio.apply(echo(replicas=2), service(ports=ports), idle("client", "n3"), flags=WAIT)
    place = fleet.engines["n4"].host if is_published else inside(fleet, "app=client")
    target = (fleet.engines["n3"].host.address, 7001) if is_published else (address_of(trio), 7000)
    sender = place.call(lambda: socket.socket(type=socket.SOCK_DGRAM))
    sender.settimeout(0.5)

    def ask():
        try:
            sender.sendto(b"?", target)
            return sender.recv(100).decode()
        except OSError:
            return None

    with sender:
        first = wait_for(ask, "an answer")
        trio.run("label", f"replica/{first}", "app=other")
        second = wait_for(lambda: (name := ask()) != first and name, "the other replica to answer")
        trio.run("label", f"replica/{second}", "app=other")
        wait_for(lambda: [ask(), ask()] == [None, None], "neither to answer")
        trio.run("label", f"replica/{first}", "app=web")
        wait_for(lambda: ask() == first, "the first to answer again")


@on_docker_only
def test_a_published_port_serves_the_engines_other_containers_and_outgoing_connections_leave_it(fleet, trio):
    engine = fleet.engines["n2"]
    published = service(ports=[{"port": 80, "targetPort": 8080, "publish": 50051}])
    with engine.host.call(lambda: socket.create_connection(("10.77.0.1", 7443), source_address=("", 50051))):
        trio.apply(echo(placement={"nodes": ["n2"]}), published, flags=WAIT)
        wait_for_status(200, fleet.engines["n4"].host, engine.host.address, 50051)
    assert '"name"' in engine.docker("run", "--rm", IMAGE, "wget", "-qO-", f"{engine.host.address}:50051")


def test_a_published_port_is_open_on_every_node_but_takes_nothing_from_the_host(fleet, trio):
    outside, busy = fleet.engines["n4"].host, fleet.engines["n3"].host
    published = service(ports=[{"port": 80, "targetPort": 8080, "publish": 8088}])
    with busy.call(lambda: socket.create_server(("", 8088))) as listener:
        said = trio.apply(echo(placement={"nodes": ["n2"]}), published, flags=WAIT).stdout
        assert "port 8088 of every node" in said
        for host in (fleet.engines[node].host for node in ("n1", "n2")):
            wait_for_status(200, outside, host.address, 8088)
            wait_for_status(200, host, "127.0.0.1", 8088)
        wait_for(lambda: "something else listens on port 8088" in messages(trio, "node/n3"), "the warning")
        with connect(outside, busy.address, 8088):
            assert listener.accept()[1][0] == outside.address
    wait_for_status(200, outside, busy.address, 8088)
    trio.apply(workload("rival", [container(ports=[{"containerPort": 80, "hostPort": 8088}])]))
    wait_for_why(trio, "rival", "3 nodes have host port 8088 in use")


def test_a_lost_node_leaves_the_rotation_and_comes_back(fleet, trio):
    trio.apply(echo(per="node"), service(), flags=WAIT)
    host, address = fleet.engines["n2"].host, address_of(trio)
    all_three = replicas(trio)
    far = only(fleet.containers()["n3"])["Labels"]["drover.dev/replica"]
    wait_for_answerers(all_three, host, address)
    fleet.engines["n3"].host.cut_off()
    fleet.wait_for_phase("n3", "Lost")
    wait_for_answerers(all_three - {far}, host, address)
    fleet.engines["n3"].host.plug_in()
    wait_for_answerers(all_three, host, address)


@on_docker_only
def test_no_request_fails_through_scaling_seizing_an_update_and_restarts(fleet, trio):
    published = service(ports=[{"port": 80, "targetPort": 8080, "publish": 8088}], routes=[{"host": "shop.test"}])
    trio.apply(echo(replicas=3, priority=9), published, idle("client", "n2"), flags=WAIT)
    address, client = address_of(trio), inside(fleet, "app=client")
    outside, proxy, third = (fleet.engines[node].host for node in ("n4", "n1", "n3"))
    wait_for_answerers(replicas(trio), outside, proxy.address, host="shop.test")
    wait_for_answerers(replicas(trio), outside, third.address, 8088)
    engine, own = fleet.engines["n2"], only(fleet.containers("app=client")["n2"])["Id"]
    engine.docker(
        "exec", "-d", own, "sh", "-c", "while sleep 0.05; do wget -qO /dev/null web; echo $? >>/tmp/codes; done"
    )
    with Load(
        container=lambda: fetch(client, address),
        published=lambda: fetch(outside, third.address, 8088),
        proxied=lambda: fetch(outside, proxy.address, host="shop.test"),
    ) as load:
        for count in (6, 2):
            scale(trio, f"web --to {count} --wait")
        trio.apply(
            workload("urgent", priority=1, replicas=2, placement={"slots": 1, "affinity": ["app!=web"]}), flags=WAIT
        )
        assert "urgent has seized" in messages(trio, "workload/web")
        wait_until_settled(trio, "web", 2)
        trio.apply(echo(labels={"version": "2"}, replicas=2, priority=9), flags=WAIT)
        for daemon in (fleet.agents["n2"], fleet.agents["n3"], trio):
            daemon.stop(signal.SIGKILL)
            load.wait_for_more()
            daemon.start()
        scale(trio, "web --to 3 --wait")
        scale(trio, "web --to 1 --wait")
    assert set(shell(trio, "client", "cat /tmp/codes").split()) == {"0"}


@pytest.mark.parametrize(
    "spec, cause",
    [
        ({"selector": {}}, "at least one label"),
        ({"ports": [{"port": 80}, {"port": 80}]}, "given twice"),
        ({"ports": [{"port": 80, "publish": 9000}]}, "a Service of another namespace has port 9000"),
        ({"ports": [{"port": 80, "publish": 443}]}, "the proxy's"),
        ({"routes": [{"listen": 9000}]}, "has port 9000"),
        ({"routes": [{"host": "shop.test", "path": "/other"}]}, "has this host"),
        ({"routes": [{"host": "*.test"}]}, "has this host"),
        ({"routes": [{"host": "a.test"}, {"host": "a.test"}]}, "this host and path already"),
        ({"routes": [{"host": "a.test\n  bind :22"}]}, "not a valid name"),
        ({"routes": [{"path": "/a } || TRUE #"}]}, "not a route's path"),
        ({"routes": [{"path": "/${HOME}`"}]}, "not a route's path"),
        ({"routes": [{"port": 81}]}, "no TCP port 81"),
        ({"routes": [{"host": "a.test", "tls": "yes"}]}, "auto or {secret: NAME}"),
        ({"routes": [{"host": "*.b.example", "tls": "auto"}]}, "must come from a Secret"),
        ({"routes": [{"listen": 5432, "host": "a.test"}]}, "a TCP route"),
    ],
)
def test_a_bad_or_clashing_service_is_refused_with_its_place(spec, cause):
    with Drover() as server:
        server.apply(namespace("lab"), service(ports=[{"port": 80, "publish": 9000}], routes=[{"host": "shop.test"}]))
        said = server.apply(service(**spec), flags=["-n", "lab"], code=2).stderr
        assert "<stdin>:1:" in said and cause in said
        assert server.get("services", "-n", "lab") == []
