"""GPUs on a real engine. NVIDIA's programs and device files are stand-ins, so no GPU is touched."""

import json

from helpers import IMAGE, WAIT, container, ids, on_both_runtimes, only, resource, run_stranger, shell, wait_for_why
from helpers import workload
from lab.drover import Drover
from lab.engine import PrivateEngine
from lab.engine_kinds import NEWEST
from lab.waiting import wait_for

pytestmark = on_both_runtimes

# The minor numbers are in another order than the indexes.
NVIDIA_SMI = """
[ -e "${0%/*}/driver" ] || { echo "NVIDIA-SMI has failed because it couldn't communicate with the driver."; exit 9; }
if [ "$1" = -q ]; then
  printf '    GPU UUID                              : GPU-%s\\n    Minor Number                          : %s\\n' \\
    aaaa 2 bbbb 0 cccc 1
else
  printf '%s, GPU-%s\\n' 0 aaaa 1 bbbb 2 cccc
fi"""
ONE_GPU = container(resources={"requests": {"gpu": 1}})


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


def with_own_dev(devices):
    """Put before a command, it gives that a /dev of its own, in which these are copies of /dev/zero."""
    script = f"""mount -t tmpfs tmpfs /dev; mkdir /dev/shm; mknod -m 666 /dev/null c 1 3; mknod /dev/urandom c 1 9
        for name in zero {devices}; do mknod /dev/$name c 1 5; done; exec "$@" """
    return ["unshare", "--mount", "sh", "-ec", script, "sh"]


def wait_for_gpus(drover, expected):
    def offered():
        return [node["status"].get("gpus", []) for node in drover.get("nodes") if node["status"]["phase"] == "Ready"]

    wait_for(lambda: offered() == [expected], f"the GPUs {expected}")


def test_a_late_driver_is_found_and_the_hook_gets_the_devices_named(tmp_path):
    program(tmp_path, "nvidia-smi", NVIDIA_SMI)
    program(tmp_path, "nvidia-container-runtime-hook", f"cat >{tmp_path}/hooked")
    # As the real one, it makes a file that is missing after a boot.
    program(tmp_path, "nvidia-container-cli", '[ "$1" = --load-kmods ] && mknod /dev/nvidia-uvm c 1 5')
    engine = PrivateEngine()
    engine.wrapper = with_own_dev("nvidia0 nvidia1 nvidia2 nvidiactl nvidia-uvm")
    drover = Drover(engine, host=engine.host)
    drover.server_command = lambda usual=drover.server_command: [*with_own_dev("nvidiactl"), *usual()]
    for daemon in (engine, drover):
        daemon.environment["PATH"] = f"{tmp_path}:{daemon.environment['PATH']}"
    with engine, drover:
        engine.import_busybox(IMAGE)
        wait_for_gpus(drover, [])
        (tmp_path / "driver").touch()
        wait_for_gpus(drover, ["0", "1", "2"])

        by_uuid = {"DeviceRequests": [{"Driver": "nvidia", "DeviceIDs": ["GPU-aaaa"]}]}
        run_stranger(engine, "by-uuid", start=False, HostConfig=by_uuid)
        run_stranger(engine, "by-file", start=False, HostConfig={"Devices": [{"PathOnHost": "/dev/nvidia1"}]})
        wait_for_gpus(drover, ["1"])
        drover.apply(workload(containers=[ONE_GPU]), flags=WAIT)
        made = engine.inspect(only(list(ids(drover.containers()))))
        assert only(made["HostConfig"]["DeviceRequests"])["DeviceIDs"] == ["1"]
        assert made["Id"] in (tmp_path / "hooked").read_text()
        assert shell(drover, "web", "echo /dev/nvidia*") == "/dev/nvidia-uvm /dev/nvidia0 /dev/nvidiactl\n"


def test_cdi_alone_is_enough_and_its_devices_count_as_gpus(tmp_path):
    program(tmp_path, "nvidia-smi", NVIDIA_SMI)
    (tmp_path / "driver").touch()
    (tmp_path / "cdi").mkdir()
    engine = PrivateEngine(kind=NEWEST)
    engine.settings["cdi-spec-dirs"] = [str(tmp_path / "cdi")]
    drover = Drover(engine, host=engine.host)
    drover.environment["PATH"] += f":{tmp_path}"
    with engine, drover:
        engine.import_busybox(IMAGE)
        # With no toolkit, a replica would start without its GPU.
        wait_for_gpus(drover, [])
        assert "install the NVIDIA Container Toolkit" in drover.log()

        devices = [{"name": index, "containerEdits": {"env": [f"GIVEN_{index}=yes"]}} for index in "012"]
        specification = {"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": devices}
        (tmp_path / "cdi/nvidia.json").write_text(json.dumps(specification))
        engine.restart()
        wait_for_gpus(drover, ["0", "1", "2"])

        def by_name(name, index):
            request = {"Driver": "cdi", "DeviceIDs": [f"nvidia.com/gpu={index}"]}
            return workload(name, [container(docker={"HostConfig": {"DeviceRequests": [request]}})])

        drover.apply(resource("Quota", "q", limits={"gpu": 2}), by_name("named", 0), flags=WAIT)
        drover.apply(by_name("rival", 0))
        wait_for_why(drover, "rival", "does not have the GPUs free that it needs")
        drover.apply(workload(containers=[ONE_GPU]), flags=WAIT)
        assert [shell(drover, name, "grep -ao GIVEN_.=yes /proc/1/environ") for name in ("named", "web")] == [
            "GIVEN_0=yes\n",
            "GIVEN_1=yes\n",
        ]
        drover.apply(by_name("third", 2))
        wait_for_why(drover, "third", "limits gpu to 2")
