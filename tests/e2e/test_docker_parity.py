"""One script, against a plain engine and against a cluster of three."""

import re
import subprocess
from pathlib import Path

# What engines word differently from one version to the next.
WORDINGS = {
    "Cannot kill": "cannot kill",
    r"( id ID)? has active endpoints( \(.*\))?": " has active endpoints",
    r'cannot remove container "[^"]*"': "cannot remove container",
}


def transcript(docker, folder):
    folder.mkdir()
    command = docker.beside.inside("sh", str(Path(__file__).with_name("parity.sh")))
    done = subprocess.run(
        command, cwd=folder, env=docker.environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=600
    )
    assert done.stderr == b""
    said = re.sub(r"\b[0-9a-f]{64}\b|\b[0-9a-f]{12}\b", "ID", done.stdout.decode())
    for wording, common in WORDINGS.items():
        said = re.sub(wording, common, said)
    return said.split("$ docker ")


def test_a_script_gets_the_same_output_and_exit_codes_as_from_a_plain_engine(fleet, docker, tmp_path):
    plain = fleet.engines["n4"]
    expected = transcript(plain.docker, tmp_path / "plain")
    assert expected[1].endswith("hello\nexit 0\n") and expected[-1] == "ps -aq\nexit 0\n"
    got = transcript(docker, tmp_path / "drover")
    differences = [f"{theirs}-- but Drover:\n{ours}" for theirs, ours in zip(expected, got) if theirs != ours]
    assert not differences, "\n".join(differences)
    assert len(got) == len(expected)
