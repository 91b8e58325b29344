"""Servers that join, on real etcd members that Drover runs, and the rotation of the cluster's keys."""

import base64
import itertools
import json
import shutil
import signal
import subprocess
import threading

import pytest

from helpers import CONFIGMAPS, WAIT, config_map, name_of, names, needs_conda, only, shell, wait_for_counts, workload
from lab.drover import Drover
from lab.kubectl import Kubectl
from lab.waiting import wait_for


def join_server(fleet, node, by=None, **options):
    first = by or fleet.servers[0]
    return fleet.serve(node, "--join", fleet.address(first.node), "--token", first.token("server"), **options)


def roles(server):
    reply = server.api("GET", "/apis/drover.dev/v1/servers")
    return {name_of(one): (one["status"]["phase"], one["status"]["store"]) for one in reply.json().get("items", [])}


def wait_for_roles(server, **wanted):
    wait_for(
        lambda: roles(server) == {name: ("Ready", role) for name, role in wanted.items()},
        f"the servers {wanted}",
        every=0.2,
    )


def grow_to_three(fleet):
    first = fleet.serve("n1")
    second, third = join_server(fleet, "n2"), join_server(fleet, "n3")
    wait_for_roles(first, n1="Voter", n2="Voter", n3="Voter")
    return first, second, third


class Writer:
    """Makes ConfigMaps without a rest, and keeps the names of those that the command said were made."""

    def __init__(self, client):
        self.client = client
        self.made = set()
        self.ending = threading.Event()
        self.thread = threading.Thread(target=self.work)

    def __enter__(self):
        self.thread.start()
        self.wait_for_more()
        return self

    def __exit__(self, *_):
        self.ending.set()
        self.thread.join()

    def work(self):
        for number in itertools.takewhile(lambda _: not self.ending.wait(0.03), itertools.count()):
            if self.client.attempt("apply", "-f", "-", stdin=json.dumps(config_map(f"m{number}"))).returncode == 0:
                self.made.add(f"m{number}")

    def wait_for_more(self):
        count = len(self.made)
        wait_for(lambda: len(self.made) > count + 1, "more writes")


def test_one_server_grows_to_three_and_outlives_the_first(fleet):
    first = fleet.serve("n1")
    agent = fleet.join("n4")
    laptop = fleet.client("n4", first.token("admin"))
    first.run("secret", "set", "keys", "one=sealed")
    first.apply(workload(replicas=2), flags=WAIT)
    running = fleet.ids()
    assert roles(first) == {"n1": ("Ready", "SQLite")}

    with Writer(laptop) as writer:
        # The one flag, with no --listen.
        second = Drover(
            fleet.engines["n2"],
            ["--join", fleet.address("n1"), "--token", first.token("server")],
            fleet.engines["n2"].host,
            "n2",
        )
        fleet.servers.append(fleet.cleanup.enter_context(second))
        wait_for_roles(first, n1="Voter", n2="Learner")
        assert not (first.data / "drover.db").exists()
        third = join_server(fleet, "n3", by=second)
        wait_for_roles(first, n1="Voter", n2="Voter", n3="Voter")
        writer.wait_for_more()
        assert fleet.ids() == running
        assert "is running; stop it" in laptop.run("cluster", "remove-server", "n1", code=1).stderr

        survivors = fleet.ids("drover.dev/node=n4")
        fleet.destroy("n1")
        fleet.servers.remove(first)
        writer.wait_for_more()

    assert writer.made <= names(laptop.get("configmaps"))
    assert laptop.get("secret", "keys")["data"] == {"one": base64.b64encode(b"sealed").decode()}
    # It was told of the first server only, and starts again with that flag.
    agent.stop()
    agent.start()
    laptop.apply(workload("late", placement={"nodes": ["n4"]}), flags=WAIT)
    assert survivors <= fleet.ids()

    wait_for(lambda: roles(third).get("n1", [""])[0] == "Lost", "n1 to be lost", every=0.2)
    laptop.run("cluster", "remove-server", "n1")
    wait_for(
        lambda: sorted(roles(third).values()) == [("Ready", "Learner"), ("Ready", "Voter")], "one voter", every=0.2
    )
    laptop.run("get", "nodes")
    assert fleet.address("n1") not in laptop.run("context", "list").stdout.split("\n")[2].split(maxsplit=2)[2]


def test_two_servers_do_as_well_as_one_and_the_second_can_recover(fleet):
    first = fleet.serve("n1")
    second = join_server(fleet, "n2")
    wait_for_roles(first, n1="Voter", n2="Learner")
    assert "etcd has a quorum" in second.run("cluster", "recover", "--force", code=1).stderr

    second.stop(signal.SIGKILL)
    first.apply(config_map("while-away"))
    assert first.log().count("no longer leading") == 0
    # It has lost its member's data too, and gets a new copy. It needs no flag any more.
    shutil.rmtree(second.data / "etcd")
    second.flags = []
    second.start()
    wait_for(lambda: list(second.data.glob("etcd/member-*/member/snap/db")), "a new copy", every=0.2)
    wait_for_roles(first, n1="Voter", n2="Learner")
    first.apply(config_map("last"), workload(placement={"nodes": ["n2"]}), flags=WAIT)
    running = fleet.ids()

    fleet.destroy("n1")
    # After a restart its etcd serves nothing at all, since it finds no quorum.
    second.stop(signal.SIGKILL)
    second.launch(second.server_command(), lambda: second.log().count("is serving on") == 3)
    assert "add --force" in second.run("cluster", "recover", code=2).stderr
    second.run("cluster", "recover", "--force")
    assert names(second.get("configmaps")) == {"while-away", "last"}
    wait_for_roles(second, n2="Voter")
    assert fleet.ids() == running
    join_server(fleet, "n3", by=second)
    wait_for_roles(second, n2="Voter", n3="Learner")


def test_a_lost_quorum_is_recovered_and_an_old_server_cannot_come_back_by_itself(fleet):
    first, second, third = grow_to_three(fleet)
    first.apply(config_map("kept"))
    for server in (first, second):
        server.stop(signal.SIGKILL)
    wait_for(lambda: third.api("GET", CONFIGMAPS).status == 503, "the quorum to be missed")
    third.run("cluster", "recover", "--force")
    assert names(third.get("configmaps")) == {"kept"}

    first.launch(first.server_command(), lambda: True)
    wait_for(lambda: first.process.poll() is not None, "the old server to give up")
    assert first.process.returncode == 2 and "has been recovered without the server n1" in first.log()
    first.flags += ["--join", fleet.address("n3"), "--token", third.token("server")]
    first.start()
    # This one has not been started since, and so has not been told.
    second.flags = ["--join", fleet.address("n3"), "--token", third.token("server")]
    second.start()
    wait_for_roles(third, n1="Voter", n2="Voter", n3="Voter")


def test_the_only_voter_does_not_lead_a_second_cluster_when_it_returns(fleet):
    first = fleet.serve("n1")
    second = join_server(fleet, "n2")
    wait_for_roles(first, n1="Voter", n2="Learner")
    first.stop(signal.SIGKILL)
    second.run("cluster", "recover", "--force")
    times_led = first.log().count("leading")

    first.launch(first.server_command(), lambda: True)
    wait_for(lambda: first.process.poll() is not None, "the old server to give up")
    assert "has been recovered without the server n1" in first.log() and first.log().count("leading") == times_led
    first.flags += ["--join", fleet.address("n2"), "--token", second.token("server")]
    first.start()

    # A store that someone has put back is not taken for a leftover of the move into etcd.
    wait_for(lambda: "isFounder" not in (second.data / "peers.json").read_text(), "the recovery to be recorded")
    second.stop()
    (second.data / "drover.db").write_text("precious")
    with pytest.raises(RuntimeError, match="says that the state is in etcd"):
        second.start()
    assert (second.data / "drover.db").read_text() == "precious"
    (second.data / "drover.db").unlink()
    second.start()
    wait_for_roles(second, n1="Learner", n2="Voter")


def test_only_a_server_token_joins_and_only_servers_reach_etcd(fleet, tmp_path):
    # The lab enters the host with this, and the server finds no etcd beside it.
    (tmp_path / "nsenter").symlink_to(shutil.which("nsenter"))
    first = fleet.serve("n1", PATH=str(tmp_path), is_node=False)
    server_token = first.token("server")

    def refusal(token, **variables):
        with pytest.raises(RuntimeError) as raised:
            fleet.serve("n2", "--join", fleet.address("n1"), "--token", token, **variables)
        return str(raised.value)

    assert "drover token create --role server" in refusal(first.token("node"))
    assert "the first server cannot run etcd: several servers need etcd" in refusal(server_token)
    assert only(list(roles(first).values())) == ("Ready", "SQLite")
    with pytest.raises(AssertionError, match="that token is for drover server --join"):
        fleet.client("n4", server_token)
    assert first.api("GET", CONFIGMAPS, headers={"Authorization": f"Bearer {server_token}"}).status == 403

    first.stop()
    first.environment["PATH"] = fleet.engines["n1"].environment["PATH"]
    first.start()
    second = join_server(fleet, "n2")
    agent = fleet.join("n4")
    (tmp_path / "node.crt").write_text(json.loads((agent.data / "membership.json").read_text())["certificate"])

    def can_read_etcd(certificate, key):
        url = f"https://{fleet.engines['n1'].host.address}:7445/v3/kv/range"
        command = ["curl", "-sfk", "--cert", certificate, "--key", key, "-d", '{"key": "AA=="}', url]
        return subprocess.run(agent.inside(*map(str, command)), capture_output=True).returncode == 0

    wait_for(lambda: (second.data / "etcd/member.key").exists(), "the second member")
    assert can_read_etcd(second.data / "etcd/member.crt", second.data / "etcd/member.key")
    assert not can_read_etcd(tmp_path / "node.crt", agent.data / "node.key")


def test_both_keys_are_rotated_while_all_runs(fleet, tmp_path):
    servers = first, second, third = grow_to_three(fleet)
    agent = fleet.join("n4")
    old_token = first.token("admin")
    laptop = fleet.client("n4", old_token)
    first.run("secret", "set", "keys", "one=sealed")
    first.apply(workload(replicas=4), flags=WAIT)
    running = fleet.ids()
    old_key = (first.data / "cluster.key").read_text()
    old_etcd = shutil.copytree(first.data / "etcd", tmp_path / "etcd", ignore=shutil.ignore_patterns("member-*"))

    with Writer(laptop) as writer:
        # One server is away while the key changes.
        third.stop()
        first.run("cluster", "rotate-key")
        third.start()
        wait_for(lambda: len({(one.data / "cluster.key").read_text() for one in servers} - {old_key}) == 1, "a new key")
        wait_for(lambda: old_key not in {(one.data / "cluster.key").read_text() for one in servers}, "all to have it")

        first.run("cluster", "rotate-authority")
        assert "under way" in first.run("cluster", "rotate-authority", code=1).stderr
        fleet.client("n4", old_token)
        fleet.client("n4", first.token("admin"))
        writer.wait_for_more()
        first.run("cluster", "rotate-authority", "--finish")
        writer.wait_for_more()

    assert writer.made <= names(laptop.get("configmaps"))
    with pytest.raises(AssertionError, match="is not a server of the cluster"):
        fleet.client("n4", old_token)
    url = f"https://{fleet.engines['n2'].host.address}:7445/version"
    stolen = ["curl", "-sfk", "--cert", f"{old_etcd}/member.crt", "--key", f"{old_etcd}/member.key", url]
    assert subprocess.run(agent.inside(*stolen)).returncode != 0
    for daemon in (agent, *servers):
        daemon.stop()
        daemon.start()
    assert laptop.get("secret", "keys")["data"] == {"one": base64.b64encode(b"sealed").decode()}
    assert shell(laptop, only(fleet.containers()["n4"])["Labels"]["drover.dev/replica"], "echo here") == "here\n"
    assert fleet.ids() == running


@needs_conda
def test_one_server_rotates_too_and_waits_for_a_node_that_is_away(fleet, trio, tmp_path):
    trio.run("secret", "set", "keys", "one=sealed")
    trio.run("backup", str(tmp_path / "before.backup"))
    old_key = (trio.data / "cluster.key").read_text()
    trio.run("cluster", "rotate-key")
    trio.stop()
    # As if it had been killed between the commit and the writing of the file.
    (trio.data / "cluster.key").write_text(old_key)
    trio.start()
    assert (trio.data / "cluster.key").read_text() != old_key
    trio.run("restore", str(tmp_path / "before.backup"), "--force")
    assert trio.get("secret", "keys")["data"] == {"one": base64.b64encode(b"sealed").decode()}

    before = Kubectl(trio)
    away = fleet.agents["n3"]
    away.stop()
    trio.run("cluster", "rotate-authority")
    assert "n2" in before("get", "nodes")
    during = Kubectl(trio)
    assert "n2" in during("get", "nodes")
    said = trio.run("cluster", "rotate-authority", "--finish", "--timeout", "2s", code=1).stderr
    assert "node/n3 would be shut out" in said
    trio.run("cluster", "rotate-authority", "--finish", "--force")
    assert "n2" in during("get", "nodes")

    away.flags = ["--token", trio.token("node")]
    away.start()
    trio.apply(workload(replicas=2, placement={"nodes": ["n2", "n3"], "slots": 1}))
    wait_for_counts(fleet, "web", {"n2": 1, "n3": 1})
