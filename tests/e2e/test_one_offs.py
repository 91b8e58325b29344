"""`drover run --from`."""

from helpers import IMAGE, WAIT, container, name_of, on_both_runtimes, only, resource, shell, web_container, workload
from helpers import write_files
from lab.waiting import wait_for

pytestmark = on_both_runtimes


def test_a_one_off_has_the_environment_mounts_and_networks_and_none_of_the_traffic(fleet, trio, laptop, tmp_path):
    serve = 'trap "exit 0" TERM; echo $$WHO >/tmp/index.html; httpd -p 80 -h /tmp; sleep 100000 & wait'
    common = {"image": IMAGE, "entrypoint": ["sh", "-c"], "command": [serve], "restart": "always"}
    web = {
        **common,
        "hostname": "www",
        "environment": {"WHO": "web"},
        "labels": {"traefik.enable": "true"},
        "ports": ["8080:80", "127.0.0.1:8081:80"],
        "volumes": ["uploads:/uploads"],
        "secrets": ["key"],
        "networks": {"back": {"aliases": ["site"]}},
        "healthcheck": {"test": ["CMD", "wget", "-qO-", "127.0.0.1"], "interval": "1s", "retries": 1},
    }
    project = {
        "name": "shop",
        "services": {"web": web, "db": {**common, "environment": {"WHO": "db"}, "networks": ["back"]}},
        "networks": {"back": {}},
        "volumes": {"uploads": {}},
        "secrets": {"key": {"file": "key.txt"}},
    }
    laptop.run("apply", "-f", write_files(tmp_path, {"compose.yaml": project, "key.txt": "hunter2\n"}), *WAIT)
    shell(laptop, "shop-web", "echo photo >/uploads/a")

    script = "echo $WHO $EXTRA; cat /uploads/a /run/secrets/key; wget -qO- db; echo more >/uploads/b; exit 7"
    done = laptop.run("run", "--from", "shop-web", "--rm", "-e", "EXTRA=yes", script, code=7)
    assert done.stdout == "web yes\nphoto\nhunter2\ndb\n"
    assert shell(laptop, "shop-web", "cat /uploads/b") == "more\n"

    # With no command it runs the workload's own server, on the same node because of the volume.
    laptop.run("run", "--from", "shop-web", "-d", "--name", "twin", "-e", "WHO=twin")
    wait_for(lambda: laptop.attempt("exec", "twin", "--", "wget", "-qO-", "127.0.0.1").stdout == "twin\n", "the twin")
    twin = only(laptop.get("replicas", "-l", "app=job-twin"))
    assert "traefik.enable" not in twin["metadata"]["labels"]
    assert shell(laptop, "shop-db", f"wget -qO- {twin['spec']['address']}") == "twin\n"
    asking = "for i in $(seq 10); do for name in web site www; do wget -qO- $name; done; done"
    assert set(shell(laptop, "shop-db", asking).split()) == {"web"}
    assert twin["spec"]["address"] not in shell(laptop, "shop-db", "for n in web site www; do nslookup $n; done; true")
    fetch = f"for i in $(seq 10); do busybox wget -Y off -qO- {fleet.engines['n1'].host.address}:8080; done"
    assert set(laptop.host.run("sh", "-c", fetch).split()) == {"web"}


def test_a_one_off_replaces_a_manifests_command_and_gets_the_named_replicas_volume(drover):
    mounts = [{"name": "data", "mountPath": "/data"}]
    probe = {"exec": {"command": ["test", "-e", "/tmp/up"]}, "periodSeconds": 1, "failureThreshold": 30}
    main = container(script="hostname >/data/owner; touch /tmp/up", volumeMounts=mounts, readinessProbe=probe)
    side = container("side", env=[{"name": "ROLE", "value": "side"}])
    volumes = {"volumes": [{"name": "data", "perReplica": {}}]}
    nightly = resource("Job", "nightly", schedule={"cron": "@yearly"}, template={"containers": [side]})
    drover.apply(workload("db", [main, side], volumes, replicas=2, identity="ordinal"), nightly, flags=WAIT)

    assert "--from replica/NAME" in drover.run("run", "--from", "db", "true", code=2).stderr
    assert drover.run("run", "--rm", "--from", "replica/db-1", "cat", "/data/owner").stdout == "db-1\n"
    assert (
        drover.run("run", "--rm", "--from", "db", "--container", "side", "--", "sh", "-c", "echo $ROLE").stdout
        == "side\n"
    )
    assert drover.run("run", "--rm", "--from", "job/nightly", "sh", "-c", "echo $ROLE").stdout == "side\n"
    assert "there is no workload" in drover.run("run", "--from", "nothing", "true", code=1).stderr
    wait_for(lambda: [name_of(job) for job in drover.get("jobs")] == ["nightly"], "the one-offs to go")
    assert shell(drover, "db-1", "cat /data/owner") == "db-1\n"


def test_a_one_off_runs_the_workloads_pinned_image_under_its_network_policies(fleet, trio):
    def set_contents(contents):
        for engine in fleet.engines.values():
            engine.import_busybox("app:latest", extra=contents)

    def fetch_from(origin, code=0):
        script = f"timeout 3 wget -qO- {only(trio.get('replicas', '-l', 'app=db'))['spec']['address']}:8080 || exit 9"
        return trio.run("run", "--rm", "--from", origin, "sh", "-c", script, code=code).stdout

    def pods(app):
        return {"podSelector": {"matchLabels": {"app": app}}}

    set_contents(b"deployed")
    policy = {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": "only-web"},
        "spec": {**pods("db"), "ingress": [{"from": [pods("web")]}]},
    }
    web = workload("web", [container(image="app:latest")])
    trio.apply(web, workload("other"), workload("db", [web_container()]), policy, flags=WAIT)
    assert fetch_from("web") == "hello\n"
    assert "hello" not in fetch_from("other", code=9)

    set_contents(b"newer")
    assert trio.run("run", "--rm", "--from", "web", "cat", "/extra").stdout == "deployed"
