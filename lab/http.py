"""HTTP over a Unix socket, which both the engine and Drover speak."""

import http.client
import json
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: Path, patience: Optional[float]) -> None:
        super().__init__("localhost")
        self.patience = patience
        self.path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.patience)
        self.sock.connect(str(self.path))


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)

    def checked(self) -> "Reply":
        if self.status >= 400:
            raise RuntimeError(f"answered {self.status}: {self.body.decode(errors='replace')}")
        return self


def send(
    path: Path,
    method: str,
    target: str,
    body: Any = None,
    headers: Optional[dict[str, str]] = None,
    timeout: Optional[float] = 120,
) -> http.client.HTTPResponse:
    """Gives the reply unread. A body that is not bytes goes as JSON."""
    if body is not None and not isinstance(body, bytes):
        body = json.dumps(body).encode()
        headers = {
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
            **(headers or {}),
        }
    connection = UnixConnection(path, timeout)
    connection.request(method, target, body, headers or {})
    return connection.getresponse()


def request(path: Path, method: str, target: str, body: Any = None, headers: Optional[dict[str, str]] = None) -> Reply:
    with send(path, method, target, body, headers) as response:
        return Reply(response.status, response.headers, response.read())


def answers(path: Path, target: str) -> bool:
    try:
        return request(path, "GET", target).status == 200
    except (OSError, http.client.HTTPException):
        return False
