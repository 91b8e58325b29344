"""`docker system df` and the `prune` commands."""

import json
import os
import re

from helpers import IMAGE, WAIT, container, docker_as, env, names, namespace, resource, start, with_volume, workload
from lab.waiting import wait_for

MEGABYTE = "head -c 1000000 /dev/zero >"


def usage(docker):
    return json.loads(docker("system", "df", "-v", "--format", "{{json .}}"))


def pruned(docker, kind, *flags):
    """The lines between the heading and the total."""
    return sorted(line for line in docker(kind, "prune", "-f", *flags).splitlines() if line and ":" not in line)


def litter(docker, name, node):
    """Leaves a stopped container, a volume and a network of that name, of which the last two are not in use."""
    there = env(f"constraint:node=={node}")
    docker("run", "--rm", *there, "-v", f"{name}:/data", IMAGE, "sh", "-c", f"{MEGABYTE}/data/file")
    docker("run", "--name", name, "-l", f"owner={name}", *there, IMAGE, "sh", "-c", f"{MEGABYTE}/file")
    docker("network", "create", name)


def test_a_project_counts_and_prunes_only_its_own_and_a_viewer_prunes_nothing(fleet, trio, docker, tmp_path):
    trio.apply(namespace("team"))
    team = docker_as(fleet, fleet.client("n4", trio.token("project", "-n", "team")), tmp_path / "team").with_buildx()
    viewer = docker_as(fleet, fleet.client("n4", trio.token("viewer")), tmp_path / "viewer")
    litter(docker, "theirs", "n2")
    litter(team, "ours", "n2")
    start(team, "--name", "busy", "-v", "busy:/data")

    seen = usage(team)
    assert sorted(one["Names"] for one in seen["Containers"]) == ["busy", "ours"]
    volumes = {one["Name"]: (one["Links"], one["Size"]) for one in seen["Volumes"]}
    assert volumes == {"busy": ("1", "0B"), "ours": ("0", "1MB")}

    def users_of_image(report):
        # Each engine has imported one of its own.
        return sum(int(one["Containers"]) for one in report["Images"] if f"{one['Repository']}:{one['Tag']}" == IMAGE)

    assert users_of_image(seen) == 2 and seen["BuildCache"] == []
    everything = usage(viewer)
    assert users_of_image(everything) == 3 and len(everything["Volumes"]) == 3

    for kind in ("container", "image", "volume", "network", "builder", "system"):
        assert "may not" in viewer(kind, "prune", "-f", code=1)
    images = {node: engine.call("GET", "/images/json") for node, engine in fleet.engines.items()}
    said = team("system", "prune", "--all", "--volumes", "-f")
    assert "Deleted Networks:\nours\n" in said and re.search(r"Total reclaimed space: 1(\.0\d*)?MB", said)
    # As in Docker, a volume that has a name goes only with --all.
    assert team("volume", "prune", "--all", "-f") == "Deleted Volumes:\nours\n\nTotal reclaimed space: 1MB"
    assert docker.names("-a") == ["busy", "theirs"]
    assert docker("volume", "ls", "-q").split() == ["drover_team_busy", "theirs"]
    assert docker("network", "ls", "--filter", "type=custom", "--format", "{{.Name}}") == "theirs"
    for node, engine in fleet.engines.items():
        assert {one["Id"] for one in engine.call("GET", "/images/json")} == {one["Id"] for one in images[node]}


def test_a_prune_heeds_its_filters_and_leaves_what_drover_keeps(fleet, trio, docker):
    docker = docker.with_buildx()
    # The engines are shared with other tests, whose images lack this label.
    mark = f"run={os.urandom(4).hex()}"
    image = {stem: f"prune-{stem}:{mark[4:]}" for stem in ("old", "new", "unused")}
    for stem, name in image.items():
        fleet.engines["n2"].import_busybox(name, [f"LABEL {mark}"], extra=stem.encode())
    fleet.engines["n3"].import_busybox(image["unused"], [f"LABEL {mark}"], extra=b"replaced")
    dangling = fleet.engines["n3"].call("GET", f"/images/{image['unused']}/json")["Id"]
    fleet.engines["n3"].import_busybox(image["unused"], [f"LABEL {mark}"], extra=b"unused")
    for stem in ("old", "new"):
        trio.apply(workload(containers=[container(image=image[stem], imagePullPolicy="Never")]), flags=WAIT)
    trio.apply(with_volume("db", script="echo rows >/data/table"), resource("Volume", "spare"), flags=WAIT)
    trio.apply(resource("Network", "declared", engineName="declared"))
    trio.run("scale", "db", "--to", "0", "--wait")
    trio.run("run", "--name", "once", IMAGE, "true")
    replicas = names(trio.get("replicas"))
    litter(docker, "first", "n2")
    litter(docker, "second", "n3")
    docker("create", "--name", "nameless", "-v", "/data", IMAGE, "true")
    nameless = docker.inspect("nameless")["Mounts"][0]["Name"]
    made = {name: docker.inspect(name)["Id"] for name in ("first", "second", "nameless")}

    assert "invalid filter" in docker("container", "prune", "-f", "--filter", "name=first", code=1)
    assert "such as 24h" in docker("container", "prune", "-f", "--filter", "until=soon", code=1)
    for until in ("1h", "2001-02-03", "1000000000.5"):
        assert pruned(docker, "container", "--filter", f"until={until}") == []
    assert pruned(docker, "network", "--filter", "until=1h") == []
    assert pruned(docker, "container", "--filter", "label=owner", "--filter", "label!=owner=second") == [made["first"]]
    assert pruned(docker, "volume") == []
    assert pruned(docker, "container") == sorted([made["second"], made["nameless"]])
    assert pruned(docker, "volume") == [nameless]
    assert pruned(docker, "volume", "--all", "--filter", "label=absent") == []
    assert pruned(docker, "volume", "--all") == ["first", "second"]
    assert pruned(docker, "network") == ["first", "second"]
    assert names(trio.get("volumes")) == {"data", "spare"} and names(trio.get("networks")) == {"declared"}
    assert replicas <= names(trio.get("replicas")) and len(replicas) == 2

    said = docker("image", "prune", "-f", "--filter", f"label={mark}")
    assert f"deleted: {dangling}" in said and "prune-" not in said and "space: 0B" not in said
    assert f"untagged: {image['unused']}" in docker("image", "prune", "--all", "-f", "--filter", f"label={mark}")
    listed = docker("images", "--filter", f"label={mark}", "--format", "{{.Repository}}:{{.Tag}}")
    assert sorted(listed.split()) == [image["new"], image["old"]]

    trio.run("rollout", "undo", "web", "--wait")
    assert trio.run("exec", "web", "--", "cat", "/extra").stdout == "old"
    trio.run("scale", "db", "--to", "1", "--wait")
    assert "drover_default_data" in docker("volume", "ls", "-q")

    trio.run("delete", "workload", "web")
    wait_for(lambda: not fleet.counts("web") and len(trio.get("revisions")) == 2, "web to go")
    docker("image", "prune", "--all", "-f", "--filter", f"label={mark}")
    assert docker("images", "-q", "--filter", f"label={mark}") == ""
