"""An engine that is stopped with its socket open."""

import signal

from helpers import WAIT, container, messages, only, restarts, wait_until_settled, workload


def test_a_frozen_engine_takes_its_node_out_until_it_thaws_and_nothing_restarts(fleet):
    server, engine = fleet.serve("n1"), fleet.engines["n1"]
    # Its command cannot be run while the engine is frozen, which is no fault of the container.
    alive = {"exec": {"command": ["true"]}, "periodSeconds": 1, "timeoutSeconds": 3, "failureThreshold": 2}
    server.apply(workload("web", [container(livenessProbe=alive)]), flags=WAIT)
    running = only(engine.containers("app=web"))["Id"]
    started = engine.inspect(running)["State"]["StartedAt"]

    engine.send(signal.SIGSTOP)
    try:
        fleet.wait_for_phase("n1", "NotReady")
        assert "the Docker Engine has not answered for 5s" in messages(server, "node/n1")
        fleet.wait_for_phase("n1", "Lost")
    finally:
        engine.send(signal.SIGCONT)
    fleet.wait_for_phase("n1", "Ready")
    wait_until_settled(server, "web", 1)
    assert restarts(only(server.get("replicas"))["status"]) == 0
    assert engine.inspect(running)["State"]["StartedAt"] == started
