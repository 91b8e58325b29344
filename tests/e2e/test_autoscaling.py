"""Autoscalers under real load."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from helpers import WAIT, container, name_of, on_both_runtimes, only, resource, scale, shell, wait_for_counts
from helpers import wait_until_settled, workload
from lab.waiting import wait_for
from traffic import Load, echo, fetch, service, wait_for_status

pytestmark = on_both_runtimes

DECISION = "/apis/drover.dev/v1/namespaces/default/autoscalers/web/decision"
SERVES_METRICS = "echo 'queue{kind=\"mail\"} 0' >/tmp/metrics; httpd -p 9000 -h /tmp"
QUEUE = {"metric": "queue", "scrape": {"port": 9000, "labels": {"kind": "mail"}}}


def autoscaler(*policies, **spec):
    quick = {"interval": "500ms", "warmUp": "0s", "down": {"stabilization": "0s"}}
    return resource("Autoscaler", "web", workload="web", policies=policies, **{"max": 3, **quick, **spec})


def target(metric, value):
    return {"target": {"metric": metric, "value": value}}


def wait_for_count(drover, count):
    wait_for(lambda: drover.get("workload", "web")["spec"].get("replicas") == count, f"a count of {count}")


def wait_for_words(drover, words):
    def said():
        return words in (text := "\n".join(drover.api("GET", DECISION).json().get("arithmetic", []))) and text

    return wait_for(said, f"a decision that says {words!r}")


def changes(drover):
    return [change["to"] for change in drover.get("autoscaler", "web")["status"].get("changes", [])]


def set_queue(drover, replica, length):
    shell(
        drover,
        name_of(replica),
        f'printf \'queue{{kind="mail"}} {length}\\nqueue{{kind="x"}} 999\\n\' >/tmp/new; mv /tmp/new /tmp/metrics',
    )


def test_it_follows_cpu_and_top_shows_the_load(drover):
    burns = "(while :; do [ -e /tmp/burn ] && timeout 1 sh -c 'while :; do :; done' || sleep 1; done) &"
    main = container(script=burns, resources={"requests": {"cpu": "100m"}, "limits": {"cpu": "300m"}})
    drover.apply(workload(containers=[main]), autoscaler(target("cpu", "50%"), max=2), flags=WAIT)
    first = name_of(only(drover.get("replicas")))
    shell(drover, first, "touch /tmp/burn")
    wait_for_count(drover, 2)
    assert re.search(
        r"cpu: \d+m each x \d / 50m \(50% of the request\) = ", drover.run("describe", "autoscaler", "web").stdout
    )
    wait_for(lambda: re.search(rf"{first} +{drover.node} +\d{{2,}}m +\d+% +\d+\.\dMi", drover.run("top").stdout), "top")
    assert re.search(rf"{drover.node} +\d +\d+m +\d+% +[\d.]+Mi", drover.run("top", "nodes").stdout)
    shell(drover, first, "rm /tmp/burn")
    wait_for_count(drover, 1)


def test_it_follows_memory_and_an_update_with_a_surge_does_not_raise_the_count(drover):
    def holding(version):
        main = container(script="head -c 18m /dev/zero >/dev/shm/held", resources={"requests": {"memory": "40Mi"}})
        return workload(
            containers=[main], template={"labels": {"v": version}}, rollout={"surge": 2}, stop={"wait": "2s"}
        )

    drover.apply(holding("1"), autoscaler(target("memory", "60%"), min=2, max=4, warmUp="2s"), flags=WAIT)
    wait_for_words(drover, "each x 2")
    drover.apply(holding("2"), flags=WAIT)
    assert changes(drover) == []
    for replica in drover.get("replicas"):
        shell(drover, name_of(replica), "head -c 14m /dev/zero >/dev/shm/more")
    wait_for(lambda: changes(drover)[:1] == [3], "a third replica")


def test_it_follows_a_scraped_metric_and_never_goes_down_on_missing_data(drover):
    drover.apply(
        workload(containers=[container(script=SERVES_METRICS)]),
        autoscaler({"target": {**QUEUE, "value": 10}}),
        flags=WAIT,
    )
    first = only(drover.get("replicas"))
    set_queue(drover, first, 25)
    wait_until_settled(drover, "web", 3)
    shell(drover, name_of(first), "rm /tmp/metrics")
    assert "stays at 3" in wait_for_words(drover, "was answered with 404")
    set_queue(drover, first, 0)
    wait_for_count(drover, 1)
    assert changes(drover) == [3, 1]


def test_each_node_is_sized_by_its_own_load(trio, fleet):
    web = workload(containers=[container(script=SERVES_METRICS)], per="node", placement={"nodes": ["n2", "n3"]})
    trio.apply(web, autoscaler({"target": {**QUEUE, "value": 10}}, separately=True), flags=WAIT)
    busy = only(trio.get("replicas", "--field-selector", "spec.node=n2"))
    set_queue(trio, busy, 25)
    wait_for_counts(fleet, "web", {"n2": 3, "n3": 1})
    assert trio.get("autoscaler", "web")["status"]["counts"] == {"n2": 3, "n3": 1}
    assert "n2: " in trio.run("describe", "autoscaler", "web").stdout
    set_queue(trio, busy, 0)
    wait_for_counts(fleet, "web", {"n2": 1, "n3": 1})
    assert "needs per: node or per: group" in trio.apply(workload(), code=2).stderr


def test_steps_move_it_no_faster_than_its_limit(drover):
    steps = {"steps": {**QUEUE, "rules": [{"above": 5, "add": 1}, {"above": 20, "add": 3}]}}
    policy = autoscaler(steps, max=9, up={"limit": 2, "per": "1h"})
    drover.apply(workload(containers=[container(script=SERVES_METRICS)]), policy, flags=WAIT)
    set_queue(drover, only(drover.get("replicas")), 30)
    assert "is above 5" in wait_for_words(drover, "3 +1 = 4\nit may rise by 2 in 1h, so 3")
    assert changes(drover) == [3]


def test_requests_wake_it_from_zero_and_size_it_and_none_fails(trio, fleet, front):
    policy = autoscaler(target("requests", 5), min=0, down={"stabilization": "3s"})
    trio.apply(echo(), service(routes=[{"host": "a.test"}]), policy)
    wait_for_status(404, *front, host="other.test")
    wait_for_counts(fleet, "web", {})
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: fetch(*front, host="a.test", timeout=90), range(3)))
    assert [answer["status"] for answer in answers] == [200] * 3
    with Load(proxy=lambda: fetch(*front, host="a.test", timeout=90)):
        wait_until_settled(trio, "web", 3)
    wait_for_counts(fleet, "web", {})


def test_a_webhook_is_sent_the_metrics_and_sets_the_count_for_each_targeted_node(trio, fleet, oracle):
    oracle.answer = lambda question: {"replicas": 2}
    policy = autoscaler({"webhook": {"url": oracle.url}})
    trio.apply(workload(per="node", placement={"nodes": ["n2", "n3"]}), policy)
    wait_for_counts(fleet, "web", {"n2": 2, "n3": 2})
    asked = wait_for(
        lambda: (last := oracle.questions[-1])["ready"] == 4 and "cpu" in last["metrics"] and last, "metrics"
    )
    assert (asked["replicas"], asked["desired"]) == (2, 4) and asked["metrics"]["memory"]["mean"] > 0
    oracle.answer = lambda question: {"replicas": "1"}
    assert "stays at 2" in wait_for_words(trio, "no whole number")
    assert "no whole number" in trio.run("get", "autoscalers").stdout


@pytest.mark.parametrize("zone, count", [("Asia/Tokyo", 3), ("America/Lima", 1)])
def test_a_schedule_holds_in_its_own_time_zone(simulated, zone, count):
    began = datetime.now(ZoneInfo("Asia/Tokyo")) - timedelta(minutes=10)
    hours = {"cron": f"{began.minute} {began.hour} * * *", "timeZone": zone, "for": "1h", "replicas": 3}
    simulated.apply(workload(), autoscaler({"schedule": hours}))
    wait_for_words(simulated, zone)
    wait_until_settled(simulated, "web", count)


def test_only_the_autoscaler_writes_the_count(simulated):
    documents = workload(replicas=1), autoscaler(target("memory", "1Gi"), min=5, max=9)
    for _ in range(2):
        assert "replicas is skipped, since autoscaler/web sets the count" in simulated.apply(*documents).stderr
        assert len(simulated.get("replicas")) == 5
    simulated.apply(workload())
    assert simulated.get("workload", "web")["spec"]["replicas"] == 5
    for line in ("web --to 1", "-f app==web -n -1", "-f app==web -n 1"):
        assert "autoscaler/web sets the count" in scale(simulated, line, code=1)
    assert "has onSeize: forget" in simulated.apply(workload(onSeize="forget"), code=2).stderr
    cramped = workload(per="node", placement={"slots": 5})
    assert "could not have the max of autoscaler/web" in simulated.apply(cramped, code=2).stderr
    simulated.run("delete", "autoscaler", "web")
    scale(simulated, "web --to 1")
