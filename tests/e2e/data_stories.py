"""What the tests of moves, standbys and backups share."""

import contextlib
import json
import os
import re
import signal
import stat
import subprocess

from helpers import WAIT, name_of, namespace, resource
from lab.postgres import Database, import_postgres, postgres_documents
from lab.waiting import wait_for

TRANSFERS = "/apis/drover.dev/v1/namespaces/default/volumetransfers"
PASSWORD = "correct horse, battery staple"
DATA = "drover_default_data"


def start_database(fleet, server, node, **spec):
    """PostgreSQL on that node, with pgbench's tables. Its client is on n4, and comes in through n1."""
    for name in ("n1", "n2", "n3"):
        import_postgres(fleet.engines[name])
    server.apply(*postgres_documents(node, **spec), flags=WAIT)
    database = Database(fleet.engines["n4"].host, fleet.engines["n1"].host.address)
    database.prepare()
    return database


def add_target(server, repository, login=None, name="main", **spec):
    """Its first round is over when this returns."""
    server.apply(namespace("drover-system"))
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": "drover-system"}}
    target = resource("BackupTarget", name, repository=str(repository), secret=name, **{"verifyEvery": "0s", **spec})
    server.apply({**secret, "stringData": {"password": PASSWORD, **(login or {})}}, target)

    def is_over():
        status = server.get("backuptarget", name)["status"]
        assert "failure" not in status, status
        return "completed" in status

    wait_for(is_over, "the first round", every=0.2)


def restic(repository, *words, password=PASSWORD):
    variables = {"PATH": os.environ["PATH"], "RESTIC_PASSWORD": password}
    command = ["restic", "--no-cache", "--no-lock", "--repo", str(repository), *words]
    return subprocess.run(command, env=variables, capture_output=True, check=True).stdout


def fill_with_oddities(folder):
    """All that a copy could get wrong."""
    (folder / "deep/er").mkdir(parents=True)
    (folder / "deep/er/file").write_text("one inode, two names")
    os.link(folder / "deep/er/file", folder / "twin")
    (folder / "outside").symlink_to("/etc/passwd")
    (folder / "dangling").symlink_to("nowhere")
    (folder / "empty").mkdir(0o1777)
    (folder / "spaces, 'quotes'\nand ü").write_text("a name")
    os.mkfifo(folder / "pipe")
    with open(folder / "sparse", "wb") as sparse:
        sparse.seek(64 << 20)
        sparse.write(b"end")
    (folder / "program").write_text("#!/bin/sh")
    os.chown(folder / "program", 1234, 5678)
    os.chmod(folder / "program", 0o6750)
    os.setxattr(folder / "program", "user.note", b"kept\0")
    os.setxattr(folder / "deep", "trusted.note", b"kept too")
    os.chown(folder, 70, 70)
    os.chmod(folder, 0o700)


def listing(folder):
    """Everything about each entry that must outlast a copy."""
    found = {}
    for path in [folder, *folder.rglob("*")]:
        facts = path.lstat()
        attributes = {
            key: os.getxattr(path, key, follow_symlinks=False) for key in os.listxattr(path, follow_symlinks=False)
        }
        entry = [oct(facts.st_mode), facts.st_uid, facts.st_gid, attributes]
        if stat.S_ISREG(facts.st_mode):
            entry += [hash(path.read_bytes()), facts.st_nlink, facts.st_mtime_ns]
        if stat.S_ISLNK(facts.st_mode):
            entry.append(os.readlink(path))
        found[str(path.relative_to(folder))] = entry
    return found


def copies_on(engine):
    return {name for name in engine.volumes() if name.startswith("drover-copy-")}


def transfer_in(said):
    return re.search(r"volumetransfer/(\S+)", said)[1]


def step_of(server, name):
    return server.api("GET", f"{TRANSFERS}/{name}").json()["status"]["step"]


def wait_for_end(server, name):
    wait_for(lambda: step_of(server, name) in ("Succeeded", "Failed"), f"{name} to end", every=0.1)
    return server.get("volumetransfer", name)["status"]


@contextlib.contextmanager
def watching_transfers(server):
    """Gives a function that returns, with the transfer's name, the moment that one is stored at a step."""
    version = server.api("GET", TRANSFERS).json()["metadata"]["resourceVersion"]
    url = f"http://drover{TRANSFERS}?watch=true&resourceVersion={version}"
    command = ["curl", "-sN", "--max-time", "120", "--unix-socket", server.socket, url]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:

        def until(step):
            for line in watch.stdout:
                transfer = json.loads(line)["object"]
                assert transfer["status"]["step"] != "Failed", transfer
                if transfer["status"]["step"] == step:
                    return name_of(transfer)
            raise TimeoutError(f"no transfer came to {step}")

        try:
            yield until
        finally:
            watch.terminate()


def crash(daemon):
    daemon.stop(signal.SIGKILL)
    daemon.start()


def kill_program(agent, program, has_missed=lambda: False, word=""):
    """Kills the agent's child as soon as it has one. Gives False if the chance has passed."""

    def has_killed():
        for pid in agent.children_called(program):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline") as words:
                if word in words.read():
                    os.kill(pid, signal.SIGKILL)
                    return "killed"
        return has_missed() and "missed"

    return wait_for(has_killed, f"{program} to start", every=0.002) == "killed"
