"""Control planes with simulated nodes, on which nothing runs: Drover's, and Kubernetes' with no kubelet."""

import contextlib
import json
import signal
import statistics
import time
from dataclasses import dataclass
from typing import Any, Callable, ContextManager, Iterator, Protocol

from bench.common import IMAGE, WORKLOADS, Figures, mebibytes, seconds, workload
from lab import CONDA
from lab.client import Client
from lab.daemon import Daemon
from lab.drover import Drover
from lab.etcd import Etcd
from lab.kubernetes import TOKEN, ApiServer
from lab.network import Host, Switch
from lab.waiting import wait_for

PLACING = "5,000 replicas on 1,000 nodes, placed and durable, s"
EXCLUDING = "1,000 mutually exclusive replicas on 1,000 nodes, s"
SEIZING = "500 replicas seize 500 full nodes, s"
LISTING = "List 5,000 replicas as JSON, s"
STARTING = "Cold start until work is accepted, s"
IDLING = "Idle memory, MiB"


@dataclass
class Work:
    name: str
    replicas: int
    cpu: str = "10m"
    is_exclusive: bool = False
    is_urgent: bool = False


class Plane(Protocol):
    def place(self, work: Work) -> None:
        """Submits it, and returns once a watch has shown that each replica has a node to itself."""

    def settle(self, work: Work) -> None:
        """Until nothing more is being done about it."""

    def list_replicas(self) -> bytes:
        ...


class DroverPlane:
    def __init__(self, client: Client) -> None:
        self.client = client

    def until(self, work: Work, field: str) -> None:
        while True:
            with self.client.stream(f"{WORKLOADS}?watch=true&fieldSelector=metadata.name={work.name}") as watch:
                if any(
                    event["type"] != "ERROR" and event["object"]["status"][field] == work.replicas
                    for event in map(json.loads, watch)
                ):
                    return

    def place(self, work: Work) -> None:
        document = workload(work.name, work.replicas)
        document["spec"]["template"]["containers"][0]["resources"]["requests"]["cpu"] = work.cpu
        document["spec"].update(
            priority=1 if work.is_urgent else 5, placement={"affinity": [f"app!={work.name}"] * work.is_exclusive}
        )
        self.client.request("POST", WORKLOADS, document).checked()
        # A claimant has its node at once, and Kubernetes' only when the victim has gone, so here it must be running.
        self.until(work, "running" if work.is_urgent else "placed")

    def settle(self, work: Work) -> None:
        self.until(work, "ready")

    def list_replicas(self) -> bytes:
        return self.client.request("GET", "/apis/drover.dev/v1/namespaces/default/replicas").checked().body


@contextlib.contextmanager
def drover_plane(nodes: int, on_etcd: bool = False) -> Iterator[Plane]:
    with Switch() as switch, Host(switch) as host, Etcd([host] * on_etcd) as etcd:
        flags = ["--simulate", str(nodes), "--listen", "127.0.0.1:7443", *["--store", etcd.url] * on_etcd]
        with Drover(flags=flags, host=host) as drover:
            drover.wait_for_nodes(nodes)
            yield DroverPlane(Client(host, "127.0.0.1:7443", drover.token("admin")))


class KubernetesPlane:
    """Rate limits are lifted, and all is turned off that this work does not need."""

    def __init__(self, cleanup: contextlib.ExitStack) -> None:
        self.server = cleanup.enter_context(
            ApiServer(
                [
                    "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount",
                    "--enable-priority-and-fairness=false",
                    "--max-requests-inflight=0",
                    "--max-mutating-requests-inflight=0",
                    "--profiling=false",
                ]
            )
        )
        self.client = self.server.client
        self.submit(Work("first", 0))
        self.cold_start = time.monotonic() - self.server.launched
        self.daemons: list[Daemon] = [self.server, *self.server.etcd.members]
        config, scheduling = self.server.folder / "kubeconfig", self.server.folder / "scheduling"
        cluster = {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}
        config.write_text(
            json.dumps(
                {
                    "apiVersion": "v1",
                    "kind": "Config",
                    "current-context": "c",
                    "clusters": [{"name": "c", "cluster": cluster}],
                    "users": [{"name": "c", "user": {"token": TOKEN}}],
                    "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
                }
            )
        )
        scheduling.write_text(
            json.dumps(
                {
                    "apiVersion": "kubescheduler.config.k8s.io/v1",
                    "kind": "KubeSchedulerConfiguration",
                    "clientConnection": {"kubeconfig": str(config), "qps": 10_000, "burst": 10_000},
                    "leaderElection": {"leaderElect": False},
                    "percentageOfNodesToScore": 10,
                }
            )
        )
        controlling = [
            f"--kubeconfig={config}",
            "--controllers=replicaset-controller",
            "--leader-elect=false",
            "--kube-api-qps=10000",
            "--kube-api-burst=10000",
        ]
        for program, flags in (
            ("kube-scheduler", [f"--config={scheduling}"]),
            ("kube-controller-manager", controlling),
        ):
            daemon = Daemon(self.server.host)
            cleanup.callback(daemon.remove_folder)
            cleanup.callback(daemon.stop, signal.SIGKILL)
            daemon.launch([str(CONDA / program), "--secure-port=0", *flags], lambda: True)
            self.daemons.append(daemon)

    def add_nodes(self, count: int) -> None:
        room = {"cpu": "64", "memory": "256Gi", "pods": "1000"}
        for name in map("n{}".format, range(count)):
            node = {
                "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
                "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
            }
            self.client.request("POST", "/api/v1/nodes", node).checked()
        urgent = {"metadata": {"name": "urgent"}, "value": 1000}
        self.client.request("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", urgent).checked()
        # So that the clock does not count the start of the scheduler.
        self.place(Work("warm", 1))
        self.client.request("DELETE", "/apis/apps/v1/namespaces/default/replicasets/warm").checked()
        self.client.request("DELETE", "/api/v1/namespaces/default/pods").checked()

    def submit(self, work: Work) -> None:
        labels = {"app": work.name}
        container = {"name": "main", "image": IMAGE, "resources": {"requests": {"cpu": work.cpu, "memory": "8Mi"}}}
        pod: dict[str, Any] = {"containers": [container], "terminationGracePeriodSeconds": 0}
        if work.is_urgent:
            pod["priorityClassName"] = "urgent"
        if work.is_exclusive:
            term = {"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"}
            pod["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        spec = {
            "replicas": work.replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        }
        self.client.request(
            "POST", "/apis/apps/v1/namespaces/default/replicasets", {"metadata": {"name": work.name}, "spec": spec}
        ).checked()

    def place(self, work: Work) -> None:
        self.submit(work)
        selectors = f"labelSelector=app={work.name}&fieldSelector=spec.nodeName!="
        # With this version it answers from its cache, which is its quickest.
        target = f"/api/v1/namespaces/default/pods?watch=true&resourceVersion=0&{selectors}"
        bound = set()
        # Under load it closes watches.
        while True:
            with self.client.stream(target, "application/json;as=PartialObjectMetadata;v=v1;g=meta.k8s.io") as watch:
                for event in map(json.loads, watch):
                    if event["type"] == "ADDED":
                        bound.add(event["object"]["metadata"]["name"])
                    if len(bound) == work.replicas:
                        return

    def settle(self, work: Work) -> None:
        def is_counted() -> bool:
            path = f"/apis/apps/v1/namespaces/default/replicasets/{work.name}"
            return bool(self.client.request("GET", path).json()["status"]["replicas"] == work.replicas)

        wait_for(is_counted, "the ReplicaSet's status", every=0.2)

    def list_replicas(self) -> bytes:
        return self.client.request("GET", "/api/v1/namespaces/default/pods?resourceVersion=0").checked().body


@contextlib.contextmanager
def kubernetes_plane(nodes: int) -> Iterator[Plane]:
    with contextlib.ExitStack() as cleanup:
        plane = KubernetesPlane(cleanup)
        plane.add_nodes(nodes)
        yield plane


def kubernetes_at_rest() -> Figures:
    with contextlib.ExitStack() as cleanup:
        plane = KubernetesPlane(cleanup)
        time.sleep(10)
        memory = sum(mebibytes(daemon.process) for daemon in plane.daemons)
    return {STARTING: plane.cold_start, IDLING: memory}


def race_of_planes(start: Callable[[int], ContextManager[Plane]]) -> Figures:
    """Each piece of work has a fresh cluster."""
    figures = {}
    with start(1000) as plane:
        work = Work("many", 5000)
        figures[PLACING] = seconds(plane.place, work)
        plane.settle(work)
        assert len(json.loads(plane.list_replicas())["items"]) == work.replicas
        figures[LISTING] = statistics.median(seconds(plane.list_replicas) for _ in range(5))
    with start(1000) as plane:
        figures[EXCLUDING] = seconds(plane.place, Work("apart", 1000, is_exclusive=True))
    with start(500) as plane:
        filler = Work("filler", 500, cpu="64")
        plane.place(filler)
        plane.settle(filler)
        figures[SEIZING] = seconds(plane.place, Work("urgent", 500, cpu="64", is_urgent=True))
    return figures
