"""A cluster whose people sign in through a real provider."""

import re
from urllib.parse import parse_qsl, urlsplit

from helpers import namespace, resource
from lab.oidc import CLIENT_SECRET, ISSUER

ADDRESS = "127.0.0.1:7460"
CONSOLE = f"https://{ADDRESS}/console/"
GROUPS = [
    {"name": "vision", "namespaces": ["vision"]},
    {"name": "speech", "namespaces": ["speech"]},
    {"name": "vision-leads", "leads": ["vision"]},
    {"name": "ops", "admin": True},
]


def identity_provider(provider, **changes):
    spec = {"issuer": ISSUER, "clientId": "drover", "clientSecret": CLIENT_SECRET, "groups": GROUPS}
    return resource("IdentityProvider", "default", **{**spec, "certificateAuthority": provider.certificate, **changes})


def set_up(server, provider, **changes):
    server.apply(namespace("vision"), namespace("speech"), identity_provider(provider, **changes))


def log_in(server, provider, login, command, code=0, **answers):
    """Runs `drover login` as a person with no browser at hand would. Returns all that it said."""
    with server.running(*command) as running:
        running.wait_for("Waiting")
        provider.visit(re.search(r"https://\S+", running.said())[0], login, answers)
        assert running.process.wait(60) == code, running.said()
        return running.said()


def return_from_provider(server, provider, login):
    """What the console's script sends once the provider has sent the browser back."""
    begun = server.api("POST", "/oidc/browser", {"redirectUri": CONSOLE}).checked().json()
    back = dict(parse_qsl(urlsplit(provider.visit(begun["url"], login)).query))
    return {"handle": begun["handle"], "code": back["code"], "state": back["state"]}


def try_sign_in(server, provider, login):
    return server.api("POST", "/oidc/browser/session", return_from_provider(server, provider, login))


def token_for(server, provider, login):
    return try_sign_in(server, provider, login).checked().json()["token"]


def ask_self(server, token):
    return server.api("GET", "/apis/drover.dev/v1/self", headers={"Authorization": f"Bearer {token}"})
