"""The examples that the manual's page on patterns shows."""

import subprocess
import sys

from helpers import IMAGE, WAIT, name_of, only, scale, shell, touch_done, wait_until_settled, workload
from lab import ROOT
from lab.drover import Drover
from lab.waiting import wait_for
from traffic import Load, address_of, attempt, fetch


def apply_example(drover, name, flags=WAIT):
    text = (ROOT / f"examples/{name}.yaml").read_text().replace("drover-demo:1", IMAGE)
    drover.run("apply", "-f", "-", *flags, stdin=text)


def wait_for_words(wanted, *place):
    wait_for(lambda: {attempt(*place).get("text", "").strip() for _ in range(12)} == wanted, f"{wanted} to answer")


def test_two_workloads_are_scaled_against_each_other_behind_one_service(trio, fleet):
    apply_example(trio, "two-tracks")
    place = fleet.engines["n1"].host, address_of(trio, "store")
    wait_for_words({"old"}, *place)
    with Load(service=lambda: fetch(*place)):
        scale(trio, "-f track==new -n 3 ';' -f track==old -n -3")
    wait_for_words({"new"}, *place)


def test_a_label_puts_replicas_in_service_and_takes_them_out(trio, fleet):
    apply_example(trio, "in-service")
    place = fleet.engines["n1"].host, address_of(trio, "site")
    before = fleet.ids()
    wait_for_words({"blue"}, *place)
    blue, green = (trio.get("replicas", "-l", f"in_service={value}") for value in ("true", "false"))
    with Load(service=lambda: fetch(*place)):
        for replicas, value in [(green, "true"), (blue, "false")]:
            trio.run("label", *(f"replica/{name_of(replica)}" for replica in replicas), f"in_service={value}")
        wait_for_words({"green"}, *place)
    assert fleet.ids() == before


def test_an_inference_service_takes_a_gpu_from_a_job_and_gives_it_back(engine):
    with Drover(engine, ["--capacity", "gpu=2"]) as drover:
        drover.wait_for_nodes(1)
        apply_example(drover, "shared-gpus", flags=[])
        wait_until_settled(drover, "inference", 1)
        wait_for(lambda: drover.containers("app=job-train"), "the job to run")
        first = name_of(only(drover.get("replicas", "-l", "app=inference")))

        shell(drover, first, "echo requests_waiting 15 >/tmp/new; mv /tmp/new /tmp/metrics")
        wait_until_settled(drover, "inference", 2)
        assert drover.get("job", "train")["status"]["phase"] == "Queued"

        shell(drover, first, "echo requests_waiting 0 >/tmp/new; mv /tmp/new /tmp/metrics")
        again = only(wait_for(lambda: drover.containers("app=job-train"), "the job to run again"))
        touch_done(engine, again["Id"])
        wait_for(lambda: drover.get("job", "train")["status"]["phase"] == "Succeeded", "it to succeed")
        assert drover.get("job", "train")["status"]["failed"] == 0


def test_an_autoscaler_of_ones_own(drover, tmp_path):
    drover.apply(workload(), flags=WAIT)
    for number in range(25):
        (tmp_path / str(number)).touch()
    with subprocess.Popen([sys.executable, ROOT / "examples/autoscaler.py", drover.socket, "web", tmp_path]) as own:
        try:
            wait_until_settled(drover, "web", 3)
            for path in tmp_path.iterdir():
                path.unlink()
            wait_until_settled(drover, "web", 0)
        finally:
            own.terminate()
