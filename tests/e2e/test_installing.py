"""The package and `cmake --install`, under a real systemd."""

import shutil
import subprocess

import pytest

from lab import ROOT
from lab.machine import Machine
from lab.waiting import wait_for
from helpers import ids, only

BUILD = ROOT / "build/release"
# The two write the same files of the build.
pytestmark = pytest.mark.xdist_group("installing")


@pytest.fixture
def machine(fleet, tmp_path):
    engine = fleet.engines["n2"]
    engine.import_busybox("drover-demo:1")
    with Machine(engine.host, [engine.folder, tmp_path]) as booted:
        # Nothing of the checkout is there.
        booted("mount", "-t", "tmpfs", "tmpfs", ROOT)
        yield booted


def test_the_package_runs_the_example_and_an_upgrade_restarts_no_container(machine, fleet, tmp_path):
    engine = fleet.engines["n2"]
    subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path], check=True, capture_output=True)
    package = only(list(tmp_path.glob("*.deb")))
    assert "libsqlite3-0" in machine("dpkg-deb", "--field", package, "Depends")
    machine("dpkg", "--path-include=*", "-i", package)
    assert machine("systemd-analyze", "verify", "drover-server.service", "drover-agent.service") == ""
    assert "drover rollout undo" in machine("man", "--warnings", "drover")
    assert "warning" not in machine("sh", "-c", "man --warnings drover >/dev/null")
    assert "_drover" in machine("cat", "/usr/share/bash-completion/completions/drover")

    assert "whole path" in machine("drover", "server", "--install", "--data", "here", code=2)
    # The engine is outside, and must find the node's files at the same path.
    data = tmp_path / "data"
    flags = ["--docker", engine.url, "--data", data, "--name", "boxed", "--label", "tier=front", "--no-routing"]
    assert "drover-server.service is running" in machine("drover", "server", "--install", *flags)
    machine("test", "!", "-e", "/etc/systemd/system/drover-server.service")
    drover = ["drover", "-H", f"unix://{data}/drover.sock"]
    machine(*drover, "apply", "-f", "/usr/share/doc/drover/examples/web.yaml", "--wait")
    assert "Hello from Drover" in machine(*drover, "exec", "web", "--", "wget", "-qO-", "127.0.0.1:8080")
    assert "boxed" in machine(*drover, "get", "nodes", "-l", "tier=front")
    running = ids(engine.containers())

    def main_process():
        return machine("systemctl", "show", "--value", "-p", "MainPID", "drover-server").strip()

    first = main_process()
    machine("dpkg", "-i", package)
    second = main_process()
    machine("systemctl", "kill", "--signal=KILL", "--kill-who=main", "drover-server")
    wait_for(lambda: len({"0", first, second, main_process()}) == 4, "systemd to start it again")
    wait_for(lambda: "3/3" in machine.attempt(*drover, "get", "workloads").stdout, "it to serve")
    machine("dpkg", "--purge", "drover")
    assert main_process() == "0"
    assert ids(engine.containers()) == running and (data / "drover.db").exists()


def test_an_installed_program_joins_as_a_service_and_keeps_no_token(machine, fleet, tmp_path):
    server = fleet.serve("n1", is_node=False)
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "prefix"], check=True, capture_output=True)
    program = shutil.which("drover", path=tmp_path / "prefix/bin")
    token = server.token("node")
    join = [
        program,
        "join",
        fleet.address("n1"),
        "--install",
        "--name",
        "n2",
        "--docker",
        fleet.engines["n2"].url,
        "--data",
        tmp_path / "data",
    ]
    assert "cannot join" in machine(*join, "--token", token[:-8] + "0" * 8, code=1)
    machine("test", "!", "-e", "/etc/drover")
    machine(*join, "--token", token)
    assert token not in machine("cat", "/etc/drover/agent.flags")
    assert machine("systemctl", "is-enabled", "drover-agent") == "enabled\n"
    server.run("apply", "-f", str(tmp_path / "prefix/share/doc/drover/examples/web.yaml"), "--wait")
    # Again, with other flags, while it runs.
    machine(*join, "--capacity", "gadget=2")
    wait_for(lambda: "gadget" in server.get("node", "n2")["status"]["capacity"], "the new flags")
    machine(program, "node", "leave", "--data", tmp_path / "data")
    assert fleet.containers() == {} and server.get("nodes") == []
