"""One cluster of Engines 20.10, 26 and 28, with both image stores, and one of two architectures."""

import contextlib
import os

import pytest

import test_compose
import test_lasting_logs
import test_pinned_images
import test_port_forward_and_cp
from helpers import (
    IMAGE,
    WAIT,
    container,
    env,
    needs_conda,
    phases,
    wait_for_counts,
    wait_for_why,
    workload,
    write_files,
)
from lab.engine_kinds import DEBIAN_13, NEWEST, NEWEST_ON_CONTAINERD, SYSTEM
from lab.fleet import engines_on_a_switch
from lab.waiting import wait_for
from registries import contents
from traffic import address_of, echo, idle, inside, service, wait_for_status

pytestmark = pytest.mark.xdist_group("mixed engines")

NODES = ("n1", "n2", "n3", "n4")


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    """In place of the lab's uniform ones, for every fixture that this module's tests use."""
    kinds = [NEWEST_ON_CONTAINERD, SYSTEM, DEBIAN_13, NEWEST]
    with engines_on_a_switch(4, [tmp_path_factory.getbasetemp()], kinds) as four:
        for one in four:
            one.import_busybox(IMAGE)
        yield four


@pytest.fixture
def four(fleet, trio):
    fleet.join("n4")
    return trio


# Stories from the rest of the suite, told again on this cluster.
registry = test_pinned_images.registry
test_a_moved_tag = test_pinned_images.test_a_moved_tag_rolls_on_apply_and_never_otherwise
test_compose_up = needs_conda(test_compose.test_a_project_spreads_over_the_nodes_and_each_network_has_its_own_names)
test_logs = test_lasting_logs.test_logs_outlast_deploys_deletion_and_restarts_of_agents_and_the_server
test_cp = test_port_forward_and_cp.test_cp_copies_files_and_folders_both_ways_without_tar


def unique(stem):
    return f"{stem}-{os.urandom(3).hex()}:1"


def on(node):
    return env(f"constraint:node=={node}")


def test_every_engine_reaches_every_other_and_sets_an_interfaces_sysctls(fleet, four):
    sysctl = "net.ipv4.conf.eth0.log_martians"
    read = ["cat", "/proc/sys/" + sysctl.replace(".", "/")]
    for node in NODES:
        client = idle(f"client-{node}", node, docker={"HostConfig": {"Sysctls": {sysctl: "1"}}})
        four.apply(echo(f"web-{node}", placement={"nodes": [node]}), service(f"web-{node}"), client, flags=WAIT)
    docker = four.docker.with_buildx()
    option = "name=bridge,driver-opt=com.docker.network.endpoint.sysctls=net.ipv4.conf.IFNAME.log_martians=1"
    for node in NODES:
        for target in NODES:
            wait_for_status(200, inside(fleet, f"app=client-{node}"), address_of(four, f"web-{target}"))
        assert four.run("exec", f"client-{node}", "--", *read).stdout == "1\n"
    for node in ("n2", "n4"):
        assert docker("run", "--rm", *on(node), IMAGE, *read) == "0"
        assert docker("run", "--rm", *on(node), "--sysctl", f"{sysctl}=1", IMAGE, *read) == "1"
        assert docker("run", "--rm", *on(node), "--network", option, IMAGE, *read) == "1"


def test_a_tag_means_one_image_in_both_stores(fleet, four, tmp_path):
    docker, tag = four.docker, unique("app")

    def held():
        return [
            engine.docker("run", "--rm", "--network=none", tag, "cat", "/extra") for engine in fleet.engines.values()
        ]

    for engine in fleet.engines.values():
        engine.import_busybox(tag, extra=b"old")
    # From the classic store to containerd's, and then the other way.
    for node in ("n2", "n1"):
        fleet.engines[node].import_busybox(source := unique("source"), extra=node.encode())
        docker("tag", source, tag)
        assert held() == [node] * 4

    outside = fleet.engines["n3"]
    outside.import_busybox(tag, extra=b"loaded")
    docker("load", stdin=outside.docker.attempt("save", tag).stdout)
    assert held() == ["loaded"] * 4
    write_files(tmp_path, {"Dockerfile": f"FROM {IMAGE}\nCOPY extra /\n", "extra": "built"})
    docker("build", "-t", tag, tmp_path)
    assert held() == ["built"] * 4

    ids = [engine.call("GET", f"/images/{tag}/json")["Id"] for engine in fleet.engines.values()]
    assert len(set(ids)) == 2
    assert docker("images", "-q", "--no-trunc", tag).split() == [docker.inspect(tag)["Id"]]
    for known in set(ids):
        assert {docker("run", "--rm", known, "cat", "/extra") for _ in range(2)} == {"built"}
    assert "name it by a tag" in docker("run", "--rm", *on("n2"), ids[0], "true", code=125)
    wait_for(lambda: not any(e.containers(stopped_too=True) for e in fleet.engines.values()), "the containers to go")
    docker("rmi", ids[0])
    assert [engine.docker("images", "-q", tag) for engine in fleet.engines.values()] == [""] * 4


@pytest.mark.parametrize("source", ["n1", "n2"])
def test_an_image_of_one_node_is_pinned_for_both_stores(fleet, four, source):
    tag = "127.0.0.1:1/" + unique("local")
    app = workload(containers=[container(image=tag)], replicas=4, placement={"slots": 1}, rollout={"verify": "0s"})
    for text in ("first", "second"):
        fleet.engines[source].import_busybox(tag, extra=text.encode())
        four.apply(app, flags=WAIT)
        wait_for_counts(fleet, "web", dict.fromkeys(NODES, 1))
        assert contents(fleet, "web") == [text] * 4
    assert "unchanged" in four.apply(app).stdout
    four.run("rollout", "undo", "web", *WAIT)
    wait_for_counts(fleet, "web", dict.fromkeys(NODES, 1))
    assert contents(fleet, "web") == ["first"] * 4


@contextlib.contextmanager
def as_32_bit(engine):
    """The kernel then tells the engine that the machine is an i686, which runs no image for amd64."""
    engine.wrapper = ["setarch", "i686"]
    engine.restart()
    try:
        yield
    finally:
        engine.wrapper = []
        engine.restart()


def test_a_replica_goes_only_where_its_image_can_run(fleet, registry):
    with as_32_bit(fleet.engines["n3"]):
        server = fleet.serve("n2")
        fleet.join("n3")
        tag = "127.0.0.1:1/" + unique("local")
        fleet.engines["n2"].import_busybox(tag, extra=b"wide")
        app = workload(containers=[container(image=tag)], replicas=2, placement={"slots": 1})
        server.apply(app)
        wait_for_why(server, "web", f"1 node has another architecture than the image {tag}")
        wait_for(lambda: phases(server) == [("", "Pending"), ("n2", "Running")], "one replica to run")
        refusal = server.docker("run", "--rm", *on("n3"), tag, "true", code=125)
        assert "only for amd64, which n3 cannot run" in refusal
        assert server.docker("run", "--rm", tag, "cat", "/extra") == "wide"

        # Each architecture has its own image under the tag, and keeps it when the other's moves.
        first = fleet.ids("app=web")
        fleet.engines["n3"].import_busybox(tag, extra=b"narrow", platform="linux/386")
        server.apply(app, flags=WAIT)
        assert contents(fleet, "web") == ["narrow", "wide"] and first < fleet.ids("app=web")
        fleet.engines["n2"].import_busybox(newer := unique("newer"), extra=b"wider")
        server.docker("tag", newer, tag)
        assert fleet.engines["n3"].docker("run", "--rm", tag, "cat", "/extra") == "narrow"

        # Without an apply the registry is asked only once the replicas have nodes, so one of them has to move.
        registry.push(pulled := registry.name("pulled"), "pulled")
        late = workload("late", [container(image=pulled)], replicas=3)
        server.api("POST", "/apis/drover.dev/v1/namespaces/default/workloads", late).checked()
        wait_for_counts(fleet, "late", {"n2": 3})
