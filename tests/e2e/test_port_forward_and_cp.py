"""Reaching into replicas from a machine that is no node."""

import os
import re
import socket

from helpers import WAIT, container, name_of, names, namespace, on_both_runtimes, only, resource, shell, workload
from lab.waiting import wait_for

pytestmark = on_both_runtimes


def site(version):
    """It listens only on its own loopback."""
    script = f"echo {version} >/tmp/index.html; httpd -p 127.0.0.1:8080 -h /tmp; nc -ll -p 7000 -e /bin/cat &"
    ports = [{"name": "http", "containerPort": 8080}]
    return workload(containers=[container(script=script, ports=ports)], placement={"nodes": ["n2"]})


def exchange(host, port, request):
    """Sends the request, closes that direction, and reads the whole answer."""
    with host.call(lambda: socket.create_connection(("127.0.0.1", port), timeout=60)) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def page(host, port):
    return exchange(host, port, b"GET / HTTP/1.0\r\n\r\n").split(b"\r\n\r\n")[-1]


def test_port_forward_reaches_a_loopback_port_and_goes_on_through_a_deploy(fleet, trio, laptop):
    host = laptop.host
    service = resource("Service", "front", selector={"app": "web"}, ports=[{"port": 80, "targetPort": "http"}])
    laptop.apply(site("one"), service, flags=WAIT)
    assert re.fullmatch(r"Client: (\S+)\nServer: \1\n", laptop.run("version").stdout)

    with laptop.running("port-forward", "web", "8080", ":7000", "9001:9") as forwarder:
        forwarder.wait_for("127.0.0.1:9001 -> 9")
        assert page(host, 8080) == b"one\n"
        echo_port = int(re.search(r"127.0.0.1:(\d+) -> 7000", forwarder.said())[1])
        data = os.urandom(200_000)
        assert exchange(host, echo_port, data) == data
        assert host.call(lambda: socket.socket().connect_ex((host.address, 8080))) != 0

        assert exchange(host, 9001, b"") == b""
        forwarder.wait_for("Connection refused")
        assert "cannot listen on port 8080" in laptop.run("port-forward", "web", "8080", code=1).stderr
        laptop.apply(site("two"), flags=WAIT)
        assert page(host, 8080) == b"two\n"
    assert forwarder.process.returncode == 0

    with laptop.running("port-forward", "service/front", "9080:80") as forwarder:
        forwarder.wait_for("127.0.0.1:9080 -> 8080")
        assert page(host, 9080) == b"two\n"
    assert "has no TCP port 81; it has 80" in laptop.run("port-forward", "svc/front", "81", code=2).stderr
    assert "LOCAL:PORT" in laptop.run("port-forward", "web", "70000:80", code=2).stderr


def test_only_those_who_may_enter_a_replica_forward_or_copy(fleet, trio, tmp_path):
    def in_shop(document):
        return {**document, "metadata": {**document["metadata"], "namespace": "shop"}}

    mighty = workload("mighty", [container(docker={"HostConfig": {"CapAdd": ["NET_ADMIN"]}})])
    trio.apply(namespace("shop"), in_shop(site("one")), in_shop(mighty), flags=WAIT)
    viewer = fleet.client("n4", trio.token("viewer", "--namespace", "shop"))
    project = fleet.client("n4", trio.token("admin"))
    project.environment["DROVER_TOKEN"] = trio.token("project", "--namespace", "shop")

    for client, name in ((viewer, "web"), (project, "mighty")):
        assert "may not" in client.run("port-forward", name, "8080", code=1).stderr
        assert "may not" in client.run("cp", f"{name}:/extra", str(tmp_path), code=1).stderr
    assert list(tmp_path.iterdir()) == []
    assert "may not" in viewer.run("run", "--from", "web", "true", code=1).stderr
    assert "NET_ADMIN" in project.run("run", "--from", "mighty", "true", code=1).stderr
    assert "may not" in project.run("create", "namespace", "mine", code=1).stderr

    project.run("cp", "web:/tmp/index.html", str(tmp_path))
    assert (tmp_path / "index.html").read_text() == "one\n"
    with project.running("port-forward", "web", "8080") as forwarder:
        forwarder.wait_for("-> 8080")
        assert page(project.host, 8080) == b"one\n"


def snapshot(folder):
    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.read_bytes() if path.is_file() else None

    return {str(path.relative_to(folder)): describe(path) for path in folder.rglob("*")}


def test_cp_copies_files_and_folders_both_ways_without_tar(fleet, trio, laptop, tmp_path):
    def cp(source, destination, code=0):
        return laptop.run("cp", str(source), str(destination), code=code)

    docker = {"HostConfig": {"Tmpfs": {"/scratch": ""}}}
    script = "rm /bin/tar; mkdir /etc/app; echo app:x:1234:4321::/:/bin/sh >/etc/passwd"
    containers = [
        container(script=script, workingDir="/tmp", docker=docker),
        container("side", docker={"User": "1000:2000"}),
    ]
    laptop.apply(workload(containers=containers, replicas=2), flags=WAIT)
    replicas = sorted(names(laptop.get("replicas")))
    for replica in replicas:
        wait_for(lambda: laptop.attempt("exec", replica, "--", "ls", "/etc/app").returncode == 0, "its script")

    site = tmp_path / "site"
    (site / "deep/empty").mkdir(parents=True)
    (site / "deep" / ("résumé: " + "n" * 120)).write_bytes(os.urandom(3 << 20))
    (site / "run.sh").write_text("echo hi\n")
    (site / "run.sh").chmod(0o755)
    (site / "link").symlink_to("run.sh")

    # A folder goes into one that exists, and otherwise gets the name that is given.
    assert len(cp(site, "web:/etc/app").stdout.splitlines()) == 2
    cp(site, "web:renamed")
    cp(f"{site}/.", "web:/etc/app")
    for replica in replicas:
        assert shell(laptop, replica, "sh /etc/app/site/link; sh /tmp/renamed/run.sh; /etc/app/run.sh") == "hi\n" * 3
    cp("web:/etc/app/site", tmp_path / "back")
    cp("web:renamed/", tmp_path / "back")
    assert snapshot(tmp_path / "back/renamed") == snapshot(site)
    assert snapshot(site).items() <= snapshot(tmp_path / "back").items()
    cp(f"{replicas[0]}:/etc/app/link", tmp_path / "followed")
    assert (tmp_path / "followed").read_text() == "echo hi\n"

    laptop.run("cp", "-c", "side", str(site / "run.sh"), f"{replicas[0]}:/tmp/mine")
    assert shell(laptop, replicas[0], "stat -c %u:%g /tmp/mine", "-c", "side") == "1000:2000\n"

    assert "there is no /nothing" in cp("web:/nothing", tmp_path, code=1).stderr
    assert "there is no folder /no/such" in cp(site, "web:/no/such/place", code=1).stderr
    assert "is a folder" in cp("web:/etc", site / "run.sh", code=2).stderr
    assert "in the container's memory" in cp(site, f"{replicas[0]}:/scratch", code=2).stderr
    assert "NAME:PATH" in cp(site, tmp_path, code=2).stderr


def test_cp_does_not_write_through_a_link_that_a_container_has_made(drover, tmp_path):
    outside, destination = tmp_path / "outside", tmp_path / "destination"
    outside.mkdir()
    drover.apply(workload(), flags=WAIT)
    replica = name_of(only(drover.get("replicas")))
    shell(drover, "web", f"mkdir /out; cd /out; ln -s {outside} way; mkfifo pipe; touch root; chmod 4755 root")
    assert "pipes are not copied" in drover.run("cp", f"{replica}:/out", str(destination)).stderr
    assert os.readlink(destination / "way") == str(outside)
    assert (destination / "root").stat().st_mode & 0o7000 == 0

    shell(drover, "web", "cd /out; rm way; mkdir way; echo text >way/file")
    drover.run("cp", f"{replica}:/out/way", str(destination))
    assert (destination / "way/file").read_text() == "text\n"
    assert list(outside.iterdir()) == []


def test_a_jobs_result_can_be_copied_as_soon_as_it_has_ended(drover, tmp_path):
    main = {**container(), "command": ["sh", "-c", "echo 42 >/tmp/result"]}
    # A hook that does not answer draws the replica's stop out past the Job's end.
    drover.apply(resource("Job", "once", template={"containers": [main]}, stop={"hook": "127.0.0.1:9/"}), flags=WAIT)
    drover.run("cp", "once:/tmp/result", str(tmp_path / "result"))
    assert (tmp_path / "result").read_text() == "42\n"
