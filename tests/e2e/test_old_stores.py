"""What an earlier release stored opens whole. Never change a folder of stores/; a new format adds one."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from lab.drover import Drover
from lab.network import Host
from lab.waiting import wait_for
from tools.keep_store import NODES, assert_kept, everything
from helpers import WAIT, names, wait_until_settled, workload

STORES = sorted((Path(__file__).parent / "stores").iterdir())


@pytest.mark.parametrize("source", ["data", "backup"])
@pytest.mark.parametrize("store", STORES, ids=lambda store: store.name)
def test_it_opens_whole_replaces_no_replica_and_works_on(store, source):
    kept = dict(map(json.loads, (store / "objects.jsonl").read_text().splitlines()))
    with Host() as host:
        server = Drover(flags=NODES, host=host)
        if source == "data":
            shutil.copytree(store / "data", server.data)
        with server:
            if source == "backup":
                server.run("restore", str(store / "backup"))
            wait_for(
                lambda: server.run("get", "nodes", "-l", "drover.dev/simulated").stdout.count(" Ready") == 3, "nodes"
            )
            # By now, today's code has planned the others too.
            server.apply(workload("fresh", placement={"nodes": ["sim-0001"]}), flags=WAIT)
            for name, count in (("web", 4), ("db", 2)):
                wait_until_settled(server, name, count)
            server.run("delete", "workload", "fresh")
            now = everything(server)
            assert_kept(kept, now)
            assert {path for path in now if "/replicas/" in path} == {path for path in kept if "/replicas/" in path}
            with contextlib.closing(sqlite3.connect(server.data / "drover.db")) as opened:
                assert opened.execute("PRAGMA user_version").fetchone() == (len(STORES),)
            server.environment["DROVER_TOKEN"] = (store / "viewer-token").read_text()
            assert {"web", "db", "job-long"} <= names(server.get("workloads"))
