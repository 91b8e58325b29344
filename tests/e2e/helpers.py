from lab.waiting import wait_for

IMAGE = "busybox:lab"
WAIT = ["--wait"]
WORKLOADS = "/apis/drover.dev/v1/namespaces/default/workloads"
CONFIGMAPS = "/api/v1/namespaces/default/configmaps"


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
