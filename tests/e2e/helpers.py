import json
import os
import shlex
import subprocess
import time
from pathlib import Path

import pytest
import yaml

from lab import CONDA, ROOT, http
from lab.docker import Docker
from lab.drover import BINARY
from lab.engine import with_libraries
from lab.waiting import wait_for

IMAGE = "busybox:lab"
WAIT = ["--wait"]
WORKLOADS = "/apis/drover.dev/v1/namespaces/default/workloads"
CONFIGMAPS = "/api/v1/namespaces/default/configmaps"
STAY = [IMAGE, "sh", "-c", 'trap "exit 0" TERM; sleep 100000 & wait']
APPS = Path(__file__).parent / "apps"
POSTGRES = Path("/usr/lib/postgresql/15")
CORPUS = ROOT.parent / "shared/corpus"

on_both_runtimes = pytest.mark.runtimes("docker", "native")
on_docker_only = pytest.mark.runtimes("docker")
on_native_only = pytest.mark.runtimes("native")
needs_conda = pytest.mark.skipif(
    not CONDA.exists() and not os.environ.get("CI"), reason="there is no conda client to install its programs with"
)
needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason="there is no corpus beside the checkout")


def container(name="main", script="", **fields):
    """Runs the script, then stays until SIGTERM."""
    command = ["sh", "-c", f'trap "exit 0" TERM\n{script}\nsleep 100000 & wait']
    return {"name": name, "image": IMAGE, "command": command, **fields}


def web_container(name="main", port=8080, **fields):
    return container(name, f"echo hello >/tmp/index.html; httpd -p {port} -h /tmp", **fields)


def workload(name="web", containers=None, template=None, **spec):
    return {
        "apiVersion": "drover.dev/v1",
        "kind": "Workload",
        "metadata": {"name": name},
        "spec": {**spec, "template": {"containers": containers or [container()], **(template or {})}},
    }


def postgres_files():
    """What an image needs of this machine to run PostgreSQL and its client."""
    programs = ("bin/postgres", "bin/initdb", "bin/psql", "lib/plpgsql.so", "lib/dict_snowball.so")
    data = ("/usr/share/postgresql/15", "/etc/passwd", "/usr/share/zoneinfo")
    return [*with_libraries(*(POSTGRES / name for name in programs)), *map(Path, data)]


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def name_of(resource):
    return resource["metadata"]["name"]


def names(resources):
    return {name_of(resource) for resource in resources}


def ids(containers):
    return {listed["Id"] for listed in containers}


def only(items):
    assert len(items) == 1, items
    return items[0]


def shell(drover, target, script, *flags, code=0):
    return drover.run("exec", target, *flags, "--", "sh", "-c", script, code=code).stdout


def touch_done(engine, container):
    engine.touch(container, "/tmp/done")


def wait_for_replica(drover, what, condition):
    """The first replica whose status meets the condition."""
    return wait_for(lambda: next((r for r in drover.get("replicas") if condition(r["status"])), None), what)


def restarts(status):
    return sum(entry["restarts"] for entry in status.get("containers", []))


def wait_until_settled(drover, name, count):
    def settled():
        found = drover.get("workload", name)
        status = found["status"]
        is_current = status.get("observedGeneration") == found["metadata"]["generation"]
        return is_current and status["desired"] == count and status["conditions"][0]["status"] == "True"

    wait_for(settled, f"{name} to settle at {count}")


def wait_for_counts(fleet, name, counts):
    """Until the engines run just this many, by node, and the server says that all is done."""
    wait_for(lambda: fleet.counts(name) == counts, f"{name} to run as {counts}")
    wait_until_settled(fleet.servers[0], name, sum(counts.values()))
    assert fleet.counts(name) == counts


def phases(drover, name="web"):
    return sorted(
        (r["spec"].get("node", ""), r["status"]["phase"]) for r in drover.get("replicas", "-l", f"app={name}")
    )


def wait_for_why(drover, name, words):
    return wait_for(lambda: words in (said := drover.run("why", name).stdout) and said, f"why {name} to say {words!r}")


def resource(kind, name, **spec):
    return {"apiVersion": "drover.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def namespace(name):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def with_volume(name="db", volume="data", script="", **spec):
    mounts = [{"name": volume, "mountPath": "/data"}]
    return workload(name, [container(script=script, volumeMounts=mounts)], {"volumes": [{"name": volume}]}, **spec)


def run_stranger(engine, name, start=True, **body):
    """A container that is not Drover's."""
    made = engine.call("POST", f"/containers/create?name={name}", {"Image": IMAGE, "Cmd": ["sleep", "9999"], **body})
    if start:
        engine.call("POST", f"/containers/{name}/start")
    return made["Id"]


def flags(flag, *values):
    return [word for value in values for word in (flag, value)]


def env(*lines):
    return flags("-e", *lines)


def labels(*lines):
    return flags("-l", *lines)


def start(docker, *options):
    """The id of a new container that stays until SIGTERM."""
    return docker("run", "-d", *options, *STAY)


def docker_as(fleet, client, folder):
    """The docker command on n4, with the role of a command line that is logged in there."""
    script = client.run("config", "docker", "--dir", str(folder / "docker")).stdout
    variables = dict(shlex.split(line)[1].split("=", 1) for line in script.splitlines())
    return Docker(fleet.engines["n4"], variables.pop("DOCKER_HOST"), **variables)


def messages(drover, subject):
    return drover.run("events", "--for", subject).stdout


def scale(drover, line, code=0):
    """`drover scale` with the words that a shell would make of the line. Gives all that it prints."""
    done = drover.run("scale", *shlex.split(line), code=code)
    return done.stdout + done.stderr


def engine_events(engine, container):
    """What the engine has done to it, as pairs of a time and an action. A signal is named by its number."""
    reply = http.request(engine.socket, "GET", f"/events?since=1&until={time.time():.6f}")
    return [
        (event["timeNano"] / 1e9, event["Actor"]["Attributes"].get("signal", event["Action"]))
        for event in map(json.loads, reply.body.splitlines())
        if event["Actor"]["ID"] == container
    ]


def converted(*words, stdin=b"", **variables):
    """What `drover convert` prints, by `Kind/name`."""
    done = convert(*words, stdin=stdin, **variables)
    assert done.returncode == 0, done.stderr.decode()
    return {f"{one['kind']}/{name_of(one)}": one for one in yaml.safe_load_all(done.stdout)}


def convert(*words, stdin=b"", **variables):
    command = [BINARY, "convert", *words]
    return subprocess.run(command, input=stdin, capture_output=True, env={"HOME": "/home/nobody", **variables})


def write_files(folder, files):
    """A text stands as it is, and anything else as JSON. Gives the first."""
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(contents if isinstance(contents, str) else json.dumps(contents))
    return str(folder / next(iter(files)))
