"""The commands that each guide starts with do what the guide says."""

import re
import tarfile

import pytest

from helpers import name_of, names, only, wait_for_counts, wait_until_settled
from lab.drover import Drover
from lab.network import Host
from lab.waiting import wait_for
from pages import DOCS, blocks, has_lines, opening_script, run_script
from receiver import Receiver


@pytest.fixture
def follow(request, tmp_path):
    """Runs the opening commands of the guide that the test is named after."""
    script = opening_script(request.node.name.removeprefix("test_").replace("_", "-"))
    return lambda server: run_script(server, script, tmp_path)


@pytest.fixture
def hosts(fleet):
    fleet.engines["n1"].import_busybox("busybox:1.37")
    return fleet


@pytest.fixture
def one(hosts):
    """The tutorial's cluster."""
    return hosts.serve("n1")


@pytest.fixture
def three(hosts, trio):
    return trio


def start_hello(server, folder):
    run_script(server, only([block for block in tutorial_blocks() if block.startswith("cat >hello.yaml")]), folder)
    return server


def tutorial_blocks():
    return blocks((DOCS / "tutorial.md").read_text(), "sh")


@pytest.fixture
def hello(one, tmp_path):
    """The tutorial's cluster, with its workload running and its file in the working folder."""
    return start_hello(one, tmp_path)


def test_every_guide_has_a_test():
    for page in (DOCS / "guides").glob("*.md"):
        assert "test_" + page.stem.replace("-", "_") in globals(), page


def test_from_compose(follow, one, hosts):
    said = follow(one)
    assert has_lines(said, "Hello", r"shop +.*"), said
    assert hosts.counts("shop-web") == {"n1": 3}


def test_from_swarm(follow, three, hosts):
    said = follow(three)
    assert has_lines(said, "Hello"), said
    assert hosts.counts("shop-web") == {"n2": 1, "n3": 1}
    assert hosts.counts("shop-monitor") == {"n1": 1, "n2": 1, "n3": 1}


def test_from_kubernetes(follow, one, hosts):
    said = follow(one)
    assert has_lines(said, "Hello", r"web +2/2 .*"), said
    assert hosts.counts("web") == {"n1": 2}


def test_running_a_cluster(follow, three, hosts, tmp_path):
    said = follow(start_hello(three, tmp_path))
    assert has_lines(said, r"n2 +Ready,draining +0\b.*"), said
    wait_for_counts(hosts, "hello", {"n1": 1, "n2": 1, "n3": 1})


def test_from_slurm(follow, one):
    said = follow(one)
    assert has_lines(
        said, "all seeds are done", "seed 2 is done", r"sweep +Succeeded .* 4/4 .*", r"\(nobody\) .*"
    ), said


@pytest.fixture
def two_gpus(hosts):
    server = hosts.serve("n1", "--capacity", "gpu=2")
    server.wait_for_nodes(1)
    return server


def test_gpu_lab(follow, two_gpus):
    said = follow(two_gpus)
    assert has_lines(said, r"1 .*train-c .*alice .*", "bob has a GPU", "alice .*", "bob .*"), said
    assert re.search("Seized .*job-train-[ab]", two_gpus.run("events", "-n", "vision").stdout)
    assert [job["status"].get("failed", 0) for job in two_gpus.get("jobs", "-n", "vision")] == [0, 0, 0]


def test_urgent_work_in_a_gpu_lab(two_gpus, tmp_path):
    server = two_gpus
    section = (DOCS / "guides/gpu-lab.md").read_text().split("\n## Let urgent work go first")[1]
    said = run_script(server, blocks(section, "sh")[0], tmp_path)
    assert has_lines(said, "train-c +Queued .*", "urgent work on GPU [01]", ".* Seized .*job-train-[ab].*"), said

    def phases():
        return {name_of(job): job["status"]["phase"] for job in server.get("jobs")}

    wait_for(lambda: phases() == {"train-a": "Running", "train-b": "Running", "train-c": "Queued"}, "the victim to run")
    assert [job["status"].get("failed", 0) for job in server.get("jobs")] == [0, 0, 0]


def test_deploying(follow, hello):
    said = follow(hello)
    assert has_lines(said, r"\+ .*Howdy", ".*1 updated.*It waits for: drover rollout promote hello .*", "Howdy"), said
    status = hello.get("workload", "hello")["status"]
    assert (status["ready"], status["updated"]) == (2, 2)


def test_routing(follow, hello, tmp_path):
    assert has_lines(follow(hello), "Hello")
    assert run_script(hello, "curl -so /dev/null -w '%{http_code}' -H 'Host: other' localhost", tmp_path) == "404"


def test_autoscaling(follow, hello, hosts):
    assert "Last decision" in follow(hello)
    wait_until_settled(hello, "hello", 3)
    assert hosts.counts("hello") == {"n1": 3}


def test_jobs(follow, one):
    said = follow(one)
    assert has_lines(said, "Hello"), said
    assert sorted(re.findall(r"encoded part (\d)", said)) == ["0", "1", "2", "3"]


def test_interactive_work(follow, one):
    assert follow(one) == "training in /workspace with train.sh\n"


def test_debugging(follow, hello, tmp_path):
    said = follow(hello)
    assert has_lines(said, ".*2 ready.*", "Hello", "a one-off sees Hello"), said
    assert (tmp_path / "index.html").read_text() == "Hello\n"


def test_keeping_data(follow, one, tmp_path):
    said = follow(one)
    assert has_lines(said, "Remember me", "notes +n1 .*"), said
    with tarfile.open(tmp_path / "notes.tar") as archive:
        assert only([archive.extractfile(file).read() for file in archive if file.isfile()]) == b"Remember me\n"


def test_teams(follow, island, tmp_path):
    said = follow(island)
    assert has_lines(said, "User: +alice", "Runs as: +1001:1001", "shop +.*"), said
    island.environment["DROVER_TOKEN"] = (tmp_path / "shop.token").read_text().strip()
    island.run("secret", "set", "db", "user=app")
    island.run("delete", "quota", "shop", code=1)
    island.run("get", "secrets", "--namespace", "default", code=1)


def test_sign_in(follow, island):
    assert has_lines(follow(island), "identityprovider/default created", r"drover login 127.0.0.1:7460 --pin \w{32}")


def test_audit(follow, simulated):
    said = follow(simulated)
    lines = [rf"\S+Z +\(socket\) +{verb} +default +secret/api-key +ok" for verb in ("create", "delete")]
    assert has_lines(said, *lines), said


def test_network_policies(follow, hello):
    said = follow(hello)
    assert has_lines(said, "hello +app=hello +Ingress .*", "allowed", "blocked"), said


def test_catalog(follow, island):
    said = follow(island)
    assert has_lines(said, "starter/gitea .*", "git +.*git.example.com.*"), said
    assert names(island.get("workloads")) == {"git", "git-postgres", "git-redis"}


def test_catalog_entries(follow, island):
    assert has_lines(follow(island), "wiki 1.0.0 is good")
    assert names(island.get("workloads")) == {"wiki", "wiki-postgres"}
    variables = only(island.get("workload", "wiki")["spec"]["template"]["containers"])["env"]
    assert {"name": "TITLE", "value": "Handbook"} in variables
    assert "POSTGRES_URL" in [variable["name"] for variable in variables]


def test_monitoring(follow):
    with Host() as host, Drover(flags=["--listen", "127.0.0.1:7443"], host=host) as server:
        assert has_lines(follow(server), "drover_leader 1")


def test_backups(follow, one):
    said = follow(one)
    assert has_lines(
        said, "volume/notes in default is backed up to main, as .*", "notes: restored on n1", "Remember me"
    ), said


def test_a_backup_in_a_file(hello, hosts, tmp_path):
    before = hello.get("workload", "hello")["metadata"]["uid"]
    section = (DOCS / "guides/backups.md").read_text().split("\n## Save the state in a file")[1]
    assert has_lines(run_script(hello, blocks(section, "sh")[0], tmp_path), "workload/hello deleted")
    assert hello.get("workload", "hello")["metadata"]["uid"] == before
    wait_for_counts(hosts, "hello", {"n1": 2})


def test_moving_data(follow, three):
    said = follow(three)
    assert has_lines(said, "notes: moved to n3", "Remember me", "volume/notes keeps a standby copy.*"), said
    wait_for(lambda: "s on n2" in three.run("get", "volumes").stdout, "the standby copy", every=0.2)


def test_several_servers(one, hosts, tmp_path):
    on_first, on_second, listing = blocks((DOCS / "guides/several-servers.md").read_text(), "sh")[:3]
    token = run_script(one, on_first, tmp_path).strip()
    words = on_second.replace("10.0.0.1:7443", hosts.address("n1")).replace("TOKEN", token).split()
    assert words[:2] == ["drover", "server"]
    hosts.serve("n2", *words[2:])
    wait_for(
        lambda: has_lines(run_script(one, listing, tmp_path), "n1 .*Voter.*", "n2 +Ready.*Learner.*"),
        "two servers",
        every=0.2,
    )


def test_from_git(follow, one):
    said = follow(one)
    assert has_lines(
        said, r"stack/site is at \w+: Say hello", r"stack/site is at \w+: Say goodbye", r"site +Synced .*"
    ), said
    assert one.run("exec", "site-web", "--", "wget", "-qO-", "localhost").stdout == "Goodbye\n"


def test_notifications(follow, one):
    with Receiver(one.host) as chat:
        one.environment["SLACK_URL"] = chat.url
        follow(one)
        assert "notifier/ops" in only(chat.messages)["text"]
