"""Many short jobs on few slots, in containers under Drover and as bare processes under Slurm."""

import time

from bench.common import IMAGE, Figures
from bench.queues import API, SLURM_TUNING
from lab.drover import Drover
from lab.engine import PrivateEngine
from lab.slurm import Slurm
from lab.waiting import wait_for

JOBS, SLOTS = 1000, 12
TITLE = f"Beside Slurm: {JOBS:,} one-second jobs on {SLOTS} slots"
FINISHING = "From the first submission until the last has ended, s"
PATIENCE = 900


def under_drover(engine: PrivateEngine) -> Figures:
    container = {"name": "main", "image": IMAGE, "command": ["sleep", "1"], "resources": {"requests": {"cpu": 1}}}
    with Drover(engine, ["--capacity", f"cpu={SLOTS}"], engine.host) as server:
        server.wait_for_nodes(1)

        def has_job_in(selector: str) -> bool:
            return bool(server.api("GET", f"{API}/jobs?limit=1&fieldSelector={selector}").checked().json()["items"])

        began = time.monotonic()
        for number in range(JOBS):
            job = {"apiVersion": "drover.dev/v1", "kind": "Job", "metadata": {"name": f"job-{number}"}}
            job["spec"] = {"template": {"containers": [container]}}
            server.api("POST", f"{API}/namespaces/default/jobs", job).checked()
        wait_for(lambda: not has_job_in("status.phase!=Succeeded"), "all jobs to succeed", PATIENCE, every=0.2)
        return {FINISHING: time.monotonic() - began}


def under_slurm() -> Figures:
    with Slurm(1, SLOTS, {"batch": 1}, SLURM_TUNING) as slurm:
        began = time.monotonic()
        for _ in range(JOBS):
            slurm.run("sbatch", "--account=batch", "--time=1", "--output=/dev/null", "--wrap=exec sleep 1")
        wait_for(lambda: slurm.log().count(" WEXITSTATUS 0") == JOBS, "all jobs to succeed", PATIENCE, every=0.2)
        return {FINISHING: time.monotonic() - began}
