"""What runs in a container whose traffic is under test. It tells each client who it is and whom it sees.

Port 8080 is HTTP, where an upgrade turns the connection into an echo. Port 7000 is an echo over TCP, after one line of
greeting, and greets over UDP too. It ends at once on SIGTERM, so whatever is still sent to it then fails.
"""

import base64
import hashlib
import json
import os
import signal
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME = socket.gethostname()


class Web(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        if self.headers["Upgrade"]:
            key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
            self.send_response(101)
            self.send_header("Upgrade", "websocket")
            self.send_header("Connection", "Upgrade")
            self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
            self.end_headers()
            while data := self.connection.recv(4096):
                self.connection.sendall(data)
            return
        headers = {name.lower(): ", ".join(self.headers.get_all(name, [])) for name in self.headers}
        body = json.dumps({"name": NAME, "client": self.client_address[0], "path": self.path, **headers}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class WebServer(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self) -> None:
        # The usual one looks its own name up.
        socketserver.TCPServer.server_bind(self)


class Lines(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        self.wfile.write(f"{NAME}\n".encode())
        for line in self.rfile:
            self.wfile.write(line)


class Datagrams(socketserver.DatagramRequestHandler):
    def handle(self) -> None:
        self.wfile.write(NAME.encode())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    for other in (socketserver.ThreadingTCPServer(("", 7000), Lines), socketserver.UDPServer(("", 7000), Datagrams)):
        threading.Thread(target=other.serve_forever).start()
    WebServer(("", 8080), Web).serve_forever()
