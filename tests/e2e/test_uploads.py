"""`run --upload`: what is sent, where it arrives, and what it costs the cluster."""

import hashlib
import io
import os
import random
import re
import signal
import subprocess
import tarfile
import zlib

import pytest

from helpers import IMAGE, container, name_of, namespace, on_both_runtimes, on_docker_only, only, resource, workload
from helpers import write_files
from lab.drover import Drover
from lab.etcd import Etcd
from lab.waiting import wait_for

pytestmark = on_both_runtimes

UPLOADS = "/apis/drover.dev/v1/namespaces/default/uploads"
MEBIBYTE = 1 << 20

PATTERNS = r"""# a comment
*.log
!keep.log
/top.txt
build/
!build/never.txt
data/*
!data/small.csv
docs/**/*.tmp
**/cache
out/**
!out/wanted
a?c
[0-9]*.dat
[!x]y.z
[[:upper:]]pper
\#hash
\!bang
space\ 
trailing   
[broken
nested/deep.txt
"""  # noqa: W291
FILES = """app.py x.log keep.log top.txt sub/top.txt build/never.txt sub/build data/big.csv data/small.csv data/more/x
docs/a.tmp docs/x/y/b.tmp docs/c.md cache/x sub/cache/y out/a/b out/wanted abc a/c 1.dat x1.dat ay.z xy.z Upper upper
#hash !bang space trailing [broken nested/deep.txt sub/nested/deep.txt sub/x.log sub/own.py sub/inner/own.py .env é.log
""".split()


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    """A cluster for dry runs, whose command line has a home of its own."""
    with Drover(flags=["--simulate", "1"]) as server:
        server.environment.update(HOME=str(tmp_path_factory.mktemp("home")), GIT_CONFIG_NOSYSTEM="1")
        server.wait_for_nodes(1)
        yield server


def git(checker, folder, *words):
    return subprocess.run(
        ["git", "-C", folder, *words], env=checker.environment, check=True, capture_output=True
    ).stdout


def as_git_lists(checker, folder):
    return set(git(checker, folder, "ls-files", "-zco", "--exclude-standard").decode().split("\0")) - {""}


def listed(checker, folder):
    said = checker.run("run", "--dry-run", "--upload", str(folder), IMAGE).stderr
    return {line[2:] for line in said.split("\n") if line.startswith("  ")}


def make_project(folder):
    write_files(folder, {**dict.fromkeys([*FILES, "space "], ""), "sub/.gitignore": "!x.log\n/own.py\n"})
    (folder / ".gitignore").write_text(PATTERNS)


def test_it_leaves_out_what_git_does_however_the_file_was_saved(checker, tmp_path):
    make_project(tmp_path)
    outside_a_repository = listed(checker, tmp_path)
    git(checker, tmp_path, "init")
    wanted = as_git_lists(checker, tmp_path)
    assert {"keep.log", "sub/x.log", "sub/build"} <= wanted and not {"x.log", "build/never.txt"} & wanted
    assert listed(checker, tmp_path) == outside_a_repository == wanted

    windows = ("*.log\n" + PATTERNS.replace("*.log\n", "", 1)).replace("\n", "\r\n")
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / ".gitignore").write_bytes(windows.encode(encoding))
        assert listed(checker, tmp_path) == wanted, encoding
    assert not checker.get("uploads") and not checker.get("jobs")


def test_it_heeds_the_rest_of_the_repository(checker, tmp_path):
    project = tmp_path / "project"
    make_project(project)
    git(checker, project, "init")
    write_files(tmp_path, {"everywhere": ".env\n", "project/.git/info/exclude": "app.py\n", "project/build/more": ""})
    git(checker, project, "config", "core.excludesFile", str(tmp_path / "everywhere"))
    git(checker, project, "add", "--force", "build/never.txt", "x.log")
    found = listed(checker, project)
    assert found == as_git_lists(checker, project)
    assert {"build/never.txt", "x.log"} <= found and not {".env", "app.py", "build/more"} & found
    assert listed(checker, project / "sub") == as_git_lists(checker, project / "sub")
    assert listed(checker, project / "build") == {"never.txt", "more"}

    write_files(project, {"vendor/.gitignore": "*.o\n", "vendor/a.o": "", "vendor/its.log": ""})
    git(checker, project / "vendor", "init")
    assert listed(checker, project) - found == {"vendor/.gitignore", "vendor/its.log"}


def test_random_patterns_give_what_git_gives(checker, tmp_path):
    chance = random.Random(1)
    names = ["a", "b", "ab", "a.b", "-", "[a", "b]"]
    pieces = ["a", "b", ".", "*", "*", "?", "/", "/", "/**/", "[ab]", "[!a]", "[a-b]", "[]a]", "[", "]", "-", "\\", " "]
    for case in range(300):
        lines = [
            chance.choice(["", "", "!", "/", "**/"])
            + "".join(chance.choices(pieces, k=chance.randint(1, 3)))
            + chance.choice(["", "", "/", "/**"])
            for _ in range(4)
        ]
        # Git's releases differ on two stars that follow a letter.
        files = {".gitignore": re.sub(r"(?<=[^/\n])\*\*+", "*", "\n".join(lines))}
        for top in chance.sample(names, 4):
            files[chance.choice([top, f"{top}/{chance.choice(names)}", f"{top}/a/{chance.choice(names)}"])] = ""
        write_files(tmp_path / str(case), files)
    git(checker, tmp_path, "init")
    wanted = as_git_lists(checker, tmp_path)
    assert 600 < len(wanted) < 1400
    assert listed(checker, tmp_path) == wanted


def test_a_folder_over_a_limit_is_refused_with_what_makes_it_so(checker, tmp_path):
    def refusal(folder, *flags):
        return checker.run("run", "--upload", str(folder), *flags, IMAGE, code=2).stderr

    write_files(tmp_path, {"train.py": "print(1)", "runs/model.pt": ""})
    os.truncate(tmp_path / "runs/model.pt", 100_000 * MEBIBYTE)
    assert "limit is 256 MiB. The largest files are runs/model.pt (100000.0 MiB), train.py" in refusal(tmp_path)
    (tmp_path / "runs/model.pt").write_bytes(os.urandom(33 * MEBIBYTE))
    assert "limit of 32 MiB. The largest files are runs/model.pt (33.0 MiB)" in refusal(tmp_path)
    for number in range(20_000):
        os.link(tmp_path / "train.py", tmp_path / "runs" / str(number))
    assert re.search(r"limit of 20000 files and folders.* runs/ \(20000\)", refusal(tmp_path))

    write_files(tmp_path, {".gitignore": "runs/"})
    assert listed(checker, tmp_path) == {".gitignore", "train.py"}
    assert "No such file" in refusal(tmp_path / "missing")
    assert "not a folder" in refusal(tmp_path / "train.py")
    assert "absolute path" in refusal(tmp_path, "-w", "src")
    assert "spec.deadline" in refusal(tmp_path, "--deadline", "soon")
    assert not checker.get("uploads") and not checker.get("jobs")


def test_the_folder_is_the_working_directory_of_the_users_job_on_every_node_and_after_a_restart(fleet, trio, tmp_path):
    trio.run("create", "namespace", "vision")
    user = fleet.client("n4", trio.run("user", "add", "first", "--namespace", "vision", "--uid", "1501").stdout.strip())
    project = tmp_path / "project"
    script = """#!/bin/sh
        echo $PWD $(cat src/é.txt near absolute) $(stat -c %a:%u run.sh private src) $(readlink near) $(ls -A)
        md5sum weights; echo changed >src/é.txt && touch result"""
    write_files(tmp_path, {"outside": "not for the cluster"})
    write_files(project, {"run.sh": script, "src/é.txt": "one\n", "private": "", ".git/HEAD": "", "x.log": ""})
    write_files(project, {".gitignore": "*.log\n"})
    weights = os.urandom(3 * MEBIBYTE)
    (project / "weights").write_bytes(weights)
    for name, mode in {"run.sh": 0o4755, "private": 0o600, "src": 0o750}.items():
        (project / name).chmod(mode)
    for name, target in {"near": "src/é.txt", "absolute": project / "src/é.txt", "out": "../outside"}.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "pipe")
    wanted = [
        "/workspace one one one 755:1501 600:1501 750:1501 src/é.txt "
        ".gitignore absolute near private run.sh src weights",
        f"{hashlib.md5(weights).hexdigest()}  weights",
    ]

    done = user.run("run", "--rm", "--upload", str(project), IMAGE, "./run.sh")
    assert done.stdout.splitlines() == wanted
    assert "lead out of the folder are left out: out" in done.stderr
    wait_for(lambda: not user.get("uploads"), "the Upload to go with its Job")

    later = ["run", "-d", "--after", "gate", "--upload", str(project)]
    user.run(*later, "--name", "gang", "--nodes", "3", IMAGE, "./run.sh")
    fails_once = './run.sh && [ "$DROVER_RESTART_COUNT" = 1 ]'
    user.run(*later, "--name", "sweep", "--array", "0-1", "--retries", "1", IMAGE, "sh", "-c", fails_once)
    project.rename(tmp_path / "gone")
    trio.stop(signal.SIGKILL)
    assert not any(weights[:64] in file.read_bytes() for file in trio.data.iterdir() if file.is_file())
    trio.start()
    user.run("run", "--name", "gate", IMAGE, "true")

    assert sorted(user.run("attach", "gang").stdout.splitlines()) == sorted(
        f"[{rank}] {line}" for rank in range(3) for line in wanted
    )
    assert len({replica["spec"]["node"] for replica in user.get("replicas", "-l", "app=job-gang")}) == 3
    user.run("attach", "sweep")
    assert user.get("job", "sweep")["status"]["failed"] == 2
    assert user.run("logs", "sweep", "--index", "1").stdout.count(wanted[0]) == 2

    user.run("delete", "job", "gang", "sweep")
    wait_for(lambda: not user.get("uploads"), "the Uploads to go")
    for engine in fleet.engines.values():
        wait_for(lambda: "upload" not in str(engine.volumes()), "the copies to go")


def test_a_server_that_dies_while_a_node_fetches_the_upload_costs_the_job_no_try(fleet, trio, tmp_path):
    weights = os.urandom(24 * MEBIBYTE)
    (tmp_path / "weights").write_bytes(weights)
    trio.run(
        "run",
        "-d",
        "--name",
        "train",
        "--constraint",
        "node==n2",
        "--upload",
        str(tmp_path),
        IMAGE,
        "md5sum",
        "weights",
    )
    wait_for(lambda: fleet.engines["n2"].containers(stopped_too=True), "its container to be made", every=0.001)
    trio.stop(signal.SIGKILL)
    trio.start()
    wait_for(lambda: trio.get("job", "train")["status"]["phase"] in ("Succeeded", "Failed"), "it to end")
    assert hashlib.md5(weights).hexdigest() in trio.run("attach", "train").stdout


@on_docker_only
def test_an_upload_outlasts_its_leader_and_comes_back_from_a_backup(fleet, tmp_path):
    etcd = fleet.cleanup.enter_context(Etcd([fleet.engines["n1"].host]))
    flags = ["--store", etcd.url, "--cluster-key", str(tmp_path / "key")]
    leader, follower = fleet.serve("n1", *flags, is_node=False), fleet.serve("n2", *flags)
    follower.wait_for_nodes(1)
    weights = os.urandom(3 * MEBIBYTE)
    (tmp_path / "project").mkdir()
    (tmp_path / "project/weights").write_bytes(weights)
    command = [IMAGE, "sh", "-c", "md5sum weights >result"]
    follower.run("run", "-d", "--name", "train", "--after", "gate", "--upload", str(tmp_path / "project"), *command)
    leader.stop()
    wait_for(follower.leads, "the other server to lead")
    follower.run("backup", str(tmp_path / "backup"))
    follower.run("delete", "job", "train")
    wait_for(lambda: not follower.get("uploads"), "the Upload to go")
    follower.run("restore", "--force", str(tmp_path / "backup"))

    follower.run("run", "--name", "gate", IMAGE, "true")
    follower.run("attach", "train")
    follower.run("cp", "train:/workspace/result", str(tmp_path / "result"))
    assert hashlib.md5(weights).hexdigest() in (tmp_path / "result").read_text()


def test_the_files_belong_to_whom_the_container_runs_as(drover, engine, tmp_path):
    write_files(tmp_path, {"a/file": ""})
    engine.import_busybox("named:lab", ["USER daemon"], paths=["/etc/passwd", "/etc/group"])
    script = 'touch new a/file && [ "$(stat -c %u:%g . a/file | uniq)" = $(id -u):$(id -g) ] && echo $PWD $(id -u)'
    for words, said in [(["named:lab"], "/workspace 1\n"), (["-u", "77:78", "-w", "/app", IMAGE], "/app 77\n")]:
        assert drover.run("run", "--rm", "--upload", str(tmp_path), *words, "sh", "-c", script).stdout == said


def test_uploads_count_against_the_namespace_and_share_what_is_unchanged(simulated, tmp_path):
    quota = resource("Quota", "quota", maxBytes="8Mi")
    simulated.apply(namespace("vision"), {**quota, "metadata": {"name": "quota", "namespace": "vision"}})
    simulated.environment["DROVER_TOKEN"] = simulated.run("user", "add", "first", "-n", "vision").stdout.strip()

    def submit(name, code=0):
        return simulated.run("run", "-d", "--name", name, "--upload", str(tmp_path), IMAGE, code=code).stderr

    (tmp_path / "weights").write_bytes(random.Random(1).randbytes(4 * MEBIBYTE))
    for count in range(1, 5):
        (tmp_path / "train.py").write_text("print(1)\n" * 100 * count)
        assert re.search("of which 4.0 MiB" if count == 1 else r"of which [\d.]+ KiB", submit(f"try-{count}"))
    assert (
        "is mounted by job/try-1"
        in simulated.run("delete", "upload", name_of(simulated.get("uploads")[0]), code=1).stderr
    )

    (tmp_path / "weights").write_bytes(os.urandom(4 * MEBIBYTE))
    assert "may keep no more than 8Mi" in submit("other", code=1)
    assert len(simulated.get("uploads")) == len(simulated.get("jobs")) == 4
    simulated.run("delete", "job", "try-1", "try-2", "try-3")
    wait_for(lambda: len(simulated.get("uploads")) == 1, "three Uploads to go")
    submit("other", code=1)
    simulated.run("delete", "job", "try-4")
    wait_for(lambda: not simulated.get("uploads"), "the last Upload to go")
    submit("other")


def test_the_api_takes_only_the_listed_parts_and_a_node_only_a_sound_archive(drover):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("../above"))
    part = zlib.compress(archive.getvalue())
    listing = {"hash": hashlib.sha256(part).hexdigest()[:32], "size": len(part)}
    assert drover.api("POST", UPLOADS, resource("Upload", "code", parts=[listing])).status == 201

    mounts = [{"name": "code", "mountPath": "/code"}]
    mounting = workload(
        "web", [container(volumeMounts=mounts)], {"volumes": [{"name": "code", "upload": {"name": "code"}}]}
    )
    job = resource("Job", "train", **mounting["spec"])
    assert "only a Job can mount" in drover.apply(mounting, code=2).stderr
    assert "has not been sent whole" in drover.apply(job, code=2).stderr

    def send(data):
        return drover.api("POST", f"{UPLOADS}/code/parts", bytes(4) + len(data).to_bytes(4, "big") + data).status

    assert send(part[::-1]) == send(b"") == 400
    assert only(drover.api("GET", f"{UPLOADS}/code/parts").json()["missing"]) == listing["hash"]
    assert send(part) == 200
    drover.apply(job)
    assert '"../above" is not inside a folder of the archive' in drover.run("attach", "train", code=1).stderr
