"""Keeps a data folder and a backup, for later releases to open: python3 -m tools.keep_store FOLDER."""

import json
import shutil
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Iterator

from lab import ROOT
from lab.drover import Drover
from lab.engine_kinds import SYSTEM
from lab.fleet import Fleet, engines_on_a_switch
from lab.waiting import wait_for

NODES = ["--simulate", "3"]
# These come and go by the clock, or are made anew.
FLEETING = ("events", "scalerequests", "servers", "volumetransfers")
MORE = """
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: drover.dev/v1, kind: Quota, metadata: {name: team, namespace: team}, spec: {limits: {cpu: 4}}}
---
{apiVersion: drover.dev/v1, kind: ClusterNetwork, metadata: {name: default}, spec: {vxlanPort: 7500}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: shut, namespace: team}
spec: {podSelector: {}}
---
{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {word: "é 007"}}
---
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: db}
spec:
  replicas: 2
  identity: ordinal
  floor: 1
  stop: {wait: 1s}
  template:
    containers:
    - {name: main, image: "db:1", envFrom: [{secretRef: {name: keys}}], volumeMounts: [{name: data, mountPath: /d}]}
    volumes: [{name: data}]
---
apiVersion: drover.dev/v1
kind: Autoscaler
metadata: {name: db}
spec: {workload: db, min: 2, max: 2, policies: [{target: {metric: memory, value: 1Gi}}]}
---
apiVersion: drover.dev/v1
kind: Job
metadata: {name: long}
spec: {placement: {nodes: [n2]}, template: {containers: [{name: main, image: "tool:1", command: [sleep, "1000"]}]}}
---
apiVersion: drover.dev/v1
kind: ResourceClass
metadata: {name: small}
spec: {claimKind: RedisCluster, entry: starter/redis}
---
{apiVersion: database.crossplane.io/v1alpha1, kind: PostgreSQLInstance, metadata: {name: sql}, spec: {}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader}, spec: {holderIdentity: first}}
---
{apiVersion: drover.dev/v1, kind: Sync, metadata: {name: site}, spec: {url: "https://git.test/site.git", paused: true}}
---
{apiVersion: drover.dev/v1, kind: Notifier, metadata: {name: ops}, spec: {webhook: {url: "http://chat.test/ops"}}}
---
apiVersion: drover.dev/v1
kind: IdentityProvider
metadata: {name: default}
spec: {issuer: "https://id.test", clientId: drover, clientSecret: word, groups: [{name: it, admin: true}]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: drover-system}}
---
{apiVersion: v1, kind: Secret, metadata: {name: nas, namespace: drover-system}, stringData: {password: word}}
---
apiVersion: drover.dev/v1
kind: BackupTarget
metadata: {name: nas}
spec: {repository: /nas, secret: nas, suspend: true}
"""
BANNER = "{apiVersion: example.com/v1, kind: BannerTrait, metadata: {name: hi}, spec: {text: Hi, workloadRef: {}}}"
OF_OAM = {
    "HealthScope": "{}",
    "NetworkScope": "{}",
    "WorkloadDefinition": "{definitionRef: {name: notes.example.com}}",
    "TraitDefinition": "{definitionRef: {name: notes.example.com}}",
    "ScopeDefinition": "{definitionRef: {name: notes.example.com}}",
    "Component": "{workload: {apiVersion: core.oam.dev/v1alpha2, kind: ContainerizedWorkload,"
    " spec: {containers: [{name: main, image: 'part:1'}]}}}",
    "ApplicationConfiguration": "{components: [{componentName: parts, traits: [{name: PriorityTrait, properties:"
    " {priority: 2}}, {name: RolloutTrait, properties: {surge: 2}}, {name: AutoscalerTrait, properties:"
    " {min: 1, max: 1, policies: [{target: {metric: memory, value: 1Gi}}]}}]}]}",
}
ENTRY = """
version: 1.0.0
image: wiki:1
ports: []
volumes: []
options: {key: {type: password}}
env: {KEY: "${{ key }}"}
"""


def lasting_kinds(server: Drover) -> Iterator[tuple[str, Any]]:
    """Each one's group as a path, and its entry in the group's discovery."""
    groups = server.api("GET", "/apis").json()["groups"]
    for root in ["/api/v1", *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in groups)]:
        for kind in server.api("GET", root).json()["resources"]:
            if "/" not in kind["name"] and kind["name"] not in FLEETING:
                yield root, kind


def everything(server: Drover) -> dict[str, Any]:
    """Each stored object, by its path."""
    found = {}
    for root, kind in lasting_kinds(server):
        for one in server.api("GET", f"{root}/{kind['name']}").checked().json()["items"]:
            place = f"/namespaces/{one['metadata']['namespace']}" if kind["namespaced"] else ""
            if one["metadata"].get("uid"):
                found[f"{root}{place}/{kind['name']}/{one['metadata']['name']}"] = one
    return found


def assert_within(old: Any, new: Any, path: str) -> None:
    """A later release may add fields."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{path}.{key}"
            assert_within(value, new[key], f"{path}.{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), path
        for one, other in zip(old, new):
            assert_within(one, other, path + "[]")
    else:
        assert old == new, path


def assert_kept(before: dict[str, Any], after: dict[str, Any]) -> None:
    """Each is what `everything` gave. Statuses and counters may have moved on."""
    for path, old in before.items():
        # The definitions of the built-in kinds are a part of the program, and no user's data.
        if old["kind"] == "CustomResourceDefinition" and path.endswith(("core.oam.dev", "crossplane.io")):
            continue
        metadata = {
            key: value for key, value in old["metadata"].items() if key not in ("resourceVersion", "generation")
        }
        lasting = {key: value for key, value in old.items() if key != "status"}
        assert_within({**lasting, "metadata": metadata}, after.get(path, {}), path)


def install_from_a_catalog(server: Drover, folder: Path) -> None:
    """The catalog is on the web, so that the store names no folder of this machine."""
    assert server.host
    (folder / "wiki.yaml").write_text(ENTRY)
    server.run("catalog", "publish", str(folder), "--no-pin")
    files = partial(SimpleHTTPRequestHandler, directory=str(folder))
    with server.host.call(lambda: ThreadingHTTPServer(("127.0.0.1", 8000), files)) as web:
        threading.Thread(target=web.serve_forever).start()
        try:
            server.run("catalog", "add", "shop", "http://127.0.0.1:8000")
        finally:
            web.shutdown()
    server.run("install", "shop/wiki", "--yes", "--auto-upgrade", "1.x")


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    with engines_on_a_switch(2, kinds=[SYSTEM]) as engines, Fleet(engines) as fleet:
        server = fleet.serve("n1", *NODES, is_node=False)
        server.wait_for_nodes(3)
        server.run("label", "node/sim-0001", "tier=front")
        server.run("apply", "-f", "-", stdin=MORE)
        for example in ("web.yaml", "oam/banner-trait.yaml", "oam/application.yaml"):
            server.run("apply", "-f", "-", "-p", Path(example).stem, stdin=(ROOT / "examples" / example).read_text())
        for kind, spec in OF_OAM.items():
            document = f"{{apiVersion: core.oam.dev/v1alpha2, kind: {kind}, metadata: {{name: parts}}, spec: {spec}}}"
            server.run("apply", "-f", "-", stdin=document)
        server.run("apply", "-f", "-", stdin=BANNER)
        server.run("user", "add", "ada", "--namespace", "team", "--uid", "1001", "--ttl", "never")
        with tempfile.TemporaryDirectory() as files:
            install_from_a_catalog(server, Path(files))
            server.run(*"run -d --name sent --constraint node==n2 --upload".split(), files, "tool:1", "sleep", "1000")
        server.run("scale", "-f", "name==web", "-n", "1", "-e", "EXTRA=1")
        # This and the Job are on a real node: a simulated one comes back empty, which rightly ends what ran once.
        engines[1].import_busybox("tool:1")
        wait_for(lambda: server.run("get", "appconfigs").stdout.count("True") == 2, "the applications")
        fleet.join("n2")
        server.docker("network", "create", "side")
        server.docker(*"run -d --name byhand --network side -e constraint:node==n2 tool:1 sleep 1000".split())
        token = server.token("viewer", "--ttl", "never")
        wait_for(
            lambda: all(one["status"]["ready"] == one["status"]["desired"] > 0 for one in server.get("workloads")),
            "all",
        )
        server.run("node", "cordon", "n2")
        server.run("backup", str(folder / "backup"))
        objects = everything(server)
        lacking = {kind["kind"] for _, kind in lasting_kinds(server)} - {one["kind"] for one in objects.values()}
        assert not lacking, f"make an object of each of these kinds too: {lacking}"
        lines = [json.dumps([path, one], ensure_ascii=False) for path, one in objects.items()]
        (folder / "objects.jsonl").write_text("\n".join(lines) + "\n")
        (folder / "viewer-token").write_text(token)
        server.stop()
        (folder / "data").mkdir()
        for name in ("drover.db", "cluster.key"):
            shutil.copy(server.data / name, folder / "data")


if __name__ == "__main__":
    main()
