"""What the tests of `drover queue`, `drover usage` and a Job's admission share."""

import json
import os
import subprocess

from helpers import container, namespace, resource
from lab.drover import BINARY
from lab.waiting import wait_for

ADDRESS = "127.0.0.1:7460"


def job(name, ns="default", requests=None, **spec):
    """It runs until it is stopped."""
    main = container(resources={"requests": requests or {}})
    return in_namespace(ns, resource("Job", name, template={"containers": [main]}, **spec))


def quota(ns, **spec):
    return in_namespace(ns, resource("Quota", "quota", **spec))


def in_namespace(ns, document):
    return {**document, "metadata": {**document["metadata"], "namespace": ns}}


def add_namespaces(server, *names):
    server.apply(*map(namespace, names))


def wait_for_phase(server, name, phase, ns="default"):
    wait_for(lambda: server.get("job", name, "-n", ns)["status"]["phase"] == phase, f"{name} to be {phase}")


def report(server, *words):
    return json.loads(server.run(*words, "-o", "json").stdout)


class Person:
    """The command line of a new user of an `island`."""

    def __init__(self, server, name, *namespaces):
        self.server = server
        flags = [word for ns in namespaces for word in ("--namespace", ns)]
        token = server.run("user", "add", name, *flags).stdout.strip()
        self.environment = {**server.environment, "DROVER_HOST": ADDRESS, "DROVER_TOKEN": token}

    def run(self, *words, stdin="", code=0):
        command = self.server.inside(os.fspath(BINARY), *words)
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=self.environment, timeout=120)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def apply(self, document, code=0):
        return self.run("apply", "-f", "-", stdin=json.dumps(document), code=code)
