"""Keeps a data folder and a backup, for later releases to open: python3 -m tools.keep_store FOLDER."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from lab import ROOT
from lab.drover import Drover
from lab.engine_kinds import SYSTEM
from lab.fleet import Fleet, engines_on_a_switch
from lab.waiting import wait_for

NODES = ["--simulate", "3"]
# These come and go by the clock, or are made anew.
FLEETING = ("events", "scalerequests")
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
"""


def everything(server: Drover) -> dict[str, Any]:
    """Each stored object, by its path."""
    groups = server.api("GET", "/apis").json()["groups"]
    found = {}
    for root in ["/api/v1", *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in groups)]:
        for kind in server.api("GET", root).json()["resources"]:
            if "/" in kind["name"] or kind["name"] in FLEETING:
                continue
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
        server.run("scale", "-f", "name==web", "-n", "1", "-e", "EXTRA=1")
        # This and the Job are on a real node: a simulated one comes back empty, which rightly ends what ran once.
        engines[1].import_busybox("tool:1")
        wait_for(lambda: "True" in server.run("get", "appconfigs").stdout, "the application")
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
        lines = [json.dumps([path, one], ensure_ascii=False) for path, one in everything(server).items()]
        (folder / "objects.jsonl").write_text("\n".join(lines) + "\n")
        (folder / "viewer-token").write_text(token)
        server.stop()
        (folder / "data").mkdir()
        for name in ("drover.db", "cluster.key"):
            shutil.copy(server.data / name, folder / "data")


if __name__ == "__main__":
    main()
