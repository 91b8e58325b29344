"""A real SMTP server, aiosmtpd, on the loopback of a host of the lab."""

import contextlib
import sys
from pathlib import Path
from typing import Iterator

from lab.certificates import make_certificate
from lab.forge import PASSWORD, USER
from lab.network import Host
from lab.publishing import serving

PORT = 2587
PROGRAM = """
import signal, ssl, sys
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox
from aiosmtpd.smtp import AuthResult

folder, certificate, key, port, user, password = sys.argv[1:]
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(certificate, key)

def check(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login.decode(), given.password.decode()) == (user, password), handled=False)

rules = dict(tls_context=tls, require_starttls=True, auth_required=True, authenticator=check, server_hostname="lab")
Controller(Mailbox(folder), hostname="127.0.0.1", port=int(port), **rules).start()
signal.pause()
"""


@contextlib.contextmanager
def mail_server(host: Host, folder: Path) -> Iterator[dict[str, str]]:
    """It wants STARTTLS and a login, and puts each mail into `folder`/mail/new. Gives the values of a Secret for it."""
    certificate, key = make_certificate(folder, "localhost")
    words = [str(folder / "mail"), str(certificate), str(key), str(PORT), USER, PASSWORD]
    with serving(host.inside, PORT, [sys.executable, "-c", PROGRAM, *words]):
        yield {"username": USER, "password": PASSWORD, "ca.crt": certificate.read_text()}
