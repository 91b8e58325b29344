"""A booted copy of this machine's system, with a real systemd, in which a package can be installed."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path
from typing import Sequence, Union

from lab.daemon import Daemon
from lab.network import Host
from lab.waiting import wait_for


class Machine(Daemon):
    """What it writes is dropped at the end. Its network is the host's, and `shared` are folders that it sees too."""

    def __init__(self, host: Host, shared: Sequence[Path]) -> None:
        super().__init__(host)
        self.shared = shared

    def __enter__(self) -> "Machine":
        # The mounts are in a namespace of its own, and end with it.
        script = """set -e; cd "$0"; mkdir layer; mount -t tmpfs tmpfs layer; cd layer; mkdir upper work root
            mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
            mount -t tmpfs tmpfs /run; exec systemd-nspawn --directory=root "$@" """
        options = ["--register=no", "--keep-unit", "--resolv-conf=off", "--link-journal=no", "--console=pipe", "--boot"]
        chores = ["timers.target", "sockets.target", "systemd-tmpfiles-setup.service"]
        boot = ["--", "--unit=basic.target", *(f"systemd.mask={unit}" for unit in chores)]
        binds = [f"--bind={path}" for path in self.shared]
        command = ["unshare", "--mount", "sh", "-c", script, str(self.folder), *options, *binds, *boot]
        try:
            self.launch(command, lambda: self.attempt("systemctl", "is-active", "basic.target").returncode == 0)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for pid in self.children():
            os.kill(int(pid), signal.SIGKILL)
        wait_for(lambda: not self.children(), "the machine to end")
        self.stop()
        self.remove_folder()

    def children(self) -> list[str]:
        if not self.process or self.process.poll() is not None:
            return []
        return Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()

    def attempt(self, *words: Union[str, Path]) -> "subprocess.CompletedProcess[str]":
        first = [pid for pid in self.children() if self.is_systemd(pid)]
        if not first:
            return subprocess.CompletedProcess(words, 1, "", "it has not booted")
        command = ["nsenter", "--all", f"--target={first[0]}", *words]
        return subprocess.run(command, capture_output=True, text=True, env={"PATH": "/usr/sbin:/usr/bin"}, timeout=180)

    @staticmethod
    def is_systemd(pid: str) -> bool:
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/comm").read_text() == "systemd\n"
        return False

    def __call__(self, *words: Union[str, Path], code: int = 0) -> str:
        done = self.attempt(*words)
        if done.returncode != code:
            journal = self.attempt("journalctl", "--no-pager", "-n", "30").stdout
            raise AssertionError(
                f"{words} exited with {done.returncode}, not {code}: {done.stdout}{done.stderr}\n{journal}"
            )
        return done.stdout + done.stderr
