"""GPUs as NVML tells of them, on a real engine. The library is the lab's stand-in, so no GPU is touched."""

import contextlib
import re
from datetime import datetime

import pytest
from helpers import IMAGE, WAIT, container, ids, only, resource, run_stranger, shell, wait_for_why, workload
from lab.drover import Drover
from lab.engine import PrivateEngine
from lab.gpus import MI, Gpu, Nvml, build_nvml
from lab.waiting import wait_for
from test_gpus import ONE_GPU, program, wait_for_gpus, with_own_dev

STAYS = 'trap "exit 0" TERM; while [ ! -e /tmp/exit ]; do sleep 0.02; done; exit $(cat /tmp/exit)'


@pytest.fixture(scope="module")
def gpu_engine(tmp_path_factory):
    """An engine with a stand-in for NVIDIA's hook, and the folder that holds that and the library."""
    folder = build_nvml(tmp_path_factory.mktemp("nvidia"))
    program(folder, "nvidia-container-runtime-hook", "cat >/dev/null")
    engine = PrivateEngine()
    engine.wrapper = with_own_dev(" ".join(f"nvidia{number}" for number in range(6)))
    engine.environment["PATH"] = f"{folder}:{engine.environment['PATH']}"
    with engine:
        engine.import_busybox(IMAGE)
        yield engine, folder


@pytest.fixture
def host_with(gpu_engine, tmp_path):
    """Starts a server whose own node has these GPUs, and gives it with its NVML."""
    engine, folder = gpu_engine
    with contextlib.ExitStack() as stack:

        def start(*gpus, flags=(), has_nvml=True):
            nvml = Nvml(folder, tmp_path / "gpus", list(gpus))
            drover = Drover(engine, ["--no-routing", *flags], host=engine.host)
            drover.environment["PATH"] = f"{folder}:{drover.environment['PATH']}"
            drover.environment.update(nvml.environment if has_nvml else {})
            stack.enter_context(drover).wait_for_nodes(1)
            return drover, nvml

        yield start


def runs_of(drover, job):
    return [one for one in drover.get("replicas") if one["metadata"]["name"].startswith(f"job-{job}-")]


def wait_for_run(drover, job, besides=None):
    def running():
        runs = [one for one in runs_of(drover, job) if one["status"]["phase"] == "Running"]
        return [one for one in runs if not besides or one["metadata"]["uid"] != besides["metadata"]["uid"]]

    return only(wait_for(running, f"a run of {job}"))


def submit(drover, name, *flags):
    drover.run("run", "-d", "--name", name, *flags, IMAGE, "sh", "-c", STAYS)
    return wait_for_run(drover, name)


def inspect(drover, replica):
    return drover.engine.inspect(only(replica["status"]["containers"])["id"])


def variables_of(drover, replica):
    return dict(line.split("=", 1) for line in inspect(drover, replica)["Config"]["Env"])


def end(drover, replica, code):
    """Has the program exit, with no help from Drover."""
    with open(f"/proc/{inspect(drover, replica)['State']['Pid']}/root/tmp/exit", "w") as file:
        file.write(str(code))


def restart(drover):
    drover.stop()
    drover.start()


def listed(drover):
    """The status of each GPU, by its UUID."""
    lines = drover.run("gpu", "list").stdout.splitlines()
    return {line.split()[2]: line[lines[0].upper().index("STATUS") :].strip() for line in lines[1:]}


def wait_for_listed(drover, **expected):
    wanted = {f"GPU-{name}": status for name, status in expected.items()}
    wait_for(lambda: listed(drover) == wanted, f"the GPUs to be {wanted}")


def test_gpus_go_by_uuid_and_those_joined_by_nvlink_are_preferred(host_with):
    groups = {"a": 1, "b": 2, "c": 0, "d": 2, "e": 1}
    drover, nvml = host_with(*(Gpu(f"GPU-{name}", link_group=group) for name, group in groups.items()))
    assert re.search(r" 1 +GPU-b +NVIDIA A100-SXM4-40GB +40960Mi +3 +Available", drover.run("gpu", "list").stdout)

    # A single one breaks up no pair.
    assert submit(drover, "one", "--gpus", "1")["spec"]["gpus"] == ["GPU-c"]
    pair = submit(drover, "two", "--gpus", "2")
    assert pair["spec"]["gpus"] == ["GPU-a", "GPU-e"]
    made = inspect(drover, pair)["HostConfig"]
    assert only(made["DeviceRequests"])["DeviceIDs"] == ["GPU-a", "GPU-e"]
    assert [device["PathOnHost"] for device in made["Devices"]] == ["/dev/nvidia0", "/dev/nvidia4"]
    given = variables_of(drover, pair)
    assert (given["NVIDIA_VISIBLE_DEVICES"], given["DROVER_GPUS"]) == ("GPU-a,GPU-e", "0,4")

    # The indexes change, and the GPUs that are taken stay so.
    nvml.gpus.append(nvml.gpus.pop(0))
    nvml.save()
    wait_for_gpus(drover, ["GPU-b", "GPU-c", "GPU-d", "GPU-e", "GPU-a"])
    assert submit(drover, "rest", "--gpus", "2")["spec"]["gpus"] == ["GPU-b", "GPU-d"]


def test_a_gpu_can_be_named_or_claimed_by_a_stranger_or_kept_back(host_with):
    drover, _ = host_with(*(Gpu(f"GPU-{name}{name}") for name in "abcd"), flags=["--reserve", "gpu=1"])
    request = {"DeviceRequests": [{"Driver": "nvidia", "DeviceIDs": ["GPU-b"]}]}
    stranger = run_stranger(drover.engine, "stranger", start=False, HostConfig=request)
    try:
        wait_for_listed(drover, aa="Reserved", bb="Claimed", cc="Available", dd="Available")
    finally:
        drover.engine.remove(stranger)

    def naming(name, gpu):
        request = {"DeviceIDs": [gpu], "Capabilities": [["gpu"]]}
        return workload(name, [container(docker={"HostConfig": {"DeviceRequests": [request]}})])

    drover.apply(naming("by-uuid", "GPU-dd"), flags=WAIT)
    assert only(drover.get("replicas"))["spec"]["gpus"] == ["GPU-dd"]
    drover.apply(naming("by-index", "3"))
    wait_for_why(drover, "by-index", "does not have the GPUs free that it needs")


def test_mig_instances_count_in_place_of_their_gpu(host_with):
    def instance(name, profile, size):
        return Gpu(f"MIG-{name}", f"NVIDIA A100-SXM4-40GB MIG {profile}", size * MI)

    parted = Gpu("GPU-a", instances=[instance("big", "3g.20gb", 20096), instance("small", "1g.5gb", 4864)])
    drover, nvml = host_with(parted, Gpu("GPU-b"))
    wait_for_gpus(drover, ["MIG-big", "MIG-small", "GPU-b"])
    assert listed(drover)["GPU-a"] == "Partitioned"

    assert submit(drover, "whole", "--gpu-model", "A100")["spec"]["gpus"] == ["GPU-b"]
    small = submit(drover, "any", "--gpus", "1")
    assert only(inspect(drover, small)["HostConfig"]["DeviceRequests"])["DeviceIDs"] == ["MIG-small"]
    big = submit(drover, "profile", "--gpu-model", "3g.20gb")
    assert big["spec"]["gpus"] == ["MIG-big"]

    # An error in one instance leaves the other alone.
    nvml.raise_xid("GPU-a", 48, instance=1)
    wait_for_gpus(drover, ["MIG-big", "GPU-b"])
    # Partitioning anew withdraws nothing more.
    parted.instances = [instance("new", "2g.10gb", 9984), instance("newer", "3g.20gb", 20096)]
    nvml.save()
    assert wait_for_run(drover, "any", besides=small)["spec"]["gpus"] == ["MIG-new"]
    assert wait_for_run(drover, "profile", besides=big)["spec"]["gpus"] == ["MIG-newer"]
    assert list(drover.get("node", drover.node)["spec"]["withdrawnGpus"]) == ["MIG-small"]


def test_a_critical_xid_withdraws_the_gpu_and_costs_its_job_no_retry(host_with):
    drover, nvml = host_with(Gpu("GPU-a"), Gpu("GPU-b"))
    first = submit(drover, "train", "--gpus", "1", "--retries", "0")
    assert first["spec"]["gpus"] == ["GPU-a"]

    # As on real hardware, the program dies of the fault before anybody has looked.
    nvml.raise_xid("GPU-a", 48)
    end(drover, first, 1)
    second = wait_for_run(drover, "train", besides=first)
    assert second["spec"]["gpus"] == ["GPU-b"]
    assert not drover.get("job", "train")["status"].get("failed")
    withdrawn = "Withdrawn: Xid 48: a double-bit ECC error"
    wait_for_listed(drover, a=withdrawn, b="Available")
    assert "Ready,GpuWithdrawn" in drover.run("get", "nodes").stdout
    assert "the GPU GPU-a is withdrawn: Xid 48" in drover.run("events", "-A").stdout

    restart(drover)
    drover.run("run", "-d", "--name", "next", "--gpus", "1", IMAGE, "sh", "-c", STAYS)
    wait_for_why(drover, "job/next", "has less than 1 GPU free")
    assert listed(drover)["GPU-a"] == withdrawn
    drover.run("gpu", "restore", drover.node, "0")
    assert wait_for_run(drover, "next")["spec"]["gpus"] == ["GPU-a"]

    # A program's own fault is the Job's failure, and withdraws nothing.
    for xid in (13, 31, 43, 45, 68, 109):
        nvml.raise_xid("GPU-b", xid)
    end(drover, second, 1)
    wait_for(lambda: drover.get("job", "train")["status"]["phase"] == "Failed", "the Job to fail")
    assert listed(drover) == {"GPU-a": "Available", "GPU-b": "Available"}

    # A restored GPU stays so, until it fails anew.
    for _ in range(2):
        nvml.raise_xid("GPU-b", 74)
        wait_for_listed(drover, a="Available", b="Withdrawn: Xid 74: an NVLink error")
        drover.run("gpu", "restore", drover.node, "GPU-b")
        wait_for_listed(drover, a="Available", b="Available")


def test_a_gpu_that_vanishes_is_withdrawn_and_its_work_moves(host_with):
    drover, nvml = host_with(Gpu("GPU-a"), Gpu("GPU-b"), Gpu("GPU-c"), Gpu("GPU-d"), flags=["--capacity", "gpu=4"])
    first = submit(drover, "train", "--gpus", "1", "--retries", "0")
    drover.apply(workload(containers=[ONE_GPU]), flags=WAIT)
    vanished = "Withdrawn: it has vanished"

    nvml.gpus[0].is_lost = True
    nvml.save()
    assert wait_for_run(drover, "train", besides=first)["spec"]["gpus"] == ["GPU-c"]
    assert not drover.get("job", "train")["status"].get("failed")

    # Another is gone when the agent comes back, and the rest have moved up.
    drover.stop()
    lost, _ = nvml.gpus.pop(0), nvml.gpus.pop(0)
    nvml.save()
    drover.start()
    wait_for_listed(drover, a=vanished, b=vanished, c="Available", d="Available")

    def ready():
        return [one["spec"]["gpus"] for one in drover.get("replicas", "-l", "app=web") if one["status"].get("ready")]

    wait_for(lambda: ready() == [["GPU-d"]], "the service to move")

    assert "forgotten" in drover.run("gpu", "restore", drover.node, "GPU-b").stdout
    lost.is_lost = False
    nvml.gpus.append(lost)
    nvml.save()
    wait_for(lambda: drover.get("node", drover.node)["status"]["gpuDevices"][2]["state"] == "Available", "its return")
    assert listed(drover) == {"GPU-a": vanished, "GPU-c": "Available", "GPU-d": "Available"}


def test_a_driver_that_is_late_or_hangs_withdraws_nothing(host_with):
    drover, nvml = host_with(Gpu("GPU-a"))
    drover.apply(workload(containers=[ONE_GPU]), flags=WAIT)
    before = ids(drover.containers())

    nvml.driver = "missing"
    nvml.save()
    restart(drover)
    wait_for_listed(drover, a="Unknown: NVML: Driver Not Loaded")
    nvml.driver = "ready"
    nvml.save()
    wait_for_listed(drover, a="Available")

    nvml.driver = "hung"
    nvml.save()
    drover.apply(workload("plain"), flags=WAIT)
    wait_for_listed(drover, a="Unknown: the driver has not answered for 10s")
    nvml.driver = "ready"
    nvml.save()
    wait_for_listed(drover, a="Available")
    assert ids(drover.containers()) > before


def test_gpus_that_were_held_by_index_keep_their_containers(host_with):
    drover, nvml = host_with(Gpu("GPU-a"), Gpu("GPU-b"), flags=["--capacity", "gpu=2"], has_nvml=False)
    drover.apply(workload(containers=[ONE_GPU]), flags=WAIT)
    before = only(drover.get("replicas"))
    assert before["spec"]["gpus"] == ["0"]
    started = inspect(drover, before)["State"]["StartedAt"]

    drover.environment.update(nvml.environment)
    restart(drover)
    wait_for_gpus(drover, ["GPU-a", "GPU-b"])
    assert only(drover.get("replicas"))["spec"]["gpus"] == ["GPU-a"]
    assert submit(drover, "next", "--gpus", "1")["spec"]["gpus"] == ["GPU-b"]
    assert inspect(drover, before)["State"]["StartedAt"] == started
    assert shell(drover, "web", "grep -ao DROVER_GPUS=. /proc/1/environ") == "DROVER_GPUS=0\n"


def test_top_shows_load_and_memory_also_of_a_share(host_with):
    shared, own = Gpu("GPU-a", used=7000 * MI, load=80), Gpu("GPU-b", used=1000 * MI, load=20)
    drover, nvml = host_with(shared, own)
    assert re.search(r" 50% +8000Mi/81920Mi", drover.run("top", "nodes").stdout)

    small, large = submit(drover, "small", "--gpus", "0.25"), submit(drover, "large", "--gpus", "0.75")
    submit(drover, "whole", "--gpus", "1")
    given = variables_of(drover, small)
    assert given["NVIDIA_VISIBLE_DEVICES"] == variables_of(drover, large)["NVIDIA_VISIBLE_DEVICES"] == "GPU-a"
    assert (given["DROVER_GPU_SHARE"], given["DROVER_GPU_MEMORY"]) == ("0.25", str(10240 * MI))

    shared.processes = {inspect(drover, one)["State"]["Pid"]: size * MI for one, size in [(small, 2000), (large, 4500)]}
    nvml.save()
    shown = wait_for(lambda: "2000Mi/" in (said := drover.run("top", "replicas").stdout) and said, "the memory")
    assert re.search(r"job-small-.* 80% +2000Mi/10240Mi", shown)
    assert re.search(r"job-large-.* 80% +4500Mi/30720Mi", shown)
    assert re.search(r"job-whole-.* 20% +1000Mi/40960Mi", shown)
    each = drover.run("top", "gpus").stdout
    assert re.search(r" 0 +NVIDIA A100-SXM4-40GB +80% +7000Mi/40960Mi +default/job-large-\S+, default/job-small-", each)


def test_a_quota_warns_and_then_ends_a_job_whose_gpus_are_idle(host_with):
    idle, busy, spare = Gpu("GPU-a", load=3), Gpu("GPU-b", load=90), Gpu("GPU-c")
    drover, nvml = host_with(idle, busy, spare, Gpu("GPU-d"))
    for rule, words in [({"after": "1h", "warning": "2h"}, "less than after"), ({"warning": "1m"}, "after")]:
        assert words in drover.apply(resource("Quota", "q", idleGpus=rule), code=2).stderr
    submit(drover, "idle", "--gpus", "1", "--retries", "3")
    # One busy GPU is enough, and a service is never ended.
    submit(drover, "busy", "--gpus", "2")
    drover.apply(workload(containers=[ONE_GPU]), flags=WAIT)

    def status():
        return drover.get("job", "idle")["status"]

    drover.apply(resource("Quota", "q", idleGpus={"after": "1h", "warning": "59m59s", "maxLoad": 5}))
    wait_for(lambda: "Its GPUs are idle" in status().get("message", ""), "the warning")
    assert "ends it in 59m59s unless they get work" in drover.run("events").stdout
    idle.load = 50
    nvml.save()
    wait_for(lambda: not status().get("idleEnds") and not status().get("message"), "the warning to be taken back")

    drover.apply(resource("Quota", "q", idleGpus={"after": "3s", "warning": "2s", "maxLoad": 5}))
    idle.load = 3
    nvml.save()
    due = wait_for(lambda: status().get("idleEnds"), "the second warning")
    wait_for(lambda: status()["phase"] == "Failed", "the Job to be ended")
    assert (status()["reason"], "idle for 3s" in status()["message"]) == ("IdleGpus", True)
    assert datetime.fromisoformat(status()["finishedAt"]) >= datetime.fromisoformat(due)
    wait_for(lambda: len(drover.containers()) == 2, "its container to stop")
    other = drover.get("job", "busy")["status"]
    assert (other["phase"], other.get("idleEnds")) == ("Running", None)
