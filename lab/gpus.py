"""GPUs for a host that has none: a stand-in for NVIDIA's library NVML, whose answers a test can change at any time."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

MI = 1 << 20
WHOLE_GPU = 0xFFFFFFFF


@dataclass
class Gpu:
    uuid: str
    model: str = "NVIDIA A100-SXM4-40GB"
    memory: int = 40960 * MI
    used: int = 0
    load: int = 0
    # NVLink joins the GPUs of one group, other than 0.
    link_group: int = 0
    is_lost: bool = False
    # A list puts it in MIG mode.
    instances: Optional[list["Gpu"]] = None
    # The bytes that each process has, by its pid.
    processes: dict[int, int] = field(default_factory=dict)

    def lines(self, number: int, parent: str = "-") -> list[str]:
        flags = f"{self.link_group} {int(self.instances is not None)} {int(self.is_lost)}"
        lines = [f"device {self.uuid} {parent} {number} {self.memory} {self.used} {self.load} {flags} {self.model}"]
        lines += [f"process {self.uuid} {pid} {size}" for pid, size in self.processes.items()]
        for position, instance in enumerate(self.instances or []):
            lines += instance.lines(position, self.uuid)
        return lines


def build_nvml(folder: Path) -> Path:
    """Gives the folder, which then holds the library."""
    source = Path(__file__).with_name("nvml_stand_in.c")
    command = ["clang-19", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o", str(folder / "libnvidia-ml.so.1")]
    subprocess.run([*command, str(source)], check=True)
    return folder


class Nvml:
    """What the stand-in tells one agent. Change `gpus` or `driver`, and then call `save`."""

    def __init__(self, library: Path, file: Path, gpus: list[Gpu]) -> None:
        self.gpus = gpus
        # Or "missing", or "hung".
        self.driver = "ready"
        self.environment = {"LD_LIBRARY_PATH": str(library), "STAND_IN_GPUS": str(file)}
        self._file = file
        self._xids: list[str] = []
        self.save()

    def save(self) -> None:
        devices = [line for number, gpu in enumerate(self.gpus) for line in gpu.lines(number)]
        fresh = self._file.with_suffix(".new")
        fresh.write_text("\n".join([f"driver {self.driver}", *devices, *self._xids, ""]))
        fresh.replace(self._file)

    def raise_xid(self, uuid: str, number: int, instance: int = WHOLE_GPU) -> None:
        self._xids.append(f"xid {uuid} {number} {instance}")
        self.save()
