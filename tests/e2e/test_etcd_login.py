"""A real etcd with auth on."""

import re
import subprocess

import pytest

from helpers import config_map, names
from lab.client import Client
from lab.drover import Drover
from lab.etcd import Etcd
from lab.network import Host
from lab.waiting import wait_for

PASSWORD = "open: sesame"


@pytest.fixture
def etcd(tmp_path):
    """It asks for client certificates, and its tokens last for 2 s. Its auth is still off."""

    def make(name, subject, *flags):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-out", f"{name}.pem", "-subj", subject, *flags]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    make("ca", "/O=ca")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("etcd", "/O=etcd", *signed, "-addext", "subjectAltName=IP:127.0.0.2")
    make("nameless", "/O=drover", *signed)
    make("named", "/CN=drover", *signed)
    flags = [f"--cert-file={tmp_path}/etcd.pem", f"--key-file={tmp_path}/etcd.key", "--client-cert-auth"]
    flags += [f"--trusted-ca-file={tmp_path}/ca.pem", "--bcrypt-cost=4"]
    flags += [f"--auth-token=jwt,priv-key={tmp_path}/etcd.key,sign-method=ES256,ttl=2s"]
    with Host() as host:
        host.address = "127.0.0.2"
        with Etcd([host], "https", flags) as running:
            yield running


def test_a_server_logs_in_renews_its_token_and_says_why_etcd_refuses_it(etcd, tmp_path):
    member = etcd.members[0]

    def administer(*words):
        subprocess.run(member.inside("etcdctl", *words), check=True, capture_output=True)

    def store_flags(certificate="nameless", login=None):
        flags = ["--store", etcd.url, "--etcd-ca", f"{tmp_path}/ca.pem"]
        flags += ["--etcd-cert", f"{tmp_path}/{certificate}.pem", "--etcd-key", f"{tmp_path}/{certificate}.key"]
        if login is None:
            return flags
        (tmp_path / "login").write_bytes(login.encode())
        return [*flags, "--etcd-login", f"{tmp_path}/login"]

    def logins():
        metrics = Client(member.host, "127.0.0.1:2379").request("GET", "/metrics").body.decode()
        return int(
            re.search(r'grpc_server_handled_total{grpc_code="OK",grpc_method="Authenticate".* (\d+)', metrics)[1]
        )

    for user in ("root:root", f"drover:{PASSWORD}", "idle:idle"):
        name, password = user.split(":", 1)
        administer("user", "add", name, f"--new-user-password={password}")
    administer("role", "add", "drover")
    administer("role", "grant-permission", "drover", "--prefix=true", "readwrite", "/drover/")
    administer("user", "grant-role", "drover", "drover")

    # As a Windows editor saves it.
    with Drover(None, store_flags(login=f"\ufeffdrover:{PASSWORD}\r\n"), member.host) as server:
        server.apply(config_map("before"))
        administer("auth", "enable")
        server.apply(config_map("after"))
        wait_for(lambda: logins() >= 3, "two tokens to expire", every=0.2)
        server.apply(config_map("later"))
        server.stop()
        server.start()
        assert names(server.get("configmaps")) == {"before", "after", "later"}
        assert PASSWORD not in server.log()

        def refusal(code=1, **how):
            command = ["server", "--no-node", "--data", str(tmp_path / "data"), *store_flags(**how)]
            return server.run(*command, code=code).stderr

        assert "it has auth on; name a file that holds USER:PASSWORD with --etcd-login" in refusal()
        assert "refuses the user or the password" in refusal(login="drover:wrong\n")
        assert "needs readwrite on the prefix /drover/" in refusal(login="idle:idle\n")
        assert "has a common name (CN)" in refusal(certificate="named", login=f"drover:{PASSWORD}\n")
        said = refusal(code=2, login="drover\nsecret\n")
        assert "must hold one line of text, USER:PASSWORD" in said and "secret" not in said
