"""Reading files, and what apply does with them."""

import json

import pytest
import yaml

from helpers import WAIT, config_map, names, only, workload
from lab import ROOT

CLEAN = """\
apiVersion: drover.dev/v1
kind: Workload
metadata:
  name: web
spec:
  replicas: 2
  template:
    containers:
    - name: one
      image: "app:1"
      env:
      - {name: PORT, value: "8080"}
      - {name: ODD, value: "007"}
      - {name: FLAG, value: "no"}
      - {name: RATE, value: "1.10"}
      - name: TEXT
        value: |
          grüß 😀
          dich
    - name: two
      image: "app:1"
"""
MERGED = CLEAN.replace("metadata:", 'x-base: &base {image: "app:1", name: overridden}\nmetadata:').replace(
    '      image: "app:1"', "      <<: *base"
)
GOOD_FIRST = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: good}\n---\n"


def apply_bytes(drover, tmp_path, contents, code=0):
    path = tmp_path / "web.yaml"
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    done = drover.run("apply", "-f", str(path), code=code)
    return (done.stdout + done.stderr).replace(f"{tmp_path}/", "")


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode("utf-16-le"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        MERGED,
        CLEAN.replace('"', ""),
        f"---\n# note\n---\n{CLEAN}...\n",
        json.dumps(yaml.safe_load(CLEAN), indent="\t"),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(CLEAN)]}),
    ],
    ids=["CRLF", "BOM", "PowerShell", "UTF-16BE", "anchors", "unquoted", "empty documents", "JSON", "List"],
)
def test_a_variant_reads_as_the_clean_file_does(simulated, tmp_path, variant):
    assert apply_bytes(simulated, tmp_path, variant) == "workload/web created\n"
    assert simulated.get("workload", "web")["spec"] == yaml.safe_load(CLEAN)["spec"]
    assert apply_bytes(simulated, tmp_path, CLEAN) == "workload/web unchanged\n"


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)


@pytest.mark.parametrize(
    "text, message",
    [
        (
            CLEAN.replace("replicas:", "replcas:"),
            'web.yaml:10:3: unknown field "replcas" in Workload.spec; did you mean "replicas"?',
        ),
        (CLEAN.replace("replicas: 2", "replcas:"), 'web.yaml:10:3: unknown field "replcas"'),
        (
            CLEAN.replace("replicas: 2", "replicas: two"),
            "web.yaml:10:3: Workload.spec.replicas: expected a whole number or auto, not a string",
        ),
        (
            CLEAN.replace('value: "007"', "value: [7]"),
            "web.yaml:17:21: Workload.spec.template.containers[0].env[1].value: expected a string, not a list",
        ),
        (CLEAN.replace("  template:", " template:"), "web.yaml:11:2: broken YAML"),
        (
            CLEAN.replace("  template:", "  replicas: 3\n  template:"),
            'web.yaml:11:3: the key "replicas" already stands on line 10',
        ),
        (
            CLEAN.replace("kind: Workload", "kind: Worklod"),
            'web.yaml:6:1: document.kind: unknown kind "Worklod"; did you mean "Workload"?',
        ),
        (
            CLEAN.replace("name: two", "name: one"),
            "web.yaml:24:7: Workload.spec.template.containers[1].name: another container has this name",
        ),
        (CLEAN + "      docker: {HostConfig: {binds: []}}\n", 'web.yaml:26:29: unknown field "binds"'),
        (
            CLEAN.replace("name: web", "name: web\n  namespace: nowhere"),
            'web.yaml:9:3: Workload.metadata.namespace: the namespace "nowhere" does not exist',
        ),
        (
            CLEAN + "---\n" + CLEAN,
            "web.yaml:30:3: Workload.metadata.name: an earlier document is about the same object",
        ),
        (CLEAN.encode("latin-1", "replace"), "web.yaml:22:13: not text"),
        (
            CLEAN.replace("replicas: 2", "replicas: 100001"),
            "web.yaml:10:3: Workload.spec.replicas: 100001 is outside the limits of 0 to 100000",
        ),
        ("a: " + "[" * 100_000, "web.yaml:5:67: the document nests deeper than the limit of 64 levels"),
        (BOMB, "aliases expand to more than the limit of 200000 values"),
        ("#" * (17 << 20), "web.yaml:1:1: the file is larger than the limit of 16 MiB"),
        (json.dumps(config_map("big", x="x" * (1 << 20))), "web.yaml:5:1: ConfigMap: larger than the limit of 1 MiB"),
    ],
    ids=[
        "misspelt",
        "misspelt and empty",
        "wrong type",
        "wrong type in a list",
        "broken",
        "key twice",
        "kind",
        "rule",
        "docker field",
        "namespace",
        "object twice",
        "Latin-1",
        "replica limit",
        "nesting limit",
        "alias limit",
        "file limit",
        "object limit",
    ],
)
def test_a_bad_document_is_placed_and_explained_and_nothing_is_applied(simulated, tmp_path, text, message):
    contents = GOOD_FIRST.encode() + (text.encode() if isinstance(text, str) else text)
    assert message in apply_bytes(simulated, tmp_path, contents, code=2)
    assert simulated.get("configmaps,workloads") == []


def test_every_fault_of_every_file_is_told_at_once(simulated, tmp_path):
    (tmp_path / "a.yaml").write_text(CLEAN.replace("replicas:", "replcas:").replace("name: two", "nam: two"))
    (tmp_path / "b.json").write_text(json.dumps({**config_map("m"), "dat": {}}))
    lines = simulated.run("apply", "-f", str(tmp_path), code=2).stderr.replace(f"{tmp_path}/", "").splitlines()
    assert [line.split(": ")[0] for line in lines] == ["a.yaml:6:3", "a.yaml:20:7", "b.json:1:82"]


def test_an_unknown_docker_field_is_a_warning_with_its_place(simulated, tmp_path):
    output = apply_bytes(simulated, tmp_path, CLEAN + "      docker: {HostConfig: {ShmSise: 1}}\n")
    assert "web.yaml:22:29: warning:" in output and 'did you mean "ShmSize"?' in output


def test_files_folders_and_standard_input_go_together(simulated, tmp_path):
    (tmp_path / "deep/.hidden").mkdir(parents=True)
    for path, name in [("a.yml", "a"), ("deep/b.json", "b"), ("deep/.hidden/c.yaml", "c"), ("notes.txt", "d")]:
        (tmp_path / path).write_text(json.dumps(config_map(name)))
    simulated.run("apply", "-f", str(tmp_path), "-f", "-", stdin=json.dumps(config_map("e")))
    assert names(simulated.get("configmaps")) == {"a", "b", "e"}
    assert "No such file" in simulated.run("apply", "-f", str(tmp_path / "none.yaml"), code=2).stderr
    assert "no documents" in simulated.run("apply", "-f", "-", stdin="# nothing\n", code=2).stderr


def test_apply_changes_only_what_the_file_says_or_has_stopped_saying(simulated):
    first = workload(floor=1, stop={"timeout": "3s"})
    first["metadata"]["labels"] = {"from": "file"}
    simulated.apply(first)
    simulated.run("scale", "web", "--to", "3")
    simulated.run("label", "workload/web", "by=hand")

    assert simulated.apply(workload(priority=2)).stdout == "workload/web configured\n"
    found = simulated.get("workload", "web")
    assert found["metadata"]["labels"] == {"by": "hand"}
    assert {key: value for key, value in found["spec"].items() if key != "template"} == {"replicas": 3, "priority": 2}


def test_what_get_prints_can_be_applied_again(simulated):
    simulated.run("apply", "-f", "-", "--wait", stdin=CLEAN)
    printed = simulated.run("get", "workloads", "-o", "yaml").stdout
    assert only(yaml.safe_load(printed)["items"])["spec"] == yaml.safe_load(CLEAN)["spec"]
    simulated.run("apply", "-f", "-", stdin=printed)
    assert simulated.get("workload", "web")["metadata"]["generation"] == 1


def test_a_dry_run_prints_the_plan_that_is_then_carried_out(simulated):
    def version():
        return simulated.api("GET", "/api/v1/namespaces").json()["metadata"]["resourceVersion"]

    before = version()
    planned = simulated.apply(workload(replicas=4), flags=["--dry-run"]).stdout
    assert planned == "workload/web created (dry run)\nweb: start 4 replicas on sim-0001 (2), sim-0002, sim-0003\n"
    assert version() == before

    simulated.apply(workload(replicas=4), flags=WAIT)
    present = names(simulated.get("replicas"))
    planned = simulated.apply(workload(replicas=3), flags=["--dry-run"]).stdout
    simulated.apply(workload(replicas=3), flags=WAIT)
    assert f"web: stop {only(list(present - names(simulated.get('replicas'))))} on sim-0001: scaled down" in planned


# The one left out needs GPUs and a job that ends. It has a test of its own.
EXAMPLES = sorted(set((ROOT / "examples").glob("*.yaml")) - {ROOT / "examples/shared-gpus.yaml"})


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_example_applies_cleanly_and_can_be_deleted(simulated, path):
    warnings = simulated.run("apply", "-f", str(path), "--wait").stderr.splitlines()
    assert all("no node runs Drover's proxy" in line for line in warnings)
    assert simulated.get("replicas,services") != []
    simulated.run("delete", "-f", str(path))
    assert simulated.get("workloads,replicas,configmaps,secrets,services") == []
