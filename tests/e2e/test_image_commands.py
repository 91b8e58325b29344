"""`drover image` on both runtimes, and what the native one makes of registries and of layers."""

import gzip
import json
import os
import tarfile

import pytest

from helpers import WAIT, container, on_both_runtimes, on_native_only, shell, wait_for_counts, wait_for_why, workload
from image_archives import Pusher, entry, link, saved_image, tar
from lab import publishing
from lab.publishing import REGISTRY
from registries import contents


def fresh(stem):
    """A name that no earlier test has left on the hosts."""
    return f"{stem}-{os.urandom(3).hex()}:1"


def running(image, **fields):
    return workload(containers=[container(image=image)], **fields)


def listed(drover):
    return [
        name for one in json.loads(drover.run("image", "ls", "-o", "json").stdout)["items"] for name in one["names"]
    ]


def bytes_received(engine):
    return json.loads(engine.host.run("ip", "-j", "-s", "link", "show", "eth0"))[0]["stats64"]["rx"]["bytes"]


@on_both_runtimes
def test_load_list_remove_and_prune(drover, tmp_path):
    used, spare = fresh("used"), fresh("spare")
    file = tmp_path / "used.tar.gz"
    file.write_bytes(gzip.compress(saved_image(used, tar(entry("which", used.encode())))))
    assert drover.run("image", "load", str(file)).stdout == f"Loaded image: {used}\n"
    for name in (spare, spare):
        drover.run("image", "load", "-", stdin=saved_image(name, tar(entry("which", os.urandom(1 << 20)))))
    assert {used, spare} <= set(listed(drover)) and used in drover.run("image", "ls").stdout

    drover.apply(running(used), flags=WAIT)
    assert shell(drover, "web", "cat /which") == used
    # The first image of that name has lost it to the second.
    pruned = drover.run("image", "prune").stdout
    assert "Deleted: sha256:" in pruned and "MiB" in pruned and {used, spare} <= set(listed(drover))
    done = drover.run("image", "rm", "no-such:1", spare, code=1)
    assert "no-such:1" in done.stderr and f"Untagged: {spare}" in done.stdout and spare not in listed(drover)


@on_both_runtimes
def test_what_is_no_whole_archive_is_refused_and_leaves_nothing(drover, tmp_path):
    before, whole = listed(drover), saved_image(fresh("cut"))
    for junk in (b"", b"no archive" * 1000, whole[: len(whole) // 2], tar(entry("manifest.json", b"[{]"))):
        assert "cannot load -" in drover.attempt("image", "load", "-", stdin=junk).stderr
    assert "it is a folder" in drover.run("image", "load", str(tmp_path), code=2).stderr
    assert listed(drover) == before


@on_both_runtimes
def test_a_layer_hides_and_replaces_what_is_below_it(drover):
    lower = tar(entry("gone"), entry("opaque/old"), entry("kept/old"), entry("becomes-folder"), entry("tool", b"1"))
    upper = tar(
        *(entry(".wh.gone"), entry("opaque/.wh..wh..opq"), entry("opaque/new"), entry("kept/new")),
        entry("becomes-folder", type=tarfile.DIRTYPE, mode=0o750, uid=70, gid=71),
        *(entry("tool", b"2", mode=0o4755), entry("twin", type=tarfile.LNKTYPE, linkname="tool", mode=0o4755)),
    )
    image = fresh("layered")
    drover.run("image", "load", "-", stdin=saved_image(image, lower, upper))
    drover.apply(running(image), flags=WAIT)
    look = "test ! -e gone && find opaque kept -type f | sort; stat -c '%a %u:%g %h' becomes-folder twin | cut -c-10"
    assert shell(drover, "web", look + "; cat twin").split("\n") == [
        *("kept/new", "kept/old", "opaque/new", "750 70:71 ", "4755 0:0 2", "2")
    ]


@on_native_only
def test_a_layer_cannot_write_outside_its_root(drover, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret").write_text("the host's")
    up = "../" * 12 + str(outside).lstrip("/")
    attempts = [
        [tar(entry(f"{up}/dots"))],
        [tar(entry(f"{outside}/absolute"))],
        [tar(link("way", outside), entry("way/linked"))],
        [tar(link("way", up), entry("way/.wh.secret"))],
        [tar(link("way", outside)), tar(entry("way/across-layers"))],
        [tar(link("copy", outside / "secret", tarfile.LNKTYPE), entry("copy", b"overwritten"))],
        [tar(link("copy", outside / "secret"), entry("copy", b"overwritten"))],
    ]
    for layers in attempts:
        drover.attempt("image", "load", "-", stdin=saved_image(fresh("escape"), *layers))
    assert (
        "leads outside" in drover.attempt("image", "load", "-", stdin=saved_image(fresh("dots"), *attempts[0])).stderr
    )

    # Nor do the files that the runtime itself reads and mounts lead anywhere.
    image = fresh("links")
    names = ("hosts", "hostname", "resolv.conf", "passwd", "group")
    drover.run(
        "image", "load", "-", stdin=saved_image(image, tar(*(link(f"etc/{one}", outside / one) for one in names)))
    )
    drover.apply(running(image), flags=WAIT)
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"secret": "the host's"}
    assert (outside / "secret").stat().st_nlink == 1


@pytest.fixture
def pusher(engine, tmp_path):
    with publishing.registry(engine.inside, tmp_path, "", ""):
        yield Pusher(engine.host, REGISTRY, "app")


@on_native_only
def test_an_index_gives_this_hosts_image_by_tag_and_by_digest(drover, pusher):
    others = [pusher.image(b"foreign", "s390x")[0], pusher.image(b"attestation", "unknown")[0]]
    first = pusher.index("1", *others, pusher.image(b"first")[0])
    pusher.index("1", pusher.image(b"second")[0], *others)
    pusher.index("foreign", *others)
    for reference, text in ((":1", "second"), (f"@{first}", "first"), (f":1@{first}", "first")):
        drover.apply(running(f"{REGISTRY}/app{reference}"), flags=WAIT)
        assert shell(drover, "web", "cat /extra") == text
    drover.apply(workload("alien", [container(image=f"{REGISTRY}/app:foreign")]))
    wait_for_why(drover, "alien", "not made for Linux on")


@on_native_only
def test_a_layer_that_is_not_what_its_digest_says_is_never_run(drover, pusher, tmp_path):
    _, digest = pusher.image(os.urandom(8), tag="1")
    stored = tmp_path / "data/docker/registry/v2/blobs/sha256" / digest[7:9] / digest[7:] / "data"
    whole = stored.read_bytes()
    stored.write_bytes(whole[:-20] + bytes(20))
    drover.apply(running(f"{REGISTRY}/app:1"))
    wait_for_why(drover, "web", "does not have that digest")
    assert not drover.containers(stopped_too=True)
    stored.write_bytes(whole)
    drover.apply(running(f"{REGISTRY}/app:1"), flags=["--pull", "always"])
    drover.run("restart", "web", "--wait")


@on_native_only
@pytest.mark.parametrize(
    "first, others", [("n2", ["n3", "n4"]), ("n4", ["n2", "n3"])], ids=["to docker", "from docker"]
)
def test_an_image_goes_from_node_to_node_whatever_their_runtimes_and_not_through_the_server(fleet, first, others):
    server = fleet.serve("n1", is_node=False)
    fleet.join(first)
    image, size = fresh("large"), 8 << 20
    server.run(
        "image", "load", "-", stdin=saved_image(image, tar(entry("ballast", os.urandom(size)), entry("extra", b"x")))
    )
    for node in others:
        fleet.join(node)
    before = bytes_received(fleet.engines["n1"])
    server.apply(running(image, per="node"))
    wait_for_counts(fleet, "web", {"n2": 1, "n3": 1, "n4": 1})
    assert contents(fleet, "web") == ["x"] * 3
    assert bytes_received(fleet.engines["n1"]) - before < size / 4
