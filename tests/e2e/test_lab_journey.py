"""A lab's day, with its features combined: an admin sets it up, and researchers work from their own machines."""

import csv
import io
import os
import re
import tempfile
from pathlib import Path

import pytest

from helpers import IMAGE, on_both_runtimes, resource
from lab.waiting import wait_for

pytestmark = on_both_runtimes

# Saves where it is when it is told to, and goes on from there.
TRAIN = """
trap 'echo "run $DROVER_RESTART_COUNT" >/results/checkpoint-$RANK; exit 0' USR1
if [ -e /results/checkpoint-$RANK ]; then
  echo "rank $RANK of $WORLD_SIZE is $(whoami), and resumes $(cat /results/checkpoint-$RANK) with $(cat model.txt)"
  exit
fi
touch /results/started-$RANK
sleep 1000 & wait
"""


def quota(group, **spec):
    return {**resource("Quota", group, **spec), "metadata": {"name": group, "namespace": group}}


@pytest.fixture
def storage():
    """Every host sees it, unlike the tests' own folders."""
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 0, 2000)
        os.chmod(folder, 0o770)
        yield Path(folder)


def test_a_day_in_a_lab(fleet, storage, tmp_path):
    admin = fleet.serve("n1", "--capacity", "gpu=1")
    fleet.join("n2", "--capacity", "gpu=1")
    admin.wait_for_nodes(2)

    def add_user(name, group, *flags):
        return fleet.client("n4", admin.run("user", "add", name, "--namespace", group, *flags).stdout.strip())

    def job(group, name):
        return admin.get("job", name, "-n", group)

    def wait_for_phase(group, name, phase):
        wait_for(lambda: job(group, name)["status"]["phase"] == phase, f"{name} to be {phase}")

    alice = add_user("alice", "vision", "--uid", "1001", "--gid", "2000")
    dave = add_user("dave", "vision", "--uid", "1004", "--gid", "2000")
    lead = add_user("carol", "vision", "--lead")
    bob = add_user("bob", "speech", "--uid", "1002")
    admin.apply(
        quota("vision", minRunTime="1s", defaultTime="1h", allow={"hostPaths": [{"path": str(storage)}]}),
        quota("speech", guarantee={"gpu": 1}, limits={"gpu": 1}),
    )

    # Alice's gang borrows the idle guarantee, and runs the code of her folder.
    (tmp_path / "train.sh").write_text(TRAIN)
    (tmp_path / "model.txt").write_text("the first model")
    flags = ["--nodes", "2", "--gpus", "1", "--signal", "USR1@30s", "-v", f"{storage}:/results:shared"]
    alice.run("run", "-d", "--name", "train", *flags, "--upload", str(tmp_path), IMAGE, "sh", "train.sh")
    (tmp_path / "model.txt").write_text("a later model")
    wait_for(lambda: len(list(storage.glob("started-*"))) == 2, "both ranks to run")
    assert job("vision", "train")["spec"]["timeLimit"] == "1h"

    # Dave waits behind it. He cannot end hers, and his lead can end his.
    dave.run("run", "-d", "--name", "eval", "--gpus", "1", IMAGE, "true")
    assert re.search(r"\beval .*\bdave\b", dave.run("queue", "--state", "queued").stdout)
    assert "alice" in dave.run("cancel", "train", code=1).stderr
    dave.run("exec", "train", "--", "true", code=1)
    bob.run("cancel", "train", "-n", "vision", code=1)
    lead.run("cancel", "eval")
    wait_for_phase("vision", "eval", "Cancelled")

    # Bob's sweep takes his guarantee back, within his limit. One index fails once, and only it runs again.
    assert "limits gpu to 1" in bob.run("run", "--nodes", "2", "--gpus", "1", IMAGE, "true", code=2).stderr
    script = (
        'echo "index $DROVER_JOB_INDEX, run $DROVER_RESTART_COUNT"; [ $DROVER_JOB_INDEX$DROVER_RESTART_COUNT != 10 ]'
    )
    swept = bob.run("run", "--name", "sweep", "--array", "0-2", "--gpus", "1", IMAGE, "sh", "-c", script, code=1)
    assert "2 of 3 indexes succeeded, 1 failed (1)" in swept.stdout + swept.stderr
    bob.run("retry", "sweep")
    wait_for_phase("speech", "sweep", "Succeeded")
    assert re.findall(r"index (\d), run (\d)", bob.run("logs", "sweep", "--index", "1").stdout) == [
        ("1", "0"),
        ("1", "1"),
    ]

    # The whole gang saved its work as Alice, and has gone on with the code that she submitted.
    wait_for_phase("vision", "train", "Succeeded")
    for rank in "01":
        saved = (storage / f"checkpoint-{rank}").stat()
        assert (saved.st_uid, saved.st_gid) == (1001, 2000)
        said = alice.run("logs", "train", "--index", rank).stdout
        assert f"rank {rank} of 2 is alice, and resumes run 0 with the first model" in said

    # The accounts and the audit log outlast the Jobs and a restart.
    alice.run("delete", "job", "train")
    admin.stop()
    admin.start()
    rows = csv.DictReader(io.StringIO(admin.run("usage", "--by", "user", "--csv").stdout))
    assert {row["user"] for row in rows if float(row["gpu_hours"]) > 0} == {"alice", "bob"}
    assert re.search(r"carol .*cancel.*eval", admin.run("audit").stdout)
