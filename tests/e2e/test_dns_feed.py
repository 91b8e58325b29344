"""Another DNS server in the place of Drover's: the real CoreDNS, fed with the cluster's names."""

import pytest

from helpers import WAIT, container, namespace, needs_conda, only, shell, workload
from lab import CONDA
from lab.daemon import Daemon
from lab.waiting import wait_for
from traffic import address_of, cluster_network, echo, service

FEED = "/apis/drover.dev/v1/dns"
COREFILES = {
    "zone": "file {feed} cluster.local {{\n reload 1s\n }}",
    "hosts": "hosts {feed} cluster.local {{\n reload 1s\n }}",
}


def feed(server, query="", token=None):
    return (
        server.api("GET", FEED + query, headers=token and {"Authorization": f"Bearer {token}"}).checked().body.decode()
    )


@needs_conda
@pytest.mark.parametrize("form", COREFILES)
def test_replicas_find_services_through_coredns(fleet, trio, tmp_path, form):
    def publish():
        (tmp_path / "next").write_text(feed(trio, f"?format={form}"))
        (tmp_path / "next").rename(tmp_path / "feed")

    def found(name):
        return trio.attempt("exec", "asker", "--", "wget", "-qO-", f"http://{name}/").returncode == 0

    trio.apply(echo(), service(), flags=WAIT)
    publish()
    address = fleet.engines["n3"].host.address
    plugin = COREFILES[form].format(feed=tmp_path / "feed")
    (tmp_path / "Corefile").write_text(f".:53 {{\n bind {address}\n log\n {plugin}\n}}\n")
    coredns = Daemon(fleet.engines["n3"].host)
    fleet.cleanup.callback(coredns.remove_folder)
    fleet.cleanup.callback(coredns.stop)
    coredns.launch([str(CONDA / "coredns"), "-conf", str(tmp_path / "Corefile")], lambda: "CoreDNS-" in coredns.log())

    trio.apply(cluster_network(dns={"servers": [address]}))
    trio.apply(workload("asker", [container()], placement={"nodes": ["n2"]}), flags=WAIT)
    for name in ("web", "web.default", "web.default.svc.cluster.local"):
        wait_for(lambda: found(name), f"{name} to answer")
    assert "web.default.svc.cluster.local. udp" in coredns.log()

    # Only CoreDNS is asked, so a new name is unknown until the feed is fetched again.
    trio.apply(service("later", selector={"app": "web"}))
    assert not found("later")
    publish()
    wait_for(lambda: found("later"), "the new name")
    assert address_of(trio, "later") in shell(trio, "asker", "nslookup -type=a later.default.svc.cluster.local")
    coredns.stop()


def test_a_project_reads_only_the_names_that_it_can_reach(island):
    island.apply(namespace("shop"), service("hidden"), service("public", exported=True))
    island.apply(service("own"), flags=["-n", "shop"])
    lines = feed(island, "?format=hosts", island.token("project", "--namespace", "shop")).splitlines()
    assert {line.split()[1].removesuffix(".svc.cluster.local") for line in lines} == {"own.shop", "public.default"}
    assert only([line for line in feed(island).splitlines() if "hidden" in line]).endswith(address_of(island, "hidden"))
    assert island.api("GET", FEED + "?format=xml").status == 400
