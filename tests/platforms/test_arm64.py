"""The packages for arm64. qemu-user runs their program, and the engine and its containers are this machine's."""

import re
import shutil
import struct

import pytest

from lab import ROOT
from lab.engine import PrivateEngine
from installing import apply_readme_workload, machine_beside, make_packages, server_flags

BUILD = ROOT / "build/arm64"
ELF_FOR_ARM64 = 183


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return make_packages(BUILD, tmp_path_factory.mktemp("packages"))


def test_the_program_and_the_pause_and_nvml_programs_inside_it_are_for_arm64():
    # The header of an executable or of a position-independent one, up to the field that names the machine.
    headers = re.findall(rb"\x7fELF\x02\x01\x01.{9}[\x02\x03]\x00(..)", (BUILD / "drover").read_bytes(), re.S)
    assert [struct.unpack("<H", machine)[0] for machine in headers] == [ELF_FOR_ARM64] * 3


@pytest.mark.parametrize(
    "kind, name, install, program",
    [
        ("deb", "_arm64.deb", "dpkg --force-architecture -i", "/usr/bin/drover"),
        ("rpm", ".aarch64.rpm", "rpm --install --nodeps --ignorearch", "/usr/bin/drover"),
        ("gz", "-aarch64.tar.gz", "tar -C /usr/local --strip-components=1 -xf", "/usr/local/bin/drover"),
    ],
    ids=["deb", "rpm", "tarball"],
)
def test_a_package_runs_the_readmes_workload(packages, tmp_path, kind, name, install, program):
    assert packages[kind].name.endswith(name)
    data = tmp_path / "data"
    with PrivateEngine() as engine, machine_beside(engine, tmp_path) as machine:
        machine(*install.split(), shutil.copy(packages[kind], tmp_path))
        machine("systemd-run", "--service-type=notify", "qemu-aarch64", program, "server", *server_flags(engine, data))
        apply_readme_workload(machine, engine, ["qemu-aarch64", program, "-H", f"unix://{data}/drover.sock"])
