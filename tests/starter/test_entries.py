"""The starter catalog's entries, with their real programs.

No registry is asked. The programs are Debian's and conda-forge's, mounted into an image that starts each as its
official one does.
"""

import base64
import http.client
import json
import smtplib
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from catalogs import add_catalog
from data_stories import add_target
from helpers import WAIT, container, name_of, names, only, shell, workload
from lab import ROOT
from lab.engine import with_libraries
from lab.fleet import Fleet, engines_on_a_switch
from lab.waiting import wait_for
from traffic import address_of

SERVERS, PYTHON = ROOT / "build/starter/servers", ROOT / "build/starter/python"
MOUNTED = [SERVERS.parent, "/usr", "/lib", "/lib64", "/etc/ssl", "/bin/bash"]


def starter(name):
    return yaml.safe_load((ROOT / f"src/catalog/starter/{name}.yaml").read_text())


class Site:
    """A cluster of one node, with one entry installed on it."""

    def __init__(self, fleet, folder):
        self.fleet, self.folder, self.engine = fleet, folder, fleet.engines["n1"]
        self.server = fleet.serve("n1")
        self.server.wait_for_nodes(1)

    def install(self, name, start='exec "$@"', *answers, prefix=SERVERS):
        """`start` is the image's entry point, as a script."""
        changes = [f"ENV PATH={prefix}/bin:/usr/bin:/usr/sbin:/bin HOME=/tmp", 'ENTRYPOINT ["sh", "-e", "/extra"]']
        self.engine.import_busybox(f"{name}:lab", changes, start.encode(), [Path("/etc/passwd"), Path("/etc/group")])
        entry = starter(name)
        binds = [f"{path}:{path}:ro" for path in MOUNTED]
        entry.setdefault("container", {})["docker"] = {"HostConfig": {"Binds": binds}}
        add_catalog(self.server, self.folder / "catalog", **{name: entry})
        self.name = name
        settings = [f"--set={answer}" for answer in (f"image={name}:lab", *answers)]
        self.server.run("install", f"demo/{name}", *settings, *WAIT)

    def password(self, option="password"):
        return base64.b64decode(self.server.get("secret", f"{self.name}.passwords")["data"][option]).decode()

    def shell(self, script, **options):
        return shell(self.server, self.name, script, **options)

    def ask(self, port, method, path, body=None, login=None, **headers):
        """Through its Service, by that one's name. Gives the status and the text."""
        connection = http.client.HTTPConnection(address_of(self.server, self.name), port, timeout=60)
        self.engine.host.call(connection.connect)
        headers = {"Host": f"{self.name}:{port}", "Content-Type": "application/json", **headers}
        if login:
            headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
        connection.request(method, path, body if body is None or isinstance(body, str) else json.dumps(body), headers)
        with connection.getresponse() as reply:
            return reply.status, reply.read().decode()

    def replace(self):
        """Another container takes over, so only what is on the volume lasts."""
        before = names(self.server.get("replicas"))
        self.server.run("stop", self.name)
        self.server.run("start", self.name, *WAIT)
        assert not before & names(self.server.get("replicas"))

    def back_up(self):
        add_target(self.server, self.folder / "repository")

    def restore(self):
        self.server.run("volume", "restore", name_of(only(self.server.get("volumes"))))
        self.server.run("start", self.name, *WAIT)


@pytest.fixture(scope="module")
def engines():
    with engines_on_a_switch(1) as one:
        yield one


@pytest.fixture
def site(engines, tmp_path):
    with Fleet(engines) as fleet:
        yield Site(fleet, tmp_path)


def test_mariadb(site):
    site.install(
        "mariadb",
        """[ -d /var/lib/mysql/mysql ] || mariadb-install-db --no-defaults --datadir=/var/lib/mysql --user=root --force
        echo "alter user root@localhost identified by '$MARIADB_ROOT_PASSWORD';
          create database if not exists $MARIADB_DATABASE;
          grant all on $MARIADB_DATABASE.* to $MARIADB_USER identified by '$MARIADB_PASSWORD';" >/tmp/first.sql
        mkdir -p /run/mysqld
        exec mariadbd --no-defaults --user=root --datadir=/var/lib/mysql --init-file=/tmp/first.sql""",
    )

    def ask(query):
        return site.shell(f"mariadb -N --host=mariadb --user=app --password={site.password()} app -e '{query}'")

    ask("create table notes select 42 as number")
    site.back_up()
    ask("drop table notes")
    site.restore()
    site.replace()
    assert ask("select * from notes") == "42\n"


def test_mongodb(site):
    site.install(
        "mongodb",
        f"""if [ ! -f /data/db/WiredTiger ]; then
          mongod --bind_ip=127.0.0.1 & {PYTHON}/bin/python -c "import pymongo; pymongo.MongoClient().admin.command(
            'createUser', '$MONGO_INITDB_ROOT_USERNAME', pwd='$MONGO_INITDB_ROOT_PASSWORD', roles=['root'])"
          kill $!; wait
        fi
        exec mongod --auth --bind_ip_all""",
    )

    def ask(call):
        url = f"mongodb://admin:{site.password()}@mongodb:27017/?authSource=admin"
        return site.shell(f"{PYTHON}/bin/python -c \"import pymongo; print(pymongo.MongoClient('{url}').a.b.{call})\"")

    ask("insert_one({'_id': 42})")
    site.replace()
    assert ask("find_one()") == "{'_id': 42}\n"


def test_valkey(site):
    site.install("valkey")
    client = f"REDISCLI_AUTH={site.password()} valkey-cli -h valkey"
    assert "NOAUTH" in site.shell("valkey-cli -h valkey ping")
    site.shell(f"{client} set kept before")
    site.back_up()
    site.shell(f"{client} set kept after")
    site.restore()
    assert site.shell(f"{client} get kept") == "before\n"


def test_rabbitmq(site):
    site.install(
        "rabbitmq",
        """echo '[rabbitmq_management].' >/tmp/plugins
        export RABBITMQ_ENABLED_PLUGINS_FILE=/tmp/plugins RABBITMQ_MNESIA_BASE=/var/lib/rabbitmq/mnesia RABBITMQ_LOGS=-
        export RABBITMQ_LOG_BASE=/tmp
        exec rabbitmq-server""",
    )
    login, queue = f"app:{site.password()}", "/api/queues/%2F/jobs"
    assert site.ask(15672, "PUT", queue, {"durable": True}, "guest:guest")[0] == 401
    assert site.ask(15672, "PUT", queue, {"durable": True}, login)[0] == 201
    site.replace()
    assert site.ask(15672, "GET", queue, login=login)[0] == 200


def test_meilisearch(site):
    site.install("meilisearch", "cd /meili_data; exec meilisearch")
    key = {"Authorization": f"Bearer {site.password('key')}"}
    assert site.ask(7700, "GET", "/indexes")[0] == 401
    assert site.ask(7700, "POST", "/indexes/notes/documents", [{"id": 1, "text": "milk"}], **key)[0] == 202
    site.replace()
    wait_for(lambda: "milk" in site.ask(7700, "GET", "/indexes/notes/search?q=mil", **key)[1], "the document")


def test_prometheus_answers_every_query_of_grafanas_dashboard(site):
    token = site.server.token("viewer", "--ttl", "never")
    login = {"token": token, "ca.crt": site.server.run("config", "ca").stdout}
    site.server.apply(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "drover-metrics"}, "stringData": login}
    )
    site.install("prometheus", 'exec prometheus "$@"', f"servers={site.fleet.address('n1')}")
    site.back_up()

    def samples(query):
        answer = json.loads(site.ask(9090, "GET", "/api/v1/query?" + urlencode({"query": query}))[1])
        return answer["data"]["result"]

    wait_for(lambda: samples("drover_backup_failing"), "a scrape")
    assert samples("up")[0]["value"][1] == "1"
    dashboard = json.loads(starter("grafana")["resources"][0]["data"]["drover.json"])
    for panel in dashboard["panels"]:
        query = only(panel["targets"])["expr"]
        # What stands in for no samples would hide a wrong name. Nothing is stalled here.
        wait_for(lambda: samples(query if "stalled" in query or "!=" in query else query.split(" or ")[0]), query)


def test_the_registry(site):
    site.engine.import_busybox("hash:lab", ["ENV PATH=/bin:/usr/bin"], paths=with_libraries(Path("/usr/bin/htpasswd")))
    start = """echo '{version: 0.1, http: {addr: ":5000"},
          storage: {filesystem: {rootdirectory: /var/lib/registry}}}' >/tmp/config.yml
        exec docker-registry serve /tmp/config.yml"""
    site.install("registry", start, "hashImage=hash:lab")
    login, digest = (
        f"admin:{site.password()}",
        "sha256:ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb",
    )
    assert [site.ask(5000, "GET", "/v2/", login=one)[0] for one in (None, "admin:wrong", login)] == [401, 401, 200]
    url = f"http://{address_of(site.server, 'registry')}:5000"
    curl = site.server.inside("curl", "-fsSu", login)
    place = subprocess.check_output([*curl, "-XPOST", "-w%header{location}", f"{url}/v2/a/blobs/uploads/"], text=True)
    assert site.ask(5000, "PUT", f"{place}&digest={digest}", "a", login)[0] == 201
    site.replace()
    assert site.ask(5000, "GET", f"/v2/a/blobs/{digest}", login=login) == (200, "a")


def test_seaweedfs(site):
    site.install("seaweedfs")

    def s3(*words):
        url = f"http://{address_of(site.server, 'seaweedfs')}:8333"
        remote = (
            f":s3,provider=Other,endpoint='{url}',access_key_id=admin,secret_access_key={site.password('secretKey')}:"
        )
        command = [str(ROOT / "build/conda/bin/rclone"), *words[:-1], remote + words[-1]]
        return subprocess.run(site.server.inside(*command), input=b"milk", capture_output=True, check=True).stdout

    s3("rcat", "bucket/note")
    assert site.ask(8333, "GET", "/bucket/note")[0] == 403
    site.replace()
    wait_for(lambda: s3("cat", "bucket/note") == b"milk", "the object")

    # Only the port that asks for a key can be reached from another container.
    site.server.apply(workload("other", [container(image="seaweedfs:lab")]), flags=WAIT)
    ports = {line.split()[3].rpartition(":")[2] for line in site.shell("busybox netstat -ltn").splitlines()[2:]}
    address = only(site.server.get("replicas", "-l", "app=seaweedfs"))["spec"]["address"]
    script = f"for port in {' '.join(ports)}; do busybox nc -w 1 {address} $port -e true && echo $port; done; true"
    assert len(ports) > 4 and shell(site.server, "other", script) == "8333\n"


def test_jupyterlab(site):
    site.install("jupyterlab", prefix=PYTHON)
    token, note = {"Authorization": f"token {site.password('token')}"}, "/api/contents/note.txt"
    assert site.ask(8888, "GET", "/api/contents")[0] == 403
    assert site.ask(8888, "PUT", note, {"type": "file", "format": "text", "content": "milk"}, **token)[0] == 201
    site.replace()
    assert "milk" in site.ask(8888, "GET", note, **token)[1]
    assert site.ask(8888, "POST", "/api/kernels", {}, **token)[0] == 201


def test_mlflow(site):
    site.install("mlflow", prefix=PYTHON)

    def run(script):
        return site.shell(f"MLFLOW_TRACKING_URI=http://mlflow:5000 python -c 'import mlflow; {script}' 2>/dev/null")

    run('mlflow.log_metric("loss", 0.5); mlflow.log_text("milk", "note.txt")')
    site.replace()
    read = 'print(run["metrics.loss"], mlflow.artifacts.load_text(run.artifact_uri + "/note.txt"))'
    assert run(f"run = mlflow.search_runs().iloc[0]; {read}") == "0.5 milk\n"


def test_ollama(site):
    """With no model, which would have to be downloaded."""
    site.install("ollama")
    assert json.loads(site.ask(11434, "GET", "/api/tags")[1]) == {"models": []}
    assert site.ask(11434, "GET", "/v1/models")[0] == 200
    key = site.shell("cat /root/.ollama/id_ed25519.pub")
    site.replace()
    assert site.shell("cat /root/.ollama/id_ed25519.pub") == key


def test_mailpit(site):
    site.install("mailpit", "exec mailpit")
    with site.engine.host.call(lambda: smtplib.SMTP(address_of(site.server, "mailpit"), 1025, "test")) as client:
        client.login("any", "thing")
        client.sendmail("a@example.invalid", "b@example.invalid", "Subject: Milk\r\n\r\nBuy some")
    site.replace()
    assert site.ask(8025, "GET", "/api/v1/messages")[0] == 401
    assert "Milk" in site.ask(8025, "GET", "/api/v1/messages", login=f"admin:{site.password()}")[1]


def test_code_server(site):
    site.install("code-server", 'cd /home/coder; HOME=$PWD exec code-server --bind-addr 0.0.0.0:8080 . "$@"')
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    statuses = [site.ask(8080, "POST", "/login", f"password={one}", **form)[0] for one in ("wrong", site.password())]
    assert statuses == [200, 302]
