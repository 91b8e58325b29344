import pytest

from lab.drover import Drover
from lab.engine import PrivateEngine
from helpers import IMAGE


@pytest.fixture(scope="session")
def engine():
    with PrivateEngine() as private:
        private.import_busybox(IMAGE)
        yield private


@pytest.fixture
def drover(engine):
    """A fresh cluster of one node, with a real engine."""
    with Drover(engine, ["--capacity", "cpu=4", "--capacity", "memory=4Gi"]) as server:
        server.wait_for_nodes(1)
        yield server


@pytest.fixture
def simulated():
    """A fresh cluster of three simulated nodes."""
    with Drover(flags=["--simulate", "3"]) as server:
        server.wait_for_nodes(3)
        yield server
