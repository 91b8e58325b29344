"""Sends the same requests to Drover and to a real kube-apiserver, and compares their answers."""

import contextlib
import http.client
import json
import ssl

from lab.drover import Drover
from lab.kubernetes import TOKEN, ApiServer
from lab.network import Host
from lab.waiting import wait_for

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
MERGE, JSON_PATCH = "application/merge-patch+json", "application/json-patch+json"


class Side:
    def __init__(self, host, port, token):
        self.host, self.port, self.token = host, port, token

    def open(self, method, path, body=None, kind="application/json", accept="application/json"):
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=60, context=ssl._create_unverified_context()
        )
        self.host.call(connection.connect)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind, "Accept": accept}
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        return connection.getresponse()

    def ask(self, *request, **options):
        with self.open(*request, **options) as reply:
            text = reply.read()
            return reply.status, json.loads(text) if text.startswith(b"{") else {}, bool(reply.getheader("Warning"))


def essence(value):
    """Without ids, times and wording."""
    if isinstance(value, list):
        return [essence(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("kind") == "Status":
        causes = value.get("details", {}).get("causes", []) if value.get("reason") == "Invalid" else []
        # Kubernetes adds one with no field when it has skipped further checks, and repeats those of a scale path.
        faults = sorted({(one["field"], one["reason"]) for one in causes if one.get("field", "<")[0] not in "<."})
        return {"status": value["status"], "reason": value.get("reason"), "faults": faults}
    # Drover counts the generations of every kind.
    if value.get("kind") in ("ConfigMap", "Lease") and "metadata" in value:
        value = {**value, "metadata": {**value["metadata"], "generation": 0}}
    varying = ("uid", "resourceVersion", "creationTimestamp", "deletionTimestamp")
    skipped = ("managedFields", "deletionGracePeriodSeconds", "continue", "description", "format")
    return {key: "set" if key in varying else essence(item) for key, item in value.items() if key not in skipped}


class Both:
    def __init__(self, *sides):
        self.sides = sides

    def ask(self, method, path, body=None, **options):
        """`body` may be a function of the side. Gives Drover's status and answer."""
        ours, theirs = (one.ask(method, path, body(one) if callable(body) else body, **options) for one in self.sides)
        assert (ours[0], essence(ours[1]), ours[2]) == (theirs[0], essence(theirs[1]), theirs[2]), (method, path, body)
        return ours[:2]

    def eventually(self, path, status):
        for side in self.sides:
            wait_for(lambda: side.ask("GET", path)[0] == status, f"{path} to answer {status}")

    def define(self, document):
        """Gives the path of its collection."""
        assert [side.ask("POST", DEFINITIONS, document)[0] for side in self.sides] == [201, 201]
        spec = document["spec"]
        path = (
            f"/apis/example.com/v1/{'namespaces/default/' * (spec['scope'] == 'Namespaced')}{spec['names']['plural']}"
        )
        self.eventually(path, 200)
        return path


@contextlib.contextmanager
def both_servers():
    with ApiServer() as theirs, Host() as host, Drover(flags=["--listen", "127.0.0.1:7460"], host=host) as ours:
        yield Both(Side(host, 7460, ours.token("admin")), Side(theirs.host, 6443, TOKEN))
