"""Data that is on one node of several."""

import io
import signal
import subprocess
import tarfile

from helpers import WAIT, on_both_runtimes, on_docker_only, phases, resource, run_stranger, shell, wait_for_counts
from helpers import wait_for_why
from helpers import with_volume
from lab.drover import BINARY
from lab.waiting import wait_for

pytestmark = on_both_runtimes


def make_volume(fleet, node, name):
    fleet.engines[node].call("POST", "/volumes/create", {"Name": name})
    wait_for(
        lambda: name in fleet.servers[0].get("node", node)["status"].get("volumes", {}), f"{node} to report {name}"
    )


def archive_of(size):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        file = tarfile.TarInfo("file")
        file.size = size
        archive.addfile(file, io.BytesIO(b"x" * size))
    return buffer.getvalue()


@on_docker_only
def test_a_replica_goes_to_the_node_that_has_its_volume_and_the_plan_says_so(fleet, trio):
    make_volume(fleet, "n3", "pgdata")
    plan = trio.apply(with_volume(volume="pgdata"), flags=["--dry-run"])
    assert "pgdata (new, empty, on n1)" in plan.stdout and "spec.engineName: pgdata" in plan.stderr
    documents = resource("Volume", "data", engineName="pgdata"), with_volume()
    assert "data (existing on n3)" in trio.apply(*documents, flags=["--dry-run"]).stdout
    trio.apply(*documents, flags=WAIT)
    assert fleet.counts("db") == {"n3": 1}


@on_docker_only
def test_a_name_on_several_nodes_or_in_use_by_another_is_refused_with_the_choices(fleet, trio):
    for node in ("n2", "n3"):
        make_volume(fleet, node, "pgdata")
    refusal = trio.apply(resource("Volume", "data", engineName="pgdata"), with_volume(), code=2).stderr
    assert "is on several nodes: n2, n3; choose one in the Volume's spec.node" in refusal
    assert trio.get("workloads,volumes") == []

    chosen = resource("Volume", "data", engineName="pgdata", node="n3"), with_volume()
    run_stranger(fleet.engines["n3"], "old-db", HostConfig={"Binds": ["pgdata:/data"]})
    wait_for(lambda: trio.get("node", "n3")["status"]["volumes"]["pgdata"], "the user to show")
    assert 'in use by the container "old-db"' in trio.apply(*chosen, code=2).stderr
    fleet.engines["n3"].kill("old-db")
    wait_for(lambda: not trio.get("node", "n3")["status"]["volumes"]["pgdata"], "the user to go")
    trio.apply(*chosen, flags=WAIT)
    assert fleet.counts("db") == {"n3": 1}


def test_data_waits_for_its_node_and_comes_back_from_an_export_when_that_has_died(fleet, trio, tmp_path):
    trio.apply(resource("Volume", "data", node="n3"), with_volume(), flags=WAIT)
    shell(trio, "db", "cd /data; head -c 40000000 /dev/urandom >big; ln -s big link; chown -R 70:71 .; chmod 700 .")
    look = "cd /data; md5sum big; stat -c '%n %a %u %g %F' . big link"
    before = shell(trio, "db", look)
    file = str(tmp_path / "data.tar")
    assert "was using it" in trio.run("volume", "export", "data", file).stderr

    fleet.agents["n3"].stop(signal.SIGKILL)
    wait_for_why(trio, "db", "is lost, and is not replaced: its data is on that node")
    assert phases(trio, "db") == [("n3", "Lost")]
    assert "drover node fence n3" in trio.run("volume", "import", "data", file, "--node", "n2", code=1).stderr
    trio.run("node", "fence", "n3")
    wait_for_why(trio, "db", 'the volume "data" is on n3, which is fenced')
    assert "has no Docker volume" in trio.run("volume", "rebind", "data", "--node", "n2", code=1).stderr

    assert "the copy on n3 is left" in trio.run("volume", "import", "data", file, "--node", "n2").stdout
    wait_for(lambda: phases(trio, "db") == [("n2", "Running")], "it to run on n2")
    assert shell(trio, "db", look) == before

    fleet.agents["n3"].start()
    wait_for_counts(fleet, "db", {"n2": 1})
    trio.run("node", "uncordon", "n3")
    trio.run("scale", "db", "--to", "0", "--wait")
    trio.run("volume", "rebind", "data", "--node", "n3")
    trio.run("scale", "db", "--to", "1")
    wait_for_counts(fleet, "db", {"n3": 1})


@on_docker_only
def test_a_volume_that_has_vanished_is_not_made_anew_unasked(fleet, trio):
    trio.apply(with_volume(), flags=WAIT)
    wait_for(lambda: trio.get("volume", "data")["status"].get("seen"), "the node to report it")
    trio.run("scale", "db", "--to", "0", "--wait")
    fleet.engines["n1"].call("DELETE", "/volumes/drover_default_data")
    assert "is no longer on n1" in trio.run("scale", "db", "--to", "1", "--wait", code=1).stderr
    assert fleet.engines["n1"].volumes() == set()
    trio.run("volume", "rebind", "data", "--node", "n1", "--empty")
    wait_for_counts(fleet, "db", {"n1": 1})


@on_docker_only
def test_an_import_is_whole_or_leaves_nothing(fleet, trio):
    engine, agent = fleet.engines["n2"], fleet.agents["n2"]
    words = ["volume", "import", "data", "-", "--node", "n2"]
    for junk, code in ((b"not a tar" * 100, 1), (archive_of(100_000)[:50_000], 1), (b"", 2)):
        trio.run(*words, stdin=junk, code=code)
        assert (engine.volumes(), engine.containers(stopped_too=True), trio.get("volumes")) == (set(), [], [])

    for victim in ("client", "agent"):
        with subprocess.Popen([BINARY, *words], stdin=subprocess.PIPE, env=trio.environment, bufsize=0) as client:
            client.stdin.write(archive_of(2_000_000)[:1_000_000])
            wait_for(lambda: engine.containers(stopped_too=True), "the import to begin")
            if victim == "agent":
                agent.stop(signal.SIGKILL)
                agent.start()
            client.kill()
        wait_for(lambda: not engine.volumes(), "the half-made volume to go")

    trio.run(*words, stdin=archive_of(10))
    assert "overwrites nothing" in trio.run(*words, stdin=archive_of(20), code=1).stderr
    trio.apply(with_volume(), flags=WAIT)
    assert shell(trio, "db", "cat /data/file") == "x" * 10
