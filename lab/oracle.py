"""A hook that answers questions as a test tells it to, on a host of the lab."""

import json
from http.server import BaseHTTPRequestHandler
from typing import Any, Callable, Optional

from lab.listener import Listener
from lab.network import Host


class Oracle(Listener):
    """`answer` is given each question. If it gives nothing, the asker is left waiting."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.answer: Callable[[Any], Optional[Any]] = lambda _: None
        self.questions: list[Any] = []
        self.url = f"http://{self.address}/"

    def reply(self, request: BaseHTTPRequestHandler, body: Any) -> None:
        self.questions.append(body)
        if (answer := self.answer(body)) is None:
            self.closing.wait()
            return
        request.send_response(200)
        request.end_headers()
        request.wfile.write(json.dumps(answer).encode())
