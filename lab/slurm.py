"""A real Slurm cluster with accounting, on a host of its own. It leaves the machine's Slurm and MariaDB alone."""

import contextlib
import secrets
import signal
import subprocess
from typing import Callable, Sequence

from lab.daemon import Daemon
from lab.network import Host, Switch
from lab.waiting import wait_for

CONTROLLER_PORT, ACCOUNTING_PORT, DATABASE_PORT, FIRST_NODE_PORT = 16817, 16819, 13306, 17001


class Slurm(Daemon):
    """This daemon is slurmctld.

    `shares` are those of its accounts, which root may all use. `settings` are more lines of slurm.conf, and `wrapper`
    is a command that runs slurmctld.
    """

    host: Host

    def __init__(
        self, nodes: int, cpus: int, shares: dict[str, int], settings: Sequence[str] = (), wrapper: Sequence[str] = ()
    ) -> None:
        # Slurm resolves no address, not even 127.0.0.1, on a host that has only loopback.
        self.switch = Switch()
        super().__init__(Host(self.switch))
        self.nodes = [f"n{number}" for number in range(1, nodes + 1)]
        self.cpus = cpus
        self.shares = shares
        self.settings = settings
        self.wrapper = wrapper
        self.munge = self.folder / "munge.sock"
        self.environment = {"PATH": self.environment["PATH"], "SLURM_CONF": str(self.folder / "slurm.conf")}

    def __enter__(self) -> "Slurm":
        with contextlib.ExitStack() as cleanup:
            self.cleanup = cleanup
            cleanup.callback(self.remove_folder)
            cleanup.enter_context(self.switch)
            cleanup.enter_context(self.host)
            self.write_settings()
            self.start_munge()
            self.start_accounting()
            cleanup.callback(self.stop, signal.SIGKILL)
            self.launch([*self.wrapper, "slurmctld", "-D"], lambda: "Running as primary controller" in self.log())
            for node in self.nodes:
                self.start_beside(["slurmd", "-D", "-N", node], lambda: True)
            wait_for(lambda: self.run("sinfo", "-h", "-o", "%D %t") == f"{len(self.nodes)} idle\n", "Slurm's nodes")
            cleanup.callback(self.cancel_all)
            self.cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def run(self, *command: str) -> str:
        """A command such as `sbatch`, which must succeed."""
        done = subprocess.run(self.inside(*command), env=self.environment, cwd=self.folder, capture_output=True)
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} exited with {done.returncode}:\n{done.stderr.decode()}")
        return done.stdout.decode()

    def cancel_all(self) -> None:
        """A job's processes would outlive slurmd."""
        self.run("scancel", "--partition=all", "--state=pending")
        self.run("scancel", "--partition=all")
        wait_for(lambda: not self.run("squeue", "-h"), "Slurm's jobs to end", every=0.2)

    def start_beside(self, command: Sequence[str], is_up: Callable[[], bool]) -> None:
        daemon = Daemon(self.host)
        daemon.environment = self.environment
        self.cleanup.callback(daemon.remove_folder)
        self.cleanup.callback(daemon.stop, signal.SIGKILL)
        daemon.launch(command, is_up)

    def listens(self, port: int) -> bool:
        return bool(self.host.run("ss", "-Hltn", f"sport = {port}"))

    def start_munge(self) -> None:
        key = self.folder / "munge.key"
        key.touch(0o600)
        key.write_bytes(secrets.token_bytes(128))
        files = [f"--{name}-file={self.folder}/munge.{name}" for name in ("key", "pid", "seed")]
        self.start_beside(["munged", "--foreground", "--force", f"--socket={self.munge}", *files], self.munge.exists)

    def start_accounting(self) -> None:
        self.run("mariadb-install-db", "--no-defaults", "--skip-name-resolve", f"--datadir={self.folder}/database")
        database = [
            *("mariadbd", "--no-defaults", "--user=root", "--skip-grant-tables", "--innodb-flush-log-at-trx-commit=0"),
            *(f"--datadir={self.folder}/database", f"--socket={self.folder}/database.sock"),
            *("--bind-address=127.0.0.1", f"--port={DATABASE_PORT}"),
        ]
        self.start_beside(database, lambda: self.listens(DATABASE_PORT))
        self.start_beside(["slurmdbd", "-D"], lambda: self.listens(ACCOUNTING_PORT))
        self.run("sacctmgr", "--immediate", "add", "cluster", "lab")
        for account, share in self.shares.items():
            self.run("sacctmgr", "--immediate", "add", "account", account, f"fairshare={share}")
            self.run("sacctmgr", "--immediate", "add", "user", "root", f"account={account}")

    def write_settings(self) -> None:
        folder = self.folder
        accounting = [
            f"AuthInfo=socket={self.munge}",
            f"DbdHost=localhost\nDbdAddr=127.0.0.1\nDbdPort={ACCOUNTING_PORT}\nPidFile={folder}/slurmdbd.pid",
            # "localhost" would mean the socket of the machine's own MariaDB.
            f"StorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\nStoragePort={DATABASE_PORT}",
            "StorageUser=root\nSlurmUser=root",
        ]
        (folder / "slurmdbd.conf").touch(0o600)
        (folder / "slurmdbd.conf").write_text("\n".join(accounting) + "\n")
        cluster = [
            f"ClusterName=lab\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={CONTROLLER_PORT}",
            f"AuthInfo=socket={self.munge}\nSlurmUser=root\nMailProg=/bin/true",
            f"StateSaveLocation={self.data}\nSlurmctldPidFile={folder}/slurmctld.pid",
            f"SlurmdSpoolDir={folder}/spool-%n\nSlurmdPidFile={folder}/slurmd-%n.pid",
            "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=127.0.0.1",
            f"AccountingStoragePort={ACCOUNTING_PORT}\nAccountingStoragePass={self.munge}",
            "ProctrackType=proctrack/pgid\nTaskPlugin=task/none\nMpiDefault=none\nSlurmdParameters=config_overrides",
            "SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU",
            *self.settings,
            *(
                f"NodeName={node} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} CPUs={self.cpus}"
                for port, node in enumerate(self.nodes, FIRST_NODE_PORT)
            ),
            "PartitionName=all Nodes=ALL Default=YES",
        ]
        (folder / "slurm.conf").write_text("\n".join(cluster) + "\n")
