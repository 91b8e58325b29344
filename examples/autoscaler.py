#!/usr/bin/env python3
"""An autoscaler of one's own: a replica for every ten files in a folder. It needs nothing but the API.

usage: autoscaler.py SOCKET WORKLOAD FOLDER
"""

import http.client
import json
import math
import os
import socket
import sys
import time
from typing import Any

FILES_EACH = 10
MOST = 20


def call(server: str, method: str, path: str, body: Any = None) -> Any:
    connection = http.client.HTTPConnection("localhost")
    connection.sock = socket.socket(socket.AF_UNIX)
    try:
        connection.sock.connect(server)
        connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/merge-patch+json"})
        reply = json.load(connection.getresponse())
    finally:
        connection.close()
    if reply["kind"] == "Status":
        raise OSError(reply["message"])
    return reply


def main(server: str, workload: str, folder: str) -> None:
    path = f"/apis/drover.dev/v1/namespaces/default/workloads/{workload}"
    while True:
        try:
            wanted = min(math.ceil(len(os.listdir(folder)) / FILES_EACH), MOST)
            if call(server, "GET", path)["spec"].get("replicas") != wanted:
                call(server, "PATCH", path, {"spec": {"replicas": wanted}})
        except OSError as error:
            # With no data the count stays as it is.
            print(error, file=sys.stderr)
        time.sleep(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
