"""The same small projects under the real Compose on one engine and under Drover on three.

Each test writes down what the containers see. The two sides must agree on all of it. The few literal values at the end
of a test show that they do not merely fail alike.
"""

import os

import pytest

from differential import compare
from helpers import IMAGE, needs_conda, on_both_runtimes
from lab.waiting import wait_for

pytestmark = [needs_conda, on_both_runtimes]

ADDRESS_OF_API = "nslookup -type=a api. | awk '/^Address: / {print $2; exit}'"


def test_names_and_addresses(fleet, laptop, tmp_path):
    def observe(side):
        side.up()
        for service in ("api", "store", "sick"):
            side.wait_to_see("proxy" if service != "store" else "api", f"wget -qO- {service}")
        names = ["api", "backend.internal", "legacy", "gateway-api-1", "sick", "store", "database", "the-store"]
        # With no way out of the lab, an engine's resolver is silent about a name that it does not know.
        ask = "(timeout 5 wget -qO- {} || echo unreachable) 2>/dev/null"
        seen = {
            f"{asker} asks {name}": side.sees(asker, ask.format(name)) for asker in ("client", "api") for name in names
        }
        seen["the unhealthy port"] = side.published(8711)
        seen["its own name"] = side.sees("api", f"ip address | grep -cwF $({ADDRESS_OF_API})")
        side.wait_to_see("proxy", "test -s /tmp/address")

        side.up(RELEASE="2")
        seen["the cached address"] = side.wait_to_see("proxy", "timeout 2 wget -qO- $(cat /tmp/address) | grep 'api 2'")
        side.wait_to_see("client", "test $(wc -l </state/starts) -ge 2")
        seen["starts"] = [side.sees(service, "wc -l </state/starts") for service in ("proxy", "client")]
        return seen

    seen = compare(observe, "gateway", fleet, laptop, tmp_path)
    assert seen["client asks gateway-api-1"] == seen["client asks legacy"] == "api 1\nstatus 0"
    assert seen["api asks the-store"] == "store\nstatus 0" and "unreachable" in seen["client asks store"]
    assert seen["its own name"] == "1\nstatus 0"
    assert seen["the unhealthy port"] == "sick\n"
    assert seen["starts"] == ["1\nstatus 0", "2\nstatus 0"]


@pytest.mark.parametrize("applied_from", ["laptop", "trio"], ids=["from no node", "from a node"])
def test_mounts_and_modes(request, fleet, tmp_path, applied_from):
    def observe(side):
        for name, mode in {"key.txt": 0o600, "settings/site.ini": 0o640, "start.sh": 0o750}.items():
            (side.folder / name).chmod(mode)
        os.chown(side.folder / "settings/site.ini", 33, 44)
        (side.folder / "settings/current").symlink_to("site.ini")
        side.up(TOKEN="sesame")

        side.wait_to_see("web", "echo letter >/consume/letter && echo edited >>/etc/site.ini")
        side.wait_to_see("exporter", "echo bundle >/export/bundle")
        side.wait_to_see("worker", "echo note >/settings/note")
        stat = "stat -c '%n %F %a %u:%g'"
        seen = {
            "shared through a third": side.sees("worker", "cat /in/letter /out/bundle"),
            "a file inside a shared folder": side.sees("worker", "cat /settings/site.ini /settings/current"),
            "a read-only view": side.wait_to_see("exporter", "cat /view/note") + side.sees("exporter", "touch /view/x"),
            "modes": side.sees("worker", f"{stat} /in /settings /settings/* /start.sh"),
            "a bind hides the image's files": side.sees("exporter", "ls /bin/../tmp"),
            "a volume gets the image's files": side.sees("web", "stat -c %a /tmp"),
            "secrets": side.sees("web", f"{stat} /run/secrets/* /etc/banner; cat /run/secrets/* /etc/banner"),
            "a secret is read-only": side.sees("web", "echo x >/run/secrets/key"),
        }

        # The user edits one file. What the containers have written lasts.
        (side.folder / "settings/limits.ini").write_text("size = 2\n")
        side.up(TOKEN="sesame", RELEASE="2")
        side.wait_to_see("worker", "test $RELEASE = 2")
        seen["after a deploy"] = side.wait_to_see("worker", "cd /settings; cat limits.ini site.ini note /in/* /out/*")
        return seen

    seen = compare(observe, "documents", fleet, request.getfixturevalue(applied_from), tmp_path)
    assert seen["shared through a third"] == "letter\nbundle\nstatus 0"
    assert "/settings/site.ini regular file 640 33:44" in seen["modes"]
    assert "/run/secrets/key regular file 600 0:0" in seen["secrets"]
    assert seen["after a deploy"].split("\n") == ["size = 2", "name = documents", "edited", "note", "letter", "bundle"]


def test_order_restarts_and_exit_codes(fleet, laptop, tmp_path):
    check = 'HEALTHCHECK --interval=200ms --retries=1 CMD ["sh", "-c", "echo >>/tmp/checks; false"]'
    builder = fleet.engines["n4"]
    builder.docker("build", "--tag", "sick:lab", "-", stdin=f"FROM {IMAGE}\n{check}\n".encode())
    laptop.run("image", "load", "-", stdin=builder.docker.attempt("save", "sick:lab").stdout)

    def observe(side):
        def exit_code(service):
            ended = wait_for(lambda: (code := side.exit_code(service)) is not None and [code], f"{service} to end")
            return ended[0]

        side.up()
        side.wait_to_see("app", "test $(grep -c flaky /journal/all) = 3 && test $(grep -c phoenix /journal/all) -ge 3")
        # It has been unhealthy for many rounds by then.
        side.wait_to_see("sick", "test $(wc -l </tmp/checks) -ge 15")
        codes = {service: exit_code(service) for service in ("migrate", "seed", "broken", "tolerant", "flaky")}
        lines = side.wait_to_see("app", "cat /journal/all").split()
        return {
            "exit codes": codes,
            "order": [line for line in lines if line in ("db", "migrate", "app")],
            "runs": {service: lines.count(service) for service in ("seed", "broken", "tolerant", "flaky", "sick")},
        }

    seen = compare(observe, "migrations", fleet, laptop, tmp_path)
    assert seen["order"] == ["db", "migrate", "app"]
    assert seen["runs"] == {"seed": 1, "broken": 1, "tolerant": 1, "flaky": 3, "sick": 1}
    assert seen["exit codes"] == {"migrate": 0, "seed": 0, "broken": 7, "tolerant": 0, "flaky": 3}
