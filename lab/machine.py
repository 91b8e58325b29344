"""A booted copy of this machine's system, with a real systemd, in which a package can be installed."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path
from typing import Sequence, Union

from lab.daemon import Daemon
from lab.engine import PrivateEngine
from lab.network import Host
from lab.waiting import wait_for


def children_of(daemon: Daemon) -> list[str]:
    if not daemon.process or daemon.process.poll() is not None:
        return []
    return Path(f"/proc/{daemon.process.pid}/task/{daemon.process.pid}/children").read_text().split()


class Machine(Daemon):
    """What it writes is dropped at the end. Its network is the host's, and `shared` are folders that it sees too."""

    def __init__(self, host: Host, shared: Sequence[Path], changes_network: bool = False) -> None:
        """With `changes_network` it may change the host's network as an agent does, and that outlasts it."""
        super().__init__(host)
        self.shared = shared
        self.changes_network = changes_network

    def __enter__(self) -> "Machine":
        # The mounts are in a namespace of its own, and end with it.
        script = """set -e; cd "$0"; mkdir layer; mount -t tmpfs tmpfs layer; cd layer; mkdir upper work root
            mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
            mount -t tmpfs tmpfs /run; exec systemd-nspawn --directory=root "$@" """
        options = ["--register=no", "--keep-unit", "--resolv-conf=off", "--link-journal=no", "--console=pipe", "--boot"]
        if self.changes_network:
            options.append("--capability=CAP_NET_ADMIN")
            self.environment["SYSTEMD_NSPAWN_API_VFS_WRITABLE"] = "network"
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
        return children_of(self)

    def init_process(self) -> str:
        """Its systemd's id, as this machine sees it. Empty until it has booted."""
        return next((pid for pid in self.children() if self.is_systemd(pid)), "")

    def attempt(self, *words: Union[str, Path]) -> "subprocess.CompletedProcess[str]":
        first = self.init_process()
        if not first:
            return subprocess.CompletedProcess(words, 1, "", "it has not booted")
        command = ["nsenter", "--all", f"--target={first}", *words]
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


class MachineEngine(PrivateEngine):
    """A Machine with an engine among its processes, where an agent must find its engine if it is to route."""

    def __init__(self, host: Host, shared: Sequence[Path]) -> None:
        super().__init__(host)
        self.machine = Machine(host, [self.folder, *shared], changes_network=True)

    def __enter__(self) -> "MachineEngine":
        self.machine.__enter__()
        super().__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            super().__exit__()
        finally:
            self.machine.__exit__()

    def inside(self, *command: str) -> list[str]:
        processes = f"--pid=/proc/{self.machine.init_process()}/ns/pid"
        return self.host.inside("nsenter", processes, "unshare", "--mount-proc", *command)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """nsenter waits for the engine, and passes no signal on."""
        for pid in children_of(self):
            os.kill(int(pid), how)
        return self.process.wait() if self.process else 0
