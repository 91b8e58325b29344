"""Shows Drover keeping real containers alive on three nodes: ./dev demo [--keep]."""

import argparse
import contextlib
import os
import shlex
import signal
import subprocess
import sys
import time

from lab import ROOT
from lab.drover import BINARY, Drover
from lab.engine_kinds import SYSTEM
from lab.fleet import Fleet, engines_on_a_switch
from lab.waiting import wait_for

IMAGE = "drover-demo:1"


def narrate(text: str) -> None:
    print(f"\n# {text}", flush=True)


def show(drover: Drover, *words: str, code: int = 0) -> None:
    print(f"$ drover {shlex.join(words)}", flush=True)
    done = subprocess.run([BINARY, *words], env=drover.environment, cwd=ROOT, stdin=subprocess.DEVNULL)
    if done.returncode != code:
        sys.exit(f"demo: that exited with {done.returncode}, not {code}")


def run_and_scale(drover: Drover) -> None:
    narrate("A server on n1, which n2 and n3 have joined with a token.")
    show(drover, "get", "nodes")
    narrate("Three replicas of a web server, behind one name. Only n1 has the image, so the others copy it from there.")
    show(drover, "apply", "-f", "examples/web.yaml", "--wait")
    show(drover, "exec", "web", "--", "wget", "-qO-", "http://web/")
    narrate("Up to five, and down to three.")
    show(drover, "scale", "web", "--to", "5", "--wait")
    show(drover, "scale", "web", "--to", "3", "--wait")
    show(drover, "get", "replicas")


def route_from_outside(drover: Drover, fleet: Fleet) -> None:
    narrate("A route lets the world in, through the proxy on n1.")
    show(drover, "apply", "-f", "examples/route.yaml")
    curl = ["curl", "-s", "--noproxy", "*", "--fail", "-H", "Host: shop.example", fleet.engines["n1"].host.address]
    print(f"$ {shlex.join(curl)}", flush=True)
    wait_for(lambda: subprocess.run(fleet.engines["n3"].inside(*curl)).returncode == 0, "the proxy")


def kill_a_container(drover: Drover, fleet: Fleet) -> None:
    engine = fleet.engines["n2"]
    victim = fleet.containers()["n2"][0]
    name = victim["Labels"]["drover.dev/replica"]
    narrate(f"Kill the container of {name} behind Drover's back.")
    started = engine.inspect(victim["Id"])["State"]["StartedAt"]
    killed_at = time.monotonic()
    engine.kill(victim["Id"])
    engine.wait_for_restart(victim["Id"], started)
    print(f"It runs again {time.monotonic() - killed_at:.2f} s after the kill.", flush=True)

    def is_back() -> bool:
        status = drover.get("replica", name)["status"]
        return bool(status["ready"] and status["containers"][0]["restarts"] == 1)

    wait_for(is_back, "the replica to be ready again")


def lose_a_node(drover: Drover, fleet: Fleet) -> None:
    def shown_as(*states: str) -> bool:
        replicas = [replica["status"] for replica in drover.get("replicas")]
        return sorted("ready" if status["ready"] else status["phase"] for status in replicas) == sorted(states)

    narrate("Pull n3's cable. After 10 s of silence its replica is Lost, and another takes its place.")
    fleet.engines["n3"].host.cut_off()
    wait_for(lambda: shown_as("Lost", "ready", "ready", "ready"), "the replacement")
    show(drover, "get", "replicas")
    narrate("Plug it in again. It stops what is no longer wanted, and a rebalance gives it work.")
    fleet.engines["n3"].host.plug_in()
    wait_for(lambda: shown_as("ready", "ready", "ready"), "n3 to come back")
    show(drover, "rebalance")
    wait_for(lambda: "n3" in fleet.containers() and shown_as("ready", "ready", "ready"), "the move")
    show(drover, "get", "replicas")
    show(drover, "events")


def lend_nodes(drover: Drover, fleet: Fleet) -> None:
    def runs(crunchers: int, urgent: int) -> bool:
        ready = [drover.get("workload", name)["status"]["ready"] for name in ("crunch", "urgent")]
        return ready == [crunchers, urgent] and len(fleet.ids("demo=seize")) == crunchers + urgent

    narrate("Batch work runs on every node. An urgent job, at zero for now, wants nodes to itself.")
    show(drover, "apply", "-f", "examples/seize.yaml", "--wait")
    narrate("The urgent job asks for all three for five seconds. It gets two, since the batch work has a floor of one.")
    show(drover, "scale", "-f", "app==urgent", "-n", "3", "-e", "TIMESLICE=5s", "--wait", code=3)
    show(drover, "get", "replicas", "-l", "demo=seize")
    narrate("Its time runs out, and the batch work comes back by itself.")
    wait_for(lambda: runs(3, 0), "the batch work to come back")
    show(drover, "get", "replicas", "-l", "demo=seize")
    show(drover, "events", "--for", "workload/crunch")
    show(drover, "delete", "-f", "examples/seize.yaml")


def keep_running(drover: Drover, fleet: Fleet, cleanup: contextlib.ExitStack) -> None:
    """Leaves a process behind that cleans up when it is ended."""
    sudo = "sudo " if "SUDO_USER" in os.environ else ""
    narrate("It is left running. To talk to it:")
    print(f"  {sudo}{BINARY} -H unix://{drover.socket} get replicas")
    for node, engine in fleet.engines.items():
        print(f"  {sudo}docker -H {engine.url} ps    # the engine of {node}")
    print(f"To stop it and remove all that it made:\n  {sudo}kill {os.getpid()}", flush=True)
    os.kill(os.getppid(), signal.SIGUSR1)
    os.setsid()
    with open(os.devnull, "r+") as nowhere:
        for descriptor in (0, 1, 2):
            os.dup2(nowhere.fileno(), descriptor)
    with cleanup:
        signal.pause()


def demonstrate(keep: bool) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with contextlib.ExitStack() as cleanup:
        narrate("Starting three private Docker Engines, each in a network namespace of its own.")
        fleet = cleanup.enter_context(Fleet(cleanup.enter_context(engines_on_a_switch(3, kinds=[SYSTEM]))))
        fleet.engines["n1"].import_busybox(IMAGE)
        drover = fleet.serve("n1")
        fleet.join("n2")
        fleet.join("n3")
        drover.wait_for_nodes(3)
        run_and_scale(drover)
        route_from_outside(drover, fleet)
        kill_a_container(drover, fleet)
        lose_a_node(drover, fleet)
        lend_nodes(drover, fleet)
        if keep:
            keep_running(drover, fleet, cleanup.pop_all())
        narrate("Cleaning up.")
        show(drover, "delete", "-f", "examples/web.yaml")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description="Shows Drover keeping real containers alive.")
    parser.add_argument("--keep", action="store_true", help="leave it running, and say how to talk to it")
    keep = parser.parse_args().keep
    if os.geteuid() != 0:
        print("dev: Docker Engines need root, so the demo runs through sudo", file=sys.stderr)
        os.execvp("sudo", ["sudo", sys.executable, "-B", "-m", "tools.demo", *sys.argv[1:]])
    # The server and the engines must be children of the process that stays, which tells us when we can go.
    if keep:
        signal.signal(signal.SIGUSR1, lambda *_: os._exit(0))
        if child := os.fork():
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    demonstrate(keep)
    return 0


if __name__ == "__main__":
    sys.exit(main())
