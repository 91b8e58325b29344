"""Runs clang-tidy on every unit of a build, except those that have passed before with the same text and settings."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import ROOT

TIDY = "clang-tidy-19"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "drover/tidy"


def fingerprint(unit: dict[str, str], settings: bytes) -> str:
    """Covers the flags and every file that the unit includes, and is the same in any checkout."""
    words = shlex.split(unit["command"])
    del words[words.index("-o") : words.index("-o") + 2]
    rule = subprocess.check_output(
        [*words, "-M", "-Wno-unused-command-line-argument"], cwd=unit["directory"], text=True
    )
    digest = hashlib.sha256(settings + unit["command"].replace(str(ROOT), "").encode())
    for name in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update(Path(unit["directory"], name).read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()


def passes(unit: dict[str, str], build: Path, settings: bytes) -> bool:
    mark = PASSED / fingerprint(unit, settings)
    if mark.exists():
        return True
    done = subprocess.run(
        [TIDY, "--quiet", "-p", build, f"--config-file={ROOT}/.clang-tidy", unit["file"]],
        capture_output=True,
        text=True,
    )
    if done.returncode == 0:
        mark.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    build = Path(sys.argv[1])
    units = json.loads((build / "compile_commands.json").read_text())
    settings = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: passes(unit, build, settings), units))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
