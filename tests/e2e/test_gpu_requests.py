"""Asking for GPUs by model, by memory and by share, on simulated nodes."""

import json
import re

import pytest
from helpers import container, only, resource, wait_for_why, workload
from lab.drover import Drover
from lab.waiting import wait_for

A10, A100, H100 = "sim-0001", "sim-0002", "sim-0003"
KINDS = ["2:NVIDIA A10:23028Mi", "2:NVIDIA A100-SXM4-40GB:40Gi", "4:NVIDIA H100 80GB HBM3:81559Mi"]


@pytest.fixture
def cluster():
    with Drover(flags=["--simulate", "3", *(f"--simulate-gpus={kind}" for kind in KINDS)]) as server:
        server.wait_for_nodes(3)
        yield server


def specs_of(drover, job):
    return [one["spec"] for one in drover.get("replicas") if one["metadata"]["name"].startswith(f"job-{job}-")]


def place(drover, name, *flags):
    """Runs a Job, and gives its replica's node and GPUs."""
    drover.run("run", "-d", "--name", name, *flags, "trainer")
    spec = only(wait_for(lambda: [spec for spec in specs_of(drover, name) if spec.get("node")], f"{name} to be placed"))
    return spec["node"], spec["gpus"]


def asking(name, gpu, replicas=1, **more):
    return workload(name, [container(resources={"requests": {"gpu": gpu}, **more})], replicas=replicas)


def test_a_job_gets_the_model_and_the_memory_that_it_asks_for(cluster):
    assert place(cluster, "a", "--gpu-model", "a100")[0] == A100
    assert place(cluster, "b", "--gpu-model", "A10")[0] == A10
    # The driver reports a little less than the 80 GB that the card is sold with.
    node, gpus = place(cluster, "c", "--gpus", "2", "--gpu-memory", "80g")
    assert (node, gpus) == (H100, [f"GPU-{H100}-00", f"GPU-{H100}-01"])
    assert place(cluster, "d", "--gpu-model", "V100,A100")[0] == A100
    # Half of an A10 would be too little.
    assert place(cluster, "e", "--gpus", "0.5", "--gpu-memory", "20g")[0] == H100

    cluster.run("run", "-d", "--name", "late", "--gpu-model", "A100", "trainer")
    wait_for_why(cluster, "job/late", "has less than 1 GPU of the model A100 free")
    cluster.run("delete", "job", "a")
    wait_for(lambda: only(specs_of(cluster, "late")).get("node") == A100, "the freed A100 to be taken")


def test_small_jobs_fill_one_gpu_before_they_break_into_another(cluster):
    cluster.apply(resource("Quota", "q", limits={"gpu": 2.5}))
    first = [place(cluster, f"s{number}", "--gpus", "0.25")[1] for number in range(4)]
    assert first == [first[0]] * 4
    _, fifth = place(cluster, "s4", "--gpus", "0.25")
    _, whole = place(cluster, "whole", "--gpus", "1")
    assert len({only(first[0]), only(fifth), only(whole)}) == 3
    assert "gpu=2.25/2.5" in cluster.run("get", "quota").stdout
    cluster.run("run", "-d", "--name", "over", "--gpus", "0.5", "trainer")
    wait_for_why(cluster, "job/over", "limits gpu to 2.5")


def test_shares_never_add_up_across_gpus(cluster):
    # 2 x 0.4 is left of the two A10s, and holds no third 0.6.
    cluster.apply(asking("big", 0.6, 3, gpuModels=["A10"]))
    wait_for_why(cluster, "big", "has less than 0.6 GPU of the model A10 free")
    held = [one["spec"]["gpus"] for one in cluster.get("replicas") if one["spec"].get("node")]
    assert sorted(held) == [[f"GPU-{A10}-00"], [f"GPU-{A10}-01"]]
    cluster.apply(asking("small", 0.4, 2, gpuModels=["A10"]), flags=["--wait"])
    assert "2/2" in cluster.run("get", "node", A10).stdout


def test_a_whole_gpu_is_seized_from_all_who_share_it(cluster):
    for name in "abcd":
        place(cluster, name, "--gpus", "0.5", "--gpu-model", "A10", "--priority", "9")
    _, taken = place(cluster, "urgent", "--gpu-model", "A10", "--priority", "1")

    def running():
        specs = [spec for name in "abcd" for spec in specs_of(cluster, name)]
        return [spec["gpus"] for spec in specs if spec.get("node") and spec.get("state") != "stopped"]

    wait_for(lambda: len(running()) == 2, "two of the four to be stopped")
    assert taken not in running()


def test_requests_that_make_no_sense_are_refused(cluster):
    for flags, words in [
        (["--gpus", "1.5"], "neither a whole number nor a share of one GPU"),
        (["--gpus", "0.001"], "from 0.01 to 0.99"),
        (["--gpus", "a100"], "--gpu-model"),
        (["--gpu-memory", "40"], "give a unit"),
        (["--gpu-memory", "lots"], "--gpu-memory"),
        (["--gpu-model", "A100,"], "is not a model"),
        (["--gpus", "0", "--gpu-model", "A100"], "requests no gpu"),
    ]:
        assert words in cluster.run("run", "-d", *flags, "trainer", code=2).stderr
    halves = [container(name, resources={"requests": {"gpu": 0.75}}) for name in "ab"]
    assert "1.5 GPUs in all" in cluster.apply(workload("two", halves), code=2).stderr
    assert cluster.get("jobs") == cluster.get("workloads") == []


def test_an_admin_withdraws_a_gpu_and_brings_it_back(cluster):
    cluster.apply(asking("web", 1, 2, gpuModels=["A10"]), flags=["--wait"])
    cluster.run("gpu", "withdraw", A10, "1", "--cause", "its fan rattles")
    wait_for_why(cluster, "web", "has less than 1 GPU of the model A10 free")
    assert "Withdrawn: its fan rattles" in cluster.run("gpu", "list").stdout
    assert cluster.get("node", A10)["status"]["allocatable"]["gpu"] in (1, "1")
    assert "withdrawn already" in cluster.run("gpu", "withdraw", A10, "1", code=1).stderr
    assert "has no GPU" in cluster.run("gpu", "withdraw", A10, "7", code=1).stderr
    assert "could be" in cluster.run("gpu", "withdraw", H100, "GPU-sim", code=2).stderr
    patch = '{"spec": {"withdrawnGpus": {"GPU-other": "why not"}}}'
    assert "no such GPU" in cluster.run("patch", "node", A10, "-p", patch, code=2).stderr

    cluster.run("gpu", "restore", A10, f"GPU-{A10}-01")
    wait_for(lambda: sum(bool(one["status"].get("ready")) for one in cluster.get("replicas")) == 2, "both replicas")
    assert "not withdrawn" in cluster.run("gpu", "restore", A10, "1", code=1).stderr


def test_a_request_that_no_gpu_could_meet_is_refused_with_what_there_is(cluster):
    said = cluster.run("run", "-d", "--gpu-model", "V100", "trainer", code=2).stderr
    assert "has no GPU of the model V100 (only NVIDIA H100 80GB HBM3 with 81559Mi)" in said
    assert "with 96Gi of memory" in cluster.run("run", "-d", "--gpu-memory", "96g", "trainer", code=2).stderr


def test_a_gang_starts_again_as_a_whole_when_one_rank_loses_its_gpu(cluster):
    cluster.run("run", "-d", "--name", "gang", "--nodes", "2", "--gpus", "1", "--retries", "0", "trainer")

    def running():
        ranks = [one for one in cluster.get("replicas") if one["status"]["phase"] == "Running"]
        return {one["metadata"]["uid"]: one["spec"] for one in ranks} if len(ranks) == 2 else {}

    before = wait_for(running, "both ranks")
    struck = next(iter(before.values()))
    cluster.run("gpu", "withdraw", struck["node"], only(struck["gpus"]))
    after = wait_for(lambda: not (now := running()).keys() & before.keys() and now, "both ranks to start again")
    assert struck["gpus"] not in [spec["gpus"] for spec in after.values()]
    assert not cluster.get("job", "gang")["status"].get("failed")


def test_what_kubernetes_cannot_say_is_reported_when_converting(tmp_path):
    (tmp_path / "web.json").write_text(json.dumps(asking("web", 0.5, gpuModels=["A100"])))
    with Drover() as drover:
        done = drover.attempt("convert", "-f", str(tmp_path / "web.json"), "--to", "kubernetes")
    assert "only whole GPUs" in done.stderr and "gpuModels" in done.stderr
    assert re.search(r"nvidia.com/gpu: ['\"]?1", done.stdout)
