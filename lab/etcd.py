"""A real etcd cluster, with a member on each of some hosts."""

import json
import signal
import subprocess
from typing import Any, Sequence

from lab.daemon import Daemon
from lab.network import Host
from lab.waiting import wait_for


class Member(Daemon):
    def __init__(self, host: Host, peers: Sequence[Host], scheme: str, flags: Sequence[str]) -> None:
        super().__init__(host)
        self.address = f"{host.address}:2379"
        self.command = [
            "etcd",
            f"--name={host.name}",
            f"--data-dir={self.data}",
            f"--listen-client-urls={scheme}://{self.address},http://127.0.0.1:2379",
            f"--advertise-client-urls={scheme}://{self.address}",
            f"--listen-peer-urls=http://{host.address}:2380",
            f"--initial-advertise-peer-urls=http://{host.address}:2380",
            "--initial-cluster=" + ",".join(f"{peer.name}=http://{peer.address}:2380" for peer in peers),
            *flags,
        ]

    def start(self) -> None:
        self.launch(self.command, lambda: True)

    def ask(self, *words: str) -> Any:
        """What etcdctl says on the member's own host, or None if it fails."""
        done = subprocess.run(self.inside("etcdctl", "--command-timeout=1s", "-w", "json", *words), capture_output=True)
        return json.loads(done.stdout) if done.returncode == 0 else None

    def leads(self) -> bool:
        status = self.ask("endpoint", "status")
        return bool(status and status[0]["Status"].get("leader") == status[0]["Status"]["header"]["member_id"])


class Etcd:
    def __init__(self, hosts: Sequence[Host], scheme: str = "http", flags: Sequence[str] = ()) -> None:
        self.members = [Member(host, hosts, scheme, flags) for host in hosts]
        self.url = "etcd://" + ",".join(member.address for member in self.members)

    def __enter__(self) -> "Etcd":
        try:
            for member in self.members:
                member.start()
            wait_for(lambda: all(member.ask("get", "anything") for member in self.members), "etcd to have a quorum")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for member in self.members:
            member.stop(signal.SIGKILL)
            member.remove_folder()
