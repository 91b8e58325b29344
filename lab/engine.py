"""A Docker Engine to talk to, and a private one to start."""

import contextlib
import io
import json
import os
import shlex
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path
from typing import Any, Optional, Sequence, Union
from urllib.parse import urlencode

from lab import http
from lab.daemon import Daemon
from lab.docker import Docker
from lab.engine_kinds import DEFAULT, EngineKind
from lab.network import Host
from lab.waiting import wait_for

BUSYBOX = Path("/bin/busybox")
OWN_FOLDERS = [Path("/srv"), Path("/mnt")]


def with_libraries(*programs: Path) -> list[Path]:
    listed = subprocess.run(["ldd", *programs], check=True, capture_output=True, text=True).stdout
    return [*programs, *{Path(word) for word in listed.split() if word.startswith("/") and not word.endswith(":")}]


def busybox_archive(extra: bytes = b"", paths: Sequence[Path] = ()) -> bytes:
    """A root file system of busybox-static and some of this host's paths. `extra` becomes the file /extra."""
    names = subprocess.run([BUSYBOX, "--list"], check=True, capture_output=True, text=True).stdout.split()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", dereference=True) as archive:
        archive.add(BUSYBOX, "bin/busybox")
        for name in set(names) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(link)
        for path in paths:
            archive.add(path)
        scratch = tarfile.TarInfo("tmp")
        scratch.type, scratch.mode = tarfile.DIRTYPE, 0o1777
        archive.addfile(scratch)
        file = tarfile.TarInfo("extra")
        file.size = len(extra)
        archive.addfile(file, io.BytesIO(extra))
    return buffer.getvalue()


class Engine:
    is_native = False

    def __init__(self, socket: Path) -> None:
        self.socket = socket

    @property
    def url(self) -> str:
        return f"unix://{self.socket}"

    def node_flags(self) -> list[str]:
        """The flags of `server` and `join` for a node that runs its containers here."""
        return ["--docker", self.url]

    def around_agent(self) -> list[str]:
        """A command that runs such a node."""
        return []

    def answers(self) -> bool:
        return http.answers(self.socket, "/_ping")

    def call(self, method: str, target: str, body: Any = None) -> Any:
        reply = http.request(self.socket, method, target, body).checked()
        return reply.json() if reply.body else None

    def import_busybox(
        self,
        image: str,
        changes: Sequence[str] = (),
        extra: bytes = b"",
        paths: Sequence[Path] = (),
        platform: str = "",
    ) -> None:
        """`changes` are lines of a Dockerfile. A `platform` only labels the image."""
        query = urlencode(
            {"fromSrc": "-", "repo": image, "platform": platform, "changes": ["ENV PATH=/bin", *changes]}, doseq=True
        )
        reply = http.request(self.socket, "POST", f"/images/create?{query}", busybox_archive(extra, paths)).checked()
        if b'"error"' in reply.body:
            raise RuntimeError(reply.body.decode())

    def load(self, archive: bytes) -> None:
        http.request(self.socket, "POST", "/images/load", archive).checked()

    def containers(self, *labels: str, stopped_too: bool = False) -> list[dict[str, Any]]:
        query = urlencode({"all": int(stopped_too), "filters": json.dumps({"label": labels})})
        return list(self.call("GET", f"/containers/json?{query}"))

    def inspect(self, container: str) -> Any:
        return self.call("GET", f"/containers/{container}/json")

    def kill(self, container: str) -> None:
        self.call("POST", f"/containers/{container}/kill")

    def touch(self, container: str, path: str) -> None:
        """Detached, because the container may end before the command does."""
        made = self.call("POST", f"/containers/{container}/exec", {"Cmd": ["touch", path]})
        self.call("POST", f"/exec/{made['Id']}/start", {"Detach": True})

    def read(self, container: str, path: str) -> str:
        archive = http.request(self.socket, "GET", f"/containers/{container}/archive?path={path}").checked().body
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            file = files.extractfile(Path(path).name)
            assert file
            return file.read().decode()

    def has_image(self, image: str) -> bool:
        return http.request(self.socket, "GET", f"/images/{image}/json").status == 200

    def wait_for_restart(self, container: str, started: str) -> None:
        wait_for(lambda: bool(self.inspect(container)["State"]["StartedAt"] != started), "the restart", every=0.005)

    def remove(self, container: str) -> None:
        """A removal that a stopped server had asked for may still be under way."""
        path = f"/containers/{container}?force=1"
        wait_for(lambda: http.request(self.socket, "DELETE", path).status in (204, 404), f"{container} to be removed")

    def prune_networks(self, *labels: str) -> None:
        self.call("POST", "/networks/prune?" + urlencode({"filters": json.dumps({"label": labels})}))

    def folder_of(self, volume: str) -> Path:
        return Path(self.call("GET", f"/volumes/{volume}")["Mountpoint"])

    def volumes(self) -> set[str]:
        return {volume["Name"] for volume in self.call("GET", "/volumes")["Volumes"] or []}

    def remove_volume(self, volume: str) -> None:
        """One that is in use stays."""
        http.request(self.socket, "DELETE", f"/volumes/{volume}")


class PrivateEngine(Engine, Daemon):
    """A dockerd on a host of the lab. With no host given, it makes one that is joined to nothing.

    All hosts run on one machine, so a host path would be the same folder on each. To prevent that, the engine has
    folders of its own at OWN_FOLDERS and at `own_folders`, where it sees nothing of the machine's or of other hosts'.
    """

    host: Host

    def __init__(
        self, host: Optional[Host] = None, own_folders: Sequence[Path] = (), kind: EngineKind = DEFAULT
    ) -> None:
        self.kind = kind
        # More of daemon.json, for the next start.
        self.settings: dict[str, object] = {}
        # A command that runs dockerd, such as `setarch`.
        self.wrapper: list[str] = []
        self.owns_host = host is None
        self.own_folders = [*OWN_FOLDERS, *own_folders]
        Daemon.__init__(self, host or Host())
        Engine.__init__(self, self.folder / "docker.sock")

    def __enter__(self) -> "PrivateEngine":
        try:
            if self.owns_host:
                self.host.__enter__()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self.answers():
            self.wipe()
        self.stop()
        self.end_shims()
        if self.owns_host:
            self.host.__exit__()
        cgroups = Path("/sys/fs/cgroup")
        for cgroup in [*cgroups.glob(f"*/{self.host.name}"), cgroups / self.host.name]:
            with contextlib.suppress(OSError):
                cgroup.rmdir()
        self.remove_folder()

    @property
    def docker(self) -> Docker:
        return Docker(self, self.url)

    def on_disk(self, path: Union[str, Path]) -> Path:
        """Where this machine finds what the engine has at that host path."""
        is_own = any(Path(path).is_relative_to(folder) for folder in self.own_folders)
        return self.folder / "disk" / Path(path).relative_to("/") if is_own else Path(path)

    def remove_containers_and_volumes(self) -> bool:
        """Gives whether it is done. A call of an agent that has just been stopped may still be under way."""
        containers, volumes = self.containers(stopped_too=True), self.volumes()
        for container in containers:
            http.request(self.socket, "DELETE", f"/containers/{container['Id']}?force=1")
        for volume in volumes:
            self.remove_volume(volume)
        return not containers and not volumes

    def wipe(self) -> None:
        """Removes all containers, volumes and networks, and what is in its own folders. Images stay."""
        wait_for(self.remove_containers_and_volumes, "the engine to be empty")
        self.prune_networks()
        for folder in self.own_folders:
            for entry in self.on_disk(folder).iterdir():
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()

    def end_shims(self) -> None:
        """A shim can outlive its container and the engine. Ours name this engine's own containerd."""
        ours = b"\0-address\0" + bytes(self.folder / "run/containerd/containerd.sock") + b"\0"
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if ours in Path("/proc", pid, "cmdline").read_bytes():
                    os.kill(int(pid), signal.SIGKILL)

    def restart(self) -> None:
        self.stop()
        self.start()

    def upgrade(self, kind: EngineKind) -> None:
        """As a package does: the engine stops, and the newer one starts on the same data."""
        self.kind = kind
        self.restart()

    def with_own_folders(self, steps: Sequence[str], *command: str) -> list[str]:
        """The command, run with this host's own mounts and after those steps of a shell."""
        mounts = []
        for own in self.own_folders:
            self.on_disk(own).mkdir(parents=True, exist_ok=True)
            mounts.append(shlex.join(["mount", "--bind", str(self.on_disk(own)), str(own)]))
        return ["unshare", "--uts", "--mount", "sh", "-c", " && ".join([*mounts, *steps, 'exec "$@"']), "sh", *command]

    def start(self) -> None:
        folder = self.folder
        (folder / "daemon.json").write_text(json.dumps({**self.kind.settings, **self.settings}))
        # After a kill its containerd ends too, and until that is reaped a new engine would take it for its own.
        with contextlib.suppress(FileNotFoundError):
            containerd = Path("/proc", (folder / "run/containerd/containerd.pid").read_text().strip())
            wait_for(lambda: not containerd.exists(), "the last containerd to end")
        programs = self.kind.version.programs
        steps = [f'PATH={shlex.quote(str(programs))}:"$PATH"'] if programs else []
        command = [
            *self.with_own_folders(steps, *self.wrapper, "dockerd"),
            f"--config-file={folder}/daemon.json",
            f"--data-root={self.data}",
            f"--exec-root={folder}/run",
            f"--pidfile={folder}/pid",
            f"--host={self.url}",
            f"--cgroup-parent=/{self.host.name}",
            "--exec-opt=native.cgroupdriver=cgroupfs",
            f"--containerd-namespace={self.host.name}",
        ]
        self.launch(command, self.answers)
