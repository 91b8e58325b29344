"""Subnets, the tunnel between nodes, and who may reach whom. All on real engines."""

import ipaddress
import socket

import pytest

from helpers import WAIT, container, env, messages, name_of, namespace, on_both_runtimes, on_docker_only, only, shell
from helpers import start, wait_for_why
from helpers import wait_until_settled, workload
from lab.drover import Drover
from lab.waiting import wait_for
from traffic import address_of, attempt, cluster_network, connect, echo, fetch, idle, inside, service, wait_for_status

pytestmark = on_both_runtimes

LAB = ["-n", "lab"]


def replica_address(drover, app, *flags):
    return only(drover.get("replicas", "-l", f"app={app}", *flags))["status"]["address"]


def subnets(drover):
    return [ipaddress.ip_network(node["status"]["network"]["subnet"]) for node in drover.get("nodes")]


def test_ten_megabytes_cross_between_nodes_whose_links_are_narrow(fleet):
    for engine in fleet.engines.values():
        engine.host.ip("link", "set", "eth0", "mtu", "1380")
        fleet.cleanup.callback(engine.host.ip, "link", "set", "eth0", "mtu", "1500")
    server = fleet.serve("n1", "--cluster-range", "10.99.0.0/16")
    fleet.join("n2")
    serve = "head -c 10000000 /dev/urandom >/tmp/big; httpd -h /tmp"
    source = idle("source", "n1", script=serve, readinessProbe={"tcpSocket": {"port": 80}})
    server.apply(source, idle("sink", "n2"), flags=WAIT)
    first, second = subnets(server)
    assert not first.overlaps(second) and second.subnet_of(ipaddress.ip_network("10.99.0.0/16"))
    address = replica_address(server, "source")
    assert ipaddress.ip_address(address) in first
    assert shell(server, "sink", "cat /sys/class/net/eth0/mtu") == "1320\n"
    assert shell(server, "sink", f"wget -qO- {address}/big | md5sum") == shell(server, "source", "md5sum </tmp/big")
    assert "1 packets received" in shell(server, "sink", f"ping -c 1 -s 9000 {address}")


def test_a_replica_sees_its_peers_own_address_and_the_world_sees_the_nodes(fleet, trio):
    trio.apply(echo(placement={"nodes": ["n2"]}), idle("client", "n3"), flags=WAIT)
    client = inside(fleet, "app=client")
    assert fetch(client, replica_address(trio, "web"), 8080)["client"] == replica_address(trio, "client")
    outside = fleet.engines["n4"].host
    with outside.call(lambda: socket.create_server(("", 0))) as listener:
        with connect(client, outside.address, listener.getsockname()[1]):
            assert listener.accept()[1][0] == fleet.engines["n3"].host.address


@pytest.mark.parametrize("node", ["n2", "n3"], ids=["on the same node", "on another"])
def test_namespaces_reach_each_other_only_through_an_exported_service(fleet, trio, node):
    trio.apply(namespace("lab"), echo(placement={"nodes": ["n2"]}), service(), idle("friend", node), flags=WAIT)
    trio.apply(idle("stranger", node), flags=[*LAB, *WAIT])
    friend, stranger = inside(fleet, "app=friend"), inside(fleet, "app=stranger")
    ways = [(replica_address(trio, "web"), 8080), (address_of(trio), 80)]
    for way in ways:
        wait_for_status(200, friend, *way)
        assert attempt(stranger, *way) == {}
    assert "bad address" in shell(trio, "stranger", "wget -qO- web.default 2>&1", *LAB, code=1)

    trio.apply(service(exported=True))
    assert wait_for_status(200, stranger, *ways[1])["client"] == replica_address(trio, "stranger", *LAB)
    assert '"name"' in shell(trio, "stranger", "wget -qO- web.default", *LAB)
    assert "bad address" in shell(trio, "stranger", "wget -qO- web 2>&1", *LAB, code=1)
    assert attempt(stranger, *ways[0]) == {}


def test_a_host_outside_the_cluster_has_only_the_ports_that_are_opened_to_it(fleet, trio):
    document = echo(placement={"nodes": ["n2"]})
    document["spec"]["template"]["containers"][0]["ports"][0]["hostPort"] = 8081
    trio.apply(document, service(), flags=WAIT)
    outside, own, other = (fleet.engines[node].host for node in ("n4", "n2", "n3"))
    assert fetch(outside, own.address, 8081)["client"] == outside.address
    assert attempt(outside, other.address, 8081) == {}
    outside.ip("route", "add", "10.208.0.0/12", "via", own.address)
    fleet.cleanup.callback(outside.ip, "route", "delete", "10.208.0.0/12")
    assert attempt(outside, replica_address(trio, "web"), 8080) == attempt(outside, address_of(trio)) == {}


def test_a_range_that_collides_with_a_hosts_route_is_refused_by_name(fleet):
    engine = fleet.engines["n1"]
    collision = "collides with this host's route to 10.77.0.0/24 on eth0"
    mistaken = Drover(engine, ["--cluster-range", "10.64.0.0/12"], engine.host)
    assert collision in mistaken.run(*mistaken.server_command()[1:], code=2).stderr
    mistaken.remove_folder()

    server = fleet.serve("n1", is_node=False)
    server.apply(cluster_network(range="10.64.0.0/12"))
    fleet.join("n2")
    wait_for(lambda: collision in messages(server, "node/n2"), "the node to say so")
    server.apply(workload())
    wait_for_why(server, "web", collision)
    server.apply(cluster_network(range="10.32.0.0/12"))
    wait_until_settled(server, "web", 1)
    assert replica_address(server, "web").startswith("10.32.")
    assert "has an address in 10.32.0.0/12" in server.apply(cluster_network(range="10.16.0.0/12"), code=2).stderr


def test_a_range_runs_out_of_subnets_and_a_subnet_out_of_addresses():
    with Drover(flags=["--simulate", "4", "--simulate-network"]) as server:
        server.wait_for_nodes(4)
        server.apply(cluster_network(range="10.1.0.0/26", nodePrefix=28), workload(replicas=40))
        said = wait_for_why(server, "web", "No room for 7")
        assert "3 nodes have no address left" in said and "has no /28 left" in said
        assert len({replica["spec"].get("address") for replica in server.get("replicas")} - {None}) == 33


@on_docker_only
def test_the_rules_come_back_after_a_flush_and_go_when_the_node_leaves(fleet, trio):
    host = fleet.engines["n2"].host
    trio.apply(echo(placement={"nodes": ["n1"]}), service(), idle("client", "n2"), flags=WAIT)
    client, address = inside(fleet, "app=client"), address_of(trio)
    wait_for_status(200, client, address)
    host.run("nft", "flush", "table", "ip", "drover")
    for tunnel in ("drover-vxlan", host.wireguard):
        host.ip("link", "set", tunnel, "down")
    wait_for_status(200, client, address)

    agent = fleet.agents["n2"]
    assert "drover" in host.run("iptables", "-S", "DOCKER-USER") and host.daemons("dnsmasq")
    subnet = str(subnets(trio)[1])
    leaver = Drover(host=host)
    leaver.run("node", "leave", "--data", str(agent.data))
    leaver.remove_folder()
    for command in (["nft", "list", "ruleset"], ["ip", "link"], ["ip", "route"]):
        assert "drover" not in host.run(*command).replace("drover-lab", "")
    assert not host.run_folder.exists() and "DOCKER" in host.run("iptables", "-S")
    assert not (agent.data / "wireguard.key").exists()
    wait_for(lambda: not host.wireguard_go(), "wireguard-go to end")
    wait_for(lambda: subnet not in fleet.engines["n1"].host.run("ip", "route"), "n1 to forget the route")


@on_docker_only
def test_a_rebooted_node_is_on_the_network_again_with_no_server(fleet, trio):
    trio.apply(echo(placement={"nodes": ["n3"]}), service(), idle("client", "n2"), flags=WAIT)
    engine = fleet.engines["n2"]
    address = address_of(trio)
    wait_for_status(200, inside(fleet, "app=client"), address)
    trio.stop()
    fleet.agents["n2"].stop()
    engine.stop()
    engine.host.reset_routing()
    engine.start()
    fleet.agents["n2"].start()
    client = wait_for(lambda: engine.containers("app=client"), "its container to run again")[0]["Id"]
    assert '"name"' in engine.docker("exec", client, "wget", "-qO-", "web")


def test_the_containers_of_one_replica_share_its_address_and_names(trio):
    early = {"name": "early", "image": container()["image"], "command": ["nslookup", "-type=a", "web."]}
    pair = workload("pair", [container("one"), container("two")], {"initContainers": [early]})
    trio.apply(echo(), service(), pair, flags=WAIT)
    for name in ("one", "two"):
        assert replica_address(trio, "pair") in shell(trio, "pair", "wget -qO- web", "-c", name)


@on_docker_only
def test_a_stopped_container_starts_again_after_a_prune_on_its_engine(fleet, trio, docker):
    trio.apply(echo(placement={"nodes": ["n1"]}), service(), flags=WAIT)
    start(docker, "--name", "box", *env("constraint:node==n2"))
    docker("stop", "box")
    assert "drover" in fleet.engines["n2"].docker("network", "prune", "-f")
    docker("start", "box")
    assert replica_address(trio, "web") in docker(
        "exec", "box", "ping", "-c1", name_of(only(trio.get("replicas", "-l", "app=web")))
    )
