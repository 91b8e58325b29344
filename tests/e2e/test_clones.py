"""Two agents with one identity, as after a machine is cloned."""

import shutil
import signal

from helpers import WAIT, messages, names, only, run_stranger, wait_for_counts, workload
from lab.drover import Drover
from lab.fleet import Agent
from lab.waiting import wait_for


def clone_of(fleet, original, host):
    """An agent on that host, with a copy of the original's data folder."""
    clone = Agent(fleet.engines[host], original.name, original.servers, [])
    fleet.cleanup.callback(clone.remove_folder)
    fleet.cleanup.callback(clone.stop)
    shutil.copytree(original.data, clone.data)
    return clone


def run_until_refused(clone):
    """Gives what it has said."""
    earlier = clone.log()
    clone.launch(clone.command(), lambda: True)
    wait_for(lambda: clone.process.poll() is not None, "the clone to be refused", timeout=30)
    assert clone.process.returncode == 2, clone.log()
    return clone.log().removeprefix(earlier)


def leave(fleet, clone):
    command_line = Drover(host=clone.host)
    fleet.cleanup.callback(command_line.remove_folder)
    return command_line.run("node", "leave", "--data", str(clone.data), "--docker", clone.engine.url).stdout


def test_a_clone_is_refused_and_the_original_keeps_working(fleet):
    server = fleet.serve("n1", is_node=False)
    original = fleet.join("n2")
    server.apply(workload(), flags=WAIT)
    running = only(fleet.engines["n2"].containers("app=web"))

    # Without the record of its machine only the server can tell, as with a clone whose hardware looks the same.
    perfect, never_started = clone_of(fleet, original, "n3"), clone_of(fleet, original, "n4")
    for clone in (perfect, never_started):
        (clone.data / "node-machine").unlink(missing_ok=True)
    # A clone of a running machine has its containers running too.
    run_stranger(fleet.engines["n3"], running["Names"][0][1:], Labels=running["Labels"], StopSignal="SIGKILL")
    said = run_until_refused(perfect)
    assert "another agent is connected with the same key" in said and "drover node leave" in said
    assert "CopyRefused" in messages(server, "node/n2")
    assert "n2 stays in the cluster" in leave(fleet, never_started)

    beside = clone_of(fleet, original, "n2")
    assert "whose agent is running on this host" in run_until_refused(beside)
    assert "n2 stays in the cluster" in leave(fleet, beside)
    assert fleet.ids("app=web") == {running["Id"]} and "has no server" not in original.log()

    # A clone does not get in while the original's agent is away, and starts nothing while the server is.
    original.stop()
    assert "is from another machine" in run_until_refused(perfect)
    copied = clone_of(fleet, original, "n4")
    server.stop()
    copied.start()
    wait_for(lambda: "nothing starts without a server" in copied.log(), "the clone to give up on the server")
    server.start()
    wait_for(lambda: copied.process.poll() == 2, "the clone to be refused")
    original.start()
    assert fleet.ids("app=web") == {running["Id"]}

    # The manual's way to make a node of it.
    assert "n2 stays in the cluster" in leave(fleet, perfect)
    perfect.name, perfect.flags = "n3", ["--token", server.token("node")]
    perfect.start()
    server.wait_for_nodes(2)
    assert names(server.get("nodes")) == {"n2", "n3"} and fleet.ids("app=web") == {running["Id"]}


def test_a_node_that_reboots_with_a_new_address_or_moves_after_a_fence_is_no_clone(fleet):
    server = fleet.serve("n1", is_node=False)
    agent = fleet.join("n2")
    host = agent.host
    server.apply(workload(), flags=WAIT)

    def readdress(old, new):
        host.ip("address", "delete", f"{old}/24", "dev", "eth0")
        host.ip("address", "add", f"{new}/24", "dev", "eth0")

    # The server never hears the old connection close.
    host.cut_off()
    readdress(host.address, "10.77.0.102")
    fleet.cleanup.callback(readdress, "10.77.0.102", host.address)
    agent.stop(signal.SIGKILL)
    host.plug_in()
    agent.start()
    wait_for(lambda: server.get("node", "n2")["status"]["address"] == "10.77.0.102", "the node's new address")
    assert "CopyRefused" not in messages(server, "node/n2")

    agent.engine.stop()
    fleet.wait_for_phase("n2", "NotReady")
    agent.stop()
    moved = clone_of(fleet, agent, "n3")
    assert "drover node fence n2" in run_until_refused(moved)
    server.run("node", "fence", "n2")
    moved.start()
    fleet.wait_for_phase("n2", "Ready")
    server.run("node", "uncordon", "n2")
    agent.engine.start()
    wait_for_counts(fleet, "web", {"n3": 1})
    # From now on it is the original.
    moved.stop()
    moved.start()
    server.apply(workload(replicas=2), flags=WAIT)


def test_a_restored_folder_is_no_clone_though_its_agent_starts_before_the_machine_has_its_address(fleet):
    server = fleet.serve("n1", is_node=False)
    agent = fleet.join("n2")
    server.apply(workload(), flags=WAIT)
    running = fleet.ids("app=web")
    agent.stop()
    aside = agent.data.rename(agent.folder / "aside")
    shutil.copytree(aside, agent.data)

    agent.host.ip("address", "delete", f"{agent.host.address}/24", "dev", "eth0")
    try:
        earlier = agent.log()
        agent.launch(agent.command(), lambda: "has no server" in agent.log().removeprefix(earlier))
    finally:
        agent.host.ip("address", "add", f"{agent.host.address}/24", "dev", "eth0")
    wait_for(lambda: "n2 is connected" in agent.log().removeprefix(earlier), "the agent to be accepted")
    assert "CopyRefused" not in messages(server, "node/n2") and fleet.ids("app=web") == running
