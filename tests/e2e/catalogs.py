"""What the tests of the catalog share."""

import json
import tempfile
from pathlib import Path

import yaml

from helpers import IMAGE, write_files
from lab.engine import with_libraries


def entry(version="1.0.0", **fields):
    return {"version": version, "description": "For a test", "image": IMAGE, "ports": [80], "volumes": [], **fields}


def add_catalog(server, folder, *flags, name="demo", **entries):
    write_files(folder, {f"{key}.yaml": value for key, value in entries.items()})
    return server.run("catalog", "add", name, str(folder), *flags)


def offers(server, *flags):
    """The versions, by entry, of all but the starter's."""
    found = json.loads(server.run("catalog", "search", "-ojson", *flags).stdout)
    return {one["name"]: one["version"] for one in found if one["catalog"] != "starter"}


def rendered(server, *words, output="yaml"):
    printed = server.run("install", *words, "--dry-run", "-o", output).stdout
    return {f"{one['kind']}/{one['metadata']['name']}": one for one in yaml.safe_load_all(printed)}


def main_of(workload):
    return workload["spec"]["template"]["containers"][0]


def variables_of(workload):
    return {one["name"]: one.get("valueFrom", one.get("value", "")) for one in main_of(workload).get("env", [])}


def import_redis(engine):
    """As redis:lab. Debian's checker is its server under another name, and comes with no service to start."""
    with tempfile.TemporaryDirectory() as folder:
        server = Path(folder, "redis-server")
        server.symlink_to("/usr/bin/redis-check-rdb")
        changes = ["EXPOSE 6379", "VOLUME /data", f"ENV PATH=/bin:/usr/bin:{folder}"]
        engine.import_busybox("redis:lab", changes, paths=with_libraries(server, Path("/usr/bin/redis-cli")))
