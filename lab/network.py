"""Network namespaces with no way out, so that the machine's routes and firewall stay as they are. They need root."""

import os
import secrets
import subprocess
from typing import Optional

# Debian keeps dockerd, ip and iptables off an ordinary user's path.
ENVIRONMENT = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}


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
        self.delete()

    def plug_in(self) -> None:
        assert self.switch
        self.switch.ip("link", "set", self.cable, "master", "switch", "up")

    def cut_off(self) -> None:
        """Its packets vanish, and its own link stays up, so nothing on it is told."""
        assert self.switch
        self.switch.ip("link", "set", self.cable, "nomaster")
