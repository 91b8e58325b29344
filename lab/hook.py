"""A stop hook that keeps what it is told, on a host of the lab."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from lab.network import Host


@dataclass
class Notice:
    time: float
    path: str
    action: str
    containers: list[dict[str, Any]]


class Hook:
    """It listens on loopback. /silent never answers, /broken answers 500, and /moved redirects to /followed."""

    def __init__(self, host: Host) -> None:
        self.notices: list[Notice] = []
        self.closing = threading.Event()
        self.server = host.call(self.listen)
        self.address = f"127.0.0.1:{self.server.server_port}"

    def listen(self) -> ThreadingHTTPServer:
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.notices.append(Notice(time.time(), self.path, body["Action"], body["Containers"]))
                if self.path == "/silent":
                    hook.closing.wait()
                    return
                self.send_response({"/broken": 500, "/moved": 307}.get(self.path, 200))
                self.send_header("Location", "/followed")
                self.end_headers()

            def log_message(self, format: str, *args: Any) -> None:
                pass

        return ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    def __enter__(self) -> "Hook":
        threading.Thread(target=self.server.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()

    def about(self, container: str) -> list[Notice]:
        """By the container's id."""
        return [notice for notice in self.notices if any(entry["Id"] == container for entry in notice.containers)]
