"""The README, the tutorial and the guides, word for word, on three Debian 13 servers that have nothing installed.

The tests build on each other, in order. The guests have no registry, so busybox is loaded under the images' names.
"""

import contextlib
import re
import shlex

import pytest

from image_archives import saved_image
from installing import BUILD, README_IMAGE, make_packages
from lab import ROOT
from lab.guest import CleanGuest
from lab.network import Host, Switch
from pages import DOCS, blocks, has_lines, opening_script
from receiver import Receiver
from test_guest import eventually, get

TUTORIAL = dict(zip(["install", "run", "change", "tools", "add"], blocks((DOCS / "tutorial.md").read_text(), "sh")))
# These pull PostgreSQL and Gitea. `./dev test starter` runs the catalog's entries.
NEED_A_REGISTRY = {"catalog", "catalog-entries"}
START_FROM_HELLO = {"autoscaling", "debugging", "deploying", "network-policies", "routing", "running-a-cluster"}
WHAT_GUIDES_PRINT = {
    "audit": [r"\S+Z +\(socket\) +delete +default +secret/api-key +ok"],
    "autoscaling": ["Last decision.*"],
    "backups": ["notes: restored on n.", "Remember me"],
    "debugging": [".*2 ready.*", "Hello", "a one-off sees Hello"],
    "deploying": [r"\+ .*Howdy", "Howdy"],
    "from-compose": ["Hello", "shop +.*"],
    "from-git": [r"stack/site is at \w+: Say goodbye", "site +Synced .*"],
    "from-kubernetes": ["Hello", "web +2/2 .*"],
    "from-slurm": ["all seeds are done", "seed 2 is done", "sweep +Succeeded .* 4/4 .*"],
    "from-swarm": ["Hello", "shop-monitor.*", "shop-monitor.*", "shop-monitor.*"],
    "interactive-work": ["training in /workspace with train.sh"],
    "jobs": ["Hello", ".*encoded part 3"],
    "keeping-data": ["Remember me", "notes +n. .*"],
    "monitoring": ["drover_leader 1"],
    "moving-data": ["notes: moved to n3", "Remember me"],
    "network-policies": ["allowed", "blocked"],
    "routing": ["Hello"],
    "running-a-cluster": [r"n2 +Ready,draining +0\b.*"],
    "sign-in": [r"drover login 10.0.0.1:7443 --pin \w{32}"],
    "teams": ["User: +alice", "Runs as: +1001:1001", "shop +.*"],
}


def type_in(guest, script, folder="/root"):
    """Runs it in root's login shell, and gives all that a terminal would show."""
    said = guest("runuser", "-l", "root", "-c", f"mkdir -p {folder}; cd {folder}; bash -euc {shlex.quote(script)} 2>&1")
    print(script, said, sep="\n")
    return said


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    files = [make_packages(BUILD, folder)["deb"], folder / "busybox.tar", folder / "web.tar", folder / "latest.tar"]
    files[1].write_bytes(saved_image("busybox:1.37"))
    serves_a_page = ["sh", "-c", "trap exit TERM; hostname >/tmp/index.html; httpd -f -h /tmp & wait"]
    files[2].write_bytes(saved_image(README_IMAGE, Cmd=serves_a_page))
    files[3].write_bytes(saved_image("busybox:latest"))
    with Switch() as switch, contextlib.ExitStack() as stack:
        guests = [stack.enter_context(CleanGuest(switch, files)) for _ in range(3)]
        for guest in guests:
            type_in(guest, "mkdir -p build/package; mv *.deb build/package")
            guest("sh", "-c", "echo 'APT::Get::Assume-Yes true;' >/etc/apt/apt.conf.d/enter")
        yield guests


@pytest.fixture
def n1(hosts):
    return hosts[0]


@pytest.fixture
def follow(n1, request):
    """Runs a guide's opening commands in a new folder, and afterwards removes what they have made."""
    folder = "/root/" + re.sub(r"\W+", "-", request.node.name)

    def run(guide, before=""):
        if guide in START_FROM_HELLO:
            type_in(n1, TUTORIAL["run"], folder)
        return type_in(n1, before + opening_script(guide), folder)

    yield run
    kinds = "syncs stacks autoscalers workloads jobs services networkpolicies backuptargets notifiers users"
    type_in(n1, f"for kind in {kinds}; do drover delete $kind --all; done; drover delete volumes --all --data")


def install(guest):
    # The package was built outside.
    return type_in(guest, TUTORIAL["install"].removeprefix("./dev package native\n"))


def test_the_tutorial_on_one_host(n1):
    said = install(n1)
    assert has_lines(said, "drover-server.service is running.*") and not re.search("^failed", said, re.M), said
    type_in(n1, "for archive in *.tar; do drover image load $archive; done")
    assert has_lines(type_in(n1, TUTORIAL["run"]), "Hello", "hello-.*", "hello-.*")
    assert has_lines(type_in(n1, TUTORIAL["change"]), "Howdy", ".*3 ready.*")
    type_in(n1, "apt-get install docker-cli")
    assert has_lines(type_in(n1, TUTORIAL["tools"]), "a job", ".*hello-.*", ".*https://10.0.0.1:7443/.*")


def test_a_second_host_is_added_over_ssh(hosts):
    n1, n2, _ = hosts
    key = type_in(n1, "ssh-keygen -qN '' -f .ssh/id_ed25519; ssh-keyscan -q 10.0.0.2 >.ssh/known_hosts; cat .ssh/*.pub")
    type_in(n2, "useradd -m admin; echo 'admin ALL=NOPASSWD: ALL' >/etc/sudoers.d/admin; mkdir /home/admin/.ssh")
    type_in(n2, f"echo {shlex.quote(key)} >/home/admin/.ssh/authorized_keys")
    # In a terminal it asks whether to install the packages.
    type_in(n1, f"echo y | script -qec {shlex.quote(TUTORIAL['add'])} /dev/null")

    said = type_in(n1, TUTORIAL["run"], "/root/two-hosts")
    assert has_lines(said, "Hello") and " n1 " in said and " n2 " in said, said
    assert type_in(n1, "curl -sS 10.0.0.2:8080") == "Hello\n"
    assert [node["status"]["network"].get("encrypted") for node in get(n1, "nodes")["items"]] == [True, True]
    type_in(n1, "drover delete -f hello.yaml", "/root/two-hosts")
    assert "dnsmasq[" not in type_in(n1, "journalctl --no-pager -u drover-server")


def test_a_third_host_joins_with_a_token(hosts):
    n1, _, n3 = hosts
    token = type_in(n1, "drover token create --role node 2>/dev/null").strip()
    type_in(n3, f"apt-get install ./build/package/drover_*.deb; drover join 10.0.0.1:7443 --token {token} --install")
    assert "this host is a node" in type_in(n3, "! drover get nodes")
    eventually(lambda: len(re.findall(r"^n\d +Ready ", n1("drover", "get", "nodes"), re.M)) == 3, "three nodes")


def test_the_readme(n1, follow):
    script = next(one for one in blocks((ROOT / "README.md").read_text(), "sh") if one.startswith("cat >web.yaml"))
    lines = [line for line in script.replace("build/drover", "drover").splitlines() if "starter/postgres" not in line]
    compose = re.search(r"^cat >compose.yaml.*?^END\n", opening_script("from-compose"), re.M | re.S)[0]
    said = type_in(n1, compose + "\n".join(lines))
    assert has_lines(said, "hello", "CONTAINER ID.*") and len(re.findall("^web-.* n[123] ", said, re.M)) >= 7, said


@pytest.mark.parametrize("guide", WHAT_GUIDES_PRINT)
def test_a_guide(follow, guide):
    assert has_lines(follow(guide), *WHAT_GUIDES_PRINT[guide])


def test_notifications(n1, follow):
    with Host(n1.switch) as elsewhere:
        elsewhere.ip("address", "add", "10.0.0.9/24", "dev", "eth0")
        with Receiver(elsewhere, "10.0.0.9") as chat:
            follow("notifications", f"SLACK_URL={chat.url}\n")
            assert "notifier/ops" in chat.messages[0]["text"]


def test_nothing_but_the_blocked_job_has_caused_a_warning(n1):
    warnings = [event for event in get(n1, "events")["items"] if event["type"] == "Warning"]
    assert {event["reason"] for event in warnings} == {"Exited", "Failed"}, warnings


def test_gpu_lab(n1, follow):
    type_in(n1, "drover server --install --listen :7443 --capacity gpu=2")
    assert has_lines(follow("gpu-lab"), "1 .*train-c .*alice .*", "bob has a GPU")
    type_in(n1, "drover delete namespaces vision speech --timeout 5m")


def test_several_servers(hosts):
    n1, _, n3 = hosts
    on_first, on_other, listing = blocks((DOCS / "guides/several-servers.md").read_text(), "sh")[:3]
    for guest in (n1, n3):
        type_in(guest, "apt-get install etcd-server etcd-client; systemctl disable --now etcd")
    token = type_in(n1, on_first.strip() + " 2>/dev/null").strip()
    join = on_other.strip().replace("TOKEN", token) + " --install"
    advice = type_in(n3, f"! {join}").rpartition(": ")[2]
    type_in(n3, advice + join)
    eventually(lambda: has_lines(type_in(n1, listing), "n1 .*Voter.*", "n3 +Ready.*Learner.*"), "two servers")


def test_every_guide_is_followed():
    by_name = {name.removeprefix("test_").replace("_", "-") for name in globals()}
    assert {page.stem for page in (DOCS / "guides").glob("*.md")} <= {*WHAT_GUIDES_PRINT, *NEED_A_REGISTRY, *by_name}
