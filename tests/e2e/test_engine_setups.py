"""Engines that are upgraded in place or set up otherwise, and hosts whose admin has firewall rules."""

import contextlib
import os

from helpers import IMAGE, WAIT, only, shell, start, wait_until_settled
from lab.drover import Drover
from lab.engine_kinds import DEBIAN_13, NEWEST, SYSTEM
from lab.fleet import Fleet, engines_on_a_switch
from lab.waiting import wait_for
from traffic import address_of, attempt, echo, idle, inside, service, wait_for_status


@contextlib.contextmanager
def hosts_with(*kinds):
    with engines_on_a_switch(len(kinds), kinds=kinds) as engines, Fleet(engines) as fleet:
        for engine in engines:
            engine.import_busybox(IMAGE)
        yield fleet


def runs_on(engine):
    """When each running container started, by its id."""
    return {one["Id"]: engine.inspect(one["Id"])["State"]["StartedAt"] for one in engine.containers()}


def test_traffic_comes_back_by_itself_after_engines_are_upgraded_in_place():
    with hosts_with(DEBIAN_13, SYSTEM) as fleet:
        server = fleet.serve("n1")
        fleet.join("n2")
        nodes = ("n1", "n2")
        for node in nodes:
            server.apply(echo(f"web-{node}", placement={"nodes": [node]}), service(f"web-{node}"))
            # Engine 28 cannot start a container that an older one made with this, so those alone are made anew.
            sysctls = {"HostConfig": {"Sysctls": {"net.ipv4.conf.eth0.log_martians": "1"}}}
            server.apply(idle(f"client-{node}", node, docker=sysctls))

        def wait_for_traffic():
            wait_for(lambda: len(fleet.ids()) == 4, "all four containers to run")
            for client in nodes:
                for target in nodes:
                    wait_for_status(200, inside(fleet, f"app=client-{client}"), address_of(server, f"web-{target}"))

        wait_for_traffic()
        servers = [fleet.ids(f"app=web-{node}") for node in nodes]
        for upgraded, other in (nodes, reversed(nodes)):
            untouched = runs_on(fleet.engines[other])
            fleet.engines[upgraded].upgrade(NEWEST)
            wait_for_traffic()
            assert "! -i drover0 -j DROP" in fleet.engines[upgraded].host.run("iptables", "-t", "raw", "-S")
            assert runs_on(fleet.engines[other]) == untouched
            assert shell(server, f"client-{upgraded}", "cat /proc/sys/net/ipv4/conf/eth0/log_martians") == "1\n"
        assert [fleet.ids(f"app=web-{node}") for node in nodes] == servers


def test_the_admins_rules_in_docker_user_come_first(fleet, front):
    host, outsider = fleet.engines["n1"].host, front[0].address

    def admin(*rule):
        host.run("iptables", *rule)

    def listed():
        return host.run("iptables", "-S", "DOCKER-USER").splitlines()

    drop = ["DOCKER-USER", "-s", outsider, "-j", "DROP"]
    trust = ["DOCKER-USER", "-s", "10.208.0.0/12", "-j", "RETURN"]
    with contextlib.ExitStack() as undo:
        for rule in (drop, trust):
            admin("-I", *rule)
            undo.callback(admin, "-D", *rule)
        # As the last release left it.
        admin("-I", "DOCKER-USER", "-o", "drover0", "-m", "comment", "--comment", "drover", "-j", "ACCEPT")
        server = fleet.serve("n1")
        fleet.join("n2")
        published = service(ports=[{"port": 80, "targetPort": 8080, "publish": 8088}])
        server.apply(echo(placement={"nodes": ["n1"]}), published, idle("near", "n1"), idle("far", "n2"), flags=WAIT)
        # What the admin lets pass with a RETURN skips Drover's rules in that chain, and must arrive all the same.
        for client in ("near", "far"):
            wait_for_status(200, inside(fleet, f"app={client}"), address_of(server))
        wait_for_status(200, fleet.engines["n3"].host, host.address, 8088)
        assert attempt(*front, 8088) == {}
        assert ["drover" in rule for rule in listed()[1:4]] == [False, False, True]
    wait_for_status(200, *front, 8088)


def test_an_engine_that_changes_to_its_nftables_backend_keeps_its_containers_in_touch():
    with hosts_with(NEWEST, NEWEST) as fleet:
        engine = fleet.engines["n2"]
        server = fleet.serve("n1")
        fleet.join("n2")
        server.apply(echo(placement={"nodes": ["n2"]}), service(), idle("near", "n2"), idle("far", "n1"), flags=WAIT)
        server.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "other"}})
        server.apply(idle("stranger", "n2"), flags=["-n", "other", *WAIT])
        containers = list(runs_on(engine))

        fleet.agents["n2"].stop()
        if engine.call("GET", "/version")["Version"].startswith("28."):
            # This version can only report the backend, and then writes no rules at all.
            engine.wrapper = ["env", "DOCKER_FIREWALL_BACKEND=nftables"]
            engine.settings.update(iptables=False, ip6tables=False)
        else:
            engine.settings["firewall-backend"] = "nftables"
        engine.stop()
        # Docker's guide has the admin do this, since the engine no longer minds these chains.
        engine.host.run("iptables", "-P", "FORWARD", "ACCEPT")
        for table in ("filter", "nat", "raw"):
            engine.host.run("iptables", "-t", table, "-F")
        engine.start()
        assert engine.call("GET", "/info")["FirewallBackend"]["Driver"] == "nftables"
        # The engine restarts some containers itself, on the old bridge, before the agent can replace that.
        engine.docker("start", *containers)
        running = runs_on(engine)
        fleet.agents["n2"].start()

        def bridge_is_made_anew():
            listed = [one for one in engine.call("GET", "/networks") if one["Name"] == "0.drover.cluster"]
            return any(one["Options"]["com.docker.network.bridge.enable_icc"] == "true" for one in listed)

        wait_for(bridge_is_made_anew, "a bridge on which the engine drops nothing")
        for client in ("near", "far"):
            wait_for_status(200, inside(fleet, f"app={client}"), address_of(server))
        assert runs_on(engine) == running
        replica = only(server.get("replicas", "-l", "app=web"))["status"]["address"]
        wait_for_status(200, inside(fleet, "app=near"), replica, 8080)
        assert attempt(inside(fleet, "app=stranger"), replica, 8080) == {}
        assert '"name"' in shell(server, "near", "wget -qO- web")


def test_containers_get_a_resolv_conf_that_a_snaps_engine_sees_and_selinux_allows(tmp_path):
    with hosts_with(NEWEST, NEWEST) as fleet:
        server, engine = fleet.serve("n1"), fleet.engines["n2"]
        agent = fleet.prepare_agent("n2", "--token", server.token("node"))
        # A snap has a root of its own, without the agent's data folder.
        (tmp_path / "os-release").write_text('PRETTY_NAME="Ubuntu Core 22"\n')
        confine = 'mount --bind "$0" /etc/os-release && mount -t tmpfs none "$1" && shift && exec "$@"'
        engine.wrapper = ["sh", "-c", confine, str(tmp_path / "os-release"), str(agent.folder)]
        engine.restart()
        agent.start()
        fleet.wait_for_phase("n2", "Ready")
        server.apply(echo(placement={"nodes": ["n1"]}), service(), idle("client", "n2"))
        for name in ("web", "client"):
            wait_until_settled(server, name, 1)
        assert '"name"' in shell(server, "client", "wget -qO- web")
        start(server.docker, "--name", "box", "-e", "constraint:node==n2")
        assert server.docker.inspect("box")["Mounts"] == []

        files = [
            mount["Source"]
            for found in fleet.containers().values()
            for listed in found
            for mount in listed["Mounts"]
            if mount["Destination"] == "/etc/resolv.conf"
        ]
        assert len(files) == 3
        assert {os.getxattr(file, "security.selinux") for file in files} == {b"system_u:object_r:container_file_t:s0\0"}
        leaver = Drover(host=engine.host)
        leaver.run("node", "leave", "--data", str(agent.data))
        leaver.remove_folder()
        assert [file for file in files if os.path.exists(file)] == [
            only(list(server.data.glob("**/resolvers/*"))).as_posix()
        ]
