"""A node with no Docker: how it is chosen, how it confines, what it outlasts, and what it cannot do."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from helpers import IMAGE, WAIT, container, ids, on_native_only, only, restarts, shell, wait_for_counts
from helpers import wait_for_replica, wait_for_why, web_container, with_volume, workload
from lab.drover import BINARY, Drover
from lab.waiting import wait_for
from test_gpus import NVIDIA_SMI, ONE_GPU, program, wait_for_gpus
from traffic import attempt, service

pytestmark = on_native_only

# Each line prints what a process may see or do. The calls are some of those that Docker's filter refuses.
CONFINEMENT = r"""
grep -E '^(Cap|NoNewPrivs|Seccomp:|Sig(Blk|Ign))' /proc/1/status
try() { if ("$@") >/dev/null 2>&1; then echo "can: $*"; else echo "cannot: $*"; fi; }
try unshare -U true; try unshare -m true; try mount -t tmpfs none /tmp; try hostname other; try chroot / true
try ip link add x type dummy; try ping -c1 127.0.0.1; try renice -n -5 1
try sh -c 'mknod /tmp/disk b 254 0 && head -c1 /tmp/disk'; try sh -c 'mknod /tmp/null c 1 3 && echo >/tmp/null'
for file in /proc/sys/kernel/hostname /proc/sys/net/ipv4/ip_forward /proc/irq/default_smp_affinity; do
  try sh -c "cat $file >/tmp/value && cat /tmp/value >$file"
done
for file in kcore keys timer_list interrupts; do echo "/proc/$file $(head -c1 /proc/$file 2>/dev/null | wc -c)"; done
ls /sys/firmware /proc/acpi 2>&1; ls /dev | grep -vx core; awk '$2 == "/sys" { print substr($4, 1, 2) }' /proc/mounts
cat /proc/sys/net/ipv4/ip_unprivileged_port_start /proc/1/oom_score_adj; umask; ulimit -n; id -u; id -G | cut -d' ' -f1
"""


def on(node, name="web", containers=None, **fields):
    return workload(name, containers, placement={"nodes": [node]}, **fields)


def without_docker(folder):
    """A PATH with all that this machine has but dockerd."""
    folder.mkdir()
    for programs in ("/usr/bin", "/usr/sbin"):
        for one in Path(programs).iterdir():
            if not one.name.startswith("docker") and not (folder / one.name).is_symlink():
                (folder / one.name).symlink_to(one)
    return str(folder)


def test_a_host_with_no_sign_of_docker_runs_its_first_workload(engine, tmp_path):
    class BareHost(Drover):
        def server_command(self):
            # The machine's own engine, if it has one, is hidden.
            hide = "mkdir -p /run/drover; mount --rbind /run/drover /mnt; mount -t tmpfs none /run; mkdir /run/drover"
            script = f'{hide}; mount --move /mnt /run/drover; exec "$@"'
            return ["unshare", "--mount", "sh", "-ec", script, "sh", str(BINARY), "server", "--data", str(self.data)]

    server = BareHost(host=engine.host)
    server.environment.pop("DOCKER_HOST", None)
    server.environment["PATH"] = without_docker(tmp_path / "bin")
    with server:
        server.wait_for_nodes(1)
        assert only(server.get("nodes"))["status"]["engineLabels"]["runtime"] == "native"
        assert "the native runtime has crun and conmon" in server.attempt("doctor", "--data", str(server.data)).stdout
        server.run("image", "load", "-", stdin=engine.builder.docker.attempt("save", IMAGE).stdout)
        server.apply(workload(containers=[web_container()]), service(), flags=WAIT)
        assert shell(server, "web", "wget -qO- web") == "hello\n"
        pid = int(only(list(server.data.glob("runtime/containers/*/run-1/pid"))).read_text())
        server.stop()
        assert "Removed 1 container" in server.run("node", "leave", "--data", str(server.data)).stdout
        assert not Path(f"/proc/{pid}").exists() and "drover0" not in engine.host.run("ip", "link")


@pytest.mark.parametrize(
    "flags, complaint",
    [
        (
            ["--runtime", "native", "--docker", "unix:///none"],
            "--docker is for a node with Docker, and --runtime native",
        ),
        (["--runtime", "native", "--no-routing"], "--no-routing is for a node with Docker"),
        (["--docker", "unix:///none", "--insecure-registry", "a:1"], "and --insecure-registry for one without"),
        (["--insecure-registry", "http://a"], 'write "http://a" as HOST or HOST:PORT'),
        (["--runtime", "podman"], "podman"),
    ],
)
def test_flags_that_contradict_each_other_are_refused(simulated, tmp_path, flags, complaint):
    assert complaint in simulated.run("server", "--data", str(tmp_path / "data"), *flags, code=2).stderr
    assert not (tmp_path / "data").exists()


def test_a_node_with_replicas_does_not_change_its_runtime(drover):
    drover.apply(workload(), flags=WAIT)
    drover.stop()
    said = drover.run("server", "--data", str(drover.data), "--docker", "unix:///none", code=2).stderr
    assert "this node has 1 replica on the native runtime" in said and "--with-data" in said
    drover.start()
    drover.wait_for_nodes(1)


@pytest.mark.parametrize("user", ["0", "1000:1000"])
def test_a_container_may_do_what_it_may_under_docker_and_no_more(fleet, user):
    server = fleet.serve("n1")
    fleet.join("n4", "--engine-networking")
    main = container(docker={"User": user})
    server.apply(on("n1", "native", [main]), on("n4", "docker", [main]), flags=WAIT)
    native, docker = (shell(server, name, CONFINEMENT).splitlines() for name in ("native", "docker"))
    assert native == docker
    assert {"Seccomp:\t2", "cannot: unshare -U true", "/proc/keys 0"} <= set(native)


def test_runc_serves_where_there_is_no_crun(engine, tmp_path):
    with type(engine)(engine.builder) as other:
        other.import_busybox(IMAGE)
        server = Drover(other)
        server.environment["PATH"] = without_docker(tmp_path / "bin")
        (tmp_path / "bin/crun").unlink()
        with server:
            server.apply(workload(containers=[container(script="echo up")]), flags=WAIT)
            assert only(server.get("nodes"))["status"]["engineVersion"].startswith("runc")
            assert shell(server, "web", "grep Seccomp: /proc/1/status") == "Seccomp:\t2\n"
            wait_for(lambda: server.run("logs", "web").stdout == "up\n", "its log")


def test_a_node_that_lacks_conmon_says_so_and_recovers(engine, tmp_path):
    server = Drover(engine)
    server.environment["PATH"] = without_docker(tmp_path / "bin")
    (tmp_path / "bin/conmon").unlink()
    with server:
        wait_for(
            lambda: "the native runtime lacks conmon" in server.run("describe", "node", server.node).stdout
            if server.get("nodes")
            else None,
            "its complaint",
        )
        assert "install conmon" in server.run("doctor", "--data", str(server.data), code=1).stdout
        (tmp_path / "bin/conmon").symlink_to(shutil.which("conmon"))
        server.apply(workload())
        wait_for(server.containers, "it to run")


def test_containers_outlive_the_agent_and_what_happened_meanwhile_is_known(drover, engine):
    script = "echo before; until [ -e /tmp/done ]; do sleep 0.05; done; echo meanwhile; rm /tmp/done; exit 7"
    drover.apply(workload("stays"), workload("ends", [container(script=script)]), flags=WAIT)
    stays, ends = (only(drover.containers(f"app={name}"))["Id"] for name in ("stays", "ends"))
    started = engine.inspect(stays)["State"]
    drover.stop(signal.SIGKILL)
    engine.touch(ends, "/tmp/done")
    wait_for(lambda: engine.inspect(ends)["State"]["ExitCode"] == 7, "its exit")
    drover.start()
    status = wait_for_replica(drover, "the restart", lambda status: restarts(status) == 1 and status["ready"])["status"]
    assert status["containers"][0]["exitCode"] == 7
    wait_for(lambda: drover.run("logs", "ends").stdout == "before\nmeanwhile\nbefore\n", "the log of both runs")
    assert engine.inspect(stays)["State"] == started and shell(drover, "stays", "echo here") == "here\n"


def test_after_a_reboot_it_runs_again_with_its_files_and_its_data(fleet):
    server, engine = fleet.serve("n1"), fleet.engines["n1"]
    server.apply(with_volume(script="echo up | tee -a /data/starts >>/tmp/starts"), flags=WAIT)
    wait_for(lambda: shell(server, "db", "cat /tmp/starts || true") == "up\n", "its first start")
    before = ids(server.containers())
    server.stop(signal.SIGKILL)
    engine.reboot()
    server.start()
    both = ("exec", "db", "--", "cat", "/data/starts", "/tmp/starts")
    wait_for(lambda: server.attempt(*both).stdout == "up\n" * 4, "its second start")
    assert ids(server.containers()) == before


def test_a_container_whose_monitor_is_killed_is_still_stopped_and_restarted(drover, engine):
    drover.apply(workload(), flags=WAIT)
    engine.kill_monitors()
    engine.kill(only(drover.containers())["Id"])
    wait_for_replica(drover, "the restart", lambda status: restarts(status) == 1 and status["ready"])
    engine.kill_monitors()
    run = only(list(engine.data.glob("state/*-2"))).name
    drover.run("delete", "workload", "web")
    assert not drover.containers(stopped_too=True) and not list(Path("/sys/fs/cgroup").glob(f"*/drover/{run}"))


def test_what_needs_docker_waits_for_a_node_that_has_it_and_says_why(fleet):
    server = fleet.serve("n1")
    server.apply(workload(containers=[container(docker={"HostConfig": {"BlkioWeight": 0, "Runtime": "runc"}})]))
    wait_for_why(server, "web", "has no Docker Engine, which docker.HostConfig.Runtime needs")
    assert "has no Docker Engine, which docker run needs" in server.docker("run", "-d", IMAGE, "true", code=125)
    fleet.join("n4")
    wait_for_counts(fleet, "web", {"n4": 1})


def test_a_host_port_leads_to_its_container_and_goes_with_it(fleet, front):
    server = fleet.serve("n1")
    server.apply(workload(containers=[web_container(ports=[{"containerPort": 8080, "hostPort": 8099}])]), flags=WAIT)
    wait_for(lambda: attempt(*front, 8099).get("text") == "hello\n", "the port to answer")
    server.run("delete", "workload", "web")
    wait_for(lambda: "inet drover" not in fleet.engines["n1"].host.run("nft", "list", "tables"), "its rules to go")


def test_dockers_own_commands_look_into_its_containers(drover, tmp_path):
    drover.apply(workload(containers=[container(script="echo up")]), flags=WAIT)
    docker = drover.docker
    (name,) = docker.names()
    address = only(drover.get("replicas"))["spec"]["address"]
    assert docker.inspect(name)["NetworkSettings"]["Networks"]["bridge"]["IPAddress"] == address
    wait_for(lambda: docker("logs", name) == "up", "its log")
    (tmp_path / "file").write_text("carried")
    docker("cp", tmp_path / "file", f"{name}:/tmp/")
    assert docker("exec", name, "cat", "/tmp/file") == "carried"
    assert json.loads(docker("stats", "--no-stream", "--format", "{{json .}}", name))["PIDs"] == "2"
    assert "Docker" in docker("top", name, code=1)


def test_a_gpu_comes_by_its_cdi_specification_and_to_one_replica(engine, tmp_path):
    """NVIDIA's program and device files are stand-ins, so no GPU is touched."""
    program(tmp_path, "nvidia-smi", NVIDIA_SMI)
    (tmp_path / "driver").touch()
    (tmp_path / "libcuda.so").write_text("library")
    library = {
        "hostPath": str(tmp_path / "libcuda.so"),
        "containerPath": "/usr/lib/libcuda.so",
        "options": ["ro", "bind"],
    }
    devices = []
    for index, uuid in enumerate(("GPU-aaaa", "GPU-bbbb", "GPU-cccc")):
        edits = {"deviceNodes": [{"path": f"/dev/nvidia{index}", "hostPath": "/dev/zero"}], "env": [f"CARD={uuid}"]}
        devices += [{"name": name, "containerEdits": edits} for name in (str(index), uuid)]
    specification = {"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": devices}
    for folder in ("upper/cdi", "work"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "upper/cdi/nvidia.json").write_text(
        json.dumps({**specification, "containerEdits": {"mounts": [library]}})
    )
    own_etc = (
        f'mount -t overlay none -o lowerdir=/etc,upperdir={tmp_path}/upper,workdir={tmp_path}/work /etc; exec "$@"'
    )

    class WithSpecification(Drover):
        def server_command(self):
            return ["unshare", "--mount", "sh", "-ec", own_etc, "sh", *super().server_command()]

    server = WithSpecification(engine)
    server.environment["PATH"] = f"{tmp_path}{os.pathsep}{server.environment['PATH']}"
    with server:
        wait_for_gpus(server, ["0", "1", "2"])
        server.apply(workload("trains", [ONE_GPU], replicas=2), workload("plain"), flags=WAIT)
        look = "echo $CARD; ls /dev | grep nvidia; head -c3 /dev/nvidia* | wc -c; cat /usr/lib/libcuda.so"
        for replica in server.get("replicas", "-l", "app=trains"):
            (index,) = replica["spec"]["gpus"]
            uuid = ["GPU-aaaa", "GPU-bbbb", "GPU-cccc"][int(index)]
            assert shell(server, replica["metadata"]["name"], look).split() == [uuid, f"nvidia{index}", "3", "library"]
        assert "nvidia" not in shell(server, "plain", "ls /dev")
