"""`node add` and `node upgrade`, against a real sshd, sudo, apt and systemd on each host."""

import contextlib
import hashlib
import json
import os
import pty
import select
import subprocess

import pytest

from helpers import IMAGE, WAIT, ids, namespace, shell, web_container, workload
from lab.drover import BINARY, Drover
from lab.machine import MachineEngine
from lab.network import Host, Switch
from lab.ssh import SUDO_PASSWORD, SshAccess

PROGRAM = "/usr/local/bin/drover"
# Takes conntrack off the machine, and leaves apt one source: a folder with it, and with a package that it recommends.
WITHOUT_CONNTRACK = """
    mkdir -p /srv/packages /run/made/DEBIAN /run/made/usr/sbin; cd /srv/packages
    pack() {
        printf '%s\\n' "Package: $1" 'Version: 9' 'Architecture: all' 'Maintainer: lab' 'Description: for a test' \
            'Recommends: unwanted' >/run/made/DEBIAN/control
        dpkg-deb --build /run/made .
    }
    pack unwanted; cp /usr/sbin/conntrack /run/made/usr/sbin; pack conntrack; dpkg-scanpackages . >Packages
    dpkg --no-triggers --remove conntrack; rm -rf /etc/apt/sources.list.d/* /usr/share/man
    echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list"""


class Hosts:
    """A server that is no node, and three hosts with an engine and an sshd."""

    def __init__(self, cleanup, folder):
        self.folder, self.ssh = folder, SshAccess(folder)
        switch = cleanup.enter_context(Switch())
        host, *others = (cleanup.enter_context(Host(switch)) for _ in range(4))
        self.engines = {name: cleanup.enter_context(MachineEngine(one, [folder])) for name, one in zip("abc", others)}
        self.machines = {name: engine.machine for name, engine in self.engines.items()}
        for engine in self.engines.values():
            engine.import_busybox(IMAGE)
            self.ssh.serve(engine.machine)
        self.server = cleanup.enter_context(Drover(None, ["--listen", f"{host.address}:7443"], host))

    def address(self, name, user="root"):
        return f"{user}@{self.engines[name].host.address}"

    def adding(self, name, user="root"):
        """The engine has other mounts than the machine, and must find the node's files at the same path."""
        node = ["--name", name, "--docker", self.engines[name].url, "--data", str(self.folder / name)]
        return ["node", "add", self.address(name, user), "--ssh-config", str(self.ssh.config), "--timeout=3m", *node]

    def upgrade(self, *words, code=0):
        done = self.server.run("node", "upgrade", "--ssh-config", str(self.ssh.config), *map(str, words), code=code)
        return done.stdout + done.stderr

    def agent(self, name):
        return self.machines[name]("systemctl", "show", "--value", "-p", "MainPID", "drover-agent").strip()

    def builds(self):
        """The hash of what each agent runs, which must be the installed program, with nothing left beside it."""
        found = ""
        for name, machine in self.machines.items():
            machine("cmp", PROGRAM, f"/proc/{self.agent(name)}/exe")
            assert ".drover" not in machine("ls", "-A", "/usr/local/bin")
            found += machine("sha256sum", PROGRAM)[:8]
        return [found[:8], found[8:16], found[16:]]

    def containers(self):
        return {
            (listed, engine.inspect(listed)["State"]["StartedAt"])
            for engine in self.engines.values()
            for listed in ids(engine.containers())
        }


@pytest.fixture
def hosts(tmp_path):
    with contextlib.ExitStack() as cleanup:
        yield Hosts(cleanup, tmp_path)


def on_terminal(server, words, answers):
    """Types each answer once its question shows. Gives the exit code and all that was shown."""
    terminal, its_end = pty.openpty()
    command = server.inside("setsid", "--ctty", "--wait", str(BINARY), *words)
    shown, waiting = "", list(answers.items())
    with subprocess.Popen(command, stdin=its_end, stdout=its_end, stderr=its_end, env=server.environment) as process:
        os.close(its_end)
        with contextlib.suppress(OSError):
            while select.select([terminal], [], [], 240)[0]:
                shown += os.read(terminal, 4096).decode()
                if waiting and waiting[0][0] in shown:
                    os.write(terminal, waiting.pop(0)[1].encode() + b"\n")
        os.close(terminal)
    return process.returncode, shown


def add_three_hosts(hosts):
    server, (a, b, c) = hosts.server, hosts.machines.values()
    for machine in (a, b):
        machine("sh", "-ec", WITHOUT_CONNTRACK)
    said = server.run(*hosts.adding("a"), code=1).stderr
    assert "it lacks conntrack; add --yes" in said and "Nothing was changed there" in said
    assert "drover" not in a("ls", "-A", "/usr/local/bin", "/etc") and server.get("nodes") == []

    assert "node/a is ready for traffic" in server.run(*hosts.adding("a"), "--yes", "--label", "disk=ssd").stdout
    assert hosts.ssh.logins(a) == 2 and a("systemctl", "is-enabled", "drover-agent") == "enabled\n"
    a("conntrack", "--version")
    a("dpkg", "--status", "unwanted", code=1)
    agent = hosts.agent("a")
    again = server.run(*hosts.adding("a")[:5]).stdout
    assert "it is the node a already" in again and "copying" not in again and hosts.agent("a") == agent
    server.run(*hosts.adding("a")[:5], "--group", "edge")
    flags = a("cat", "/etc/drover/agent.flags")
    assert "--label=disk=ssd" in flags and "--group=edge" in flags and hosts.agent("a") != agent

    assert "run this on a terminal" in server.run(*hosts.adding("b", "asked"), code=1).stderr
    code, shown = on_terminal(server, hosts.adding("b", "asked"), {"Password for": SUDO_PASSWORD, "Install?": "y"})
    assert code == 0 and "node/b is ready for traffic" in shown and SUDO_PASSWORD not in shown, shown
    commands = b("cat", "/run/sudo.log")
    assert "--token=-" in commands and "drv1." not in commands + shown + b("cat", "/etc/drover/agent.flags")

    # Its uname says what that of another architecture would.
    c("sh", "-ec", "rm /usr/bin/uname; printf '#!/bin/sh\n[ $1 = -m ] && echo riscv64 || echo Linux' >/usr/bin/uname")
    c("chmod", "+x", "/usr/bin/uname")
    said = server.run(*hosts.adding("c", "trusted"), code=1).stderr
    assert "it is riscv64" in said and "--binary" in said and "Nothing was changed there" in said
    c("ln", "-sf", "/bin/busybox", "/usr/bin/uname")
    said = server.run(*hosts.adding("c", "trusted"), "--servers", "127.0.0.1:1", code=1).stderr
    assert "cannot join" in said and f"Left there: {PROGRAM}" in said
    server.run(*hosts.adding("c", "trusted"))
    assert server.get("tokens") == []

    with Drover(None, ["--listen", f"{server.host.address}:7450"], server.host) as other:
        assert "it is a node of another cluster" in other.run(*hosts.adding("c"), code=1).stderr


def hinder_new_program(machine, hindrance, relief="true"):
    """Makes the unit run one command before any other program than today's, and another before today's."""
    script = f"if cmp -s {PROGRAM} /run/today; then {relief}; else {hindrance}; fi"
    folder = "/run/systemd/system/drover-agent.service.d"
    write = f'mkdir -p {folder}; cp {PROGRAM} /run/today; echo "$0" >{folder}/lab.conf; systemctl daemon-reload'
    machine("sh", "-ec", write, f"[Service]\nExecStartPre=/bin/sh -c '{script}'")


def test_hosts_are_added_and_their_agents_upgraded_with_no_container_restarted(hosts, tmp_path):
    add_three_hosts(hosts)
    server, (_, b, c) = hosts.server, hosts.machines.values()
    server.apply(workload(containers=[web_container()], per="node", onNodeLoss={"action": "wait"}), flags=WAIT)
    replicas = server.get("replicas")
    for replica in replicas[1:]:
        shell(server, replicas[0]["metadata"]["name"], f"timeout 60 nc {replica['spec']['address']} 8080 </dev/null")
    running = hosts.containers()

    newer = tmp_path / "newer"
    newer.write_bytes(BINARY.read_bytes() + b"another build")
    old, new = (hashlib.sha256(path.read_bytes()).hexdigest()[:8] for path in (BINARY, newer))
    server.run("patch", "node", "c", "-p", '{"metadata":{"annotations":{"drover.dev/ssh":null}}}')
    assert "drover node upgrade c=USER@HOST" in hosts.upgrade("--binary", newer, code=2)
    server.run("patch", "node", "c", "-p", '{"metadata":{"annotations":{"drover.dev/ssh":"-oProxyCommand=false"}}}')
    assert "is not USER@HOST" in hosts.upgrade("--binary", newer, code=2)
    assert 'it is the node "b", and not c' in hosts.upgrade(f"c={hosts.address('b')}", "--binary", newer, code=1)
    assert "node/b is up to date" in hosts.upgrade(f"b={hosts.address('b')}", f"c={hosts.address('c')}")

    # On b the new agent does not start.
    hinder_new_program(b, "false")
    said = hosts.upgrade("--binary", newer, "--parallel=1", "--timeout=3m", code=1)
    assert "node/a upgraded" in said and "cannot start the new agent" in said and "Not upgraded: b, c." in said
    assert hosts.builds() == [new, old, old]

    # On c it starts, and cannot reach the server.
    hinder_new_program(c, "ip rule add ipproto tcp dport 7443 prohibit", "ip rule del prohibit || true")
    said = hosts.upgrade("c", "--binary", newer, "--timeout=2s", code=1)
    assert "the node c is not connected" in said and "its old program, whose agent runs again" in said
    assert hosts.builds() == [new, old, old]

    for machine in (b, c):
        hinder_new_program(machine, "true")
    server.run(*hosts.adding("c"))
    server.wait_for_nodes(3)
    newer.write_bytes(BINARY.read_bytes() + b"a third build")
    assert hosts.upgrade("--binary", newer, "--timeout=3m").count("upgraded to") == 3
    assert hosts.builds() == [hashlib.sha256(newer.read_bytes()).hexdigest()[:8]] * 3
    assert hosts.containers() == running


def test_bad_input_is_refused_before_ssh_runs(island, tmp_path):
    def refusal(*words, code=2):
        return island.run("node", *words, code=code).stderr

    for address in ("root@-oProxyCommand=x", "a b", "root@$(id)", "host;id", "@host", "ssh://host/path"):
        assert "is not USER@HOST" in refusal("add", address)
    assert "write ssh://root@host:2222" in refusal("add", "root@host:2222")
    assert "KEY=VALUE" in refusal("add", "host", "--label", "ssd")
    assert "whole path" in refusal("add", "host", "--data", "here")
    assert "is not a Linux program" in refusal("add", "host", "--binary", __file__)
    assert 'there is no node "n9"' in refusal("upgrade", "n9", code=1)
    said = refusal("add", "ssh://root@127.0.0.1:1", "--ssh-config", "/dev/null", code=1)
    assert "Connection refused" in said and "cannot log in" in said and "Nothing was changed there" in said
    island.apply(namespace("lab"))
    island.environment.update(DROVER_HOST="127.0.0.1:7460", DROVER_TOKEN=island.token("project", "-n", "lab"))
    assert "only an admin" in refusal("add", "host", code=1)


@pytest.mark.parametrize("manager, package", [("dnf", "iproute"), ("zypper", "iproute2")])
def test_doctor_names_the_packages_of_the_hosts_own_manager(island, tmp_path, manager, package):
    (tmp_path / manager).symlink_to("/bin/false")
    doctor = [str(BINARY), "doctor", "-ojson", f"--docker=unix://{tmp_path}/none", f"--data={tmp_path}"]
    done = subprocess.run(
        island.inside("env", f"PATH={tmp_path}", *doctor), env=island.environment, capture_output=True
    )
    report = json.loads(done.stdout)
    remedies = {check["package"]: check["remedy"] for check in report["checks"] if "package" in check}
    assert report["packageManager"] == manager and "conntrack-tools" in remedies
    assert remedies[package] == f"{manager} install {package}"
