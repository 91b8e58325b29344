"""Public files of each format, and the reader of Compose files against Compose's own."""

import json
import re
import shutil
import subprocess

import pytest

from helpers import APPS, CORPUS, converted, needs_conda, needs_corpus, write_files
from lab.docker import COMPOSE

VARIABLES = {"PLEX_MEDIA_PATH": "/srv/media", "FROM_SHELL": "shell", "EMPTY": ""}
REFUSED = {
    "args_advanced.yml": "give one with --set",
    "include_example.yml": "nothing is fetched",
    "sub_child.yml": "give one with --set",
    "sub_state.yml": "nothing is fetched",
    "include_example.partial.yml": "expected a mapping",  # a piece for a Liquid tag to render
    "vm_example.yml": "virtual machines are not supported",
    "unix.yml": "would let anyone in",
}


def files_of(format):
    return sorted((CORPUS / format).rglob("*.y*ml"))


def with_side_files(file, folder):
    """A copy, beside made-up files in the place of those that the corpus lacks."""
    copy = folder / file.parent.name / file.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, copy)
    for path in re.findall(r"(?:file: |\./)([-\w/]+(?:\.\w+)?)", file.read_text()):
        write_files(copy.parent, {path if "." in path else f"{path}/file": "made up"})
    return copy


def by_compose(*words):
    command = [COMPOSE, *words, "config", "--format=json"]
    return subprocess.run(command, check=True, capture_output=True, env={"HOME": "/home/nobody", **VARIABLES}).stdout


def assert_read_as_by_compose(folder, *flags):
    """Compose leaves nothing to interpolate, merge or resolve, and writes each field in its long form."""
    resolved = folder / "resolved.json"
    resolved.write_bytes(by_compose(*flags))
    ours = converted(*flags, **VARIABLES)
    assert in_any_order(ours) == in_any_order(converted("-f", resolved, "--profile", "*", **VARIABLES))

    # That leaves what both readings would get wrong alike.
    model = json.loads(resolved.read_text().replace("$$", "$"))
    containers = {
        c["name"]: c for o in ours.values() for c in o.get("spec", {}).get("template", {}).get("containers", [])
    }
    for name, service in model["services"].items():
        container = containers[re.sub("[_.]", "-", name.lower())]
        environment = {key: value for key, value in service.get("environment", {}).items() if value is not None}
        assert {one["name"]: one["value"] for one in container.get("env", [])} == environment
        assert container.get("args") == service.get("command") and container.get("command") == service.get("entrypoint")
    for kind, section in {"Volume": "volumes", "Network": "networks"}.items():
        named = {one["spec"]["engineName"] for one in ours.values() if one["kind"] == kind}
        assert named == {one["name"] for one in model.get(section, {}).values()}


def in_any_order(value, key=""):
    """But for the words of a command."""
    if isinstance(value, dict):
        # Compose writes every size in bytes, and puts networks in order of name.
        return {k: in_any_order(v, k) for k, v in value.items() if k not in ("memory", "NetworkMode")}
    if isinstance(value, list) and key not in ("args", "command"):
        return sorted(map(in_any_order, value), key=lambda item: json.dumps(item, sort_keys=True))
    return value


@needs_corpus
@pytest.mark.parametrize("format", ["compose", "kubernetes", "nanocl"])
def test_each_file_passes_a_dry_run_or_has_an_allowed_reason(simulated, tmp_path, format):
    simulated.environment.update(VARIABLES)
    assert len(files_of(format)) > 20
    for file in files_of(format):
        given = ["-f", str(with_side_files(file, tmp_path) if format == "compose" else file)]
        if file.name in REFUSED:
            assert REFUSED[file.name] in simulated.run("apply", *given, "--dry-run", code=2).stderr
            continue
        given += ["--set", "domain=a.example"] if file.name == "deploy_args_example.yml" else []
        assert "unknown field" not in simulated.run("apply", *given, "--dry-run").stderr
        if printed := simulated.run("convert", *given).stdout:
            simulated.run("apply", "-f", "-", "--dry-run", stdin=printed)


@needs_corpus
@needs_conda
def test_the_corpus_is_read_as_compose_reads_it(tmp_path):
    for file in files_of("compose"):
        copy = with_side_files(file, tmp_path)
        assert_read_as_by_compose(copy.parent, "-f", copy)


@needs_conda
def test_merging_extending_including_and_variables_are_as_composes(tmp_path):
    folder = shutil.copytree(APPS / "layers", tmp_path / "Layers.App")
    files = ["-f", folder / "compose.yaml", "-f", folder / "production.yaml"]
    assert_read_as_by_compose(folder, *files)
    assert_read_as_by_compose(folder, *files, "-p", "named", "--profile", "tools", "--env-file", folder / "other.env")
