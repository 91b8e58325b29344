"""Users: their tokens and namespaces, whose Job is whose, and the uid that their containers run under."""

import copy
import json
import os
from pathlib import Path

import pytest

from helpers import IMAGE, STAY, WAIT, config_map, container, name_of, names, only, resource, shell, start, workload
from lab.docker import Docker
from lab.kubectl import Kubectl
from lab.waiting import wait_for
from test_gangs import TORCH

LAB = "/apis/drover.dev/v1/namespaces/lab"
JOBS = f"{LAB}/jobs"
NOT_BOBS = 'the user "bob" may not change or enter job/train: only its user alice, a lead of lab or an admin may'


def holding(server, token):
    """The command line of whoever has the token."""
    client = copy.copy(server)
    client.environment = {**server.environment, "DROVER_TOKEN": token.strip()}
    return client


def add_user(server, name, *flags):
    return holding(server, server.run("user", "add", name, *flags).stdout)


def header_of(client):
    return {"Authorization": f"Bearer {client.environment['DROVER_TOKEN']}"}


def docker_of(client):
    """The docker command, which sends the user's token."""
    docker = Docker(client, f"unix://{client.docker_socket}")
    settings = client.folder / f"docker-{client.environment['DROVER_TOKEN'].split('.')[2]}"
    settings.mkdir()
    (settings / "config.json").write_text(json.dumps({"HttpHeaders": header_of(client)}))
    docker.environment["DOCKER_CONFIG"] = str(settings)
    return docker


def whoami(client):
    return json.loads(client.run("whoami", "-o", "json").stdout)


def job(name="train", containers=None, template=None, **spec):
    return resource("Job", name, template={"containers": containers or [container()], **(template or {})}, **spec)


def running_replica(client, workload_name):
    selector = f"metadata.ownerReferences.name={workload_name},status.phase=Running"
    return only(wait_for(lambda: client.get("replicas", "--field-selector", selector), f"{workload_name} to run"))


def test_a_user_gets_a_token_more_namespaces_and_a_lead(simulated):
    added = simulated.run("user", "add", "alice", "--namespace", "lab", "--uid", "1001", "--gid", "2000")
    assert "namespace/lab created\nuser/alice created\n" in added.stderr
    alice = holding(simulated, added.stdout)
    assert alice.run("whoami").stdout.splitlines()[:4] == [
        "User:       alice",
        "Role:       project",
        "Namespaces: lab",
        "Runs as:    1001:2000",
    ]
    alice.apply(job())
    assert only(alice.get("jobs"))["metadata"]["namespace"] == "lab"
    assert "outside the namespace lab" in alice.run("get", "jobs", "-n", "vision", code=1).stderr

    # The token that she has gains the rights.
    simulated.run("user", "add", "alice", "-n", "vision,speech", "--lead")
    assert (whoami(alice)["namespaces"], whoami(alice)["leads"]) == (["lab", "vision", "speech"], ["vision", "speech"])
    alice.apply(job("look"), flags=["-n", "vision"])
    assert names(alice.get("jobs")) == {"train"} and names(alice.get("jobs", "-n", "vision")) == {"look"}
    row = simulated.run("user", "list").stdout.splitlines()[1].split()
    assert row[:5] == ["alice", "lab,vision,speech", "vision,speech", "1001", "2000"]

    simulated.run("user", "remove", "alice", "-n", "vision", "--lead")
    simulated.run("user", "remove", "alice", "-n", "lab")
    assert (whoami(alice)["namespaces"], whoami(alice)["leads"]) == (["vision", "speech"], ["speech"])
    assert names(alice.get("jobs")) == {"look"}

    # A later namespace of the same name is not hers, and a user with no namespace sees none.
    simulated.run("delete", "namespace", "vision", "speech")
    simulated.run("create", "namespace", "speech")
    assert "is in no namespace" in alice.run("get", "jobs", "-A", code=1).stderr
    assert whoami(simulated) == {"role": "admin", "namespaces": [], "leads": []}


def test_a_login_follows_its_user_to_another_namespace(island):
    token = island.run("user", "add", "alice", "-n", "lab").stdout
    alice = copy.copy(island)
    alice.environment = {**island.environment, "DROVER_HOST": "127.0.0.1:7460"}
    assert "Logged in as alice" in alice.run("login", "127.0.0.1:7460", "--token", "-", stdin=token).stdout
    alice.apply(job())
    island.run("user", "add", "alice", "-n", "vision")
    with alice.running("get", "jobs", "-w") as watch:
        watch.wait_for("train")
        island.run("user", "remove", "alice", "-n", "lab")
        wait_for(lambda: watch.process.poll() is not None, "her watch of lab to end")
    alice.apply(job("look"))
    assert {(one["metadata"]["namespace"], name_of(one)) for one in island.get("jobs", "-A")} == {
        ("lab", "train"),
        ("vision", "look"),
    }


def test_bad_input_adds_nothing_and_only_an_admin_adds(simulated):
    for words, complaint in [
        (["alice"], "say which namespace"),
        (["Alice Smith", "-n", "lab"], "the user's name"),
        (["alice", "-n", "lab,No_Good"], "--namespace"),
        (["alice", "-n", "lab", "--uid", "0"], "uid"),
        (["alice", "-n", "lab", "--uid", "4294967296"], "--uid"),
        (["alice", "-n", "lab", "--gid", "5"], "needs a uid"),
        (["alice", "-n", "lab", "--ttl", "soon"], "neither a time"),
    ]:
        refused = simulated.attempt("user", "add", *words)
        assert refused.returncode != 0 and complaint in refused.stderr and refused.stdout == "", refused
    assert simulated.get("users") == simulated.get("tokens") == [] and names(simulated.get("namespaces")) == {"default"}

    lead = add_user(simulated, "carol", "-n", "lab", "--lead", "--uid", "1003")
    for words in (["add", "carol", "-n", "default"], ["token", "carol"], ["remove", "carol"], ["list"]):
        assert "may not" in lead.run("user", *words, code=1).stderr
    assert "has this uid too" in simulated.run("user", "add", "dave", "-n", "lab", "--uid", "1003").stderr
    assert "there is no user" in simulated.run("user", "token", "erin", code=1).stderr


def test_a_new_token_ends_the_lost_one_and_removal_ends_all(simulated):
    lost = add_user(simulated, "alice", "-n", "lab")
    alice = holding(simulated, simulated.run("user", "token", "alice").stdout)
    second = holding(simulated, simulated.run("user", "token", "alice", "--keep").stdout)
    assert "revoked" in lost.run("whoami", code=1).stderr
    assert whoami(alice)["user"] == whoami(second)["user"] == "alice"

    link = simulated.api("POST", "/apis/drover.dev/v1/signin", headers=header_of(alice)).json()["path"]
    session = simulated.api("POST", "/console/session", {"code": link.split("/")[-1]}).json()["token"]
    browser = holding(simulated, session)
    assert whoami(browser)["user"] == "alice"

    alice.apply(job(), job("nightly", schedule={"cron": "@daily"}))
    replica = running_replica(alice, "job-train")
    with alice.running("get", "jobs", "-w") as watch:
        watch.wait_for("train")
        assert "Their other Jobs go on" in simulated.run("user", "remove", "alice").stdout
        wait_for(lambda: watch.process.poll() is not None, "her watch to end")
    for client in (alice, second, browser):
        assert "revoked" in client.run("get", "jobs", code=1).stderr
    assert simulated.get("tokens") == []
    assert names(simulated.get("jobs", "-A", "--field-selector", "spec.user=alice")) == {"train", "nightly"}
    assert simulated.get("job", "nightly", "-n", "lab")["spec"]["schedule"]["paused"]
    assert simulated.get("replica", name_of(replica), "-n", "lab")["status"]["phase"] == "Running"


def test_a_jobs_user_is_set_by_the_server_and_stays(simulated):
    alice = add_user(simulated, "alice", "-n", "lab", "--uid", "1001")
    bob = add_user(simulated, "bob", "-n", "lab")
    lead = add_user(simulated, "carol", "-n", "lab", "--lead", "--uid", "1003")
    hers = {"user": "alice", "uid": 1001, "gid": 1001}

    def owner(name):
        spec = alice.get("job", name)["spec"]
        return spec["user"], spec["template"].get("runAs")

    assert "the server sets this" in bob.apply(job(user="alice"), code=1).stderr
    assert "the server sets this" in bob.apply(job(template={"runAs": hers}), code=1).stderr
    assert "the server sets this" in bob.apply(workload(template={"runAs": hers}), code=1).stderr
    assert simulated.api("POST", JOBS, job(user="alice"), header_of(bob)).status == 403

    alice.apply(job(), flags=["--stack", "study"])
    assert "unchanged" in alice.apply(job(), flags=["--stack", "study"]).stdout
    alice.apply(alice.get("job", "train"), flags=["--stack", "study"])
    lead.apply(job(retries=2), flags=["--stack", "study"])
    assert simulated.api("PUT", f"{JOBS}/train", job(retries=3), header_of(lead)).status == 200
    for client in (alice, lead, simulated):
        assert "cannot be changed" in client.apply(job(user="carol"), flags=["-n", "lab"], code=1).stderr
    assert owner("train") == ("alice", hers)

    alice.apply(job("often", schedule={"cron": "@every 1s"}))
    run = wait_for(lambda: alice.get("job", "often")["status"].get("lastJob"), "a scheduled run")
    assert owner(run) == ("alice", hers)
    assert "only its user alice" in bob.run("delete", "job", run, code=1).stderr

    # An admin may make a Job on somebody's behalf. One that is nobody's is not every user's.
    simulated.apply(job("given", user="alice"), job("upkeep"), flags=["-n", "lab"])
    assert owner("given") == ("alice", hers)
    assert "only a lead of lab or an admin may" in alice.run("delete", "job", "upkeep", code=1).stderr


def test_only_its_user_a_lead_or_an_admin_changes_a_job(island):
    alice = add_user(island, "alice", "-n", "lab")
    bob = add_user(island, "bob", "-n", "lab")
    island.run("user", "add", "bob", "-n", "other", "--lead")
    lead = add_user(island, "carol", "-n", "lab", "--lead")
    script = config_map("script", run="true")
    train = job(containers=[container(envFrom=[{"configMapRef": {"name": "script"}}])])
    alice.apply(script, train, flags=["--stack", "study"])
    replica = name_of(running_replica(alice, "job-train"))
    before = alice.get("job", "train")

    for words in (
        ["delete", "job", "train"],
        ["cancel", "train"],
        ["retry", "train"],
        ["label", "job", "train", "a=b"],
        ["delete", "workload", "job-train"],
        ["restart", "job-train"],
        ["delete", "replica", replica],
        ["label", "replica", replica, "a=b"],
        ["stop", "study"],
        ["delete", "stack", "study"],
        ["exec", replica, "--", "true"],
        ["port-forward", replica, ":80"],
    ):
        assert NOT_BOBS in bob.run(*words, code=1).stderr, words
    assert NOT_BOBS in bob.apply(train, code=1).stderr
    for route in ("workloads/job-train/remove", "workloads/job-train/pause", f"replicas/{replica}/attach"):
        assert island.api("POST", f"{LAB}/{route}", headers=header_of(bob)).json()["message"] == NOT_BOBS
    to_none = {"Content-Type": "application/merge-patch+json", **header_of(bob)}
    assert island.api("PATCH", f"{LAB}/workloads/job-train/scale", {"spec": {"replicas": 0}}, to_none).status == 403
    assert "read by job/train of somebody else" in bob.apply(config_map("script", run="false"), code=1).stderr
    assert "may not" in bob.run("delete", "namespace", "lab", code=1).stderr
    # Pruning the Stack that holds it leaves it too.
    bob.apply(job("own"), flags=["--stack", "study", "--prune"])

    kubectl = Kubectl(bob)
    assert "train" in kubectl("get", "jobs.drover.dev")
    for words in (["delete"], ["annotate", "a=b"], ["patch", "--type=merge", "-p", '{"spec":{"retries":9}}']):
        assert NOT_BOBS in kubectl.run(words[0], "jobs.drover.dev/train", *words[1:], code=1).stderr
    project = holding(island, island.token("project", "-n", "lab"))
    assert "only its user alice" in project.run("delete", "job", "train", code=1).stderr

    after = alice.get("job", "train")
    assert (after["spec"], after["metadata"].get("deletionTimestamp")) == (before["spec"], None)
    assert name_of(running_replica(alice, "job-train")) == replica
    alice.run("label", "job", "train", "by=alice")
    lead.run("label", "job", "train", "and=carol")
    island.run("label", "job", "train", "-n", "lab", "also=admin")
    lead.run("delete", "stack", "study")
    wait_for(lambda: alice.get("jobs") == [], "the Stack's Jobs to go")


def test_the_name_of_an_upload_cannot_be_given_to_other_files(simulated, tmp_path):
    alice = add_user(simulated, "alice", "-n", "lab", "--uid", "1001")
    bob = add_user(simulated, "bob", "-n", "lab")
    (tmp_path / "train.py").write_text("print(1)")
    alice.run("run", "-d", "--name", "train", "--upload", str(tmp_path), IMAGE)
    hers = only(alice.get("uploads"))
    alice.run("delete", "job", "train")
    wait_for(lambda: alice.get("uploads") == [], "the name to be free")

    def make(parts):
        return simulated.api("POST", f"{LAB}/uploads", resource("Upload", name_of(hers), parts=parts), header_of(bob))

    assert "the hash of other parts" in make([*hers["spec"]["parts"], {"hash": "0" * 32, "size": 1}]).json()["message"]
    assert make(hers["spec"]["parts"]).status == 201


def test_a_user_cannot_choose_other_ids(simulated):
    alice = add_user(simulated, "alice", "-n", "lab", "--uid", "1001", "--gid", "2000")
    refusal = "the containers of the user alice run as 1001:2000, and cannot run as"
    assert refusal in alice.run("run", "-u", "0", IMAGE, "true", code=1).stderr
    assert refusal in alice.apply(workload(containers=[container(docker={"User": "1002"})]), code=1).stderr
    early = {"initContainers": [container("early", docker={"User": "1001:0"})]}
    assert refusal in alice.apply(job(template=early), code=1).stderr
    pod = {"restartPolicy": "Never", "securityContext": {"runAsUser": 0}, "containers": [container()]}
    of_kubernetes = {**resource("Job", "train", template={"spec": pod}), "apiVersion": "batch/v1"}
    assert refusal in alice.apply(of_kubernetes, code=1).stderr

    in_group = container(docker={"HostConfig": {"GroupAdd": ["0"]}})
    assert "only the gid 2000" in alice.apply(job(containers=[in_group]), code=1).stderr
    assert "only the gid 2000" in alice.apply(job(template={"fsGroup": 3000}), code=1).stderr
    probed = container(livenessProbe={"exec": {"command": ["true"], "user": "0"}})
    assert "run as 1001:2000" in alice.apply(workload(containers=[probed]), code=1).stderr
    application = {**resource("ApplicationConfiguration", "app", components=[]), "apiVersion": "core.oam.dev/v1alpha2"}
    assert "cannot run under a user's uid" in alice.apply(application, code=1).stderr
    assert alice.get("jobs") == alice.get("workloads") == []

    alice.apply(workload(containers=[container(docker={"User": "1001"})]), flags=WAIT)
    assert refusal in alice.apply(workload(containers=[container(docker={"User": "0"})]), code=1).stderr
    bob = add_user(simulated, "bob", "-n", "lab")
    assert "only its user alice" in bob.apply(workload(), code=1).stderr


def test_an_undo_and_a_one_off_run_under_a_new_uid(simulated):
    alice = add_user(simulated, "alice", "-n", "lab", "--uid", "1001")
    for script in ("echo one", "echo two"):
        alice.apply(workload(containers=[container(script=script)]), flags=WAIT)
    alice = add_user(simulated, "alice", "--uid", "1005")
    hers = {"user": "alice", "uid": 1005, "gid": 1005}

    alice.run("run", "--from", "web", "-d", "--name", "once", "true")
    assert alice.get("job", "once")["spec"]["template"]["runAs"] == hers
    lead = add_user(simulated, "carol", "-n", "lab", "--lead", "--uid", "1003")
    lead.run("run", "--from", "web", "-d", "--name", "leads", "true")
    assert lead.get("job", "leads")["spec"]["template"]["runAs"]["uid"] == 1003

    assert "under the uid 1005" in alice.run("rollout", "undo", "web", "--to", "1", "--wait").stdout
    web = alice.get("workload", "web")
    template = alice.get("revision", web["status"]["revision"])["spec"]["template"]
    assert template["runAs"] == web["spec"]["template"]["runAs"] == hers
    assert "echo one" in template["containers"][0]["command"][-1]
    assert "runs revision 1 already" in alice.run("rollout", "undo", "web", "--to", "1", code=1).stderr


def test_a_users_undo_says_that_it_keeps_todays_secrets(simulated):
    alice = add_user(simulated, "alice", "-n", "lab", "--uid", "1001")
    for word in ("one", "two"):
        login = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"WORD": word}}
        main = {**container(script=f"echo {word}"), "envFrom": [{"secretRef": {"name": "login"}}]}
        alice.apply(login, workload(containers=[main]), flags=WAIT)

    assert "with today's Secrets" in alice.run("rollout", "undo", "web", "--to", "1").stdout


@pytest.fixture
def storage(drover, tmp_path):
    """A folder that everybody in `lab` may mount and write to, with a file that only the uid 1002 may read."""
    folder = tmp_path / "storage"
    folder.mkdir()
    folder.chmod(0o1777)
    (folder / "bobs").write_text("private")
    (folder / "bobs").chmod(0o600)
    os.chown(folder / "bobs", 1002, 1002)
    drover.run("create", "namespace", "lab")
    drover.apply(resource("Quota", "lab", allow={"hostPaths": [{"path": str(folder)}]}), flags=["-n", "lab"])
    return folder


def mounting(folder):
    return {"volumes": [{"name": "storage", "hostPath": {"path": str(folder), "shared": True}}]}


AT_STORAGE = [{"name": "storage", "mountPath": "/storage"}]


def ids_of(path):
    return path.stat().st_uid, path.stat().st_gid


def test_files_on_shared_storage_are_the_users_and_others_cannot_enter(drover, storage, tmp_path):
    alice = add_user(drover, "alice", "-n", "first", "-n", "lab", "--uid", "1001", "--gid", "2000")
    bob = add_user(drover, "bob", "-n", "lab", "--uid", "1002")
    lead = add_user(drover, "carol", "-n", "lab", "--lead")
    early = {"name": "early", "image": IMAGE, "command": ["touch", "/storage/early"], "volumeMounts": AT_STORAGE}
    main = container(script="touch /storage/main", volumeMounts=[*AT_STORAGE, {"name": "kept", "mountPath": "/kept"}])
    volumes = [*mounting(storage)["volumes"], {"name": "kept"}]
    alice.apply(job(containers=[main], template={"initContainers": [early], "volumes": volumes}), flags=["-n", "lab"])
    found = running_replica(bob, "job-train")
    replica = name_of(found)
    wait_for((storage / "main").exists, "the Job's file")
    assert ids_of(storage / "early") == ids_of(storage / "main") == (1001, 2000)

    script = "touch ~/own /kept/own && echo $(whoami) $USER $HOME $(id -G) $(grep NoNewPrivs /proc/self/status)"
    assert shell(alice, replica, script, "-n", "lab") == "alice alice /home/alice 2000 NoNewPrivs: 1\n"
    assert shell(lead, replica, "id -u") == "1001\n"

    # Copying goes under her uid too, where the engine would copy as root.
    (tmp_path / "code").mkdir()
    (tmp_path / "code/train.py").write_text("print(1)")
    alice.run("cp", "-n", "lab", str(tmp_path / "code"), f"{replica}:/storage")
    assert ids_of(storage / "code/train.py") == (1001, 2000)
    alice.run("cp", "-n", "lab", f"{replica}:/storage/code", str(tmp_path / "back"))
    assert (tmp_path / "back/train.py").read_text() == "print(1)"
    stolen = str(tmp_path / "stolen")
    assert "Permission denied" in alice.run("cp", "-n", "lab", f"{replica}:/storage/bobs", stolen, code=1).stderr

    engine_id = only([one["id"] for one in found["status"]["containers"] if one["name"] == "main"])
    hers = docker_of(alice)
    assert hers("exec", "-u", "1001", engine_id, "id", "-G") == "2000"
    assert "cannot run as" in hers("exec", "-u", "0", engine_id, "id", code=1)
    assert "acts as root" in hers("cp", f"{engine_id}:/storage/bobs", stolen, code=1)
    assert not Path(stolen).exists()

    assert NOT_BOBS in bob.run("cp", f"{replica}:/storage/main", stolen, code=1).stderr
    his = docker_of(bob)
    for words in (["exec", engine_id, "true"], ["kill", engine_id], ["stop", engine_id], ["rm", "-f", engine_id]):
        assert NOT_BOBS in his(*words, code=1)

    alice.run("delete", "job", "train", "-n", "lab")
    assert not [one for one in drover.engine.call("GET", "/volumes")["Volumes"] if replica in one["Name"]]


def test_a_mount_does_not_step_over_a_private_folder(drover, tmp_path):
    shared = tmp_path / "shared"
    for name, uid in (("alice", 1001), ("bob", 1002)):
        (shared / name / "data").mkdir(parents=True)
        (shared / name / "data" / "note").write_text(f"{name}'s")
        os.chown(shared / name, uid, uid)
        (shared / name).chmod(0o700)
    alice = add_user(drover, "alice", "-n", "lab", "--uid", "1001")
    allow = {"hostPaths": [{"path": str(shared), "below": True}]}
    drover.apply(resource("Quota", "lab", allow=allow), flags=["-n", "lab"])

    assert alice.run("run", "-v", f"{shared}/alice/data:/x", IMAGE, "cat", "/x/note").stdout.strip() == "alice's"
    docker_of(alice)("run", "--rm", "-v", f"{shared}/alice/new:/x", IMAGE, "touch", "/x/made")
    assert ids_of(shared / "alice/new") == ids_of(shared / "alice/new/made") == (1001, 1001)

    alice.run("run", "-d", "--name", "peek", "-v", f"{shared}/bob/data:/x", IMAGE, "cat", "/x/note")
    wait_for(lambda: "Permission denied" in json.dumps(alice.get("replicas")), "the mount to be refused")


def test_a_workload_or_docker_run_does_not_get_round_the_uid(drover, storage):
    alice = add_user(drover, "alice", "-n", "lab", "--uid", "1001", "--gid", "2000")
    writer = container(script="touch /storage/served", volumeMounts=AT_STORAGE)
    alice.apply(workload("hers", [writer], mounting(storage)), flags=WAIT)
    docker = docker_of(alice)
    bind = ["-v", f"{storage}:/storage"]
    assert docker("run", "--rm", *bind, IMAGE, "sh", "-c", "touch /storage/run ~/own; whoami") == "alice"
    wait_for((storage / "served").exists, "the Workload's file")
    assert ids_of(storage / "served") == ids_of(storage / "run") == (1001, 2000)
    assert "cannot run as" in docker("run", "-u", "root", *bind, *STAY, code=125)
    assert "only the gid 2000" in docker("run", "--group-add", "0", *bind, *STAY, code=125)

    start(docker, "--name", "box")
    bob = add_user(drover, "bob", "-n", "lab", "--uid", "1002")
    assert "only its user alice" in docker_of(bob)("rm", "-f", "box", code=1)
    assert "only its user alice" in bob.run("exec", "hers", "--", "true", code=1).stderr
    assert "only its user alice" in bob.run("scale", "-f", "app==hers", "-n", "-1", code=1).stderr

    # An admin's runs as root, with the same folder.
    drover.apply(workload("roots", [container(volumeMounts=AT_STORAGE)], mounting(storage)), flags=["-n", "lab", *WAIT])
    assert "does not run under the uid 1001" in alice.run("exec", "roots", "--", "true", code=1).stderr
    assert (
        "does not run under the uid 1001" in alice.apply(workload("roots", [writer], mounting(storage)), code=1).stderr
    )


def test_a_users_own_list_of_groups_gives_them_no_other(drover):
    alice = add_user(drover, "alice", "-n", "lab", "--uid", "1001")
    accounts = config_map("accounts", passwd="alice:x:1001:0::/:/bin/sh\n", group="wheel:x:10:alice\n")
    mounts = [{"name": "accounts", "mountPath": f"/etc/{name}", "subPath": name} for name in ("passwd", "group")]
    volumes = {"volumes": [{"name": "accounts", "configMap": {"name": "accounts"}}]}
    hers = container(volumeMounts=mounts, docker={"User": "1001"})
    alice.apply(accounts, workload(containers=[hers], template=volumes), flags=WAIT)
    engine_id = running_replica(alice, "web")["status"]["containers"][0]["id"]
    assert "wheel" in shell(alice, "web", "cat /etc/group")
    assert set(shell(alice, "web", "grep -E '^(Gid|Groups)' /proc/1/status").split()) == {"Gid:", "Groups:", "1001"}
    assert docker_of(alice)("exec", "-u", "1001", engine_id, "id", "-G") == "1001"


def test_pytorch_finds_the_user_in_an_image_that_does_not_know_them(drover, tmp_path):
    alice = add_user(drover, "alice", "-n", "lab", "--uid", "1001")
    lent = [{"path": path, "readOnly": True, "below": True} for path in ("/usr", "/etc/alternatives")]
    drover.apply(resource("Quota", "lab", allow={"hostPaths": lent}), flags=["-n", "lab"])
    (tmp_path / "train.py").write_text(
        "import getpass, os, pwd, torch\n"
        "os.makedirs(torch.hub.get_dir())\n"
        "torch.save(torch.ones(1), 'model.pt')\n"
        "print(getpass.getuser(), pwd.getpwuid(os.stat('train.py').st_uid).pw_name, torch.hub.get_dir())\n"
    )
    said = alice.run("run", "--upload", str(tmp_path), *TORCH, IMAGE, "/usr/bin/python3", "train.py").stdout
    assert said == "alice alice /home/alice/.cache/torch/hub\n"
