"""A cluster of the last release, upgraded in place. The release is built from this repository's history."""

import subprocess

import pytest

from helpers import IMAGE, WAIT, names, wait_for_counts, wait_until_settled
from lab import ROOT
from lab.fleet import Fleet, engines_on_a_switch
from lab.waiting import wait_for
from traffic import Load, address_of, echo, fetch, idle, inside, service, wait_for_status

LAST_RELEASE = "e170c17"


@pytest.fixture(scope="module")
def released_binary():
    """Unoptimized, since that builds in half the time."""
    source = ROOT / "build" / LAST_RELEASE
    if not (source / "build/drover").exists():
        source.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "-c", "safe.directory=*", "archive", LAST_RELEASE], cwd=ROOT)
        subprocess.run(["tar", "--extract"], input=archive, cwd=source, check=True)
        # The release needs libraries that today's source does not.
        subprocess.run(["bash", "-ec", "source tools/packages.sh; install_build"], cwd=source, check=True)
        subprocess.run(["cmake", "--preset", "release", "-DCMAKE_CXX_FLAGS_RELEASE=-O0"], cwd=source, check=True)
        subprocess.run(["cmake", "--build", "build/release", "--target", "drover"], cwd=source, check=True)
    return source / "build/drover"


@pytest.fixture
def fleet():
    with engines_on_a_switch(3) as engines, Fleet(engines) as hosts:
        for engine in engines:
            engine.import_busybox(IMAGE)
        yield hosts


def test_an_outdated_node_keeps_its_containers_and_traffic_and_gets_no_work_until_it_is_upgraded(
    released_binary, fleet, monkeypatch
):
    with monkeypatch.context() as last_release:
        for module in ("drover", "fleet"):
            last_release.setattr(f"lab.{module}.BINARY", released_binary)
        server = fleet.serve("n1")
        agent = fleet.join("n2")
        server.wait_for_nodes(2)
        documents = [echo("near", placement={"nodes": ["n1"]}), echo("far", placement={"nodes": ["n2"]})]
        server.apply(
            *documents, service("near"), service("far"), idle("client1", "n1"), idle("client2", "n2"), flags=WAIT
        )
        to_n2 = inside(fleet, "app=client1"), address_of(server, "far")
        from_n2 = inside(fleet, "app=client2"), address_of(server, "near")
    for way in (to_n2, from_n2):
        wait_for_status(200, *way)
    containers = fleet.ids()

    with Load(pause=0.05, to_n2=lambda: fetch(*to_n2), from_n2=lambda: fetch(*from_n2)) as load:
        server.stop()
        server.start()
        fleet.wait_for_phase("n2", "Outdated")
        server.apply(idle("fresh", "n2"))
        wait_for(lambda: "drover node upgrade n2" in server.attempt("why", "fresh").stdout, "the advice")
        assert "Outdated" in server.run("get", "node", "n2").stdout
        (replica,) = names(server.get("replicas", "-l", "app=far"))
        assert "drover node upgrade n2" in server.run("logs", f"replica/{replica}", code=1).stderr

        # A node that falls silent later is Lost first, so n2 has been Outdated for longer than a loss takes.
        fleet.join("n3").stop()
        fleet.wait_for_phase("n3", "Lost")
        assert server.get("node", "n2")["status"]["phase"] == "Outdated"
        assert server.get("workload", "far")["status"]["ready"] == 1
        assert fleet.ids() == containers
        load.wait_for_more()

        agent.stop()
        agent.start()
        fleet.wait_for_phase("n2", "Ready")
        wait_for_counts(fleet, "fresh", {"n2": 1})
        wait_until_settled(server, "far", 1)
        assert containers <= fleet.ids()
