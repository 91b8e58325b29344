"""An action does what was shown, or is refused: plans, and the revision that `undo` and `promote` are about."""

import os
import pty
import re
import select
import subprocess

import pytest

from helpers import WAIT, WORKLOADS, container, name_of, names, resource, scale, workload
from lab.browser import browser_on
from lab.drover import BINARY
from lab.waiting import wait_for

MERGE = {"Content-Type": "application/merge-patch+json"}
WHOLE_NODE = [container(resources={"requests": {"cpu": 40}})]
# From now on the page's own polls get no answer, so it keeps showing what its reader saw.
FREEZE = """
const send = window.fetch;
window.reading = 0;
window.fetch = (path, request) => {
  if (request.method !== "GET") return send(path, request);
  if (window.isFrozen) return new Promise(() => {});
  window.reading++;
  return send(path, request).finally(() => window.reading--);
};
"""


def on(*numbers):
    return {"nodes": [f"sim-000{number}" for number in numbers]}


def replicas_of(server, *workloads):
    return {name_of(one) for name in workloads for one in server.get("replicas", "-l", f"app={name}")}


def line_up(server):
    """`top` can only take the node of `middle`, which then takes that of `job`, which then takes that of `low`."""
    server.apply(workload("low", WHOLE_NODE, priority=9, placement=on(3)), flags=WAIT)
    template = {"containers": WHOLE_NODE}
    server.apply(resource("Job", "job", priority=8, placement=on(2, 3), template=template))
    wait_for(lambda: server.get("job", "job")["status"]["phase"] == "Running", "the Job")
    # With atMost, it seeks room only once its seized replica has exited.
    server.apply(workload("middle", WHOLE_NODE, priority=7, replicas=1, atMost=1, placement=on(1, 2)), flags=WAIT)
    server.apply(workload("top", WHOLE_NODE, priority=1, replicas=0, placement=on(1)), flags=WAIT)
    return names(server.get("replicas"))


def test_a_plan_names_those_whom_its_victims_seize_from(simulated):
    victims = line_up(simulated)
    plan = simulated.api("GET", f"{WORKLOADS}/top/plan?replicas=1").json()
    chain = [(one.get("by"), one["workload"]) for one in plan["seizures"]]
    assert chain == [(None, "middle"), ("default/middle", "job-job"), ("default/job-job", "low")]
    assert {one["name"] for one in plan["seizures"]} == victims
    grown = workload("top", WHOLE_NODE, priority=1, replicas=1, placement=on(1))
    for said in (
        scale(simulated, "top --to 1 --dry-run"),
        scale(simulated, "-f app==top -n 1 --dry-run"),
        simulated.apply(grown, flags=["--dry-run"]).stdout,
    ):
        assert all(name in said for name in victims), said

    def confirm(count, digest):
        return simulated.api("PATCH", f"{WORKLOADS}/top?ifPlan={digest}", {"spec": {"replicas": count}}, MERGE)

    assert confirm(2, plan["digest"]).status == 409 and confirm(1, "").status == 400
    assert names(simulated.get("replicas")) == victims and simulated.get("workload", "top")["spec"]["replicas"] == 0
    confirm(1, plan["digest"]).checked()

    def seized():
        events = simulated.get("events", "--field-selector", "reason=Seized")
        return {re.search(r"has seized (\S+)", event["message"])[1] for event in events}

    wait_for(lambda: seized() == victims, "just those to be seized")


def test_a_plan_follows_replicas_that_start_in_order(simulated):
    simulated.apply(workload("low", WHOLE_NODE, priority=9, replicas=3), flags=WAIT)
    simulated.apply(workload("db", WHOLE_NODE, replicas=0, identity="ordinal", inOrder=True), flags=WAIT)
    plan = simulated.api("GET", f"{WORKLOADS}/db/plan?replicas=3").json()
    assert {one["name"] for one in plan["seizures"]} == replicas_of(simulated, "low")


def release(word):
    rollout = {"strategy": "canary", "steps": [{"replicas": 1}, {"replicas": 2}], "verify": "0s"}
    return workload(containers=[container(env=[{"name": "IS", "value": word}])], replicas=3, rollout=rollout)


def standing(server):
    found = server.get("workload", "web")
    return found["spec"]["template"]["containers"][0]["env"][0]["value"], found["status"]["rollout"].get("step", 0)


def answer_late(server, action, meanwhile):
    """Runs the action on a terminal, and says yes only after `meanwhile`. Gives the exit code and what was shown."""
    near, far = pty.openpty()
    command = ["setsid", "--ctty", "--wait", BINARY, "rollout", action, "web"]
    with subprocess.Popen(command, env=server.environment, stdin=far, stdout=far, stderr=subprocess.STDOUT) as client:
        seen = ""
        while not seen.endswith("[y/N] "):
            wait_for(lambda: select.select([near], [], [], 0)[0] or client.poll() is not None, "the question")
            assert client.poll() is None, seen
            seen += os.read(near, 1000).decode()
        meanwhile()
        os.write(near, b"y\n")
    os.close(near)
    os.close(far)
    return client.returncode, seen


def test_undo_and_promote_are_refused_once_the_revision_has_changed(simulated):
    simulated.apply(release("1"), flags=WAIT)
    assert "drover rollout promote web --revision 2" in simulated.apply(release("2"), flags=WAIT, code=3).stdout
    code, seen = answer_late(simulated, "promote", lambda: simulated.apply(release("3"), flags=WAIT, code=3))
    assert code == 1 and "is at revision 2" in seen
    for action in ("promote", "undo"):
        said = simulated.run("rollout", action, "web", "--revision", "2", code=1).stderr
        assert "is at revision 3 now; nothing was done" in said
    assert standing(simulated) == ("3", 0)

    # Two who promote the same step must not pass the next one too.
    code, _ = answer_late(simulated, "promote", lambda: simulated.run("rollout", "promote", "web", "--revision", "3"))
    assert code == 1 and standing(simulated) == ("3", 1)
    assert answer_late(simulated, "undo", lambda: None)[0] == 0 and standing(simulated)[0] == "1"


@pytest.mark.xdist_group("chromium")
def test_the_console_acts_only_on_what_it_shows(island):
    def show(place, words):
        page.driver.refresh()
        page.script(FREEZE)
        page.go(place)
        page.wait_for_text(words)
        page.script("window.isFrozen = true")
        wait_for(lambda: page.script("return window.reading") == 0, "the last answers")

    with browser_on(island.host) as page:
        page.driver.get(island.run("console").stdout.strip())
        page.wait_for_text("Sign out")
        victims = line_up(island)
        show("/workloads/default/top/scale?to=1", "Scale to 1, seizing 3")
        assert all(name in page.text("[aria-label='Who would be seized']") for name in victims)
        # The same workloads would be seized from, but no longer the same replica.
        island.run("delete", "replica", *replicas_of(island, "low"))
        island.apply(workload("low", WHOLE_NODE, priority=9, placement=on(3)), flags=WAIT)
        page.press("Scale to 1, seizing 3")
        page.wait_for_text("has changed since it was shown, so nothing was done")
        assert island.get("workload", "top")["spec"]["replicas"] == 0
        page.driver.refresh()
        page.press("Scale to 1, seizing 3")
        page.wait_for_text("1 of 1", ".figures")

        page.go("/workloads/default/low")
        page.wait_for_text("What would help")
        assert page.text(".command").startswith("drover patch workload/low")

        island.apply(release("1"), flags=WAIT)
        island.apply(release("2"), flags=WAIT, code=3)
        for number, button in enumerate(("Promote", "Undo"), 3):
            show("/workloads/default/web", "step 1 of 2")
            island.apply(release(str(number)), flags=WAIT, code=3)
            page.press(button)
            page.wait_for_text(f"is at revision {number} now; nothing was done")
            assert standing(island) == (str(number), 0)

        island.stop()
        page.press("Sign out")
        page.wait_for_text("Sign in to Drover")
        assert page.script("return localStorage.getItem('drover-token')") is None
        assert "has not confirmed" in page.text() and page.complaints() == []
