"""What a catalog asks of a real registry. A gateway before it adds the habits of public ones."""

import hashlib
import http.client
import json
import re
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from catalogs import entry, offers
from lab import publishing

MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def ask_registry(host, method, target, body=None, headers=None):
    connection = http.client.HTTPConnection(publishing.REGISTRY)
    host.call(connection.connect)
    connection.request(method, target, body, headers or {})
    with connection.getresponse() as reply:
        return reply.status, reply.headers, reply.read()


def push(host, repository, tag, version):
    """An image with no layers, whose label is an entry."""
    config = json.dumps({"config": {"Labels": {"dev.drover.entry": json.dumps(entry(version))}}}).encode()
    digest = "sha256:" + hashlib.sha256(config).hexdigest()
    place = ask_registry(host, "POST", f"/v2/{repository}/blobs/uploads/")[1]["Location"]
    assert ask_registry(host, "PUT", f"{place}&digest={digest}", config)[0] == 201
    described = {"mediaType": "application/vnd.oci.image.config.v1+json", "digest": digest, "size": len(config)}
    manifest = json.dumps({"schemaVersion": 2, "mediaType": MANIFEST, "config": described, "layers": []})
    assert (
        ask_registry(host, "PUT", f"/v2/{repository}/manifests/{tag}", manifest, {"Content-Type": MANIFEST})[0] == 201
    )


class Gateway(BaseHTTPRequestHandler):
    """Gives pages of two whatever is asked, and answers a manifest's GET with 429 for each of `server.waits`."""

    def do_GET(self):
        self.server.asked.append(f"{self.command} {self.path}")
        if self.command == "GET" and "/manifests/" in self.path and self.server.waits:
            return self.answer(429, {"Retry-After": self.server.waits.pop(0)}, b"")
        target = re.sub(r"\bn=\d+", "n=2", self.path)
        accept = {"Accept": self.headers["Accept"]}
        status, headers, body = ask_registry(self.server.host, self.command, target, headers=accept)
        headers = {name: headers[name] for name in ("Link", "Docker-Content-Digest") if name in headers}
        if "/tags/list" in target:
            # The registry pages only its repositories. This link is absolute, and its token is opaque.
            tags, start = sorted(json.loads(body)["tags"]), int(target.partition("token=")[2] or 0)
            body = json.dumps({"tags": tags[start:][:2]}).encode()
            if start + 2 < len(tags):
                headers["Link"] = f'<http://127.0.0.1:5001{target.split("?")[0]}?token={start + 2}>; rel="next"'
        self.answer(status, headers, body)

    do_HEAD = do_GET

    def answer(self, status, headers, body):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body) or 500}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def gateway(island, tmp_path):
    with publishing.registry(island.inside, tmp_path, "", ""):
        with island.host.call(lambda: ThreadingHTTPServer(("127.0.0.1", 5001), Gateway)) as server:
            server.host, server.asked, server.waits = island.host, [], []
            threading.Thread(target=server.serve_forever, args=[0.05]).start()
            yield server
            server.shutdown()


def test_a_catalog_follows_links_fetches_only_what_has_moved_and_heeds_429(island, gateway):
    def pulled_by_refresh(code=0):
        gateway.asked.clear()
        said = island.run("catalog", "refresh", "demo", code=code).stderr
        return [line.split("/")[3] for line in gateway.asked if re.match("GET .*/manifests/", line)], said

    for name in "abcde":
        push(island.host, f"apps/{name}", "1.0.0", "1.0.0")
    for version in ("2.0.0", "3.0.0"):
        push(island.host, "apps/e", version, version)
    island.run("catalog", "add", "demo", "oci+http://127.0.0.1:5001/apps")
    offered = {**dict.fromkeys("abcd", "1.0.0"), "e": "3.0.0"}
    assert offers(island) == offered

    assert pulled_by_refresh()[0] == []
    push(island.host, "apps/b", "1.0.0", "1.0.1")
    gateway.waits = ["1"]
    assert pulled_by_refresh()[0] == ["b", "b"]
    assert offers(island) == {**offered, "b": "1.0.1"}

    for name in "cd":
        push(island.host, f"apps/{name}", "1.0.0", "1.0.2")
    for wait in ("9000", formatdate(time.time() + 9000, usegmt=True)):
        gateway.waits = [wait]
        pulled, said = pulled_by_refresh(code=1)
        assert pulled == ["c"] and "429, too many requests, and asks to wait 2h" in said
    assert offers(island) == {**offered, "b": "1.0.1"}
    assert pulled_by_refresh()[0] == ["c", "d"]
