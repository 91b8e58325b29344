"""The commands' output and exit codes, and the server's own."""


import signal
import sqlite3
import subprocess

import pytest

from helpers import IMAGE, WAIT, config_map, name_of, names, only, workload
from lab import ROOT
from lab.drover import BINARY, Drover
from lab.waiting import wait_for
from tools import reference


def test_get_prints_tables_and_names(simulated):
    simulated.apply(workload(replicas=2), config_map("m", a="1"), flags=WAIT)
    heading, row = (line.split() for line in simulated.run("get", "wl", "-A", "-o", "wide").stdout.splitlines())
    assert dict(zip(heading, row), AGE="") == {
        "NAMESPACE": "default",
        "NAME": "web",
        "READY": "2/2",
        "UPDATED": "2",
        "STATUS": "Ready",
        "TIME-LEFT": "-",
        "AGE": "",
        "MODE": "managed",
        "IMAGES": "busybox:lab",
        "SELECTOR": "-",
    }
    assert simulated.run("get", "workload/web", "cm/m", "-o", "name").stdout == "workload/web\nconfigmap/m\n"
    assert len(simulated.get("replicas", "-l", "app=web", "--field-selector", "spec.node=sim-0002")) == 1
    assert "drover.dev/simulated=true" in simulated.run("get", "nodes", "--show-labels").stdout
    assert simulated.run("get", "secrets").stderr == "No secrets found in the namespace default.\n"


def test_get_watch_goes_on_printing(simulated):
    simulated.apply(config_map("first"))
    with subprocess.Popen(
        [BINARY, "get", "cm", "-w", "--no-headers"], env=simulated.environment, stdout=subprocess.PIPE, text=True
    ) as watch:
        assert watch.stdout.readline().startswith("first ")
        simulated.apply(config_map("later"))
        simulated.run("delete", "cm", "later")
        assert watch.stdout.readline().startswith("later ") and watch.stdout.readline().endswith("(gone)\n")
        simulated.stop()
        assert watch.wait() == 1


def test_describe_and_events_tell_the_story(simulated):
    simulated.apply(workload(), workload("other"), flags=WAIT)
    replica = name_of(only(simulated.get("replicas", "-l", "app=web")))
    described = simulated.run("describe", "workload", "web").stdout
    assert (
        "web: 1 of 1 placed, 1 ready." in described
        and f"  {replica} " in described
        and "start 1 replica on sim-" in described
    )
    assert "other" not in described + simulated.run("events", "--for", "workload/web").stdout
    assert f"{replica} is ready on sim-" in simulated.run("why", replica).stdout


def test_delete_says_how_much_it_did(simulated):
    simulated.apply(*(config_map(name) for name in "abcd"))
    simulated.run("label", "cm", "b", "c", "old=yes")
    assert 'there is no configmap "x"' in simulated.run("delete", "cm", "a", "x", code=3).stderr
    simulated.run("delete", "cm", "a", code=1)
    simulated.run("delete", "cm", "a", "--ignore-not-found")
    simulated.run("delete", "cm", "--all", "--dry-run")
    simulated.run("delete", "cm", "--all", "--dry-run=client")
    simulated.run("label", "cm/c", "old-")
    assert simulated.run("delete", "cm", "-l", "old").stdout == "configmap/b deleted\n"
    assert names(simulated.get("configmaps")) == {"c", "d"}


@pytest.mark.parametrize(
    "words, message",
    [
        (["aply"], 'did you mean "apply"?'),
        (["get", "workloda"], 'did you mean "workloads"?'),
        (["get", "wl", "-o", "xml"], "xml"),
        (["get", "wl", "../x"], "not a valid name"),
        (["get", "wl", "-l", "a b"], "bad selector"),
        (["delete", "workloads"], "--all"),
        (["delete", "workloads", "-l", " "], "must not be blank"),
        (["delete", "workloads", "--all", "-n", ""], "must not be blank"),
        (["scale", "web", "--to", ""], "not a whole number"),
        (["scale", "web", "--to", "0x10"], "not a whole number"),
        (["get", "pods"], "Drover has replicas"),
        (["apply", "-f", "-", "--timeout", "1s"], "requires --wait"),
        (["secret", "set", "s", "a=1", "a=2"], "given twice"),
        (["label", "ns/default", "a=b", "--overwrite=false"], "overwrite"),
        (["scale", "web", "--to", "100001"], "from 0 to 100000"),
        (["scale", "web", "--to", "1", "-n", "x"], "here the namespace is --namespace"),
        (["label", "ns/default", "a=b c"], "not a valid label value"),
        (["apply", "-f", "-", "--wait", "--timeout", "soon"], "not a duration"),
        (["exec", "web"], "after --"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_usage_exits_2_and_says_what_to_do(simulated, words, message):
    assert message in simulated.run(*words, code=2).stderr


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--capacity", "cpu=lots"], "not a quantity"),
        (["--reserve", "disk=1"], '--capacity gives no "disk"'),
        (["--label", "zone"], "KEY=VALUE"),
        (["--label", "drover.dev/simulated=true"], "Drover's own"),
        (["--name", "Not_A_Name"], "not a valid name"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_server_refuses_bad_flags(simulated, tmp_path, flags, message):
    places = ["--data", str(tmp_path / "data"), "--docker", f"unix://{tmp_path}/none.sock"]
    assert message in simulated.run("server", *places, *flags, code=2).stderr


def test_one_bad_name_or_label_is_one_error(simulated):
    assert "up to 63" in only(simulated.run("run", "--name", "Bad_Name", IMAGE, code=2).stderr.splitlines())
    assert simulated.apply(workload("Bad_Name"), code=2).stderr.count("is not a valid name") == 1
    assert "not a valid key" in only(simulated.run("run", "-l", "a b=c", IMAGE, code=2).stderr.splitlines())


def test_with_no_server_a_command_says_how_to_find_one(simulated):
    assert "DROVER_HOST" in simulated.run("-H", f"unix://{simulated.folder}/none.sock", "get", "nodes", code=1).stderr


def refusal_to_start(drover):
    done = subprocess.run(drover.server_command(), capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    return done.stderr


def test_a_server_refuses_a_folder_that_it_could_harm(simulated):
    simulated.apply(config_map("kept"))
    assert "another server is using" in refusal_to_start(simulated)
    simulated.stop()

    key = simulated.data / "cluster.key"
    right = key.read_text()
    key.unlink()
    assert "cluster.key is missing" in refusal_to_start(simulated)
    key.write_text("A" * 43 + "=")
    assert "does not open with this cluster key" in refusal_to_start(simulated)
    key.write_text(right)

    store = sqlite3.connect(simulated.data / "drover.db")
    store.execute("PRAGMA user_version = 3")
    assert "run a newer Drover" in refusal_to_start(simulated)
    store.execute("PRAGMA user_version = 2")
    store.close()
    simulated.start()
    assert names(simulated.get("configmaps")) == {"kept"}


def test_node_flags_show_on_the_node_and_follow_a_restart(engine):
    with Drover(engine, ["--label", "zone=a", "--capacity", "cpu=8", "--reserve", "cpu=500m"]) as drover:
        drover.wait_for_nodes(1)
        assert only(drover.get("nodes"))["status"]["allocatable"]["cpu"] == "7500m"
        drover.run("label", "node", drover.node, "by=hand")
        drover.stop(signal.SIGKILL)
        drover.flags = ["--label", "rack=1"]
        drover.start()
        wait_for(
            lambda: only(drover.get("nodes"))["metadata"]["labels"] == {"by": "hand", "rack": "1"}, "the new labels"
        )


def test_simulated_nodes_that_are_no_longer_asked_for_are_forgotten(simulated):
    simulated.apply(workload(replicas=3), flags=WAIT)
    simulated.stop()
    simulated.flags = ["--simulate", "1"]
    simulated.start()
    simulated.apply(workload(replicas=3), flags=WAIT)
    wait_for(
        lambda: [replica["spec"].get("node") for replica in simulated.get("replicas")] == ["sim-0001"] * 3,
        "them to move",
    )


def test_the_reference_is_what_the_binary_describes():
    assert (ROOT / "docs/reference/kinds.md").read_text() == reference.render(), "run ./dev docs"


def test_the_demo_runs_to_its_end():
    done = subprocess.run(["/usr/bin/python3", "-m", "tools.demo"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for words in (
        "Hello from Drover.",
        "through the proxy",
        "It runs again",
        "Lost",
        "Moving 1 replica",
        "urgent has seized",
        "workload/web deleted",
    ):
        assert words in done.stdout
