"""Images are collected when a node's disk fills up."""

import os
import shutil
import subprocess

from helpers import IMAGE, STAY, WAIT, container, on_both_runtimes, only, workload
from lab import http, publishing
from lab.drover import Drover
from lab.engine import PrivateEngine
from lab.waiting import wait_for
from test_buildkit import give_buildx

pytestmark = on_both_runtimes

REGISTRY = "127.0.0.1:5000"


class EngineOnSmallDisk(PrivateEngine):
    def __enter__(self):
        self.data.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", self.data], check=True)
        return super().__enter__()

    def remove_folder(self):
        subprocess.run(["umount", "--lazy", self.data], check=True)
        super().remove_folder()

    def fill_disk(self):
        with open(self.data / "ballast", "wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(self.data).free - (10 << 20))

    def id_of(self, image):
        return self.call("GET", f"/images/{image}/json")["Id"]

    def images(self):
        # containerd's store fails a listing during which an image is removed.
        def listing():
            reply = http.request(self.socket, "GET", "/images/json?all=1")
            return reply.status == 200 and reply

        return {image["Id"] for image in wait_for(listing, "the list of images").json()}

    def build_cache(self):
        return str(self.call("GET", "/system/df")["BuildCache"])

    def make_image(self, name):
        self.import_busybox(name, extra=os.urandom(8))
        return self.id_of(name)

    def publish(self, stem):
        """Leaves it only in the registry."""
        name = f"{REGISTRY}/{stem}:1"
        made = self.make_image(name)
        pushed = http.request(self.socket, "POST", f"/images/{name}/push", headers={"X-Registry-Auth": "e30="})
        assert b'"error"' not in pushed.checked().body
        self.call("DELETE", f"/images/{name}")
        return name, made


def running(name, image):
    return workload(name, [{**container(), "image": image}])


def test_a_filling_disk_loses_what_drover_brought_and_no_revision_needs(tmp_path):
    with (
        EngineOnSmallDisk() as engine,
        publishing.registry(engine.inside, tmp_path, "", "", 5000),
        Drover(engine) as server,
    ):
        engine.import_busybox(IMAGE)
        names = ("pulled", "for-run", "for-undo", "current", "by-hand")
        name, image = (dict(zip(names, column)) for column in zip(*map(engine.publish, names)))
        engine.docker("pull", name["by-hand"])
        image["imported"] = engine.make_image("imported:1")
        project = tmp_path / "project"
        project.mkdir()
        (project / "Dockerfile").write_text(f"FROM {IMAGE}\nRUN touch /built\n")
        compose = project / "compose.yaml"
        compose.write_text("services: {app: {build: ., command: [sleep, '9999'], stop_grace_period: 0s}}")

        gone = {"pulled": name["pulled"], "by-hand": name["by-hand"], "imported": "imported:1"}
        server.apply(*(running(*pair) for pair in gone.items()), running("web", name["for-undo"]), flags=WAIT)
        server.apply(running("web", name["current"]), flags=WAIT)
        server.run("apply", "-f", str(compose), "--wait")
        image["built"] = server.containers("drover.dev/workload=project-app")[0]["ImageID"]
        give_buildx(server)
        (project / "Dockerfile").write_text(f"FROM {IMAGE}\nRUN --mount=type=tmpfs,target=/t touch /by-buildkit\n")
        server.run("apply", "-f", str(compose), "--wait")
        image["by-buildkit"] = only(server.containers("drover.dev/workload=project-app"))["ImageID"]
        assert "by-buildkit" in engine.build_cache()
        server.docker("run", "-d", "--name", "box", name["for-run"], *STAY[1:])
        # Its owner moves the tag, which leaves the image with only the name that Drover gave it.
        image["reimported"] = engine.make_image("imported:1")

        # What Drover brought is remembered through a restart.
        server.stop()
        server.start()
        server.wait_for_nodes(1)
        server.docker("rm", "-f", "box")
        server.run("delete", "workload", *gone)
        server.run("delete", "stack", "project")
        assert set(image.values()) <= engine.images()

        engine.fill_disk()
        # Any event of the engine makes the agent look.
        engine.call("POST", "/volumes/create", {})
        collected = {image[key] for key in ("pulled", "for-run", "built", "by-buildkit")}
        wait_for(lambda: not collected & engine.images(), "the images to be collected")
        wait_for(lambda: "ImagesCollected" in server.run("describe", "node", server.node).stdout, "the end of that")
        assert set(image.values()) - engine.images() == collected
        assert "by-buildkit" not in engine.build_cache()
        assert not engine.call("GET", f"/images/{image['imported']}/json")["RepoTags"]
