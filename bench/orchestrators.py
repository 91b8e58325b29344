"""Drover, Swarm and Nomad on real engines, and the Engine API with no orchestrator. Each gives a way to deploy."""

import contextlib
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, Iterator, Sequence

from bench.census import command_of
from bench.common import IMAGE, workload
from lab import CONDA, http
from lab.client import Client
from lab.daemon import Daemon
from lab.engine import PrivateEngine
from lab.fleet import Fleet
from lab.waiting import wait_for

AT_A_TIME = 4
# It takes the count and the version, and need not wait.
Deploy = Callable[[int, str], object]


@contextlib.contextmanager
def engine_api(engines: Sequence[PrivateEngine], network: str = "bridge") -> Iterator[Deploy]:
    """On any network but its default one, as on Drover's, an engine sets up a resolver in each container."""

    def run(engine: PrivateEngine, version: str) -> None:
        body = {"Image": IMAGE, "Cmd": command_of(version), "HostConfig": {"NetworkMode": network}}
        made = engine.call("POST", "/containers/create", body)
        engine.call("POST", f"/containers/{made['Id']}/start")

    with Fleet(engines) as fleet:
        for engine in engines if network != "bridge" else []:
            engine.call("POST", "/networks/create", {"Name": network})
        pools = [(fleet.cleanup.enter_context(ThreadPoolExecutor(AT_A_TIME)), engine) for engine in engines]
        yield lambda count, version: [
            pool.submit(run, engine, version) for pool, engine in pools * (count // len(pools))
        ]


@contextlib.contextmanager
def drover(engines: Sequence[PrivateEngine]) -> Iterator[Deploy]:
    def deploy(count: int, version: str) -> None:
        document = workload("web", count)
        document["spec"]["rollout"] = {"surge": 0, "unavailable": AT_A_TIME}
        document["spec"]["template"]["containers"][0]["command"] = command_of(version)
        server.api("POST", "/apis/drover.dev/v1/apply", {"items": [document]}).checked()

    with Fleet(engines) as fleet:
        server = fleet.serve("n1")
        for node in list(fleet.engines)[1:]:
            fleet.join(node)
        server.wait_for_nodes(len(engines))
        yield deploy


@contextlib.contextmanager
def swarm(engines: Sequence[PrivateEngine]) -> Iterator[Deploy]:
    manager = engines[0]
    # By its id, so that no engine tries a pull first.
    image = manager.call("GET", f"/images/{IMAGE}/json")["Id"]

    def deploy(count: int, version: str) -> None:
        task = {
            "ContainerSpec": {"Image": image, "Command": command_of(version)},
            "RestartPolicy": {"Condition": "any", "Delay": 0},
        }
        spec = {
            "Name": "web",
            "TaskTemplate": task,
            "Mode": {"Replicated": {"Replicas": count}},
            "UpdateConfig": {"Parallelism": AT_A_TIME, "Delay": 0},
            "EndpointSpec": {"Mode": "dnsrr"},
        }

        def is_taken() -> bool:
            found = manager.call("GET", "/services")
            path = f"/services/web/update?version={found[0]['Version']['Index']}" if found else "/services/create"
            return http.request(manager.socket, "POST", path, spec).status < 300

        wait_for(is_taken, "Swarm to take the service")

    def count_ready() -> int:
        return sum(node["Status"]["State"] == "ready" for node in manager.call("GET", "/nodes"))

    with Fleet(engines) as fleet:
        for engine in engines:
            fleet.cleanup.callback(engine.call, "POST", "/swarm/leave?force=1")
            fleet.cleanup.callback(engine.host.plug_in)
            own = {"ListenAddr": f"{engine.host.address}:2377", "AdvertiseAddr": engine.host.address}
            if engine is manager:
                manager.call("POST", "/swarm/init", own)
            else:
                token = manager.call("GET", "/swarm")["JoinTokens"]["Worker"]
                engine.call(
                    "POST", "/swarm/join", {**own, "RemoteAddrs": [f"{manager.host.address}:2377"], "JoinToken": token}
                )
        wait_for(lambda: count_ready() == len(engines), "Swarm's nodes")
        yield deploy


class NomadAgent(Daemon):
    """A client, and on the first engine the server too. All that would look outside the lab is turned off."""

    def __init__(self, engine: PrivateEngine, first: PrivateEngine) -> None:
        super().__init__(engine.host)
        address = engine.host.address
        self.client = Client(engine.host, f"{address}:4646")
        self.settings = {
            "name": engine.host.name,
            "data_dir": str(self.data),
            "bind_addr": address,
            "disable_update_check": True,
            "advertise": dict.fromkeys(("http", "rpc", "serf"), address),
            "consul": dict.fromkeys(("auto_advertise", "server_auto_join", "client_auto_join"), False),
            "server": {
                "enabled": engine is first,
                "bootstrap_expect": 1,
                "raft_multiplier": 1,
                "default_scheduler_config": {"scheduler_algorithm": "spread"},
            },
            "client": {
                "enabled": True,
                "servers": [first.host.address],
                "cpu_total_compute": 64_000,
                "network_interface": "eth0",
                "no_host_uuid": True,
                "gc_max_allocs": 1000,
                "gc_disk_usage_threshold": 100,
                "options": {
                    "fingerprint.denylist": "env_aws,env_gce,env_azure,env_digitalocean,consul,vault",
                    "driver.allowlist": "docker",
                },
            },
            "plugin": {
                "docker": {"config": {"endpoint": engine.url, "disable_log_collection": True, "gc": [{"image": False}]}}
            },
        }

    def __enter__(self) -> "NomadAgent":
        (self.folder / "agent.json").write_text(json.dumps(self.settings))
        # Its mounts then end with it.
        self.launch(
            ["unshare", "--mount", str(CONDA / "nomad"), "agent", f"-config={self.folder}/agent.json"], lambda: True
        )
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGKILL)
        self.remove_folder()

    def takes(self, count: int, version: str) -> bool:
        program, *arguments = command_of(version)
        config = {"image": IMAGE, "command": program, "args": arguments}
        task: dict[str, Any] = {
            "Name": "main",
            "Driver": "docker",
            "Config": config,
            "Resources": {"CPU": 10, "MemoryMB": 16},
            "LogConfig": {"Disabled": True},
        }
        group = {
            "Name": "web",
            "Count": count,
            "Tasks": [task],
            "EphemeralDisk": {"SizeMB": 150},
            "RestartPolicy": {"Attempts": 100, "Delay": 0, "Interval": 600 * 10**9, "Mode": "delay"},
            "Update": {"MaxParallel": AT_A_TIME, "HealthCheck": "task_states", "MinHealthyTime": 0},
        }
        return self.client.answers("/v1/jobs", "POST", {"Job": {"ID": "web", "TaskGroups": [group]}})

    def wait_for_nodes(self, count: int) -> None:
        def count_ready() -> int:
            nodes = self.client.request("GET", "/v1/nodes").json() if self.client.answers("/v1/nodes") else []
            return sum(node["Status"] == "ready" and node["Drivers"]["docker"]["Healthy"] for node in nodes)

        wait_for(lambda: count_ready() == count, "Nomad's nodes", every=0.2)


@contextlib.contextmanager
def nomad(engines: Sequence[PrivateEngine]) -> Iterator[Deploy]:
    with Fleet(engines) as fleet:
        server, *_ = [fleet.cleanup.enter_context(NomadAgent(engine, engines[0])) for engine in engines]
        server.wait_for_nodes(len(engines))
        yield lambda count, version: wait_for(lambda: server.takes(count, version), "Nomad to take the job")
