"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
import subprocess

import pytest
import yaml

from kinds import oam
from lab import ROOT
from lab.drover import BINARY
from lab.waiting import wait_for
from tools.mutants import MUTANTS
from helpers import WAIT, container, namespace, resource, workload
from pages import DOCS, blocks, run_script

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def test_the_tutorial_as_it_is_written(fleet, tmp_path):
    fleet.engines["n1"].import_busybox("busybox:1.37")
    server = fleet.serve("n1")
    text = (ROOT / "docs/tutorial.md").read_text()
    script = "".join(blocks(text[text.index("## Run something") : text.index("## Add a host")], "sh"))
    said = run_script(server, script, tmp_path)
    assert re.search(r"^Hello$.*^Howdy$.*3 ready.*^a job$.*busybox:1.37.*^https://", said, re.M | re.S), said
    assert fleet.containers() == {}


def test_leaving_as_it_is_written(simulated, tmp_path):
    simulated.apply(workload(replicas=2), flags=WAIT)
    simulated.apply(resource("Job", "once", **workload()["spec"]))
    wait_for(lambda: len(simulated.get("workloads")) == 2, "the Job's own Workload")
    lines = blocks((ROOT / "docs/installing.md").read_text(), "sh")[-1].splitlines()
    written = run_script(simulated, "\n".join(lines[:2]), tmp_path)
    assert re.findall(r"^kind: (\w+)", written, re.M) == ["Deployment", "Job"]


def as_document(example):
    """Puts a fragment where it belongs. None if it is of another program, or of a catalog entry."""
    key = next(iter(example))
    if key in ("apiVersion", "services"):
        return example
    if key in ("placement", "rollout", "dependsOn", "stop", "template", "backup", "elastic"):
        return {**workload(), "spec": {**workload()["spec"], **example}}
    if key in ("docker", "resources"):
        return workload(containers=[container(**example)])
    if key == "schedule":
        return resource("Job", "nightly", **workload()["spec"], **example)
    if key == "routes":
        return resource("Service", "web", selector={"app": "web"}, ports=[{"port": 80}, {"port": 5432}], **example)
    if key == "components":
        return oam("ApplicationConfiguration", "app", **example)
    if key in ("proxy", "dns"):
        return resource("ClusterNetwork", "default", **example)
    assert key in ("version", "options", "dependencies", "provides", "entryPoints", "scrape_configs")
    return None


def test_each_document_is_accepted(island):
    island.apply(namespace("shop"), namespace("vision"), workload())
    examples = [as_document(yaml.safe_load(block)) for page in PAGES for block in blocks(page.read_text(), "yaml")]
    documents = list(filter(None, examples))
    assert len(documents) > 15
    for document in documents:
        island.apply(document, flags=["--dry-run"])


def commands_in(text):
    lines = "".join(blocks(text, "sh") + blocks(text, "")).replace("\\\n", " ").splitlines()
    for line in lines:
        if found := re.match(r"(?:\$ |.*\| )?(?:build/)?drover (.*)", line):
            words = shlex.split(re.split(r" [>|]|\$\(| sh -c ", found[1])[0], comments=True)
            yield words


@each_page
def test_its_commands_flags_and_links_exist(page):
    text = page.read_text()
    reference = (ROOT / "docs/reference/flags.md").read_text()
    sections = {part.split("\n")[0]: part for part in reference.split("\n## drover ")[1:]}
    for words in commands_in(text):
        section = sections.get(" ".join(words[:2])) or sections[words[0]]
        for flag in (
            word for word in words if re.fullmatch("--?[a-zA-Z-]+", word) and word not in ("--namespace", "-n")
        ):
            # Short flags can be joined, as in -it.
            for one in [flag] if flag.startswith("--") else [f"-{letter}" for letter in flag[1:]]:
                assert re.search(rf"[` ]{one}[` ,]", section), words
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall("^#+ (.*)", linked.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
        ], (target, anchor)


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\(([^)#]+)", (DOCS / "README.md").read_text()))
    assert {str(page.relative_to(DOCS)) for page in DOCS.rglob("*.md")} - listed == {"README.md"}


def test_help_lists_each_command_once_under_its_task():
    text = subprocess.check_output([BINARY, "--help"], text=True)
    sections = re.findall(r"^(\w[^\n]*):\n((?:  .*\n)+)", text, re.M)
    groups = {
        title: re.findall(r"^  ([a-z-]+) ", lines, re.M) for title, lines in sections if title.lower() != "options"
    }
    assert groups["Deploy"][0] == "apply" and "why" in groups["Inspect and debug"] and "node" in groups["Run a cluster"]
    every_command = subprocess.check_output([BINARY, "__complete", ""], text=True).split()
    assert sorted(sum(groups.values(), [])) == sorted(every_command)
    assert "  drain " in subprocess.check_output([BINARY, "node", "--help"], text=True)


def test_the_reference_of_commands_is_up_to_date():
    assert (
        subprocess.check_output([BINARY, "manual"], text=True) == (ROOT / "docs/reference/flags.md").read_text()
    ), "run ./dev docs"


def test_the_mutants_still_fit_the_source():
    for mutant in MUTANTS:
        assert (ROOT / "src" / mutant.file).read_text().count(mutant.right) == 1, mutant


def test_the_architecture_names_files_that_exist_and_the_layers_that_the_build_checks():
    text = (ROOT / "docs/architecture.md").read_text()
    files = re.findall(r"`([a-z_/]+\.[ch]pp)`", text)
    assert len(files) > 14 and [name for name in files if not (ROOT / "src" / name).exists()] == []
    rows = re.findall(r"^\| ((?:`[a-z/]+/`(?:, )?)+) \|.*\|(.*)\|$", text, re.M)
    documented = {
        folder: set(re.findall(r"[a-z/]+", uses))
        for folders, uses in rows
        for folder in re.findall(r"`(.*?)/`", folders)
    }
    layers = re.findall(r"drover_layer\(([a-z/]+)(?: USES ([a-z/ ]+))?", (ROOT / "src/CMakeLists.txt").read_text())
    assert documented == {folder: set(uses.split()) for folder, uses in layers}
