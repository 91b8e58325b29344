import fcntl
import os
import pty
import signal
import struct
import subprocess
import termios

from helpers import WAIT, container, name_of, names, on_both_runtimes, only, shell, touch_done, workload
from lab.drover import BINARY
from lab.waiting import wait_for

pytestmark = on_both_runtimes


def test_logs_print_both_streams_and_follow_until_the_container_exits(drover):
    drover.apply(workload(containers=[container(script="echo one; sleep 0.1; echo two >&2")]), flags=WAIT)
    wait_for(lambda: drover.run("logs", "web").stdout == "one\ntwo\n", "both lines")
    assert drover.run("logs", "web", "--tail", "1").stdout == "two\n"

    replica = name_of(only(drover.get("replicas")))
    with subprocess.Popen(
        [BINARY, "logs", "-f", f"replica/{replica}"], env=drover.environment, stdout=subprocess.PIPE
    ) as follower:
        assert [follower.stdout.readline() for _ in range(2)] == [b"one\n", b"two\n"]
        shell(drover, "web", "echo three >/proc/1/fd/1")
        assert follower.stdout.readline() == b"three\n"
        drover.run("delete", "workload", "web")
        assert follower.wait() == 0


def test_logs_of_a_workload_name_each_replica(drover):
    drover.apply(workload(containers=[container(script="hostname", tty=True)], replicas=2), flags=WAIT)
    expected = {f"[{name}] {name}" for name in names(drover.get("replicas"))}
    wait_for(lambda: set(drover.run("logs", "web").stdout.splitlines()) == expected, "a line from each")
    assert 'has no container "side"; it has main' in drover.run("logs", "web", "-c", "side", code=1).stderr


def test_a_restarted_agent_reaches_a_container_that_it_has_not_looked_at(drover):
    script = 'trap "echo asked" TERM; echo begun; until [ -e /tmp/done ]; do sleep 0.1; done'
    slow = [container(command=["sh", "-c", script], docker={"StopTimeout": 600})]
    drover.apply(workload(containers=slow), flags=WAIT)
    replica = name_of(only(drover.get("replicas")))
    wait_for(lambda: "begun" in drover.run("logs", replica).stdout, "its trap")
    drover.apply(workload(containers=slow, replicas=0))
    wait_for(lambda: "asked" in drover.run("logs", replica).stdout, "its SIGTERM")
    drover.stop(signal.SIGKILL)
    drover.start()

    assert drover.run("logs", replica).stdout.startswith("begun\nasked\n")
    assert shell(drover, replica, "echo inside") == "inside\n"
    touch_done(drover.engine, f"default_{replica}_main")
    wait_for(lambda: drover.get("replicas") == [], "it to go")


def test_exec_keeps_words_streams_and_the_exit_code_apart(drover):
    drover.apply(workload(), flags=WAIT)
    words = ["a b", "", "[x,y]", "--help", "&=%20+é", "--"]
    assert drover.run("exec", "web", "--", "printf", "%s|", *words).stdout == "|".join(words) + "|"
    done = drover.run("exec", "web", "--", "sh", "-c", "echo out; echo err >&2; exit 42", code=42)
    assert (done.stdout, done.stderr) == ("out\n", "err\n")
    missing = drover.attempt("exec", "web", "--", "no-such-program")
    # The code is the runtime's own: 126 from older engines, and otherwise 127.
    assert "not found in $PATH" in missing.stdout and missing.returncode in (126, 127)


def test_exec_passes_much_binary_input_through_and_its_end(drover):
    drover.apply(workload(), flags=WAIT)
    data = os.urandom(20 << 20)
    assert drover.run("exec", "-i", "web", "--", "cat", stdin=data).stdout.encode(errors="surrogateescape") == data
    assert drover.run("exec", "-i", "web", "--", "echo", "unread", stdin=data).stdout == "unread\n"


def test_a_reader_that_has_stalled_holds_up_nothing_else(drover):
    drover.apply(workload(), flags=WAIT)
    with subprocess.Popen(
        [BINARY, "exec", "web", "--", "yes"], env=drover.environment, stdout=subprocess.PIPE
    ) as flood:
        assert flood.stdout.readline() == b"y\n"
        drover.run("scale", "web", "--to", "2", "--wait")
        assert shell(drover, "web", "echo free") == "free\n"
        flood.kill()


def test_exec_with_a_terminal_follows_its_size_and_puts_it_back(drover):
    drover.apply(workload(), flags=WAIT)
    ours, theirs = pty.openpty()
    mode = termios.tcgetattr(theirs)
    seen = b""

    def resize(rows, columns):
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def expect(text):
        nonlocal seen
        while text not in seen:
            seen += os.read(ours, 4096)

    resize(30, 100)
    script = """for size in "30 100" "40 120"; do
        until [ "$(stty size)" = "$size" ]; do sleep 0.1; done; echo "size $size"
    done; read word; exit $word"""
    session = subprocess.Popen(
        ["setsid", "--ctty", "--wait", BINARY, "exec", "-it", "web", "--", "timeout", "60", "sh", "-c", script],
        env=drover.environment,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    expect(b"size 30 100")
    assert termios.tcgetattr(ours) != mode
    resize(40, 120)
    expect(b"size 40 120")
    os.write(ours, b"5\r")
    assert session.wait() == 5
    assert termios.tcgetattr(ours) == mode
