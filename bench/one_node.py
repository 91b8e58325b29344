"""Start-up, idle memory and restarts, on one real engine."""

import time
from typing import Callable

from bench.common import IMAGE, WORKLOADS, Figures, megabytes, workload
from lab.drover import Drover
from lab.engine import PrivateEngine


def one_node(engine: PrivateEngine) -> Figures:
    began = time.monotonic()
    with Drover(engine, host=engine.host) as drover:
        drover.api("POST", WORKLOADS, workload("first", 0)).checked()
        accepted = time.monotonic() - began
        drover.wait_for_nodes(1)
        idle = megabytes(drover.process, "VmRSS")
        engine_idle = megabytes(engine.process, "VmRSS")
        drover.apply(workload("first", 1), flags=["--wait"])
        ours = restart_seconds(engine, drover.containers()[0]["Id"], lambda container: None)
    engine.host.reset_routing()
    body = {"Image": IMAGE, "Cmd": ["sleep", "3600"]}
    container = engine.call("POST", "/containers/create", body)["Id"]
    engine.call("POST", f"/containers/{container}/start")
    direct = restart_seconds(engine, container, lambda killed: engine.call("POST", f"/containers/{killed}/start"))
    engine.remove(container)
    return {
        "first workload accepted, ms": accepted * 1000,
        "idle memory, MB": idle,
        "idle memory, times dockerd's": idle / engine_idle,
        "killed container runs again, s": ours,
        "times as long as kill and start by hand": ours / direct,
    }


def restart_seconds(engine: PrivateEngine, container: str, revive: Callable[[str], object]) -> float:
    started = engine.inspect(container)["State"]["StartedAt"]
    began = time.monotonic()
    engine.kill(container)
    revive(container)
    engine.wait_for_restart(container, started)
    return time.monotonic() - began
