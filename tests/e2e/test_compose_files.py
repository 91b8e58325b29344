"""Compose files through `drover apply`, on real engines."""

import shutil
from pathlib import Path

import pytest

from helpers import APPS, IMAGE, POSTGRES, STAY, names, needs_conda, on_both_runtimes, on_docker_only, only
from helpers import postgres_files, shell
from helpers import touch_done
from helpers import wait_for_why, write_files
from lab.waiting import wait_for
from traffic import wait_for_status

pytestmark = on_both_runtimes


def service(**fields):
    return {"image": IMAGE, "command": STAY[1:], **fields}


def finish_migration(fleet):
    node, found = only(list(wait_for(lambda: fleet.containers("app=job-shop-migrate"), "the migration").items()))
    touch_done(fleet.engines[node], only(found)["Id"])


def test_a_project_runs_across_three_engines(fleet, trio, tmp_path):
    project = str(shutil.copytree(APPS / "shop", tmp_path / "shop"))
    said = trio.run("apply", "-f", project)
    assert "stack/shop created" in said.stdout and "site is carried along" in said.stderr

    wait_for_why(trio, "shop-front", "It waits for job/shop-migrate to succeed")
    assert fleet.counts("shop-front") == {}
    finish_migration(fleet)
    trio.run("apply", "-f", project, "--wait", "--profile", "debug")
    assert fleet.counts("shop-front") == {"n1": 1, "n2": 1, "n3": 1}
    assert fleet.counts("shop-stock-room-v2") == {"n2": 1, "n3": 1}
    for _ in range(3):
        answer = wait_for_status(200, fleet.engines["n4"].host, fleet.engines["n2"].host.address, 8080, "/cgi-bin/ask")
        assert answer["text"] == "hello, apples sesame: apples from the shelf"
    assert shell(trio, "shop-front", "wget -qO- stock") == "apples from the shelf\n"
    shell(trio, "shop-debug", "nslookup -type=a stock", code=1)

    running = fleet.ids()
    again = trio.run("apply", "-f", project, "--prune").stdout
    assert "configured" not in again and "pruned" not in again and fleet.ids() == running

    # A changed migration runs again, and what depends on it is updated only afterwards.
    trio.environment.update(STEP="2")
    Path(project, "front.env").write_text("GREETING=bye")
    trio.run("apply", "-f", project)
    wait_for_why(trio, "shop-front", "It waits for job/shop-migrate to succeed")
    assert running <= fleet.ids()
    finish_migration(fleet)
    trio.run("rollout", "status", "shop-front")
    assert trio.run("logs", "shop-migrate").stdout == "2\n"
    assert shell(trio, "shop-front", "echo $GREETING") == "bye\n"

    trio.run("delete", "-f", project)
    assert fleet.ids() == set()
    assert trio.get("stacks,workloads,jobs,services,networks,secrets,configmaps") == []


def test_a_failed_migration_holds_the_app_until_it_is_applied_again(drover, tmp_path):
    def project(script):
        waits = {"migrate": {"condition": "service_completed_successfully"}}
        services = {"app": service(depends_on=waits), "migrate": service(command=["sh", "-c", script])}
        return write_files(tmp_path, {"compose.yaml": {"name": "p", "services": services}})

    failed = drover.run("apply", "-f", project("echo no table; exit 4"), "--wait", code=1)
    assert "job/p-migrate has failed" in failed.stderr and "no table" in failed.stderr
    assert drover.containers("app=p-app") == []
    assert "job/p-migrate configured" in drover.run("apply", "-f", project("echo no table; exit 4")).stdout
    drover.run("apply", "-f", project("true"), "--wait")
    assert len(drover.containers("app=p-app")) == 1


@on_docker_only
@needs_conda
def test_the_data_that_compose_left_is_found_on_its_node(fleet, trio, tmp_path):
    engine = fleet.engines["n3"]
    variables = f"ENV PATH={POSTGRES}/bin:/bin PGHOST=/tmp PGDATABASE=postgres"
    engine.import_busybox("postgres:lab", [variables], paths=postgres_files())
    start = "[ -d /data/pg ] || initdb --no-sync -D /data/pg; exec postgres -D /data/pg -k /tmp"
    db = {
        "image": "postgres:lab",
        "user": "nobody",
        "command": ["sh", "-c", start],
        "volumes": ["rows:/data"],
        "healthcheck": {"test": ["CMD", "psql", "-c", "select 1"], "interval": "1s", "retries": 100},
    }
    file = write_files(tmp_path, {"compose.yaml": {"services": {"db": db}, "volumes": {"rows": None}}})
    compose = ["compose", "-p", "old_shop", "-f", file]
    engine.docker("run", "--rm", "-v", "old_shop_rows:/data", IMAGE, "chmod", "777", "/data")
    engine.docker(*compose, "up", "--wait")
    engine.docker(*compose, "exec", "-T", "db", "psql", "-c", "create table t as select 'kept' as word")

    def refusal():
        return trio.attempt("apply", "-f", file, "-p", "old_shop", "--dry-run").stderr

    wait_for(lambda: "add --take-over" in refusal(), "the node to tell that Compose runs it")
    engine.docker(*compose, "down")
    wait_for(lambda: refusal() == "", "the node to tell that it is free")
    assert "existing on n3" in trio.run("apply", "-f", file, "-p", "old_shop", "--dry-run").stdout
    trio.run("apply", "-f", file, "-p", "old_shop", "--wait")
    assert shell(trio, "old-shop-db", "psql -Atc 'table t'") == "kept\n"

    assert "volume/old-shop-rows is kept, with its data on n3" in trio.run("delete", "stack", "old-shop").stdout
    trio.run("apply", "-f", file, "-p", "old_shop", "--wait")
    assert shell(trio, "old-shop-db", "psql -Atc 'table t'") == "kept\n"
    trio.run("delete", "stack", "old-shop")
    engine.docker("rmi", "postgres:lab")


@on_docker_only
def test_an_image_is_built_once_and_copied(fleet, trio, tmp_path):
    app = {"build": {"context": "app", "args": {"WORD": "a b"}}, "command": STAY[1:], "deploy": {"mode": "global"}}
    file = write_files(
        tmp_path,
        {
            "compose.yaml": {"name": "built", "services": {"app": app}},
            "app/Dockerfile": f"FROM {IMAGE}\nARG WORD\nENV WORD=$WORD\nCOPY . /app\n",
            "app/.dockerignore": "**/*.key\nDockerfile\nnotes\n!notes/kept\n",
            "app/version": "one",
            **{f"app/{name}": "" for name in ("deep/private.key", "notes/kept", "notes/dropped")},
        },
    )
    (tmp_path / "app/link").symlink_to("version")
    assert "built-app would be built" in trio.run("apply", "-f", file, "--dry-run").stdout
    trio.run("apply", "-f", file, "--wait")
    assert fleet.counts("built-app") == {"n1": 1, "n2": 1, "n3": 1}
    assert shell(trio, "built-app", "cd /app; echo $WORD $(cat link) $(find . ! -type d | sort)") == (
        "a b one ./link ./notes/kept ./version\n"
    )
    assert "workload/built-app unchanged" in trio.run("apply", "-f", file).stdout

    (tmp_path / "app/version").write_text("two")
    trio.run("apply", "-f", file, "--wait")
    assert {shell(trio, name, "cat /app/version") for name in names(trio.get("replicas"))} == {"two"}

    running = fleet.ids()
    (tmp_path / "app/Dockerfile").write_text(f"FROM {IMAGE}\nRUN echo broken; false\n")
    refusal = trio.run("apply", "-f", file, code=1).stderr
    assert "built-app: broken" in refusal and "nothing was applied" in refusal and fleet.ids() == running


@on_docker_only
def test_a_build_starts_from_another_nodes_image_or_from_another_build(fleet, trio, tmp_path):
    fleet.engines["n3"].import_busybox("far:lab", extra=b"far")
    services = {
        "cron": service(image="cron", build={"context": "cron", "args": {"BASE": "shop-base"}}),
        "web": service(image="shop-base", build="web"),
    }
    files = {"cron/Dockerfile": "ARG BASE\nFROM ${BASE}\n", "web/Dockerfile": "FROM far:lab\nENV FROM=web\n"}
    trio.run("apply", "-f", write_files(tmp_path, {"c.yaml": {"name": "p", "services": services}, **files}), "--wait")
    assert shell(trio, "p-cron", "echo $(cat /extra) $FROM") == "far web\n"


def test_files_are_carried_with_their_modes_and_data_pins_its_service(fleet, trio, tmp_path):
    on_n3 = {"placement": {"constraints": ["node.hostname == n3"]}}
    mounts = ["./conf:/conf:ro", "./one.txt:/conf/one.txt:ro", "/conf/scratch"]
    services = {
        "reader": service(volumes=mounts, deploy=on_n3, user="7"),
        "writer": service(volumes=["./out:/out"]),
        "big": service(volumes=["./big:/big:ro"]),
    }
    files = {"conf/run": "x", "conf/in side/own": "secret", "one.txt": "one", "big/file": "x" * 600_000}
    file = write_files(tmp_path, {"compose.yaml": {"name": "p", "services": services}, **files})
    for name, mode in {"conf/run": 0o755, "conf/in side/own": 0o600, "conf/in side": 0o711}.items():
        (tmp_path / name).chmod(mode)
    shutil.chown(tmp_path / "conf/in side/own", 7)
    (tmp_path / "conf/empty").mkdir(0o700)

    said = trio.run("apply", "-f", file, "--wait").stderr
    assert "conf is carried along" in said
    assert "big is this machine's own, so p-big is pinned to n1" in said
    assert "out is this machine's own, so p-writer is pinned to n1" in said
    assert [fleet.counts(f"p-{name}") for name in services] == [{"n3": 1}, {"n1": 1}, {"n1": 1}]
    listing = shell(trio, "p-reader", "cd /conf; stat -c %a run empty in*/ 'in side/own'; cat one.txt 'in side/own'")
    assert listing.split() == ["755", "700", "711", "600", "onesecret"]

    # What it has written is small, and must not turn it into a copy.
    shell(trio, "p-writer", "echo result >/out/result.txt")
    assert "configured" not in trio.run("apply", "-f", file).stdout
    assert (tmp_path / "out/result.txt").read_text() == "result\n"


@on_docker_only
@pytest.mark.parametrize("name", ["_under.score-", "UPPER", "1.2"])
def test_a_name_resolves_whatever_it_holds(drover, tmp_path, name):
    services = {name: service(command="httpd -f -h /bin", init=True), "asker": service(links=[f"{name}:other"])}
    drover.run("apply", "-f", write_files(tmp_path, {"c.yaml": {"name": "p", "services": services}}), "--wait")
    address = only([r for r in drover.get("replicas") if "asker" not in r["spec"]["seat"]])["status"]["address"]
    for asked in (name, "other"):
        assert address in shell(drover, "p-asker", f"nslookup -type=a {asked}")


def test_services_that_share_a_network_are_one_replica(drover, tmp_path):
    services = {"vpn": service(), "app": service(command="httpd -f -h /", init=True, network_mode="service:vpn")}
    drover.run("apply", "-f", write_files(tmp_path, {"c.yaml": {"name": "p", "services": services}}), "--wait")
    assert shell(drover, "p-vpn", "wget -qO- 127.0.0.1/extra; echo $?", "-c", "vpn") == "0\n"
