"""`drover restart`, `depends_on.restart`, and a release that dies after its rollout."""

from helpers import IMAGE, STAY, WAIT, container, ids, messages, on_both_runtimes, shell, workload, write_files
from lab.waiting import wait_for
from versions import RunningCount, versioned

pytestmark = on_both_runtimes

QUICK = {"verify": "0s"}


def test_a_restart_replaces_every_replica_by_the_workloads_strategy(drover):
    web = workload(replicas=2, rollout=QUICK)
    drover.apply(web, workload("db", rollout={**QUICK, "strategy": "recreate"}), flags=WAIT)
    before = ids(drover.containers())
    assert "no workload" in drover.run("restart", "web", "wep", code=1).stderr

    counts = RunningCount(drover)
    drover.run("restart", "web", "--wait")
    assert (min(counts.history()), max(counts.history())) == (3, 4)
    counts = RunningCount(drover)
    drover.run("rollout", "restart", "workload/db", "--wait")
    assert counts.history() == [3, 2, 3]

    after = ids(drover.containers())
    assert len(after) == 3 and not before & after
    assert "workload/web unchanged" in drover.apply(web, flags=WAIT).stdout and ids(drover.containers()) == after
    assert [line.split()[-3] for line in drover.run("rollout", "history", "web").stdout.splitlines()[2:]] == ["restart"]


def test_a_dependent_restarts_once_after_what_it_depends_on(drover, engine, tmp_path):
    def service(**fields):
        return {"image": IMAGE, "command": STAY[1:], "deploy": {"update_config": {"monitor": "1ms"}}, **fields}

    def apply(api, front):
        services = {
            "api": service(environment={"V": api}),
            "front": service(
                environment={"V": front}, depends_on={"api": {"condition": "service_started", "restart": True}}
            ),
            "idle": service(depends_on=["api"]),
        }
        file = write_files(tmp_path, {"compose.yaml": {"name": "shop", "services": services}})
        return drover.run("apply", "-f", file, "--wait").stdout

    def starts():
        listed = {one["Labels"]["drover.dev/workload"]: engine.inspect(one["Id"]) for one in drover.containers()}
        return {name.removeprefix("shop-"): facts["State"]["StartedAt"] for name, facts in listed.items()}

    def revisions_of_front():
        return len(drover.run("rollout", "history", "shop-front").stdout.splitlines()) - 1

    apply("1", "1")
    first = starts()
    assert "workload/shop-front restarts after what it depends on" in apply("2", "1")
    second = starts()
    assert first["front"] < second["api"] < second["front"] and second["idle"] == first["idle"]

    apply("3", "2")
    assert revisions_of_front() == 3
    assert "workload/shop-front restarts" in drover.run("restart", "shop-api", "--wait").stdout
    third = starts()
    assert third["api"] < third["front"] and third["idle"] == first["idle"] and revisions_of_front() == 4

    drover.run("restart", "stack/shop", "--wait")
    last = starts()
    assert third["front"] < last["api"] < min(last["front"], last["idle"]) and revisions_of_front() == 5


def test_a_release_that_keeps_dying_after_its_rollout_is_rolled_back_with_todays_secrets(drover):
    reads = [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "login", "key": "key"}}}]
    drover.run("secret", "set", "login", "key=leaked")
    good = versioned("1")
    good["env"] += reads
    drover.apply(workload(containers=[good], rollout=QUICK), flags=WAIT)

    drover.run("rollout", "pause", "web")
    drover.run("secret", "set", "login", "key=rotated")
    dies_on_cue = container(script="until rm /tmp/die 2>/dev/null; do sleep 0.1; done; echo leak; exit 7", env=reads)
    drover.apply(workload(containers=[dies_on_cue], rollout={**QUICK, "paused": False}), flags=WAIT)

    def status():
        return drover.get("workload", "web")["status"]

    def die():
        drover.attempt("exec", "web", "--", "touch", "/tmp/die")

    die()
    wait_for(lambda: "Restarted" in drover.run("events").stdout and status()["ready"] == 1, "the first restart")
    assert status()["rollout"]["phase"] == "Complete" and "watch" in status()["rollout"]
    die()
    wait_for(lambda: "failure" in status()["rollout"], "the failure")
    said = drover.run("rollout", "status", "web", code=1).stderr
    assert "was rolled back" in said and "restarted 2 times" in said and "leak" in said
    assert shell(drover, "web", "echo $VERSION $KEY") == "1 rotated\n"
    assert "RollingBack" in messages(drover, "workload/web")
