"""A real OpenID Connect provider, on the loopback of a host of the lab."""

import contextlib
import fcntl
import html
import json
import re
import ssl
import subprocess
import urllib.request
from pathlib import Path
from typing import Any, Optional
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin

from lab.network import Host
from lab.publishing import serving

SOURCE = Path(__file__).parent / "oidc_provider"
PORT = 9443
ISSUER = f"https://127.0.0.1:{PORT}"
# It has characters that must be escaped on the way to the provider.
CLIENT_SECRET = "a secret: 100% +long enough to sign with"


def install_provider() -> None:
    with (SOURCE / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["npm", "--prefix", str(SOURCE), "run", "--silent", "fetch"], check=True)


class StopAtConsole(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any, **named: Any) -> Optional[urllib.request.Request]:
        return super().redirect_request(*arguments, **named) if arguments[-1].startswith(ISSUER) else None


class Provider:
    """It has the client `drover`, with a secret, and the client `public`. Any password is right."""

    def __init__(self, host: Host, folder: Path, console: str) -> None:
        self.host = host
        self.folder = folder
        self.running = contextlib.ExitStack()
        grants = ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"]
        client: dict[str, Any] = {"redirect_uris": [console], "grant_types": grants}
        clients = [
            {**client, "client_id": "drover", "client_secret": CLIENT_SECRET},
            {**client, "client_id": "public", "token_endpoint_auth_method": "none"},
        ]
        self.settings: dict[str, Any] = {"issuer": ISSUER, "clients": clients, "people": {}}

    def __enter__(self) -> "Provider":
        install_provider()
        self.folder.mkdir()
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt"
        names = ["-subj", "/CN=provider", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(["openssl", *request.split(), *names], cwd=self.folder, check=True, capture_output=True)
        self.restart()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def certificate(self) -> str:
        return (self.folder / "tls.crt").read_text()

    def stop(self) -> None:
        self.running.close()

    def restart(self) -> None:
        """It comes back with other signing keys."""
        self.stop()
        self.change()
        command = ["node", str(SOURCE / "provider.mjs"), str(self.folder)]
        self.running.enter_context(serving(self.host.inside, PORT, command))

    def change(self, **settings: Any) -> None:
        self.settings.update(settings)
        (self.folder / "next.json").write_text(json.dumps(self.settings))
        (self.folder / "next.json").replace(self.folder / "settings.json")

    def set_person(self, login: str, **claims: Any) -> None:
        """The login is their subject too, and by default their username."""
        self.change(people={**self.settings["people"], login: {"preferred_username": login, **claims}})

    def visit(self, url: str, login: str, answers: Optional[dict[str, str]] = None) -> str:
        """Fills in and sends each form, as a person would. Returns the address that the provider sends them on to, or
        else its last page."""
        return self.host.call(lambda: self.walk(url, {"login": login, "password": "any", **(answers or {})}))

    def walk(self, url: str, answers: dict[str, str]) -> str:
        browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=ssl.create_default_context(cadata=self.certificate)),
            urllib.request.HTTPCookieProcessor(),
            StopAtConsole(),
        )
        form: Optional[bytes] = None
        for _ in range(10):
            try:
                with browser.open(url, form) as reply:
                    page = str(reply.read().decode())
            except HTTPError as error:
                return str(error.headers.get("location") or error.read().decode())
            action = re.search(r'<form[^>]* action="([^"]+)"', page)
            if not action or "was interrupted" in page:
                return page
            fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))
            url, form = urljoin(url, html.unescape(action[1])), urlencode({**fields, **answers}).encode()
        raise AssertionError(f"the provider's forms do not end:\n{page}")
