"""A container sends only from its own addresses. The test writes packets in its network, as NET_RAW lets it do."""

import contextlib
import ipaddress
import json
import socket
import struct
import subprocess
from types import SimpleNamespace

import pytest

from helpers import IMAGE, WAIT, on_both_runtimes, on_docker_only, only, run_stranger
from lab.network import ENVIRONMENT, call_in_network
from lab.waiting import wait_for
from traffic import cluster_network, idle, service

pytestmark = on_both_runtimes

PORT, TUNNEL_PORT = 9000, 7444
IP, ARP, EMPTY_TAG = b"\x08\x00", b"\x08\x06", b"\x81\x00\x00\x00"
LINK_LOCAL_GROUPS = [bytes.fromhex(f"0180c20000{last:02x}") for last in range(16)]


def mac_from(text):
    return bytes.fromhex(text.replace(":", ""))


def network_of(engine, container):
    details = engine.inspect(container)

    def ask(*words):
        """The engine does not know the network of a container that the agent has wired."""
        inside = ["nsenter", f"--target={details['State']['Pid']}", "--net"]
        return json.loads(subprocess.check_output([*inside, "ip", "-j", "-4", *words], env=ENVIRONMENT))[0]

    return SimpleNamespace(
        id=container,
        address=ask("address", "show", "eth0")["addr_info"][0]["local"],
        mac=mac_from(ask("link", "show", "eth0")["address"]),
        gateway=ask("route", "show", "default")["gateway"],
        call=lambda work: call_in_network(f"/proc/{details['State']['Pid']}/ns/net", work),
    )


def datagram(source, destination, payload, port=PORT):
    """An IP packet. Over IPv4, UDP needs no checksum."""
    ends = socket.inet_aton(source) + socket.inet_aton(destination)
    header = struct.pack("!BBHIBBH", 0x45, 0, 28 + len(payload), 0, 64, socket.IPPROTO_UDP, 0) + ends
    checksum = struct.pack("!H", -sum(struct.unpack("!10H", header)) % 0xFFFF)
    return header[:10] + checksum + ends + struct.pack("!4H", 5000, port, 8 + len(payload), 0) + payload


def announcement(mac, address):
    """The ARP packet by which a host says that it has an address."""
    return struct.pack("!HHBBH", 1, 0x800, 6, 4, 2) + (mac + socket.inet_aton(address)) * 2


def send_frame(place, destination, source, rest):
    with place.call(lambda: socket.socket(socket.AF_PACKET, socket.SOCK_RAW)) as raw:
        raw.sendto(destination + source + rest, ("eth0", 0))


def send(place, address, payload, port=PORT):
    with place.call(lambda: socket.socket(type=socket.SOCK_DGRAM)) as plain:
        plain.sendto(payload, (address, port))


def mac_of(host, interface):
    return mac_from(host.run("ip", "-brief", "link", "show", interface).split()[2])


class Inbox:
    def __init__(self, fleet, place):
        self.address = place.address
        self.socket = fleet.cleanup.enter_context(place.call(lambda: socket.socket(type=socket.SOCK_DGRAM)))
        self.socket.bind(("", PORT))
        self.socket.setblocking(False)

    def before(self, send_marker):
        """What has come before a marker, which is sent until it arrives."""
        came = set()

        def has_marker():
            send_marker(b"marker")
            with contextlib.suppress(BlockingIOError):
                while True:
                    came.add(self.socket.recv(100).decode())
            return "marker" in came

        wait_for(has_marker, "the marker", timeout=30)
        return came - {"marker"}

    def before_word_from(self, place):
        return self.before(lambda marker: send(place, self.address, marker))


@pytest.mark.runtimes()
@pytest.mark.parametrize("runtime, wired_by", [("docker", "engine"), ("docker", "agent"), ("native", "agent")])
def test_a_policy_holds_against_forged_addresses(fleet, trio, wired_by):
    if wired_by == "engine":
        fleet.agents["n2"].stop()
        fleet.agents["n2"].flags.append("--engine-networking")
        fleet.agents["n2"].start()
    homes = {"near": "n2", "far": "n3", "friend": "n2", "forger": "n2"}
    only_friend = {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": "only-friend"},
        "spec": {
            "podSelector": {"matchExpressions": [{"key": "app", "operator": "In", "values": ["near", "far"]}]},
            "ingress": [{"from": [{"podSelector": {"matchLabels": {"app": "friend"}}}]}],
        },
    }
    published = service("near", ports=[{"port": PORT, "protocol": "UDP", "publish": PORT}])
    trio.apply(published, *(idle(name, node) for name, node in homes.items()), flags=WAIT)
    near, far, friend, forger = (
        network_of(fleet.engines[node], only(fleet.engines[node].containers(f"app={name}"))["Id"])
        for name, node in homes.items()
    )
    at_near, at_far, at_friend = (Inbox(fleet, place) for place in (near, far, friend))
    engine, far_engine = fleet.engines["n2"], fleet.engines["n3"]
    host, far_host, outside = engine.host, far_engine.host, fleet.engines["n4"].host
    assert at_near.before_word_from(friend) == at_far.before_word_from(friend) == set()

    def port_of_friend():
        entries = host.run("bridge", "fdb", "show", "br", "drover0").splitlines()
        return only([entry.split()[2] for entry in entries if entry.startswith(friend.mac.hex(":"))])

    def forge_on_the_bridge(sender):
        """Gives what has worked."""
        true_port, worked = port_of_friend(), set()
        for name, mac, tags in (
            ("address", sender.mac, b""),
            ("tags", sender.mac, EMPTY_TAG * 2),
            ("both", friend.mac, b""),
        ):
            send_frame(sender, near.mac, mac, tags + IP + datagram(friend.address, near.address, name.encode()))
            routed = datagram(friend.address, far.address, f"{name}, routed".encode())
            send_frame(sender, mac_of(host, "drover0"), mac, tags + IP + routed)
        for group in LINK_LOCAL_GROUPS:
            send_frame(sender, group, friend.mac, IP + datagram(sender.address, sender.gateway, b"to a group"))
        if port_of_friend() != true_port:
            worked.add("MAC")
        worked |= at_near.before_word_from(friend) | at_far.before_word_from(friend)
        for address in (friend.address, sender.gateway):
            send_frame(sender, b"\xff" * 6, sender.mac, ARP + announcement(sender.mac, address))
        table = near.call(lambda: open("/proc/thread-self/net/arp").read()) + host.run("ip", "neighbour")
        if any(sender.mac.hex(":") in line and sender.address not in line.split() for line in table.splitlines()):
            worked.add("ARP")
        return worked

    # The frames are well made: one with the forger's own addresses arrives.
    assert set() == at_friend.before(
        lambda marker: send_frame(forger, friend.mac, forger.mac, IP + datagram(forger.address, friend.address, marker))
    )
    worked = forge_on_the_bridge(forger)

    def through_tunnel(name):
        frame = mac_of(far_host, "drover-vxlan") + mac_of(host, "drover-vxlan") + IP
        return struct.pack("!II", 0x08000000, 1 << 8) + frame + datagram(friend.address, far.address, name)

    # An encrypted node takes no VXLAN, even from another node.
    send(host, far_host.address, through_tunnel(b"clear text"), TUNNEL_PORT)
    assert at_far.before_word_from(friend) == set()
    # The packet is well made: without encryption, a node itself may send it.
    trio.apply(cluster_network(encryption="none"))
    assert at_far.before(lambda marker: send(host, far_host.address, through_tunnel(marker), TUNNEL_PORT)) == set()
    second_address = str(ipaddress.ip_address(far_host.address) + 100)
    far_host.ip("address", "add", f"{second_address}/24", "dev", "eth0")
    fleet.cleanup.callback(far_host.ip, "address", "delete", f"{second_address}/24", "dev", "eth0")
    for address in (far_host.address, second_address, far.gateway):
        send(forger, address, through_tunnel(f"tunnel at {address}".encode()), TUNNEL_PORT)
    if not far_engine.is_native:
        stranger = network_of(far_engine, run_stranger(far_engine, "stranger"))
        as_node = datagram(host.address, far_host.address, through_tunnel(b"tunnel from docker0"), TUNNEL_PORT)
        send_frame(stranger, mac_of(far_host, "docker0"), stranger.mac, IP + as_node)
    as_friend = datagram(friend.address, host.address, b"published port")
    send_frame(outside, mac_of(host, "eth0"), mac_of(outside, "eth0"), IP + as_friend)
    assert worked | at_near.before_word_from(friend) | at_far.before_word_from(friend) == set()

    trio.apply(only_friend, cluster_network())
    wait_for(lambda: "policy_ingress" in host.run("nft", "list", "ruleset"), "the policy to be enforced")
    send(forger, near.address, b"under its own address")
    assert forge_on_the_bridge(forger) == set()

    # No agent has seen the port that an engine has just made. The next finds all, and restarts none.
    fleet.agents["n2"].stop()
    if wired_by == "engine":
        engine.call("POST", f"/containers/{forger.id}/restart")
        forger = network_of(engine, forger.id)
    assert forge_on_the_bridge(forger) == set()
    host.run("nft", "delete", "table", "bridge", "drover")
    starts = {one.id: engine.inspect(one.id)["State"]["StartedAt"] for one in (near, friend, forger)}
    fleet.agents["n2"].start()
    wait_for(lambda: "table bridge drover" in host.run("nft", "list", "tables"), "the rules to come back")
    assert at_friend.before_word_from(forger) == forge_on_the_bridge(forger) == set()
    assert starts == {one: engine.inspect(one)["State"]["StartedAt"] for one in starts}


@on_docker_only
def test_a_container_whose_default_route_is_on_another_network_still_answers_from_its_address(trio, docker):
    serve = "echo hello >/tmp/index.html; exec httpd -f -p 80 -h /tmp"
    docker("run", "-d", "--name", "dual", "-e", "constraint:node==n2", IMAGE, "sh", "-c", serve)
    # The engine prefers a network with IPv6 for the default route.
    docker("network", "create", "--ipv6", "--subnet", "fd00:21::/64", "six")
    docker("network", "connect", "six", "dual")
    assert "dev eth0" not in only(
        [line for line in docker("exec", "dual", "ip", "route").splitlines() if "default" in line]
    )
    address = trio.get("replica", "dual")["spec"]["address"]
    fetch = ["timeout", "20", "wget", "-qO-", f"http://{address}/"]
    assert docker("run", "--rm", "-e", "constraint:node==n3", IMAGE, *fetch) == "hello"
