"""NetworkPolicies: what they let through on three real engines, and what is refused."""

import json
import select
import socket
import time

import pytest
import yaml

from helpers import IMAGE, WAIT, container, convert, messages, names, needs_conda, on_both_runtimes, on_docker_only
from helpers import only, resource, shell
from helpers import wait_for_why, workload, write_files
from lab.drover import Drover
from lab.kubernetes import ApiServer
from lab.waiting import wait_for
from traffic import address_of, attempt, echo, inside, service, wait_for_status

pytestmark = on_both_runtimes

# How long a connection that nothing drops is given. The kernels answer, so load on the machine adds little.
PATIENCE = 0.7


def policy(name="guard", app="web", **spec):
    selector = {"matchLabels": {"app": app}} if app else {}
    metadata = {"name": name}
    spec = {"podSelector": selector, **spec}
    return {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": spec}


def pods(**labels):
    return {"podSelector": {"matchLabels": labels}}


def spaces(name):
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}


def client(name, node, **labels):
    return workload(name, [container()], {"labels": labels}, placement={"nodes": [node]})


def server(name, node, **fields):
    made = echo(name, placement={"nodes": [node]})
    made["spec"]["template"]["containers"][0].update(fields)
    return made


def own_address(drover, app, *flags):
    return only(drover.get("replicas", "-l", f"app={app}", *flags))["spec"]["address"]


def open_ways(ways):
    """Tries all at once. Each way is a place, an address, a port and perhaps "udp". Gives the open ones."""
    sockets = {}
    for name, (place, address, port, *protocol) in ways.items():
        kind = socket.SOCK_DGRAM if protocol else socket.SOCK_STREAM
        made = place.call(lambda: socket.socket(type=kind | socket.SOCK_NONBLOCK))
        sockets[made] = name
        made.connect_ex((address, port))
        if protocol:
            made.send(b"?")
    pending, found, deadline = set(sockets), set(), time.monotonic() + PATIENCE
    while pending and (left := deadline - time.monotonic()) > 0:
        datagrams = [one for one in pending if one.type == socket.SOCK_DGRAM]
        answered, connected, _ = select.select(datagrams, pending - set(datagrams), [], left)
        for one in answered + connected:
            pending.remove(one)
            if one.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0:
                found.add(sockets[one])
    for one in sockets:
        one.close()
    return found


def wait_until_open(ways, wanted):
    seen = [set()]

    def is_so():
        seen[0] = open_ways(ways)
        return seen[0] == set(wanted)

    try:
        wait_for(is_so, "just the wanted ways to be open", timeout=40)
    except TimeoutError:
        assert seen[0] == set(wanted)


def table_handle(host):
    return host.run("nft", "--handle", "list", "table", "ip", "drover").splitlines()[0]


def test_ingress_by_selectors_and_ports_on_one_node_and_across(fleet, trio):
    ports = [{"port": 80, "targetPort": 8080}]
    host_port = [{"name": "http", "containerPort": 8080, "hostPort": 8090}]
    trio.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "ops", "labels": {"team": "ops"}}})
    trio.apply(client("agent", "n1", role="front"), flags=["-n", "ops", *WAIT])
    members = [client("near", "n2", role="front"), client("far", "n3", role="front"), client("other", "n2")]
    trio.apply(server("web", "n2", ports=host_port), service(ports=ports, exported=True), *members, flags=WAIT)
    web, address, n2 = own_address(trio, "web"), address_of(trio), fleet.engines["n2"].host
    near, far, other, agent, itself = (inside(fleet, f"app={app}") for app in ("near", "far", "other", "agent", "web"))
    ways = {
        "near": (near, web, 8080),
        "far": (far, web, 8080),
        "far by service": (far, address, 80),
        "far 7000": (far, web, 7000),
        "far udp": (far, web, 7000, "udp"),
        "other": (other, web, 8080),
        "other by service": (other, address, 80),
        "other by host port": (other, n2.address, 8090),
        "near by host port": (near, n2.address, 8090),
        "ops by service": (agent, address, 80),
        "ops": (agent, web, 8080),
        "itself": (itself, address, 80),
        "its node": (n2, web, 8080),
    }
    always = {"itself", "its node"}
    front = {"near", "near by host port", "far", "far by service"}
    wait_until_open(ways, set(ways) - {"ops"})

    table = table_handle(n2)
    trio.apply(policy("nothing", app=None))
    wait_until_open(ways, always)
    trio.apply(policy(ingress=[{"from": [pods(role="front")], "ports": [{"port": "http"}]}]))
    wait_until_open(ways, always | front)
    assert trio.run("get", "netpol", "guard").stdout.split()[-5:-1] == ["guard", "app=web", "Ingress", "1/1"]

    # Policies add up.
    in_range = [{"port": 6990, "endPort": 7010}, {"port": 1, "protocol": "SCTP"}, {"port": "x", "protocol": "SCTP"}]
    not_near = {"podSelector": {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["near"]}]}}
    trio.apply(policy("more", ingress=[{"from": [not_near], "ports": in_range}]))
    wait_until_open(ways, always | front | {"far 7000"})
    trio.apply(policy("more", ingress=[{"ports": [{"protocol": "UDP"}]}]))
    wait_until_open(ways, always | front | {"far udp"})

    # Another namespace gets no further than exports let it, whatever a policy says.
    of_ops = {"namespaceSelector": {"matchLabels": {"team": "ops"}}, **pods(role="front")}
    trio.apply(policy("more", ingress=[{"from": [of_ops]}]))
    wait_until_open(ways, always | front | {"ops by service"})

    # Labels are live.
    trio.run("label", "namespace/ops", "team=sales")
    trio.run("label", "replica/" + only(list(names(trio.get("replicas", "-l", "app=far")))), "role=none")
    trio.run("label", "replica/" + only(list(names(trio.get("replicas", "-l", "app=other")))), "role=front")
    wait_until_open(ways, always | {"near", "near by host port", "other", "other by service", "other by host port"})
    assert only(trio.get("replicas", "-l", "app=web"))["status"]["ready"]

    trio.run("delete", "networkpolicy", "nothing", "guard", "more")
    wait_until_open(ways, set(ways) - {"ops"})
    # Each change was made in place. One that nftables refused would have had the table written anew.
    assert table_handle(n2) == table


def test_ingress_from_outside_is_judged_by_the_clients_own_address_on_every_node(fleet, trio):
    published = service(ports=[{"port": 80, "targetPort": 8080, "publish": 8088}], routes=[{"host": "shop.test"}])
    trio.apply(server("web", "n2"), published, flags=WAIT)
    n1, n2, n3, outside = (fleet.engines[node].host for node in ("n1", "n2", "n3", "n4"))
    ways = {
        "at its node": (outside, n2.address, 8088),
        "at another": (outside, n3.address, 8088),
        "from the proxy's node": (n1, address_of(trio), 80),
    }
    wait_until_open(ways, ways)

    def block(cidr, *left_out):
        return policy(ingress=[{"from": [{"ipBlock": {"cidr": cidr, "except": left_out}}]}])

    trio.apply(block(f"{outside.address}/32"))
    wait_until_open(ways, {"at its node", "at another"})
    assert attempt(outside, n1.address, host="shop.test").get("status") != 200
    trio.apply(block("0.0.0.0/0", f"{outside.address}/32", f"{outside.address}/31"))
    wait_until_open(ways, {"from the proxy's node"})
    trio.apply(policy())
    wait_until_open(ways, set())
    trio.apply(policy(ingress=[{"from": [spaces("ingress-nginx")]}]))
    wait_until_open(ways, {"from the proxy's node"})
    wait_for_status(200, outside, n1.address, host="shop.test")
    trio.apply(policy(ingress=[{"ports": [{"port": 8080}]}], egress=[{}]))
    wait_until_open(ways, ways)


def test_egress_to_replicas_hosts_and_dns(fleet, trio):
    trio.apply(server("web", "n2"), server("db", "n3"), service(), service("db"), client("app", "n2"), flags=WAIT)
    app, n2, outside = inside(fleet, "app=app"), fleet.engines["n2"].host, fleet.engines["n4"].host
    ways = {
        "web": (app, address_of(trio), 80),
        "db": (app, address_of(trio, "db"), 80),
        "db 7000": (app, own_address(trio, "db"), 7000),
        "outside": (app, outside.address, 9100),
        "its node": (app, n2.address, 9100),
        "inward": (inside(fleet, "app=db"), own_address(trio, "app"), 9100),
    }

    def resolves():
        return address_of(trio) in shell(trio, "app", "timeout 2 nslookup -type=a web. || true")

    def only_egress(*rules):
        trio.apply(policy(app="app", policyTypes=["Egress"], egress=rules))

    listeners = [place.call(lambda: socket.create_server(("", 9100), backlog=4096)) for place in (n2, outside, app)]
    with listeners[0], listeners[1], listeners[2]:
        wait_until_open(ways, ways)
        only_egress()
        wait_until_open(ways, {"inward"})
        assert not resolves()
        kube_dns = {"to": [{**spaces("kube-system"), **pods(**{"k8s-app": "kube-dns"})}]}
        only_egress(kube_dns, {"to": [pods(app="db")], "ports": [{"port": "http"}]})
        wait_until_open(ways, {"inward", "db"})
        assert resolves()
        only_egress({"to": [{"ipBlock": {"cidr": f"{outside.address}/32"}}]}, {"to": [pods(app="web")]})
        wait_until_open(ways, {"inward", "outside", "web"})
        assert not resolves()
        only_egress({"ports": [{"port": 53, "protocol": "UDP"}, {"port": 9100}]})
        wait_until_open(ways, {"inward", "outside", "its node"})
        assert resolves()

        # Without policyTypes, egress rules isolate both ways. A new replica is under them from its first packet.
        script = f"echo hi | nc -w 1 {outside.address} 9100; echo $? >/tmp/code"
        trio.apply(
            policy(app="app", egress=[{"to": [pods(app="db")]}]),
            workload("late", [container(script=script)], {"labels": {"app": "app"}}),
            flags=WAIT,
        )
        wait_until_open(ways, {"db", "db 7000"})
        assert wait_for(lambda: shell(trio, "late", "cat /tmp/code || true").strip(), "its first try") == "1"


@on_docker_only
def test_a_policy_is_refused_or_told_of_where_it_cannot_hold(fleet, tmp_path):
    leader = fleet.serve("n1", "--no-routing")
    leader.wait_for_nodes(1)
    assert "there is none" in leader.apply(policy(), code=2).stderr
    agent = fleet.join("n2")
    leader.apply(client("web", "n1"), flags=WAIT)
    assert "runs on n1, which does not route" in leader.apply(policy(), code=2).stderr

    leader.apply(policy(app="db"), workload("db", replicas=2), client("pinned", "n1", app="db"))
    wait_for(lambda: fleet.counts("db") == {"n2": 2}, "both replicas on the node that routes")
    wait_for_why(leader, "pinned", "cannot enforce the NetworkPolicy guard")
    replica = "replica/" + only(list(names(leader.get("replicas", "-l", "app=web"))))
    assert "cannot be enforced" in leader.run("label", replica, "app=db", code=2).stderr

    fixed = resource("Network", "fixed", engineName="fixed", docker={"IPAM": {"Config": [{"Subnet": "172.29.0.0/24"}]}})
    on_it = workload("side", [container(docker={"HostConfig": {"NetworkMode": "fixed"}})], {"labels": {"app": "db"}})
    assert "which only its engine has" in leader.apply(fixed, on_it, code=2).stderr

    agent.stop()
    agent.flags.append("--no-routing")
    agent.start()
    wait_for(lambda: "does not route" in messages(leader, "networkpolicy/guard"), "the warning")
    assert " 0/2 " in leader.run("get", "networkpolicies").stdout


def test_it_is_kept_pruned_and_confined_like_any_kind(simulated, tmp_path):
    pod = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": IMAGE}]}}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": pod}
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}
    guard = policy(policyTypes=["Ingress", "Egress"], egress=[{}], ingress=[{"ports": [{"port": 80}]}])
    file = write_files(tmp_path, {"chart.yaml": yaml.safe_dump_all([deployment, guard])})
    assert "networkpolicy/guard created" in simulated.run("apply", "-f", file, "--wait").stdout
    assert "networkpolicy/guard unchanged" in simulated.run("apply", "-f", file).stdout
    assert "guard" in simulated.run("describe", "stack", "chart").stdout
    stored = simulated.get("networkpolicy", "guard")["spec"]
    assert stored == {**guard["spec"], "ingress": [{"ports": [{"protocol": "TCP", "port": 80}]}]}
    back = yaml.safe_load_all(convert("--to", "kubernetes", "-f", file).stdout)
    assert only([one for one in back if one["kind"] == "NetworkPolicy"])["spec"] == guard["spec"]

    simulated.run("backup", str(tmp_path / "backup"))
    with Drover() as fresh:
        fresh.run("restore", str(tmp_path / "backup"))
        assert fresh.get("networkpolicy", "guard")["spec"] == stored

    write_files(tmp_path, {"chart.yaml": yaml.safe_dump(deployment)})
    simulated.run("apply", "-f", file, "--prune")
    assert simulated.get("networkpolicies") == []

    simulated.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"}})
    token = {"Authorization": "Bearer " + simulated.token("project", "-n", "team")}
    for ns, status in (("team", 201), ("default", 403)):
        path = f"/apis/networking.k8s.io/v1/namespaces/{ns}/networkpolicies"
        assert simulated.api("POST", path, policy(), token).status == status
    simulated.run("delete", "namespace", "team")
    wait_for(lambda: simulated.get("networkpolicies", "-A") == [], "it to go with its namespace")


SPECS = [
    {"ingress": [{"ports": [{"port": 80, "endPort": 90, "protocol": "SCTP"}, {"port": "http"}, {}]}]},
    {"egress": [{"to": [{"ipBlock": {"cidr": "::/0", "except": ["fc00::/7"]}}, {"namespaceSelector": {}}]}]},
    {"ingress": [{"from": [{"ipBlock": {"cidr": "0.0.0.0/0", "except": ["10.0.0.0/8"]}}]}]},
    {"ingress": [{"from": [{}]}]},
    {"ingress": [{"from": [{"ipBlock": {"cidr": "10.0.0.0/8"}, "podSelector": {}}]}]},
    {"ingress": [{"from": [{"ipBlock": {"cidr": "10.0.0.0"}}]}]},
    {"ingress": [{"from": [{"ipBlock": {"cidr": "10.0.0.0/8", "except": ["11.0.0.0/16"]}}]}]},
    {"ingress": [{"from": [{"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.0.0.0/8"]}}]}]},
    {"ingress": [{"ports": [{"port": 90, "endPort": 80}]}]},
    {"ingress": [{"ports": [{"port": "http", "endPort": 80}]}]},
    {"ingress": [{"ports": [{"port": 70000}]}]},
    {"ingress": [{"ports": [{"protocol": "ICMP"}]}]},
    {"ingress": [{"form": [{"podSelector": {}}]}]},
    {"ingress": [{"from": [{"podSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}]}]},
    {
        "ingress": [
            {"from": [{"podSelector": {"matchExpressions": [{"key": "a", "operator": "Exists", "values": ["b"]}]}}]}
        ]
    },
    {"policyTypes": ["Both"]},
]


@needs_conda
@pytest.mark.xdist_group("kube-apiserver")
def test_kubectl_gets_the_same_verdicts_as_from_kubernetes(kubectl):
    with ApiServer() as real:
        verdicts = [
            real.attempt("create", "-f-", "--dry-run=server", stdin=json.dumps(policy(**spec))).returncode
            for spec in SPECS
        ]
    assert verdicts[:4] == [0, 0, 0, 1]
    for spec, code in zip(SPECS, verdicts):
        kubectl.run("create", "-f-", "--dry-run=server", stdin=json.dumps(policy(**spec)), code=code)

    kubectl.apply(policy(ingress=[{"from": [pods(role="a")]}]))
    kubectl.apply(policy(app=None, ingress=[{"from": [pods(tier="b")]}]))
    assert kubectl.get("netpol", "guard")["spec"]["ingress"] == [{"from": [pods(tier="b")]}]
    assert not kubectl.get("netpol", "guard")["spec"]["podSelector"]
    assert "tier=b" in kubectl("describe", "networkpolicy", "guard")
    kubectl("delete", "networkpolicy", "guard")
