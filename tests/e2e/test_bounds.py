"""No request holds up the others, and none can fill the server's memory."""

import contextlib
import itertools
import json
import resource
import select
import signal
from concurrent.futures import ThreadPoolExecutor, as_completed
from http.client import IncompleteRead
from urllib.parse import quote

import pytest

from bench.common import mebibytes
from helpers import (
    CONFIGMAPS,
    IMAGE,
    WORKLOADS,
    config_map,
    name_of,
    namespace,
    needs_conda,
    only,
    wait_until_settled,
    workload,
)
from kinds import custom, definition
from lab import http
from lab.drover import BINARY, Drover
from lab.waiting import wait_for
from traffic import service

REPLICAS = "/apis/drover.dev/v1/replicas"
APPLY = "/apis/drover.dev/v1/apply"
MEGABYTE = "x" * 1_000_000
# AddressSanitizer keeps freed memory for a while.
QUARANTINE_MEBIBYTES = 512 if "sanitize" in BINARY.parts else 0


def cap_memory(server, more_mebibytes):
    cap = int(mebibytes(server.process, "VmSize") + more_mebibytes + QUARANTINE_MEBIBYTES) << 20
    resource.prlimit(server.process.pid, resource.RLIMIT_AS, (cap, cap))


def apply(server, documents, query=""):
    return server.api("POST", APPLY + query, {"items": documents})


def relabel(server, name, **labels):
    return server.api("PATCH", f"{CONFIGMAPS}/{name}", {"metadata": {"labels": labels}}).checked().json()


def page(server, path, after=None):
    token = f"&continue={quote(after['metadata']['continue'])}" if after else ""
    return server.api("GET", path + token)


def test_relabelling_a_large_object_does_not_fill_the_memory(simulated):
    apply(simulated, [config_map("large", text=MEGABYTE), config_map("other")]).checked()
    first = page(simulated, f"{CONFIGMAPS}?limit=1").json()
    apply(simulated, [namespace("more"), *(config_map(name, text=MEGABYTE) for name in "abcdef")], "?namespace=more")
    unread = http.send(simulated.socket, "GET", "/api/v1/configmaps")
    cap_memory(simulated, 150)

    for number in range(200):
        latest = relabel(simulated, "large", turn=str(number))

    assert latest == simulated.get("configmap", "large")
    with unread, pytest.raises(IncompleteRead):
        unread.read()
    watch = f"{CONFIGMAPS}?watch=true&resourceVersion={first['metadata']['resourceVersion']}"
    assert json.loads(simulated.api("GET", watch).body)["object"]["code"] == 410
    expired = page(simulated, f"{CONFIGMAPS}?limit=1", first)
    assert (expired.status, expired.json()["reason"]) == (410, "Expired")
    assert [name_of(one) for one in page(simulated, f"{CONFIGMAPS}?limit=1", expired.json()).json()["items"]] == [
        "other"
    ]


def test_uploads_that_never_end_give_way_to_newer_ones(simulated):
    # A cap on the address space would count the room that a growing buffer never touches, which varies from run to run.
    allowed = mebibytes(simulated.process, "VmHWM") + 400 + QUARANTINE_MEBIBYTES
    piece = b" " * (30 << 20)
    with contextlib.ExitStack() as stack:
        uploads = [
            stack.enter_context(contextlib.closing(http.UnixConnection(simulated.socket, 60))) for _ in range(24)
        ]
        for upload in uploads:
            upload.request("POST", APPLY, piece, {"Content-Length": str(len(piece) + 1)})

        apply(simulated, [config_map("large", text=MEGABYTE)]).checked()
        assert uploads[0].getresponse().status == 503
        assert mebibytes(simulated.process, "VmHWM") < allowed


def test_all_pages_of_a_list_show_one_moment(simulated):
    apply(simulated, [config_map(f"c{number}", value="old") for number in range(9)]).checked()
    for name in ("c1", "c4", "c5", "c8"):
        relabel(simulated, name, chosen="yes")
    wholes = {query: simulated.api("GET", f"{CONFIGMAPS}?{query}").json() for query in ("", "labelSelector=chosen")}
    pages = {query: [page(simulated, f"{CONFIGMAPS}?{query}&limit=2").json()] for query in wholes}

    apply(simulated, [config_map("c3", value="new"), config_map("c45"), config_map("d")]).checked()
    simulated.api("DELETE", f"{CONFIGMAPS}/c5").checked()
    relabel(simulated, "c6", chosen="yes")
    relabel(simulated, "c8", chosen=None)

    for query, seen in pages.items():
        while "continue" in seen[-1]["metadata"]:
            seen.append(page(simulated, f"{CONFIGMAPS}?{query}&limit=2", seen[-1]).json())
        assert [item for one in seen for item in one["items"]] == wholes[query]["items"]
        assert {one["metadata"]["resourceVersion"] for one in seen} == {wholes[query]["metadata"]["resourceVersion"]}
    assert [[len(one["items"]) for one in seen] for seen in pages.values()] == [[2, 2, 2, 2, 1], [2, 2]]
    assert "metadata.continue" in simulated.api("GET", f"{CONFIGMAPS}?continue=nonsense").json()["message"]
    assert page(simulated, f"{CONFIGMAPS}?resourceVersion=1", pages[""][0]).status == 400


@needs_conda
def test_a_long_list_shows_one_moment_while_its_objects_change(simulated):
    """Each change moves a mark from one end of the list to the other, so one moment has just one."""

    def move_mark(to, away):
        apply(simulated, [config_map(to, mark="yes"), config_map(away)]).checked()

    apply(simulated, [config_map(f"m{number}") for number in range(9000)]).checked()
    move_mark("a", "z")
    with ThreadPoolExecutor(1) as pool:
        lists = pool.submit(lambda: [simulated.api("GET", CONFIGMAPS).json()["items"] for _ in range(5)])
        while not lists.done():
            move_mark("z", "a")
            move_mark("a", "z")
    for items in lists.result():
        assert len(items) == 9002 and sum("mark" in one.get("data", {}) for one in items) == 1


def test_docker_finds_a_container_by_its_id_among_many(simulated):
    def inspect(reference):
        return simulated.api("GET", f"/v1.44/containers/{reference}/json")

    apply(simulated, [workload(replicas=4500, placement={"nodes": ["absent"]})]).checked()
    wait_for(lambda: len(simulated.api("GET", REPLICAS).json()["items"]) == 4500, "all replicas to be made")
    last = inspect(name_of(simulated.api("GET", REPLICAS).json()["items"][-1])).checked().json()
    assert inspect(last["Id"][:12]).checked().json()["Name"] == last["Name"]
    assert inspect("0" * 64).status == 404


def test_kubectl_reads_lists_in_chunks(kubectl):
    kubectl.apply(*(workload(f"w{number}") for number in range(5)))
    for number in range(5):
        wait_until_settled(kubectl.server, f"w{number}", 1)

    for kind, output in (("workloads", "--no-headers"), ("events", "-oname"), ("crds", "-oname")):
        chunked = kubectl.run("get", kind, output, "--chunk-size=2", "-v=6")
        whole = kubectl("get", kind, output, "--chunk-size=0")
        assert "continue=" in chunked.stderr
        assert [line.split()[0] for line in chunked.stdout.splitlines()] == [
            line.split()[0] for line in whole.splitlines()
        ]


def test_others_are_answered_while_a_viewer_plans_for_a_huge_count(simulated):
    simulated.apply(workload(), flags=["--wait"])
    viewer = {"Authorization": f"Bearer {simulated.token('viewer')}"}

    with contextlib.closing(http.UnixConnection(simulated.socket, 300)) as planner:
        planner.request("GET", f"{WORKLOADS}/web/plan?replicas=100000", headers=viewer)
        for number in range(3):
            apply(simulated, [config_map(f"c{number}")]).checked()
        assert select.select([planner.sock], [], [], 0)[0] == []
        assert json.load(planner.getresponse())["desired"] == 100_000

    assert len(simulated.get("replicas")) == 1
    assert "\ndrover_writer_longest_turn_seconds 0" in simulated.api("GET", "/metrics?window=5m").body.decode()


def test_large_changes_are_whole_and_lose_no_other_change(simulated):
    documents = [definition(), *(custom(name=f"w{number}", size=number) for number in range(300))]
    refused = apply(simulated, [*documents, workload(replicas=-1)])
    assert [cause["document"] for cause in refused.json()["details"]["causes"]] == [301]
    assert simulated.api("GET", "/apis/example.com/v1/widgets").status == 404
    apply(simulated, documents).checked()
    apply(simulated, [config_map("small")]).checked()
    made = [*simulated.get("widgets"), *simulated.get("crds"), *simulated.get("configmaps")]
    assert len(simulated.get("widgets")) == 300
    assert len({one["metadata"]["uid"] for one in made}) == len(made)

    apply(simulated, [config_map("large", text=MEGABYTE[:100_000])]).checked()
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda number: relabel(simulated, "large", **{f"l{number}": "x"}), range(24)))
    assert max(replies, key=lambda one: int(one["metadata"]["resourceVersion"])) == simulated.get("configmap", "large")
    assert len(simulated.get("configmap", "large")["metadata"]["labels"]) == 24

    # The control loop is still writing the statuses of the last round when the next one comes.
    for count in (1, 2, 3):
        apply(simulated, [workload(f"w{number}", replicas=count) for number in range(150)]).checked()
    wait_for(lambda: sum(one["status"]["ready"] for one in simulated.get("workloads")) == 450, "all to be ready")


def test_of_two_large_applies_that_want_one_port_only_one_gets_it(simulated):
    apply(simulated, [namespace("a"), namespace("b")]).checked()
    wish = {**service(), "spec": {"selector": {"app": "web"}, "ports": [{"port": 80, "publish": 8080}]}}
    documents = [wish, *(config_map(f"c{number}") for number in range(1000))]

    with ThreadPoolExecutor(2) as pool:
        replies = list(pool.map(lambda name: apply(simulated, documents, f"?namespace={name}"), "ab"))

    assert sorted(reply.status for reply in replies) == [200, 422]
    assert len(simulated.get("services", "-A")) == 1 and len(simulated.get("configmaps", "-A")) == 1000


def test_a_neighbour_that_keeps_changing_its_routes_does_not_fail_a_large_apply(simulated):
    def routed(turn):
        for number in range(12):
            spec = {"selector": {"app": "web"}, "routes": [{"host": f"h{number}-{turn}.example.org", "port": 80}]}
            yield {**service(), "metadata": {"name": f"s{number}"}, "spec": spec}

    apply(simulated, [namespace("neighbour")]).checked()
    own = {**service(), "spec": {"selector": {"app": "web"}, "ports": [{"port": 80, "publish": 8080}]}}
    with ThreadPoolExecutor(1) as pool:
        large = pool.submit(apply, simulated, [own, *(workload(f"w{number}", replicas=0) for number in range(1000))])
        for turn in itertools.takewhile(lambda _: not large.done(), itertools.count()):
            apply(simulated, list(routed(turn)), "?namespace=neighbour").checked()
        large.result().checked()


def test_what_a_token_has_queued_is_not_written_once_it_is_revoked(simulated):
    headers = {"Authorization": "Bearer " + simulated.token("project", "-n", "default", "--name", "leaving")}

    def send(batch):
        documents = [config_map(f"c{batch}-{number}") for number in range(1500)]
        return simulated.api("POST", APPLY, {"items": documents}, headers).status

    def stored():
        return len(simulated.api("GET", CONFIGMAPS).json()["items"])

    with ThreadPoolExecutor(6) as pool:
        statuses = [pool.submit(send, batch) for batch in range(6)]
        next(as_completed(statuses))
        simulated.run("token", "revoke", "leaving")
        at_revocation = stored()
    assert stored() == at_revocation == 1500 * [status.result() for status in statuses].count(200)


def test_a_large_apply_pins_its_images_too(drover):
    drover.apply(config_map("large", text=MEGABYTE[:100_000]), workload(), flags=["--wait"])

    again = apply(drover, [config_map("larger", text=MEGABYTE), workload()], "?pull=never").checked().json()

    assert [result["outcome"] for result in again["results"]] == ["created", "unchanged"]
    assert list(only(drover.get("revisions"))["spec"]["images"]) == [IMAGE]
    absent = workload("absent", [{"name": "main", "image": "absent:1"}])
    assert "absent:1" in apply(drover, [config_map("other", text=MEGABYTE), absent], "?pull=never").json()["message"]


@pytest.mark.parametrize("query", ["", "?gracePeriodSeconds=0"])
def test_a_large_namespace_is_deleted_in_slices(simulated, query):
    maps = [config_map(f"c{number}") for number in range(9000)]
    apply(simulated, [namespace("large"), *maps], "?namespace=large").checked()

    def commits():
        lines = simulated.api("GET", "/metrics").body.decode().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("drover_store_commits_total"))

    before = commits()
    simulated.api("DELETE", "/api/v1/namespaces/large" + query).checked()
    wait_for(lambda: simulated.api("GET", "/api/v1/namespaces/large").status == 404, "the namespace to go")
    assert simulated.get("configmaps", "-A") == []
    assert commits() > before + 1


def test_the_deletion_of_a_large_kind_goes_on_after_a_crash(simulated):
    apply(simulated, [definition(), *(custom(name=f"w{number}") for number in range(9000))]).checked()
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com"

    with contextlib.closing(http.UnixConnection(simulated.socket, 60)) as deleter:
        deleter.request("DELETE", path)
        wait_for(lambda: simulated.api("GET", "/apis/example.com/v1/namespaces/default/widgets/w0").status == 404, "w0")
        simulated.stop(signal.SIGKILL)
    simulated.start()

    wait_for(lambda: simulated.api("GET", path).status == 404, "the definition to go")


def test_the_table_of_services_counts_their_ready_replicas():
    with Drover(flags=["--simulate", "3", "--simulate-network"]) as server:
        server.wait_for_nodes(3)
        front = {"labels": {"tier": "front"}}
        selectors = {
            "all": {"tier": "front"},
            "none": {"app": "a", "tier": "back"},
            "one": {"app": "a", "tier": "front"},
        }
        server.apply(
            workload("a", template=front, replicas=2),
            workload("b", template=front, replicas=3),
            *({**service(name), "spec": {"selector": selector}} for name, selector in selectors.items()),
            flags=["--wait"],
        )

        def ready():
            return [line.split()[3] for line in server.run("get", "services").stdout.splitlines()[1:]]

        assert ready() == ["5", "0", "2"]
        server.run("scale", "a", "--to", "0", "--wait")
        assert ready() == ["3", "0", "0"]


def test_a_large_scale_command_goes_in_slices_and_adds_all(simulated):
    simulated.apply(workload(), flags=["--wait"])
    order = {"items": [{"filters": ["app==web"], "number": 2500}]}
    document = {"apiVersion": "drover.dev/v1", "kind": "ScaleRequest", "metadata": {"name": "large"}, "spec": order}

    begun = simulated.api("POST", "/apis/drover.dev/v1/namespaces/default/scalerequests", document).checked().json()

    assert begun["status"].get("phase", "Running") == "Running"
    wait_for(lambda: simulated.get("scalerequest", "large")["status"].get("phase") == "Done", "the command to end")
    assert simulated.get("workload", "web")["status"]["placed"] == 2501


@pytest.mark.parametrize("setting", [{"allOrNothing": True}, {"rollout": {"strategy": "blueGreen"}}], ids=str)
def test_what_changes_all_replicas_at_once_has_a_limit(simulated, setting):
    def refusal(reply):
        assert reply.status == 422
        return reply.json()["message"]

    nowhere = {"placement": {"constraints": ["node==none"]}}
    assert "at most 1000 replicas, and this asks for 1001" in refusal(
        apply(simulated, [workload(replicas=1001, **nowhere, **setting)])
    )
    assert "at most 1000 replicas" in refusal(apply(simulated, [workload(replicas=600, per="node", **setting)]))
    apply(
        simulated, [workload(replicas=1000, **nowhere, **setting), workload("large", replicas=1001, **nowhere)]
    ).checked()
    assert "at most 1000 replicas" in refusal(simulated.api("PATCH", f"{WORKLOADS}/web", {"spec": {"replicas": 1001}}))
    assert "at most 1000 replicas" in refusal(simulated.api("PATCH", f"{WORKLOADS}/large", {"spec": setting}))


def test_too_many_replicas_are_not_orphaned(simulated):
    simulated.apply(workload(replicas=1001), flags=["--wait"])

    refused = simulated.api("DELETE", f"{WORKLOADS}/web?propagationPolicy=Orphan")

    assert refused.status == 413 and "more than 1000 replicas" in refused.json()["message"]
    assert all(replica["metadata"]["ownerReferences"] for replica in simulated.get("replicas"))


def test_an_apply_of_too_many_documents_changes_nothing(simulated):
    refused = apply(simulated, [config_map(f"c{number}") for number in range(10_001)])

    assert refused.status == 413 and "at most 10000 documents" in refused.json()["message"]
    assert simulated.get("configmaps") == []


def test_a_server_with_no_room_for_a_thread_goes_on(simulated):
    # A thread's stack takes 8 MiB, and a dry run's copy of the server is reaped by a thread.
    cap_memory(simulated, 6)
    for _ in range(2):
        apply(simulated, [config_map("small", text="x")], "?dryRun=All").checked()
