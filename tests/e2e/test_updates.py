"""A changed template, and the data that must survive it."""

import pytest

from helpers import IMAGE, WAIT, container, ids, name_of, names, on_both_runtimes, on_docker_only, only, shell, workload
from versions import RunningCount, versioned

pytestmark = on_both_runtimes


def test_replicas_are_replaced_one_at_a_time_and_each_successor_starts_first(drover):
    drover.apply(workload(containers=[versioned("1")], replicas=3), flags=WAIT)
    old, running = ids(drover.containers()), RunningCount(drover)
    drover.apply(workload(containers=[versioned("2")], replicas=3), flags=WAIT)
    assert running.history() == [3, 4, 3, 4, 3, 4, 3]
    assert not old & ids(drover.containers(stopped_too=True))
    assert shell(drover, "web", "echo $VERSION") == "2\n"


@pytest.mark.parametrize(
    "spec, fields",
    [({"atMost": 1}, {}), ({}, {"ports": [{"containerPort": 80, "hostPort": 18080}]})],
    ids=["atMost", "host port"],
)
def test_with_no_room_for_an_extra_the_old_one_stops_first(drover, spec, fields):
    drover.apply(workload(containers=[versioned("1", **fields)], replicas=1, **spec), flags=WAIT)
    running = RunningCount(drover)
    drover.apply(workload(containers=[versioned("2", **fields)], replicas=1, **spec), flags=WAIT)
    assert running.history() == [1, 0, 1]


def test_an_image_that_does_not_exist_harms_nothing_and_a_revert_recovers(drover):
    good = workload(replicas=2)
    drover.apply(good, flags=WAIT)
    before = ids(drover.containers())
    bad = workload(containers=[container(image="missing:1", imagePullPolicy="Never")], replicas=2)
    assert "cannot pull missing:1" in drover.apply(bad, flags=WAIT, code=1).stderr
    assert ids(drover.containers()) == before
    drover.apply(good, flags=WAIT)
    assert ids(drover.containers(stopped_too=True)) == before and len(drover.get("replicas")) == 2


@pytest.fixture(
    params=["named volume", "image's VOLUME", "host path", "docker: Binds", "nameless mount", "nameless bind"]
)
def keeper(request, engine, tmp_path):
    """Makes a workload of some version that has data at /data."""
    mount = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    engine.import_busybox("with-volume:lab", ["VOLUME /data"])
    fields, volumes = {
        "named volume": (mount, [{"name": "data", "volume": {"name": tmp_path.name[-20:].replace("_", "x").lower()}}]),
        "image's VOLUME": ({"image": "with-volume:lab"}, []),
        "host path": (mount, [{"name": "data", "hostPath": {"path": str(tmp_path)}}]),
        "docker: Binds": ({"docker": {"HostConfig": {"Binds": [f"{tmp_path}:/data"]}}}, []),
        "nameless mount": ({"docker": {"HostConfig": {"Mounts": [{"Type": "volume", "Target": "/data/"}]}}}, []),
        "nameless bind": ({"docker": {"HostConfig": {"Binds": ["/data"]}}}, []),
    }[request.param]
    # Even the name of its container changes.
    return lambda version: workload(
        "db", [versioned(version, name=f"v{version}", **fields)], {"volumes": volumes}, replicas=1
    )


def test_data_is_kept_through_everything_and_never_has_two_writers(drover, keeper):
    drover.apply(keeper("1"), flags=WAIT)
    shell(drover, "db", "echo precious >/data/file")
    assert only(drover.get("volumes"))["status"]["node"] == drover.node
    running = RunningCount(drover)

    drover.apply(keeper("2"), flags=WAIT)
    assert shell(drover, "db", "echo $VERSION; cat /data/file") == "2\nprecious\n"
    drover.run("delete", "replica", name_of(only(drover.get("replicas"))))
    drover.run("scale", "db", "--to", "1", "--wait")
    drover.run("scale", "db", "--to", "0", "--wait")
    drover.run("scale", "db", "--to", "1", "--wait")
    drover.run("delete", "workload", "db")
    drover.apply(keeper("3"), flags=WAIT)

    assert shell(drover, "db", "cat /data/file") == "precious\n"
    assert running.history() == [1, 0, 1, 0, 1, 0, 1, 0, 1]


@on_docker_only
def test_only_delete_with_data_destroys_a_volume(drover, engine):
    spec = workload(
        "db", [container(volumeMounts=[{"name": "ledger", "mountPath": "/data"}])], {"volumes": [{"name": "ledger"}]}
    )
    drover.apply(spec, flags=WAIT)
    shell(drover, "db", "echo precious >/data/file")
    assert "in use by replica/db-" in drover.run("delete", "volume", "ledger", "--data", code=1).stderr
    drover.run("delete", "workload", "db")
    assert (
        f"its data stays on {drover.node}, in the Docker volume drover_default_ledger"
        in drover.run("delete", "volume/ledger").stdout
    )

    drover.apply(spec, flags=WAIT)
    assert shell(drover, "db", "cat /data/file") == "precious\n"
    drover.run("delete", "workload", "db")
    holder = engine.call(
        "POST",
        "/containers/create",
        {"Image": IMAGE, "Cmd": ["true"], "HostConfig": {"Binds": ["drover_default_ledger:/x"]}},
    )["Id"]
    assert (
        "volume/ledger was kept: cannot remove drover_default_ledger"
        in drover.run("delete", "volume", "ledger", "--data", code=1).stderr
    )
    engine.remove(holder)
    assert "drover_default_ledger" in engine.volumes()

    drover.run("delete", "volume", "ledger", "--data")
    assert "drover_default_ledger" not in engine.volumes() and drover.get("volumes") == []


def test_a_namespace_is_not_deleted_while_it_knows_where_data_is(drover, engine):
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"}}
    spec = workload(
        "db", [container(volumeMounts=[{"name": "kept", "mountPath": "/data"}])], {"volumes": [{"name": "kept"}]}
    )
    drover.apply(spec, workload(), namespace, flags=["-n", "team", "--wait"])
    assert {listed["Labels"]["drover.dev/namespace"] for listed in drover.containers()} == {"team"}
    assert f"volume/kept on {drover.node}" in drover.run("delete", "namespace", "team", code=1).stderr
    assert len(drover.containers()) == 2

    drover.run("delete", "-n", "team", "volume/kept", "workload/db")
    drover.run("delete", "namespace", "team")
    assert drover.containers(stopped_too=True) == [] and "drover_team_kept" in engine.volumes()
    assert names(drover.get("namespaces")) == {"default"}
    assert drover.get("workloads,replicas,revisions,volumes,events", "-A") == []


def test_an_adopted_replica_brings_its_data_along(drover, engine):
    engine.import_busybox("with-volume:lab", ["VOLUME /data"])

    def owner(name):
        return workload(name, [container(image="with-volume:lab")], {"labels": {"app": "db"}}, selector={"app": "db"})

    drover.apply(owner("old"), flags=WAIT)
    shell(drover, "old", "echo precious >/data/file")
    drover.run("delete", "workload", "old", "--cascade=orphan")
    drover.apply(owner("new"), flags=WAIT)
    drover.run("scale", "new", "--to", "0", "--wait")
    drover.run("scale", "new", "--to", "1", "--wait")
    assert shell(drover, "new", "cat /data/file") == "precious\n"


@on_docker_only
def test_a_volume_that_exists_with_other_options_is_refused_and_one_on_no_node_destroys_nothing(drover, engine):
    engine.call("POST", "/volumes/create", {"Name": "theirs"})
    volume = {
        "apiVersion": "drover.dev/v1",
        "kind": "Volume",
        "metadata": {"name": "v"},
        "spec": {"engineName": "theirs", "options": {"type": "tmpfs", "device": "tmpfs"}},
    }
    drover.apply(volume)
    assert "no data was destroyed" in drover.run("delete", "volume", "v", "--data").stdout
    spec = workload("db", [container(volumeMounts=[{"name": "v", "mountPath": "/data"}])], {"volumes": [{"name": "v"}]})
    assert "theirs exists already, with other options" in drover.apply(volume, spec, flags=WAIT, code=1).stderr
