"""Backups, restored onto other hosts and other stores."""

from helpers import WAIT, config_map, container, names, shell, wait_for_counts, workload
from lab.drover import Drover
from lab.etcd import Etcd
from lab.waiting import wait_for


def with_secret(server, **spec):
    server.run("secret", "set", "db", "password=hunter2")
    return workload(containers=[container(envFrom=[{"secretRef": {"name": "db"}}])], **spec)


def test_a_backup_is_restored_onto_a_blank_host_at_a_new_address(fleet, tmp_path):
    old = fleet.serve("n1", is_node=False)
    agent = fleet.join("n2")
    old.apply(with_secret(old, replicas=2), flags=WAIT)
    token, before = old.token("admin"), fleet.start_times()
    file = tmp_path / "backup"
    said = old.run("backup", str(file)).stdout
    assert "holds the cluster's keys" in said and "no volume data" in said
    assert file.stat().st_mode & 0o077 == 0 and "aHVudGVyMg" not in file.read_text()
    old.stop()

    new = fleet.serve("n4", is_node=False)
    fleet.servers.reverse()
    new.run("restore", str(file))
    agent.stop()
    agent.servers, agent.flags = fleet.address("n4"), []
    agent.start()
    new.environment.update(DROVER_HOST=fleet.address("n4"), DROVER_TOKEN=token)
    new.run("scale", "web", "--to", "3", "--wait")
    assert before.items() < fleet.start_times().items()
    assert {shell(new, name, "echo $password") for name in names(new.get("replicas"))} == {"hunter2\n"}


def test_one_machine_grows_into_three_servers_on_etcd_with_no_restart_of_a_container(fleet, tmp_path):
    first = fleet.serve("n1")
    fleet.join("n4")
    first.wait_for_nodes(2)
    first.apply(with_secret(first, replicas=2), workload("unique", replicas=1, atMost=1), flags=WAIT)
    before = fleet.start_times()
    first.run("backup", str(tmp_path / "backup"))

    etcd = fleet.cleanup.enter_context(Etcd([fleet.engines[node].host for node in ("n1", "n2", "n3")]))
    shared = ["--store", etcd.url, "--cluster-key", str(tmp_path / "key")]
    first.stop()
    first.flags += shared
    first.start()
    wait_for(lambda: "its containers are of another cluster" in first.log(), "the node to hold back")
    second, third = fleet.serve("n2", *shared), fleet.serve("n3", *shared)
    third.wait_for_nodes(2)
    second.run("restore", str(tmp_path / "backup"))

    first.wait_for_nodes(4)
    third.run("scale", "web", "--to", "4")
    wait_for_counts(fleet, "web", {"n1": 1, "n2": 1, "n3": 1, "n4": 1})
    assert before.items() < fleet.start_times().items()

    with Drover() as back_on_sqlite:
        back_on_sqlite.run("restore", "-", stdin=third.run("backup", "-").stdout)
        assert back_on_sqlite.get("secrets") == third.get("secrets")


def test_a_restore_goes_back_in_time_only_when_forced(drover):
    drover.apply(workload("old"), flags=WAIT)
    backup = drover.run("backup", "-").stdout
    drover.run("delete", "workload", "old")
    drover.apply(workload("new"), flags=WAIT)
    assert "this cluster has 1 workload" in drover.run("restore", "-", stdin=backup, code=1).stderr
    drover.run("restore", "-", "--force", stdin=backup)
    wait_for(lambda: [found["Labels"]["app"] for found in drover.containers()] == ["old"], "the old workload alone")


def test_a_backup_that_is_damaged_or_newer_changes_nothing(simulated):
    simulated.apply(config_map("kept", a="1"))
    backup = simulated.run("backup", "-").stdout
    for text, words in [
        ("", "not a Drover backup"),
        (backup[: backup.rindex('{"checksum"')], "cut short"),
        (backup.replace("kept", "lost"), "checksum"),
        (backup.replace('"storeFormat":2', '"storeFormat":3'), "store format 3"),
    ]:
        assert words in simulated.run("restore", "-", "--force", stdin=text, code=2).stderr
    assert names(simulated.get("configmaps")) == {"kept"}
