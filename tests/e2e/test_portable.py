"""The binary on hosts that are laid out unlike the one that built it."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lab.drover import Drover
from lab.network import Host

# With /usr empty there is no shared library, and no loader for a program that needs one.
BARE = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc && mount -t tmpfs tmpfs /usr && exec "$@"']

# A program that heeds either of these finds no name and no cipher.
NSSWITCH = "hosts: sss [UNAVAIL=return] myhostname resolve mdns4_minimal files dns\npasswd: sss systemd\n"
FIPS_ONLY = """openssl_conf = init
[init]
providers = providers
alg_section = algorithms
[providers]
fips = fips
[fips]
activate = 1
[algorithms]
default_properties = fips=yes
"""


@pytest.fixture
def site(tmp_path):
    """An HTTPS server for catalog.example on a host's loopback. Its `asked` has the paths that reached it."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=lab -addext subjectAltName=DNS:catalog.example".split()
    subprocess.run([*make, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_error(404)

    with Host() as host, host.call(lambda: ThreadingHTTPServer(("127.0.0.1", 443), Handler)) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.host, server.asked, server.authority = host, [], certificate.read_text()
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "bundle, is_trusted",
    [
        pytest.param("ssl/certs/ca-certificates.crt", True, id="alpine"),
        pytest.param("pki/ca-trust/extracted/pem/tls-ca-bundle.pem", True, id="rhel"),
        pytest.param("ssl/ca-bundle.pem", True, id="suse"),
        pytest.param("elsewhere.pem", False, id="none"),
    ],
)
def test_it_needs_no_library_and_trusts_the_hosts_authorities(site, tmp_path, bundle, is_trusted):
    etc = tmp_path / "etc"
    files = {"hosts": "127.0.0.1 catalog.example\n", "nsswitch.conf": NSSWITCH, "openssl.cnf": FIPS_ONLY}
    for name, text in {**files, bundle: site.authority}.items():
        (etc / name).parent.mkdir(parents=True, exist_ok=True)
        (etc / name).write_text(text)
    server = Drover(host=site.host)
    server.environment = {name: value for name, value in server.environment.items() if not name.startswith("SSL_CERT")}
    server.environment["OPENSSL_CONF"] = "/etc/openssl.cnf"
    try:
        server.start([*BARE, str(etc)])
        said = server.attempt("catalog", "add", "lab", "https://catalog.example/").stderr
        assert ("/index.json" in site.asked) == is_trusted, said
        assert ("404" if is_trusted else "catalog.example:443 is not trusted") in said
    finally:
        server.stop()
        server.remove_folder()
