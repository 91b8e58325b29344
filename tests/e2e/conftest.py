import pytest

from lab.browser import browser_on, sign_in
from lab.drover import Drover
from lab.engine import PrivateEngine
from lab.fleet import Fleet, engines_on_a_switch
from lab.hook import Hook
from lab.kubectl import Kubectl
from lab.native import NativeEngine
from lab.network import Host
from lab.oracle import Oracle
from helpers import IMAGE


def pytest_generate_tests(metafunc):
    """A test that has real containers runs on Docker, unless the nearest mark `runtimes` names others.

    Under an empty mark, the test's own parameters name them.
    """
    if "runtime" not in metafunc.fixturenames:
        return
    mark = metafunc.definition.get_closest_marker("runtimes")
    if mark and mark.args:
        metafunc.parametrize("runtime", mark.args)


@pytest.fixture
def runtime():
    return "docker"


@pytest.fixture(scope="session")
def docker_engine():
    with PrivateEngine() as private:
        private.import_busybox(IMAGE)
        yield private


@pytest.fixture(scope="session")
def native_engine(docker_engine):
    with NativeEngine(docker_engine) as native:
        native.import_busybox(IMAGE)
        yield native


@pytest.fixture
def engine(request, runtime):
    return request.getfixturevalue(f"{runtime}_engine")


@pytest.fixture
def drover(engine):
    """A fresh cluster of one node, with a real engine."""
    with Drover(engine, ["--capacity", "cpu=4", "--capacity", "memory=4Gi"]) as server:
        server.wait_for_nodes(1)
        yield server
    # The next cluster would take these for its own Volumes, with their files and their owners.
    for volume in engine.volumes():
        if volume.startswith("drover_"):
            engine.remove_volume(volume)


@pytest.fixture
def simulated():
    """A fresh cluster of three simulated nodes."""
    with Drover(flags=["--simulate", "3"]) as server:
        server.wait_for_nodes(3)
        yield server


@pytest.fixture
def island():
    """Simulated nodes, on a host with no way out, so that no real registry is ever asked."""
    with Host() as host, Drover(flags=["--simulate", "3", "--listen", "127.0.0.1:7460"], host=host) as running:
        running.wait_for_nodes(3)
        yield running


@pytest.fixture
def page(island):
    """The console of that cluster, signed in as an admin."""
    with browser_on(island.host) as browser:
        sign_in(browser, island)
        yield browser
        assert browser.complaints() == []


@pytest.fixture
def kubectl(island):
    return Kubectl(island)


def four_hosts(tmp_path_factory, native):
    """Only the first has the tests' `tmp_path`."""
    with engines_on_a_switch(4, only_on_first=[tmp_path_factory.getbasetemp()], native=native) as four:
        for one in four:
            one.import_busybox(IMAGE)
        yield four


@pytest.fixture(scope="session")
def docker_engines(tmp_path_factory):
    yield from four_hosts(tmp_path_factory, native=0)


@pytest.fixture(scope="session")
def native_engines(tmp_path_factory):
    """The fourth has Docker, as a peer to compare with or as a node of the other kind."""
    yield from four_hosts(tmp_path_factory, native=3)


@pytest.fixture
def engines(request, runtime):
    return request.getfixturevalue(f"{runtime}_engines")


@pytest.fixture
def fleet(engines):
    """Four hosts with real engines, on which nothing has been started."""
    with Fleet(engines) as hosts:
        yield hosts


@pytest.fixture
def trio(fleet):
    """The server of a cluster of n1, where it runs, n2 and n3."""
    server = fleet.serve("n1")
    fleet.join("n2")
    fleet.join("n3")
    server.wait_for_nodes(3)
    return server


@pytest.fixture
def laptop(fleet, trio):
    """The command line of an admin of that cluster, on a host that is no node."""
    return fleet.client("n4", trio.token("admin"))


@pytest.fixture
def docker(trio):
    """The docker command, pointed at that cluster."""
    return trio.docker


@pytest.fixture
def hook(fleet):
    """A stop hook that a server on n1 can reach."""
    with Hook(fleet.engines["n1"].host) as listening:
        yield listening


@pytest.fixture
def oracle(fleet):
    """A hook with answers, which a server on n1 can reach."""
    with Oracle(fleet.engines["n1"].host) as listening:
        yield listening


@pytest.fixture
def front(fleet):
    """Who asks, from outside the cluster, and where."""
    return fleet.engines["n4"].host, fleet.engines["n1"].host.address
