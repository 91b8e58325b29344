"""A real kube-apiserver with its etcd, on a host of its own, and kubectl pointed at it."""

import contextlib
import signal
import subprocess
import time
from typing import Any, Sequence

from lab import CONDA
from lab.client import Client
from lab.daemon import Daemon
from lab.etcd import Etcd
from lab.network import Host, Switch
from lab.waiting import wait_for

TOKEN = "lab"


class ApiServer(Daemon):
    """No scheduler or controller runs, so what it accepts is only stored."""

    def __init__(self, flags: Sequence[str] = ()) -> None:
        super().__init__()
        self.flags = flags
        self.cleanup = contextlib.ExitStack()

    def __enter__(self) -> "ApiServer":
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self.remove_folder)
            self.host = cleanup.enter_context(Host(cleanup.enter_context(Switch())))
            self.etcd = cleanup.enter_context(Etcd([self.host]))
            cleanup.callback(self.stop, signal.SIGKILL)
            self.start(self.host)
            self.cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def start(self, host: Host) -> None:
        key, tokens = self.folder / "accounts.key", self.folder / "tokens.csv"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        tokens.write_text(f"{TOKEN},admin,1,system:masters\n")
        command = [
            str(CONDA / "kube-apiserver"),
            "--etcd-servers=http://127.0.0.1:2379",
            f"--cert-dir={self.folder}",
            f"--token-auth-file={tokens}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://127.0.0.1",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--bind-address=127.0.0.1",
            f"--advertise-address={host.address}",
            "--endpoint-reconciler-type=none",
            "--allow-privileged",
            *self.flags,
        ]
        self.client = Client(host, "127.0.0.1:6443", TOKEN)
        self.launched = time.monotonic()
        self.launch(command, lambda: True)
        wait_for(lambda: self.client.answers("/api/v1/namespaces/default"), "kube-apiserver")

    def attempt(self, *words: str, stdin: str = "") -> "subprocess.CompletedProcess[Any]":
        flags = ["--server=https://127.0.0.1:6443", f"--token={TOKEN}", "--insecure-skip-tls-verify"]
        command = self.inside(str(CONDA / "kubectl"), *flags, f"--cache-dir={self.folder}/cache", *words)
        return subprocess.run(command, input=stdin, capture_output=True, text=True, env=self.environment, timeout=120)

    def kubectl(self, *words: str, stdin: str = "") -> str:
        done = self.attempt(*words, stdin=stdin)
        if done.returncode != 0:
            raise AssertionError(f"kubectl {' '.join(words)} exited with {done.returncode}:\n{done.stderr}")
        return str(done.stdout)
