"""Network namespaces with no way out, so that the machine's routes and firewall stay as they are. They need root."""

import contextlib
import ctypes
import os
import secrets
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Optional, TypeVar

from lab.waiting import wait_for

# Debian keeps dockerd, ip and iptables off an ordinary user's path.
ENVIRONMENT = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}


CLONE_NEWNET = 0x40000000
T = TypeVar("T")


def call_in_network(path: str, work: Callable[[], T]) -> T:
    """Only a thread of its own enters the network. The sockets that it makes stay there."""

    def enter_and_work() -> T:
        with open(path) as network:
            if ctypes.CDLL(None, use_errno=True).setns(network.fileno(), CLONE_NEWNET) != 0:
                raise OSError(os.strerror(ctypes.get_errno()))
        return work()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter_and_work).result()


class Namespace:
    def __init__(self) -> None:
        self.name = "drover-lab-" + secrets.token_hex(4)

    def create(self) -> None:
        subprocess.run(["ip", "netns", "add", self.name], check=True, env=ENVIRONMENT)
        self.ip("link", "set", "lo", "up")

    def delete(self) -> None:
        subprocess.run(["ip", "netns", "delete", self.name], env=ENVIRONMENT)

    def inside(self, *command: str) -> list[str]:
        """The command, run in this network. `ip netns exec` would hide the cgroups under /sys."""
        return ["nsenter", f"--net=/run/netns/{self.name}", *command]

    def call(self, work: Callable[[], T]) -> T:
        return call_in_network(f"/run/netns/{self.name}", work)

    def run(self, *command: str) -> str:
        return subprocess.check_output(self.inside(*command), env=ENVIRONMENT, text=True)

    def ip(self, *words: str) -> None:
        subprocess.run(self.inside("ip", *words), check=True, env=ENVIRONMENT)


class Switch(Namespace):
    """A bridge that joins hosts."""

    def __enter__(self) -> "Switch":
        self.hosts = 0
        self.create()
        self.ip("link", "add", "switch", "up", "type", "bridge")
        return self

    def __exit__(self, *_: object) -> None:
        self.delete()


class Host(Namespace):
    """With a switch, it has an address there."""

    def __init__(self, switch: Optional[Switch] = None) -> None:
        super().__init__()
        self.switch = switch
        self.address = "127.0.0.1"

    def __enter__(self) -> "Host":
        self.create()
        if self.switch:
            self.switch.hosts += 1
            self.cable = f"cable{self.switch.hosts}"
            self.address = f"10.77.0.{self.switch.hosts}"
            self.switch.ip("link", "add", self.cable, "type", "veth", "peer", "name", "eth0", "netns", self.name)
            self.ip("address", "add", f"{self.address}/24", "dev", "eth0")
            self.ip("link", "set", "eth0", "up")
            self.plug_in()
        return self

    def __exit__(self, *_: object) -> None:
        self.reset_routing()
        self.delete()

    @property
    def run_folder(self) -> Path:
        """Where an agent on this host keeps the files of dnsmasq and HAProxy."""
        return Path(f"/run/drover/net-{os.stat(f'/run/netns/{self.name}').st_ino}")

    @property
    def wireguard(self) -> str:
        """The name that an agent on this host gives its WireGuard interface."""
        return f"drover-wg{os.stat(f'/run/netns/{self.name}').st_ino % 0x1000000:06x}"

    def wireguard_go(self) -> list[int]:
        """The ids of the processes behind that interface. There are none where the kernel has WireGuard."""
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if Path("/proc", pid, "cmdline").read_bytes() == f"wireguard-go\0{self.wireguard}\0".encode():
                    found.append(int(pid))
        return found

    def daemons(self, name: str = "*") -> list[int]:
        """The ids of those programs, which outlive the agent."""
        found = []
        for file in self.run_folder.glob(f"**/{name}.pid"):
            with contextlib.suppress(OSError, ValueError):
                pid = int(file.read_text())
                found += [pid] if bytes(file) in Path(f"/proc/{pid}/cmdline").read_bytes() else []
        return found

    def reset_routing(self) -> None:
        """Takes away what agents have left running and what a reboot would."""
        if not self.run_folder.exists():
            return
        for pid in self.daemons():
            os.kill(pid, signal.SIGKILL)
        tables = [["nft", "delete", "table", family, "drover"] for family in ("ip", "inet", "bridge")]
        links = [["ip", "link", "delete", name] for name in ("drover-vxlan", self.wireguard)]
        # The bridge is an engine's to remove, unless the agent has made it.
        if (
            "alias"
            in subprocess.run(
                self.inside("ip", "link", "show", "drover0"), env=ENVIRONMENT, capture_output=True, text=True
            ).stdout
        ):
            links.append(["ip", "link", "delete", "drover0"])
        for command in (*tables, *links):
            subprocess.run(self.inside(*command), env=ENVIRONMENT, capture_output=True)
        wait_for(lambda: not self.wireguard_go(), "wireguard-go to end with its interface", every=0.005)
        shutil.rmtree(self.run_folder)

    def plug_in(self) -> None:
        assert self.switch
        self.switch.ip("link", "set", self.cable, "master", "switch", "up")

    def cut_off(self) -> None:
        """Its packets vanish, and its own link stays up, so nothing on it is told."""
        assert self.switch
        self.switch.ip("link", "set", self.cable, "nomaster")
