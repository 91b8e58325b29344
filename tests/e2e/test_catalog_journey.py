"""Catalog entries on real engines."""

import base64
import json
import shutil
from pathlib import Path

from catalogs import add_catalog, entry, import_redis, main_of
from data_stories import add_target
from helpers import APPS, IMAGE, POSTGRES, WAIT, container, flags, name_of, only, postgres_files, shell
from lab import ROOT
from lab.engine import with_libraries
from lab.publishing import Key, Repository, serving
from lab.waiting import wait_for
from traffic import wait_for_status


def test_from_publishing_to_upgrading(fleet, trio, front, tmp_path):
    for node in ("n2", "n3"):
        import_redis(fleet.engines[node])
    key, repository = Key(tmp_path), Repository(tmp_path)
    shutil.copytree(APPS / "catalog", repository.work, dirs_exist_ok=True)
    notes = repository.work / "notes/entry.yaml"

    def publish():
        trio.run("catalog", "publish", str(repository.work), "--no-pin", "--key", key.secret)
        repository.push()

    def ask(query=""):
        return wait_for_status(200, *front, 80, f"/cgi-bin/note{query}", host="notes.test")["text"]

    trio.run("label", "node/n1", "proxy=true")
    publish()
    program = str(Path(repository.git("--exec-path").strip(), "git-daemon"))
    daemon = [program, "--export-all", "--reuseaddr", "--listen=127.0.0.1", f"--base-path={tmp_path}"]
    with serving(trio.inside, 9418, daemon):
        trio.run("catalog", "add", "team", "git://127.0.0.1/catalog.git", "--key", key.public, "--interval", "1s")
        said = trio.run("install", "team/notes", *WAIT).stdout
        assert "http://notes.test/" in said and "Write at /cgi-bin/note?TEXT of notes." in said
        assert (fleet.counts("notes"), fleet.counts("notes-store")) == ({"n3": 1}, {"n2": 1})
        assert ask("?milk") == "first hello milk"
        password = base64.b64decode(trio.get("secret", "notes.passwords")["data"]["store.password"]).decode()
        assert len(password) == 24 and password not in json.dumps(trio.get("stacks,workloads,revisions,events"))

        redis = fleet.ids("app=notes-store")
        trio.run("reconfigure", "notes", "--set", "greeting=hi", "--set", "replicas=2", *WAIT)
        assert ask() == "first hi milk" and fleet.counts("notes") == {"n3": 2}

        notes.write_text(notes.read_text().replace("1.0.0", "1.1.0").replace("first", "second"))
        publish()
        wait_for(lambda: trio.get("stack", "notes")["status"].get("upgrades") == {"team/notes": "1.1.0"}, "the news")

        notes.write_text(notes.read_text().replace("second", "forged"))
        repository.push()
        wait_for(lambda: "notes/entry.yaml was altered" in trio.run("catalog", "list").stderr, "the refusal")

    # The source is down now, and the last good copy serves.
    said = trio.run("upgrade", "notes", *WAIT).stdout
    assert "team/notes: 1.0.0 -> 1.1.0" in said and '- "first"\n    + "second"' in said
    assert ask() == "second hi milk" and fleet.ids("app=notes-store") == redis
    assert "up to date" in trio.run("upgrade", "notes").stdout

    trio.run("stop", "notes")
    assert fleet.ids() == set() and "Stopped" in trio.run("get", "stack", "notes").stdout
    trio.run("start", "notes", *WAIT)
    assert ask() == "second hi milk"

    assert "volume/notes-store-data is kept" in trio.run("uninstall", "notes").stdout
    assert "secret/notes.passwords is there from before" in trio.run("install", "notes", *WAIT).stderr
    assert ask() == "second hello milk"
    assert shell(trio, "notes", "echo $STORE_PASSWORD") == password + "\n"

    trio.run("uninstall", "notes", "--data")
    assert trio.get("stacks,workloads,services,volumes,secrets") == [] and fleet.engines["n2"].volumes() == set()


def test_values_arrive_as_they_were_typed(drover, tmp_path):
    script = 'trap "exit 0" TERM; printf "%s|" "$@" >/tmp/words; sleep 100000 & wait'
    echo = entry(
        options={"text": {}, "number": {"type": "integer"}, "flag": {"type": "boolean"}, "key": {"type": "password"}},
        env={"TEXT": "${{ text }}", "NUMBER": "${{ number }}", "FLAG": "${{ flag }}", "URL": "a:${{ key }}@$(TEXT)"},
        command=["sh", "-c", script, "sh", "${{ text }}", "--key=${{ key }}", "$$"],
        ports=[],
        workload={"rollout": {"verify": "0s"}},
    )
    add_catalog(drover, tmp_path, echo=echo)
    key = "p$(TEXT)$$ '\""
    drover.run("install", "echo", "--set", f"key={key}", "--set", "number=007", "--set", "flag=no")
    for text in ("1234567", "007", "no", "null", "", "a: [b\n- ${{ key }} $(URL) $HOME `id` \\ é"):
        drover.run("reconfigure", "echo", "--set", f"text={text}", *WAIT)
        seen = shell(drover, "echo", 'printf "%s|" "$TEXT" "$NUMBER" "$FLAG" "$URL"; cat /tmp/words')
        assert seen == f"{text}|007|no|a:{key}@$(TEXT)|{text}|--key={key}|$$|"


def test_a_stack_starts_after_its_dependencies_and_stops_before_them(drover, tmp_path):
    lingers = ["sh", "-c", "trap 'until [ -e /tmp/go ]; do sleep 0.1; done; exit 0' TERM; sleep 100000 & wait"]
    waits = {"readinessProbe": {"exec": {"command": ["test", "-e", "/tmp/go"]}, "periodSeconds": 1}}
    add_catalog(
        drover,
        tmp_path,
        base=entry(command=container()["command"], container=waits),
        top=entry(command=lingers, ports=[], dependencies=["base"], workload={"stop": {"timeout": "5m"}}),
    )
    drover.run("install", "top")
    for _ in range(2):
        wait_for(lambda: drover.attempt("exec", "top-base", "--", "true").returncode == 0, "the dependency to run")
        assert drover.containers("app=top") == []
        shell(drover, "top-base", "touch /tmp/go")
        drover.run("start", "top", *WAIT)
        drover.run("stop", "top", "--wait=false")
        wait_for(lambda: drover.get("workload", "top")["status"]["stopping"] == 1, "the dependent to be stopping")
        assert drover.get("workload", "top-base")["status"]["ready"] == 1
        drover.engine.kill(only(drover.containers("app=top"))["Id"])
        drover.run("stop", "top")
        assert drover.containers() == []
        drover.run("start", "top")


def test_five_lines_are_completed_from_an_image_on_a_node(drover, tmp_path):
    drover.engine.import_busybox("glean:1", ["EXPOSE 8080 53/udp", "VOLUME /a/b", "HEALTHCHECK --interval=2s CMD true"])
    wait_for(lambda: "glean" in drover.docker("images"), "the image to be known")
    add_catalog(drover, tmp_path, five={"version": 1, "description": "Five lines", "image": "glean:1"})
    drover.run("install", "five")
    main = main_of(drover.get("workload", "five"))
    assert main["ports"] == [{"containerPort": 8080}, {"containerPort": 53, "protocol": "UDP"}]
    assert main["volumeMounts"] == [{"name": "a-b", "mountPath": "/a/b"}]
    assert main["readinessProbe"]["exec"]["command"] == ["/bin/sh", "-c", "true"]
    assert [port["port"] for port in drover.get("service", "five")["spec"]["ports"]] == [8080, 53]


def test_the_starters_redis_runs_real_redis(drover, tmp_path):
    import_redis(drover.engine)
    drover.run("install", "redis", "--set", "image=redis:lab", "--set", "maxmemory=8mb", *WAIT)
    password = base64.b64decode(drover.get("secret", "redis.passwords")["data"]["password"]).decode()
    assert "NOAUTH" in shell(drover, "redis", "redis-cli ping")
    assert shell(drover, "redis", f"redis-cli -a {password} config get maxmemory").split() == ["maxmemory", "8388608"]
    shell(drover, "redis", f"redis-cli -a {password} set kept before")
    add_target(drover, tmp_path / "repository")
    volume = only(drover.get("volumes"))
    assert volume["status"]["backups"]["main"]["consistency"] == "hooked"
    shell(drover, "redis", f"redis-cli -a {password} set kept after")
    drover.run("volume", "restore", name_of(volume))
    assert shell(drover, "redis", f"redis-cli -a {password} get kept") == "before\n"
    drover.run("uninstall", "redis", "--data")


def test_the_starters_postgres_backs_up_every_database_and_role(drover, tmp_path):
    # What the official image does at its first start.
    start = b"""[ -d $PGDATA ] || {
          chown nobody ${PGDATA%/*}
          su nobody -s /bin/sh -c "$BIN/initdb -A trust -U $POSTGRES_USER --no-locale --no-sync &&
            echo 'create database $POSTGRES_DB' | $BIN/postgres --single postgres"
        }
        exec su nobody -s /bin/sh -c "exec $BIN/postgres -h 0.0.0.0 -k /tmp"
        """
    more = with_libraries(*(POSTGRES / "bin" / name for name in ("pg_isready", "pg_dump", "pg_dumpall")))
    changes = [
        f"ENV BIN={POSTGRES}/bin PATH={POSTGRES}/bin:/bin PGHOST=/tmp",
        'CMD ["sh", "/extra"]',
        "STOPSIGNAL SIGINT",
    ]
    drover.engine.import_busybox("official:lab", changes, start, sorted({*postgres_files(), *more, Path("/etc/group")}))
    drover.run("install", "postgres", "--set", "image=official:lab", "--set", "user=user", *WAIT)

    def ask(database, *commands):
        return drover.run("exec", "postgres", "--", "psql", "-qAtU", "user", database, *flags("-c", *commands)).stdout

    ask(
        "app",
        "create role guest",
        "create database other owner guest",
        "create table notes as select 'CREATE ROLE user;'",
    )
    add_target(drover, tmp_path / "repository")
    ask("app", "drop database other", "drop role guest", "drop table notes")
    drover.run("volume", "restore", name_of(only(drover.get("volumes"))))
    assert ask("app", "table notes") == "CREATE ROLE user;\n"
    assert ask("other", "select datdba::regrole from pg_database where datname = 'other'") == "guest\n"
    drover.run("uninstall", "postgres", "--data")


def test_the_example_counts(fleet, trio):
    for node in ("n1", "n2", "n3"):
        import_redis(fleet.engines[node])
    trio.run("catalog", "add", "examples", str(ROOT / "examples/catalog"))
    trio.run("install", "examples/counter", "--set", f"image={IMAGE}", "--set", "redis.image=redis:lab", *WAIT)
    assert [shell(trio, "counter", "wget -qO- counter:8080").strip() for _ in "ab"] == [
        "Hello, visitor 1",
        "Hello, visitor 2",
    ]
