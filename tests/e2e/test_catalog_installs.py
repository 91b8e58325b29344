"""Installing and managing Stacks, on simulated nodes."""

import json
import os
import pty
import select
import subprocess

import pytest
import yaml

from catalogs import add_catalog, entry, main_of, offers, rendered, variables_of
from helpers import CORPUS, WAIT, names, namespace, needs_corpus, resource, workload, write_files
from lab import ROOT
from lab.drover import BINARY

LOGGER = entry(
    options={
        "log": {"type": "boolean", "default": "no"},
        "logfile": {"when": {"log": "yes"}, "required": True, "description": "Where the log goes"},
        "size": {"choices": ["small", "large"], "default": "small"},
        "key": {"type": "password"},
    },
    dependencies={"db": {"optional": True}},
    env={"FILE": "${{ logfile }}", "SIZE": "${{ size }}", "KEY": "${{ key }}"},
)
DATABASE = entry(options={"data": {"type": "volume"}, "name": {"default": "a", "once": True}})
DATABASE.update(volumes={"/data": "${{ data }}"}, env={"NAME": "${{ name }}"})


@pytest.fixture
def shop(island, tmp_path):
    add_catalog(island, tmp_path / "demo", app=LOGGER, db=DATABASE)
    return island


def test_bad_answers_are_all_named_and_nothing_is_made(shop):
    said = shop.run("install", "app", "--set", "log=yes", "--set", "size=huge", "--set", "kye=1", code=2).stderr
    assert "logfile: it is required" in said and '"huge" is not one of small, large' in said
    assert 'kye: there is no such option; did you mean "key"?' in said
    assert "exists only when log=yes" in shop.run("install", "app", "--set", "logfile=a", code=2).stderr
    assert "it has db" in shop.run("install", "app", "--with", "bd", code=2).stderr
    assert 'did you mean "app"?' in shop.run("install", "demo/apq", code=1).stderr
    shop.run("install", "app", "--dry-run")
    assert shop.get("stacks,workloads,secrets") == []

    shop.apply(workload("app"))
    assert "workload/app exists already" in shop.run("install", "app", code=1).stderr
    assert shop.get("stacks,secrets") == []


def test_a_stack_records_its_answers_and_reconfigures_from_its_own_copy(shop, tmp_path):
    values = write_files(tmp_path, {"values.yaml": "log: yes\nlogfile: 007\nsize: small\ndb: {name: 1.10}"})
    shop.run("install", "app", "-f", values, "--set", "size=large", "--with", "db", *WAIT)
    spec = shop.get("stack", "app")["spec"]
    assert (spec["entry"], spec["version"], spec["with"]) == ("demo/app", "1.0.0", ["db"])
    assert spec["answers"] == {"log": "yes", "logfile": "007", "size": "large", "db.name": "1.10"}
    passwords = shop.get("secret", "app.passwords")["data"]

    shop.run("catalog", "remove", "demo")
    assert "cannot be changed" in shop.run("reconfigure", "app", "--set", "db.name=b", code=2).stderr
    assert "its answer is forgotten" in shop.run("reconfigure", "app", "--set", "log=no", "--unset", "size").stderr
    seen = variables_of(shop.get("workload", "app"))
    assert "FILE" not in seen and (seen["SIZE"], seen["DB_HOST"], seen["DB_PORT"]) == ("small", "app-db", "80")
    assert "volume/app-db-data is kept" in shop.run("reconfigure", "app", "--without", "db").stdout
    assert shop.get("secret", "app.passwords")["data"] == passwords
    assert "there is no catalog" in shop.run("upgrade", "app", code=1).stderr


def test_a_volume_is_looked_up_or_made(shop):
    shop.apply(resource("Volume", "old"))
    for name, volume in (("a", "old"), ("b", "new")):
        shop.run("install", "db", "--name", name, "--set", f"data={volume}", *WAIT)
    assert names(shop.get("volumes")) == {"old", "new"}
    for name in "ab":
        shop.run("uninstall", name, "--data")
    assert names(shop.get("volumes")) == {"old"}


def test_data_keeps_its_passwords_and_is_destroyed_only_if_it_is_the_stacks_alone(island):
    for name in "ab":
        island.run("install", "redis", "--name", name, "--set", "volume=shared", *WAIT)
    island.run("stop", "b")
    assert "since workload/b mounts it" in island.run("uninstall", "a", "--data").stdout
    island.run("uninstall", "b")
    assert names(island.get("volumes,secrets")) == {"shared", "a.passwords", "b.passwords"}
    assert "was left by the entry" in island.run("install", "postgres", "--name", "a", code=1).stderr
    island.run("uninstall", "a", "--data")
    assert names(island.get("volumes,secrets")) == {"b.passwords"}


def test_what_is_set_once_lasts_as_long_as_the_data(island):
    island.run("install", "postgres", "--set", "user=bob", *WAIT)
    island.run("uninstall", "postgres")
    assert "cannot be changed" in island.run("install", "postgres", "--set", "user=eve", code=2).stderr
    island.run("install", "postgres")
    assert variables_of(island.get("workload", "postgres"))["POSTGRES_USER"] == "bob"


def test_an_upgrade_is_one_change_so_a_killed_client_leaves_nothing_to_repair(shop, tmp_path):
    shop.run("install", "app", *WAIT)
    passwords = shop.get("secret", "app.passwords")["data"]
    for lines in range(8):
        version = f"2.{lines}.0"
        write_files(tmp_path, {"demo/app.yaml": {**LOGGER, "version": version, "args": [version]}})
        shop.run("catalog", "refresh")
        command = [BINARY, "upgrade", "app", *WAIT]
        with subprocess.Popen(command, env=shop.environment, stdout=subprocess.PIPE) as client:
            for _ in range(lines):
                client.stdout.readline()
            client.kill()
        shop.run("upgrade", "app")
        assert shop.get("stack", "app")["spec"]["version"] == version
        assert main_of(shop.get("workload", "app"))["args"] == [version]
    assert shop.get("secret", "app.passwords")["data"] == passwords


def test_an_upgrade_does_only_what_was_shown(shop, tmp_path):
    shop.run("install", "app", "--with", "db")
    write_files(tmp_path, {"demo/db.yaml": {**DATABASE, "version": "1.1.0", "image": "other"}})
    shop.run("catalog", "refresh")
    assert "db:1.1.0" in shop.run("get", "stacks").stdout
    shown = shop.run("upgrade", "app", "--dry-run", "--set", "key=sesame").stdout
    assert "spec.template.containers[db].image" in shown and "(hidden)" in shown and "sesame" not in shown
    reply = shop.api("POST", "/apis/drover.dev/v1/namespaces/default/stacks/app/upgrade", {"digest": "stale"})
    assert reply.status == 409 and main_of(shop.get("workload", "app-db"))["image"] != "other"


def test_it_asks_on_a_terminal(shop):
    near, far = pty.openpty()
    command = ["setsid", "--ctty", "--wait", BINARY, "install", "app", "--set", "size=large"]
    with subprocess.Popen(command, env=shop.environment, stdin=far, stdout=far, stderr=far) as client:
        os.close(far)
        for prompt, answer in (
            ("With db? [y/N] ", "n"),
            ("log (yes or no) [no]: ", "maybe"),
            ("neither yes nor no\r\nlog (yes or no) [no]: ", "yes"),
            ("# Where the log goes\r\nlogfile: ", ""),
            ("it is required\r\n# Where the log goes\r\nlogfile: ", "/a b"),
            ("key [generated or kept]: ", "sesame"),
        ):
            seen = ""
            while not seen.endswith(prompt):
                assert select.select([near], [], [], 30)[0] or client.kill(), seen
                seen += os.read(near, 1000).decode()
            os.write(near, answer.encode() + b"\n")
        assert "sesame" not in os.read(near, 1000).decode()
    os.close(near)
    assert client.returncode == 0
    assert shop.get("stack", "app")["spec"]["answers"] == {"log": "yes", "logfile": "/a b", "size": "large"}


def test_files_do_not_take_over_an_installed_stack(shop):
    shop.run("install", "app")
    assert "installed from a catalog" in shop.apply(workload("x"), flags=["--stack", "app"], code=1).stderr
    assert "stays in stack/app" in shop.apply(workload("app"), flags=["--stack", "mine"]).stderr
    shop.apply(workload("y"), flags=["--stack", "plain"])
    assert "applied from files" in shop.run("upgrade", "plain", code=1).stderr
    shop.run("stop", "plain")
    assert "drover start plain" in shop.run("why", "y").stdout


def test_a_compose_body_runs_in_two_namespaces(island, tmp_path):
    body = "services: {web: {image: x, command: 'say ${{ text }}', volumes: ['./page:/page:ro', 'data:/data']}}"
    write_files(tmp_path, {"site/compose.yaml": body + "\nvolumes: {data: }", "site/page": "hi"})
    site = {"version": 1, "body": "compose.yaml", "files": "page", "options": {"text": "it's $HOME"}}
    add_catalog(island, tmp_path, **{"site/entry": site})
    island.apply(namespace("lab"))
    for flags in ([], ["-n", "lab"]):
        island.run("install", "site", *flags, *WAIT)
    assert main_of(island.get("workload", "lab-site-web", "-n", "lab"))["args"] == ["say", "it's $HOME"]


def test_an_image_that_cannot_be_looked_up_is_a_warning(island, tmp_path):
    add_catalog(island, tmp_path, a={"version": 1, "image": "127.0.0.1:1/a"})
    assert "are not known, since no node has it" in island.run("install", "a").stderr


def test_check_names_each_fault_with_its_place(island, tmp_path):
    files = {"a.yaml": "version: 1\nimage: x\nenv:\n  A: ${{ nope }}\n", "good.yaml": entry()}
    write_files(tmp_path, {**files, "b.yaml": entry(dependencies="c"), "c.yaml": entry(dependencies="b")})
    said = island.run("catalog", "check", str(tmp_path), code=2).stderr
    assert 'a.yaml:4:6: "nope" is no option' in said and "this/b -> this/c -> this/b" in said
    assert island.run("catalog", "check", str(tmp_path / "good.yaml")).stdout == "good 1.0.0 is good\n"
    island.run("catalog", "publish", str(tmp_path), code=2)
    assert not (tmp_path / "index.json").exists()


def test_further_mounts_and_variables_join_those_of_the_short_form(island, tmp_path):
    more = {"env": [{"name": "B", "value": "2"}], "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}]}
    scratch = {"template": {"volumes": [{"name": "scratch", "emptyDir": {}}]}}
    add_catalog(
        island, tmp_path, app=entry(volumes=["/data"], env={"A": "1", "B": "1"}, container=more, workload=scratch)
    )
    made = rendered(island, "app")["Workload/app"]
    assert variables_of(made) == {"A": "1", "B": "2"}
    assert [mount["mountPath"] for mount in main_of(made)["volumeMounts"]] == ["/data", "/scratch"]
    assert [volume["name"] for volume in made["spec"]["template"]["volumes"]] == ["data", "scratch"]


def test_the_starter_and_the_example_are_faultless(island):
    for folder in ("src/catalog/starter", "examples/catalog"):
        island.run("catalog", "check", str(ROOT / folder), "--strict")
    assert "starter/postgres" in island.run("catalog", "search", "SQL").stdout
    assert "with --with redis" in island.run("catalog", "show", "gitea").stdout
    for name in ("gitea", "miniflux", "nextcloud"):
        assert "Its passwords are in" in island.run("install", name, "--set", f"host={name}.test", *WAIT).stdout
    assert "http://gitea.test/" in island.run("get", "stacks").stdout


def test_every_entry_of_the_starter_is_accepted_and_has_no_route_unless_it_is_given_a_host(island):
    island.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "drover-metrics"}})
    answers = {"vllm": "model=a/b", "prometheus": "servers=a:1", "grafana": "prometheus.servers=a:1,b:1"}
    files = sorted((ROOT / "src/catalog/starter").iterdir())
    for name in (file.stem for file in files):
        island.run("install", name, *(["--set", answers[name]] if name in answers else []))
    assert len(island.get("stacks")) == len(files) == 20
    assert not any(service["spec"].get("routes") for service in island.get("services"))


@needs_corpus
def test_every_nds_spec_renders_with_its_dependencies(island):
    folder = CORPUS / "nds"
    specs = [spec for file in folder.rglob("*.json") if "key" in (spec := json.loads(file.read_text()))]
    assert island.run("catalog", "add", "nds", str(folder)).stderr == ""
    assert set(offers(island)) == {spec["key"] for spec in specs} and len(specs) > 60
    for spec in specs:
        needs = spec.get("depends") or []
        chosen = [word for need in needs if not need.get("required") for word in ("--with", need["key"])]
        made = rendered(island, f"nds/{spec['key']}", "--name", "s", *chosen)
        assert main_of(made["Workload/s"])["image"] == f"{spec['image']['name']}:{spec['image']['tags'][0]}"
        assert names({"metadata": need} for need in made["Workload/s"]["spec"].get("dependsOn", [])) == {
            f"s-{need['key']}" for need in needs
        }
        assert "_TCP_ADDR)" not in yaml.dump(made)
