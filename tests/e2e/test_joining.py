"""Nodes that join, renew their certificates, and leave."""

import hashlib
import json
import subprocess

from nacl.secret import Aead

from helpers import WAIT, container, name_of, names, only, shell, wait_for_counts, with_volume, workload
from lab.drover import BINARY, Drover
from lab.waiting import wait_for


def try_to_join(agent):
    return subprocess.run(agent.inside(*agent.command()), capture_output=True, text=True, timeout=60)


def saved_assignments(agent):
    key = hashlib.sha256((agent.data / "node.key").read_bytes().strip()).digest()
    return json.loads(Aead(key).decrypt((agent.data / "assignments").read_bytes(), b"assignments"))


def certificate_of(agent):
    return json.loads((agent.data / "membership.json").read_text())["certificate"]


def test_a_server_that_listens_everywhere_gives_out_its_address_since_others_may_not_know_its_name(fleet):
    host = fleet.engines["n1"].host
    with Drover(flags=["--listen", ":7443"], host=host) as server:
        assert server.run("console").stdout.startswith(f"https://{host.address}:7443/")
        assert server.api("GET", "/apis/drover.dev/v1/self").json()["addresses"] == [f"{host.address}:7443"]


def test_a_token_is_all_that_a_node_needs_and_it_only_dials_out(fleet):
    server = fleet.serve("n1", is_node=False)
    agent = fleet.join("n2", "--label", "zone=a", "--group", "edge", "--address", "10.77.0.2")
    node = server.get("node", "n2")
    assert (node["metadata"]["labels"], node["spec"]["groups"]) == ({"zone": "a"}, ["edge"])

    server.apply(workload(containers=[container(script="echo greetings")]), flags=WAIT)
    assert fleet.counts("web") == {"n2": 1}
    assert server.run("logs", "web").stdout == "greetings\n"
    payload = bytes(range(256)) * 8000
    assert (
        server.run("exec", "-i", "web", "--", "cat", stdin=payload).stdout.encode(errors="surrogateescape") == payload
    )
    shell(server, "web", "exit 7", code=7)
    listening = subprocess.check_output(agent.inside("ss", "-Hlntup"), text=True, env=agent.environment)
    assert f"pid={agent.process.pid}," not in listening
    assert {path.stat().st_mode & 0o077 for path in agent.data.iterdir()} == {0}


def test_only_a_live_node_token_of_this_cluster_joins(fleet):
    server = fleet.serve("n1", is_node=False)
    other = fleet.serve("n3", is_node=False)
    brief, revoked = server.token("node", "--ttl", "1ms"), server.token("node")
    server.run("token", "revoke", revoked)
    for token, code, words in [
        (brief, 1, "expired at"),
        (revoked, 1, "has been revoked"),
        (server.token("node")[:-32] + "0" * 32, 1, "has been revoked, or is not one of this cluster"),
        (server.token("admin"), 1, "--role node"),
        (other.token("node"), 1, "is not a server of the cluster that the token is for"),
        (revoked[:-3], 2, "not a whole token"),
    ]:
        done = try_to_join(fleet.prepare_agent("n2", "--token", token))
        assert (done.returncode, words in done.stderr, token[-29:] in done.stderr) == (code, True, False), done.stderr
    assert server.get("nodes") == []


def test_a_name_belongs_to_the_host_that_took_it(fleet):
    server = fleet.serve("n1")
    fleet.join("n2")
    server.wait_for_nodes(2)
    for taken in ("n1", "n2"):
        twin = fleet.prepare_agent("n3", "--token", server.token("node"))
        twin.name = taken
        assert f"another host is the node {taken}" in try_to_join(twin).stderr
    twin.name = "n3"
    twin.start()
    server.wait_for_nodes(3)


def test_an_agent_restarts_with_a_dead_token_or_none_and_keeps_its_containers(fleet):
    server = fleet.serve("n1", is_node=False)
    agent = fleet.join("n2")
    server.apply(workload(), flags=WAIT)
    before = fleet.ids()
    server.run("token", "revoke", name_of(only(server.get("tokens"))))
    for number, flags in enumerate([agent.flags, []]):
        agent.stop()
        agent.flags = [*flags, "--label", f"run=r{number}"]
        agent.start()
        wait_for(lambda: server.get("node", "n2")["metadata"].get("labels") == {"run": f"r{number}"}, "the new label")
    assert fleet.ids() == before


def test_a_node_renews_its_certificate_and_needs_a_token_only_once_that_has_expired(fleet):
    server = fleet.serve("n1", "--certificate-lifetime", "6s", is_node=False)
    agent = fleet.join("n2")
    server.run("token", "revoke", name_of(only(server.get("tokens"))))
    first = certificate_of(agent)

    def has_expired(certificate):
        check = subprocess.run(
            ["openssl", "x509", "-noout", "-checkend", "0"], input=certificate.encode(), capture_output=True
        )
        return b"will expire" in check.stdout

    wait_for(lambda: has_expired(first), "the first certificate to expire")
    server.stop()
    server.start()
    server.apply(workload(), flags=WAIT)

    agent.stop()
    wait_for(lambda: has_expired(certificate_of(agent)), "the last certificate to expire")
    agent.flags = []
    agent.start()
    wait_for(lambda: "its certificate has expired; run drover join again" in agent.log(), "the complaint")
    agent.stop()
    agent.flags = ["--token", server.token("node")]
    agent.start()
    server.run("scale", "web", "--to", "2")
    wait_for_counts(fleet, "web", {"n2": 2})


def test_a_node_is_sent_only_its_own_secrets_and_can_ask_for_nothing_else(fleet, trio):
    for node in ("n2", "n3"):
        trio.run("secret", "set", node, f"key=value-for-{node}")
        reader = container(envFrom=[{"secretRef": {"name": node}}])
        trio.apply(workload(f"on-{node}", [reader], placement={"nodes": [node]}), flags=WAIT)
    agent = fleet.agents["n2"]
    assert [list(bundle["secrets"]) for bundle in saved_assignments(agent)["bundles"].values()] == [["n2"]]

    (agent.folder / "ca.pem").write_text(trio.api("GET", "/apis/drover.dev/v1/self").json()["authority"])
    (agent.folder / "node.pem").write_text(certificate_of(agent))
    curl = ["curl", "-sS", "--noproxy", "*", "--cacert", f"{agent.folder}/ca.pem", "-H", "X-Drover-Peer: 0"]
    as_node = ["--cert", f"{agent.folder}/node.pem", "--key", f"{agent.data}/node.key"]
    for path in ("/api/v1/namespaces/default/secrets/n3", "/apis/drover.dev/v1/replicas", "/apis/drover.dev/v1/backup"):
        for credential, code in ((as_node, 403), ([], 401)):
            reply = subprocess.check_output(agent.inside(*curl, *credential, f"https://{fleet.address('n1')}{path}"))
            assert json.loads(reply)["code"] == code


def test_a_removed_node_is_shut_out_and_takes_its_containers_down(fleet, trio):
    trio.apply(workload(replicas=3), flags=WAIT)
    assert "drain it first" in trio.run("node", "remove", "n3", code=1).stderr
    trio.run("node", "remove", "n3", "--force")
    assert fleet.agents["n3"].process.wait(60) == 1
    assert "has been removed" in fleet.agents["n3"].log()
    wait_for_counts(fleet, "web", {"n1": 2, "n2": 1})
    fleet.agents["n3"].start()
    trio.wait_for_nodes(3)


def test_leave_ends_the_agent_and_its_containers_and_keeps_the_data(fleet, trio):
    trio.apply(workload(replicas=3), with_volume(placement={"nodes": ["n3"]}), flags=WAIT)
    agent = fleet.agents["n3"]
    said = subprocess.check_output(agent.inside(str(BINARY), "node", "leave", "--data", str(agent.data)), text=True)
    assert said == "n3 has left. Removed 2 containers; volumes are kept.\n"
    assert agent.process.wait(60) == 0
    assert (agent.engine.containers(stopped_too=True), agent.engine.volumes()) == ([], {"drover_default_data"})
    assert names(trio.get("nodes")) == {"n1", "n2"}
    wait_for_counts(fleet, "web", {"n1": 2, "n2": 1})
    assert "another server is using" in trio.run("node", "leave", "--data", str(trio.data), code=1).stderr


def test_leave_works_with_no_server(fleet, trio):
    trio.apply(workload(replicas=3), flags=WAIT)
    agent = fleet.agents["n3"]
    agent.host.cut_off()
    done = subprocess.run(
        agent.inside(str(BINARY), "node", "leave", "--data", str(agent.data)), capture_output=True, text=True
    )
    assert done.returncode == 0 and "drover node remove n3 --force" in done.stderr
    assert "n3" not in fleet.counts("web")
    assert not (agent.data / "node.key").exists()
