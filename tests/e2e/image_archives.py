"""Images that are made byte by byte, for what no builder would write."""

import contextlib
import gzip
import hashlib
import http.client
import io
import json
import platform
import tarfile

from lab.engine import busybox_archive

OWN_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
MEDIA = "application/vnd.oci.image."


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def entry(name, contents=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size = len(contents)
    for field, value in fields.items():
        setattr(info, field, value)
    return info, contents


def link(name, target, kind=tarfile.SYMTYPE):
    return entry(name, type=kind, linkname=str(target))


def tar(*entries):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for info, contents in entries:
            archive.addfile(info, io.BytesIO(contents))
    return buffer.getvalue()


def config_of(layers, architecture=OWN_ARCHITECTURE, **settings):
    rootfs = {"type": "layers", "diff_ids": [digest_of(layer) for layer in layers]}
    settings = {"Env": ["PATH=/bin"], **settings}
    config = {"architecture": architecture, "os": "linux", "config": settings, "rootfs": rootfs}
    return json.dumps(config).encode()


def saved_image(name, *layers, **settings):
    """As `docker save` writes busybox with these layers on top."""
    layers = [busybox_archive(), *layers]
    files = [entry(f"{number}.tar", layer) for number, layer in enumerate(layers)]
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": [info.name for info, _ in files]}]
    return tar(
        *files,
        entry("config.json", config_of(layers, **settings)),
        entry("manifest.json", json.dumps(manifest).encode()),
    )


class Pusher:
    """Writes to a registry that asks for no login."""

    def __init__(self, host, registry, repository):
        self.host, self.registry, self.path = host, registry, f"/v2/{repository}"

    def send(self, method, path, data=b"", media="application/octet-stream"):
        """Gives the place that the registry names."""
        with contextlib.closing(http.client.HTTPConnection(self.registry)) as connection:
            self.host.call(connection.connect)
            connection.request(method, path, data, {"Content-Type": media})
            reply = connection.getresponse()
            assert reply.status < 300, reply.read()
            return reply.headers["Location"]

    def blob(self, kind, data):
        place = self.send("POST", f"{self.path}/blobs/uploads/")
        self.send("PUT", f"{place[place.index('/v2/'):]}&digest={digest_of(data)}", data)
        return {"mediaType": MEDIA + kind, "digest": digest_of(data), "size": len(data)}

    def manifest(self, kind, reference, **fields):
        data = json.dumps({"schemaVersion": 2, "mediaType": MEDIA + kind, **fields}).encode()
        path = f"{self.path}/manifests/{reference or digest_of(data)}"
        self.send("PUT", path, data, MEDIA + kind)
        return {"mediaType": MEDIA + kind, "digest": digest_of(data), "size": len(data)}

    def image(self, text, architecture=OWN_ARCHITECTURE, tag=""):
        """Its /extra holds the text. Gives its entry for an index, and its layer's digest."""
        layer = busybox_archive(text)
        blob = self.blob("layer.v1.tar+gzip", gzip.compress(layer, 1))
        config = self.blob("config.v1+json", config_of([layer], architecture))
        described = self.manifest("manifest.v1+json", tag, config=config, layers=[blob])
        return {**described, "platform": {"os": "linux", "architecture": architecture}}, blob["digest"]

    def index(self, tag, *images):
        return self.manifest("index.v1+json", tag, manifests=images)["digest"]
