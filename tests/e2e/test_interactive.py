"""`run -it`, `attach` and `--forward`, as a user with a token on a machine that is no node."""

import os
import signal
import socket

import pytest

from helpers import IMAGE, on_both_runtimes, only
from lab.terminal import Terminal
from lab.waiting import wait_for

pytestmark = on_both_runtimes

DETACH = "\x10\x11"
PROMPT = r"[#$] "
NOTEBOOK = "echo notebook >/tmp/index.html; httpd -p 127.0.0.1:8888 -h /tmp; echo listening"


@pytest.fixture
def server(fleet):
    server = fleet.serve("n1")
    server.wait_for_nodes(1)
    server.run("create", "namespace", "vision")
    return server


def sign_in(fleet, server, name, uid):
    token = server.run("user", "add", name, "--namespace", "vision", "--uid", str(uid)).stdout.strip()
    return fleet.client("n4", token)


@pytest.fixture
def user(fleet, server):
    return sign_in(fleet, server, "first", 1501)


def phase(user, name):
    return user.get("job", name)["status"]["phase"]


def page(host, port):
    with host.call(lambda: socket.create_connection(("127.0.0.1", port), timeout=60)) as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return connection.makefile("rb").read().split(b"\r\n\r\n")[-1]


def test_it_queues_says_why_and_then_gives_a_terminal(server, user):
    whole_node = ["--cpus", only(server.get("nodes"))["status"]["capacity"]["cpu"]]
    user.run("run", "-d", "--name", "ahead", *whole_node, IMAGE, "sh", "-c", 'trap "exit 0" TERM; sleep 999 & wait')
    wait_for(lambda: phase(user, "ahead") == "Running", "the node to be full")

    with Terminal(user, "run", "-it", "--name", "impatient", *whole_node, IMAGE, "sh") as terminal:
        terminal.expect("in the queue.*CPU free")
        terminal.type("\x03")
        terminal.expect("job/impatient was cancelled")
        assert terminal.exit_code() == 130
    assert phase(user, "impatient") == "Cancelled"

    with Terminal(user, "run", "-it", "--name", "dev", *whole_node, IMAGE, "sh", rows=31, columns=97) as terminal:
        terminal.expect("number 1 in the queue")
        user.run("cancel", "ahead")
        terminal.expect("Ctrl-P Ctrl-Q")
        terminal.expect(PROMPT)
        terminal.type("stty size; id -u\r")
        terminal.expect(r"31 97\s+1501")
        terminal.type('until [ "$(stty size)" = "40 120" ]; do sleep 0.05; done; echo re""sized\r')
        terminal.resize(40, 120)
        terminal.expect("resized")

        # Now Ctrl-C is the shell's.
        terminal.type("""sh -c 'echo sl""eeping; exec sleep 999'\r""")
        terminal.expect("sleeping")
        terminal.type("\x03")
        terminal.expect(PROMPT)
        terminal.type("exit 7\r")
        assert terminal.exit_code() == 7


def test_a_terminal_is_left_and_joined_again_also_after_a_restart_of_the_server(fleet, server, user):
    with Terminal(user, "run", "-it", "--name", "dev", IMAGE, "sh") as terminal:
        terminal.expect(PROMPT)
        terminal.type("kept=42; echo before-$kept\r")
        terminal.expect("before-42")
        terminal.type(DETACH)
        terminal.expect("join it again with: drover attach dev")
        assert terminal.exit_code() == 0

    with Terminal(user, "attach", "dev", "--detach-keys", "ctrl-a,d") as terminal:
        terminal.expect("before-42")
        terminal.type("echo second-$kept\r")
        terminal.expect("second-42")
        terminal.type("\x01d")
        assert terminal.exit_code() == 0

    for how in (signal.SIGHUP, signal.SIGKILL):
        with Terminal(user, "attach", "job/dev") as terminal:
            terminal.expect("second-42")
            terminal.process.send_signal(how)
            terminal.process.wait()

    with Terminal(sign_in(fleet, server, "second", 1502), "attach", "dev") as terminal:
        assert terminal.exit_code() == 1
        assert "first" in terminal.screen() and "before-42" not in terminal.screen()

    with Terminal(user, "attach", "dev") as terminal:
        terminal.expect("second-42")
        server.stop(signal.SIGKILL)
        terminal.expect("join it again with: drover attach dev")
        assert terminal.exit_code() == 1
    server.start()

    with Terminal(user, "attach", "dev") as terminal:
        terminal.expect("Joined job/dev")
        terminal.type("echo third-$kept; exit 9\r")
        terminal.expect("third-42")
        assert terminal.exit_code() == 9
    assert only(user.get("replicas"))["status"]["containers"][0]["restarts"] == 0
    assert "has failed" in user.run("attach", "dev", code=9).stderr


def test_a_terminal_on_another_node_outlasts_its_agent_and_the_server(fleet, server, user):
    agent = fleet.join("n2")
    user.run("run", "-dit", "--name", "dev", "--constraint", "node==n2", IMAGE, "sh")
    for count, daemon in enumerate([agent, server, None], 1):
        with Terminal(user, "attach", "dev") as terminal:
            terminal.expect("Joined")
            terminal.type("echo visit-$((visits += 1))\r")
            terminal.expect(f"visit-{count}")
            if daemon:
                daemon.stop(signal.SIGKILL)
                assert terminal.exit_code() == 1
                daemon.start()


def test_no_output_is_lost_and_a_client_that_reads_nothing_stalls_no_job(user):
    with Terminal(user, "run", "-it", "--rm", IMAGE, "sh", "-c", "printf quick; exit 3") as terminal:
        terminal.expect("quick")
        assert terminal.exit_code() == 3
    wait_for(lambda: not user.get("jobs"), "--rm to delete it")

    with Terminal(user, "run", "-it", "--name", "loud", IMAGE, "sh") as terminal:
        terminal.expect(PROMPT)
        terminal.type('seq 100001 400000 | tr "\\n" ,; echo do""ne\r')
        terminal.expect("done")
        assert ",".join(map(str, range(100001, 400001))) in terminal.screen()

        terminal.type('echo fl""ood; sleep 1; head -c 15000000 /dev/zero | tr "\\0" x; exit\r')
        terminal.expect("flood")
        terminal.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: phase(user, "loud") == "Succeeded", "the Job to end without its client")


def test_the_terminal_follows_a_retry_on_the_uploaded_files(user, tmp_path):
    (tmp_path / "note").write_text("uploaded")
    with Terminal(user, "run", "-it", "--retries", "1", "--upload", str(tmp_path), IMAGE, "sh") as terminal:
        for restarts, code in enumerate([1, 0]):
            terminal.expect("Joined")
            terminal.expect(PROMPT)
            terminal.type(f"echo $(cat note)-$DROVER_RESTART_COUNT; rm note; exit {code}\r")
            terminal.expect(f"uploaded-{restarts}")
        assert terminal.exit_code() == 0


def test_a_pipe_reaches_the_command_to_its_end(user):
    data = os.urandom(300_000) + DETACH.encode()
    assert user.run("run", "-i", IMAGE, "wc", "-c", stdin=data).stdout.strip() == str(len(data))


def test_forward_brings_a_port_of_the_jobs_own_loopback_to_this_machines(user):
    host = user.host
    script = f"{NOTEBOOK}; exec sh"
    with Terminal(user, "run", "-it", "--name", "nb", "--forward", "8888", IMAGE, "sh", "-c", script) as terminal:
        terminal.expect("listening")
        assert page(host, 8888) == b"notebook\n"
        assert host.call(lambda: socket.socket().connect_ex((host.address, 8888))) != 0

        said = user.run("run", "--forward", "8888", IMAGE, "true", code=2).stderr
        assert "port 8888" in said and "in use" in said and "LOCAL:8888" in said
        assert only(user.get("jobs"))["metadata"]["name"] == "nb"
        terminal.type(DETACH)
        assert terminal.exit_code() == 0

    with Terminal(user, "attach", "nb", "--forward", "8888", "--forward", ":8888") as terminal:
        any_free = int(terminal.expect(r"(?s)8888 -> 8888.*127.0.0.1:(\d+) -> 8888")[1])
        terminal.expect("Joined")
        assert page(host, 8888) == page(host, any_free) == b"notebook\n"

    with user.running("run", "--forward", "9000:8888", IMAGE, "sh", "-c", f"{NOTEBOOK}; sleep 999") as plain:
        plain.wait_for("listening")
        assert page(host, 9000) == b"notebook\n"


@pytest.mark.parametrize(
    "words, said",
    [
        (["run", "-it", "--array", "0-3", IMAGE], "for a Job of one replica"),
        (["run", "-it", "--nodes", "2", IMAGE], "for a Job of one replica"),
        (["run", "-it", "--detach-keys", "ctrl-1", IMAGE], '"ctrl-1" is not a key'),
        (["run", "--forward", "70000", IMAGE], "is not PORT, LOCAL:PORT or :PORT"),
        (["run", "--forward", "0.0.0.0:80:80", IMAGE], "is not PORT, LOCAL:PORT or :PORT"),
        (["run", "-d", "--forward", "8888", IMAGE], "excludes"),
        (["attach", "workload/web"], "is not a Job"),
    ],
)
def test_bad_input_queues_nothing(island, words, said):
    assert said in island.run(*words, code=2).stderr
    assert not island.get("jobs")
