"""The web console, in real Chromium."""

import pytest
from selenium.webdriver import Keys

from catalogs import add_catalog, entry, main_of
from helpers import WAIT, container, names, namespace, workload, write_files
from kinds import application, containerized, custom, definition, oam, scaler, use
from lab.browser import browser_on, sign_in
from lab.drover import Drover
from lab.network import Host
from lab.waiting import wait_for

pytestmark = pytest.mark.xdist_group("chromium")
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def test_a_stack_is_installed_through_the_form_and_managed(island, page, tmp_path):
    options = {"log": {"type": "boolean"}, "logfile": {"when": {"log": "yes"}, "required": True}}
    options["count"] = {"type": "integer", "default": 1, "max": 5}
    wiki = entry(options=options, dependencies={"db": {"entry": "starter/redis", "optional": True}}, description=MARKUP)
    wiki.update(
        env={"FILE": "${{ logfile }}"}, workload={"replicas": "${{ count }}"}, service={"routes": [{"host": "a.test"}]}
    )
    add_catalog(island, tmp_path, wiki=wiki)
    island.run("install", "redis", "--name", "old", *WAIT)
    island.run("uninstall", "old")

    page.press("Catalog")
    page.field("Search the catalog").send_keys("wik")
    wait_for(lambda: len(page.all("//a[@class='entry']")) == 1, "the search")
    assert MARKUP in page.text() and "Unsigned" in page.text() and page.all("//b") == []
    page.all("//a[@class='entry']")[0].click()
    page.field("count").send_keys("9")
    page.wait_for_text("it must be 5 or less", "#option-count-about")
    page.field("count").send_keys(Keys.BACKSPACE, "2")
    assert "logfile" not in page.text()
    page.field("log").click()
    page.field("logfile")
    page.press("Review")
    page.wait_for_text("it is required", "#option-logfile-about")
    page.field("logfile").send_keys("007")
    page.field("With db").click()
    page.field("db.volume").send_keys("old-volume")
    assert page.all("//datalist/option[@value='old-volume']")
    page.press("Review")
    page.wait_for_text("+ workload/wiki-db")
    assert island.get("stacks") == []
    page.press("Install")
    page.wait_for_text("wiki Ready", "h1")
    answers = {"log": "yes", "logfile": "007", "count": "2", "db.volume": "old-volume"}
    assert island.get("stack", "wiki")["spec"]["answers"] == answers and page.all("//a[@href='http://a.test/']")

    page.press("Reconfigure")
    page.field("count").send_keys(Keys.BACKSPACE, "3", Keys.ENTER)
    page.wait_for_text("spec.replicas")
    page.press("Reconfigure")
    page.wait_for_text("3/3")

    write_files(tmp_path, {"wiki.yaml": {**wiki, "version": "2.0.0", "image": "other"}})
    island.run("catalog", "refresh")
    page.press("Upgrade")
    page.wait_for_text('+ "other"')
    page.press("Upgrade")
    page.wait_for_text("demo/wiki 2.0.0 in default")
    page.press("Uninstall")
    page.press("Uninstall, keeping the data")
    page.wait_for_text("No stacks yet")
    assert island.get("workloads") == [] and names(island.get("volumes")) == {"old-volume"}


def test_a_seize_is_previewed_and_carried_out(island, page):
    large = [container(resources={"requests": {"cpu": 40}})]
    island.apply(workload("batch", large, replicas=3, priority=9, floor=1), flags=WAIT)
    island.apply(workload("urgent", large, replicas=0, priority=1, timeSlice="2h"), flags=WAIT)
    page.wait_for_text("3 replicas of 2 workloads on 3 nodes")
    page.go("/workloads/default/urgent")
    page.press("Scale")
    page.field("Replicas").send_keys(Keys.BACKSPACE, "3")
    page.wait_for_text("2 of 3 would have a node")
    assert page.text("[aria-label='Who would be seized']").count("batch-") == 2 and "floor" in page.text()
    assert island.get("workload", "batch")["status"]["ready"] == 3

    page.driver.refresh()
    page.press("Scale to 3, seizing 2")
    page.wait_for_text("2 of 3", ".figures")
    page.wait_for_text("119m", "section[aria-label=Replicas]")
    page.wait_for_text("floor", ".notice")
    assert island.get("workload", "batch")["status"]["ready"] == 1


def test_a_rollout_of_real_containers_is_undone_and_promoted(fleet):
    def release(word):
        rollout = {"strategy": "canary", "steps": [{"replicas": 1}], "verify": "0s"}
        return workload(
            containers=[container(script=f"echo '{word} {MARKUP}'", env=[{"name": "IS", "value": word}])],
            replicas=2,
            rollout=rollout,
        )

    def running():
        return main_of(server.get("workload", "web"))["env"][0]["value"]

    server = fleet.serve("n1")
    server.wait_for_nodes(1)
    # Chromium drops its requests when its own host's interfaces change, as they do with each container.
    with browser_on(fleet.engines["n4"].host) as page:
        server.apply(release("first"), flags=WAIT)
        sign_in(page, server)
        wait_for(
            lambda: page.all("//*[starts-with(@aria-label, 'Memory:') and contains(@aria-label, 'used')]"), "usage"
        )
        page.go("/workloads/default/web")
        page.wait_for_text(f"first {MARKUP}", ".log")
        page.wait_for_text("MiB")
        for button, outcome in (("Undo", "first"), ("Promote", "second")):
            server.apply(release("second"), flags=WAIT, code=3)
            page.wait_for_text("step 1 of 1 · 1 of 2 updated")
            page.press(button)
            page.wait_for_text("Complete · canary · 2 of 2 updated")
            page.wait_for_text(f"{outcome} {MARKUP}", ".log")
            assert running() == outcome
        assert page.all("//b") == [] and page.complaints() == []


def test_applications_show_their_parts(island, page):
    page.press("Applications")
    page.wait_for_text("No applications yet")
    scope = oam("HealthScope", "all")
    island.apply(definition("Note", subresources={"status": {}}), scope)
    island.apply(application(use(containerized("web"), scaler(2), custom("Note", "n"), scopes=[scope])))
    for words in (
        "Ready web ContainerizedWorkload",
        "Ready web-manualscaler",
        "Waiting n Note",
        "Ready all HealthScope",
    ):
        page.wait_for_text(words)


def test_a_link_works_once_and_a_session_ends_with_its_token(island, page):
    page.press("Sign out")
    page.wait_for_text("Sign in to Drover")
    assert island.get("tokens") == []
    island.environment["DROVER_TOKEN"] = island.token("admin", "--name", "mine", "--ttl", "1h")
    link = sign_in(page, island)
    assert "signin" not in page.driver.current_url
    assert len({token["status"]["expires"] for token in island.get("tokens")}) == 1
    del island.environment["DROVER_TOKEN"]
    island.run("token", "revoke", "mine")
    page.wait_for_text("Sign in to Drover")
    page.driver.get(link)
    page.wait_for_text("This link has been used")


def test_a_project_sees_its_namespace_and_a_viewer_has_no_buttons(island, page):
    island.apply(namespace("lab"), workload("theirs"))
    island.run("install", "redis", "-n", "lab", *WAIT)
    project, viewer = island.token("project", "-n", "lab"), island.token("viewer")
    island.environment["DROVER_TOKEN"] = project
    sign_in(page, island)
    page.wait_for_text("1 replica of 1 workload on 1 node")
    assert "theirs" not in page.text() and "CPU" not in page.text()
    page.go("/workloads/default/theirs")
    page.wait_for_text("Not allowed")

    island.environment["DROVER_TOKEN"] = viewer
    sign_in(page, island)
    page.wait_for_text("viewer")
    for place, words in (
        ("workloads/lab/redis", "Rollout"),
        ("workloads/lab/redis/scale", "would have a node"),
        ("stacks/lab/redis", "Volumes"),
        ("catalog/starter/redis", "not install"),
    ):
        page.go(f"/{place}")
        page.wait_for_text(words)
        assert page.all("//button[not(contains(@class, 'view'))] | //a[contains(@class, 'button')]") == []


def test_it_tells_of_a_lost_connection_fits_a_narrow_window_and_takes_the_keyboard(island, page):
    island.run("install", "gitea", *WAIT)
    page.script("document.querySelector('.brand').focus()")
    page.type(Keys.TAB, Keys.TAB, Keys.TAB, Keys.ENTER)
    page.wait_for_text("gitea-postgres")
    island.stop()
    page.wait_for_text("The connection to the server is lost")
    assert "gitea-postgres" in page.text()
    island.start()
    wait_for(lambda: "is lost" not in page.text(), "the sign to go")

    page.driver.set_window_size(400, 800)
    for place, words in (
        ("", "sim-0003"),
        ("workloads/default/gitea", "Events"),
        ("stacks/default/gitea", "Volumes"),
        ("catalog/starter/miniflux", "postgres.password"),
    ):
        page.go(f"/{place}")
        page.wait_for_text(words)
        assert page.script("return document.documentElement.scrollWidth <= innerWidth"), place


def test_a_large_fleet_draws_only_what_is_in_view():
    flags = ["--simulate", "1000", "--listen", "127.0.0.1:7460"]
    with Host() as host, Drover(flags=flags, host=host) as server, browser_on(host) as page:
        server.wait_for_nodes(1000)
        server.apply(workload(replicas=5000), flags=WAIT)
        sign_in(page, server)
        page.wait_for_text("5,000 replicas")
        page.script("scrollTo(0, document.body.scrollHeight)")
        page.wait_for_text("sim-1000")
        assert len(page.all("//article")) < 60


def test_another_sites_request_is_refused(simulated):
    path = "/apis/drover.dev/v1/signin"
    for headers in (
        {"Origin": "https://other.test"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert simulated.api("POST", path, None, headers).status == 403
    assert simulated.api("POST", path, None, {"Sec-Fetch-Site": "same-origin"}).status == 200
    assert "--listen" in simulated.run("console", code=2).stderr


def test_the_policy_lets_no_markup_in(page):
    attempt = "try { document.body.innerHTML = '<b>a</b>' } catch (error) { return error.name }"
    assert page.script(attempt) == "TypeError" and page.complaints()
