"""A program that runs in the background, with a folder and a log of its own."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Callable, Optional, Sequence

from lab.network import ENVIRONMENT, Host
from lab.waiting import wait_for


class Daemon:
    def __init__(self, host: Optional[Host] = None) -> None:
        self.host = host
        # A socket's path has to be short.
        self.folder = Path(tempfile.mkdtemp(prefix="drover-", dir="/tmp"))
        self.data = self.folder / "data"
        self.environment = dict(ENVIRONMENT)
        self.process: Optional[subprocess.Popen[bytes]] = None

    def inside(self, *command: str) -> list[str]:
        return self.host.inside(*command) if self.host else list(command)

    def launch(self, command: Sequence[str], is_up: Callable[[], bool]) -> None:
        with open(self.folder / "log", "ab") as log:
            process = self.process = subprocess.Popen(
                self.inside(*command),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.environment,
                start_new_session=True,
            )
        wait_for(lambda: is_up() or process.poll() is not None, f"{type(self).__name__} to start", every=0.002)
        if process.poll() is not None:
            raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log()[-4000:]}")

    def send(self, number: signal.Signals) -> None:
        assert self.process
        self.process.send_signal(number)

    def children_called(self, name: str) -> list[int]:
        """The ids of the programs of this name that it has started, and that still run."""
        assert self.process
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                start, _, rest = Path("/proc", pid, "stat").read_text().rpartition(") ")
                if start.endswith("(" + name) and rest.split()[0] != "Z" and int(rest.split()[1]) == self.process.pid:
                    found.append(int(pid))
        return found

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        if not self.process:
            return 0
        # Not afterwards: that would cancel the stop with which LeakSanitizer ends a process, and leave it hanging.
        if how != signal.SIGKILL:
            self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(how)
        return self.process.wait()

    def log(self) -> str:
        return (self.folder / "log").read_text() if self.process else ""

    def remove_folder(self) -> None:
        shutil.rmtree(self.folder)
