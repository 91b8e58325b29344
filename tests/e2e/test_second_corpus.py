"""A second set of public files, in which each value must bear on what is made, or be told of."""

import json
import re
import shutil

import pytest
import yaml

from catalogs import offers
from helpers import CORPUS, convert
from lab.drover import Drover
from test_corpus import VARIABLES, with_side_files

SECOND_CORPUS = CORPUS.with_name("corpus-2")
# The ends of the paths of the values that rightly change nothing in what `convert` prints.
WITHOUT_EFFECT = (
    # They say how the file is written, or name a rule that becomes a route.
    *(".version", ".apiVersion", ".ApiVersion", ".Resources.Name"),
    # `convert` builds nothing, and every profile is chosen here.
    *(".build", ".build.context", ".build.target", ".profiles"),
    # It has a runAsUser that is not 0.
    ".securityContext.runAsNonRoot",
    # The proxy keeps no log of requests.
    ".DisableLogging",
    # Of an Ingress whose Service is in another file. A warning says that its routes are left out.
    ".defaultBackend.service.port.number",
)

pytestmark = pytest.mark.skipif(not SECOND_CORPUS.exists(), reason="there is no second corpus beside the checkout")


def copies_of(format, folder):
    for file in sorted(path for path in (SECOND_CORPUS / format).rglob("*") if path.is_file()):
        yield with_side_files(file, folder)


def untold_values(node, told_lines, path=""):
    """Each single value with its path, but for those at or below a line that a warning names."""
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            if key.start_mark.line + 1 not in told_lines:
                yield from untold_values(value, told_lines, f"{path}.{key.value}")
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from untold_values(item, told_lines, path)
    elif node.value and node.start_mark.line + 1 not in told_lines:
        yield path, node


def another_value(node):
    if node.value in ("true", "false"):
        return "false" if node.value == "true" else "true"
    if node.tag.endswith(":int"):
        return str(int(node.value) + 1)
    return json.dumps(node.value + "x") + ("\n" if node.style in ("|", ">") else "")


def silently_dropped_in(file):
    """The paths of the values that can be changed with no change in what `convert` prints."""

    asked = ["--set", "init=true"] if "if Args.init" in file.read_text() else []

    def reading():
        done = (
            convert("-f", file, "--profile=*", **VARIABLES) if "compose" in file.name else convert("-f", file, *asked)
        )
        return done.stdout, done.stderr.decode()

    text, before = file.read_text(), reading()
    told_lines = {int(line) for line in re.findall(r":(\d+):\d+: warning: .* left out", before[1])}
    for document in yaml.compose_all(text):
        for path, node in untold_values(document, told_lines):
            file.write_text(text[: node.start_mark.index] + another_value(node) + text[node.end_mark.index :])
            if reading() == before:
                yield path


@pytest.fixture
def simulated():
    """With a GPU, since one of the files is a Job that asks for one."""
    with Drover(flags=["--simulate", "3", "--simulate-gpus", "1"]) as server:
        server.wait_for_nodes(3)
        yield server


@pytest.mark.parametrize("format", ["compose", "kubernetes", "nanocl"])
def test_each_file_passes_a_dry_run_and_no_value_is_silently_dropped(simulated, tmp_path, format):
    simulated.environment.update(VARIABLES)
    files = list(copies_of(format, tmp_path))
    assert len(files) >= 7
    dropped = set()
    for file in files:
        assert "unknown field" not in simulated.run("apply", "-f", str(file), "--dry-run").stderr
        dropped |= {(file.name, path) for path in silently_dropped_in(file) if not path.endswith(WITHOUT_EFFECT)}
    assert sorted(dropped) == []


def test_each_nds_spec_is_read_whole_and_renders(island, tmp_path):
    # Its specs depend on some of the first corpus.
    for corpus in (CORPUS, SECOND_CORPUS):
        shutil.copytree(corpus / "nds", tmp_path / "nds", dirs_exist_ok=True)
    specs = [json.loads(file.read_text()) for file in (SECOND_CORPUS / "nds").rglob("*.json")]
    assert island.run("catalog", "add", "nds", str(tmp_path / "nds")).stderr == ""
    assert len(specs) > 10 and {spec["key"] for spec in specs} <= set(offers(island))
    for spec in specs:
        printed = island.run("install", f"nds/{spec['key']}", "--name", "s", "--dry-run", "-o", "yaml").stdout
        assert spec["image"]["name"] in printed
        for variable in spec.get("config") or []:
            assert variable["name"] in printed
        for mount in spec.get("volumeMounts") or []:
            assert mount["mountPath"] in printed
        for port in spec.get("ports") or []:
            assert str(port["port"]) in printed
