"""Deploying from git."""

import hashlib
import hmac
import json
import re

import pytest

from helpers import (
    IMAGE,
    WAIT,
    config_map,
    container,
    messages,
    names,
    namespace,
    on_both_runtimes,
    only,
    resource,
    scale,
    shell,
    wait_until_settled,
    with_volume,
    workload,
    write_files,
)
from lab import forge
from lab.publishing import Repository
from lab.waiting import wait_for

OFTEN = ["--interval", "1s"]
COMPOSE = f"""
services:
  site:
    image: {IMAGE}
    command: [sh, -c, 'trap exit TERM; sleep 9999 & wait']
    environment: {{GREETING: "${{GREETING:-none}}"}}
    volumes: ["./index.html:/www/index.html:ro", "./data:/data"]
"""


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


def push(repository, files):
    """A file whose contents are None is removed. Gives the commit."""
    for name in [name for name, contents in files.items() if contents is None]:
        (repository.work / name).unlink()
    write_files(repository.work, {"README.md": "x", **{name: text for name, text in files.items() if text is not None}})
    repository.push()
    return repository.git("rev-parse", "HEAD").strip()


def local(repository):
    return f"file://{repository.bare}"


def wait_for_status(server, *flags, **wanted):
    def has_it():
        status = server.get("sync", "app", *flags)["status"]
        return wanted.items() <= status.items() and status

    return wait_for(has_it, f"the Sync to have {wanted}")


def secret(name, values):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values}


def as_project(server, **quota):
    """Runs commands with a token for the namespace `shop`."""
    server.apply(namespace("shop"))
    server.apply(resource("Quota", "shop", **quota), flags=["-n", "shop"])
    token = server.token("project", "--namespace", "shop")

    def run(*words, **options):
        server.environment["DROVER_TOKEN"] = token
        try:
            return server.run(*words, "-n", "shop", **options)
        finally:
            del server.environment["DROVER_TOKEN"]

    return run


@on_both_runtimes
def test_it_follows_a_compose_project_and_records_each_commit(drover, repository):
    first = push(repository, {"site/compose.yaml": COMPOSE, "site/index.html": "one"})
    drover.apply(secret("settings", {"GREETING": "hello"}))
    words = ["--path", "site", "--variables-from", "settings", *OFTEN, *WAIT]
    assert first[:7] in drover.run("sync", "add", "app", local(repository), *words).stdout
    name = only(drover.get("workloads"))["metadata"]["name"]
    assert shell(drover, name, "echo kept >/data/file; cat /www/index.html; echo $GREETING") == "onehello\n"

    second = push(repository, {"site/index.html": "two"})
    wait_for_status(drover, commit=second, phase="Synced")
    drover.run("rollout", "status", name)
    assert shell(drover, name, "cat /www/index.html /data/file") == "twokept\n"
    assert drover.get("stack", "app")["spec"]["commit"] == second
    assert re.search(f"{first[:7]}\\n.*{second[:7]}\\n", drover.run("rollout", "history", name).stdout)

    assert "runs on" in drover.run("sync", "remove", "app").stdout
    assert drover.containers() and not drover.get("syncs")


def test_it_prunes_all_but_data(drover, repository):
    files = {"db.yaml": with_volume(), "data.yaml": resource("Volume", "data"), "old.yaml": config_map("old")}
    push(repository, {**files, "web.yaml": workload()})
    drover.run("sync", "add", "app", local(repository), *OFTEN, *WAIT)
    wait_for_status(drover, commit=push(repository, dict.fromkeys(files)))
    wait_for(lambda: names(drover.get("workloads")) == {"web"}, "db to go")
    assert not drover.get("configmaps") and names(drover.get("volumes")) == {"data"}


def test_a_commit_that_was_rolled_back_is_not_tried_again(drover, repository):
    push(repository, {"web.yaml": workload()})
    drover.run("sync", "add", "app", local(repository), "--self-heal", *OFTEN, *WAIT)
    broken = workload(containers=[{"name": "main", "image": IMAGE, "command": ["false"]}], rollout={"deadline": "8s"})
    bad = push(repository, {"web.yaml": broken})
    assert f"has gone back from {bad[:7]}" in wait_for_status(drover, phase="RolledBack")["message"]
    wait_until_settled(drover, "web", 1)

    generation = drover.get("workload", "web")["metadata"]["generation"]
    drover.stop()
    drover.start()
    assert "push a new commit" in drover.run("sync", "now", "app", code=1).stderr
    assert drover.get("workload", "web")["metadata"]["generation"] == generation
    wait_for_status(drover, phase="Synced", commit=push(repository, {"web.yaml": workload(replicas=2)}))
    wait_until_settled(drover, "web", 2)


@pytest.mark.parametrize(
    "files, words",
    [
        ({"b.yaml": workload("b", replcas=1)}, "b.yaml:1:"),
        ({"b.yaml": "a: b: c"}, "b.yaml:1:"),
        ({"web.yaml": None}, "has no .yaml"),
        ({"compose.yaml": "services: {a: {build: .}}"}, "a Sync builds nothing"),
        ({"compose.yaml": "services: {a: {image: x, volumes: [./web.yaml:/w]}}"}, "a Sync fills no Volume"),
    ],
)
def test_a_bad_commit_changes_nothing_and_says_why(simulated, repository, files, words):
    good = push(repository, {"web.yaml": workload()})
    simulated.run("sync", "add", "app", local(repository), *OFTEN, *WAIT)
    bad = push(repository, {"web.yaml": workload(replicas=5), **files})

    status = wait_for_status(simulated, phase="Failed")
    assert f"{bad[:7]} was not applied" in status["message"] and words in status["message"]
    assert words in simulated.run("sync", "list").stdout and "SyncFailed" in messages(simulated, "sync/app")
    assert status["commit"] == good and only(simulated.get("workloads"))["metadata"]["generation"] == 1


def test_a_commit_that_cannot_be_fetched_is_named_and_tried_again(simulated, repository):
    good = push(repository, {"web.yaml": workload()})
    simulated.run("sync", "add", "app", local(repository), *OFTEN, *WAIT)
    simulated.run("sync", "pause", "app")
    latest = push(repository, {"web.yaml": workload(replicas=2)})
    blob = repository.git("rev-parse", "HEAD:web.yaml").strip()
    stored = repository.bare / "objects" / blob[:2] / blob[2:]
    stored.rename(repository.work / "aside")
    simulated.attempt("sync", "resume", "app")

    wait_for_status(simulated, phase="Failed", commit=good, head=latest)
    (repository.work / "aside").rename(stored)
    wait_for_status(simulated, phase="Synced", commit=latest)


def test_drift_is_shown_and_now_undoes_it(simulated, repository):
    push(repository, {"web.yaml": workload(replicas=2), "settings.yaml": config_map("settings", a="1")})
    simulated.run("sync", "add", "app", local(repository), *OFTEN, *WAIT)
    scale(simulated, "web --to 4")
    simulated.run("delete", "configmap", "settings")
    wait_for_status(simulated, drift=["configmap/settings is missing", "workload/web differs in spec.replicas"])
    assert "Drifted" in simulated.run("sync", "list").stdout

    simulated.run("sync", "now", "app", *WAIT)
    assert simulated.get("workload", "web")["spec"]["replicas"] == 2 and simulated.get("configmap", "settings")
    simulated.run("patch", "sync", "app", "-p", '{"spec": {"selfHeal": true}}')
    scale(simulated, "web --to 4")
    wait_for(lambda: simulated.get("workload", "web")["spec"]["replicas"] == 2, "the drift to be undone")


def test_a_paused_sync_leaves_the_stack_alone(simulated, repository):
    first = push(repository, {"web.yaml": workload()})
    simulated.run("sync", "add", "app", local(repository), *OFTEN)
    simulated.run("sync", "pause", "app")
    second = push(repository, {"web.yaml": workload(replicas=2)})
    assert "is paused" in simulated.run("sync", "now", "app", code=1).stderr
    simulated.run("sync", "add", "witness", local(repository), "--path", "none", code=1)
    assert simulated.get("stack", "app")["spec"]["commit"] == first and "Paused" in simulated.run("get", "syncs").stdout
    simulated.run("sync", "resume", "app")
    wait_for_status(simulated, commit=second)


def test_only_a_signed_webhook_makes_it_look(simulated, repository):
    push(repository, {"web.yaml": workload()})
    said = simulated.run("sync", "add", "app", local(repository), "--webhook", "--interval", "1h").stdout
    key, path = re.search(r"secret: (\w+)", said)[1], re.search(r"SERVER(\S+)", said)[1]
    body = json.dumps({"ref": "refs/heads/main"}).encode()

    def signed_with(word):
        return {"X-Hub-Signature-256": "sha256=" + hmac.new(word.encode(), body, hashlib.sha256).hexdigest()}

    for headers in ({}, signed_with("other"), {"X-Gitlab-Token": ""}):
        assert simulated.api("POST", path, body, headers).status == 401
    for count, headers in enumerate((signed_with(key), {"X-Gitlab-Token": key}), 2):
        commit = push(repository, {"web.yaml": workload(replicas=count)})
        assert simulated.api("POST", path, body, headers).status == 202
        wait_for_status(simulated, commit=commit)
    simulated.run("sync", "remove", "app")
    assert not simulated.get("secrets")


def test_it_follows_a_branch_a_tag_or_one_commit(simulated, repository):
    first = push(repository, {"a.yaml": config_map("a")})
    repository.git("tag", "--annotate", "--message=release", "v1")
    repository.git("push", str(repository.bare), "v1", "HEAD:refs/heads/old/main")
    second = push(repository, {"a.yaml": config_map("a", key="value")})
    for ref, commit in {"main": second, "v1": first, first: first}.items():
        assert commit[:7] in simulated.run("sync", "add", "app", local(repository), "--ref", ref).stdout
        simulated.run("sync", "remove", "app")
    assert 'no branch or tag "v2"' in simulated.run("sync", "add", "app", local(repository), "--ref=v2", code=1).stderr
    assert not simulated.get("syncs")


def test_it_does_not_prune_a_stack_that_merely_has_its_name(simulated, repository):
    push(repository, {"a.yaml": config_map("a")})
    simulated.apply(workload(), flags=["--stack", "app"])
    assert "lacks: workload/web" in simulated.run("sync", "add", "app", local(repository), code=1).stderr
    assert simulated.get("workloads") and not simulated.get("configmaps")


def test_nothing_outside_the_checkout_is_read(simulated, repository, tmp_path):
    private = tmp_path / "private.env"
    private.write_text("PASSWORD=hunter2\n")
    (repository.work / "outside.env").symlink_to(private)
    (repository.work / "inside.env").symlink_to("real.env")
    simulated.stop()
    simulated.environment["OF_THE_SERVER"] = "hunter2"
    simulated.start()

    def add_with(env_file, code):
        service = {"image": "x", "env_file": [env_file], "environment": {"OTHER": "${OF_THE_SERVER:-unset}"}}
        push(repository, {"compose.yaml": {"services": {"a": service}}, "real.env": "PASSWORD=own"})
        return simulated.run("sync", "add", "app", local(repository), code=code).stderr

    for path in (str(private), "../" * 9 + str(private), "outside.env", "../git/config"):
        assert "the repository has no file" in add_with(path, code=1)
    add_with("inside.env", code=0)
    stored = json.dumps(simulated.get("workloads"))
    assert "own" in stored and "unset" in stored and "hunter2" not in stored


@pytest.mark.parametrize("serve", [forge.over_https, forge.over_ssh])
def test_a_project_deploys_from_a_private_repository(island, repository, serve):
    commit = push(repository, {"web.yaml": workload()})
    run = as_project(island, allow={"hostAddresses": True})
    with serve(island.host, repository) as (url, login):
        run("sync", "add", "app", url, code=1)
        for lacking in login:
            others = {
                key: text.replace("AAAA", "BBBB") + "x" if key == lacking else text for key, text in login.items()
            }
            if lacking != "ca.crt":
                run("apply", "-f", "-", stdin=json.dumps(secret("login", others)))
                run("sync", "add", "app", url, "--secret", "login", code=1)
        run("apply", "-f", "-", stdin=json.dumps(secret("login", login)))
        assert commit[:7] in run("sync", "add", "app", url, "--secret", "login", *WAIT).stdout

        island.apply(resource("Quota", "shop"), flags=["-n", "shop"])
        assert "the server's loopback" in run("sync", "now", "app", code=1).stderr


def test_https_needs_a_certificate_that_is_trusted(island, repository):
    push(repository, {"web.yaml": workload()})
    with forge.over_https(island.host, repository) as (url, login):
        island.apply(secret("login", {"username": login["username"], "password": login["password"]}))
        assert "certificate" in island.run("sync", "add", "app", url, "--secret", "login", code=1).stderr
        island.apply(secret("login", {"ca.crt": login["ca.crt"]}))
        assert "asks for a login" in island.run("sync", "add", "app", url, "--secret", "login", code=1).stderr


def test_it_has_only_its_authors_rights(island, repository):
    push(repository, {"web.yaml": workload()})
    run = as_project(island, allow={"hostAddresses": True})
    assert "not reached by http" in run("sync", "add", "app", local(repository), code=1).stderr
    with forge.over_https(island.host, repository) as (url, login):
        run("apply", "-f", "-", stdin=json.dumps(secret("login", login)))
        run("sync", "add", "app", url, "--secret", "login")
        # An admin's edit does not make it the admin's.
        island.run("patch", "sync", "app", "-n", "shop", "-p", '{"spec": {"ref": "main"}}')

        elsewhere = {**config_map("a"), "metadata": {"name": "a", "namespace": "default"}}
        privileged = workload(containers=[container(docker={"HostConfig": {"Privileged": True}})])
        for document, words in [(elsewhere, "outside the namespace shop"), (privileged, "Privileged")]:
            push(repository, {"web.yaml": document})
            assert words in island.run("sync", "now", "app", "-n", "shop", code=1).stderr

        commit = push(repository, {"web.yaml": workload(replicas=2)})
        island.run("delete", "token", island.get("sync", "app", "-n", "shop")["status"]["author"]["token"])
        assert "--take-over" in island.run("sync", "now", "app", "-n", "shop", code=1).stderr
        island.run("sync", "resume", "app", "-n", "shop", "--take-over")
        wait_for_status(island, "-n", "shop", commit=commit)
        # The Secret now steers an admin's rights.
        other = as_project(island)
        assert "an admin's sync/app" in other("apply", "-f", "-", stdin=json.dumps(secret("login", {})), code=1).stderr
