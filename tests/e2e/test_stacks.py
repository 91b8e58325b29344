"""Stacks, pruning and files that refer to each other, on simulated nodes."""

import json

from helpers import WAIT, config_map, container, names, namespace, resource, wait_until_settled, with_volume
from helpers import workload, write_files
from lab.waiting import wait_for


def documents(*all):
    return "\n---\n".join(map(json.dumps, all))


def foreign(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def deployment(name="web", **pod):
    recipe = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "a"}], **pod}}
    return foreign("apps/v1", "Deployment", name, spec={"replicas": 3, "template": recipe})


def members(drover, stack, *flags):
    found = drover.get("workloads,volumes,configmaps,networks", "-l", f"drover.dev/stack={stack}", *flags)
    return {f"{one['kind']}/{one['metadata']['name']}" for one in found}


def test_pruning_removes_what_the_file_lost_but_no_data(simulated, tmp_path):
    volumes = [resource("Volume", "data"), resource("Volume", "unused")]
    file = write_files(tmp_path, {"shop.yaml": documents(workload(), with_volume(), config_map("words"), *volumes)})
    simulated.run("apply", "-f", file, "--wait")
    simulated.apply(workload("stranger"))
    before = members(simulated, "shop")
    assert len(before) == 5 and "2/2" in simulated.run("get", "stacks").stdout

    write_files(tmp_path, {"shop.yaml": workload()})
    simulated.run("apply", "-f", file)
    assert "workload/db pruned (dry run)" in simulated.run("apply", "-f", file, "--prune", "--dry-run").stdout
    assert members(simulated, "shop") == before
    assert "volume/data is kept, with its data on sim-" in simulated.run("apply", "-f", file, "--prune").stdout
    wait_for(lambda: members(simulated, "shop") == {"Workload/web"}, "the rest to go")
    assert names(simulated.get("workloads,volumes,configmaps")) == {"web", "stranger", "data"}

    simulated.run("delete", "workload", "web")
    wait_for(lambda: simulated.get("stacks") == [], "the empty Stack to go")
    assert "give one with --stack" in simulated.apply(workload(), flags=["--prune"], code=2).stderr


def test_files_of_one_name_do_not_prune_each_other(simulated, tmp_path):
    files = [write_files(tmp_path, {f"{name}/deployment.yaml": deployment(name)}) for name in ("one", "two")]
    for file in files * 2:
        assert "pruned" not in simulated.run("apply", "-f", file, "--prune").stdout
    assert len(simulated.get("stacks")) == 2

    # The same file in another checkout is the same Stack.
    moved = write_files(tmp_path, {"elsewhere/deployment.yaml": deployment("one")})
    assert "stack/deployment configured" in simulated.run("apply", "-f", moved).stdout


def test_a_stack_spans_namespaces_and_leaves_them_and_their_quotas(simulated, tmp_path):
    far, quota = deployment("far"), resource("Quota", "limits")
    far["metadata"]["namespace"] = "other"
    file = write_files(tmp_path, {"both.yaml": documents(deployment(), far, quota, namespace("third"))})
    simulated.run("apply", "-f", file)
    assert members(simulated, "both", "-n", "other") == {"Workload/far"}
    simulated.run("delete", "stack", "both")
    assert simulated.get("workloads", "-A") == [] and names(simulated.get("quotas")) == {"limits"}
    assert names(simulated.get("namespaces")) == {"default", "other", "third"}

    simulated.run("apply", "-f", file)
    write_files(tmp_path, {"both.yaml": deployment()})
    assert "workload/far pruned" in simulated.run("apply", "-f", file, "--prune").stdout


def test_a_network_is_pruned_once_its_last_user_has_gone(simulated, tmp_path):
    def project(network):
        return {"name": "p", "services": {"a": {"image": "a", "networks": [network]}}, "networks": {network: None}}

    simulated.run("apply", "-f", write_files(tmp_path, {"c.yaml": project("old")}), "--wait")
    said = simulated.run("apply", "-f", write_files(tmp_path, {"c.yaml": project("new")}), "--prune").stdout
    assert "network/p-old pruned" in said
    wait_for(lambda: members(simulated, "p") == {"Workload/p-a", "Network/p-new"}, "the old network to go")


def test_projects_are_kept_apart_and_an_external_volume_must_exist(simulated, tmp_path):
    def project(service, **rest):
        return write_files(tmp_path, {"c.yaml": {"services": {service: {"image": "a"}}, **rest}})

    simulated.run("apply", "-f", project("b-c"), "-p", "a")
    simulated.run("apply", "-f", project("b-c"), "-p", "other")
    assert names(simulated.get("workloads")) == {"a-b-c", "other-b-c"}
    assert "choose another name with -p" in simulated.run("apply", "-f", project("c"), "-p", "a-b", code=1).stderr

    outside = {"services": {"db": {"image": "a", "volumes": ["rows:/rows"]}}, "volumes": {"rows": {"external": True}}}
    refusal = simulated.run("apply", "-f", write_files(tmp_path, {"c.yaml": outside}), code=2).stderr
    assert 'c.yaml:1:21: Workload.spec.template.volumes: no node has the external Docker volume "rows"' in refusal


def test_strict_changes_nothing_whoever_warns(simulated):
    for doubtful in (deployment(tolerations=[{"key": "a"}]), workload(replicas=9, atMost=2)):
        assert "1 warning, and --strict allows none" in simulated.apply(doubtful, flags=["--strict"], code=2).stderr
    assert simulated.get("workloads") == []
    simulated.apply(deployment(), flags=["--strict"])


def test_what_is_applied_later_finds_what_it_refers_to(simulated):
    simulated.apply(foreign("scheduling.k8s.io/v1", "PriorityClass", "high", value=1_000_000))
    higher = foreign("scheduling.k8s.io/v1", "PriorityClass", "higher", value=2_000_000)
    assert 'the 1000000 of "high" both become the priority 1' in simulated.apply(higher).stderr
    service = foreign("v1", "Service", "web", spec={"selector": {"app": "web"}, "ports": [{"name": "h", "port": 80}]})
    simulated.apply(deployment(priorityClassName="high"), service)
    assert simulated.get("workload", "web")["spec"]["priority"] == 1

    budget = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    backend = {"service": {"name": "web", "port": {"name": "h"}}}
    simulated.apply(foreign("policy/v1", "PodDisruptionBudget", "web", spec=budget))
    simulated.apply(foreign("networking.k8s.io/v1", "Ingress", "in", spec={"defaultBackend": backend}))
    simulated.apply(deployment(priorityClassName="high"), service)
    assert simulated.get("workload", "web")["spec"]["floor"] == 2
    assert simulated.get("service", "in-to-web")["spec"]["routes"] == [{"port": 80}]
    wait_until_settled(simulated, "web", 3)


def test_a_project_token_applies_a_project_in_its_own_volumes(fleet, tmp_path):
    server = fleet.serve("n1", "--simulate", "1", is_node=False)
    server.apply(namespace("team"))
    token = server.token("project", "--namespace", "team")
    server.environment.update(DROVER_HOST=fleet.address("n1"), DROVER_TOKEN=token)
    project = {"name": "p", "services": {"db": {"image": "a", "volumes": ["rows:/rows"]}}, "volumes": {"rows": None}}
    server.run("apply", "-n", "team", "-f", write_files(tmp_path, {"c.yaml": project}), "--wait")
    assert server.get("volume", "p-rows", "-n", "team")["spec"] == {}

    project["services"]["db"]["privileged"] = True
    refusal = server.run("apply", "-n", "team", "-f", write_files(tmp_path, {"c.yaml": project}), code=1).stderr
    assert "a project token cannot have privileged mode" in refusal
    server.run("delete", "stack", "p", "-n", "team")


def test_deleting_a_stack_warns_of_none_of_its_own_secrets(simulated):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"word": "x"}}
    reader = workload(containers=[container(envFrom=[{"secretRef": {"name": "keys"}}])], stop={"wait": "1s"})
    simulated.apply(secret, reader, flags=["--stack", "shop", *WAIT])
    simulated.run("delete", "stack", "shop")
    assert [event["reason"] for event in simulated.get("events") if event["type"] == "Warning"] == []
