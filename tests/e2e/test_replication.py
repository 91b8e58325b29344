"""The nine modes of replication, while nodes join, leave and change groups."""

from helpers import WAIT, container, wait_for_counts, wait_for_why, workload


def test_counts_over_the_cluster_and_over_nodes_follow_the_nodes(fleet):
    server = fleet.serve("n1")
    server.wait_for_nodes(1)
    named = {"nodes": ["n2", "n3"]}
    server.apply(
        workload("auto", replicas="auto"),
        workload("unique", replicas=1, atMost=1),
        workload("one-each", per="node"),
        workload("two-each", per="node", replicas=2),
        workload("one-named", per="node", placement=named),
        workload("two-named", per="node", replicas=2, placement=named),
        flags=WAIT,
    )

    def expect(nodes, auto):
        wait_for_counts(fleet, "auto", dict.fromkeys(auto, 1))
        for word, count in (("one", 1), ("two", 2)):
            wait_for_counts(fleet, f"{word}-each", dict.fromkeys(nodes, count))
            wait_for_counts(fleet, f"{word}-named", {node: count for node in nodes if node != "n1"})

    expect(["n1"], auto=["n1"])
    wait_for_why(server, "one-named", "Not in the cluster: n2, n3.")
    fleet.join("n2")
    expect(["n1", "n2"], auto=["n1", "n2"])
    fleet.join("n3")
    expect(["n1", "n2", "n3"], auto=["n1", "n2"])
    wait_for_counts(fleet, "unique", {"n1": 1})

    server.run("node", "drain", "n2")
    server.run("node", "remove", "n2")
    expect(["n1", "n3"], auto=["n1", "n3"])
    server.run("node", "drain", "n1")
    expect(["n3"], auto=["n3"])
    wait_for_counts(fleet, "unique", {"n3": 1})


def test_counts_over_groups_follow_the_groups(fleet):
    server = fleet.serve("n1", "--group", "core")
    fleet.join("n2", "--group", "edge")
    groups = {"groups": ["edge", "core"]}
    server.apply(
        workload("one", per="group", placement=groups),
        workload("two", per="group", replicas=2, placement=groups),
        flags=WAIT,
    )
    assert (fleet.counts("one"), fleet.counts("two")) == ({"n1": 1, "n2": 1}, {"n1": 2, "n2": 2})

    fleet.join("n3", "--group", "edge")
    assert server.run("node", "group", "n2", "edge-").stdout == "node/n2 is in no group\n"
    wait_for_counts(fleet, "one", {"n1": 1, "n3": 1})
    wait_for_counts(fleet, "two", {"n1": 2, "n3": 2})

    # In both groups, a node counts for the one that the workload names first.
    server.run("node", "group", "n1", "edge")
    wait_for_why(server, "two", "No room for 2: in the group core, there are no nodes.")
    server.run("node", "group", "n2", "core")
    wait_for_counts(fleet, "two", {"n1": 1, "n2": 2, "n3": 1})

    server.run("node", "remove", "n3", "--force")
    wait_for_counts(fleet, "two", {"n1": 2, "n2": 2})
    wait_for_counts(fleet, "one", {"n1": 1, "n2": 1})


def test_one_node_keeps_them_together_where_they_all_fit(fleet):
    server = fleet.serve("n1", "--capacity", "cpu=1")
    fleet.join("n2", "--capacity", "cpu=2")
    small = [container(resources={"requests": {"cpu": 1}})]
    server.apply(workload(containers=small, per="oneNode", replicas=3))
    wait_for_why(server, "web", "no node fits all 3")
    assert fleet.counts("web") == {}
    server.run("scale", "web", "--to", "2")
    wait_for_counts(fleet, "web", {"n2": 2})

    fleet.join("n3", "--capacity", "cpu=3")
    server.run("scale", "web", "--to", "3")
    wait_for_counts(fleet, "web", {"n3": 3})
    fleet.join("n4", "--capacity", "cpu=4")
    server.run("node", "drain", "n3")
    wait_for_counts(fleet, "web", {"n4": 3})
