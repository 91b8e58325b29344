"""What really runs, by the kernel's own events, so that every orchestrator and runtime is timed by the same clock.

An engine's event would not do: it calls a container started before its command runs.
"""

import contextlib
import socket
import struct
import threading
from pathlib import Path
from typing import Callable

SCRIPT = 'trap "exit 0" TERM; sleep 3600 & wait'
# These are from linux/connector.h and linux/cn_proc.h.
NETLINK_CONNECTOR, PROCESS_GROUP, LISTEN, LAST_MESSAGE = 11, 1, 1, 3
EXEC, EXIT = 0x2, 0x80000000
SO_RCVBUFFORCE = 33
EVENT = struct.Struct("36x I 12x I")


def command_of(version: str) -> list[str]:
    """The command by which the census knows a container, and its version."""
    return ["sh", "-c", SCRIPT, version]


class Census:
    def __init__(self) -> None:
        # The version of each container, by the id of its first process.
        self.running: dict[int, str] = {}
        self.starts = 0
        self.changed = threading.Condition()
        events = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_CONNECTOR)
        events.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        events.bind((0, PROCESS_GROUP))
        request = struct.pack("IIIIHHI", PROCESS_GROUP, PROCESS_GROUP, 0, 0, 4, 0, LISTEN)
        events.send(struct.pack("IHHII", 16 + len(request), LAST_MESSAGE, 0, 0, 0) + request)
        threading.Thread(target=self.follow, args=(events,), daemon=True).start()

    def follow(self, events: socket.socket) -> None:
        while True:
            kind, pid = EVENT.unpack_from(events.recv(256))
            if kind == EXEC:
                with contextlib.suppress(OSError):
                    self.note_command(pid, Path(f"/proc/{pid}/cmdline").read_text(errors="replace").split("\0")[:-1])
            elif kind == EXIT and pid in self.running:
                with self.changed:
                    del self.running[pid]
                    self.changed.notify_all()

    def note_command(self, pid: int, words: list[str]) -> None:
        if words and words == command_of(words[-1]) and pid not in self.running:
            with self.changed:
                self.running[pid] = words[-1]
                self.starts += 1
                self.changed.notify_all()

    def versions(self) -> list[str]:
        return list(self.running.values())

    def wait(self, condition: Callable[[], bool]) -> None:
        with self.changed:
            if not self.changed.wait_for(condition, timeout=90):
                raise TimeoutError(f"what runs is still {self.versions()}")
