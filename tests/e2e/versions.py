"""Workloads in several versions, and what an engine saw of their coming and going."""

import json
import time
from urllib.parse import urlencode

from helpers import container
from lab import http


def versioned(version, **fields):
    return container(env=[{"name": "VERSION", "value": version}], **fields)


class RunningCount:
    """Replays the engine's own record of starts and exits."""

    def __init__(self, drover):
        self.drover = drover
        self.count, self.since = len(drover.containers()), time.time()

    def history(self):
        filters = {"label": [f"drover.dev/node={self.drover.node}"], "event": ["start", "die"]}
        query = urlencode({"since": f"{self.since:.6f}", "until": f"{time.time():.6f}", "filters": json.dumps(filters)})
        counts = [self.count]
        # Only its agent has the native runtime's record.
        socket = self.drover.docker_socket if self.drover.engine.is_native else self.drover.engine.socket
        for line in http.request(socket, "GET", f"/events?{query}").checked().body.splitlines():
            counts.append(counts[-1] + (1 if json.loads(line)["Action"] == "start" else -1))
        return counts
