"""A revision runs the same contents on every node, whatever becomes of its tags."""

import contextlib
import json
import sqlite3

import pytest

from helpers import STAY, WAIT, WORKLOADS, container, on_both_runtimes, on_docker_only, only, resource, shell
from helpers import wait_until_settled
from helpers import workload, write_files
from lab.waiting import wait_for
from registries import Registry, contents

pytestmark = on_both_runtimes

QUICK = {"verify": "0s"}


@pytest.fixture
def registry(fleet, tmp_path):
    with Registry(fleet, tmp_path / "registry", 5001, is_private=False) as public:
        yield public


@on_docker_only
def test_a_moved_tag_rolls_on_apply_and_never_otherwise(fleet, laptop, registry, tmp_path):
    image = registry.name("site")
    registry.push(image, "v1")
    deploy = {"replicas": 2, "update_config": {"monitor": "1ms"}}
    services = {
        "migrate": {"image": image, "command": ["cat", "/extra"]},
        "web": {
            "image": image,
            "command": STAY[1:],
            "deploy": deploy,
            "depends_on": {"migrate": {"condition": "service_completed_successfully"}},
        },
    }
    file = write_files(tmp_path, {"compose.yaml": {"name": "shop", "services": services}})

    def apply(*flags, code=0):
        done = laptop.run("apply", "-f", file, "--wait", *flags, code=code)
        return done.stdout + done.stderr

    apply()
    registry.push(image, "v2")
    laptop.run("scale", "shop-web", "--to", "3", "--wait")
    assert contents(fleet, "shop-web") == ["v1"] * 3 and len(fleet.counts("shop-web")) == 3

    deploy["replicas"] = 3
    write_files(tmp_path, {"compose.yaml": {"name": "shop", "services": services}})
    running = fleet.ids()
    apply("--pull", "missing")
    assert "workload/shop-web unchanged" in apply("--pull", "never")
    shown = laptop.run("diff", "-f", file, code=1).stdout
    assert "workload/shop-web would roll" in shown and "job/shop-migrate would run again" in shown
    assert f"+ image {image}: sha256:" in shown and fleet.ids() == running

    assert f"workload/shop-web gets {image} at sha256:" in apply()
    assert contents(fleet, "shop-web") == ["v2"] * 3 and laptop.run("logs", "shop-migrate").stdout.strip() == "v2"
    assert f"image {image}" in laptop.run("rollout", "history", "shop-web").stdout.splitlines()[2]

    registry.stop()
    running = fleet.ids()
    said = apply("--strict")
    assert "workload/shop-web unchanged" in said and "its registry gave no digest" in said and fleet.ids() == running
    assert "nothing was applied" in apply("--pull", "always", code=1)
    # With no registry, the node that has lost the old image gets it from another.
    for name in (
        fleet.engines["n3"].docker("images", "--format={{.Repository}}:{{.Tag}}", image.split(":latest")[0]).split()
    ):
        fleet.engines["n3"].docker.attempt("rmi", name)
    laptop.run("rollout", "undo", "shop-web", "--wait")
    assert contents(fleet, "shop-web") == ["v1"] * 3 and len(fleet.counts("shop-web")) == 3


def test_what_does_not_come_by_apply_is_pinned_too_and_always_follows_on_restart(fleet, trio, registry):
    image, first = registry.name("app"), registry.name("init")
    registry.push(image, "v1")
    registry.push(first, "init1")
    mounts = [{"name": "notes", "mountPath": "/notes"}]
    init = {"name": "init", "image": first, "command": ["cp", "/extra", "/notes/init"], "volumeMounts": mounts}
    main = container(image=image, imagePullPolicy="Always", volumeMounts=mounts)
    template = {"initContainers": [init], "volumes": [{"name": "notes", "emptyDir": {}}]}
    trio.api("POST", WORKLOADS, workload(containers=[main], template=template, rollout=QUICK)).checked()
    wait_until_settled(trio, "web", 1)

    registry.push(image, "v2")
    registry.push(first, "init2")
    trio.run("scale", "web", "--to", "3", "--wait")

    def seen():
        return {shell(trio, one["metadata"]["name"], "cat /notes/init /extra") for one in trio.get("replicas")}

    assert seen() == {"init1v1"}
    trio.run("restart", "web", "--wait")
    assert seen() == {"init1v2"}


@on_docker_only
def test_an_image_that_only_nodes_have_is_pinned_by_its_contents(fleet, trio, registry):
    # The registry has a stranger's image of the same name.
    image = registry.name("local")
    registry.push(image, "stranger")
    fleet.engines["n1"].import_busybox(image, extra=b"old")
    fleet.engines["n2"].import_busybox(image, extra=b"new")
    everywhere = workload(containers=[container(image=image)], per="node", rollout=QUICK)
    trio.apply(everywhere, flags=WAIT)
    assert contents(fleet, "web") == ["new"] * 3
    assert "workload/web unchanged" in trio.apply(everywhere).stdout

    fleet.engines["n3"].import_busybox(image, extra=b"newer")
    trio.apply(everywhere, flags=WAIT)
    assert contents(fleet, "web") == ["newer"] * 3

    for engine in fleet.engines.values():
        engine.docker("image", "prune", "--force")
    trio.run("rollout", "undo", "web", "--wait")
    assert contents(fleet, "web") == ["new"] * 3
    assert "drover-pin" not in trio.docker("images")

    trio.apply(everywhere, flags=["--pull", "always", *WAIT])
    assert "workload/web unchanged" in trio.apply(everywhere).stdout
    assert contents(fleet, "web") == ["stranger"] * 3
    absent = resource("Job", "absent", template={"containers": [container(image=registry.name("absent"))]})
    assert "no node has it" in trio.apply(absent, flags=["--pull", "never"], code=1).stderr


def forget_pins(server):
    """Leaves the store as the release before pins wrote it."""
    with contextlib.closing(sqlite3.connect(server.data / "drover.db")) as store, store:
        for key, value in store.execute("SELECT key, value FROM records").fetchall():
            if "/revisions/" in str(key):
                revision = json.loads(value)
                del revision["spec"]["images"]
                store.execute("UPDATE records SET value = ? WHERE key = ?", (json.dumps(revision).encode(), key))


def test_an_upgrade_pins_what_runs_and_neither_it_nor_the_first_apply_rolls(fleet, trio, registry):
    image = registry.name("site")
    _, digest = registry.push(image, "v1")
    site = workload(containers=[container(image=image)], rollout=QUICK)
    trio.apply(site, flags=WAIT)
    running = fleet.ids()
    trio.stop()
    forget_pins(trio)
    registry.push(image, "v2")
    trio.start()

    pin = wait_for(lambda: only(trio.get("revisions"))["spec"].get("images"), "the pin")[image]
    assert digest.endswith(pin["digest"])
    first = trio.apply(site, flags=WAIT)
    assert "workload/web unchanged" in first.stdout and "apply again to roll it" in first.stderr
    assert fleet.ids() == running
    trio.run("scale", "web", "--to", "2", "--wait")
    assert contents(fleet, "web") == ["v1"] * 2
    trio.apply(site, flags=WAIT)
    assert contents(fleet, "web") == ["v2"] * 2
