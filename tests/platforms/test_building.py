"""A build from a git URL, on a Debian 13 that has no compiler yet."""

import subprocess

from lab import ROOT
from lab.chroot import Chroot
from lab.engine import PrivateEngine
from installing import machine_beside, run_readme_workload


def test_a_clone_builds_on_debian_13_and_runs_the_readmes_workload_on_this_system(tmp_path):
    system, origin, prefix = tmp_path / "system", tmp_path / "origin", tmp_path / "prefix"
    system.mkdir()
    prefix.mkdir()
    # A linked worktree's own history lies outside it.
    subprocess.run(
        ["git", "-c", "safe.directory=*", "clone", "--quiet", "--bare", f"file://{ROOT}", origin], check=True
    )
    debian_13 = Chroot(system, {"/origin": origin, "/prefix": prefix})
    debian_13(
        "git clone file:///origin /drover; cd /drover; ./dev build; cmake --install build/release --prefix /prefix"
    )
    with PrivateEngine() as engine, machine_beside(engine, tmp_path) as machine:
        run_readme_workload(machine, engine, tmp_path / "data", f"{prefix}/bin/drover")
