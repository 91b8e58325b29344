"""A stop hook that keeps what it is told, on a host of the lab."""

import ctypes
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Optional

from lab.network import Host

CLONE_NEWNET = 0x40000000


@dataclass
class Notice:
    time: float
    path: str
    action: str
    containers: list[dict[str, Any]]


class Hook:
    """It listens on loopback. /silent never answers, /broken answers 500, and /moved redirects to /followed."""

    def __init__(self, host: Optional[Host] = None) -> None:
        self.notices: list[Notice] = []
        self.closing = threading.Event()
        # A socket stays in the network that it was made in, and only that thread enters it.
        with ThreadPoolExecutor(1) as thread:
            self.server = thread.submit(self.listen, host).result()
        self.address = f"127.0.0.1:{self.server.server_port}"

    def listen(self, host: Optional[Host]) -> ThreadingHTTPServer:
        if host:
            with open(f"/run/netns/{host.name}") as network:
                if ctypes.CDLL(None, use_errno=True).setns(network.fileno(), CLONE_NEWNET) != 0:
                    raise OSError(os.strerror(ctypes.get_errno()))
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
