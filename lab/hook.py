"""A stop hook that keeps what it is told, on a host of the lab."""

import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any

from lab.listener import Listener
from lab.network import Host


@dataclass
class Notice:
    time: float
    path: str
    action: str
    containers: list[dict[str, Any]]


class Hook(Listener):
    """/silent never answers, /broken answers 500, and /moved redirects to /followed."""

    def __init__(self, host: Host, ip: str = "127.0.0.1") -> None:
        super().__init__(host, ip)
        self.notices: list[Notice] = []

    def reply(self, request: BaseHTTPRequestHandler, body: Any) -> None:
        self.notices.append(Notice(time.time(), request.path, body["Action"], body["Containers"]))
        if request.path == "/silent":
            self.closing.wait()
            return
        request.send_response({"/broken": 500, "/moved": 307}.get(request.path, 200))
        request.send_header("Location", "/followed")
        request.end_headers()

    def about(self, container: str) -> list[Notice]:
        """By the container's id."""
        return [notice for notice in self.notices if any(entry["Id"] == container for entry in notice.containers)]
