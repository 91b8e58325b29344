"""The native runtime on Debian 13, with systemd, cgroups v2 and AppArmor."""

import re

import pytest

from helpers import IMAGE, container, only, workload
from image_archives import saved_image
from lab.drover import BINARY
from lab.guest import Guest
from lab.network import Switch
from test_guest import apply, eventually, get


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    archive = tmp_path_factory.mktemp("files") / "image.tar"
    archive.write_bytes(saved_image(IMAGE))
    with Switch() as switch, Guest(switch, [BINARY, archive]) as booted:
        booted("systemctl", "stop", "docker.socket", "docker", "containerd")
        booted("install", "/root/drover", "/usr/local/bin")
        booted("drover", "server", "--install", "--runtime", "native")
        eventually(lambda: booted.attempt("nft", "list", "table", "ip", "drover").returncode == 0, "the network")
        booted("drover", "image", "load", "/root/image.tar")
        yield booted


def test_a_container_is_confined_and_limited_and_outlives_its_agent(guest):
    def inside(script):
        return guest("drover", "exec", "web", "--", "sh", "-c", script)

    resources = {"requests": {"cpu": "50m", "memory": "16Mi"}, "limits": {"cpu": "500m", "memory": "32Mi"}}
    apply(guest, workload(containers=[container(script="head -c 8m /dev/zero >/dev/shm/held", resources=resources)]))
    assert inside("cat /proc/1/attr/current /proc/self/attr/current") == "drover-default (enforce)\n" * 2
    assert inside("grep Seccomp: /proc/1/status") == "Seccomp:\t2\n"
    limits = inside("cd /sys/fs/cgroup; cat memory.max cpu.max pids.max").splitlines()
    assert limits == [str(32 << 20), "50000 100000", "4096"]
    assert "not permitted" in inside("mknod /tmp/disk b 254 0; head -c1 /tmp/disk 2>&1 || true")
    shown = eventually(lambda: re.search(r" ([\d.]+)Mi", guest("drover", "top", "replicas")), "top to show it")
    assert 8 <= float(shown[1]) < 32

    before = only(get(guest, "replicas")["items"])["status"]["containers"]
    inside("touch /dev/shm/same-run")
    guest("systemctl", "daemon-reload")
    guest("systemctl", "restart", "drover-server")
    eventually(lambda: guest.attempt("drover", "exec", "web", "--", "ls", "/dev/shm/same-run").returncode == 0, "exec")
    assert only(get(guest, "replicas")["items"])["status"]["containers"] == before
    guest("drover", "delete", "workload", "web", "--timeout", "5m")
    eventually(lambda: not guest("find", "/sys/fs/cgroup/drover", "-mindepth", "1", "-type", "d"), "its cgroup to go")
