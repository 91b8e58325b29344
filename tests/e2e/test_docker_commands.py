"""The real docker command and docker-py, on a cluster of three real engines."""

import json
import os
import pty
import signal
from pathlib import Path

import docker as docker_py

from helpers import IMAGE, STAY, WAIT, container, env, ids, names, only, start, wait_until_settled, workload
from lab.waiting import wait_for

FAR = env("constraint:node==n3")


def read_until(descriptor, text):
    seen = b""
    while text not in seen:
        seen += os.read(descriptor, 4096)
    return seen


def test_exit_codes_binary_streams_and_both_outputs_come_from_another_node(docker):
    noise = os.urandom(3_000_000)
    done = docker.attempt("run", "--rm", "-i", *FAR, IMAGE, "sh", "-c", "cat; echo aside >&2; exit 42", stdin=noise)
    assert (done.returncode, done.stderr) == (42, b"aside\n")
    assert done.stdout == noise
    start(docker, "--name", "box", *FAR)
    assert docker.attempt("exec", "-i", "box", "cat", stdin=noise).stdout == noise
    assert docker.names("-a") == ["box"]


def test_ctrl_c_reaches_the_container(docker):
    script = 'trap "echo interrupted; exit 9" INT; echo up; sleep 100000 & wait'
    with docker.spawn("run", "--rm", *FAR, IMAGE, "sh", "-c", script) as client:
        assert client.stdout.readline() == b"up\n"
        client.send_signal(signal.SIGINT)
        assert client.stdout.read() == b"interrupted\n"
        assert client.wait() == 9


def test_run_and_exec_have_a_terminal_of_the_right_size(docker):
    start(docker, "--name", "box", *FAR)
    script = 'until [ "$(stty size 2>&1)" = "33 101" ]; do sleep 0.05; done; echo sized; read a; echo "got $a"; exit 5'
    for words in (["run", "--rm", "-it", *FAR, IMAGE], ["exec", "-it", "box"]):
        near, far = pty.openpty()
        pty.tty.tcsetwinsize(far, (33, 101))
        with docker.spawn(*words, "sh", "-c", script, stdin=far, stdout=far, stderr=far) as client:
            read_until(near, b"sized")
            os.write(near, b"typed\r")
            read_until(near, b"got typed")
            assert client.wait() == 5
        os.close(near)
        os.close(far)


def test_every_option_reaches_the_engine_unchanged(fleet, docker):
    options = """--privileged --device /dev/null:/dev/nothing --cap-add NET_ADMIN --cap-drop MKNOD -m 64m --cpus 0.5
        --cpu-shares 77 --shm-size 5m --ulimit nofile=99 --sysctl net.ipv4.ip_forward=1 --add-host a:10.0.0.9 -h box
        --dns 127.0.0.9 -p 8080:80 --expose 99 --restart on-failure:3 --log-opt max-size=1m --stop-signal INT
        --stop-timeout 4 --health-cmd true --tmpfs /run -v /etc:/host:ro --pids-limit 50 --group-add 7 -u 3 -w /tmp
        -e A=1 -e PRIORITY=3 --label odd=has:any/text --security-opt no-new-privileges --oom-score-adj 9""".split()
    plain = fleet.engines["n4"]
    theirs = plain.inspect(plain.docker("create", *options, *STAY))
    made = docker("create", *options, *FAR, *STAY)
    ours = fleet.engines["n3"].inspect(made)
    given = ours["Config"].pop("Labels")
    assert {key: given[key] for key in given if not key.startswith("drover.dev/")} == theirs["Config"].pop("Labels")
    # The docker command itself shuffles the variables of -e.
    assert sorted(ours["Config"].pop("Env")) == sorted(theirs["Config"].pop("Env"))
    assert ours["Config"] == theirs["Config"] and docker.inspect(made)["HostConfig"] == theirs["HostConfig"]
    # The cluster's network stands in for the default one.
    assert ours["HostConfig"] == {**theirs["HostConfig"], "NetworkMode": "0.drover.cluster"}


def test_ps_shows_nodes_live_labels_and_applied_replicas(trio, docker):
    own = start(docker, "--name", "box", "-l", "tier=a", *FAR)
    trio.apply(workload(placement={"nodes": ["n2"]}), flags=WAIT)
    replica = only(list(names(trio.get("replicas", "-l", "app=web"))))
    assert " on n3" in docker("ps", "--filter", "name=box") and " on n2" in docker("ps", "--filter", "label=app=web")
    assert docker.names("--filter", "node=n2") == [f"default_{replica}_main"]
    assert docker("exec", replica, "echo", "in") == "in"

    trio.run("label", "replica/box", "tier=b")
    assert docker.names("--filter", "label=tier=a") == []
    assert docker("ps", "-q", "--no-trunc", "--filter", "label=tier=b") == own
    assert docker("inspect", "-f", "{{.Config.Labels.tier}}", own[:5]) == "b"


def test_stop_kill_and_rm_lower_the_count_but_an_applied_replica_is_replaced(fleet, trio, docker):
    one, two, three = (start(docker, "-l", "app=own", *env("MIN_NUMBER=3", "WAIT_TIME=1h")) for _ in range(3))
    assert fleet.counts("own") == {"n1": 1, "n2": 1, "n3": 1}
    docker("stop", one)
    docker("kill", two)
    wait_until_settled(trio, "own", 1)
    docker("rm", "-f", three)
    wait_until_settled(trio, "own", 0)
    docker("start", one)
    assert fleet.ids() == {one}
    docker("rm", "-f", one, two)
    wait_for(lambda: trio.get("workloads") == [], "the workload to go with its last container")

    trio.apply(workload(), flags=WAIT)
    first = docker("ps", "-q", "--no-trunc")
    docker("rm", "-f", first)
    wait_for(lambda: len(fleet.ids()) == 1 and first not in fleet.ids(), "the replacement")


def test_a_container_follows_its_own_restart_policy_and_outlives_a_server(fleet, trio, docker):
    docker("run", "-d", "--name", "once", *FAR, IMAGE, "true")
    docker("run", "-d", "--name", "thrice", "--restart", "on-failure:2", *FAR, IMAGE, "false")
    state = ["inspect", "-f", "{{.State.Status}} {{.RestartCount}}"]
    wait_for(lambda: docker(*state, "thrice") == "exited 2", "its two restarts")
    kept = start(docker, "--name", "kept", *FAR)
    started = docker.inspect("kept")["State"]["StartedAt"]

    trio.stop(signal.SIGKILL)
    fleet.agents["n3"].stop(signal.SIGKILL)
    trio.start()
    fleet.agents["n3"].start()
    wait_for(lambda: docker.attempt("exec", kept, "true").returncode == 0, "n3 to be back")
    assert docker.inspect("kept")["State"]["StartedAt"] == started
    assert (docker(*state, "once"), docker(*state, "thrice")) == ("exited 0", "exited 2")

    fleet.engines["n3"].remove(kept)
    wait_for(lambda: names(trio.get("replicas")) == {"once", "thrice"}, "the removal to be noticed")


def test_events_logs_and_stats_stream_from_every_node(fleet, docker):
    since = docker("info", "-f", "{{.SystemTime}}")
    form = '{{.Action}} {{.Actor.Attributes.name}} {{index .Actor.Attributes "drover.dev/node"}}'
    with docker.spawn("events", "--since", since, "--filter", "event=start", "--format", form) as events:
        for node in ("n1", "n2", "n3"):
            start(docker, "--name", f"on-{node}", *env(f"constraint:node=={node}"))
        heard = {events.stdout.readline().decode() for _ in range(3)}
        events.terminate()
    assert heard == {f"start on-{node} {node}\n" for node in ("n1", "n2", "n3")}
    assert sorted(docker("stats", "--no-stream", "--format", "{{.Name}}").split()) == ["on-n1", "on-n2", "on-n3"]

    with docker.spawn("logs", "-f", "on-n2") as logs:
        docker("exec", "on-n2", "sh", "-c", "echo later >/proc/1/fd/1")
        assert logs.stdout.readline() == b"later\n"
        docker("stop", "on-n2")
        assert logs.wait() == 0


def test_cp_carries_a_folder_larger_than_any_request_may_be(docker, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/big").write_bytes(os.urandom(1000) * 40_000)
    start(docker, "--name", "box", *FAR)
    docker("cp", tmp_path / "out", "box:/tmp/in")
    docker("cp", "box:/tmp/in", tmp_path / "back")
    assert (tmp_path / "back/big").read_bytes() == (tmp_path / "out/big").read_bytes()


def test_info_and_version_describe_the_cluster_and_other_routes_say_not_supported(docker):
    start(docker, "--name", "box", "-m", "64m", *FAR)
    info = docker("info")
    assert "Nodes: 3" in info and "Running: 1" in info and "n3: Ready, active, 1 replica" in info
    assert docker("version", "-f", "{{.Server.Platform.Name}} {{.Server.APIVersion}}") == "Drover 1.44"
    for words in (["pause", "box"], ["commit", "box"], ["swarm", "init"]):
        assert "is not supported by Drover" in docker(*words, code=1)


def test_a_loaded_image_runs_anywhere_and_a_tag_means_one_image(fleet, docker, tmp_path):
    plain = fleet.engines["n4"]
    for text in ("first", "second"):
        plain.import_busybox("carried:1", extra=text.encode())
        plain.docker("save", "-o", tmp_path / "image.tar", "carried:1")
        assert "Loaded image: carried:1" in docker("load", "-i", tmp_path / "image.tar")
        for node in ("n2", "n3"):
            assert docker("run", "--rm", *env(f"constraint:node=={node}"), "carried:1", "cat", "/extra") == text
    assert docker("images", "carried", "--format", "{{.Tag}}") == "1"
    docker("rmi", "carried:1")
    assert docker("images", "-q", "carried") == ""


def test_a_built_image_runs_on_another_node(docker, tmp_path):
    (tmp_path / "Dockerfile").write_text(f"FROM {IMAGE}\nCOPY note /note\n")
    (tmp_path / "note").write_text("built")
    docker.environment["DOCKER_BUILDKIT"] = "0"
    docker("build", "-t", "noted:1", tmp_path)
    for node in ("n2", "n3"):
        assert docker("run", "--rm", *env(f"constraint:node=={node}"), "noted:1", "cat", "/note") == "built"


def test_volumes_and_networks_are_made_on_the_node_that_first_needs_them(fleet, docker):
    def holders(path):
        listed = {node: json.dumps(engine.call("GET", path)) for node, engine in fleet.engines.items()}
        return [node for node, text in listed.items() if '"lazy"' in text]

    docker("volume", "create", "lazy")
    docker("network", "create", "--subnet", "172.30.9.0/24", "lazy")
    assert holders("/volumes") == holders("/networks") == []
    assert docker("volume", "ls", "-q") == "lazy"
    script = "ip -o address | grep -o 172.30.9.2/24 >/data/file"
    docker("run", "--rm", "-v", "lazy:/data", "--network", "lazy", *FAR, IMAGE, "sh", "-c", script)
    assert holders("/volumes") == holders("/networks") == ["n3"]
    assert docker("run", "--rm", "-v", "lazy:/data", IMAGE, "cat", "/data/file") == "172.30.9.2/24"
    elsewhere = env("constraint:node==n1")
    assert '"lazy" is on n3' in docker("run", "-v", "lazy:/data", *elsewhere, IMAGE, "true", code=125)
    docker("volume", "rm", "lazy")
    docker("network", "rm", "lazy")
    assert holders("/volumes") == holders("/networks") == []


def test_docker_py_runs_execs_and_lists(fleet, trio):
    client = docker_py.DockerClient(f"unix://{trio.docker_socket}", version="auto")
    assert client.ping()
    assert client.containers.run(IMAGE, ["echo", "hi"], remove=True) == b"hi\n"
    box = client.containers.run(IMAGE, STAY[1:], detach=True, environment=["constraint:node==n2"], labels={"a": "b"})
    assert ids(fleet.containers()["n2"]) == {box.id}
    assert tuple(box.exec_run(["sh", "-c", "echo out; exit 3"])) == (3, b"out\n")
    assert [found.id for found in client.containers.list(filters={"label": "a=b"})] == [box.id]
    assert box.stats(stream=False)["id"] == box.id
    assert IMAGE in client.images.get(IMAGE).tags
    box.stop()
    assert box.wait()["StatusCode"] == 0
    box.remove()
    assert client.containers.list(all=True) == []


def test_variables_reach_the_engine_in_the_order_sent(fleet, trio):
    client = docker_py.DockerClient(f"unix://{trio.docker_socket}", version="auto")
    box = client.containers.create(IMAGE, STAY[1:], environment=["M=1", "constraint:node==n2", "Z=2", "A=3"])
    assert fleet.engines["n2"].inspect(box.id)["Config"]["Env"] == ["M=1", "Z=2", "A=3", "PATH=/bin"]


def test_a_lost_node_does_not_hang_ps_and_its_container_can_be_removed(fleet, trio, docker):
    start(docker, "--name", "far", *FAR)
    trio.apply(workload(containers=[container()], placement={"nodes": ["n1"]}), flags=WAIT)
    fleet.engines["n3"].host.cut_off()
    fleet.wait_for_phase("n3", "Lost")
    assert docker("ps", "--filter", "name=far", "--format", "{{.Status}}") == "Lost on n3"
    assert "cannot reach the engine of n3" in docker("stop", "far", code=1)
    docker("rm", "-f", "far")
    assert "far" not in docker.names("-a")
    fleet.engines["n3"].host.plug_in()
    wait_for(lambda: not fleet.engines["n3"].containers(stopped_too=True), "n3 to remove it")


def test_connect_and_disconnect_take_effect_across_nodes(docker):
    docker("network", "create", "inner")
    start(docker, "--name", "near", "--network", "inner", *env("constraint:node==n1"))
    start(docker, "--name", "far", *FAR)
    address = docker("inspect", "-f", "{{.NetworkSettings.IPAddress}}", "far")
    docker("exec", "near", "ping", "-c1", "-W1", address, code=1)
    docker("network", "connect", "--alias", "other", "inner", "far")
    assert address in docker("exec", "near", "ping", "-c1", "other")
    docker("network", "disconnect", "inner", "far")
    assert "bad address" in docker("exec", "near", "ping", "-c1", "other", code=1)
    assert "--subnet" in docker("run", "--network", "inner", "--ip", "10.208.64.9", IMAGE, code=125)


def test_a_container_has_the_names_that_docker_gives_it_and_a_strangers_do_not_get_in_the_way(docker):
    docker("network", "create", "wide")
    own = start(docker, "--name", "first", "--hostname", "rabbit", "--network", "wide", "--network-alias", "db", *FAR)
    start(docker, "--name", "db", *FAR)
    script = f"for name in alias db rabbit first.wide {own[:12]}; do ping -c1 $name | grep -o '(.*)' | head -1; done"
    found = docker("run", "--rm", "--network", "wide", "--link", "first:alias", IMAGE, "sh", "-c", script).split()
    assert found == [f"({docker.inspect(own)['NetworkSettings']['Networks']['wide']['IPAddress']})"] * 5
    assert "1 packets received" in docker("run", "--rm", "--link", "db:old", IMAGE, "ping", "-c1", "old")


def test_a_container_is_on_a_network_of_its_engine_and_on_the_clusters_at_once(fleet, docker):
    docker("network", "create", "--subnet", "172.30.8.0/24", "aside")
    docker("network", "create", "wide")
    start(docker, "--name", "far", "--network", "wide", *env("constraint:node==n1"))
    start(docker, "--name", "near", "--network", "aside", *FAR)
    both = ["--network", "aside", "--network", "wide", *FAR]
    assert "172.30.8.2" in docker("run", "--rm", *both, IMAGE, "sh", "-c", "ping -c1 near && ping -c1 far")
    on_host = docker("run", "--rm", "--network", "host", "--volumes-from", "far", IMAGE, "cat", "/etc/resolv.conf")
    assert on_host == Path("/etc/resolv.conf").read_text().strip()
