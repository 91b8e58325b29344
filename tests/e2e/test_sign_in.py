"""Signing in by OpenID Connect, against a real provider."""

import json
import time
from urllib.parse import parse_qsl, urlsplit

import pytest

from helpers import IMAGE, names, only
from lab.browser import browser_on
from lab.oidc import CLIENT_SECRET, ISSUER, Provider
from lab.waiting import wait_for
from single_sign_on import (
    ADDRESS,
    CONSOLE,
    GROUPS,
    ask_self,
    identity_provider,
    log_in,
    return_from_provider,
    set_up,
    token_for,
    try_sign_in,
)


@pytest.fixture
def provider(island, tmp_path):
    with Provider(island.host, tmp_path / "provider", CONSOLE) as running:
        running.set_person("ada", groups=["vision", "canteen"])
        set_up(island, running)
        yield running


def login_command(server, name):
    return [*server.run("config", "login").stdout.split()[1:], "--name", name]


def refusal(reply):
    assert reply.status >= 400, reply.body
    return reply.json()["message"]


def rights(server, token):
    found = ask_self(server, token).checked().json()
    return found["user"], found["role"], found["namespaces"], found["leads"]


def test_people_sign_in_by_a_code_and_own_their_jobs(island, provider):
    provider.set_person("bob", groups=["vision"])
    provider.set_person("lea", groups=["vision-leads"])
    for person in ("ada", "bob", "lea"):
        said = log_in(island, provider, person, login_command(island, person))
        assert f"Logged in as oidc-{person}" in said and "lasts until" in said

    job = {"template": {"containers": [{"name": "main", "image": IMAGE}]}}
    document = {"apiVersion": "drover.dev/v1", "kind": "Job", "metadata": {"name": "train"}, "spec": job}
    island.apply(document, flags=["-H", "ada"])
    assert island.get("job", "train", "-n", "vision")["spec"]["user"] == "oidc-ada"
    assert "its user oidc-ada" in island.run("-H", "bob", "delete", "job", "train", code=1).stderr
    assert "outside the namespace vision" in island.run("-H", "ada", "get", "jobs", "-n", "speech", code=1).stderr
    island.run("-H", "lea", "delete", "job", "train")

    # The pin is remembered, so the context's name is enough the next time.
    log_in(island, provider, "ada", ["login", "ada"])
    before = len(island.get("tokens"))
    assert "Logged out of ada" in island.run("logout", "ada").stdout
    assert len(island.get("tokens")) == before - 1
    entries = [json.loads(line) for line in island.run("audit", "--user", "oidc-ada", "-o", "json").stdout.splitlines()]
    assert [entry["verb"] for entry in entries] == ["sign-in", "create", "get", "sign-in", "signout"]


def test_login_says_what_stands_in_the_way(island, provider):
    command = login_command(island, "me")
    pin = command[command.index("--pin") + 1]
    assert f"drover login {ADDRESS} --pin {pin}" in island.run("login", ADDRESS, code=2).stderr
    assert "Waiting" not in island.run("login", ADDRESS, "--pin", "0" * 32, code=1).stderr
    assert "32 hex digits" in island.run("login", ADDRESS, "--pin", pin[:8], code=2).stderr

    provider.set_person("eve", groups=["canteen"])
    said = log_in(island, provider, "eve", command, code=1)
    assert 'signed in as "eve", but none of your groups ("canteen") has access' in said
    assert "access_denied" in log_in(island, provider, "ada", command, code=1, abort="yes")
    assert island.get("users") == [] and island.get("tokens") == []
    assert ["(unknown)", "sign-in", "-", "eve", "denied", "(403)"] in [
        line.split()[1:] for line in island.run("audit").stdout.splitlines()
    ]

    for changes, words in [
        ({"clientSecret": "wrong"}, "invalid_client"),
        ({"issuer": ISSUER + "/"}, f'calls itself "{ISSUER}"'),
        ({"certificateAuthority": ""}, "certificate"),
    ]:
        island.apply(identity_provider(provider, **changes))
        assert words in island.run(*command, code=1).stderr
    island.apply(identity_provider(provider))
    provider.stop()
    assert f"cannot use the identity provider at {ISSUER}" in island.run(*command, code=1).stderr
    island.run("delete", "identityprovider", "default")
    assert "no identity provider" in island.run(*command, code=2).stderr


def test_groups_give_rights_and_take_them_away(island, provider):
    provider.set_person("lea", groups=["speech", "vision-leads"])
    provider.set_person("root", groups=["ops"])
    ada, lea, root = (token_for(island, provider, person) for person in ("ada", "lea", "root"))
    assert rights(island, ada) == ("oidc-ada", "project", ["vision"], [])
    assert rights(island, lea) == ("oidc-lea", "project", ["speech", "vision"], ["vision"])
    assert rights(island, root)[:2] == ("oidc-root", "admin")

    # A change of the mapping holds at once.
    island.apply(identity_provider(provider, groups=GROUPS[:2]))
    assert rights(island, lea) == ("oidc-lea", "project", ["speech"], [])
    assert ask_self(island, root).status == 401

    # A change at the provider holds from the next sign-in, for the earlier ones too.
    provider.set_person("ada", groups=["speech"])
    token_for(island, provider, "ada")
    assert rights(island, ada) == ("oidc-ada", "project", ["speech"], [])
    provider.set_person("ada")
    assert 'no claim "groups"' in refusal(try_sign_in(island, provider, "ada"))
    assert ask_self(island, ada).status == 401

    island.run("delete", "identityprovider", "default")
    assert ask_self(island, lea).status == 401


def test_no_claim_takes_over_a_name(island, provider):
    island.apply(identity_provider(provider, usernamePrefix=""))
    island.run("user", "add", "grace", "--namespace", "speech")
    island.run("user", "add", "gone", "--namespace", "vision")
    job = {"user": "gone", "template": {"containers": [{"name": "main", "image": IMAGE}]}}
    document = {"apiVersion": "drover.dev/v1", "kind": "Job", "metadata": {"name": "left"}, "spec": job}
    island.apply(document, flags=["-n", "vision"])
    island.run("delete", "user", "gone")
    # Whoever got this name could enter the Workload, and so act under its uid.
    served = {"template": {**job["template"], "runAs": {"user": "retired", "uid": 1001, "gid": 1001}}}
    island.apply({**document, "kind": "Workload", "spec": served}, flags=["-n", "vision"])
    assert rights(island, token_for(island, provider, "ada"))[0] == "ada"

    for wanted in ("grace", "Ada", "gone", "retired"):
        provider.set_person(f"wants-{wanted}", preferred_username=wanted, groups=["vision"])
        name, _, namespaces, _ = rights(island, token_for(island, provider, f"wants-{wanted}"))
        assert name.startswith(wanted.lower() + ".") and namespaces == ["vision"]
    assert island.get("user", "grace")["spec"] == {"namespaces": ["speech"]}

    provider.set_person("ada", preferred_username="grace", groups=["vision"])
    assert rights(island, token_for(island, provider, "ada"))[0] == "ada"


def test_other_claims_a_public_client_and_new_keys(island, provider):
    claims = {"username": "email", "groups": "realm_access.roles", "uid": "uidNumber"}
    island.apply(identity_provider(provider, clientId="public", clientSecret="", claims=claims))
    person = {"email": "Ada.L@lab.test", "realm_access": {"roles": ["speech"]}, "uidNumber": "1234"}
    provider.set_person("ada", **person, email_verified=True)
    found = ask_self(island, token_for(island, provider, "ada")).json()
    assert (found["user"], found["namespaces"], found["uid"]) == ("oidc-ada-l-lab-test", ["speech"], 1234)

    # So far the claims came from UserInfo. The restart also replaces the signing keys.
    provider.change(claimsInIdToken=True)
    provider.restart()
    assert rights(island, token_for(island, provider, "ada"))[0] == "oidc-ada-l-lab-test"

    provider.set_person("ada", **person, email_verified=False)
    assert "has not verified" in refusal(try_sign_in(island, provider, "ada"))
    provider.set_person("ada", **{**person, "uidNumber": 0})
    assert "no number from 1" in refusal(try_sign_in(island, provider, "ada"))


def test_an_id_token_is_taken_only_if_all_of_it_is_right(island, provider):
    now = int(time.time())
    for forgery, words in [
        ({"alg": "none"}, 'its algorithm is "none"'),
        ({"alg": "HS256"}, 'its algorithm is "HS256"'),
        ({"signer": "stranger"}, "signature is wrong"),
        ({"alg": "ES256", "signer": "stranger"}, "signature is wrong"),
        ({"kid": "withdrawn"}, "does not publish the key"),
        ({"claims": {"iss": "https://other.test"}}, "its issuer is"),
        ({"claims": {"aud": "public"}}, "another client"),
        ({"claims": {"aud": ["drover", "public"], "azp": "public"}}, "another client"),
        ({"claims": {"exp": now - 600}}, "has expired"),
        ({"claims": {"exp": None}}, "has expired"),
        ({"claims": {"nbf": now + 3600}}, "not valid yet"),
        ({"claims": {"nonce": "other"}}, "nonce"),
        ({"claims": {"sub": "other"}}, "somebody else"),
    ]:
        provider.change(forgery=forgery)
        assert words in refusal(try_sign_in(island, provider, "ada")), forgery
    assert island.get("users") == []
    for algorithm in ("RS256", "PS256", "ES256", "ES512", "EdDSA"):
        provider.change(forgery={"alg": algorithm})
        assert try_sign_in(island, provider, "ada").status == 200, algorithm


def test_a_code_works_once_and_only_for_the_sign_in_that_asked_for_it(island, provider):
    url = island.api("POST", "/oidc/browser", {"redirectUri": CONSOLE}).json()["url"]
    asked = dict(parse_qsl(urlsplit(url).query))
    assert asked["code_challenge_method"] == "S256" and asked["scope"] == "openid profile email groups"

    def finish(body):
        return island.api("POST", "/oidc/browser/session", body)

    mine, other = (return_from_provider(island, provider, "ada") for _ in range(2))
    assert "another sign-in" in refusal(finish({**other, "handle": mine["handle"]}))
    assert "invalid_grant" in refusal(finish({**mine, "code": other["code"]}))
    assert "not begun here" in refusal(finish({**mine, "handle": mine["handle"][4:]}))
    assert "not begun here" in refusal(island.api("POST", "/oidc/device/session", {"handle": mine["handle"]}))
    assert island.api("POST", "/oidc/device", headers={"Origin": "https://other.test"}).status == 403

    # The server keeps nothing of a sign-in that is under way, and the provider's settings are in the store, sealed.
    island.stop()
    assert all(CLIENT_SECRET.encode() not in file.read_bytes() for file in island.data.glob("drover.db*"))
    island.start()
    assert finish(mine).status == 200
    assert "invalid_grant" in refusal(finish(mine))


def test_sign_ins_expire_and_are_bounded(island, provider):
    tokens = [token_for(island, provider, "ada") for _ in range(22)]
    assert [ask_self(island, token).status for token in tokens] == [401] * 2 + [200] * 20

    island.apply(identity_provider(provider, sessionTtl="1s"))
    provider.set_person("bob", groups=["vision"])
    short = token_for(island, provider, "bob")
    wait_for(lambda: "expired" in ask_self(island, short).json().get("message", ""), "the sign-in to expire")
    token_for(island, provider, "ada")
    assert {token["spec"]["user"] for token in island.get("tokens")} == {"oidc-ada"}

    island.run("user", "remove", "oidc-ada")
    assert island.get("tokens") == [] and names(island.get("users")) == {"oidc-bob"}


def test_a_bad_identity_provider_is_refused_with_its_place(simulated):
    good = {"issuer": "https://id.test", "clientId": "drover", "clientSecret": "hush", "groups": GROUPS[3:]}

    def apply(name="default", code=2, **changes):
        document = {"apiVersion": "drover.dev/v1", "kind": "IdentityProvider", "metadata": {"name": name}}
        return simulated.apply({**document, "spec": {**good, **changes}}, code=code).stderr

    assert "must start with https://" in apply(issuer="http://id.test")
    assert "leave out /.well-known/" in apply(issuer="https://id.test/.well-known/openid-configuration")
    assert "give it namespaces, leads or admin" in apply(groups=[{"name": "a"}])
    assert "is mapped twice" in apply(groups=GROUPS[3:] * 2)
    assert "spec.certificateAuthority" in apply(certificateAuthority="ca.pem")
    assert "spec.sessionTtl" in apply(sessionTtl="90d")
    assert "only one, named default" in apply(name="other")
    assert simulated.get("identityproviders") == []
    assert 'the namespace "vision" does not exist' in apply(groups=GROUPS[:1], code=0)

    viewer = {"Authorization": f"Bearer {simulated.token('viewer')}"}
    assert simulated.api("GET", "/apis/drover.dev/v1/identityproviders", headers=viewer).status == 403


@pytest.mark.xdist_group("chromium")
def test_the_console_signs_in_with_a_button(island, provider):
    provider.set_person("ada", groups=["vision", "speech"])
    provider.set_person("eve", groups=["<b>canteen</b>"])

    def sign_in_as(login):
        page.press("Sign in with 127.0.0.1:9443")
        only(wait_for(lambda: page.all("//input[@name='login']"), "the provider's form")).send_keys(login)
        only(page.all("//input[@name='password']")).send_keys("any")
        page.press("Sign-in")
        page.press("Continue")

    with browser_on(island.host) as page:
        # A link that another site has made up signs nobody in.
        page.driver.get(CONSOLE + "?code=made-up&state=made-up")
        page.wait_for_text("not begun in this tab")

        sign_in_as("eve")
        page.wait_for_text('none of your groups ("<b>canteen</b>") has access')
        page.driver.delete_all_cookies()

        page.go("/workloads")
        sign_in_as("ada")
        page.wait_for_text("oidc-ada", "aside")
        assert page.driver.current_url == CONSOLE + "#/workloads"
        assert [option.text for option in page.all("//select[@aria-label='Namespace']/option")] == ["vision", "speech"]

        page.press("Sign out")
        page.wait_for_text("Sign in to Drover")
        wait_for(lambda: island.get("tokens") == [], "the token to be revoked")
        assert page.complaints() == []
