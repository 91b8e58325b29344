"""Real partitions, dead agents and reboots."""

import signal

from helpers import WAIT, container, only, phases, wait_for_counts, wait_for_why, with_volume, workload
from lab.waiting import wait_for


def version(number, **spec):
    return workload(containers=[container(env=[{"name": "VERSION", "value": str(number)}])], **spec)


def versions(fleet):
    return [
        only(
            [line for line in fleet.engines[node].inspect(found["Id"])["Config"]["Env"] if line.startswith("VERSION")]
        )[-1]
        for node, containers in fleet.containers("app=web").items()
        for found in containers
    ]


def test_each_workload_meets_a_partition_as_it_asks_to(fleet, trio):
    prefers_n3 = {"constraints": ["node==~n3"]}
    trio.apply(
        workload("replaced", placement=prefers_n3),
        workload("later", placement=prefers_n3, onNodeLoss={"after": "1h"}),
        workload("waits", placement=prefers_n3, onNodeLoss={"action": "wait"}),
        workload("unique", placement=prefers_n3, atMost=1, replicas=1),
        workload("pinned", placement={"nodes": ["n3"]}),
        flags=WAIT,
    )
    kept = fleet.ids() - fleet.ids("app=replaced")
    fleet.engines["n3"].host.cut_off()
    wait_for(lambda: phases(trio, "replaced") == [("n1", "Running"), ("n3", "Lost")], "the replacement")
    for name, words in [
        ("later", "is replaced once its node has been silent for 1h"),
        ("waits", "waits for its node"),
        ("unique", "counts toward atMost"),
        ("pinned", "2 nodes are not among placement.nodes"),
    ]:
        assert words in trio.run("why", name).stdout
        assert (phases(trio, name), fleet.counts(name)) == ([("n3", "Lost")], {"n3": 1})

    # Cut off, the agent still looks after its containers.
    engine, victim = fleet.engines["n3"], only(list(fleet.ids("app=waits")))
    started = engine.inspect(victim)["State"]["StartedAt"]
    engine.kill(victim)
    engine.wait_for_restart(victim, started)
    trio.apply(workload("replaced", placement=prefers_n3), flags=WAIT)

    engine.host.plug_in()
    wait_for_counts(fleet, "replaced", {"n1": 1})
    for name in ("later", "waits", "unique", "pinned"):
        wait_for_counts(fleet, name, {"n3": 1})
    assert fleet.ids() - fleet.ids("app=replaced") == kept


def test_only_one_holds_until_the_node_is_fenced(fleet, trio):
    trio.apply(workload(atMost=1, replicas=1, placement={"constraints": ["node==~n3"]}), flags=WAIT)
    assert "it is not dead" in trio.run("node", "fence", "n3", code=1).stderr
    fleet.engines["n3"].host.cut_off()
    wait_for_why(trio, "web", "drover node fence n3")
    trio.run("delete", "replica", "--all", "--wait=false")
    wait_for_why(trio, "web", "Cannot start 1: a lost replica may still be running.")
    trio.run("node", "fence", "n3")
    wait_for(lambda: phases(trio) == [("n1", "Running")], "the replacement")
    fleet.engines["n3"].host.plug_in()
    wait_for_counts(fleet, "web", {"n1": 1})
    assert "Ready,fenced" in trio.run("get", "node", "n3").stdout


def test_a_node_cut_off_during_an_update_leaves_no_extras_and_is_updated_on_its_return(fleet, trio):
    trio.apply(version(1, replicas=3), workload("each", per="node"), flags=WAIT)
    fleet.engines["n3"].host.cut_off()
    trio.apply(version(2, replicas=3), workload("each", [container("renamed")], per="node"))

    def is_updated():
        status = trio.get("workload", "web")["status"]
        assert status["placed"] <= 3 + 2  # one successor for the update, and one for the loss
        return status["conditions"][0]["status"] == "True" and status["observedGeneration"] == 2

    wait_for(is_updated, "the update to get round the lost node")
    fleet.engines["n3"].host.plug_in()
    wait_for(lambda: versions(fleet) == ["2"] * 3 and len(phases(trio)) == 3, "the extras to go")
    wait_for(lambda: len(fleet.containers("drover.dev/container=renamed")) == 3, "every node to be updated")
    wait_for_counts(fleet, "each", {"n1": 1, "n2": 1, "n3": 1})


def test_a_node_that_has_returned_is_updated_too(fleet, trio):
    spec = {"replicas": 3, "onNodeLoss": {"action": "wait"}, "placement": {"slots": 1}}
    trio.apply(version(1, **spec), flags=WAIT)
    fleet.agents["n3"].send(signal.SIGSTOP)
    fleet.wait_for_phase("n3", "Lost")
    fleet.agents["n3"].send(signal.SIGCONT)
    wait_for_counts(fleet, "web", {"n1": 1, "n2": 1, "n3": 1})
    trio.apply(version(2, **spec), flags=WAIT)
    assert versions(fleet) == ["2"] * 3


def test_after_a_reboot_with_no_server_all_starts_but_what_is_under_an_at_most(fleet):
    server = fleet.serve("n1", is_node=False)
    agent = fleet.join("n2")
    server.run("secret", "set", "db", "key=value")
    reader = container(envFrom=[{"secretRef": {"name": "db"}}])
    server.apply(
        workload("free", [reader], replicas=2), workload("unique", atMost=1, replicas=1), workload("gone"), flags=WAIT
    )
    server.run("delete", "workload", "gone")
    server.stop()
    agent.stop(signal.SIGKILL)
    agent.engine.stop()
    agent.start()
    agent.engine.start()
    agent.engine.remove(agent.engine.containers("app=free", stopped_too=True)[0]["Id"])

    wait_for(lambda: fleet.counts("free") == {"n2": 2}, "the saved replicas to run")
    assert "1 under an atMost or with a stable name must wait" in agent.log()
    assert (fleet.counts("unique"), fleet.counts("gone")) == ({}, {})
    server.start()
    wait_for_counts(fleet, "unique", {"n2": 1})


def test_with_no_server_a_successor_waits_for_the_container_that_still_has_its_volume(fleet):
    server = fleet.serve("n1", is_node=False)
    agent = fleet.join("n2")
    engine = agent.engine
    server.apply(with_volume(script="trap '' TERM; sleep 9999", stop={"timeout": "10m"}), flags=WAIT)
    (writer,) = fleet.ids("app=db")
    server.run("delete", "replica", "--all", "--force")
    wait_for(lambda: phases(server, "db") == [("n2", "Starting")], "the successor to be placed")
    # A node is sent its assignments in order, so by the time that this one runs it has saved the successor.
    server.apply(workload("witness"), flags=WAIT)
    server.stop()
    agent.stop(signal.SIGKILL)
    agent.start()

    # The second time, the agent has long since had its chance to start the successor too.
    for _ in range(2):
        engine.remove(only(engine.containers("app=witness"))["Id"])
        wait_for(lambda: fleet.ids("app=witness"), "the witness to be made again")
    assert fleet.ids("app=db") == {writer}
    assert "has containers that its saved assignments do not name" in agent.log()

    engine.kill(writer)
    wait_for(lambda: fleet.ids("app=db") - {writer}, "the successor to run")


def test_time_in_which_the_server_is_down_or_frozen_counts_against_no_node(fleet):
    server = fleet.serve("n1")
    agent = fleet.join("n2")
    server.apply(workload(replicas=2), flags=WAIT)
    before = fleet.ids()
    server.send(signal.SIGSTOP)
    # Five seconds until it gives the server up, and five for each try after that.
    wait_for(lambda: "did not answer within" in agent.log(), "the agent to have tried again")
    server.send(signal.SIGCONT)
    wait_for(lambda: "node n2 is connected" in agent.log(), "the agent to be back")
    server.apply(workload("witness", per="node"), flags=WAIT)
    assert "Lost" not in [event["reason"] for event in server.get("events")]
    assert fleet.ids("app=web") == before


def test_losing_most_nodes_at_once_pauses_replacement(fleet, trio):
    trio.apply(workload(replicas=3), flags=WAIT)
    before = fleet.ids()
    fleet.engines["n1"].host.cut_off()
    for node in ("n2", "n3"):
        fleet.wait_for_phase(node, "Lost")
    assert "most nodes were lost at once" in trio.run("why", "web").stdout
    assert phases(trio) == [("n1", "Running"), ("n2", "Lost"), ("n3", "Lost")]
    fleet.engines["n1"].host.plug_in()
    wait_for_counts(fleet, "web", {"n1": 1, "n2": 1, "n3": 1})
    assert fleet.ids() == before
