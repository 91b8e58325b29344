"""A command of Drover's on a real pseudo-terminal, as a person at a keyboard runs it."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios

from lab.drover import BINARY, Drover
from lab.waiting import wait_for


class Terminal:
    def __init__(self, client: Drover, *words: str, rows: int = 24, columns: int = 80) -> None:
        self.near, self.far = pty.openpty()
        self.resize(rows, columns)
        self.first_mode = termios.tcgetattr(self.far)
        self.shown = b""
        self.seen = 0
        self.process = subprocess.Popen(
            client.inside(str(BINARY), *words),
            stdin=self.far,
            stdout=self.far,
            stderr=self.far,
            env=client.environment,
            start_new_session=True,
            # Only a controlling terminal turns Ctrl-C and a new size into signals.
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.near)
        os.close(self.far)

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.near, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def type(self, keys: str) -> None:
        os.write(self.near, keys.encode())

    def screen(self) -> str:
        """All that has been shown so far."""
        while select.select([self.near], [], [], 0)[0]:
            self.shown += os.read(self.near, 65536)
        return self.shown.decode(errors="replace")

    def expect(self, pattern: str) -> "re.Match[str]":
        """Waits for the pattern, in what has been shown since the last match."""
        wanted = re.compile(pattern)
        try:
            wait_for(lambda: wanted.search(self.screen(), self.seen) or self.process.poll() is not None, pattern)
        finally:
            match = wanted.search(self.screen(), self.seen)
            assert match, f"no {pattern!r} in:\n{self.screen()[-4000:]}"
        self.seen = match.end()
        return match

    def exit_code(self) -> int:
        """Waits for the command to end. It must have put the terminal back as it was."""

        def has_ended() -> bool:
            self.screen()
            return self.process.poll() is not None

        wait_for(has_ended, "the command to end")
        assert termios.tcgetattr(self.far) == self.first_mode
        return self.process.wait()
