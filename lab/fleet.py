"""Several hosts on one switch, each with an engine, and the servers and agents that are started on them."""

import contextlib
import itertools
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Iterator, Sequence

from lab.daemon import Daemon
from lab.drover import BINARY, Drover
from lab.engine import PrivateEngine
from lab.engine_kinds import DEFAULT, EngineKind
from lab.native import NativeEngine
from lab.network import Host, Switch
from lab.waiting import wait_for

PORT = 7443


@contextlib.contextmanager
def engines_on_a_switch(
    count: int, only_on_first: Sequence[Path] = (), kinds: Sequence[EngineKind] = (DEFAULT,), native: int = 0
) -> Iterator[list[PrivateEngine]]:
    """The first host stands for this machine: it alone sees what the machine has in the folders `only_on_first`.

    The hosts take the `kinds` of engine in turn. The first `native` of them have none, and the last makes their images.
    """
    with contextlib.ExitStack() as cleanup:
        switch = cleanup.enter_context(Switch())
        hosts = [cleanup.enter_context(Host(switch)) for _ in range(count)]
        hidden = {host: () if host is hosts[0] else only_on_first for host in hosts}
        engines = [
            PrivateEngine(host, hidden[host], kind) for host, kind in zip(hosts[native:], itertools.cycle(kinds))
        ]
        engines[:0] = [NativeEngine(engines[-1], host, hidden[host]) for host in hosts[:native]]
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(cleanup.enter_context, engines))
        yield engines


class Agent(Daemon):
    """`drover join`."""

    def __init__(
        self, engine: PrivateEngine, name: str, servers: str, flags: Sequence[str], binary: Path = BINARY
    ) -> None:
        super().__init__(engine.host)
        self.binary = binary
        self.engine = engine
        self.name = name
        self.servers = servers
        self.flags = list(flags)

    def command(self) -> list[str]:
        node = ["--name", self.name, *self.engine.node_flags(), "--data", str(self.data)]
        return [*self.engine.around_agent(), str(self.binary), "join", self.servers, *node, *self.flags]

    def start(self) -> None:
        starts = self.log().count("this host is the node")
        self.launch(self.command(), lambda: self.log().count("this host is the node") > starts)


class Fleet:
    """The node on the first engine is n1, and so on. Leaving the `with` block puts the hosts back as they were."""

    def __init__(self, engines: Sequence[PrivateEngine], binary: Path = BINARY) -> None:
        self.binary = binary
        self.engines = {f"n{number}": engine for number, engine in enumerate(engines, 1)}
        self.servers: list[Drover] = []
        self.agents: dict[str, Agent] = {}
        self.cleanup = contextlib.ExitStack()

    def __enter__(self) -> "Fleet":
        self.cleanup.callback(self.wipe)
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def wipe(self) -> None:
        for engine in self.engines.values():
            engine.host.plug_in()
            if not engine.answers():
                engine.start()
            engine.wipe()
            engine.host.reset_routing()

    def address(self, node: str) -> str:
        return f"{self.engines[node].host.address}:{PORT}"

    def serve(self, node: str, *flags: str, is_node: bool = True, **variables: str) -> Drover:
        engine = self.engines[node]
        server = Drover(
            engine if is_node else None, ["--listen", self.address(node), *flags], engine.host, node, self.binary
        )
        server.environment.update(variables)
        self.servers.append(self.cleanup.enter_context(server))
        return server

    def client(self, host: str, token: str) -> Drover:
        """The command line on one of the hosts, logged in to the first server with that token."""
        client = Drover(host=self.engines[host].host)
        self.cleanup.callback(client.remove_folder)
        del client.environment["DROVER_HOST"]
        client.run("login", self.address(self.servers[0].node), "--token", token)
        return client

    def prepare_agent(self, node: str, *flags: str, servers: str = "") -> Agent:
        agent = self.agents[node] = Agent(
            self.engines[node], node, servers or self.address(self.servers[0].node), flags, self.binary
        )
        self.cleanup.callback(self.retire, agent)
        return agent

    def retire(self, agent: Agent) -> None:
        status, log = agent.stop(), agent.log()
        agent.remove_folder()
        if status not in (0, -signal.SIGKILL) and "has been removed" not in log:
            raise RuntimeError(f"the agent of {agent.name} ended with {status}:\n{log}")

    def join(self, node: str, *flags: str, servers: str = "") -> Agent:
        agent = self.prepare_agent(node, "--token", self.servers[0].token("node"), *flags, servers=servers)
        agent.start()
        self.wait_for_phase(node, "Ready")
        return agent

    def destroy(self, node: str) -> None:
        """The host dies with its disk: its server or agent is killed, and its containers and volumes are gone."""
        for daemon in [*(server for server in self.servers if server.node == node), self.agents.get(node)]:
            if daemon and daemon.process and daemon.process.poll() is None:
                daemon.stop(signal.SIGKILL)
                shutil.rmtree(daemon.data)
        self.engines[node].wipe()
        self.engines[node].host.reset_routing()

    def wait_for_phase(self, node: str, phase: str) -> None:
        def has_phase() -> bool:
            reply = self.servers[0].api("GET", f"/apis/drover.dev/v1/nodes/{node}")
            return bool(reply.status == 200 and reply.json()["status"]["phase"] == phase)

        wait_for(has_phase, f"{node} to be {phase}")

    def containers(self, *labels: str) -> dict[str, list[dict[str, Any]]]:
        """What really runs, by node. A node with nothing is left out."""
        found = {node: engine.containers("drover.dev/replica", *labels) for node, engine in self.engines.items()}
        return {node: containers for node, containers in found.items() if containers}

    def counts(self, workload: str) -> dict[str, int]:
        return {node: len(found) for node, found in self.containers(f"drover.dev/workload={workload}").items()}

    def start_times(self) -> dict[str, str]:
        """Of the containers that run, by their ids."""
        return {
            one["Id"]: self.engines[node].inspect(one["Id"])["State"]["StartedAt"]
            for node, found in self.containers().items()
            for one in found
        }

    def ids(self, *labels: str) -> set[str]:
        return {container["Id"] for found in self.containers(*labels).values() for container in found}
