"""Metrics, health, logs, doctor and the shells' completions."""

import json
import os
import signal
import socket
import subprocess
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer
from urllib.parse import quote

import pytest

from lab.client import Client
from lab.daemon import Daemon
from lab.drover import BINARY, Drover
from lab.etcd import Etcd
from lab.network import Host, Switch
from lab.waiting import wait_for
from helpers import WAIT, container, namespace, only, workload

ADDRESS = "127.0.0.1:7460"
TOO_LARGE = workload("huge", [container(resources={"requests": {"cpu": 100}})])


def samples(server):
    lines = server.api("GET", "/metrics").checked().body.decode().splitlines()
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))}


def test_prometheus_scrapes_with_a_viewer_token(island):
    island.apply(workload(replicas=3), flags=WAIT)
    island.apply(TOO_LARGE)
    prometheus = Daemon(island.host)
    (prometheus.folder / "ca.pem").write_text(island.run("config", "ca").stdout)
    job = {
        "job_name": "drover",
        "scheme": "https",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [ADDRESS]}],
        "authorization": {"credentials": island.token("viewer")},
        "tls_config": {"ca_file": "ca.pem"},
    }
    (prometheus.folder / "config").write_text(json.dumps({"scrape_configs": [job]}))
    client = Client(island.host, "127.0.0.1:9090")

    def value(query):
        found = client.request("GET", f"/api/v1/query?query={quote(query)}").json()["data"]["result"]
        return float(only(found)["value"][1]) if found else None

    try:
        options = [f"--config.file={prometheus.folder}/config", f"--storage.tsdb.path={prometheus.data}"]
        prometheus.launch(
            ["prometheus", *options, "--web.listen-address=127.0.0.1:9090"], lambda: client.answers("/-/ready")
        )
        wait_for(lambda: value('drover_workload_stalled{workload="huge",reason="NoRoom"}'), "a scrape", every=0.2)
        assert value('drover_workload_replicas{workload="web",state="ready"}') == 3
        assert value('drover_nodes{phase="Ready"}') == 3
        assert value('drover_allocatable{resource="cpu"}') == 3 * 64
        assert value('drover_requests_total{method="POST",code="200"}') == 2
        assert value("drover_store_commits_total") > 2
    finally:
        prometheus.stop(signal.SIGKILL)
        prometheus.remove_folder()
    page = island.api("GET", "/metrics").body
    checked = subprocess.run(["promtool", "check", "metrics"], input=page, capture_output=True)
    assert checked.returncode == 0, checked.stderr


def test_health_needs_no_token_and_metrics_need_one_for_the_whole_cluster(island):
    island.apply(namespace("team"))
    stranger = Client(island.host, ADDRESS, "wrong")
    assert [stranger.request("GET", path).status for path in ("/livez", "/readyz", "/healthz", "/metrics")] == [
        200,
        200,
        200,
        401,
    ]
    assert Client(island.host, ADDRESS, island.token("project", "-n", "team")).request("GET", "/metrics").status == 403
    for method in ("ONE", "TWO"):
        stranger.request(method, "/api")
    assert samples(island)['drover_requests_total{api="resources",code="401",method="other"}'] == 2


def test_each_server_tells_of_itself_and_only_the_leader_of_the_cluster(tmp_path):
    with Switch() as switch, Host(switch) as host, Etcd([host]) as etcd:
        shared = ["--store", etcd.url, "--cluster-key", str(tmp_path / "key"), "--listen"]
        with Drover(flags=[*shared, ADDRESS], host=host) as leader, Drover(
            flags=[*shared, "127.0.0.1:7461"], host=host
        ) as follower:
            assert (samples(leader)["drover_leader"], samples(follower)["drover_leader"]) == (1, 0)
            assert "drover_changes_total" in samples(leader).keys() - samples(follower).keys()
            etcd.members[0].stop(signal.SIGKILL)
            wait_for(lambda: follower.api("GET", "/readyz").status == 503, "it to be unready")
            assert follower.api("GET", "/livez").status == 200
            etcd.members[0].start()


def test_json_logs_have_events_and_requests_as_fields():
    with Drover(flags=["--simulate", "1", "--log-format", "json", "--log-level", "debug"]) as server:
        server.wait_for_nodes(1)
        server.apply(TOO_LARGE)
        server.api("GET", "/a%22b")
        wait_for(lambda: "NoRoom" in server.log(), "the event")
        lines = [json.loads(line) for line in server.log().splitlines()]
    assert all(line.keys() >= {"time", "level", "message"} for line in lines)
    event = only([line for line in lines if line.get("reason") == "NoRoom"])
    assert [event[key] for key in ("level", "kind", "namespace", "name")] == ["warning", "Workload", "default", "huge"]
    assert only([line for line in lines if line.get("path") == "/a%22b"])["status"] == "404"


def test_flags_come_from_a_file_as_people_save_it(tmp_path):
    (tmp_path / "flags").write_bytes("# mine\r--simulate=2 \r\n\r\n--log-level=error".encode("utf-16"))
    with Drover(flags=["--flags-from", str(tmp_path / "flags")]) as server:
        server.wait_for_nodes(2)
        assert server.log() == ""
        (tmp_path / "flags").write_text("\n--simulate 2\n")
        assert (
            "flags:2: write one flag on a line" in server.run("server", f"--flags-from={tmp_path}/flags", code=2).stderr
        )


def test_simulated_nodes_join_over_connections_of_their_own_and_leave(island):
    guests = Daemon(island.host)
    try:
        command = [BINARY, "join", ADDRESS, "--token", island.token("node"), "--simulate", "4"]
        guests.launch(command, lambda: "have joined" in guests.log())
        island.wait_for_nodes(7)
        island.apply(workload(replicas=7, placement={"slots": 1}), flags=WAIT)
    finally:
        assert guests.stop() == 0
        guests.remove_folder()
    assert len(island.get("nodes")) == 3


def diagnose(server, *flags, code=0):
    checks = json.loads(server.run("doctor", "-o", "json", "--data", str(server.folder), *flags, code=code).stdout)[
        "checks"
    ]
    assert all(bool(check["remedy"]) == (check["result"] != "ok") for check in checks)
    return "\n".join("{result} {subject}: {finding}; {remedy}".format(**check) for check in checks)


def test_doctor_passes_a_working_node(fleet):
    server = fleet.serve("n1")
    server.apply(workload(), flags=WAIT)
    said = diagnose(server, "--docker", server.engine.url)
    for line in ("ok engine: Docker ", "ok kernel: it has bridges, VXLAN, NAT", "ok server", "ok ports", "ok disk"):
        assert line in said
    assert "warning ports" not in said


def test_doctor_says_how_to_mend_each_fault(island):
    with island.host.call(lambda: socket.create_server(("", 80))), island.host.call(
        lambda: socket.socket(type=socket.SOCK_DGRAM)
    ) as taken:
        taken.bind(("", 7444))
        island.host.ip("route", "add", "10.210.0.0/16", "dev", "lo")
        island.environment["PATH"] = "/usr/bin"
        said = diagnose(island, "--docker", f"unix://{island.folder}/none.sock", "--listen", ADDRESS, code=1)
    for words in (
        "failed engine: the Docker Engine does not answer",
        "apt-get install nftables",
        "80/tcp, for routes, is in use",
        "7444/udp, for the network, is in use",
        "failed ports: 7460/tcp",
        "collides with this host's route to 10.210.0.0/16",
    ):
        assert words in said


def test_doctor_finds_a_clock_that_is_off(island):
    class Behind(BaseHTTPRequestHandler):
        """Relays to the real server, and puts its time back."""

        def do_GET(self):
            reply = island.api("GET", self.path)
            body = reply.body
            if self.path.endswith("/self"):
                earlier = datetime.fromisoformat(reply.json()["time"]) - timedelta(minutes=90)
                body = json.dumps({**reply.json(), "time": f"{earlier:%FT%TZ}"}).encode()
            self.send_response_only(reply.status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    path = island.folder / "behind.sock"
    with ThreadingUnixStreamServer(str(path), Behind) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.05]).start()
        try:
            said = diagnose(island, "-H", f"unix://{path}", "--docker", "unix:///none", code=1)
        finally:
            relay.shutdown()
    assert "failed clock: it is 1h ahead of the server's; timedatectl" in said.replace("90m", "1h")


@pytest.mark.parametrize(
    "line, wanted",
    [
        ("ro", ["rollout"]),
        ("rollout p", ["pause", "promote"]),
        ("-n team get workloads", ["workloads"]),
        ("get nodes -o ", ["json", "name", "wide", "yaml"]),
        ("apply --pru", ["--prune"]),
    ],
)
def test_the_shells_complete(line, wanted):
    def offers(shell, script):
        environment = {
            "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
            "LINE": f"drover {line}",
            "HOME": "/nonexistent",
        }
        return sorted(
            subprocess.run([shell, "-c", script], env=environment, capture_output=True, text=True).stdout.split()
        )

    in_bash = """source <(drover completion bash); read -ra COMP_WORDS <<<"${LINE}_"
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        COMP_WORDS[-1]=${COMP_WORDS[-1]%_}; _drover; echo "${COMPREPLY[@]}" """
    in_zsh = """compdef() { :; }; compadd() { shift; echo $@; }; source <(drover completion zsh)
        words=("${(@s: :)LINE}"); CURRENT=$#words; _drover"""
    assert offers("bash", in_bash) == wanted
    assert offers("zsh", in_zsh) == wanted
    assert offers("fish", "drover completion fish | source; complete -C $LINE") == wanted
