"""An operator's day in the console, in real Chromium."""

import re

import pytest
from selenium.webdriver import Keys

from data_stories import add_target
from helpers import WAIT, container, name_of, namespace, only, resource, shell, with_volume, workload, write_files
from lab.browser import browser_on, sign_in
from lab.certificates import make_certificate
from lab.drover import Drover
from lab.etcd import Etcd
from lab.network import Host
from lab.publishing import Repository
from lab.waiting import wait_for
from traffic import service, tls_secret

pytestmark = pytest.mark.xdist_group("chromium")
TROUBLE = "[aria-label='Needs a person']"
LONG = "a-workload-with-a-name-that-is-as-long-as-names-can-be-57"


def job(name, script="", gpus=0, **spec):
    main = container(resources={"requests": {"gpu": gpus}}) if gpus else container()
    return resource(
        "Job", name, template={"containers": [{**main, "command": ["sh", "-c", script]} if script else main]}, **spec
    )


def first_cells(page, table):
    return page.script(
        "return [...document.querySelectorAll(arguments[0])].map(cell => cell.innerText)",
        f"table[aria-label='{table}'] td:first-child",
    )


@pytest.fixture
def lab():
    """Two simulated nodes with two GPUs each, and a browser."""
    flags = ["--simulate", "2", "--simulate-gpus", "2", "--listen", "127.0.0.1:7460"]
    with Host() as host, Drover(flags=flags, host=host) as server, browser_on(host) as page:
        server.wait_for_nodes(2)
        sign_in(page, server)
        yield server, page
        assert page.complaints() == []


@pytest.fixture
def real(fleet, trio):
    # Chromium drops its requests when its own host's interfaces change, as they do with each container.
    with browser_on(fleet.engines["n4"].host) as page:
        sign_in(page, trio)
        yield page
        assert page.complaints() == []


def test_the_first_page_starts_with_what_needs_a_person(fleet, trio, real, tmp_path):
    page, repository = real, Repository(tmp_path)
    page.wait_for_text("All is well")
    write_files(repository.work, {"a.yaml": resource("Volume", "synced")})
    repository.push()
    trio.run("sync", "add", "site", f"file://{repository.bare}", "--interval", "1s")
    write_files(repository.work, {"a.yaml": "kind: Nonsense"})
    repository.push()
    trio.apply(workload("huge", [container(resources={"requests": {"cpu": 999}})]), job("doomed", "exit 3"))
    trio.apply(resource("BackupTarget", "main", repository=str(tmp_path / "backups"), secret="missing"))
    fleet.engines["n3"].host.cut_off()
    for pattern in (
        r"Lost\s+n3 Node",
        r"NoRoom\s+huge Workload.*\s+No room for 1",
        r"Failed\s+doomed Job.*\s+.*code 3",
        r"Failed\s+site Sync.*\s+.*a\.yaml",
        r"Failing\s+main BackupTarget\s+.*missing",
    ):
        wait_for(lambda: re.search(pattern, page.text(TROUBLE)), pattern)
    assert page.barriers() == []
    page.press("site")
    page.wait_for_text("Applied commit")
    page.press("Pause")
    page.wait_for_text("site Paused", "h1")

    page.press("Fleet")
    fleet.engines["n3"].host.plug_in()
    trio.run("delete", "workload/huge", "job/doomed", "backuptarget/main")
    page.wait_for_text("All is well")


def test_the_queue_the_gpus_and_a_users_own_jobs(lab):
    server, page = lab
    server.apply(namespace("vision"))
    token = re.search(r"\S{30,}", server.run("user", "add", "ada", "--namespace", "vision").stdout)[0]
    server.apply(job("first", gpus=2, timeLimit="2h"), job("second", gpus=2, timeLimit="2h"))
    server.environment["DROVER_TOKEN"] = token
    server.apply(job("sweep", gpus=1, array="0-5", timeLimit="1h"))
    page.press("Jobs")
    page.wait_for_text("2 running")
    wait_for(
        lambda: re.search(r"1\tsweep\tvision\tada\tQueued\t.*gpu.*\tby .*\d\d:\d\d\t.+", page.text("table")), "its row"
    )
    page.press("Name")
    wait_for(lambda: re.findall("first|second|sweep", page.text("table"))[:3] == ["first", "second", "sweep"], "order")
    page.go("/jobs?q=vision")
    wait_for(lambda: "first" not in page.text("table") and "sweep" in page.text("table"), "the filter")
    page.go("/jobs")
    page.press("first")
    page.press("Cancel")
    page.press("Cancel it")
    page.wait_for_text("first Cancelled", "h1")

    page.go("/jobs/gpus")
    wait_for(lambda: len(page.all("//a[starts-with(@aria-label, 'sweep of ada')]")) == 2, "the sweep's GPUs")
    ended = [one.get_attribute("aria-label") for one in page.all("//a[starts-with(@aria-label, 'first of')]")]
    assert len(ended) == 2 and "until now" not in str(ended) and page.barriers() == []
    page.press("Usage")
    page.wait_for_text("vision", "table")

    sign_in(page, server)
    page.press("Jobs")
    page.press("Mine")
    page.press("sweep")
    page.press("Cancel")
    page.field("Indexes").send_keys("oops", Keys.ENTER)
    page.wait_for_text("oops", "dialog[open] .field .problem")
    page.field("Indexes").send_keys(Keys.BACKSPACE * 4, "4-5", Keys.ENTER)
    page.wait_for_text("Cancelled\t4-5", "[aria-label=Indexes]")
    assert "second" not in page.text() and page.all("//a[.='Nodes']") == []


def test_a_replicas_node_is_found_from_the_keyboard_and_drained(lab):
    server, page = lab
    server.apply(workload(containers=[container(resources={"requests": {"gpu": 1, "cpu": 4}})]), flags=WAIT)
    replica = only(server.get("replicas"))
    node = replica["spec"]["node"]
    page.type("/", name_of(replica)[2:])
    page.wait_for_text(f"Replica in default, on {node}", "[role=listbox]")
    assert page.barriers() == []
    page.type(Keys.ESCAPE, Keys.TAB)
    page.type("/", node, Keys.ENTER)
    page.wait_for_text("60 of 64", ".figures")
    page.wait_for_text(name_of(replica), "[aria-label='What runs here']")
    page.wait_for_text(name_of(replica), "section[aria-label=GPUs]")
    page.press("Cordon")
    page.wait_for_text("cordoned", "h1")
    page.press("Drain")
    page.wait_for_text("It has 1 replica.", "dialog[open]")
    page.press("Drain it")
    page.wait_for_text("Nothing.", "[aria-label='What runs here']")
    page.press("Uncordon")
    wait_for(lambda: server.get("node", node)["spec"]["availability"] == "active", "the node to be active")


def test_a_table_is_sorted_filtered_and_paged_and_keeps_that_in_the_address(island, page):
    island.apply(*(workload(f"w{number}", replicas=0) for number in range(120)), workload(LONG, replicas=0))
    page.press("Workloads")
    page.wait_for_text("Page 1 of 3, 121 in all")
    assert first_cells(page, "workloads")[0] == LONG
    for order in (LONG, "w119"):
        page.press("Name")
        wait_for(lambda: page.all("//th[@aria-sort]") and first_cells(page, "workloads")[0] == order, order)
    page.press("Next")
    wait_for(lambda: first_cells(page, "workloads")[:2] == ["w69", "w68"], "the second page")
    page.driver.refresh()
    wait_for(lambda: first_cells(page, "workloads")[:2] == ["w69", "w68"], "the same page")
    page.field("Filter workloads").send_keys("w11")
    wait_for(lambda: first_cells(page, "workloads") == [f"w{n}" for n in (*range(119, 109, -1), 11)], "the matches")
    page.field("Filter workloads").send_keys("x")
    page.wait_for_text("Nothing matches")


def test_a_page_reads_again_only_when_its_kinds_have_changed(island, page):
    def reads():
        return page.script(
            "return performance.getEntriesByType('resource').filter(one => /rows/.test(one.name)).length"
        )

    page.press("Stacks")
    page.wait_for_text("No stacks yet")
    page.press("Access")
    page.wait_for_text("No users yet")
    before = reads()
    # The list of namespaces is on every page, and shows that each change has arrived.
    for number in range(10):
        island.apply(namespace(f"n{number}"))
        page.wait_for_text(f"n{number}", "select[aria-label=Namespace]")
    assert reads() == before
    island.run("user", "add", "ada", "--namespace", "n1")
    page.wait_for_text("ada", "table")
    page.press("Audit log")
    page.wait_for_text("user/ada", "table")


def test_a_chart_has_its_past_with_rollouts_and_seizes_marked(island, page):
    large = {"resources": {"requests": {"cpu": 40}}}
    for word in "ab":
        island.apply(workload("batch", [container(args=[word], **large)], replicas=2, priority=9), flags=WAIT)
    island.apply(workload("urgent", [container(**large)], replicas=2, priority=1), flags=WAIT)
    page.go("/workloads/default/batch")
    page.wait_for_text("seized at", ".marks")
    assert "rollout at" in page.text(".marks") and len(page.all("//*[contains(@class, 'mark ') and @d]")) >= 2
    assert page.all("//*[starts-with(@aria-label, 'Replicas: 1 ready, 2 wanted; at most')]")


def test_scale_says_why_it_cannot(island, page):
    policy = {"target": {"metric": "cpu", "value": "100m"}}
    island.apply(workload(), resource("Autoscaler", "web", workload="web", min=1, max=3, policies=[policy]))
    page.go("/workloads/default/web/scale?to=5")
    page.wait_for_text("autoscaler/web sets the count of workload/web", "#count-about")
    assert page.field("Replicas").get_attribute("value") == "5" and page.all("//button[@aria-disabled='true']")


def test_logs_are_followed_held_searched_and_downloaded(trio, real):
    page = real
    script = "seq 100 | sed 's/^/line /'; touch /tmp/say; tail -f /tmp/say &"
    trio.apply(workload(containers=[container(script=script + " true")], replicas=2), flags=WAIT)
    first, second = sorted(map(name_of, trio.get("replicas")))

    def say(words):
        shell(trio, first, f"echo {words} >>/tmp/say")

    page.go("/workloads/default/web")
    for replica in (first, second):
        page.wait_for_text(f"{replica}  line 100", ".log")
    page.script("document.querySelector('.log').scrollTop = 200")
    page.wait_for_text("Follow", ".toolbar")
    held = page.text(".log")
    say("meanwhile")
    page.wait_for_text("1 new line", ".toolbar")
    assert page.text(".log") == held and page.script("return document.querySelector('.log').scrollTop") == 200
    page.press("Follow")
    page.wait_for_text("meanwhile", ".log")
    page.press("Pause")
    say("paused")
    page.wait_for_text("1 new line", ".toolbar")
    page.press("Follow")
    page.field("Search these lines").send_keys("LINE 42")
    page.wait_for_text("2 lines found")
    page.press("Download")
    saved = wait_for(lambda: list(page.downloads.glob("web.log")), "the file")[0].read_text()
    assert saved.count(" line ") == 200 and f"==> {second} <==" in saved and " paused\n" in saved

    page.go(f"/workloads/default/web?replica={first}")
    # The container may end before the command does, and take it along.
    trio.attempt("exec", first, "--", "kill", "1")
    wait_for(lambda: page.text(".log").count("line 100") == 2, "the next run")
    page.field("Run").send_keys("The run")
    wait_for(lambda: page.text(".log").count("line 100") == 1 and page.text(".log").endswith("paused"), "the last run")

    trio.run("scale", "web", "--to", "0", *WAIT)
    page.go(f"/workloads/default/web?replica={second}")
    page.wait_for_text(f"{second}, gone")
    page.wait_for_text("line 100", ".log")


def test_a_jobs_output_is_shown_once_while_it_runs_and_after_it_has_ended(trio, real):
    trio.apply(job("work", "echo began; until [ -e /tmp/done ]; do sleep 0.1; done; echo ended"))
    real.go("/jobs/default/work")
    real.wait_for_text("began", ".log")
    trio.attempt("exec", "job-work", "--", "touch", "/tmp/done")
    real.wait_for_text("work Succeeded", "h1")
    for _ in range(2):
        real.wait_for_text("ended", ".log")
        assert real.text(".log") == "began\nended"
        real.driver.refresh()


def test_a_server_that_does_not_lead_passes_the_watch_and_the_logs_on(fleet, tmp_path):
    etcd = fleet.cleanup.enter_context(Etcd([fleet.engines["n3"].host]))
    shared = ["--store", etcd.url, "--cluster-key", str(tmp_path / "key")]
    leader = fleet.serve("n1", *shared)
    leader.wait_for_nodes(1)
    follower = fleet.serve("n2", *shared, is_node=False)
    with browser_on(fleet.engines["n4"].host) as page:
        page.driver.get(re.sub(r"//[^/]+", "//" + fleet.address("n2"), leader.run("console").stdout.strip()))
        page.press("Workloads")
        page.wait_for_text("No workloads yet")
        leader.apply(workload(containers=[container(script="echo relayed")]))
        page.press("web")
        page.wait_for_text("relayed", ".log")
        assert not follower.leads() and page.complaints() == []


def test_a_terminal_goes_into_a_replica_for_those_who_may(trio, real):
    page = real
    trio.apply(workload(), flags=WAIT)
    page.go("/workloads/default/web")
    page.press("Terminal")
    page.driver.switch_to.window(wait_for(lambda: page.driver.window_handles[1:], "its tab")[0])
    page.wait_for_text("Connected")
    page.type("echo $((6 * 7)) é >/tmp/typed; cat /tmp/typed; stty size", Keys.ENTER)
    page.wait_for_text("42 é", ".xterm-rows")
    wait_for(lambda: re.search(r"^\d\d 1\d\d", page.text(".xterm-rows"), re.M), "the window's size")
    page.type("exit 7", Keys.ENTER)
    page.wait_for_text("ended with code 7")
    assert shell(trio, "web", "cat /tmp/typed") == "42 é\n" and " exec " in trio.run("audit").stdout

    page.script("localStorage.setItem('drover-token', arguments[0])", trio.token("viewer"))
    page.driver.refresh()
    page.wait_for_text("may not", "[role=status]")


def test_a_volume_is_backed_up_restored_and_moved(fleet, trio, real, tmp_path):
    page = real
    trio.apply(resource("Volume", "data", node="n1"), with_volume(), flags=WAIT)
    add_target(trio, tmp_path / "repository")
    shell(trio, "db", "echo good >/data/file")
    page.press("Volumes")
    page.press("data")
    page.press("Back up now")
    wait_for(lambda: len(first_cells(page, "backups")) == 2, "the second backup")
    shell(trio, "db", "echo bad >/data/file")
    page.press("Restore")
    page.press("Restore it")
    wait_for(lambda: trio.attempt("exec", "db", "--", "cat", "/data/file").stdout == "good\n", "the old data")
    page.wait_for_text("Succeeded", "[aria-label='Moves and restores']")

    page.press("Move")
    page.field("To the node").send_keys("n9", Keys.ENTER)
    page.wait_for_text("n9", "dialog[open] .field .problem")
    page.field("To the node").send_keys(Keys.BACKSPACE, "2", Keys.ENTER)
    page.wait_for_text("Node\nn2", ".figures")


@pytest.mark.parametrize("theme, width", [("light", 1280), ("dark", 400)])
def test_every_page_is_accessible_and_fits(lab, tmp_path, theme, width):
    server, page = lab
    repository = Repository(tmp_path)
    write_files(repository.work, {"a.yaml": workload("synced")})
    repository.push()
    server.run("sync", "add", "site", f"file://{repository.bare}")
    server.run("install", "gitea", *WAIT)
    secret = tls_secret("shop", make_certificate(tmp_path, "shop.test"))
    routed = service(LONG, routes=[{"host": "shop.test", "tls": {"secret": "shop"}}])
    server.apply(secret, workload(LONG, replicas=2), routed, workload("huge", placement={"nodes": ["nowhere"]}))
    server.apply(job("sweep", gpus=1, array="0-9", timeLimit="1h"), resource("Quota", "default", limits={"cpu": 99}))
    server.run("user", "add", "ada", "--namespace", "default")
    page.field("Theme").send_keys(theme)
    page.driver.set_window_size(width, 900)
    for place, words in {
        "": "huge",
        "workloads": LONG,
        f"workloads/default/{LONG}": "Revision",
        "workloads/default/gitea/scale": "would have a node",
        "jobs": "sweep",
        "jobs/all": "sweep",
        "jobs/gpus": "sweep",
        "jobs/usage": "Its share",
        "jobs/default/sweep": "Running\t0-3\nNext\t4-9",
        "services": "shop.test",
        f"services/default/{LONG}": "Good until",
        "volumes": "nothing is backed up",
        "volumes/default/gitea-data": "Backups",
        "nodes": "sim-0002",
        "nodes/sim-0001": "Held by",
        "stacks/default/gitea": "Volumes",
        "syncs": "Synced",
        "syncs/default/site": "Applied commit",
        "catalog": "MLflow",
        "catalog/starter/miniflux": "postgres.password",
        "access": "ada",
        "access/quotas": "cpu",
        "access/audit": "user/ada",
        "objects/secrets/default/shop?version=v1": "data.tls.key\thidden",
    }.items():
        page.go(f"/{place}")
        page.wait_for_text(words, "main")
        page.driver.save_screenshot(tmp_path / f"{re.sub('[^a-z]+', '-', place)[:30]}.png")
        assert page.barriers() == [], place
        assert page.script("return document.documentElement.scrollWidth <= innerWidth"), place
        assert "could not be read" not in page.text(), place
