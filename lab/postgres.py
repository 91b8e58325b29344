"""Real PostgreSQL as a workload, and pgbench against it from another host."""

import re
import subprocess
import threading
from pathlib import Path
from typing import Any

from lab.engine import Engine, with_libraries
from lab.network import Host
from lab.waiting import wait_for

PROGRAMS = Path("/usr/lib/postgresql/15/bin")
IMAGE = "postgres:lab"
PORT = 5432
START = """
[ -s "$PGDATA/PG_VERSION" ] || {
  rm -rf "$PGDATA.new" && initdb -D "$PGDATA.new" -A trust -U app --no-locale --no-sync >/dev/null &&
    echo 'host all all all trust' >>"$PGDATA.new/pg_hba.conf" && mv "$PGDATA.new" "$PGDATA"
}
exec postgres -h 0.0.0.0 -k /tmp -c shared_buffers=32MB
"""
DUMPS = {
    "dump": ["pg_dump", "-h", "/tmp", "-U", "app", "--format=custom", "--compress=0", "postgres"],
    "load": ["pg_restore", "-h", "/tmp", "-U", "app", "--single-transaction", "--dbname=postgres"],
}


def import_postgres(engine: Engine) -> None:
    if engine.has_image(IMAGE):
        return
    programs = [PROGRAMS / name for name in ("postgres", "initdb", "pg_isready", "pg_dump", "pg_restore")]
    modules = [PROGRAMS.parent / "lib" / name for name in ("plpgsql.so", "dict_snowball.so")]
    data = map(Path, ("/usr/share/postgresql/15", "/etc/passwd", "/usr/share/zoneinfo"))
    changes = [f"ENV PATH={PROGRAMS}:/bin PGDATA=/data/pg", "USER nobody"]
    engine.import_busybox(IMAGE, changes, paths=[*with_libraries(*programs, *modules), *data])


def postgres_documents(prefers: str, **spec: Any) -> list[dict[str, Any]]:
    """The workload `db`, with the Volume `data`, and a Service that every node publishes."""
    container = {
        "name": "db",
        "image": IMAGE,
        "command": ["sh", "-c", START],
        # As the official image has it.
        "docker": {"StopSignal": "SIGINT"},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        "readinessProbe": {"exec": {"command": ["pg_isready", "-h", "127.0.0.1"]}, "timeoutSeconds": 5},
    }
    template = {"containers": [container], "volumes": [{"name": "data"}], "fsGroup": 65534}
    specs = {
        "Workload": {"placement": {"constraints": [f"node==~{prefers}"]}, "template": template, **spec},
        "Service": {"selector": {"app": "db"}, "ports": [{"port": PORT, "publish": PORT}]},
    }
    return [
        {"apiVersion": "drover.dev/v1", "kind": kind, "metadata": {"name": "db"}, "spec": body}
        for kind, body in specs.items()
    ]


class Database:
    """The client on `host`, of the database that is published at `address`."""

    def __init__(self, host: Host, address: str) -> None:
        self.host = host
        self.address = address

    def attempt(self, program: str, *words: str) -> "subprocess.CompletedProcess[str]":
        url = f"postgres://app@{self.address}:{PORT}/postgres?connect_timeout=2&tcp_user_timeout=3000"
        url += "&keepalives_idle=1&keepalives_interval=1"
        command = self.host.inside(str(PROGRAMS / program), *words, url)
        return subprocess.run(command, capture_output=True, text=True, timeout=600)

    def wait(self) -> None:
        wait_for(lambda: self.attempt("psql", "-XAtc", "select 1").returncode == 0, "the database", every=0.1)

    def query(self, sql: str) -> str:
        self.wait()
        done = self.attempt("psql", "-XAtc", sql)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def prepare(self, scale: int = 1) -> None:
        self.wait()
        done = self.attempt("pgbench", "--initialize", "--quiet", f"--scale={scale}")
        assert done.returncode == 0, done.stderr

    def transactions(self) -> int:
        """How many of pgbench's it holds. Each adds one amount to four tables, so their sums must agree."""
        sums = ["abalance) from pgbench_accounts", "tbalance) from pgbench_tellers", "bbalance) from pgbench_branches"]
        parts = [f"(select sum({rest})" for rest in sums] + ["(select coalesce(sum(delta), 0) from pgbench_history)"]
        *amounts, count = self.query(f"select {', '.join(parts)}, (select count(*) from pgbench_history)").split("|")
        assert len(set(amounts)) == 1, f"the tables disagree: {amounts}"
        return int(count)


class Pgbench:
    """Runs pgbench again and again, and counts the commits that the database has acknowledged."""

    def __init__(self, database: Database, rate: int = 50) -> None:
        self.database = database
        self.rate = rate
        self.committed = 0
        self.ending = threading.Event()
        self.thread = threading.Thread(target=self.work)

    def __enter__(self) -> "Pgbench":
        self.thread.start()
        self.wait_for_more()
        return self

    def __exit__(self, *_: object) -> None:
        self.ending.set()
        self.thread.join()

    def work(self) -> None:
        while not self.ending.is_set():
            done = self.database.attempt("pgbench", "--no-vacuum", "--client=2", "--time=1", f"--rate={self.rate}")
            found = re.search(r"actually processed: (\d+)", done.stdout)
            if found:
                self.committed += int(found[1])
            else:
                self.ending.wait(0.1)

    def wait_for_more(self) -> None:
        before = self.committed
        wait_for(lambda: self.committed > before, "pgbench to commit")
