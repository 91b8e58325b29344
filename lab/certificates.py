"""Certificates for the lab's own servers and routes."""

import subprocess
from pathlib import Path


def make_certificate(folder: Path, name: str, key: str = "ec") -> tuple[Path, Path]:
    """Signed by itself. Gives the files of the certificate and its key."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    kind = ["-newkey", key, *(["-pkeyopt", "ec_paramgen_curve:P-256"] if key == "ec" else [])]
    subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"]
    command = ["openssl", "req", "-x509", "-nodes", *kind, *subject, "-out", str(files[0]), "-keyout", str(files[1])]
    subprocess.run(command, check=True, capture_output=True)
    return files
