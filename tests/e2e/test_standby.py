"""Standby copies, and starting from them."""

import signal

from data_stories import DATA, copies_on, start_database
from helpers import WAIT, messages, on_both_runtimes, on_docker_only, only, shell, wait_for_counts, with_volume
from lab.postgres import Pgbench
from lab.waiting import wait_for

pytestmark = on_both_runtimes

ON_N2 = {"constraints": ["node==~n2"]}


def standby_of(server):
    return server.get("volume", "data")["status"].get("standby", {})


def wait_for_copy_from_now_on(server):
    """The refresh that is under way may have begun earlier, so this waits for the one after."""
    for _ in range(2):
        last = standby_of(server).get("generation")
        wait_for(lambda: standby_of(server).get("generation") != last, "a refresh", every=0.1)


def test_postgres_comes_back_from_its_standby_when_its_host_is_destroyed(fleet, trio):
    database = start_database(fleet, trio, "n2")
    trio.run("volume", "standby", "data", "--every", "1s", "--node", "n3")
    with Pgbench(database) as load:
        wait_for_copy_from_now_on(trio)
        before_the_copy = load.committed
        wait_for_copy_from_now_on(trio)
        assert standby_of(trio)["consistency"] == "paused"
        assert "s on n3" in trio.run("get", "volumes").stdout
        assert "drover_standby_timestamp_seconds{" in trio.api("GET", "/metrics").body.decode()
        assert "n2 is Ready, so nothing need be lost" in trio.run("volume", "failover", "data", code=1).stderr

        fleet.destroy("n2")
        fleet.wait_for_phase("n2", "Lost")
        assert "drover node fence n2" in trio.run("volume", "failover", "data", code=1).stderr
        assert trio.get("transfers") == [] and fleet.counts("db") == {}
        trio.run("node", "fence", "n2")
        wait_for_counts(fleet, "db", {"n3": 1})
        load.wait_for_more()

    assert database.transactions() >= before_the_copy > 0
    assert "of writes on n2 are lost" in messages(trio, "volume/data")
    wait_for(lambda: standby_of(trio).get("node") == "n1", "a new standby copy", every=0.2)


def test_a_node_that_returns_keeps_its_data_aside_and_never_writes_beside_the_standby(fleet, trio):
    trio.apply(with_volume(placement=ON_N2), flags=WAIT)
    shell(trio, "db", "echo copied >/data/rows")
    trio.run("volume", "standby", "data", "--every", "1h", "--node", "n3", "--failover", "manual")
    wait_for(lambda: "generation" in standby_of(trio), "the first copy")
    shell(trio, "db", "echo later >>/data/rows")
    old = fleet.engines["n2"]
    fleet.agents["n2"].stop(signal.SIGKILL)
    old.kill(only(fleet.containers()["n2"])["Id"])
    fleet.wait_for_phase("n2", "Lost")
    trio.run("node", "fence", "n2")
    assert "drover volume failover data" in trio.run("why", "db").stdout
    assert trio.get("transfers") == []

    assert "from the standby copy of" in trio.run("volume", "failover", "data").stdout
    wait_for_counts(fleet, "db", {"n3": 1})
    assert shell(trio, "db", "cat /data/rows") == "copied\n"

    # It comes up with no server in reach, so it cannot know of the failover.
    old.host.cut_off()
    fleet.agents["n2"].start()
    wait_for(lambda: "must wait" in fleet.agents["n2"].log(), "n2 to go by what it had saved")
    assert fleet.counts("db") == {"n3": 1}
    old.host.plug_in()
    fleet.wait_for_phase("n2", "Ready")
    trio.run("node", "uncordon", "n2")
    assert (old.folder_of(DATA) / "rows").read_text() == "copied\nlater\n"

    said = trio.run("volume", "move", "data", "--to", "n2").stdout
    aside = only([name for name in old.volumes() if name.startswith(DATA + "_aside_")])
    assert f"what n2 had is kept in the Docker volume {aside}" in said
    assert (old.folder_of(aside) / "rows").read_text() == "copied\nlater\n"
    assert shell(trio, "db", "cat /data/rows") == "copied\n"


def test_containers_are_thawed_whatever_happens_and_a_live_copy_says_so(fleet, trio):
    trio.apply(with_volume(placement=ON_N2), flags=WAIT)
    running = only(fleet.containers()["n2"])["Id"]

    def is_paused():
        return fleet.engines["n2"].inspect(running)["State"]["Paused"]

    def freeze_receiver_during_a_pause():
        wait_for(is_paused, "a pause", every=0.002)
        fleet.agents["n3"].send(signal.SIGSTOP)
        return is_paused() or fleet.agents["n3"].send(signal.SIGCONT)

    trio.run("volume", "standby", "data", "--every", "1s", "--node", "n3", "--max-pause", "1m")
    wait_for(freeze_receiver_during_a_pause, "a pause that lasts")
    assert only(trio.get("replicas"))["status"]["ready"]
    fleet.agents["n2"].stop(signal.SIGKILL)
    wait_for(lambda: not is_paused(), "the container to thaw with no agent", timeout=30)
    fleet.agents["n3"].send(signal.SIGCONT)
    fleet.agents["n2"].start()

    trio.run("volume", "standby", "data", "--max-pause", "1ms")
    wait_for(lambda: "maxPause of 1ms" in standby_of(trio).get("failure", ""), "a refresh to fail")
    assert ", failing" in trio.run("get", "volumes").stdout
    assert "a database may not open" in trio.run("volume", "standby", "data", "--max-pause", "0s").stderr
    wait_for(lambda: "(live) on n3" in trio.run("get", "volumes").stdout, "a live copy", every=0.1)
    assert not is_paused() and fleet.ids() == {running}

    trio.docker("volume", "prune", "--force")
    assert copies_on(fleet.engines["n3"])
    trio.run("volume", "standby", "data", "--off")
    wait_for(lambda: not copies_on(fleet.engines["n3"]), "the copy to go")


@on_docker_only
def test_a_node_whose_disk_was_replaced_gets_its_data_from_the_standby(fleet, trio):
    trio.apply(with_volume(placement=ON_N2), flags=WAIT)
    shell(trio, "db", "echo copied >/data/rows")
    trio.run("volume", "standby", "data", "--every", "1h", "--node", "n3", "--max-pause", "0s")
    wait_for(lambda: "generation" in standby_of(trio), "the first copy")
    trio.run("scale", "db", "--to", "0", "--wait")
    wait_for(lambda: trio.get("replicas") == [], "the replica to go")
    fleet.engines["n2"].remove_volume(DATA)
    wait_for(lambda: DATA not in trio.get("node", "n2")["status"].get("volumes", {}), "n2 to miss the volume")

    assert "a database may not open from it" in trio.run("volume", "failover", "data").stderr
    trio.run("scale", "db", "--to", "1", "--wait")
    assert shell(trio, "db", "cat /data/rows") == "copied\n"
