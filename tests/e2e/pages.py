"""Runs the commands that the manual prints."""

import os
import re
import subprocess

from lab import ROOT
from lab.drover import BINARY

DOCS = ROOT / "docs"


def blocks(text, language):
    return [body for kind, body in re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S) if kind == language]


def opening_script(guide):
    """The commands above the guide's first heading."""
    return "".join(blocks((DOCS / "guides" / f"{guide}.md").read_text().split("\n## ")[0], "sh"))


def has_lines(said, *patterns):
    """Whether a line matches each pattern, in this order."""
    return re.search(r"(?:.*\n)*?".join(f"^{pattern}\n" for pattern in patterns), said, re.M)


def run_script(server, script, folder):
    """Gives the standard output of a script that must succeed, run on the server's host."""
    environment = {**server.environment, "PATH": f"{BINARY.parent}:{os.environ['PATH']}", "no_proxy": "*"}
    done = subprocess.run(
        server.inside("bash", "-euc", script),
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
