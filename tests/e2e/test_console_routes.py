"""The routes that the console is built on, as other clients meet them."""

import json
import socket
import ssl

import pytest

from helpers import WAIT, container, namespace, resource, workload
from lab.waiting import wait_for

API = "/apis/drover.dev/v1"
# The example of RFC 6455.
KEY, ACCEPT = "dGhlIHNhbXBsZSBub25jZQ==", "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="


class Socket:
    def __init__(self, server, path, token, origin="https://127.0.0.1:7460"):
        plain = server.host.call(lambda: socket.create_connection(("127.0.0.1", 7460), 60))
        self.connection = ssl._create_unverified_context().wrap_socket(plain)
        head = [f"GET {API}{path} HTTP/1.1", "Host: 127.0.0.1:7460", "Connection: Upgrade", "Upgrade: websocket"]
        head += [f"Origin: {origin}", f"Sec-WebSocket-Key: {KEY}", f"Sec-WebSocket-Protocol: drover.v1, bearer.{token}"]
        self.connection.sendall(("\r\n".join(head) + "\r\n\r\n").encode())
        self.file = self.connection.makefile("rb")
        assert ACCEPT.encode() in b"".join(iter(self.file.readline, b"\r\n"))
        self.greeting = json.loads(self.frame()[1])

    def frame(self):
        opcode, size = self.file.read(2)
        return opcode & 15, self.file.read(int.from_bytes(self.file.read(2), "big") if size == 126 else size)

    def kinds_until(self, last):
        kinds = set()
        while last not in kinds:
            kinds |= set(self.frame()[1].decode().split())
        return kinds

    def wait_for_close(self):
        while self.frame()[0] != 8:
            pass
        assert self.file.read() == b""


def ask(server, path, token=None):
    return server.api("GET", API + path, headers=token and {"Authorization": f"Bearer {token}"})


def test_a_project_learns_nothing_of_other_namespaces(island):
    island.apply(namespace("shop"))
    token = island.token("project", "-n", "shop")
    changes = Socket(island, "/changes", token)
    island.apply(workload("hidden", placement={"nodes": ["nowhere"]}))
    wait_for(lambda: ask(island, "/trouble").json()["totals"] == {"workloads": 1}, "the trouble")
    island.apply(resource("Volume", "hidden-too"), flags=["-n", "shop"])
    assert not {"Workload", "Replica", "Node", "Event"} & changes.kinds_until("Volume")
    assert [one["name"] for one in ask(island, "/search?q=HIDDEN", token).json()["items"]] == ["hidden-too"]
    assert ask(island, "/search?q=sim", token).json()["total"] == 0
    assert ask(island, "/trouble?namespace=shop", token).json()["items"] == []
    for path in (
        "/trouble",
        "/rows/workloads",
        "/rows/nodes",
        "/gpuhistory",
        "/namespaces/default/workloads/hidden/history",
    ):
        assert ask(island, path, token).status == 403, path
    assert ask(island, "/rows/tokens", island.token("viewer")).status == 403


def test_a_socket_needs_a_token_and_the_consoles_own_site_and_ends_with_its_token(island):
    token = island.token("viewer", "--name", "brief")
    assert Socket(island, "/changes", "wrong").greeting["code"] == 401
    assert Socket(island, "/changes", token, "https://other.test").greeting["code"] == 403
    changes = Socket(island, "/changes", token)
    assert changes.greeting == {}
    island.run("token", "revoke", "brief")
    changes.wait_for_close()


@pytest.mark.parametrize("frame", [b"\x88\x80mask", b"\x82\x01a", b"\x82\xff" + b"\xff" * 8 + b"mask"])
def test_a_close_and_a_frame_that_is_bare_or_huge_end_a_socket(island, frame):
    changes = Socket(island, "/changes", island.token("viewer"))
    changes.connection.sendall(frame)
    changes.wait_for_close()


def test_any_page_of_a_long_table_is_that_of_the_sorted_whole(island):
    island.apply(workload(replicas=2500), flags=WAIT)
    by_node = sorted((one["spec"]["node"], one["metadata"]["name"]) for one in island.get("replicas"))
    for offset in (0, 1234, 2490, 9999):
        for order, whole in (("", by_node), ("&descending=true", by_node[::-1])):
            page = ask(island, f"/rows/replicas?sort=Node&offset={offset}&limit=20{order}").json()
            assert [(row["cells"]["Node"], row["name"]) for row in page["rows"]] == whole[offset:][:20]
            assert page["total"] == 2500
    for query in ("sort=Colour", "limit=201", "offset=-1", "offset=9223372036854775807"):
        assert ask(island, f"/rows/replicas?{query}").status == 400, query


def test_usage_is_sampled_while_nobody_looks(drover):
    drover.apply(workload(containers=[container(script="head -c 30000000 /dev/zero >/dev/shm/held")]))
    history = "/namespaces/default/workloads/web/history"
    sample = wait_for(lambda: ask(drover, history).json()["usage"], "a sample", every=1)[0]
    assert 30e6 < sample[2] < 200e6 and ask(drover, history).json()["counts"][-1][1:] == [1, 1]
