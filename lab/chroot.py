"""A copy of the Debian 13 system to run commands in, on this machine's kernel and with its network."""

import os
import subprocess
from pathlib import Path
from typing import Mapping

from lab.guest import DEBIAN_13


class Chroot:
    """What it writes goes to `folder`. `shared` maps paths in it to the folders of this machine that it sees there."""

    def __init__(self, folder: Path, shared: Mapping[str, Path]) -> None:
        self.folder = folder
        self.shared = shared

    def __call__(self, script: str) -> str:
        # It reaches apt's mirror and npm's registry by this machine's resolvers, and trusts what this machine trusts.
        steps = [
            "mkdir -p upper work root",
            f"mount -t overlay overlay -o lowerdir='{DEBIAN_13}/root',upperdir=upper,workdir=work root",
            "mount -t proc proc root/proc",
            "mount --rbind /dev root/dev",
            "cp /etc/resolv.conf /etc/hosts root/etc",
            "cp /etc/ssl/certs/ca-certificates.crt root/etc/outer-authorities.pem",
            *(f"mount --mkdir --bind '{outside}' 'root{inside}'" for inside, outside in self.shared.items()),
            'exec chroot root sh -ec "$0"',
        ]
        environment = {
            "PATH": "/usr/local/bin:/usr/sbin:/usr/bin",
            "HOME": "/root",
            "NODE_EXTRA_CA_CERTS": "/etc/outer-authorities.pem",
            **{name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")},
            "DROVER_CMAKE_FLAGS": os.environ.get("DROVER_CMAKE_FLAGS", ""),
        }
        command = ["unshare", "--mount", "sh", "-ec", "\n".join(steps), script]
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        if done.returncode != 0:
            raise AssertionError(f"{script} exited with {done.returncode}:\n{done.stdout[-8000:]}{done.stderr[-8000:]}")
        return done.stdout
