"""A git repository behind real HTTPS and a real sshd, on the loopback of a host of the lab."""

import base64
import contextlib
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Iterator

from lab.certificates import make_certificate
from lab.network import Host
from lab.publishing import Repository, serving

USER, PASSWORD = "deployer", "it's s3cret"


def git_backend(root: Path) -> type[BaseHTTPRequestHandler]:
    """Asks for the login, and leaves the rest to git's own http-backend."""
    login = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers["Authorization"] != login:
                self.wfile.write(b"HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n")
                return
            variables = {"GIT_PROJECT_ROOT": str(root), "GIT_HTTP_EXPORT_ALL": "1", "PATH": os.environ["PATH"]}
            variables |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
            variables |= {"CONTENT_TYPE": self.headers.get("Content-Type", "")}
            variables |= {"GIT_PROTOCOL": self.headers.get("Git-Protocol", "")}
            reply = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
            head, _, contents = reply.partition(b"\r\n\r\n")
            status = b"404 No" if head.startswith(b"Status") else b"200 OK"
            head = b"\r\n".join(line for line in head.split(b"\r\n") if not line.startswith(b"Content-Length"))
            self.wfile.write(
                b"HTTP/1.0 %s\r\n%s\r\nContent-Length: %d\r\n\r\n%s" % (status, head, len(contents), contents)
            )

        do_POST = do_GET

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler


@contextlib.contextmanager
def over_https(host: Host, repository: Repository) -> Iterator[tuple[str, dict[str, str]]]:
    """Gives the URL, and the values of a Secret that opens it."""
    certificate, key = make_certificate(repository.bare.parent, "localhost")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with host.call(lambda: ThreadingHTTPServer(("127.0.0.1", 0), git_backend(repository.bare.parent))) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            login = {"username": USER, "password": PASSWORD, "ca.crt": certificate.read_text()}
            yield f"https://localhost:{server.server_port}/{repository.bare.name}", login
        finally:
            server.shutdown()


@contextlib.contextmanager
def over_ssh(host: Host, repository: Repository, port: int = 2222) -> Iterator[tuple[str, dict[str, str]]]:
    """The same. The key may do nothing but fetch that repository."""
    folder = repository.bare.parent
    for name in ("user_key", "host_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    settings = [f"ListenAddress 127.0.0.1:{port}", f"HostKey {folder}/host_key", "PidFile none", "StrictModes no"]
    settings += [f"AuthorizedKeysFile {folder}/user_key.pub", "PasswordAuthentication no", "DisableForwarding yes"]
    (folder / "sshd_config").write_text("\n".join([*settings, f"ForceCommand git-upload-pack {repository.bare}", ""]))
    # sshd needs this folder, so it gets a /run of its own.
    script = 'mount -t tmpfs none /run && mkdir -m 755 /run/sshd && exec /usr/sbin/sshd -D -f "$0"'
    with serving(host.inside, port, ["unshare", "--mount", "sh", "-c", script, str(folder / "sshd_config")]):
        login = {"ssh-privatekey": (folder / "user_key").read_text()}
        login["known_hosts"] = f"[localhost]:{port} " + (folder / "host_key.pub").read_text()
        yield f"ssh://root@localhost:{port}{repository.bare}", login
