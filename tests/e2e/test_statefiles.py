"""Nanocl's Statefiles through `drover apply`, on real engines."""

from helpers import APPS, shell
from traffic import attempt, cluster_network, wait_for_status


def test_a_statefile_runs_across_three_engines(fleet, trio, front):
    trio.apply(cluster_network(dns={"hosts": {"own.example": ["192.0.2.9"]}}))
    word = "007: [a, 'b'] # ${{ Envs.HOME }}"
    settings = ["--set", "domain=diner.example", "--set", f"word={word}"]
    trio.run("apply", "-f", str(APPS / "nanocl/Statefile.yml"), *settings, "--wait")

    assert fleet.counts("waiter") == {"n1": 1} and fleet.counts("kitchen") == {"n2": 1, "n3": 1}
    assert wait_for_status(200, *front, path="/cgi-bin/ask", host="diner.example")["text"] == word
    assert trio.run("logs", "open").stdout == "second\n"
    for name, address in {"supplier.example": "192.0.2.7", "own.example": "192.0.2.9"}.items():
        assert address in shell(trio, "waiter", f"nslookup -type=a {name}")

    # What the rules keep for some clients is closed to the rest.
    wait_for_status(403, *front, path="/staff", host="diner.example")
    assert wait_for_status(200, fleet.engines["n1"].host, "127.0.0.1", 9000)["text"] == word
    assert attempt(*front, 9000) == {}

    trio.run("delete", "stack", "nanocl")
    assert fleet.ids() == set() and trio.get("services,secrets,jobs") == []
