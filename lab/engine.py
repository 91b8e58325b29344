"""A Docker Engine to talk to, and a private one to start."""

import contextlib
import io
import json
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any, Optional, Sequence
from urllib.parse import urlencode

from lab import http
from lab.waiting import wait_for

BUSYBOX = Path("/bin/busybox")
# Debian keeps dockerd, ip and iptables off an ordinary user's path.
ENVIRONMENT = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}


def busybox_archive(extra: bytes = b"") -> bytes:
    """A root file system of busybox-static. `extra` becomes the file /extra."""
    names = subprocess.run([BUSYBOX, "--list"], check=True, capture_output=True, text=True).stdout.split()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", dereference=True) as archive:
        archive.add(BUSYBOX, "bin/busybox")
        for name in set(names) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(link)
        scratch = tarfile.TarInfo("tmp")
        scratch.type, scratch.mode = tarfile.DIRTYPE, 0o1777
        archive.addfile(scratch)
        file = tarfile.TarInfo("extra")
        file.size = len(extra)
        archive.addfile(file, io.BytesIO(extra))
    return buffer.getvalue()


class Engine:
    def __init__(self, socket: Path) -> None:
        self.socket = socket

    @property
    def url(self) -> str:
        return f"unix://{self.socket}"

    def answers(self) -> bool:
        return http.answers(self.socket, "/_ping")

    def call(self, method: str, target: str, body: Any = None) -> Any:
        reply = http.request(self.socket, method, target, body).checked()
        return reply.json() if reply.body else None

    def import_busybox(self, image: str, changes: Sequence[str] = (), extra: bytes = b"") -> None:
        """`changes` are lines of a Dockerfile."""
        query = urlencode({"fromSrc": "-", "repo": image, "changes": ["ENV PATH=/bin", *changes]}, doseq=True)
        reply = http.request(self.socket, "POST", f"/images/create?{query}", busybox_archive(extra)).checked()
        if b'"error"' in reply.body:
            raise RuntimeError(reply.body.decode())

    def containers(self, *labels: str, stopped_too: bool = False) -> list[dict[str, Any]]:
        query = urlencode({"all": int(stopped_too), "filters": json.dumps({"label": labels})})
        return list(self.call("GET", f"/containers/json?{query}"))

    def inspect(self, container: str) -> Any:
        return self.call("GET", f"/containers/{container}/json")

    def kill(self, container: str) -> None:
        self.call("POST", f"/containers/{container}/kill")

    def wait_for_restart(self, container: str, started: str) -> None:
        wait_for(lambda: bool(self.inspect(container)["State"]["StartedAt"] != started), "the restart", every=0.005)

    def remove(self, container: str) -> None:
        self.call("DELETE", f"/containers/{container}?force=1")

    def volumes(self) -> set[str]:
        return {volume["Name"] for volume in self.call("GET", "/volumes")["Volumes"] or []}


class PrivateEngine(Engine):
    """A dockerd in a network namespace with no way out, so that the machine's routes and firewall stay as they are.

    It needs root.
    """

    def __init__(self) -> None:
        # A socket's path has to be short.
        self.folder = Path(tempfile.mkdtemp(prefix="drover-lab-", dir="/tmp"))
        self.name = self.folder.name
        self.process: Optional[subprocess.Popen[bytes]] = None
        super().__init__(self.folder / "docker.sock")

    def __enter__(self) -> "PrivateEngine":
        try:
            subprocess.run(["ip", "netns", "add", self.name], check=True, env=ENVIRONMENT)
            subprocess.run(self.inside("ip", "link", "set", "lo", "up"), check=True, env=ENVIRONMENT)
            (self.folder / "daemon.json").write_text("{}")
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self.answers():
            for container in self.containers(stopped_too=True):
                http.request(self.socket, "DELETE", f"/containers/{container['Id']}?force=1")
        self.stop()
        subprocess.run(["ip", "netns", "delete", self.name], env=ENVIRONMENT)
        cgroups = Path("/sys/fs/cgroup")
        for cgroup in [*cgroups.glob(f"*/{self.name}"), cgroups / self.name]:
            with contextlib.suppress(OSError):
                cgroup.rmdir()
        shutil.rmtree(self.folder)

    def inside(self, *command: str) -> list[str]:
        """The command, run in the engine's network. `ip netns exec` would hide the cgroups under /sys."""
        return ["nsenter", f"--net=/run/netns/{self.name}", *command]

    def start(self) -> None:
        folder = self.folder
        with open(folder / "dockerd.log", "ab") as log:
            process = self.process = subprocess.Popen(
                self.inside(
                    "unshare",
                    "--uts",
                    "--mount",
                    "dockerd",
                    f"--config-file={folder}/daemon.json",
                    f"--data-root={folder}/data",
                    f"--exec-root={folder}/run",
                    f"--pidfile={folder}/pid",
                    f"--host={self.url}",
                    f"--cgroup-parent=/{self.name}",
                    "--exec-opt=native.cgroupdriver=cgroupfs",
                    f"--containerd-namespace={self.name}",
                ),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=ENVIRONMENT,
                start_new_session=True,
            )
        wait_for(lambda: self.answers() or process.poll() is not None, "the engine to answer")
        if process.poll() is not None:
            raise RuntimeError("dockerd did not start:\n" + (folder / "dockerd.log").read_text()[-2000:])

    def stop(self) -> None:
        if self.process:
            self.process.send_signal(signal.SIGTERM)
            self.process.wait()
