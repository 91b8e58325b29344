"""A server that has lost its store never starts empty."""

import shutil
import signal
import subprocess

from helpers import WAIT, config_map, ids, names, workload
from lab import http
from lab.drover import Drover
from lab.etcd import Etcd
from lab.waiting import wait_for


def refusal_of(server, *flags):
    command = server.inside(*server.server_command(), *flags)
    done = subprocess.run(command, env=server.environment, capture_output=True, text=True, timeout=30)
    assert done.returncode != 0, done.stderr
    return done.stderr


def lose_store(server):
    server.stop()
    for path in server.data.glob("drover.db*"):
        path.unlink()


def test_a_missing_sqlite_store_is_refused_until_a_backup_is_given(drover, tmp_path):
    backup, damaged = tmp_path / "backup", tmp_path / "damaged"
    drover.apply(workload(), flags=WAIT)
    running = ids(drover.containers())
    drover.run("backup", str(backup))
    lose_store(drover)
    said = refusal_of(drover)
    assert "drover.db is missing" in said and "--restore BACKUP" in said
    assert not (drover.data / "drover.db").exists()
    damaged.write_bytes(backup.read_bytes()[:-100])
    assert "checksum" in refusal_of(drover, "--restore", str(damaged))
    assert "drover.db is empty" in refusal_of(drover)

    drover.flags += ["--restore", str(backup)]
    drover.start()
    drover.apply(workload(), config_map("later"), flags=WAIT)
    assert ids(drover.containers()) == running
    drover.stop()
    drover.start()
    assert names(drover.get("configmaps")) == {"later"} and "is not restored" in drover.log()


def test_a_folder_of_the_last_release_shows_its_store_by_its_key(simulated):
    lose_store(simulated)
    (simulated.data / "store-kind").unlink(missing_ok=True)
    assert "cluster.key" in refusal_of(simulated)
    shutil.rmtree(simulated.data)
    simulated.start()


def test_an_emptied_etcd_is_refused_by_leader_and_follower(fleet, tmp_path):
    etcd = fleet.cleanup.enter_context(Etcd([fleet.engines["n1"].host]))
    flags = ["--store", etcd.url, "--cluster-key", str(tmp_path / "key")]
    leader = fleet.serve("n1", *flags, is_node=False)
    wait_for(lambda: http.answers(leader.socket, "/readyz"), "a leader")
    leader.apply(config_map("kept"))
    leader.run("backup", str(tmp_path / "backup"))
    follower = fleet.serve("n2", *flags, is_node=False)
    wait_for(lambda: "following" in follower.log(), "a follower")

    (member,) = etcd.members
    member.stop(signal.SIGKILL)
    shutil.rmtree(member.data)
    member.start()
    for server in (leader, follower):
        wait_for(lambda: server.process.poll() is not None, "the server to give up", timeout=40)
        assert "holds no cluster" in server.log() and "holds no cluster" in refusal_of(server)
    forgetful = Drover(host=follower.host)
    fleet.cleanup.callback(forgetful.remove_folder)
    forgetful.data = follower.data
    assert "give --store again" in refusal_of(forgetful)

    leader.flags += ["--restore", str(tmp_path / "backup")]
    leader.start()
    wait_for(lambda: http.answers(leader.socket, "/readyz"), "the restore")
    follower.start()
    wait_for(lambda: http.answers(follower.socket, "/readyz"), "the follower")
    assert names(follower.get("configmaps")) == {"kept"}
