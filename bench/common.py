"""What the measurements share."""

import re
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Union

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


def mebibytes(process: "Union[subprocess.Popen[bytes], int, None]", field: str = "VmRSS") -> float:
    assert process
    status = Path(f"/proc/{process if isinstance(process, int) else process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) / 1024


def seconds(action: Callable[..., object], *arguments: object) -> float:
    began = time.monotonic()
    action(*arguments)
    return time.monotonic() - began
