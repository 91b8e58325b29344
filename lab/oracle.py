"""A hook that answers questions as a test tells it to, on a host of the lab."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Callable, Optional

from lab.network import Host


class Oracle:
    """It listens on loopback. `answer` is given each question. If it gives nothing, the asker is left waiting."""

    def __init__(self, host: Host) -> None:
        self.answer: Callable[[Any], Optional[Any]] = lambda _: None
        self.questions: list[Any] = []
        self.closing = threading.Event()
        self.server = host.call(self.listen)
        self.url = f"http://127.0.0.1:{self.server.server_port}/"

    def listen(self) -> ThreadingHTTPServer:
        oracle = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                oracle.questions.append(question := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                if (answer := oracle.answer(question)) is None:
                    oracle.closing.wait()
                    return
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            def log_message(self, format: str, *args: Any) -> None:
                pass

        return ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    def __enter__(self) -> "Oracle":
        threading.Thread(target=self.server.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()
