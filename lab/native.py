"""A host with no Docker, whose agent runs containers with the native runtime."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Optional, Sequence

from lab import http
from lab.docker import Docker
from lab.engine import Engine, PrivateEngine
from lab.network import Host
from lab.waiting import wait_for


def text_in(file: Path) -> str:
    """Nothing if the file is not there. A process, a cgroup or the agent may take it away at any time."""
    try:
        return file.read_text().strip()
    except OSError:
        return ""


class NativeEngine(PrivateEngine):
    """Stands where a test has an engine. It tells what runs from the runtime's folder and the kernel, and never by
    asking Drover, so it is a witness even while the agent is down.

    Its process only holds the host's own mounts, which each agent enters. `builder` makes its images.
    """

    is_native = True

    def __init__(self, builder: Engine, host: Optional[Host] = None, own_folders: Sequence[Path] = ()) -> None:
        super().__init__(host, own_folders)
        self.builder = builder

    def start(self) -> None:
        (self.data / "incoming").mkdir(parents=True, exist_ok=True)
        self.launch(self.with_own_folders([], "sleep", "infinity"), self.answers)

    def answers(self) -> bool:
        return bool(self.process and text_in(Path(f"/proc/{self.process.pid}/cmdline")).startswith("sleep"))

    def node_flags(self) -> list[str]:
        return ["--runtime", "native", "--runtime-data", str(self.data)]

    def around_agent(self) -> list[str]:
        assert self.process
        return ["nsenter", f"--target={self.process.pid}", "--mount", "--uts", "--wd=."]

    def call(self, method: str, target: str, body: Any = None) -> Any:
        raise NotImplementedError("a native host has no Engine API")

    @property
    def docker(self) -> Docker:
        raise NotImplementedError("a native host has no Engine API")

    def has_agent(self) -> bool:
        with open(self.data / "lock", "a") as lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                return True
        return False

    def import_busybox(
        self,
        image: str,
        changes: Sequence[str] = (),
        extra: bytes = b"",
        paths: Sequence[Path] = (),
        platform: str = "",
    ) -> None:
        is_builders_own = self.builder.has_image(image)
        self.builder.import_busybox(image, changes, extra, paths, platform)
        self.load(http.request(self.builder.socket, "GET", f"/images/{image}/get").checked().body)
        if not is_builders_own:
            self.builder.call("DELETE", f"/images/{image}")

    def load(self, archive: bytes) -> None:
        """With no agent, the archive waits for the next."""
        incoming = self.data / "incoming"
        arrived = incoming / f"{datetime.now():%s.%f}.tar"
        (incoming / ".draft").write_bytes(archive)
        (incoming / ".draft").rename(arrived)
        wait_for(lambda: not arrived.exists() or not self.has_agent(), "the agent to load the archive", every=0.01)

    def describe(self, folder: Path) -> Optional[dict[str, Any]]:
        """As much of the Engine API's description as tests read."""
        if not (text := text_in(folder / "record.json")):
            return None
        record = json.loads(text)
        state: dict[str, Any] = {
            "Status": "created",
            "Running": False,
            "Paused": False,
            "Pid": 0,
            "StartedAt": "",
            "ExitCode": 0,
        }
        runs = [run for run in folder.glob("run-*") if text_in(run / "began")]
        if run := max(runs, key=lambda one: int(one.name.removeprefix("run-")), default=None):
            pid, began = int(text_in(run / "pid") or 0), text_in(run / "began").split() or ["0"]
            run_id = f"{record['id']}-{run.name.removeprefix('run-')}"
            is_running = run_id in text_in(Path(f"/proc/{pid}/cgroup"))
            is_running &= ") Z " not in text_in(Path(f"/proc/{pid}/stat"))
            freezers = [f"freezer/drover/{run_id}/freezer.state", f"drover/{run_id}/cgroup.freeze"]
            # Until then its process is the OCI runtime's.
            is_held = (self.data / "state" / run_id / "exec.fifo").exists()
            status = "created" if is_running and is_held else "running" if is_running else "exited"
            state = {
                "Status": status,
                "Running": status == "running",
                "Paused": any(text_in(Path("/sys/fs/cgroup", file)) in ("FROZEN", "1") for file in freezers),
                "Pid": pid if is_running else 0,
                "StartedAt": datetime.fromtimestamp(int(began[-1]) / 1000, timezone.utc).isoformat(),
                "ExitCode": int(text_in(run / "exit") or 0),
                "OOMKilled": (run / "oom").exists(),
            }
        body = {**record["body"], "Labels": record["labels"]}
        identity = {"Id": record["id"], "Name": "/" + record["name"], "Image": record["image"]}
        host: dict[str, Any] = {"Memory": 0, "MemorySwap": 0, **body["HostConfig"]}
        mounts = [{"Name": one["Source"]} for one in host.get("Mounts", []) if one["Type"] == "volume"]
        return {**identity, "State": state, "Config": body, "HostConfig": host, "Mounts": mounts}

    def descriptions(self) -> list[dict[str, Any]]:
        found = []
        for folder in (self.data / "containers").glob("*"):
            with contextlib.suppress(FileNotFoundError):
                found += [one] if (one := self.describe(folder)) else []
        return found

    def containers(self, *labels: str, stopped_too: bool = False) -> list[dict[str, Any]]:
        listed = []
        for one in self.descriptions():
            own, state = one["Config"]["Labels"], one["State"]
            if (stopped_too or state["Running"]) and {*own, *map("=".join, own.items())}.issuperset(labels):
                entry = {"Id": one["Id"], "Names": [one["Name"]], "Labels": own, "State": state["Status"]}
                listed.append({**entry, "Image": one["Config"]["Image"], "ImageID": one["Image"]})
        return listed

    def inspect(self, container: str) -> Any:
        (found,) = [one for one in self.descriptions() if container in (one["Id"], one["Name"][1:])]
        return found

    def kill(self, container: str) -> None:
        """Also one that has been created, and waits for its start."""
        for file in (self.data / "containers" / container).glob("run-*/pid"):
            if (pid := text_in(file)) and container in text_in(Path(f"/proc/{pid}/cgroup")):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)

    def reboot(self) -> None:
        """Leaves the runtime's folder as a loss of power would. Its agent must have been stopped."""
        self.kill_monitors()
        for folder in (self.data / "containers").iterdir():
            self.kill(folder.name)
            for file in folder.glob("run-*/began"):
                file.write_text("an-earlier-boot " + text_in(file).split()[-1])
        wait_for(lambda: not self.containers(), "its containers to end")
        self.host.reset_routing()

    def path_in(self, container: str, path: str) -> Path:
        return Path(f"/proc/{self.inspect(container)['State']['Pid']}/root{path}")

    def touch(self, container: str, path: str) -> None:
        os.close(os.open(self.path_in(container, path), os.O_CREAT | os.O_WRONLY))

    def read(self, container: str, path: str) -> str:
        return self.path_in(container, path).read_text()

    def has_image(self, image: str) -> bool:
        return image in json.loads(text_in(self.data / "images/index") or '{"names": {}}')["names"]

    def kill_monitors(self) -> None:
        """Kills each container's conmon."""
        for file in (self.data / "containers").glob("*/run-*/monitor-pid"):
            if (pid := text_in(file)) and str(file.parent) in text_in(Path(f"/proc/{pid}/cmdline")):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)

    def remove(self, container: str) -> None:
        """Only while no agent runs, which would not learn of it."""
        assert not self.has_agent()
        folder, state = self.data / "containers" / container, self.data / "state"

        def is_gone() -> bool:
            for run in state.glob(f"{container}-*"):
                delete = [text_in(state / "program"), f"--root={state}", "delete", "--force", run.name]
                self.kill(container)
                if not is_monitored():
                    subprocess.run(delete, capture_output=True)
            return not is_monitored()

        def is_monitored() -> bool:
            monitors = [text_in(file) for file in folder.glob("run-*/monitor-pid")]
            return any(container in text_in(Path(f"/proc/{pid}/cmdline")) for pid in monitors if pid)

        wait_for(is_gone, f"{container} to end", every=0.005)
        shutil.rmtree(folder)

    def prune_networks(self, *labels: str) -> None:
        """The native runtime has none."""

    def folder_of(self, volume: str) -> Path:
        return self.data / "volumes" / volume / "_data"

    def volumes(self) -> set[str]:
        return {file.parent.name for file in (self.data / "volumes").glob("*/volume.json")}

    def remove_volume(self, volume: str) -> None:
        if self.answers():
            subprocess.run([*self.around_agent(), "umount", "--lazy", self.folder_of(volume)], capture_output=True)
        shutil.rmtree(self.data / "volumes" / volume)

    def remove_containers_and_volumes(self) -> bool:
        folders = list((self.data / "containers").glob("*"))
        for folder in folders:
            self.kill(folder.name)
        for folder in folders:
            self.remove(folder.name)
        for volume in self.volumes():
            self.remove_volume(volume)
        return True
