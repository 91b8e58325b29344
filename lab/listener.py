"""A server of JSON posts on a host of the lab, by default on its loopback."""

import json
import threading
from abc import ABC, abstractmethod
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from lab.network import Host


class Listener(ABC):
    """It serves inside a `with`. A reply that is never to come waits for `closing`."""

    def __init__(self, host: Host, ip: str = "127.0.0.1") -> None:
        self.closing = threading.Event()
        self.server = host.call(lambda: self.listen(ip))
        self.address = f"{ip}:{self.server.server_port}"

    @abstractmethod
    def reply(self, request: BaseHTTPRequestHandler, body: Any) -> None:
        """Runs on a thread of the request's own."""

    def listen(self, ip: str) -> ThreadingHTTPServer:
        listener = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                listener.reply(self, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

            def log_message(self, format: str, *args: Any) -> None:
                pass

        return ThreadingHTTPServer((ip, 0), Handler)

    def __enter__(self) -> Self:
        threading.Thread(target=self.server.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()
