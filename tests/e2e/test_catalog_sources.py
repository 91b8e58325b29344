"""Where catalogs come from, and which of them are trusted."""

import hashlib
import json
import os
import shutil

import pytest

from catalogs import add_catalog, entry, offers
from helpers import namespace, resource, write_files
from lab.publishing import Key, Repository, web_server
from lab.waiting import wait_for

WEB = "http://127.0.0.1:8000"


def refusal(island):
    return island.run("catalog", "refresh", "demo", code=1).stderr


def test_a_folder_is_followed_and_a_broken_entry_hides_no_other(island, tmp_path):
    write_files(tmp_path, {"bad.yaml": "version: [", "odd.yaml": entry(imgae="x"), "ci.yaml": {"jobs": []}})
    said = add_catalog(island, tmp_path, "--interval", "1s", a=entry())
    assert "1 entry" in said.stdout and "bad.yaml:" in said.stderr and 'did you mean "image"?' in said.stderr
    assert "odd.yaml:1:" in island.run("install", "demo/odd", code=1).stderr

    write_files(tmp_path, {"a.yaml": entry("2.0.0", dependencies=["gone"]), "bad.yaml": entry()})
    wait_for(lambda: offers(island) == {"a": "1.0.0", "bad": "1.0.0"}, "the mended entry, and the last good copy")
    assert "demo/a depends on demo/gone" in island.run("catalog", "list").stderr
    (tmp_path / "a.yaml").unlink()
    wait_for(lambda: offers(island) == {"bad": "1.0.0"}, "the entry to go")

    shutil.rmtree(tmp_path)
    island.stop()
    island.start()
    assert "cannot read" in refusal(island) and "Stale" in island.run("get", "catalogs").stdout
    island.run("install", "bad")
    island.run("catalog", "remove", "demo")
    assert island.get("catalogs,catalogentries") == [] and island.get("stack", "bad")


def test_a_source_that_fails_is_not_added(island, tmp_path):
    for source, words in ((WEB, "cannot fetch"), (f"{tmp_path}/no.git", "git failed"), (str(tmp_path), "no entry")):
        said = island.run("catalog", "add", "demo", source, code=1).stderr
        assert words in said and "it was not added" in said
    for source in ("ext::sh -c id", "https://me:pass@127.0.0.1/a", "nowhere"):
        assert "spec.source" in island.run("catalog", "add", "demo", source, code=2).stderr
    assert "built-in" in island.run("catalog", "add", "starter", str(tmp_path), code=2).stderr
    assert island.get("catalogs") == []


@pytest.mark.parametrize("path", ["work", "work/index.json", "catalog.git"])
def test_a_private_index_or_repository_is_read_with_a_secret(island, tmp_path, path):
    repository = Repository(tmp_path)
    write_files(repository.work, {"odd name/entry.yaml": entry(name="a")})
    island.run("catalog", "publish", str(repository.work), "--no-pin")
    repository.push()
    with web_server(island.inside, tmp_path, "reader:sesame"):
        island.run("catalog", "add", "demo", f"{WEB}/{path}", code=1)
        island.run("secret", "set", "login", "username=reader", "password=sesame")
        island.run("catalog", "add", "demo", f"{WEB}/{path}", "--secret", "login")
        write_files(repository.work, {"b.yaml": entry()})
        island.run("catalog", "publish", str(repository.work), "--no-pin")
        repository.push()
        island.run("catalog", "refresh")
    assert offers(island) == {"a": "1.0.0", "b": "1.0.0"} and "sesame" not in refusal(island) + island.log()


def test_a_branch_and_a_folder_are_read_over_ssh_and_links_are_not_followed(island, tmp_path):
    repository = Repository(tmp_path)
    repository.git("checkout", "-b", "next")
    outside = write_files(tmp_path, {"outside.yaml": entry()})
    write_files(repository.work, {"entries/a.yaml": entry(), "b.yaml": entry()})
    (repository.work / "entries/link.yaml").symlink_to(outside)
    repository.push()
    # It stands in for ssh, and lets in only the Secret's key.
    script = 'for word; do [ "$last" = -i ] && key=$word; last=$word; done; grep -q sesame "$key" && sh -c "$last"'
    os.chmod(write_files(tmp_path, {"bin/ssh": f"#!/bin/sh\n{script}\n"}), 0o755)
    island.stop()
    island.environment["PATH"] = f"{tmp_path}/bin:{island.environment['PATH']}"
    island.start()
    island.run("secret", "set", "login", "ssh-privatekey=sesame")
    add = ["catalog", "add", "demo", f"ssh://127.0.0.1{repository.bare}", "--secret", "login", "--path", "entries"]
    assert "name a branch with --ref" in island.run(*add, code=1).stderr
    island.run(*add, "--ref", "next")
    assert offers(island) == {"a": "1.0.0"}


def test_a_signed_index_is_minisigns_and_nothing_else_gets_past_it(island, tmp_path):
    key, stranger, folder = Key(tmp_path), Key(tmp_path, "stranger"), tmp_path / "catalog"
    index = folder / "index.json"
    write_files(folder, {"a.yaml": entry()})
    island.run("catalog", "publish", str(folder), "--no-pin")
    assert "unsigned" in island.run("catalog", "add", "demo", str(folder), "--key", key.public, code=1).stderr
    island.run("catalog", "publish", str(folder), "--no-pin", "--key", key.secret)
    key.verify(index)
    island.run("catalog", "add", "demo", str(folder), "--key", key.public)
    old = shutil.copytree(folder, tmp_path / "old")

    write_files(folder, {"a.yaml": entry("2.0.0")})
    assert "a.yaml was altered" in refusal(island)
    assert "no longer holds" in island.run("catalog", "publish", str(folder), "--no-pin").stderr
    assert "does not match its signature" in refusal(island)
    stranger.sign(index)
    assert "which is not trusted" in refusal(island) and offers(island) == {"a": "1.0.0"}
    for flags in ([], ["-l"]):
        key.sign(index, *flags)
        write_files(folder, {"b.yaml": entry()})
        assert "b.yaml: it is unsigned" in island.run("catalog", "refresh", "demo").stderr
        assert offers(island) == {"a": "2.0.0"}

    shutil.copytree(old, folder, dirs_exist_ok=True)
    island.stop()
    island.start()
    assert "rolled back" in refusal(island)
    index.unlink()
    key.sign(folder / "a.yaml")
    assert "unsigned" in refusal(island) and offers(island) == {"a": "2.0.0"}


def test_a_key_with_a_password_signs(island, tmp_path):
    key = Key(tmp_path, password="open sesame")
    write_files(tmp_path, {"a.yaml": entry()})
    publish = ["catalog", "publish", str(tmp_path), "--no-pin", "--key", key.secret]
    assert "password is wrong" in island.run(*publish, stdin="other\n", code=2).stderr
    assert not (tmp_path / "index.json").exists()
    island.run(*publish, stdin="open sesame\n")
    key.verify(tmp_path / "index.json")
    assert "but the secret one" in island.run("catalog", "check", str(tmp_path), "--key", key.secret, code=2).stderr


def test_an_entry_is_signed_by_itself(island, tmp_path):
    key = Key(tmp_path)

    def sign(version, time):
        write_files(tmp_path, {"a.yaml": entry(version, name="a")})
        key.sign(tmp_path / "a.yaml", "-t", f"timestamp:{time}")

    def problems():
        return island.run("catalog", "refresh", "demo").stderr

    sign("2.0.0", 200)
    assert "b.yaml: it is unsigned" in add_catalog(island, tmp_path, "--key", key.public, b=entry(name="b")).stderr
    sign("2.0.0", 100)
    assert "a later signature has been seen" in problems()
    sign("1.9.0", 200)
    assert "rolled back from 2.0.0 to 1.9.0" in problems()
    write_files(tmp_path, {"a.yaml": entry("3.0.0", name="a")})
    assert "was altered" in problems() and offers(island) == {"a": "2.0.0"}
    sign("10.0.0", 300)
    assert "a.yaml" not in problems() and offers(island) == {"a": "10.0.0"}


def test_an_entry_that_is_signed_by_itself_vouches_for_its_files_and_cannot_come_back_older(island, tmp_path):
    key, body = Key(tmp_path), "services: {web: {image: x}}"

    def publish(version, checksum):
        fields = {"name": "a", "version": version, "body": "compose.yaml", "sha256": {"compose.yaml": checksum}}
        write_files(tmp_path, {"a/entry.yaml": fields, "a/compose.yaml": body})
        key.sign(tmp_path / "a/entry.yaml", "-t", "no time")

    checksum = hashlib.sha256(body.encode()).hexdigest()
    publish("2", checksum)
    add_catalog(island, tmp_path, "--key", key.public, z=entry(files=["a"]))
    publish("3", "0")
    assert "compose.yaml was altered" in island.run("catalog", "refresh").stderr and offers(island) == {"a": "2"}
    (tmp_path / "a/entry.yaml").unlink()
    island.run("catalog", "refresh")
    publish("1", checksum)
    assert "rolled back from 2 to 1" in island.run("catalog", "refresh").stderr and offers(island) == {}


def test_a_repositorys_attributes_do_not_alter_what_was_signed(island, tmp_path):
    key, repository = Key(tmp_path), Repository(tmp_path)
    write_files(repository.work, {"a.yaml": "version: 1\nimage: x\n", ".gitattributes": "*.yaml text eol=crlf"})
    island.run("catalog", "publish", str(repository.work), "--no-pin", "--key", key.secret)
    repository.push()
    assert "1 entry" in island.run("catalog", "add", "demo", str(repository.bare), "--key", key.public).stdout


def test_a_file_that_is_missing_or_too_large_is_told_of_and_hides_no_other(island, tmp_path):
    write_files(tmp_path, {"a.yaml": entry(), "b.yaml": entry()})
    island.run("catalog", "publish", str(tmp_path), "--no-pin")
    (tmp_path / "a.yaml").unlink()
    with web_server(island.inside, tmp_path):
        assert "answered 404" in island.run("catalog", "add", "demo", WEB).stderr and offers(island) == {"b": "1.0.0"}
    write_files(tmp_path, {"c.yaml": entry(files="site"), "site/big": "x" * 300_000})
    assert "larger than the limit" in island.run("catalog", "check", str(tmp_path), code=2).stderr


def test_setting_a_key_withdraws_what_was_unsigned(island, tmp_path):
    add_catalog(island, tmp_path, a=entry())
    key = open(Key(tmp_path).public).read().split()[-1]
    island.apply(resource("Catalog", "demo", source=str(tmp_path), shared=True, keys=[key]))
    assert offers(island) == {} and "unsigned" in refusal(island) and island.get("catalogentries") == []


def test_a_project_has_the_shared_catalogs_and_its_own_from_the_web(island, tmp_path):
    island.apply(namespace("lab"), namespace("other"))
    privileged = entry(container={"docker": {"HostConfig": {"Privileged": True}}})
    add_catalog(island, tmp_path / "all", a=entry(), root=privileged)
    add_catalog(island, tmp_path / "theirs", "-n", "other", name="theirs", b=entry())
    write_files(tmp_path, {"own/c.yaml": entry()})
    island.run("catalog", "publish", str(tmp_path / "own"), "--no-pin")
    assert "reaches beyond an ordinary container" in island.run("install", "root").stderr

    lab, default = (island.token("project", "-n", name) for name in ("lab", "default"))
    island.apply(resource("Quota", "lab", allow={"hostAddresses": True}), flags=["-n", "lab"])
    island.environment["DROVER_TOKEN"] = lab
    with web_server(island.inside, tmp_path):
        assert "for the namespace lab" in island.run("catalog", "add", "own", f"{WEB}/own", "-n", "lab").stdout
    assert set(offers(island, "-n", "lab")) == {"a", "root", "c"}
    island.run("install", "a", "-n", "lab")
    assert "Privileged" in island.run("install", "root", "-n", "lab", code=1).stderr
    assert "may not" in island.run("catalog", "add", "local", str(tmp_path), "-n", "lab", code=1).stderr
    assert "may not" in island.run("catalog", "search", "-n", "other", code=1).stderr

    # The shared catalog lies in this one's namespace.
    island.environment["DROVER_TOKEN"] = default
    assert "may not" in island.apply(resource("Catalog", "demo", source=WEB, shared=False), code=1).stderr
    for words in ("catalog remove demo", "delete catalogentry demo.a", "label catalog/demo a=b"):
        assert "may not" in island.run(*words.split(), code=1).stderr
    assert json.loads(island.run("catalog", "show", "a", "-ojson").stdout)["catalog"] == "demo"
