"""The audit log: who changed what, and who was refused."""

import json
import re
import signal

import pytest

from helpers import IMAGE, WAIT, config_map, namespace, workload
from lab.drover import Drover
from lab.waiting import wait_for

MAPS = "/api/v1/namespaces/{}/configmaps"


def entries(server, *flags):
    return [json.loads(line) for line in server.run("audit", "-o", "json", *flags).stdout.splitlines()]


def story(server, *flags):
    return [
        " ".join(one[part] or "-" for part in ("verb", "namespace", "object", "result"))
        for one in entries(server, *flags)
    ]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def add_user(server, name, *flags):
    return server.run("user", "add", name, *flags).stdout.strip()


@pytest.fixture
def as_user(simulated, monkeypatch):
    def switch(token):
        monkeypatch.setitem(simulated.environment, "DROVER_TOKEN", token)

    return switch


def test_changes_and_refusals_are_recorded_and_nothing_else(simulated, as_user):
    simulated.apply(namespace("vision"))
    ada = add_user(simulated, "ada", "--namespace", "vision")
    as_user(ada)
    simulated.apply(workload("web", replicas=2), config_map("settings", a="1"), flags=WAIT)
    simulated.apply(workload("web", replicas=2), config_map("settings", a="2"))
    simulated.apply(workload("other"), flags=["--dry-run"])
    simulated.run("get", "workloads")
    simulated.run("restart", "web", *WAIT)
    simulated.run("secret", "set", "key", "password=hunter2")
    simulated.apply(workload("bad", replicas="hunter2"), code=2)
    simulated.run("get", "secrets", "-n", "default", code=1)
    simulated.run("delete", "workload", "web", "--dry-run")
    simulated.run("delete", "workload", "web")
    as_user("")

    assert story(simulated, "--user", "ada") == [
        "create vision workload/web ok",
        "create vision configmap/settings ok",
        "update vision configmap/settings ok",
        "restart vision workload/web ok",
        "create vision secret/key ok",
        "apply vision workload/bad failed",
        "get default secret denied",
        "delete vision workload/web ok",
    ]
    # The controllers have made, placed and removed replicas meanwhile.
    assert {one["user"] for one in entries(simulated)} == {"(socket)", "ada"}
    everything = simulated.run("audit", "-o", "json").stdout
    assert "hunter2" not in everything and ada.split(".")[-1] not in everything

    before = entries(simulated)
    simulated.stop(signal.SIGKILL)
    simulated.start()
    assert entries(simulated) == before


def test_admins_see_all_and_leads_their_namespaces(simulated, as_user):
    simulated.apply(namespace("vision"), namespace("speech"))
    lead = add_user(simulated, "lea", "--namespace", "vision", "--lead")
    add_user(simulated, "lea", "--namespace", "speech")
    ada = add_user(simulated, "ada", "--namespace", "vision")
    robot = simulated.token("project", "--namespace", "speech", "--name", "robot")
    viewer = simulated.token("viewer")
    simulated.api("POST", MAPS.format("vision"), config_map("first"), bearer(ada)).checked()
    simulated.api("POST", MAPS.format("speech"), config_map("second"), bearer(robot)).checked()
    simulated.api("POST", MAPS.format("vision"), config_map("third"), bearer(robot))
    simulated.api("DELETE", MAPS.format("vision") + "/a%0Ab%09c%1B", headers=bearer("drv1.wrong"))

    assert story(simulated, "--user", "token/robot") == [
        "create speech configmap/second ok",
        "create vision configmap/third denied",
    ]
    in_vision = [
        "create vision namespace/vision ok",
        "create vision configmap/first ok",
        "create vision configmap/third denied",
        r"delete vision configmap/a\nb\x09c\x1b denied",
    ]
    assert story(simulated, "-n", "vision") == in_vision
    assert story(simulated, "--tail", "1") == in_vision[-1:]
    last = entries(simulated)[-1]
    assert last["user"] == "(unknown)" and last["status"] == 401
    assert entries(simulated, "--since", last["time"])[-1] == last
    assert entries(simulated, "--since", "1h") == entries(simulated)
    assert entries(simulated, "--since", "2999-01-01T00:00:00Z") == []
    assert "neither a duration" in simulated.run("audit", "--since", "yesterday", code=2).stderr
    assert simulated.run("audit").stdout.split()[:6] == ["TIME", "USER", "VERB", "NAMESPACE", "OBJECT", "RESULT"]

    as_user(lead)
    assert story(simulated) == in_vision
    assert "for admins and its leads" in simulated.run("audit", "-n", "speech", code=1).stderr
    for token in (ada, robot, viewer):
        as_user(token)
        assert "for admins and leads" in simulated.run("audit", code=1).stderr


def test_a_large_apply_and_a_scale_name_their_objects(simulated):
    maps = [config_map(f"map-{number}", text="x" * 500) for number in range(120)]
    simulated.apply(*maps, workload("web"), flags=WAIT)
    assert story(simulated)[:120] == [f"create default configmap/map-{number} ok" for number in range(120)]
    shown = simulated.run("audit")
    assert len(shown.stdout.splitlines()) == 101 and "the last 100" in shown.stderr

    simulated.run("scale", "web", "--to", "3")
    simulated.run("scale", "-f", "name==web", "-n", "1")
    simulated.api("POST", "/scale", {"Items": [{"Filters": ["name==web"], "Number": 1}]}).checked()
    of_workloads = [line for line in story(simulated)[121:] if "workload/" in line]
    assert of_workloads == ["patch default workload/web ok", *["scale default workload/web ok"] * 2]


def test_an_entry_takes_no_commit_of_its_own(simulated):
    def commits():
        return int(re.search(rb"^drover_store_commits_total (\d+)", simulated.api("GET", "/metrics").body, re.M)[1])

    before = commits()
    for number in range(50):
        simulated.api("POST", MAPS.format("default"), config_map(f"map-{number}")).checked()
    # Two for each would be 100. The nodes may add a few.
    assert 50 <= commits() - before < 75 and len(entries(simulated)) == 50


def test_a_flood_pushes_out_only_its_own_entries():
    with Drover(flags=["--audit-size", "64Ki"]) as server:
        server.apply(namespace("quiet"), namespace("noisy"))
        quiet, noisy = (bearer(add_user(server, name, "--namespace", name)) for name in ("quiet", "noisy"))
        server.api("POST", MAPS.format("quiet"), config_map("early"), quiet).checked()
        server.api("POST", MAPS.format("quiet"), config_map("trespass"), noisy)
        for turn in range(20):
            items = [config_map(f"{'long-' * 20}{number}", turn=str(turn)) for number in range(50)]
            server.api("POST", "/apis/drover.dev/v1/apply?namespace=noisy", {"items": items}, noisy).checked()
        for _ in range(400):
            assert server.api("DELETE", MAPS.format("quiet") + "/early", headers=bearer("drv1.wrong")).status == 401

        log = server.api("GET", "/apis/drover.dev/v1/audit").json()
        assert 48 * 1024 < log["bytes"] <= 64 * 1024
        assert story(server, "--user", "quiet") == ["create quiet configmap/early ok"]
        of_noisy = story(server, "--user", "noisy")
        assert of_noisy[0] == "create quiet configmap/trespass denied" and 100 < len(of_noisy) < 1000

        def refusals_told_of():
            told = entries(server, "--user", "(unknown)")
            return sum(int(one["object"].split()[0]) if one["verb"] == "flood" else 1 for one in told)

        # Past a burst, refusals are counted and not listed.
        wait_for(lambda: refusals_told_of() == 400, "the count of the other refusals")


def test_the_docker_api_exec_attach_and_cp_are_recorded(drover, tmp_path):
    docker = drover.docker
    (tmp_path / "note").write_text("hunter2")
    docker("run", "-d", "--name", "box", "-e", "KEY=hunter2", IMAGE, "sleep", "600")
    docker("ps")
    docker("exec", "box", "echo", "hunter2")
    docker("cp", str(tmp_path / "note"), "box:/note")
    docker("cp", "box:/note", str(tmp_path / "back"))
    docker("volume", "create", "data")
    docker("volume", "rm", "data")
    drover.run("exec", "box", "--", "echo", "hunter2")
    docker("rm", "-f", "box")
    docker("run", "--name", "brief", IMAGE, "true")
    viewer = bearer(drover.token("viewer", "--name", "onlooker"))
    assert drover.api("DELETE", "/v1.41/containers/brief", headers=viewer).status == 403

    assert story(drover) == [
        "create default container/box ok",
        "start default container/box ok",
        "exec default container/box ok",
        "cp-to default container/box ok",
        "cp-from default container/box ok",
        "create default volume/data ok",
        "delete default volume/data ok",
        "exec default replica/box ok",
        "delete default container/box ok",
        "create default container/brief ok",
        "attach default container/brief ok",
        "start default container/brief ok",
        "create - token/onlooker ok",
        "delete default container/brief denied",
    ]
    assert entries(drover)[-1]["user"] == "token/onlooker"
