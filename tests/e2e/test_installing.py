"""The packages and `cmake --install`, under a real systemd."""

import shutil
import subprocess
import tarfile

import pytest

from lab.waiting import wait_for
from helpers import ids
from installing import BUILD, machine_beside, make_packages, run_readme_workload

# Packaging and `cmake --install` write the same files of the build.
pytestmark = pytest.mark.xdist_group("installing")

# How to install, upgrade and remove. rpm cannot check dependencies here: it knows nothing of dpkg's packages.
MANAGERS = {
    "deb": ("dpkg --path-include=* -i", "dpkg -i", "dpkg --purge"),
    "rpm": ("rpm --install --nodeps", "rpm --reinstall --nodeps", "rpm --erase"),
}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return make_packages(BUILD, tmp_path_factory.mktemp("packages"))


@pytest.fixture
def machine(fleet, tmp_path):
    with machine_beside(fleet.engines["n2"], tmp_path) as booted:
        yield booted


def test_the_packages_require_no_library_and_recommend_what_a_node_runs(packages):
    def ask(*command):
        return subprocess.check_output(command, text=True)

    assert ask("dpkg-deb", "--field", packages["deb"], "Depends") == "tzdata\n"
    required = ask("rpm", "--query", "--requires", packages["rpm"]).splitlines()
    assert {name for name in required if not name.startswith("rpmlib")} == {"(tzdata or timezone)", "/bin/sh"}
    for name in ("docker-ce", "nftables", "wireguard-tools", "dnsmasq", "haproxy"):
        assert name in ask("dpkg-deb", "--field", packages["deb"], "Recommends")
        assert name in ask("rpm", "--query", "--recommends", packages["rpm"])


def test_the_tarball_runs_the_readmes_workload(packages, machine, fleet, tmp_path):
    with tarfile.open(packages["gz"]) as archive:
        assert {(entry.uid, entry.gid, entry.mode & 0o022) for entry in archive} == {(0, 0, 0)}
    machine("tar", "-xf", shutil.copy(packages["gz"], tmp_path), "-C", "/usr/local", "--strip-components=1")
    run_readme_workload(machine, fleet.engines["n2"], tmp_path / "data", "/usr/local/bin/drover")
    assert "ExecStart=/usr/local/bin/drover server" in machine("systemctl", "cat", "drover-server")
    assert "Lesser General Public" in machine("cat", "/usr/local/share/doc/drover/licenses/libc6")


@pytest.mark.parametrize("kind", MANAGERS)
def test_a_package_runs_the_readmes_workload_and_an_upgrade_restarts_no_container(
    packages, machine, fleet, tmp_path, kind
):
    engine = fleet.engines["n2"]
    install, upgrade, remove = (command.split() for command in MANAGERS[kind])
    package = shutil.copy(packages[kind], tmp_path)
    machine(*install, package)
    assert machine("systemd-analyze", "verify", "drover-server.service", "drover-agent.service") == ""
    assert "drover rollout undo" in machine("man", "--warnings", "drover")
    assert "warning" not in machine("sh", "-c", "man --warnings drover >/dev/null")
    assert "_drover" in machine("cat", "/usr/share/bash-completion/completions/drover")

    assert "whole path" in machine("drover", "server", "--install", "--data", "here", code=2)
    data = tmp_path / "data"
    drover = run_readme_workload(machine, engine, data)
    machine("test", "!", "-e", "/etc/systemd/system/drover-server.service")
    assert "boxed" in machine(*drover, "get", "nodes", "-l", "tier=front")
    running = ids(engine.containers())

    def main_process():
        return machine("systemctl", "show", "--value", "-p", "MainPID", "drover-server").strip()

    first = main_process()
    machine(*upgrade, package)
    second = main_process()
    assert machine("systemctl", "show", "--value", "-p", "NeedDaemonReload", "drover-server") == "no\n"
    machine("systemctl", "kill", "--signal=KILL", "--kill-who=main", "drover-server")
    wait_for(lambda: len({"0", first, second, main_process()}) == 4, "systemd to start it again")
    wait_for(lambda: "3/3" in machine.attempt(*drover, "get", "workloads").stdout, "it to serve")
    machine(*remove, "drover")
    assert main_process() == "0"
    assert ids(engine.containers()) == running and (data / "drover.db").exists()


def test_an_installed_program_joins_as_a_service_and_keeps_no_token(machine, fleet, tmp_path):
    fleet.engines["n2"].import_busybox("drover-demo:1")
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
    assert "Hello from Drover" in server.run("exec", "web", "--", "wget", "-qO-", "127.0.0.1:8080").stdout
    # Again, with other flags, while it runs.
    machine(*join, "--capacity", "gadget=2")
    wait_for(lambda: "gadget" in server.get("node", "n2")["status"]["capacity"], "the new flags")
    machine(program, "node", "leave", "--data", tmp_path / "data")
    assert fleet.containers() == {} and server.get("nodes") == []
