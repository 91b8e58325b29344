"""What the measurements share."""

import re
import subprocess
from pathlib import Path
from typing import Any, Optional

WORKLOADS = "/apis/drover.dev/v1/namespaces/default/workloads"
IMAGE = "drover-bench:1"
Figures = dict[str, float]


def workload(name: str, replicas: int) -> dict[str, Any]:
    container = {
        "name": "main",
        "image": IMAGE,
        "command": ["sleep", "3600"],
        "resources": {"requests": {"cpu": "10m", "memory": "8Mi"}},
    }
    return {
        "apiVersion": "drover.dev/v1",
        "kind": "Workload",
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "template": {"containers": [container]}},
    }


def megabytes(process: "Optional[subprocess.Popen[bytes]]", field: str) -> float:
    assert process
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024 / 1e6
