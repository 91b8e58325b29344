"""What the real binary does with a full disk, with bad clients, and under random kills and partitions."""

import contextlib
import json
import os
import random
import signal
import socket
import sqlite3
import subprocess

import pytest

from lab import http
from lab.client import Client
from lab.drover import Drover
from lab.waiting import wait_for
from helpers import CONFIGMAPS, WAIT, config_map, ids, names, on_both_runtimes, on_docker_only, wait_until_settled
from helpers import with_volume, workload

pytestmark = on_both_runtimes

ADDRESS = "127.0.0.1:7460"


def resident_mebibytes(server):
    with open(f"/proc/{server.process.pid}/statm") as sizes:
        return int(sizes.read().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20


@pytest.fixture
def small_disk(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=6m", "tmpfs", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


@on_docker_only
def test_a_full_disk_is_told_corrupts_nothing_and_passes_when_room_returns(engine, small_disk):
    server = Drover(engine)
    server.data.symlink_to(small_disk)
    with server:
        server.apply(workload(), flags=WAIT)
        running = ids(server.containers())
        with contextlib.suppress(OSError), open(small_disk / "ballast", "wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(4096))
        assert "disk is full" in server.apply(config_map("refused", x="x" * 200_000), code=1).stderr
        assert "disk is full" in server.api("GET", "/readyz").json()["message"]
        assert server.api("GET", "/livez").status == 200
        assert (
            "0 MiB are free" in server.run("doctor", "--data", str(server.data), "--docker", engine.url, code=1).stdout
        )

        # Containers are kept alive meanwhile.
        (victim,) = running
        started = engine.inspect(victim)["State"]["StartedAt"]
        engine.kill(victim)
        engine.wait_for_restart(victim, started)

        (small_disk / "ballast").unlink()
        wait_for(lambda: server.api("POST", CONFIGMAPS, config_map("taken", x="x")).status == 201, "a write")
        server.apply(workload(replicas=2), flags=WAIT)
        assert http.answers(server.socket, "/readyz")
        assert running < ids(server.containers())
        server.stop(signal.SIGKILL)
        with contextlib.closing(sqlite3.connect(small_disk / "drover.db")) as store:
            assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        server.start()
        assert names(server.get("configmaps")) == {"taken"}


def test_stalled_clients_are_ended_and_hold_nobody_up(island):
    def connect(words):
        connection = Client(island.host, ADDRESS, "any").connect().sock
        connection.sendall(words)
        return connection

    silent = [island.host.call(lambda: socket.create_connection(("127.0.0.1", 7460), timeout=90)) for _ in range(200)]
    idle = connect(b"")
    half_a_head = connect(b"GET /api HTTP/1.1\r\nHost: ")
    half_a_body = connect(b"POST /api HTTP/1.1\r\nContent-Length: 100\r\n\r\nabc")
    island.apply(workload(), flags=WAIT)
    assert b"head came too slowly" in half_a_head.makefile("rb").read()
    assert b"body came too slowly" in half_a_body.makefile("rb").read()
    assert all(connection.recv(1) == b"" for connection in [idle, *silent])


def test_oversized_requests_are_refused_before_they_are_read(island):
    def answer(token, head):
        connection = Client(island.host, ADDRESS, token).connect().sock
        connection.sendall(f"POST {CONFIGMAPS} HTTP/1.1\r\nAuthorization: Bearer {token}\r\n{head}\r\n\r\n".encode())
        return connection.recv(4096).decode()

    admin = island.token("admin")
    assert answer(admin, f"Content-Length: {33 << 20}").startswith("HTTP/1.1 413")
    assert answer("wrong", f"Content-Length: {2 << 20}").startswith("HTTP/1.1 401")
    assert answer("wrong", "Transfer-Encoding: chunked").startswith("HTTP/1.1 401")
    assert "header limit exceeded" in answer(admin, "X: " + "x" * 66_000)
    assert Client(island.host, ADDRESS, admin).request(
        "POST", CONFIGMAPS, config_map("big", x="x" * (2 << 20))
    ).status in (413, 422)


def test_watchers_that_never_read_cost_little_and_are_told_to_list_again(simulated):
    simulated.apply(*(config_map(f"m{number}", x="x" * 500_000) for number in range(20)))
    before = resident_mebibytes(simulated)
    watches = [http.send(simulated.socket, "GET", f"{CONFIGMAPS}?watch=true") for _ in range(40)]
    # All that they are owed is 400 MB.
    assert resident_mebibytes(simulated) - before < 120
    simulated.apply(workload(replicas=2900), flags=WAIT)
    for _ in range(2):
        simulated.run("delete", "workload", "web")
        simulated.apply(workload(replicas=2900), flags=WAIT)
    events = [json.loads(line) for line in watches[0]]
    assert [event["type"] for event in events] == ["ADDED"] * 20 + ["ERROR"]
    assert events[-1]["object"]["code"] == 410


def test_a_soak_of_random_kills_and_partitions(trio, fleet):
    """DROVER_SOAK=SEED:ROUNDS runs another, or a longer one."""
    seed, rounds = map(int, os.environ.get("DROVER_SOAK", "1:14").split(":"))
    dice = random.Random(seed)
    wanted = {"web": 4, "only": 1, "db": 1}
    trio.apply(
        workload(replicas=4),
        workload("only", replicas=1, atMost=1),
        with_volume(script="echo up >>/data/starts"),
        flags=WAIT,
    )
    (home,) = fleet.counts("db")
    ledger = set()

    def is_safe():
        assert sum(fleet.counts("only").values()) <= 1
        assert fleet.counts("db") in ({}, {home: 1})
        return True

    def kill_a_container(node):
        for found in fleet.containers().get(node, [])[:1]:
            # It may have ended by itself.
            with contextlib.suppress(RuntimeError):
                fleet.engines[node].kill(found["Id"])

    def crash(daemon):
        daemon.stop(signal.SIGKILL)
        change()
        daemon.start()

    def crash_monitors(node):
        fleet.engines[node].kill_monitors()
        change()

    def cut_off(node):
        fleet.engines[node].host.cut_off()
        change()
        wait_for(lambda: is_safe() and trio.get("node", node)["status"]["phase"] == "Lost", "its loss", every=0.3)
        wait_for(
            lambda: is_safe() and sum(count for where, count in fleet.counts("web").items() if where != node) >= 1,
            "others",
        )
        fleet.engines[node].host.plug_in()
        fleet.wait_for_phase(node, "Ready")

    def change():
        count, version = dice.randint(2, 5), str(dice.randint(1, 2))
        entry = config_map(f"entry{len(ledger)}")
        if trio.process.poll() is None:
            trio.apply(workload(replicas=count, template={"labels": {"v": version}}), entry)
            wanted["web"] = count
            ledger.add(entry["metadata"]["name"])

    faults = [
        kill_a_container,
        kill_a_container,
        cut_off,
        lambda node: crash(trio),
        lambda node: crash(fleet.agents[node]),
        lambda node: crash_monitors(node) if fleet.engines[node].is_native else crash(fleet.engines[node]),
        lambda node: change(),
    ]
    for fault in dice.sample(faults * -(-rounds // len(faults)), rounds):
        fault(dice.choice(["n2", "n3"]))
        assert is_safe()

    for name, count in wanted.items():
        wait_until_settled(trio, name, count)

    def everything():
        found = [one for engine in fleet.engines.values() for one in engine.containers(stopped_too=True)]
        return sorted((one["Labels"]["drover.dev/replica"], one["State"]) for one in found)

    wait_for(
        lambda: is_safe() and everything() == [(name, "running") for name in sorted(names(trio.get("replicas")))],
        "no orphans",
    )
    assert len(everything()) == sum(wanted.values())
    assert names(trio.get("configmaps")) == ledger
    assert trio.run("exec", "db", "--", "cat", "/data/starts").stdout.startswith("up")
