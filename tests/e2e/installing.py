"""What the tests of the packages share."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

from lab import ROOT
from lab.machine import Machine

BUILD = Path(os.environ.get("DROVER_BUILD", ROOT / "build/release"))
README_IMAGE = "nginx:1.27"
# The lab has no registry, so busybox stands in for that image.
SERVES_A_PAGE = 'CMD ["sh", "-c", "trap exit TERM; hostname >/tmp/index.html; httpd -f -h /tmp & wait"]'


def make_packages(build, folder):
    """By their last suffix: deb, rpm and gz."""
    made = subprocess.check_output([ROOT / "tools/package.sh", build, folder], text=True).split()
    return {name.rsplit(".", 1)[1]: Path(name) for name in made}


def readme_workload(program):
    """The README's commands, as far as its first `apply`, for a program that is installed."""
    found = re.search(
        r"^cat >web.yaml.*?drover apply -f web.yaml --wait$", (ROOT / "README.md").read_text(), re.M | re.S
    )
    return "set -e; cd /tmp\n" + re.sub(r"^(build/)?drover ", f"{program} ", found[0], flags=re.M)


@contextlib.contextmanager
def machine_beside(engine, folder):
    """A system on the engine's host that sees the folder, and nothing of the checkout."""
    with Machine(engine.host, [engine.folder, folder]) as machine:
        machine("mount", "-t", "tmpfs", "tmpfs", ROOT)
        yield machine


def server_flags(engine, data):
    # The engine is outside, and must find the node's files at the same path.
    return ["--docker", engine.url, "--data", data, "--name", "boxed", "--label", "tier=front", "--no-routing"]


def apply_readme_workload(machine, engine, drover):
    """`drover` is the command line, pointed at a server on that engine."""
    engine.import_busybox(README_IMAGE, [SERVES_A_PAGE])
    machine("sh", "-c", readme_workload(" ".join(drover)))
    assert len(engine.containers("drover.dev/workload=web")) == 3
    assert machine(*drover, "exec", "web", "--", "wget", "-qO-", "127.0.0.1").startswith("web-")


def run_readme_workload(machine, engine, data, program="drover"):
    """Installs a server as a service first. Returns the command line for that server."""
    assert "drover-server.service is running" in machine(program, "server", "--install", *server_flags(engine, data))
    drover = [program, "-H", f"unix://{data}/drover.sock"]
    apply_readme_workload(machine, engine, drover)
    return drover
