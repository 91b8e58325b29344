"""A Drover server, and the command line pointed at it."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Optional, Sequence, Union

from lab import ROOT, http
from lab.daemon import Daemon
from lab.docker import Docker
from lab.engine import Engine
from lab.native import NativeEngine
from lab.network import Host
from lab.waiting import wait_for

BINARY = Path(os.environ.get("DROVER_BINARY", ROOT / "build/drover"))
# tools/last_release.sh builds it.
LAST_RELEASE = ROOT / "build/last-release/drover"


@dataclass
class Background:
    process: "subprocess.Popen[bytes]"
    output: Path

    def said(self) -> str:
        """Standard output and standard error, so far."""
        return self.output.read_text()

    def wait_for(self, words: str) -> None:
        try:
            wait_for(lambda: words in self.said() or self.process.poll() is not None, f"the words {words!r}")
        finally:
            assert words in self.said(), self.said()


class Drover(Daemon):
    """With no engine, the server has no node of its own. Leaving the `with` block removes its containers too."""

    def __init__(
        self,
        engine: Optional[Engine] = None,
        flags: Sequence[str] = (),
        host: Optional[Host] = None,
        node: str = "",
        binary: Path = BINARY,
    ) -> None:
        # A native node has no network but the cluster's, so it must be on its host.
        super().__init__(engine.host if isinstance(engine, NativeEngine) else host)
        self.engine = engine
        self.flags = list(flags)
        self.binary = binary
        self.socket = self.data / "drover.sock"
        self.docker_socket = self.data / "docker.sock"
        self.node = node or "node-" + self.folder.name[-8:].replace("_", "0")
        self.environment.pop("DROVER_TOKEN", None)
        self.environment.update(DROVER_HOST=f"unix://{self.socket}", XDG_CONFIG_HOME=str(self.folder))

    def __enter__(self) -> "Drover":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        status = self.stop()
        log = self.log()
        if self.engine and self.engine.answers():
            for container in self.containers(stopped_too=True):
                self.engine.remove(container["Id"])
            self.engine.prune_networks(f"drover.dev/node={self.node}")
        if isinstance(self.engine, NativeEngine):
            self.engine.host.reset_routing()
        self.remove_folder()
        if status not in (0, -signal.SIGKILL):
            raise RuntimeError(f"the server ended with {status}:\n{log}")

    def server_command(self) -> list[str]:
        node = [*self.engine.node_flags(), "--name", self.node] if self.engine else ["--no-node"]
        return [str(self.binary), "server", "--data", str(self.data), *node, *self.flags]

    def start(self, prefix: Sequence[str] = ()) -> None:
        around = self.engine.around_agent() if self.engine else []
        self.launch([*around, *prefix, *self.server_command()], lambda: http.answers(self.socket, "/healthz"))

    def attempt(self, *words: str, stdin: Union[str, bytes] = b"") -> "subprocess.CompletedProcess[str]":
        raw = subprocess.run(
            self.inside(str(self.binary), *words),
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            env=self.environment,
            timeout=300,
        )
        return subprocess.CompletedProcess(
            raw.args, raw.returncode, raw.stdout.decode(errors="surrogateescape"), raw.stderr.decode()
        )

    def run(self, *words: str, stdin: Union[str, bytes] = b"", code: int = 0) -> "subprocess.CompletedProcess[str]":
        """Runs a command, which must exit with `code`."""
        done = self.attempt(*words, stdin=stdin)
        if done.returncode != code:
            raise AssertionError(
                f"drover {' '.join(words)} exited with {done.returncode}, not {code}:\n"
                f"{done.stdout}{done.stderr}\nThe server's log:\n{self.log()}"
            )
        return done

    @contextlib.contextmanager
    def running(self, *words: str) -> Iterator["Background"]:
        """Runs a command that goes on, such as `logs -f`, and ends it afterwards if it has not ended by itself."""
        with tempfile.NamedTemporaryFile(dir=self.folder) as output:
            command = self.inside(str(self.binary), *words)
            with subprocess.Popen(command, stdout=output, stderr=output, env=self.environment) as process:
                try:
                    yield Background(process, Path(output.name))
                finally:
                    process.terminate()

    def apply(self, *documents: Any, flags: Sequence[str] = (), code: int = 0) -> "subprocess.CompletedProcess[str]":
        return self.run("apply", "-f", "-", *flags, stdin="\n---\n".join(map(json.dumps, documents)), code=code)

    @property
    def docker(self) -> Docker:
        return Docker(self, f"unix://{self.docker_socket}")

    def token(self, role: str, *flags: str) -> str:
        return self.run("token", "create", "--role", role, *flags).stdout.strip()

    def get(self, *words: str) -> Any:
        """One object, or a list of them."""
        found = json.loads(self.run("get", *words, "-o", "json").stdout)
        return found["items"] if found["kind"] == "List" else found

    def api(self, method: str, target: str, body: Any = None, headers: Optional[dict[str, str]] = None) -> http.Reply:
        return http.request(self.socket, method, target, body, headers)

    def containers(self, *labels: str, stopped_too: bool = False) -> list[dict[str, Any]]:
        """This server's, as the engine lists them."""
        assert self.engine
        return self.engine.containers(f"drover.dev/node={self.node}", *labels, stopped_too=stopped_too)

    def leads(self) -> bool:
        """By its own log. It is for servers on etcd."""
        return [line for line in self.log().splitlines() if "lead" in line][-1].endswith(" leading")

    def wait_for_nodes(self, count: int) -> None:
        def ready() -> int:
            return len(self.api("GET", "/apis/drover.dev/v1/nodes?fieldSelector=status.phase=Ready").json()["items"])

        wait_for(lambda: ready() == count, f"{count} ready nodes")
