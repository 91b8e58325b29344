"""The real kubectl, pointed at a Drover server."""

import json
import subprocess
from typing import Any

from lab import CONDA
from lab.drover import Drover


class Kubectl:
    """The server must have been started with --listen."""

    def __init__(self, server: Drover, config: str = "") -> None:
        self.server = server
        self.config = server.folder / "kubeconfig"
        self.config.write_text(config or server.run("config", "kubeconfig").stdout)
        self.environment = {**server.environment, "KUBECONFIG": str(self.config), "HOME": str(server.folder)}

    def command(self, *words: str) -> list[str]:
        return self.server.inside(str(CONDA / "kubectl"), *words)

    def run(self, *words: str, stdin: str = "", code: int = 0) -> "subprocess.CompletedProcess[str]":
        command = self.command(*words)
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=self.environment, timeout=120)
        if done.returncode != code:
            raise AssertionError(
                f"kubectl {' '.join(words)} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
            )
        return done

    def __call__(self, *words: str) -> str:
        return self.run(*words).stdout

    def apply(self, *documents: Any, code: int = 0) -> "subprocess.CompletedProcess[str]":
        return self.run("apply", "-f-", stdin="\n---\n".join(map(json.dumps, documents)), code=code)

    def get(self, *words: str) -> Any:
        found = json.loads(self("get", *words, "-ojson"))
        return found["items"] if found["kind"] == "List" else found
