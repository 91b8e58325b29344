"""The first request to a Service whose workload is at zero, beside a start of the same program by crun alone."""

import io
import json
import socket
import statistics
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path
from typing import Any

from bench.common import Figures, seconds, workload
from lab.engine import PrivateEngine, busybox_archive
from lab.fleet import Fleet
from lab.network import Host
from lab.waiting import wait_for

ANSWERING = "The first request is answered, ms"
SAMPLES = 9
PORT = 8080
COMMAND = ["httpd", "-f", "-p", str(PORT), "-h", "/"]


def is_answered(address: str, port: int) -> bool:
    with socket.socket() as client:
        if client.connect_ex((address, port)) != 0:
            return False
        client.sendall(b"GET /extra HTTP/1.0\r\nHost: asleep.test\r\n\r\n")
        return b" 200 " in client.recv(64)


def resource(kind: str, spec: dict[str, Any]) -> dict[str, Any]:
    return {"apiVersion": "drover.dev/v1", "kind": kind, "metadata": {"name": "asleep"}, "spec": spec}


def from_zero(engine: PrivateEngine) -> Figures:
    document = workload("asleep", 1)
    document["spec"]["template"]["containers"][0].update(command=COMMAND, ports=[{"containerPort": PORT}])
    document["spec"]["stop"] = {"timeout": "100ms"}
    service = {"selector": {"app": "asleep"}, "ports": [{"port": PORT}], "routes": [{"host": "asleep.test"}]}
    rule = {"policies": [{"target": {"metric": "requests", "value": 100}}]}
    policy = {"workload": "asleep", "min": 0, "max": 1, "interval": "1s", "down": {"stabilization": "1s"}, **rule}

    def ask() -> None:
        assert is_answered(engine.host.address, 80)

    with Fleet([engine]) as fleet:
        server = fleet.serve("n1")
        server.apply(document, resource("Service", service), flags=["--wait"])
        wait_for(lambda: engine.host.call(lambda: is_answered(engine.host.address, 80)), "the route")
        server.apply(resource("Autoscaler", policy))
        times = []
        for _ in range(SAMPLES):
            wait_for(lambda: not engine.containers(stopped_too=True), "it to be at zero", every=0.2)
            time.sleep(1.5)
            times.append(engine.host.call(lambda: seconds(ask)))
        return {ANSWERING: 1000 * statistics.median(times)}


def by_crun_alone() -> Figures:
    """With crun's own default specification: no overlay, no seccomp filter, no monitor, and the host's network."""
    with Host() as host, tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(busybox_archive())) as archive:
            archive.extractall(f"{folder}/rootfs")
        subprocess.run(["crun", "spec"], cwd=folder, check=True)
        spec = json.loads(Path(folder, "config.json").read_text())
        spec["process"].update(args=COMMAND, terminal=False)
        spec["linux"]["namespaces"].remove({"type": "network"})
        Path(folder, "config.json").write_text(json.dumps(spec))
        crun = f"crun --root={folder}/state"
        # crun refuses cgroups v1 with v2 beside it.
        script = f"""umount /sys/fs/cgroup/unified; echo; read go; {crun} run --detach {host.name} </dev/null
            read done; {crun} delete --force {host.name}"""

        def start_and_ask() -> float:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(["unshare", "--mount", "sh", "-c", script], cwd=folder, bufsize=0, **pipes) as shell:
                assert shell.stdin and shell.stdout
                shell.stdout.readline()
                time.sleep(1.5)
                began = time.monotonic()
                shell.stdin.write(b"\n")
                wait_for(lambda: is_answered("127.0.0.1", PORT), "the program to answer", every=0.0002)
                return time.monotonic() - began

        return {ANSWERING: 1000 * statistics.median(host.call(start_and_ask) for _ in range(SAMPLES))}
