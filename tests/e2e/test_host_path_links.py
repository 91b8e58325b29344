"""Links in the host paths that a Quota allows to a project."""

import pytest

from helpers import STAY, WAIT, container, docker_as, namespace, on_both_runtimes, on_docker_only, only, resource, shell
from helpers import wait_for_replica
from helpers import workload
from lab.waiting import wait_for

pytestmark = on_both_runtimes

LEADS_OUT = "a link leads it out of the paths that the Quota allows"


@pytest.fixture
def server(fleet):
    """/srv/lab is the project's, by way of an admin's link. It may only read /srv/shared, and not /srv/private."""
    running = fleet.serve("n1")
    disk = fleet.engines["n1"].on_disk("/srv")
    for folder in ("real/lab/own", "real/lab/inner", "shared", "private"):
        (disk / folder).mkdir(parents=True)
        (disk / folder / "note").write_text(folder)
    (disk / "lab").symlink_to("real/lab")
    paths = [
        {"path": "/srv/lab", "below": True},
        {"path": "/srv/lab/inner"},
        {"path": "/srv/shared", "below": True, "readOnly": True},
    ]
    running.apply(namespace("lab"))
    running.apply(resource("Quota", "quota", allow={"hostPaths": paths}), flags=["-n", "lab"])
    yield running
    (disk / "lab").unlink()


@pytest.fixture
def project(fleet, server):
    return fleet.client("n4", server.token("project", "-n", "lab"))


def mounting(name, path, **mount):
    volumes = [{"name": "host", "hostPath": {"path": path, "shared": True}}]
    main = container(volumeMounts=[{"name": "host", "mountPath": "/host", **mount}])
    return workload(name, [main], {"volumes": volumes})


def test_a_link_is_followed_only_as_far_as_the_quota_allows(fleet, server, project):
    project.apply(mounting("whole", "/srv/lab"), flags=WAIT)
    links = "ln -s /srv/private out; ln -s ../.. up; ln -s /srv/shared shared; ln -s /srv/lab/own in; ln -s loop loop"
    shell(project, "whole", f"cd /host; {links}; rm -r inner; ln -s /srv/private inner")

    def passing(name, **host_config):
        return workload(name, [container(docker={"HostConfig": host_config})])

    refused = {
        "last": mounting("last", "/srv/lab/out"),
        "middle": mounting("middle", "/srv/lab/up/private"),
        "part": mounting("part", "/srv/lab", subPath="out/note"),
        "nested": mounting("nested", "/srv/lab/inner"),
        "writes": mounting("writes", "/srv/lab/shared"),
        "binds": passing("binds", Binds=["/srv/lab/out/made:/host"]),
        "mounts": passing("mounts", Mounts=[{"Type": "bind", "Source": "/srv/lab/out", "Target": "/host"}]),
    }
    project.apply(*refused.values(), mounting("circle", "/srv/lab/loop"))

    def message_of(name):
        return only(project.get("replicas", "-l", f"app={name}"))["status"].get("message", "")

    for name in refused:
        wait_for(lambda: fleet.counts(name) or LEADS_OUT in message_of(name), f"{name} to start or fail")
        assert not fleet.counts(name), name
    wait_for(lambda: "too many links" in message_of("circle"), "the circle to be refused")
    assert [entry.name for entry in fleet.engines["n1"].on_disk("/srv/private").iterdir()] == ["note"]

    allowed = mounting("inside", "/srv/lab/in"), mounting("reads", "/srv/lab/shared", readOnly=True)
    project.apply(*allowed, passing("makes", Binds=["/srv/lab/in/new:/host"]), flags=WAIT)
    assert shell(project, "inside", "cat /host/note; ls -d /host/new") == "real/lab/own/host/new\n"
    assert shell(project, "reads", "cat /host/note; touch /host/note 2>&1 | grep -c Read-only") == "shared1\n"
    server.apply(mounting("admins", "/srv/lab/out"), flags=WAIT)
    assert shell(server, "admins", "cat /host/note") == "private"


@on_docker_only
def test_a_link_that_is_made_later_changes_no_mount(fleet, server, project, tmp_path):
    engine = fleet.engines["n1"]
    docker = docker_as(fleet, project, tmp_path)
    project.apply(mounting("web", "/srv/lab", subPath="own"), flags=WAIT)
    docker("run", "-d", "--name", "box", "--restart", "always", "-v", "/srv/lab/own:/host", *STAY)

    # The engine's mounts go with it, as in a reboot.
    engine.stop()
    engine.start()
    wait_for(lambda: docker.attempt("exec", "box", "cat", "/host/note").stdout == b"real/lab/own", "box to be back")
    wait_for(lambda: project.attempt("exec", "web", "--", "cat", "/host/note").stdout == "real/lab/own", "web too")

    own = engine.on_disk("/srv/real/lab/own")
    own.rename(own.with_name("moved"))
    own.symlink_to("/srv/private")
    # The engine mounts anew for a copy and for a restart of its own.
    assert b"private" not in docker.attempt("cp", "box:/host/note", "-").stdout
    docker("restart", "box")
    assert docker("exec", "box", "cat", "/host/note") == "real/lab/own"
    docker("stop", "box")
    assert LEADS_OUT in docker("start", "box", code=1)
    engine.kill(only(server.containers("drover.dev/workload=web"))["Id"])
    failed = wait_for_replica(project, "the restart to fail", lambda status: status["phase"] == "Failed")
    assert LEADS_OUT in failed["status"]["message"]

    project.run("delete", "workload", "web")
    assert (own.with_name("moved") / "note").read_text() == "real/lab/own"
    assert failed["metadata"]["uid"] not in open(f"/proc/{engine.process.pid}/mounts").read()
    own.unlink()
