"""Workloads that answer, and clients that ask them from any host or container."""

import http.client
import json
import socket
import ssl
import threading
from types import SimpleNamespace

from helpers import IMAGE, container, only, resource, workload
from lab import ROOT
from lab.network import call_in_network
from lab.waiting import wait_for


def echo(name="web", labels=None, **spec):
    """lab/echo.py, on the host's own Python."""
    binds = [f"{path}:{path}:ro" for path in ("/usr", "/lib", "/lib64")] + [f"{ROOT}/lab/echo.py:/echo.py:ro"]
    main = {
        "name": "main",
        "image": IMAGE,
        "command": ["/usr/bin/python3", "-IS", "/echo.py"],
        "ports": [{"name": "http", "containerPort": 8080}],
        "readinessProbe": {"tcpSocket": {"port": 8080}},
        "docker": {"HostConfig": {"Binds": binds}},
    }
    return workload(name, [main], {"labels": labels or {}}, **spec)


def idle(name, node, **fields):
    return workload(name, [container(**fields)], placement={"nodes": [node]})


def service(name="web", **spec):
    return resource("Service", name, **{"selector": {"app": name}, "ports": [{"port": 80, "targetPort": 8080}], **spec})


def cluster_network(**spec):
    return resource("ClusterNetwork", "default", **spec)


def address_of(drover, name="web", *flags):
    return drover.get("service", name, *flags)["status"]["address"]


def inside(fleet, *labels):
    """The network of the one container with these labels, to ask from as from a host."""
    node, found = only(list(fleet.containers(*labels).items()))
    pid = fleet.engines[node].inspect(only(found)["Id"])["State"]["Pid"]
    return SimpleNamespace(call=lambda work: call_in_network(f"/proc/{pid}/ns/net", work))


def connect(place, address, port, timeout=10):
    return place.call(lambda: socket.create_connection((address, port), timeout))


def fetch(place, address, port=80, path="/", host=None, authority=None, timeout=10, **headers):
    """What the echo says, with the status. With an authority to trust, it is HTTPS."""
    connection = http.client.HTTPConnection(host or address)
    connection.sock = connect(place, address, port, timeout)
    try:
        if authority:
            context = ssl.create_default_context(cadata=authority)
            connection.sock = context.wrap_socket(connection.sock, server_hostname=host)
        serial = authority and connection.sock.getpeercert()["serialNumber"]
        connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        reply = connection.getresponse()
        body = reply.read().decode()
        said = json.loads(body) if body.startswith("{") else {"text": body, "location": reply.getheader("Location")}
        return {"status": reply.status, "serial": serial, **said}
    finally:
        connection.close()


def attempt(*place, **options):
    """The same, or nothing if there is no answer."""
    try:
        return fetch(*place, **{"timeout": 1, **options})
    except (OSError, http.client.HTTPException):
        return {}


def wait_for_status(status, *place, **options):
    return wait_for(lambda: (said := attempt(*place, **options)).get("status") == status and said, f"a {status}")


def wait_for_answerers(wanted, *place, **options):
    """Until just these replicas answer, each of them."""

    def heard():
        return {attempt(*place, **options).get("name") for _ in range(3 * len(wanted))}

    wait_for(lambda: heard() == set(wanted), f"{wanted} to answer")


class Load:
    """Asks again `pause` seconds after each answer, until the `with` block ends. No request may fail."""

    def __init__(self, pause=0.002, **askers):
        self.pause = pause
        self.counts = dict.fromkeys(askers, 0)
        self.failures = []
        self.ending = threading.Event()
        self.threads = [threading.Thread(target=self.keep_asking, args=item) for item in askers.items()]

    def keep_asking(self, name, ask):
        while not self.ending.wait(self.pause):
            try:
                said = ask()
                assert said["status"] == 200, said
            except Exception as error:
                self.failures.append(f"{name}, after {self.counts[name]}: {error!r}")
            self.counts[name] += 1

    def wait_for_more(self):
        before = dict(self.counts)
        wait_for(lambda: all(self.counts[name] >= count + 20 for name, count in before.items()), "more requests")

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        self.wait_for_more()
        return self

    def __exit__(self, *_):
        try:
            self.wait_for_more()
        finally:
            self.ending.set()
            for thread in self.threads:
                thread.join()
        assert self.failures == []


def tls_secret(name, files):
    data = dict(zip(("tls.crt", "tls.key"), (file.read_text() for file in files)))
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}
