"""HTTP to a port on a host of the lab, over one connection that is kept."""

import http.client
import json
import ssl
from typing import Any, Optional

from lab.http import Reply
from lab.network import Host


class Client:
    """With a token it speaks TLS, and takes any certificate."""

    def __init__(self, host: Host, address: str, token: str = "") -> None:
        self.host, self.address, self.token = host, address, token
        self.kept: Optional[http.client.HTTPConnection] = None

    def connect(self) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(self.address, timeout=600)
        if self.token:
            connection = http.client.HTTPSConnection(
                self.address, timeout=600, context=ssl._create_unverified_context()
            )
        self.host.call(connection.connect)
        # It must not dial again by itself, from outside the host.
        connection.auto_open = 0
        return connection

    def headers(self, method: str = "GET") -> dict[str, str]:
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        return {"Authorization": f"Bearer {self.token}", "Content-Type": media} if self.token else {}

    def request(self, method: str, target: str, body: Any = None) -> Reply:
        connection, self.kept = self.kept or self.connect(), None
        connection.request(method, target, None if body is None else json.dumps(body).encode(), self.headers(method))
        response = connection.getresponse()
        reply = Reply(response.status, response.headers, response.read())
        self.kept = None if response.will_close else connection
        return reply

    def stream(self, target: str, accept: str = "application/json") -> http.client.HTTPResponse:
        connection = self.connect()
        connection.request("GET", target, headers={**self.headers(), "Accept": accept})
        return connection.getresponse()

    def answers(self, target: str, method: str = "GET", body: Any = None) -> bool:
        try:
            return self.request(method, target, body).status < 300
        except (OSError, http.client.HTTPException):
            return False
