"""Debian 13 in a virtual machine, with its own kernel, on a switch of the lab. tools/guest.sh makes its disk."""

import base64
import json
import socket
import subprocess
import tarfile
from pathlib import Path
from typing import Any, Sequence, Union

from lab import ROOT
from lab.daemon import Daemon
from lab.network import Switch
from lab.waiting import wait_for

DEBIAN_13 = ROOT / "build/debian-13"
# Every instruction is emulated, so that it also runs on a machine that is itself virtual.
PATIENCE = 1200


class Guest(Daemon):
    """What it writes is dropped at the end. It finds `files` in /root. Commands go through QEMU's guest agent."""

    system = DEBIAN_13

    def __init__(self, switch: Switch, files: Sequence[Path]) -> None:
        super().__init__()
        self.switch = switch
        self.files = files
        switch.hosts += 1
        self.number = switch.hosts
        self.cable = f"cable{switch.hosts}"
        self.address = f"10.77.0.{switch.hosts}"
        self.agent = socket.socket(socket.AF_UNIX)

    def __enter__(self) -> "Guest":
        try:
            self.boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.agent.close()
        self.stop()
        self.remove_folder()

    def boot(self) -> None:
        with tarfile.open(self.folder / "files.tar", "w") as archive:
            for file in self.files:
                archive.add(file, file.name)
        self.switch.ip("tuntap", "add", self.cable, "mode", "tap")
        self.switch.ip("link", "set", self.cable, "master", "switch", "up")
        self.launch(self.switch.inside(*self.qemu()), lambda: self.agent.connect_ex(f"{self.folder}/agent") == 0)
        self.agent.settimeout(PATIENCE)
        self.replies = self.agent.makefile()
        # QEMU holds the first command until the agent has started.
        self("ip", "address", "add", f"{self.address}/24", "dev", "eth0")
        self("ip", "link", "set", "eth0", "up")
        self("tar", "-xf", "/dev/vdb", "-C", "/root")
        self.get_ready()

    def get_ready(self) -> None:
        self("systemctl", "start", "docker")

    def qemu(self) -> list[str]:
        boot = self.system / "root/boot"
        kernel = "root=/dev/vda rw console=ttyS0 quiet cryptomgr.notests mitigations=off panic=-1 net.ifnames=0"
        # An emulated machine can take longer to start Docker than systemd allows.
        patience = f"systemd.default_timeout_start_sec={PATIENCE} systemd.default_device_timeout_sec={PATIENCE}"
        return [
            "qemu-system-x86_64",
            *"-accel tcg -cpu Nehalem -m 2048 -nodefaults -display none -no-reboot".split(),
            *("-kernel", str(next(boot.glob("vmlinuz-*"))), "-initrd", str(next(boot.glob("initrd.img-*")))),
            *("-append", f"{kernel} {patience}", "-serial", "stdio", "-device", "virtio-rng-pci"),
            *("-drive", f"file={self.system}/disk.img,format=raw,if=virtio,snapshot=on"),
            *("-drive", f"file={self.folder}/files.tar,format=raw,if=virtio,readonly=on"),
            *("-netdev", f"tap,id=cable,ifname={self.cable},script=no,downscript=no"),
            *("-device", f"virtio-net-pci,netdev=cable,romfile=,mac=52:54:00:00:00:{self.number:02x}"),
            *("-chardev", f"socket,id=agent,path={self.folder}/agent,server=on,wait=off"),
            *("-device", "virtio-serial-pci", "-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"),
        ]

    def ask(self, command: str, arguments: dict[str, Any]) -> Any:
        self.agent.sendall(json.dumps({"execute": command, "arguments": arguments}).encode() + b"\n")
        line = self.replies.readline()
        if not line or "error" in json.loads(line):
            raise RuntimeError(f"the guest answered {line!r} to {command} {arguments}. Its console:\n{self.log()}")
        return json.loads(line)["return"]

    def attempt(self, *words: Union[str, Path]) -> "subprocess.CompletedProcess[str]":
        program, *arguments = map(str, words)
        started = self.ask("guest-exec", {"path": program, "arg": arguments, "capture-output": True})

        def outcome() -> Any:
            status = self.ask("guest-exec-status", started)
            return status if status["exited"] else None

        ended: dict[str, Any] = wait_for(outcome, f"{words} to end", PATIENCE, every=0.2)
        output, errors = (base64.b64decode(ended.get(key, "")).decode() for key in ("out-data", "err-data"))
        return subprocess.CompletedProcess(words, ended.get("exitcode", -ended.get("signal", 0)), output, errors)

    def __call__(self, *words: Union[str, Path], code: int = 0) -> str:
        done = self.attempt(*words)
        if done.returncode != code:
            journal = self.attempt("journalctl", "--no-pager", "-n", "40", "-u", "drover-*", "-u", "docker").stdout
            raise AssertionError(
                f"{words} exited with {done.returncode}, not {code}: {done.stdout}{done.stderr}\n{journal}"
            )
        return done.stdout


class CleanGuest(Guest):
    """A server as it comes: the Nth on a switch is the host nN at 10.0.0.N. tools/clean_guest.sh makes its disk."""

    system = ROOT / "build/debian-13-clean"

    def __init__(self, switch: Switch, files: Sequence[Path]) -> None:
        super().__init__(switch, files)
        self.address = f"10.0.0.{self.number}"

    def get_ready(self) -> None:
        self("hostname", f"n{self.number}")
        self("sh", "-c", 'echo "$0" >/etc/hostname; echo "127.0.1.1 $0" >>/etc/hosts', f"n{self.number}")
        # A host's address is taken from its default route. Nothing answers there.
        self("ip", "route", "add", "default", "via", "10.0.0.254")
