"""Logs that outlast their replicas."""

import re
import signal
from datetime import datetime, timezone

from helpers import WAIT, container, name_of, names, on_both_runtimes, only, resource, shell, workload
from lab.drover import Drover
from lab.waiting import wait_for

pytestmark = on_both_runtimes


def talker(version, name="web", **spec):
    """Each replica says when it starts and when it is told to stop."""
    script = f'trap "echo {version} ends; exit 0" TERM; echo {version} begins'
    return workload(name, [container(script=script)], **spec)


def texts(output):
    return [re.sub(r"^\[\S+\] ", "", line) for line in output.splitlines()]


def wait_until_removed(drover, count, *flags):
    wait_for(lambda: len(drover.get("replicas", *flags)) == count, "the old replicas to go")


def test_logs_outlast_deploys_deletion_and_restarts_of_agents_and_the_server(fleet, trio, laptop):
    def deploy(version, code=0):
        migration = resource("Job", "migrate", template={"containers": [container(script="echo migrated; exit")]})
        laptop.apply(talker(version, replicas=3), migration, flags=["--stack", "shop", *WAIT], code=code)
        wait_until_removed(laptop, 4)

    deploy("v1")
    first = names(laptop.get("replicas", "-l", "app=web"))
    assert len(fleet.counts("web")) == 3
    with laptop.running("logs", "-f", "stack/shop") as follower:
        follower.wait_for("migrated")
        deploy("v2")
        between = datetime.now(timezone.utc).isoformat()
        deploy("v3")

        assert texts(laptop.run("logs", "web").stdout) == ["v3 begins"] * 3
        assert sorted(texts(laptop.run("logs", "web", "--previous").stdout)) == ["v2 begins"] * 3 + ["v2 ends"] * 3
        assert set(texts(laptop.run("logs", "web", "--since", between).stdout)) == {"v2 ends", "v3 begins"}
        assert laptop.run("logs", min(first)).stdout == "v1 begins\nv1 ends\n"
        assert laptop.run("logs", f"replica/{min(first)}", "--tail", "1").stdout == "v1 ends\n"

        laptop.run("delete", "stack", "shop")
        assert follower.process.wait() == 0
        everything = ["migrated"] + [f"v{n} {what}" for n in (1, 2, 3) for what in ("begins", "ends")] * 3
        assert sorted(texts(follower.said())) == sorted(everything)

    fleet.agents["n3"].stop(signal.SIGKILL)
    partial = laptop.run("logs", "stack/shop", code=3)
    assert "kept on n3 cannot be read" in partial.stderr and "v1 begins" in partial.stdout
    trio.stop(signal.SIGKILL)
    trio.start()
    fleet.agents["n3"].start()
    whole = wait_for(
        lambda: (done := laptop.attempt("logs", "stack/shop", "--timestamps")).returncode == 0 and done.stdout,
        "all nodes to answer",
    )
    stamped = [line.split(" ", 1) for line in texts(whole)]
    assert sorted(text for _, text in stamped) == sorted(everything)
    assert stamped == sorted(stamped)
    assert "no workload or replica" in laptop.run("logs", "never-was", code=1).stderr
    assert "--since" in laptop.run("logs", "web", "--since", "yesterday", code=2).stderr


def test_previous_is_the_last_run_or_the_revision_that_was_rolled_back(drover):
    # The long line is cut into pieces by the engine, and the last one of a run has no newline.
    script = """echo . >>/tmp/runs; run=$(wc -l </tmp/runs); rm -f /tmp/end
        echo "run $run"; head -c 40000 /dev/zero | tr '\\0' x; echo; echo "run $run works"
        until [ -e /tmp/end ]; do sleep 0.05 & wait; done; printf "run $run dies"; exit 1"""
    drover.apply(workload(containers=[container(script=script)]), flags=WAIT)
    assert "no restarted container" in drover.run("logs", "web", "-p", code=1).stderr

    def lines_of(run):
        return [f"run {run}", "x" * 40000, f"run {run} works", f"run {run} dies"]

    def wait_for_run(run):
        def is_up():
            status = only(drover.get("replicas"))["status"]
            return status["ready"] and only(status["containers"])["restarts"] == run - 1

        wait_for(is_up, f"run {run}")

    with drover.running("logs", "-f", "web") as follower:
        for run in (1, 2):
            follower.wait_for(f"run {run} works")
            drover.attempt("exec", "web", "--", "touch", "/tmp/end")
            wait_for_run(run + 1)
        follower.wait_for("run 3 works")
        assert follower.said().splitlines() == lines_of(1) + lines_of(2) + lines_of(3)[:-1]
    drover.stop(signal.SIGKILL)
    drover.start()
    wait_for_run(3)
    assert drover.run("logs", "web", "--previous").stdout.splitlines() == lines_of(2)
    assert drover.run("logs", "web", "--previous", "--tail", "1").stdout == "run 2 dies\n"

    drover.apply(workload(containers=[container(script="echo bad setting; exit 1")]), flags=WAIT, code=1)
    wait_until_removed(drover, 1)
    assert set(texts(drover.run("logs", "web", "--previous").stdout)) == {"bad setting"}


def test_a_node_that_comes_back_keeps_the_logs_of_the_replicas_that_were_given_up(fleet, trio):
    trio.apply(talker("v1", placement={"nodes": ["n2"]}), flags=WAIT)
    replica = name_of(only(trio.get("replicas")))
    shell(trio, "web", "echo last words >/proc/1/fd/1")
    fleet.agents["n2"].stop(signal.SIGKILL)
    trio.run("delete", "workload", "web", "--force")
    fleet.agents["n2"].start()
    wait_for(lambda: not fleet.engines["n2"].containers(stopped_too=True), "the orphan to go")
    assert trio.run("logs", replica).stdout == "v1 begins\nlast words\nv1 ends\n"


def test_kept_logs_stay_within_their_bytes_and_their_namespace(engine):
    def run_and_remove(name, ns, script):
        drover.run("run", "-n", ns, "--name", name, "--rm", "busybox:lab", "sh", "-c", script)
        wait_until_removed(drover, 0, "-n", ns)

    def as_holder_of(token, *words, code=0):
        drover.environment["DROVER_TOKEN"] = token
        try:
            return drover.run(*words, code=code)
        finally:
            del drover.environment["DROVER_TOKEN"]

    with Drover(engine, ["--keep-logs", "1Mi"]) as drover:
        drover.wait_for_nodes(1)
        for ns in ("quiet", "loud"):
            assert drover.run("create", "namespace", ns).stdout == f"namespace/{ns} created\n"
        assert "exists already" in drover.run("create", "ns", "loud", code=1).stderr
        run_and_remove("report", "quiet", "echo private")
        for number in range(5):
            run_and_remove(f"flood-{number}", "loud", "seq 1 20000")

        sizes = [file.stat().st_size for file in (drover.data / "logs").iterdir()]
        assert 700 << 10 < sum(sizes) <= 1 << 20
        drover.run("logs", "-n", "loud", "job/flood-0", code=1)
        newest = drover.run("logs", "-n", "loud", "job/flood-4")
        kept = newest.stdout.split()
        assert len(kept) > 6000 and kept == [str(n) for n in range(20001 - len(kept), 20001)]
        assert "were not kept" in newest.stderr

        # With DROVER_TOKEN, the token's namespace needs no -n.
        viewer = drover.token("viewer", "--namespace", "quiet")
        assert as_holder_of(viewer, "logs", "report").stdout == "private\n"
        neighbour = drover.token("project", "--namespace", "loud")
        assert "outside the namespace" in as_holder_of(neighbour, "logs", "-n", "quiet", "report", code=1).stderr
        route = "/apis/drover.dev/v1/namespaces/{}/keptlogs"
        log = only(drover.api("GET", route.format("quiet") + "?workload=job-report").json()["items"])
        for ns, status in (("quiet", 403), ("loud", 409)):
            target = f"{route.format(ns)}/{log['id']}?node={log['node']}"
            assert drover.api("GET", target, headers={"Authorization": f"Bearer {neighbour}"}).status == status

        # Whoever is given the name next does not get the logs with it.
        drover.run("delete", "namespace", "quiet")
        drover.run("create", "namespace", "quiet")
        drover.run("logs", "-n", "quiet", "report", code=1)
