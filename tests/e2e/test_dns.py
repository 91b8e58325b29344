"""What containers can look up."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from helpers import IMAGE, STAY, WAIT, env, labels, name_of, namespace, on_both_runtimes, on_docker_only, only, shell
from helpers import start, workload
from helpers import write_files
from lab.daemon import Daemon
from lab.drover import BINARY, Drover
from lab.waiting import wait_for
from traffic import address_of, cluster_network, echo, idle, service

pytestmark = on_both_runtimes

NOBODY = 65534


def look_up(drover, target, name, *flags):
    said = shell(drover, target, f"nslookup -type=a {name}. || true", *flags)
    return sorted(re.findall(r"Name:.*\nAddress: (.*)", said))


def wait_for_name(drover, target, name, *addresses):
    wait_for(lambda: look_up(drover, target, name) == sorted(addresses), f"{name} to be {addresses}")


@pytest.fixture
def upstream(fleet):
    """A name server outside the cluster, which knows outside.test."""
    server = Daemon(fleet.engines["n4"].host)
    own = ["--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--no-daemon", "--address=/outside.test/192.0.2.7"]
    server.launch(["dnsmasq", *own], lambda: "started" in server.log())
    yield server.host.address
    server.stop()
    server.remove_folder()


def test_services_replicas_fixed_names_and_the_rest(trio, upstream):
    settings = cluster_network(dns={"hosts": {"nas.lab.test": ["192.0.2.1", "192.0.2.2"]}, "upstreams": [upstream]})
    trio.apply(settings, echo(placement={"nodes": ["n2"]}), service(), idle("client", "n3"), flags=WAIT)
    replica = only(trio.get("replicas", "-l", "app=web"))
    for name in ("web", "web.default", "WEB"):
        assert look_up(trio, "client", name) == [address_of(trio)]
    assert look_up(trio, "client", name_of(replica)) == [replica["status"]["address"]]
    assert look_up(trio, "client", "nas.lab.test") == ["192.0.2.1", "192.0.2.2"]
    assert look_up(trio, "client", "www.outside.test") == ["192.0.2.7"]
    # Some resolvers give a name up if its other kind of address is said not to exist.
    for name in ("web", "web.default"):
        assert "can't find" not in shell(trio, "client", f"nslookup {name}.")
    trio.run("delete", "service", "web")
    wait_for_name(trio, "client", "web")


@on_docker_only
def test_each_namespace_has_its_own_web_whatever_containers_are_called(trio):
    trio.apply(namespace("lab"), service(), idle("client", "n2"), flags=WAIT)
    trio.apply(service(), idle("client", "n2"), flags=["-n", "lab", *WAIT])
    start(trio.docker, "--name", "web", *labels("namespace=third"), *env("constraint:node==n2"))
    assert look_up(trio, "client", "web") == [address_of(trio)]
    assert look_up(trio, "client", "web", "-n", "lab") == [address_of(trio, "web", "-n", "lab")] != [address_of(trio)]


@on_docker_only
def test_a_container_with_its_own_dns_server_still_finds_services(trio, docker, upstream):
    trio.apply(service())
    start(docker, "--name", "box", "--dns", upstream, "--dns-search", "outside.test")
    assert look_up(trio, "box", "web") == [address_of(trio)] and look_up(trio, "box", "a.outside.test") == ["192.0.2.7"]
    assert "search outside.test" in docker("exec", "box", "cat", "/etc/resolv.conf")
    shown = docker.inspect("box")
    assert (shown["HostConfig"]["Dns"], shown["Mounts"]) == ([upstream], [])


def test_dnsmasq_outlives_the_agent_is_restarted_and_goes_with_its_last_client(fleet, trio):
    host = fleet.engines["n2"].host
    trio.apply(service(), idle("client", "n2"), flags=WAIT)
    first = only(host.daemons("dnsmasq"))
    assert os.stat(f"/proc/{first}/task").st_uid == NOBODY
    fleet.agents["n2"].stop(signal.SIGKILL)
    fleet.agents["n2"].start()
    trio.apply(service("later"))
    wait_for(lambda: trio.docker.attempt("exec", only(list(fleet.ids())), "true").returncode == 0, "n2 to be back")
    wait_for_name(trio, "client", "later", address_of(trio, "later"))
    assert host.daemons("dnsmasq") == [first]
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: host.daemons("dnsmasq") not in ([], [first]), "another dnsmasq")
    wait_for_name(trio, "client", "web", address_of(trio))
    trio.run("delete", "workload", "client")
    wait_for(lambda: host.daemons("dnsmasq") == [], "dnsmasq to end")


def test_with_dns_switched_off_addresses_still_work(fleet):
    server = fleet.serve("n1", "--no-dns")
    server.apply(echo(), service(), workload("client"), flags=WAIT)
    assert '"name"' in shell(server, "client", f"wget -qO- {address_of(server)}")
    assert look_up(server, "client", "web") == [] and fleet.engines["n1"].host.daemons() == []


@on_docker_only
def test_an_agent_without_root_resolves_by_dockers_aliases_and_says_what_it_lacks(fleet):
    engine = fleet.engines["n1"]
    for path, mode in ((engine.folder, 0o711), (engine.socket, 0o666)):
        fleet.cleanup.callback(path.chmod, path.stat().st_mode)
        path.chmod(mode)
    server = Drover(engine, host=engine.host)
    os.chown(server.folder, NOBODY, NOBODY)
    # The checkout may be closed to that user.
    command = [shutil.copy(BINARY, server.folder), *server.server_command()[1:]]
    server.server_command = lambda: ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *command]
    with server:
        server.wait_for_nodes(1)
        warning = server.apply(echo(), service(), workload("client"), namespace("lab"), flags=WAIT).stderr
        assert "its agent is not root" in warning and "published ports or proxy" in warning
        assert server.get("nodes")[0]["status"]["network"]["mode"] == "Local"
        replica = only(server.get("replicas", "-l", "app=web"))
        for name in ("web", "web.default", name_of(replica)):
            assert name_of(replica) in shell(server, "client", f"wget -qO- {name}:8080")
        server.apply(service("later", selector={"app": "web"}))
        wait_for(lambda: look_up(server, "client", "later"), "the new alias")
        server.apply(workload("client"), flags=["-n", "lab", *WAIT])
        assert look_up(server, "client", "web", "-n", "lab") == []


def test_a_compose_service_asks_the_hosts_resolvers_without_an_inotify_instance(fleet, upstream, tmp_path):
    resolvers = write_files(tmp_path, {"resolv.conf": f"# The lab's.\nnameserver\t{upstream}  # n4\noptions ndots:1\n"})
    server = fleet.serve("n1")
    server.stop()
    server.start(["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/resolv.conf && exec "$@"', resolvers])
    project = {"name": "shop", "services": {"web": {"image": IMAGE, "command": STAY[1:], "restart": "always"}}}
    server.run("apply", "-f", write_files(tmp_path, {"compose.yaml": project}), "--wait")
    assert look_up(server, "shop-web", "www.outside.test") == ["192.0.2.7"]
    files = Path(f"/proc/{only(server.host.daemons('dnsmasq'))}/fd")
    assert not any("inotify" in os.readlink(file) for file in files.iterdir())
