"""What a catalog asks of a real registry. A gateway before it adds the habits of public ones."""

import hashlib
import http.client
import io
import json
import re
import tarfile
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from catalogs import entry, main_of, offers, rendered
from helpers import write_files
from lab import publishing

MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def ask_registry(host, method, target, body=None, headers=None):
    connection = http.client.HTTPConnection(publishing.REGISTRY)
    host.call(connection.connect)
    connection.request(method, target, body, headers or {})
    with connection.getresponse() as reply:
        return reply.status, reply.headers, reply.read()


def push_blob(host, repository, media_type, contents):
    digest = "sha256:" + hashlib.sha256(contents).hexdigest()
    place = ask_registry(host, "POST", f"/v2/{repository}/blobs/uploads/")[1]["Location"]
    assert ask_registry(host, "PUT", f"{place}&digest={digest}", contents)[0] == 201
    return {"mediaType": f"application/vnd.oci.image.{media_type}", "digest": digest, "size": len(contents)}


def layer_of(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def push(host, repository, tag, version=None, files=None):
    """An image whose label is an entry of that version, and whose one layer has those files. Gives its digest."""
    labels = {"dev.drover.entry": json.dumps(entry(version))} if version else {}
    config = push_blob(host, repository, "config.v1+json", json.dumps({"config": {"Labels": labels}}).encode())
    layers = [push_blob(host, repository, "layer.v1.tar+gzip", layer_of(files))] if files else []
    manifest = json.dumps({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers})
    status, headers, _ = ask_registry(
        host, "PUT", f"/v2/{repository}/manifests/{tag}", manifest, {"Content-Type": MANIFEST}
    )
    assert status == 201
    return headers["Docker-Content-Digest"]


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


def test_a_companion_image_describes_the_image_that_it_is_named_after(island, gateway):
    nds = {"key": "legacy", "label": "Legacy", "description": "Old", "image": {"name": "old", "tags": ["4.0"]}}
    for name in ("plain", "labelled", "legacy", "empty"):
        push(island.host, f"apps/{name}", "2.0.0", "0.1.0" if name == "labelled" else None)
    described = {"description": "From a companion", "ports": [80], "volumes": []}
    push(island.host, "apps/plain-ndscat", "2.0.0", files={"entry.yaml": json.dumps(described)})
    push(island.host, "apps/labelled-ndscat", "2.0.0", "2.5.0")
    push(island.host, "apps/legacy-ndscat", "2.0.0", files={"usr/local/etc/nds/legacy.json": json.dumps(nds)})
    push(island.host, "apps/empty-ndscat", "2.0.0", files={"README": "Nothing"})
    said = island.run("catalog", "add", "demo", f"oci+http://{publishing.REGISTRY}/apps")
    assert offers(island) == {"plain": "2.0.0", "labelled": "2.5.0", "legacy": "4.0"}
    assert "apps/empty-ndscat has no entry.yaml" in said.stderr
    assert main_of(rendered(island, "plain")["Workload/plain"])["image"] == f"{publishing.REGISTRY}/apps/plain:2.0.0"


def test_a_signed_catalog_runs_the_images_that_were_published(island, gateway, tmp_path):
    image, folder, key = f"{publishing.REGISTRY}/apps/web:1", tmp_path / "catalog", publishing.Key(tmp_path)
    write_files(folder, {"web.yaml": entry(image="${{ image }}", options={"image": image})})
    refusal = island.run("catalog", "publish", str(folder), "--key", key.secret, code=1).stderr
    assert image in refusal and not (folder / "index.json").exists()

    published = push(island.host, "apps/web", "1", "1.0.0")
    island.run("catalog", "publish", str(folder), "--key", key.secret)
    assert push(island.host, "apps/web", "1", "6.6.6") != published
    island.run("catalog", "add", "demo", str(folder), "--key", key.public)
    island.run("install", "web")
    assert main_of(island.get("workload", "web"))["image"] == f"{image}@{published}"
    assert "no signature covers it" in island.run("reconfigure", "web", "--set", "image=other:1").stderr

    index = folder / "index.json"
    index.write_text(index.read_text().replace(published, "sha256:" + "0" * 64))
    assert "signature" in island.run("catalog", "refresh", "demo", code=1).stderr
