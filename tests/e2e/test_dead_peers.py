"""Nodes find out by themselves which of the others are dead."""

import re

import pytest

from helpers import WAIT, name_of, only
from lab.waiting import wait_for
from traffic import address_of, cluster_network, echo, idle, inside, service, wait_for_answerers


@pytest.mark.parametrize("encryption", ["wireguard", "none"])
def test_with_no_server_a_dead_peer_is_avoided_until_it_returns(fleet, encryption):
    server = fleet.serve("n1", is_node=False)
    server.apply(cluster_network(encryption=encryption))
    fleet.join("n1", "--label", "proxy=true")
    fleet.join("n2")
    fleet.join("n3")
    ways_in = {"ports": [{"port": 80, "targetPort": 8080, "publish": 8081}], "routes": [{"host": "web.test"}]}
    web = echo(replicas=2, placement={"nodes": ["n2", "n3"], "slots": 1})
    by_name = service("each", selector={"app": "web"}, resolvesTo="readyReplicas")
    server.apply(web, service(**ways_in), by_name, idle("client", "n1"), flags=WAIT)
    replicas = {replica["spec"]["node"]: replica for replica in server.get("replicas", "-l", "app=web")}
    engine, agent = fleet.engines["n1"], fleet.agents["n1"]
    outside, client, address = fleet.engines["n4"].host, inside(fleet, "app=client"), address_of(server)
    client_id = only(engine.containers("app=client"))["Id"]
    n2, n3 = fleet.engines["n2"].host, fleet.engines["n3"].host

    def wait_for_name(*nodes):
        def addresses():
            return set(
                re.findall(r"Name:.*\nAddress: (.*)", engine.docker("exec", client_id, "nslookup", "-type=a", "each."))
            )

        wait_for(
            lambda: addresses() == {replicas[node]["spec"]["address"] for node in nodes}, f"just {nodes} in DNS", 40
        )

    def wait_for_traffic(*nodes):
        wait_for_name(*nodes)
        wanted = [name_of(replicas[node]) for node in nodes]
        wait_for_answerers(wanted, client, address)
        wait_for_answerers(wanted, outside, engine.host.address, 8081)
        wait_for_answerers(wanted, outside, engine.host.address, host="web.test")

    def set_kernel(host, setting, value):
        host.run("sh", "-c", f"echo {value} >/proc/sys/net/ipv4/{setting}")

    wait_for_traffic("n2", "n3")
    server.stop()
    # n2 has no agent and ignores pings, and n3 ignores ARP probes through its tunnel. Both serve, so both are alive.
    fleet.agents["n2"].stop()
    set_kernel(n2, "icmp_echo_ignore_all", 1)
    fleet.cleanup.callback(set_kernel, n2, "icmp_echo_ignore_all", 0)
    set_kernel(n3, "conf/drover-vxlan/arp_ignore", 1)

    n3.cut_off()
    wait_for_traffic("n2")
    assert "node n2 does not answer" not in agent.log()
    n3.plug_in()
    wait_for_traffic("n2", "n3")

    # With nowhere better to go, it tries them all.
    n2.cut_off()
    wait_for_name("n3")
    agent.stop()
    agent.start()
    n3.cut_off()
    wait_for_name("n2", "n3")
    assert agent.log().count("node n2 does not answer") == 1
    n2.plug_in()
    wait_for_traffic("n2")
