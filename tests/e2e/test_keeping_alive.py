"""Containers die, engines restart and servers are killed, and the count stays right."""

import json
import signal
import socket
import threading

import pytest

from helpers import IMAGE, WAIT, container, ids, name_of, names, on_both_runtimes, on_docker_only, only, restarts
from helpers import wait_for_replica
from helpers import wait_until_settled, workload
from lab import http
from lab.drover import Drover
from lab.engine import Engine, PrivateEngine
from lab.waiting import wait_for

pytestmark = on_both_runtimes


class Doorway(Engine):
    """Passes requests to the engine, but sends those that start with `barred` nowhere and never answers them."""

    def __init__(self, engine, path):
        super().__init__(path)
        self.engine, self.barred, self.deaf = engine, None, False
        self.listener = socket.create_server(str(path), family=socket.AF_UNIX)
        self.held = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            threading.Thread(target=self.serve, args=(self.listener.accept()[0],), daemon=True).start()

    def serve(self, client):
        first = client.recv(65536)
        if self.barred and self.barred in first:
            return self.held.append(client)
        with client, socket.socket(socket.AF_UNIX) as upstream:
            upstream.connect(str(self.engine.socket))
            upstream.sendall(first)
            threading.Thread(target=self.copy, args=(client, upstream, lambda: False), daemon=True).start()
            self.copy(upstream, client, lambda: self.deaf and b"/events" in first)

    @staticmethod
    def copy(source, target, drops):
        try:
            while data := source.recv(65536):
                if not drops():
                    target.sendall(data)
            target.shutdown(socket.SHUT_WR)
        except OSError:
            pass


def kill_and_see_restart(engine, drover, count=1):
    victim = only(engine.containers(f"drover.dev/node={drover.node}"))["Id"]
    engine.kill(victim)
    wait_for_replica(drover, "the restart", lambda status: status["ready"] and restarts(status) == count)
    assert engine.inspect(victim)["State"]["Running"]


@on_docker_only
def test_a_killed_container_is_restarted_by_the_event_with_listing_barred(engine, tmp_path):
    doorway = Doorway(engine, tmp_path / "d.sock")
    with Drover(doorway) as drover:
        drover.apply(workload(), flags=WAIT)
        doorway.barred = b"/containers/json"
        kill_and_see_restart(engine, drover)
        doorway.barred = None
        assert "restarted the container main after it exited with code 137" in drover.run("events").stdout


@on_docker_only
def test_a_lost_exit_event_is_made_up_for_by_the_next_listing(engine, tmp_path):
    doorway = Doorway(engine, tmp_path / "d.sock")
    with Drover(doorway) as drover:
        drover.apply(workload(), flags=WAIT)
        doorway.deaf = True
        kill_and_see_restart(engine, drover)


@on_docker_only
def test_a_removed_container_is_made_again(drover, engine):
    drover.apply(workload(), flags=WAIT)
    first = only(drover.containers())["Id"]
    engine.remove(first)
    wait_for_replica(
        drover, "a new container", lambda status: status["ready"] and status["containers"][0]["id"] != first
    )
    assert only(drover.containers(stopped_too=True))["State"] == "running"


@on_docker_only
def test_a_renamed_container_is_still_kept_and_still_removed(drover, engine):
    drover.apply(workload(), flags=WAIT)
    engine.call("POST", f"/containers/{only(drover.containers())['Id']}/rename?name={drover.node}")
    kill_and_see_restart(engine, drover)
    drover.run("delete", "workload", "web")
    assert drover.containers(stopped_too=True) == []


def test_a_kill_after_the_daemon_has_restarted_is_noticed():
    with PrivateEngine() as engine, Drover(engine) as drover:
        engine.import_busybox(IMAGE)
        drover.apply(workload(), flags=WAIT)
        before = name_of(only(drover.get("replicas")))
        engine.stop()
        wait_for(lambda: only(drover.get("nodes"))["status"]["phase"] == "NotReady", "the node to be not ready")
        assert "does not answer" in only(drover.get("nodes"))["status"]["message"]
        wait_for(lambda: "0 ready" in drover.run("why", "web").stdout, "the replica to stop counting as ready")
        assert "its node is not ready: the Docker Engine does not answer" in drover.run("why", "web").stdout
        engine.start()
        replica = wait_for_replica(drover, "it to run again", lambda status: status["ready"] and restarts(status) > 0)
        kill_and_see_restart(engine, drover, restarts(replica["status"]) + 1)
        assert name_of(only(drover.get("replicas"))) == before


@pytest.mark.parametrize("made", [0, 1, 3, 5])
def test_a_server_killed_during_a_scale_up_ends_with_the_right_count_and_the_same_containers(drover, made):
    drover.apply(workload(replicas=2), flags=WAIT)
    drover.run("scale", "web", "--to", "8")
    wait_for(lambda: len(drover.containers(stopped_too=True)) >= 2 + made, "the scale-up to get that far", every=0.001)
    drover.stop(signal.SIGKILL)
    running = {name: drover.engine.inspect(name)["State"]["StartedAt"] for name in ids(drover.containers())}

    drover.start()
    wait_until_settled(drover, "web", 8)
    after = drover.containers(stopped_too=True)
    assert [listed["State"] for listed in after] == ["running"] * 8
    assert {listed["Labels"]["drover.dev/replica"] for listed in after} == names(drover.get("replicas"))
    assert running == {name: drover.engine.inspect(name)["State"]["StartedAt"] for name in running}


def test_containers_outlive_the_server_and_what_died_meanwhile_is_restarted(drover, engine):
    drover.apply(workload(replicas=2), flags=WAIT)
    survivor, victim = ids(drover.containers())
    started = engine.inspect(survivor)["State"]["StartedAt"]
    assert drover.stop() == 0
    engine.kill(victim)
    drover.start()
    wait_for_replica(drover, "the restart", lambda status: status["ready"] and restarts(status) == 1)
    assert ids(drover.containers()) == {survivor, victim}
    assert engine.inspect(survivor)["State"]["StartedAt"] == started


@on_docker_only
def test_containers_that_drover_did_not_make_are_never_touched(drover, engine):
    drover.apply(workload(), flags=WAIT)
    ours = only(drover.containers())
    # The last has every label of ours, as one made from a commit of our container would.
    strangers = [
        engine.call("POST", "/containers/create", {"Image": IMAGE, "Cmd": ["sleep", "1000"], "Labels": labels})["Id"]
        for labels in ({}, {"app": "web"}, ours["Labels"], {**ours["Labels"], "drover.dev/uid": "other"})
    ]
    for stranger in strangers[:-1]:
        engine.call("POST", f"/containers/{stranger}/start")
    before = [engine.inspect(stranger)["State"] for stranger in strangers]

    with Drover(engine) as other_cluster:
        other_cluster.apply(workload(), flags=WAIT)
        theirs = only(other_cluster.containers())["Id"]
        drover.stop(signal.SIGKILL)
        drover.start()
        drover.run("delete", "workload", "web")
        assert engine.inspect(theirs)["State"]["Running"]

    assert http.request(engine.socket, "GET", f"/containers/{ours['Id']}/json").status == 404
    assert [engine.inspect(stranger)["State"] for stranger in strangers] == before
    for stranger in strangers:
        engine.remove(stranger)


@on_docker_only
def test_a_strangers_container_under_our_name_is_reported_and_left_alone(drover, engine):
    drover.apply(workload(), flags=WAIT)
    ours = only(drover.containers())
    drover.stop()
    engine.remove(ours["Id"])
    stranger = engine.call("POST", f"/containers/create?name={ours['Names'][0]}", {"Image": IMAGE, "Cmd": ["true"]})[
        "Id"
    ]
    drover.start()
    failed = wait_for_replica(drover, "the failure", lambda status: status["phase"] == "Failed")
    assert "is taken by a container that is not this replica's" in failed["status"]["message"]
    drover.run("delete", "workload", "web")
    assert engine.inspect(stranger)["State"]["Status"] == "created"
    engine.remove(stranger)


def test_a_crashing_container_backs_off_and_wait_fails_with_the_reason(drover):
    done = drover.apply(workload(containers=[container(script="echo broken; exit 7")]), flags=WAIT, code=1)
    assert "workload/web is stuck" in done.stderr and "exited with code 7" in done.stderr
    status = only(drover.get("replicas"))["status"]
    assert status["reason"] == "CrashLoop" and not status["ready"]
    assert "broken\n" in drover.run("logs", "web").stdout

    def gaps():
        lines = drover.run("logs", "web", "--timestamps").stdout.splitlines()
        seconds = [
            sum(float(part) * unit for part, unit in zip(line[11:26].split(":"), (3600, 60, 1))) for line in lines
        ]
        return len(lines) >= 7 and [(later - earlier) % 86400 for earlier, later in zip(seconds, seconds[1:])]

    # These are lower bounds, which a slow machine only helps: 0, 0.1, 0.2, 0.4, 0.8, 1.6 s.
    assert wait_for(gaps, "seven runs")[5] >= 1.6


def test_a_forced_delete_still_removes_the_container(drover):
    drover.apply(workload(), flags=WAIT)
    drover.run("delete", "workload", "web", "--force")
    assert drover.get("replicas") == []
    wait_for(lambda: not drover.containers(stopped_too=True), "the container to go")


def test_a_full_disk_refuses_writes_and_loses_nothing_that_was_acknowledged(drover):
    drover.apply(workload(), flags=WAIT)
    running = ids(drover.containers())
    drover.stop()
    drover.start(prefix=["prlimit", "--fsize=2000000"])

    def put(name):
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"x": "x" * 400_000}}
        return drover.api("POST", "/api/v1/namespaces/default/configmaps", body)

    replies = {f"m{number}": put(f"m{number}") for number in range(8)}
    kept = {name for name, reply in replies.items() if reply.status == 201}
    refused = [reply for reply in replies.values() if reply.status != 201]
    assert kept and refused
    assert all(reply.status == 503 and "the store failed" in json.loads(reply.body)["message"] for reply in refused)

    wait_for(lambda: http.answers(drover.socket, "/healthz"), "the server to recover")
    assert names(drover.get("configmaps")) == kept
    assert ids(drover.containers()) == running
