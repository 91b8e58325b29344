"""How much of the network's directory a node is sent. The other nodes are simulated."""

from helpers import WAIT, container, namespace, shell, web_container, workload
from lab.waiting import wait_for
from test_image_commands import bytes_received
from traffic import address_of, attempt, cluster_network, service

ELSEWHERE = {"constraints": ["node!=n2"]}
HERE = {"nodes": ["n2"]}


def in_namespace(name, *documents):
    return [namespace(name), *({**one, "metadata": {**one["metadata"], "namespace": name}} for one in documents)]


def bytes_until_known(fleet, server, name, action):
    """What n2 receives from the action on, until it has heard of a Service that is made after that."""
    before = bytes_received(fleet.engines["n2"])
    action()
    server.wait_for_nodes(11)
    server.apply(service(name, selector={"app": "web"}))
    address = address_of(server, name)
    wait_for(lambda: attempt(fleet.engines["n2"].host, address).get("text") == "hello\n", f"n2 to know of {name}")
    return bytes_received(fleet.engines["n2"]) - before


def start_cluster(fleet):
    server = fleet.serve("n1", "--simulate", "10", "--simulate-network", is_node=False)
    fleet.join("n2")
    server.apply(workload(containers=[web_container()], placement=HERE), flags=WAIT)
    return server


def test_a_node_is_not_sent_again_what_it_has_when_the_server_restarts(fleet):
    server = start_cluster(fleet)
    crowd = [workload("crowd", replicas=3000, placement=ELSEWHERE), service("crowd")]
    whole = bytes_until_known(fleet, server, "first", lambda: server.apply(*crowd, flags=WAIT))
    assert bytes_until_known(fleet, server, "second", lambda: (server.stop(), server.start())) < whole / 10


def test_a_node_hears_of_a_namespace_only_once_it_has_a_replica_there(fleet):
    server = start_cluster(fleet)
    server.apply(cluster_network(servicesOnHosts="needed"))
    crowd = in_namespace("lab", workload("crowd", replicas=3000, placement=ELSEWHERE), service("crowd"))
    apart = bytes_until_known(fleet, server, "first", lambda: server.apply(*crowd, flags=WAIT))
    visitor = in_namespace(
        "lab", workload("visitor", [container(script="nslookup -type=a crowd. >/tmp/found")], placement=HERE)
    )
    assert apart < bytes_until_known(fleet, server, "second", lambda: server.apply(*visitor, flags=WAIT)) / 10
    address = address_of(server, "crowd", "-n", "lab")
    wait_for(lambda: address in shell(server, "visitor", "cat /tmp/found", "-n", "lab"), "its very first look-up")
