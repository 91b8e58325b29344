"""WireGuard between the nodes, the change to and from VXLAN, and nodes that packets do not reach."""

import contextlib
import json
import os
import signal
import socket
import stat
import subprocess
from pathlib import Path

from helpers import WAIT, messages, only, wait_for_why, wait_until_settled
from lab.drover import Drover
from lab.network import ENVIRONMENT
from lab.waiting import wait_for
from traffic import cluster_network, connect, idle, inside

SECRET = b"the password is swordfish. "
EVERY_PROTOCOL = 3


def network_of(server, node):
    return server.get("node", node)["status"]["network"]


def wait_for_traffic(server, **states):
    def found():
        return {node: network_of(server, node).get("traffic") for node in states}

    wait_for(lambda: found() == states, f"traffic to be {states}", timeout=90, every=0.2)


def wait_until_encrypted(server, *nodes):
    wait_for(lambda: all(network_of(server, node).get("encrypted") for node in nodes), f"{nodes} to change over")


def tunnel_between(fleet, server, node, peer):
    route = fleet.engines[node].host.run("ip", "route", "show", network_of(server, peer)["subnet"])
    return "wireguard" if "drover-wg" in route else "vxlan" if "drover-vxlan" in route else None


def wait_for_tunnel(fleet, server, tunnel, one, other):
    def found():
        return {tunnel_between(fleet, server, *ends) for ends in ((one, other), (other, one))}

    wait_for(lambda: found() == {tunnel}, f"{tunnel} between {one} and {other}")


class Conversation:
    """One TCP connection between two replicas, which has to last through all that the test does."""

    def __init__(self, fleet, server, caller, callee):
        address = only(server.get("replicas", "-l", f"app={callee}"))["spec"]["address"]
        with inside(fleet, f"app={callee}").call(lambda: socket.create_server(("", 0))) as listener:
            near = connect(inside(fleet, f"app={caller}"), address, listener.getsockname()[1], timeout=60)
            self.ends = [fleet.cleanup.enter_context(end) for end in (near, listener.accept()[0])]
        self.ends[1].settimeout(60)

    def talk(self):
        """Several full packets, each way."""
        text = SECRET * 200
        for speaker, hearer in (self.ends, self.ends[::-1]):
            speaker.sendall(text)
            heard = b""
            while len(heard) < len(text):
                heard += hearer.recv(len(text))
            assert heard == text

    def capture(self, host):
        """All that passes the host's cable while the two talk."""
        with host.call(lambda: socket.socket(socket.AF_PACKET, socket.SOCK_RAW)) as tap:
            tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
            tap.bind(("eth0", EVERY_PROTOCOL))
            self.talk()
            tap.setblocking(False)
            frames = b""
            with contextlib.suppress(BlockingIOError):
                while True:
                    frames += tap.recv(1 << 16)
        assert len(frames) > 400 * len(SECRET)
        return frames


def install_rules(fleet, node, rules, table="inet admin"):
    host = fleet.engines[node].host
    host.run("nft", f"table {table} {{ {rules}; }}")
    fleet.cleanup.callback(host.run, "nft", f"delete table {table}")


def close_udp(fleet, node, port):
    """As a firewall that keeps no state does: it drops the replies too."""
    install_rules(fleet, node, f"chain incoming {{ type filter hook input priority 0; udp dport {port} drop; }}")


def hide_program(daemon, name):
    """Gives the link that puts it back on the daemon's PATH."""
    folder = daemon.folder / "bin"
    folder.mkdir()
    programs = {path.name: path for base in ("/usr/bin", "/usr/sbin") for path in Path(base).iterdir()}
    for program in programs.keys() - {name}:
        (folder / program).symlink_to(programs[program])
    daemon.environment["PATH"] = str(folder)
    return lambda: (folder / name).symlink_to(programs[name])


def test_a_capture_shows_nothing_unless_encryption_is_turned_off(fleet, trio):
    trio.apply(idle("a", "n2"), idle("b", "n3"), flags=WAIT)
    containers, host = fleet.ids(), fleet.engines["n2"].host
    conversation = Conversation(fleet, trio, "a", "b")
    assert SECRET not in conversation.capture(host)
    key_file = fleet.agents["n2"].data / "wireguard.key"
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    public_key = subprocess.check_output(["wg", "pubkey"], input=key_file.read_text(), text=True).strip()
    assert network_of(trio, "n2")["publicKey"] == public_key
    assert key_file.read_text().strip() not in json.dumps(trio.get("nodes")) + fleet.agents["n2"].log()

    trio.apply(cluster_network(encryption="none"))
    wait_for_tunnel(fleet, trio, "vxlan", "n2", "n3")
    assert SECRET in conversation.capture(host)
    wait_for(lambda: "drover-wg" not in host.run("ip", "link") and not host.wireguard_go(), "WireGuard to go")

    trio.apply(cluster_network())
    wait_until_encrypted(trio, "n1", "n2", "n3")
    wait_for_tunnel(fleet, trio, "wireguard", "n2", "n3")
    assert SECRET not in conversation.capture(host)
    assert fleet.ids() == containers


def test_traffic_outlives_the_agents_and_a_removed_node_is_shut_out(fleet, trio):
    trio.apply(idle("a", "n2"), idle("b", "n3"), flags=WAIT)
    conversation, host = Conversation(fleet, trio, "a", "b"), fleet.engines["n2"].host
    daemons = host.wireguard_go()
    for daemon in (trio, *fleet.agents.values()):
        daemon.stop(signal.SIGKILL)
    assert SECRET not in conversation.capture(host)

    trio.start()
    fleet.agents["n2"].start()
    fleet.join("n4")
    wait_for(lambda: network_of(trio, "n4")["publicKey"] in host.run("wg", "show", host.wireguard), "the new peer")
    assert host.wireguard_go() == daemons
    for pid in daemons:
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not set(daemons) & set(host.wireguard_go()), "wireguard-go to die")
    assert SECRET not in conversation.capture(host)

    # The agent of n3 is still down, so its host keeps its key, its peers and its container.
    key = network_of(trio, "n3")["publicKey"]
    gateway = host.run("ip", "-brief", "-4", "address", "show", "drover0").split()[2].split("/")[0]
    ping = fleet.engines["n3"].host.inside("busybox", "ping", "-c1", "-W2", gateway)
    wait_for(lambda: subprocess.run(ping, capture_output=True).returncode == 0, "n3 to reach n2")
    trio.run("node", "remove", "n3", "--force")
    wait_for(lambda: key not in host.run("wg", "show", host.wireguard), "n2 to forget the key")
    assert subprocess.run(ping, capture_output=True).returncode == 1


def test_a_node_behind_nat_reaches_those_with_a_public_address(fleet):
    hidden, router = fleet.engines["n3"].host, fleet.engines["n4"].host
    public = [fleet.engines[node].host.address for node in ("n1", "n2")]
    router.ip("link", "add", "lan", "up", "type", "veth", "peer", "name", "lan", "netns", hidden.name)
    fleet.cleanup.callback(router.ip, "link", "delete", "lan")
    router.ip("address", "add", "192.168.77.1/24", "dev", "lan")
    hidden.ip("address", "add", "192.168.77.2/24", "dev", "lan")
    hidden.ip("link", "set", "lan", "up")
    for address in public:
        hidden.ip("route", "add", address, "via", "192.168.77.1")
    masquerade = "type nat hook postrouting priority 100; ip saddr 192.168.77.2 masquerade random"
    install_rules(fleet, "n4", f"chain out {{ {masquerade}; }}", "ip home")
    for direction in ("-i", "-o"):
        router.run("iptables", "-I", "FORWARD", direction, "lan", "-j", "ACCEPT")
        fleet.cleanup.callback(router.run, "iptables", "-D", "FORWARD", direction, "lan", "-j", "ACCEPT")

    server = fleet.serve("n1")
    fleet.join("n3")
    fleet.join("n2")
    assert server.get("node", "n3")["status"]["address"] == "192.168.77.2"
    server.apply(idle("public", "n2"), idle("hidden", "n3"), flags=WAIT)
    Conversation(fleet, server, "hidden", "public").talk()
    # A new agent must keep the endpoint that n3 has called from, since the one in the directory leads nowhere.
    fleet.agents["n2"].stop()
    fleet.agents["n2"].start()
    server.apply(idle("later", "n2"), flags=WAIT)
    assert "192.168.77.2" not in fleet.engines["n2"].host.run("wg", "show", fleet.engines["n2"].host.wireguard)
    Conversation(fleet, server, "later", "hidden").talk()
    wait_for_traffic(server, n1="Flowing", n2="Flowing", n3="Flowing")


def test_a_clear_cluster_changes_over_as_each_node_becomes_able_to(fleet):
    server = fleet.serve("n1")
    server.apply(cluster_network(encryption="none"))
    fleet.join("n2")
    lacking = fleet.prepare_agent("n3", "--token", server.token("node"))
    install_wg = hide_program(lacking, "wg")
    lacking.start()
    server.wait_for_nodes(3)
    server.apply(idle("a", "n1"), idle("b", "n2"), idle("c", "n3"), flags=WAIT)
    containers, host = fleet.ids(), fleet.engines["n1"].host
    # The last release gave its containers this, which is more than fits through WireGuard.
    for name in "abc":
        widen = ["ip", "link", "set", "eth0", "mtu", "1450"]
        inside(fleet, f"app={name}").call(lambda: subprocess.run(widen, check=True, env=ENVIRONMENT))
    for engine in [fleet.engines[node] for node in ("n1", "n2", "n3")]:
        for link in json.loads(engine.host.run("ip", "-json", "link", "show", "master", "drover0")):
            engine.host.ip("link", "set", link["ifname"], "mtu", "1450")
        engine.host.ip("link", "set", "drover0", "mtu", "1450")
    to_n2, to_n3 = Conversation(fleet, server, "a", "b"), Conversation(fleet, server, "a", "c")

    close_udp(fleet, "n2", 7445)
    server.apply(cluster_network())
    wait_for(lambda: "cannot use WireGuard: wg is not on its PATH" in messages(server, "node/n3"), "n3 to say so")
    advice = "nft insert rule inet admin incoming udp dport 7445 accept"
    wait_for(lambda: advice in messages(server, "node/n2"), "n2 to name the port")
    assert "is not encrypted" in network_of(server, "n2")["warnings"][0]
    assert SECRET in to_n2.capture(host) and SECRET in to_n3.capture(host)

    fleet.engines["n2"].host.run(*advice.split())
    wait_until_encrypted(server, "n1", "n2")
    wait_for_tunnel(fleet, server, "wireguard", "n1", "n2")
    assert SECRET not in to_n2.capture(host) and SECRET in to_n3.capture(host)

    lacking.stop()
    install_wg()
    lacking.start()
    wait_until_encrypted(server, "n3")
    wait_for_tunnel(fleet, server, "wireguard", "n1", "n3")
    assert SECRET not in to_n3.capture(host)
    wait_for(lambda: not any(network_of(server, node).get("warnings") for node in ("n1", "n2", "n3")), "no warnings")
    assert fleet.ids() == containers


def test_traffic_passes_while_only_one_of_a_pair_has_changed_tunnels(fleet, trio):
    trio.apply(idle("a", "n2"), idle("b", "n3"), cluster_network(encryption="none"), flags=WAIT)
    wait_for_tunnel(fleet, trio, "vxlan", "n2", "n3")
    wait_for(lambda: not any(network_of(trio, node).get("encrypted") for node in ("n2", "n3")), "both to say so")
    host = fleet.engines["n2"].host
    by_vxlan = host.run("ip", "route", "show", network_of(trio, "n3")["subnet"]).split()
    # As long as no handshake gets through to n1, the others go on taking VXLAN from each other.
    close_udp(fleet, "n1", 7445)
    trio.apply(cluster_network())
    wait_for_tunnel(fleet, trio, "wireguard", "n2", "n3")

    # This is how an agent leaves its host if it stops between the handshake and its change of route.
    fleet.agents["n2"].stop()
    host.ip("route", "replace", *by_vxlan)
    Conversation(fleet, trio, "a", "b").talk()


def test_a_node_that_packets_do_not_reach_says_how_to_mend_it(fleet):
    server = fleet.serve("n1")
    fleet.join("n2")
    close_udp(fleet, "n3", 7445)
    fleet.join("n3")
    server.apply(idle("early", "n3"), flags=WAIT)
    lacking = fleet.prepare_agent("n4", "--token", server.token("node"))
    hide_program(lacking, "wg")
    lacking.start()
    fleet.wait_for_phase("n4", "Ready")
    wait_for_traffic(server, n1="Flowing", n2="Flowing", n3="Blocked", n4="Blocked")
    # A new node does not get clear text in place of WireGuard.
    assert "install wireguard-tools" in network_of(server, "n4")["trafficMessage"]
    assert tunnel_between(fleet, server, "n1", "n4") is tunnel_between(fleet, server, "n4", "n1") is None
    server.run("node", "remove", "n4", "--force")

    command = "nft insert rule inet admin incoming udp dport 7445 accept"
    advice = f"open UDP port 7445 at both ends and in any firewall between them. On n3, run: {command}"
    listed = server.run("get", "nodes")
    assert "Ready,NoTraffic" in listed.stdout and advice in listed.stderr
    assert advice in server.run("why", "early").stdout
    server.apply(idle("late", "n3"))
    wait_for_why(server, "late", advice)
    assert advice in server.run("doctor", "--docker", server.engine.url, "--data", str(server.data), code=1).stdout
    # On the node itself, doctor needs no server.
    engine = fleet.engines["n3"]
    on_n3 = Drover(host=engine.host)
    fleet.cleanup.callback(on_n3.remove_folder)
    doctor = ["doctor", "--docker", engine.url, "--data", str(fleet.agents["n3"].data)]
    assert advice in on_n3.run(*doctor, code=1).stdout

    engine.host.run(*command.split())
    wait_until_settled(server, "late", 1)
    wait_for_traffic(server, n1="Flowing", n2="Flowing", n3="Flowing")
    on_n3.run(*doctor)
