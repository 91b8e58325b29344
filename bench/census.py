"""What really runs on some engines, by their own events, so that every orchestrator is timed by the same clock."""

import contextlib
import json
import threading
from http.client import HTTPException
from typing import Callable, Iterable, Sequence

from lab import http
from lab.engine import PrivateEngine

LABEL = "bench-version"


class Census:
    def __init__(self, engines: Sequence[PrivateEngine]) -> None:
        self.running: dict[str, tuple[PrivateEngine, str]] = {}
        self.starts = 0
        self.changed = threading.Condition()
        for engine in engines:
            events = http.send(engine.socket, "GET", "/events", timeout=None)
            threading.Thread(target=self.follow, args=(engine, events), daemon=True).start()

    def follow(self, engine: PrivateEngine, lines: Iterable[bytes]) -> None:
        with contextlib.suppress(HTTPException):
            for event in map(json.loads, lines):
                version = event["Actor"]["Attributes"].get(LABEL)
                with self.changed:
                    if version and event["Action"] == "start":
                        self.running[event["id"]] = (engine, version)
                        self.starts += 1
                    if version and event["Action"] == "die":
                        self.running.pop(event["id"], None)
                    self.changed.notify_all()

    def versions(self) -> list[str]:
        return [version for _, version in self.running.values()]

    def wait(self, condition: Callable[[], bool]) -> None:
        with self.changed:
            if not self.changed.wait_for(condition, timeout=180):
                raise TimeoutError(f"what runs is still {self.versions()}")
