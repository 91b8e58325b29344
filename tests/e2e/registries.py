"""Real registries on the loopback of each host of a fleet, with one storage folder."""

import base64
import contextlib
import json
import os

from lab import http, publishing

USER, PASSWORD = "tester", "open:sesame?>"


class Registry:
    """Images are pushed from n4, which is no node, so no node has one before it pulls."""

    def __init__(self, fleet, folder, port, is_private):
        self.fleet, self.folder, self.port, self.is_private = fleet, folder, port, is_private
        self.host = f"127.0.0.1:{port}"
        self.running = contextlib.ExitStack()
        folder.mkdir()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        user = USER if self.is_private else ""
        for engine in self.fleet.engines.values():
            self.running.enter_context(publishing.registry(engine.inside, self.folder, user, PASSWORD, self.port))

    def stop(self):
        self.running.close()

    def name(self, stem):
        """One that no earlier test has left on the engines."""
        return f"{self.host}/{stem}-{os.urandom(3).hex()}:latest"

    def push(self, image, text):
        """Makes the tag mean an image whose /extra holds the text. Gives its id and its digest."""
        engine = self.fleet.engines["n4"]
        engine.import_busybox(image, [f"LABEL name={image}"], extra=text.encode())
        login = base64.urlsafe_b64encode(json.dumps({"username": USER, "password": PASSWORD}).encode()).decode()
        pushed = http.request(engine.socket, "POST", f"/images/{image}/push", headers={"X-Registry-Auth": login})
        assert b'"error"' not in pushed.checked().body
        facts = engine.call("GET", f"/images/{image}/json")
        return facts["Id"], facts["RepoDigests"][0]


def contents(fleet, workload):
    """What /extra holds in each running container of the workload, as its engine reads it."""
    return sorted(
        fleet.engines[node].read(listed["Id"], "/extra")
        for node, found in fleet.containers(f"drover.dev/workload={workload}").items()
        for listed in found
    )


def docker_login(folder, registry):
    """Writes what `docker login` would into the folder's config.json."""
    auth = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    (folder / "config.json").write_text(json.dumps({"auths": {registry.host: {"auth": auth}}}))
