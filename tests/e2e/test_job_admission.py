"""What a Job may ask of its Quota and of the nodes. A simulated node has 64 CPUs and 256 GiB."""

from accounts import add_namespaces, job, quota, wait_for_phase
from helpers import IMAGE, name_of, names, namespace
from lab.drover import Drover
from lab.waiting import wait_for


def limit_of(server, name, ns="default"):
    return server.get("job", name, "-n", ns)["spec"].get("timeLimit")


def refusal(server, *flags):
    return server.run("run", "-d", *flags, IMAGE, code=2).stderr


def test_a_quota_sets_the_default_and_the_longest_time(simulated):
    old = job("old")
    simulated.apply(old)
    simulated.apply(quota("default", defaultTime="1h", maxTime="1d"))
    simulated.run("run", "-d", "--name", "plain", IMAGE)
    simulated.run("run", "-d", "--name", "longest", "--time", "1d", IMAGE)
    assert (limit_of(simulated, "plain"), limit_of(simulated, "longest")) == ("1h", "1d")
    assert "is longer than the maxTime of the Quota of the namespace default, which is 1d" in refusal(
        simulated, "--time", "25h"
    )
    assert "leaves nothing of the time limit of 1h" in refusal(simulated, "--signal", "USR1@2h")
    assert "maxTime" in simulated.run("patch", "job", "plain", "-p", '{"spec": {"timeLimit": "2d"}}', code=2).stderr
    simulated.run("patch", "job", "longest", "-p", '{"spec": {"timeLimit": null}}')
    assert limit_of(simulated, "longest") == "1h"

    assert "unchanged" in simulated.apply(old).stdout
    simulated.run("label", "job", "old", "kept=yes")
    assert limit_of(simulated, "old") is None

    assert "longer than maxTime" in simulated.apply(quota("default", defaultTime="2h", maxTime="1h"), code=2).stderr
    assert "more than nothing" in simulated.apply(quota("default", maxTime="0s"), code=2).stderr


def test_a_job_with_no_limit_gets_the_longest_time_and_ends_by_it(simulated):
    documents = [job("endless", "lab"), quota("lab", maxTime="1s"), namespace("lab")]
    simulated.apply(*documents)
    wait_for_phase(simulated, "endless", "Failed", "lab")
    assert simulated.get("job", "endless", "-n", "lab")["status"]["reason"] == "TimeLimit"
    assert simulated.apply(*documents).stdout.count("unchanged") == 3


def test_a_schedule_goes_on_under_a_stricter_quota_and_its_runs_follow_it(simulated):
    schedule = job("often", requests={"cpu": 8}, timeLimit="5h", schedule={"cron": "@every 1s", "paused": True})
    simulated.apply(schedule)
    simulated.apply(quota("default", maxTime="1h", limits={"cpu": 4}))
    simulated.run("patch", "job", "often", "-p", '{"spec": {"schedule": {"paused": false}}}')
    run = wait_for(lambda: names(simulated.get("jobs")) - {"often"}, "a run").pop()
    assert limit_of(simulated, run) == "1h"
    simulated.apply(quota("default", limits={"cpu": 8}))
    wait_for_phase(simulated, run, "Running")


def test_what_no_node_could_ever_run_is_refused_with_the_reason(simulated):
    for flags, words in [
        (["--cpus", "65"], "a replica requests 65 cpu, and no node has more than 64"),
        (["-m", "300g"], "a replica requests 300Gi memory, and no node has more than 256Gi"),
        (["--gpus", "1"], "a replica requests 1 gpu, and no node has any"),
        (["--gpus", "all"], "gpu, and no node has any"),
        (["--nodes", "4"], "the gang needs 4 nodes, and only 3 could hold a rank"),
        (["--nodes", "2", "--constraint", "node==sim-0001"], "the gang needs 2 nodes, and only 1 could hold a rank"),
        (
            ["--all-or-nothing", "--parallelism", "7", "--cpus", "32"],
            "7 replicas at once, and the nodes could hold only 6",
        ),
    ]:
        said = refusal(simulated, *flags)
        assert words in said and "--wait-for-nodes" in said, said
    said = simulated.apply(job("fine"), job("licensed", requests={"example.com/licence": 1}), code=2).stderr
    assert "1 example.com/licence, and no node has any" in said
    assert simulated.get("jobs") == []

    simulated.run("run", "-d", "--array", "0-99", "--cpus", "64", IMAGE)
    simulated.run("run", "-d", "--constraint", "rack==yet-to-be-labelled", IMAGE)


def test_gpus_that_no_node_has_are_refused_and_withdrawn_ones_count():
    with Drover(flags=["--simulate", "2", "--simulate-gpus", "4:A100:40Gi"]) as server:
        server.wait_for_nodes(2)
        for flags, words in [
            (["--gpus", "5"], "a replica requests 5 gpu, and no node has more than 4"),
            (["--gpus", "1", "--gpu-model", "H100"], "has no GPU of the model H100"),
            (["--gpus", "1", "--gpu-memory", "80g"], "has no GPU with 80Gi of memory"),
        ]:
            assert words in refusal(server, *flags)
        server.run("gpu", "withdraw", "sim-0001", "0")
        server.run("run", "-d", "--name", "both", "--nodes", "2", "--gpus", "4", "--gpu-model", "A100", IMAGE)
        wait_for_phase(server, "both", "Queued")


def test_what_the_quota_could_never_allow_is_refused_even_if_it_would_wait_for_nodes(simulated):
    add_namespaces(simulated, "lab")
    simulated.apply(quota("lab", limits={"cpu": 8, "memory": "1Gi"}, defaultMemory="600Mi"))
    for flags, words in [
        (["--cpus", "9", "--wait-for-nodes"], "counts for 9 cpu, and the Quota of the namespace lab limits cpu to 8"),
        (["--cpus", "3", "-m", "64m", "--nodes", "3"], "3 replicas at once count for 3 cpu each"),
        (["--nodes", "2"], "2 replicas at once count for 600Mi memory each"),
    ]:
        assert words in refusal(simulated, "-n", "lab", *flags)
    simulated.run("run", "-d", "-n", "lab", "--cpus", "8", "--parallelism", "3", IMAGE)
    simulated.apply(job("large", "lab", {"cpu": 16}), quota("lab", limits={"cpu": 64}))


def test_nodes_that_are_cordoned_or_down_count_and_a_job_may_wait_for_more(island):
    island.run("node", "cordon", "sim-0001")
    island.apply(job("three", requests={"cpu": 64}, nodes=3, suspend=True))
    island.run("run", "-d", "--name", "four", "--nodes", "4", "--wait-for-nodes", IMAGE)
    wait_for_phase(island, "four", "Queued")
    change = '{"spec": {"waitForNodes": false}}'
    assert "the gang needs 4 nodes" in island.run("patch", "job", "four", "-p", change, code=2).stderr

    joining = ["join", "127.0.0.1:7460", "--token", island.token("node"), "--simulate", "2"]
    with island.running(*joining) as more:
        wait_for_phase(island, "four", "Running")
        five = job("five", nodes=5)
        more.process.kill()
        wait_for(lambda: island.run("get", "nodes").stdout.count(" Ready") <= 3, "the two nodes to be down")
        island.apply(five)

    lost = island.get("nodes", "--field-selector", "status.phase!=Ready")[0]
    island.run("delete", "node", name_of(lost), "--force")
    assert "unchanged" in island.apply(five).stdout
    island.run("label", "job", "five", "kept=yes")
    assert "only 4 could hold a rank" in island.apply(job("again", nodes=5), code=2).stderr


def test_a_cluster_with_no_nodes_yet_takes_any_job():
    with Drover() as empty:
        empty.run("run", "-d", "--name", "early", "--gpus", "8", IMAGE)
        wait_for_phase(empty, "early", "Queued")
