"""Workloads in several versions, and what an engine saw of their coming and going."""

import json
from datetime import datetime
from urllib.parse import urlencode

from helpers import container
from lab import http


def versioned(version, **fields):
    return container(env=[{"name": "VERSION", "value": version}], **fields)


class RunningCount:
    """Replays the engine's own record of starts and exits."""

    def __init__(self, drover):
        self.drover = drover
        self.count, self.since = len(drover.containers()), self.now()

    def now(self):
        return self.drover.engine.call("GET", "/info")["SystemTime"]

    def history(self):
        filters = {"label": [f"drover.dev/node={self.drover.node}"], "event": ["start", "die"]}
        query = urlencode(
            {"since": as_seconds(self.since), "until": as_seconds(self.now()), "filters": json.dumps(filters)}
        )
        counts = [self.count]
        for line in http.request(self.drover.engine.socket, "GET", f"/events?{query}").checked().body.splitlines():
            counts.append(counts[-1] + (1 if json.loads(line)["Action"] == "start" else -1))
        return counts


def as_seconds(moment):
    return f"{datetime.fromisoformat(moment).timestamp():.6f}"
