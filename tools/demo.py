"""Shows Drover keeping real containers alive: ./dev demo [--keep]."""

import argparse
import contextlib
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from lab import ROOT, http
from lab.drover import BINARY, Drover
from lab.engine import Engine, PrivateEngine
from lab.waiting import wait_for

IMAGE = "drover-demo:1"


def narrate(text: str) -> None:
    print(f"\n# {text}", flush=True)


def show(drover: Drover, *words: str) -> None:
    print(f"$ drover {shlex.join(words)}", flush=True)
    subprocess.run([BINARY, *words], env=drover.environment, cwd=ROOT, stdin=subprocess.DEVNULL, check=True)


def running_engine() -> Engine:
    host = os.environ.get("DOCKER_HOST", "")
    return Engine(Path(host.removeprefix("unix://") if host.startswith("unix://") else "/var/run/docker.sock"))


def perform(drover: Drover, engine: Engine) -> None:
    drover.wait_for_nodes(1)
    narrate("One server, which is also a node.")
    show(drover, "get", "nodes")
    narrate("Three replicas of a web server.")
    show(drover, "apply", "-f", "examples/web.yaml", "--wait")
    show(drover, "exec", "web", "--", "wget", "-qO-", "http://127.0.0.1:8080/")
    narrate("Up to five, and down to two.")
    show(drover, "scale", "web", "--to", "5", "--wait")
    show(drover, "scale", "web", "--to", "2", "--wait")
    show(drover, "get", "replicas")

    victim = drover.containers()[0]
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
    show(drover, "get", "replicas")
    show(drover, "events")


def keep_running(drover: Drover, engine: Engine, cleanup: contextlib.ExitStack) -> None:
    """Leaves a process behind that cleans up when it is ended."""
    sudo = "sudo " if "SUDO_USER" in os.environ else ""
    narrate("It is left running. To talk to it:")
    print(f"  {sudo}{BINARY} -H unix://{drover.socket} get replicas\n  {sudo}docker -H {engine.url} ps")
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
        engine = running_engine()
        if engine.answers():
            narrate(f"Using the Docker Engine at {engine.url}.")
        else:
            narrate("No Docker Engine is running, so starting a private one.")
            engine = cleanup.enter_context(PrivateEngine())
        engine.import_busybox(IMAGE)
        cleanup.callback(http.request, engine.socket, "DELETE", f"/images/{IMAGE}")
        drover = cleanup.enter_context(Drover(engine))
        cleanup.callback(drover.run, "delete", "workloads", "--all")
        perform(drover, engine)
        if keep:
            keep_running(drover, engine, cleanup.pop_all())
        narrate("Cleaning up.")
        show(drover, "delete", "-f", "examples/web.yaml")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description="Shows Drover keeping real containers alive.")
    parser.add_argument("--keep", action="store_true", help="leave it running, and say how to talk to it")
    keep = parser.parse_args().keep
    if os.geteuid() != 0 and not running_engine().answers():
        print("dev: a Docker Engine needs root, so the demo runs through sudo", file=sys.stderr)
        os.execvp("sudo", ["sudo", sys.executable, "-B", "-m", "tools.demo", *sys.argv[1:]])
    # The server and the engine must be children of the process that stays, which tells us when we can go.
    if keep:
        signal.signal(signal.SIGUSR1, lambda *_: os._exit(0))
        if child := os.fork():
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    demonstrate(keep)
    return 0


if __name__ == "__main__":
    sys.exit(main())
