"""The real docker command, pointed at an engine or at Drover."""

import copy
import json
import subprocess
from pathlib import Path
from typing import Any, Union

from lab import CONDA, ENGINES
from lab.daemon import Daemon

COMPOSE = CONDA / "docker-compose"
NEWEST_CLIENT = ENGINES / "client"


class Docker:
    """It runs on the host of `beside`, with settings of its own, and with Compose as its plug-in."""

    def __init__(self, beside: Daemon, url: str, **variables: str) -> None:
        self.beside = beside
        settings = beside.folder / "docker-client"
        plugin = settings / "cli-plugins/docker-compose"
        if not plugin.is_symlink():
            plugin.parent.mkdir(parents=True)
            plugin.symlink_to(COMPOSE)
        self.environment = {
            "PATH": beside.environment["PATH"],
            "DOCKER_HOST": url,
            "DOCKER_CONFIG": str(settings),
            **variables,
        }

    def with_buildx(self) -> "Docker":
        """The newest client, which builds with BuildKit. It has settings of its own."""
        settings = self.beside.folder / "docker-client-with-buildx"
        if not settings.exists():
            (settings / "cli-plugins").mkdir(parents=True)
            for plugin in (COMPOSE, NEWEST_CLIENT / "docker-buildx"):
                (settings / "cli-plugins" / plugin.name).symlink_to(plugin)
        other = copy.copy(self)
        path = f"{NEWEST_CLIENT}:{self.environment['PATH']}"
        other.environment = {**self.environment, "PATH": path, "DOCKER_CONFIG": str(settings)}
        return other

    def command(self, *words: Union[str, Path]) -> list[str]:
        return self.beside.inside("docker", *map(str, words))

    def attempt(self, *words: Union[str, Path], stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
        return subprocess.run(self.command(*words), input=stdin, capture_output=True, env=self.environment, timeout=180)

    def __call__(self, *words: Union[str, Path], stdin: bytes = b"", code: int = 0) -> str:
        """Its output, or if it is meant to fail, its complaint."""
        done = self.attempt(*words, stdin=stdin)
        output, complaint = (text.decode(errors="replace").strip() for text in (done.stdout, done.stderr))
        if done.returncode != code:
            said = f"{output}\n{complaint}\nThe log:\n{self.beside.log()[-4000:]}"
            raise AssertionError(
                f"docker {' '.join(map(str, words))} exited with {done.returncode}, not {code}: {said}"
            )
        return complaint if code else output

    def spawn(self, *words: Union[str, Path], **streams: Any) -> "subprocess.Popen[bytes]":
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **streams}
        return subprocess.Popen(self.command(*words), env=self.environment, **streams)

    def inspect(self, name: str) -> Any:
        return json.loads(self("inspect", name))[0]

    def node_of(self, name: str) -> str:
        return str(self.inspect(name)["Config"]["Labels"]["drover.dev/node"])

    def names(self, *flags: str) -> list[str]:
        return sorted(self("ps", "--format", "{{.Names}}", *flags).split())
