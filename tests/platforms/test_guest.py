"""The package on Debian 13, with systemd, cgroups v2, AppArmor and the kernel's WireGuard."""

import json
import re
import subprocess

import pytest

from lab.engine import busybox_archive
from lab.fleet import Fleet, engines_on_a_switch
from lab.guest import PATIENCE, Guest
from lab.waiting import wait_for
from helpers import IMAGE, container, only, resource, workload
from installing import BUILD, README_IMAGE, SERVES_A_PAGE, make_packages, readme_workload
from traffic import idle

WAIT = ["--wait", "--timeout", f"{PATIENCE}s"]


@pytest.fixture(scope="module")
def neighbour():
    """The engine of a lab host on the guest's switch."""
    with engines_on_a_switch(1) as engines:
        yield only(engines)


@pytest.fixture(scope="module")
def guest(neighbour, tmp_path_factory):
    """It runs a server from the package, with the README's workload and a route to that."""
    folder = tmp_path_factory.mktemp("files")
    package = make_packages(BUILD, folder)["deb"]
    (folder / "busybox.tar").write_bytes(busybox_archive())
    with Guest(neighbour.host.switch, [package, folder / "busybox.tar"]) as booted:
        booted("dpkg", "-i", f"/root/{package.name}")
        booted("docker", "import", "-c", "ENV PATH=/bin", "-c", SERVES_A_PAGE, "/root/busybox.tar", README_IMAGE)
        booted("docker", "tag", README_IMAGE, IMAGE)
        booted("drover", "server", "--install", "--listen", f"{booted.address}:7443")
        # Loading the kernel's modules under emulation takes longer than a replica waits for its network.
        eventually(lambda: booted.attempt("nft", "list", "table", "ip", "drover").returncode == 0, "the network")
        booted("sh", "-c", readme_workload("drover"))
        routes = [{"host": "web.example"}]
        apply(booted, resource("Service", "web", selector={"app": "web"}, ports=[{"port": 80}], routes=routes))
        yield booted


def apply(guest, document):
    guest("sh", "-c", 'printf %s "$0" | drover apply -f - "$@"', json.dumps(document), *WAIT)


def get(guest, *words):
    return json.loads(guest("drover", "get", *words, "-o", "json"))


def eventually(condition, what):
    return wait_for(condition, what, PATIENCE, every=2)


def through_the_route(neighbour, guest):
    curl = ["curl", "--silent", "--noproxy", "*", "--max-time", "60", "-H", "Host: web.example", guest.address]
    return subprocess.run(neighbour.inside(*curl), capture_output=True, text=True).stdout


def test_the_readmes_workload_runs_confined_and_doctor_finds_no_fault(guest):
    engine = json.loads(guest("docker", "info", "--format", "{{json .}}"))
    assert (engine["CgroupDriver"], engine["CgroupVersion"]) == ("systemd", "2")
    assert get(guest, "workload", "web")["status"]["ready"] == 3
    assert guest("drover", "exec", "web", "--", "cat", "/proc/1/attr/current") == "docker-default (enforce)\n"
    checks = json.loads(guest("drover", "doctor", "-o", "json"))["checks"]
    assert {"engine", "kernel", "server"} <= {check["subject"] for check in checks}
    # The guest has neither lego nor a time server.
    warnings = [check for check in checks if check["result"] != "ok" and check["subject"] != "clock"]
    assert [check["finding"] for check in warnings if "lego" not in check["finding"]] == []


def test_limits_hold_and_top_shows_what_is_used(guest):
    resources = {"requests": {"cpu": "50m", "memory": "16Mi"}, "limits": {"cpu": "100m", "memory": "32Mi"}}
    script = "head -c 8m /dev/zero >/dev/shm/held; while :; do :; done &"
    apply(guest, workload("limited", [container(script=script, resources=resources)]))
    limited = guest("docker", "ps", "-q", "-f", "label=drover.dev/workload=limited").strip()

    def inside(script, code=0):
        # Not through the server: running out of memory can stall an emulated machine for longer than its agent waits.
        return guest("docker", "exec", limited, "sh", "-c", script, code=code)

    limits = inside("cd /sys/fs/cgroup; cat memory.max cpu.max pids.max").splitlines()
    assert limits == [str(32 << 20), "10000 100000", "4096"]

    def usage():
        return re.search(
            r"^limited-\S+ +guest +([1-9]\d*)m +\d+% +([\d.]+)Mi", guest("drover", "top", "replicas"), re.M
        )

    millicores, mebibytes = eventually(usage, "top to show the busy loop").groups()
    assert int(millicores) < 200 and 8 <= float(mebibytes) < 32

    inside("dd if=/dev/zero of=/dev/null bs=64M count=1", code=137)
    assert "oom_kill 1" in inside("cat /sys/fs/cgroup/memory.events")
    guest("drover", "delete", "workload", "limited")


def test_a_route_serves_on_while_the_unit_restarts(guest, neighbour):
    eventually(lambda: through_the_route(neighbour, guest).startswith("web-"), "the route")

    def containers():
        running = sorted(guest("docker", "ps", "-q", "-f", "label=drover.dev/workload=web").split())
        return guest("docker", "inspect", "-f", "{{.Id}} {{.State.StartedAt}}", *running)

    before = containers()
    guest("systemctl", "stop", "drover-server")
    assert through_the_route(neighbour, guest).startswith("web-")
    guest("systemctl", "start", "drover-server")
    eventually(lambda: get(guest, "workload", "web")["status"]["ready"] == 3, "the workload to be ready")
    assert guest("drover", "exec", "web", "--", "wget", "-qO-", "web").startswith("web-")
    assert through_the_route(neighbour, guest).startswith("web-")
    assert containers() == before


def test_the_kernels_wireguard_carries_traffic_to_a_node_with_another(guest, neighbour):
    neighbour.import_busybox(IMAGE)
    token = guest("drover", "token", "create", "--role", "node").strip()
    with Fleet([neighbour]) as fleet:
        fleet.prepare_agent("n1", "--token", token, servers=f"{guest.address}:7443").start()

        def networks():
            return [node["status"].get("network", {}) for node in get(guest, "nodes")["items"]]

        def is_flowing():
            return [(one.get("traffic"), one.get("encrypted")) for one in networks()] == [("Flowing", True)] * 2

        eventually(is_flowing, "encrypted traffic between the two")
        # `type wireguard` lists only the kernel's, since wireguard-go makes a tun device.
        link = only(guest("ip", "-brief", "link", "show", "type", "wireguard").splitlines()).split()[0]
        assert f"dev {link}" in guest("ip", "route", "show", get(guest, "node", "n1")["status"]["network"]["subnet"])

        apply(guest, idle("caller", "n1"))
        caller = only(neighbour.containers("drover.dev/workload=caller"))["Id"]
        assert neighbour.docker("exec", caller, "wget", "-qO-", "web").startswith("web-")
