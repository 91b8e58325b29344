"""How long a database of 1 GB is out of service when its volume goes to another host."""

import contextlib
import subprocess
import threading
import time
from typing import Callable, Iterator

from bench.common import Figures
from lab.drover import BINARY, Drover
from lab.engine import PrivateEngine
from lab.fleet import Fleet
from lab.postgres import Database, Pgbench, import_postgres, postgres_documents

# With its pages' overhead this is 1 GB, which pgbench does not touch.
AT_REST = """
create unlogged table archive (id int, body text);
alter table archive alter body set storage plain;
insert into archive select n, repeat(md5(n::text), 250) from generate_series(1, 125000) n;
"""


@contextlib.contextmanager
def longest_outage(database: Database) -> Iterator[list[float]]:
    """Asks the database without a rest. The list then holds the longest time between two answers."""
    longest = [0.0]
    ending = threading.Event()

    def ask() -> None:
        last = time.monotonic()
        while not ending.wait(0.02):
            if database.attempt("psql", "-XAtc", "select 1").returncode == 0:
                longest[0], last = max(longest[0], time.monotonic() - last), time.monotonic()

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield longest
    finally:
        ending.set()
        thread.join()


def by_move(server: Drover) -> None:
    server.run("volume", "move", "data", "--to", "n3")


def by_export_and_import(server: Drover) -> None:
    server.run("scale", "db", "--to", "0", "--wait")
    script = '"$0" volume export data - | "$0" volume import data - --node n3'
    subprocess.run(
        server.inside("sh", "-c", script, str(BINARY)), env=server.environment, check=True, capture_output=True
    )
    server.run("scale", "db", "--to", "1", "--wait")


def pause_of(engines: list[PrivateEngine], relocate: Callable[[Drover], None]) -> Figures:
    for engine in engines:
        import_postgres(engine)
    with Fleet(engines) as fleet:
        server = fleet.serve("n1")
        fleet.join("n2")
        fleet.join("n3")
        server.apply(*postgres_documents("n2"), flags=["--wait"])
        database = Database(engines[0].host, engines[0].host.address)
        database.prepare()
        database.query(AT_REST)
        database.query("vacuum archive")
        # Only a shutdown writes out the last pages of an unlogged table, and until then it is not at rest.
        server.run("restart", "db")
        server.run("rollout", "status", "db")
        with Pgbench(database) as load, longest_outage(database) as outage:
            began = time.monotonic()
            relocate(server)
            taken = time.monotonic() - began
            load.wait_for_more()
        assert fleet.counts("db") == {"n3": 1} and database.transactions() >= load.committed
        assert database.query("select count(*) from archive") == "125000"
        return {"out of service, s": outage[0], "from start to end, s": taken}
