"""A cluster of the last release, upgraded in place. The release is built from this repository's history."""

import subprocess

import pytest

from catalogs import add_catalog, entry
from helpers import IMAGE, STAY, WAIT, config_map, container, names, namespace, resource, shell
from helpers import wait_for_counts, wait_until_settled, with_volume, workload
from kinds import application, containerized, custom, definition, in_scope, oam, scaler, use
from lab import ROOT
from lab.drover import BINARY
from lab.etcd import Etcd
from lab.fleet import Fleet, engines_on_a_switch
from lab.waiting import wait_for
from tools.keep_store import assert_kept, everything, lasting_kinds
from traffic import Load, address_of, cluster_network, echo, fetch, idle, inside, service, wait_for_status


@pytest.fixture(scope="module")
def released_binary():
    subprocess.run([ROOT / "tools/last_release.sh"], check=True)
    return ROOT / "build/last-release/drover"


@pytest.fixture
def fleet(released_binary):
    """All that it starts is of the last release, until its `binary` is changed."""
    with engines_on_a_switch(4) as engines, Fleet(engines, released_binary) as hosts:
        for engine in engines:
            engine.import_busybox(IMAGE)
        yield hosts


def upgrade(daemon):
    """As a package does."""
    daemon.stop()
    daemon.binary = BINARY
    daemon.start()


def test_an_outdated_node_keeps_its_containers_and_traffic_and_gets_no_work_until_it_is_upgraded(fleet):
    server = fleet.serve("n1")
    agent = fleet.join("n2")
    server.wait_for_nodes(2)
    documents = [echo("near", placement={"nodes": ["n1"]}), echo("far", placement={"nodes": ["n2"]})]
    server.apply(*documents, service("near"), service("far"), idle("client1", "n1"), idle("client2", "n2"), flags=WAIT)
    to_n2 = inside(fleet, "app=client1"), address_of(server, "far")
    from_n2 = inside(fleet, "app=client2"), address_of(server, "near")
    for way in (to_n2, from_n2):
        wait_for_status(200, *way)
    containers = fleet.ids()

    with Load(pause=0.05, to_n2=lambda: fetch(*to_n2), from_n2=lambda: fetch(*from_n2)) as load:
        upgrade(server)
        fleet.binary = BINARY
        fleet.wait_for_phase("n2", "Outdated")
        server.apply(idle("fresh", "n2"))
        wait_for(lambda: "drover node upgrade n2" in server.attempt("why", "fresh").stdout, "the advice")
        assert "Outdated" in server.run("get", "node", "n2").stdout
        (replica,) = names(server.get("replicas", "-l", "app=far"))
        assert "drover node upgrade n2" in server.run("logs", f"replica/{replica}", code=1).stderr

        # A node that falls silent later is Lost first, so n2 has been Outdated for longer than a loss takes.
        fleet.join("n3").stop()
        fleet.wait_for_phase("n3", "Lost")
        assert server.get("node", "n2")["status"]["phase"] == "Outdated"
        assert server.get("workload", "far")["status"]["ready"] == 1
        assert fleet.ids() == containers
        load.wait_for_more()

        upgrade(agent)
        fleet.wait_for_phase("n2", "Ready")
        wait_for_counts(fleet, "fresh", {"n2": 1})
        wait_until_settled(server, "far", 1)
        assert containers <= fleet.ids()


def fill_with_every_kind(server, folder):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"word": "é 007"}}
    reads = [container(envFrom=[{"secretRef": {"name": "keys"}}, {"configMapRef": {"name": "pages"}}])]
    policy = {"target": {"metric": "memory", "value": "1Gi"}}
    server.apply(namespace("team"), definition("Note"), cluster_network(dns={"hosts": {"nas.test": ["192.0.2.1"]}}))
    server.apply(resource("Quota", "team", limits={"cpu": 4}), flags=["-n", "team"])
    server.apply(
        *(secret, config_map("pages", page="a"), workload("reader", reads, replicas=2), custom("Note", size=1)),
        *(resource("Volume", "data"), with_volume(), resource("Job", "long", **workload()["spec"])),
        resource("Autoscaler", "reader", workload="reader", min=2, max=2, policies=[policy]),
    )
    server.apply(echo(replicas=2), service(routes=[{"host": "shop.test"}]), idle("client", "n3"), flags=WAIT)
    server.apply(workload("batched"), flags=WAIT)
    server.run("scale", "-f", "app==batched", "-n", "1", "-e", "EXTRA=1")
    server.docker("network", "create", "side")
    server.docker("run", "-d", "--name", "byhand", "--network", "side", *STAY)
    server.token("viewer", "--ttl", "never")
    server.run("label", "node/n2", "tier=front")

    add_catalog(
        server,
        folder,
        wiki=entry(
            command=container()["command"], ports=[], options={"key": {"type": "password"}}, env={"KEY": "${{ key }}"}
        ),
    )
    server.run("install", "wiki", *WAIT)
    scopes = [
        oam("HealthScope", "all"),
        oam("SchedulingScope", "any", selector={"matchLabels": {"tier": "front"}}),
        oam("NetworkScope", "own"),
    ]
    traits = [scaler(1), oam("PriorityTrait", priority=2), oam("RolloutTrait", surge=2)]
    served = containerized("served", {"ports": [{"name": "http", "containerPort": 80}]})
    measured = [oam("AutoscalerTrait", min=1, max=1, policies=[policy]), oam("RouteTrait", host="oam.test")]
    for kind in ("RedisCluster", "PostgreSQLInstance"):
        server.apply(resource("ResourceClass", kind.lower(), claimKind=kind, entry="demo/wiki"))
    server.apply(
        *scopes,
        oam("Component", "part", workload=containerized()),
        *(
            oam(f"{part}Definition", "notes", definitionRef={"name": "notes.example.com"})
            for part in ("Workload", "Trait", "Scope")
        ),
        {
            "apiVersion": "cache.crossplane.io/v1alpha1",
            "kind": "RedisCluster",
            "metadata": {"name": "cache"},
            "spec": {},
        },
        {
            "apiVersion": "database.crossplane.io/v1alpha1",
            "kind": "PostgreSQLInstance",
            "metadata": {"name": "sql"},
            "spec": {},
        },
        application(
            {"componentName": "part", "traits": traits, "scopes": [in_scope(one) for one in scopes]},
            use(served, *measured),
        ),
    )

    def is_at_rest():
        statuses = [one["status"] for one in server.get("workloads")]
        return len(statuses) == 12 and all(one["ready"] == one["desired"] > 0 for one in statuses)

    wait_for(is_at_rest, "all to run")
    shell(server, "db", "echo precious >/data/file")


@pytest.mark.parametrize("store", ["sqlite", "etcd"])
def test_a_cluster_with_every_kind_is_upgraded_under_load_and_loses_nothing(fleet, tmp_path, store):
    if store == "etcd":
        etcd = fleet.cleanup.enter_context(Etcd([fleet.engines[node].host for node in ("n1", "n2", "n3")]))
        shared = ["--store", etcd.url, "--cluster-key", str(tmp_path / "key")]
        daemons = [fleet.serve("n1", *shared), fleet.serve("n2", *shared), fleet.join("n3")]
    else:
        daemons = [fleet.serve("n1"), fleet.join("n2"), fleet.join("n3")]
    server = daemons[0]
    server.wait_for_nodes(3)
    fill_with_every_kind(server, tmp_path / "catalog")
    kept, containers = everything(server), fleet.start_times()
    assert {kind["kind"] for _, kind in lasting_kinds(server)} == {one["kind"] for one in kept.values()}

    by_service = inside(fleet, "app=client"), address_of(server)
    by_proxy = fleet.engines["n4"].host, fleet.engines["n1"].host.address
    wait_for_status(200, *by_service)
    wait_for_status(200, *by_proxy, host="shop.test")
    with Load(0.01, service=lambda: fetch(*by_service), proxy=lambda: fetch(*by_proxy, host="shop.test")) as load:
        server.run("backup", str(tmp_path / "backup"))
        for daemon in daemons:
            upgrade(daemon)
            load.wait_for_more()
        for node in ("n1", "n2", "n3"):
            fleet.wait_for_phase(node, "Ready")
        wait_for(lambda: all(one["status"]["network"].get("encrypted") for one in server.get("nodes")), "WireGuard")
        # By now, today's code has planned the others too.
        server.apply(workload("fresh", per="node"), flags=WAIT)

    assert containers.items() < fleet.start_times().items()
    assert_kept(kept, everything(server))
    assert shell(server, "db", "cat /data/file") == "precious\n" and shell(server, "reader", "echo $word") == "é 007\n"
    server.run("restart", "web", *WAIT)
    wait_for_status(200, *by_proxy, host="shop.test")
