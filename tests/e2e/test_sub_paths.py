"""A `subPath` of a volume that containers write to."""

import os

from helpers import IMAGE, container, on_both_runtimes, on_docker_only, only, shell, wait_for_replica, workload
from lab.waiting import wait_for

pytestmark = on_both_runtimes


def mount(path, sub_path="", name="data", **more):
    return {"name": name, "mountPath": path, **({"subPath": sub_path} if sub_path else {}), **more}


def test_it_is_that_part_of_the_volume_as_a_folder_or_a_file(drover):
    script = "mkdir /tmp/www; echo page >/tmp/www/index.html; cp -r /tmp/www /all/site; echo one >/all/app.conf"
    prepare = {"name": "prepare", "image": IMAGE, "command": ["sh", "-c", script]}
    prepare["volumeMounts"] = [mount("/all", name="scratch")]
    mounts = [
        mount("/site", "site/", "scratch", readOnly=True),
        mount("/etc/app.conf", "app.conf", "scratch"),
        mount("/new", "made/here", "scratch"),
        mount("/all", name="scratch"),
        mount("/rows", "db"),
        mount("/claim"),
    ]
    volumes = [
        {"name": "scratch", "emptyDir": {"medium": "Memory"}},
        {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
    ]
    main = container(volumeMounts=mounts, securityContext={"runAsUser": 1001})
    spec = {"initContainers": [prepare], "containers": [main], "volumes": volumes, "securityContext": {"fsGroup": 1001}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": {}}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": spec}
    drover.apply(claim, pod, flags=["--wait"])

    assert shell(drover, "app", "find /site -type f; cat /etc/app.conf") == "/site/index.html\none\n"
    assert shell(drover, "app", "echo a >/new/f; echo b >/rows/t; cat /all/made/here/f /claim/db/t") == "a\nb\n"
    uid = only(drover.get("replicas"))["metadata"]["uid"]
    assert only(drover.get("volumes"))["metadata"]["name"] == "data"

    drover.run("delete", "workload", "app")
    assert not os.path.exists(f"/run/drover-sub-paths/{uid}")
    assert (drover.engine.folder_of("drover_default_data") / "db/t").read_text() == "b\n"
    drover.run("delete", "volume", "data", "--data")


def test_it_may_name_a_socket(drover):
    # syslogd makes its socket where /dev/log leads.
    script = "ln -s /all/log.sock /dev/log; busybox syslogd; until test -S /all/log.sock; do sleep 0.1; done"
    prepare = {"name": "prepare", "image": IMAGE, "command": ["sh", "-c", script], "volumeMounts": [mount("/all")]}
    main = container(volumeMounts=[mount("/log.sock", "log.sock")])
    template = {"initContainers": [prepare], "volumes": [{"name": "data", "emptyDir": {}}]}
    drover.apply(workload(containers=[main], template=template), flags=["--wait"])
    assert shell(drover, "web", "stat -c %F /log.sock") == "socket\n"


@on_docker_only
def test_a_link_cannot_lead_it_out_of_the_volume(drover):
    main = container(volumeMounts=[mount("/part", "part"), mount("/whole")])
    drover.apply(
        workload(containers=[main], template={"volumes": [{"name": "data", "emptyDir": {}}]}), flags=["--wait"]
    )
    drover.engine.on_disk("/srv/of-the-host").write_text("not for containers")
    shell(drover, "web", "echo own >/part/own; cd /whole; mv part moved; ln -s /srv part")
    made = only(drover.containers())["Id"]

    # The engine mounts a container's volumes anew for each copy.
    copied = drover.engine.docker.attempt("cp", f"{made}:/part", "-").stdout
    assert b"of-the-host" not in copied
    drover.engine.kill(made)
    failed = wait_for_replica(drover, "the restart to fail", lambda status: status["phase"] == "Failed")
    # From Engine 26 on the engine mounts it, and refuses in its own words.
    refusals = ('cannot mount the subPath "part" of data', "escapes the base directory")
    assert any(refusal in failed["status"]["message"] for refusal in refusals)


@on_docker_only
def test_it_comes_back_after_a_reboot(fleet):
    server = fleet.serve("n1")
    main = container(script="echo start >>/part/starts", volumeMounts=[mount("/part", "a/b")])
    server.apply(workload(containers=[main], template={"volumes": [{"name": "data"}]}), flags=["--wait"])
    # The engine's mounts go with it.
    fleet.engines["n1"].stop()
    fleet.engines["n1"].start()
    wait_for(lambda: server.attempt("exec", "web", "--", "cat", "/part/starts").stdout == "start\n" * 2, "a restart")


def test_a_part_that_the_last_release_kept_in_a_volume_of_its_own_keeps_its_data(drover):
    def claim_pod(name, *mounts):
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        spec = {"containers": [container(volumeMounts=mounts)], "volumes": volumes}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}

    as_it_was = {"volumes": [{"name": "data", "volume": {"name": "data.db"}}]}
    writer = container(script="echo rows >/db/table", volumeMounts=[mount("/db")])
    drover.apply(workload("app", [writer], as_it_was), flags=["--wait"])
    drover.run("delete", "workload", "app")

    drover.apply(claim_pod("app", mount("/db", "db"), mount("/all")), flags=["--wait"])
    assert shell(drover, "app", "cat /db/table /all/db/table") == "rows\nrows\n"
    drover.run("delete", "workload", "app")
    drover.run("delete", "volume", "data", "data.db", "--data")
