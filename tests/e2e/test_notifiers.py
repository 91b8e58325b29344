"""Telling people what has happened."""

import email
import email.policy
import json
import subprocess

import pytest

from helpers import IMAGE, WAIT, namespace, only, resource, with_volume, workload
from lab import mail
from lab.waiting import wait_for
from receiver import Receiver
from test_syncs import as_project, secret

EVENTS = "/api/v1/namespaces/default/events"
HOSTILE = "<!channel> @all [x](y) & é\r\n.\r\nBcc: thief@example.invalid"


@pytest.fixture
def receiver(island):
    with Receiver(island.host) as listening:
        yield listening


def notifier(name="ops", **spec):
    return resource("Notifier", name, **{"groupWait": "100ms", **spec})


def report(server, name, reason="Trouble", message="it is bad", kind="Workload"):
    subject = {"kind": kind, "namespace": "default", "name": "web"}
    event = {"metadata": {"name": name}, "involvedObject": subject, "reason": reason, "message": message}
    server.api("POST", EVENTS, {**event, "apiVersion": "v1", "kind": "Event", "type": "Warning"}).checked()


def job(name, command):
    return resource("Job", name, template={"containers": [{"name": "main", "image": IMAGE, "command": [command]}]})


def test_it_tells_of_a_rollback_a_job_a_backup_a_certificate_and_a_lost_node(trio, fleet, tmp_path):
    with Receiver(fleet.engines["n1"].host) as receiver:
        topics = ["Rollback", "NodeLost", "BackupFailed", "CertificateExpiring", "JobEnded"]
        trio.apply(notifier(events=topics, webhook={"url": receiver.url}), workload(), with_volume(), flags=WAIT)

        trio.apply(job("quick", "true"))
        assert receiver.wait_for("Succeeded")["name"] == "quick"
        trio.apply(
            workload(containers=[{"name": "main", "image": IMAGE, "command": ["false"]}], rollout={"deadline": "8s"})
        )
        assert receiver.wait_for("RollingBack")["message"] == "from revision 2 to 1"

        trio.apply(resource("BackupTarget", "main", repository=str(tmp_path / "repository"), secret="missing"))
        assert "missing" in receiver.wait_for("BackupFailed")["message"]

        request = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=shop.test", "-days", "90"]
        request += ["-addext", "subjectAltName=DNS:shop.test", "-out", "tls.crt", "-keyout", "tls.key"]
        subprocess.run(["faketime", "-85 days", *request], cwd=tmp_path, check=True, capture_output=True)
        route = {"host": "shop.test", "tls": {"secret": "shop"}}
        service = resource("Service", "web", selector={"app": "web"}, ports=[{"port": 80}], routes=[route])
        trio.apply(secret("shop", {name: (tmp_path / name).read_text() for name in ("tls.crt", "tls.key")}), service)
        assert "for shop.test expires at" in receiver.wait_for("CertificateExpiring")["message"]

        fleet.destroy("n3")
        assert receiver.wait_for("Lost")["name"] == "n3"
        assert {one["reason"] for one in receiver.told()} <= {
            "Succeeded",
            "RolloutFailed",
            "RollingBack",
            "BackupFailed",
            "CertificateExpiring",
            "Lost",
        }


def test_it_groups_events_and_holds_repeats_back(island, receiver):
    island.apply(notifier(reasons=["Trouble"], groupWait="2s", repeatAfter="4s", webhook={"url": receiver.url}))
    report(island, "a")
    report(island, "b", message="another")
    report(island, "c", reason="Unwanted")
    receiver.wait_for("Trouble")
    for count in (2, 3, 4):
        island.api("PATCH", f"{EVENTS}/a", {"count": count}, {"Content-Type": "application/merge-patch+json"}).checked()
    wait_for(lambda: len(receiver.messages) == 2, "the repeats")
    assert [[(one["message"], one["count"]) for one in told["events"]] for told in receiver.messages] == [
        [("it is bad", 1), ("another", 1)],
        [("it is bad", 3)],
    ]


def test_it_tries_again_and_goes_on_after_a_restart(island, receiver):
    island.apply(notifier(reasons=["Trouble"], webhook={"url": receiver.url}))
    report(island, "before", message="told once")
    wait_for(lambda: island.get("notifier", "ops")["status"].get("sentAt"), "the first message")
    receiver.refusals = 1000
    report(island, "a")
    wait_for(lambda: receiver.refusals <= 998, "a second try")
    listed = island.run("get", "notifiers").stdout
    assert "it answered 503" in listed and "/key" not in listed

    island.stop()
    receiver.refusals = 0
    island.start()
    wait_for(lambda: "Ready" in island.run("get", "notifiers").stdout, "the message to be taken")
    assert [one["message"] for one in receiver.told()] == ["told once", "it is bad"]


def test_a_chat_gets_text_and_no_mention_or_link(island, receiver):
    island.apply(secret("chat", {"url": receiver.url + "\n"}), notifier(events=["Warning"], slack={}, secret="chat"))
    report(island, "a", message=HOSTILE)
    message = wait_for(lambda: receiver.messages, "a message")[0]
    assert message["mrkdwn"] is False and "&lt;!channel&gt;" in message["text"] and "&amp; é" in message["text"]
    assert not any(words in message["text"] for words in ("<", "@all", "](", "\n"))


def test_a_mail_is_sent_over_tls_with_a_login_and_its_text_stays_text(island, tmp_path):
    to = ["one@example.invalid", "two@example.invalid"]
    by_mail = {"host": "localhost", "port": mail.PORT, "from": "drover@example.invalid", "to": to}
    with mail.mail_server(island.host, tmp_path) as login:
        island.apply(
            secret("smtp", {**login, "password": 'wrong"\nurl = x'}),
            notifier(events=["Warning"], email=by_mail, secret="smtp"),
        )
        assert "Login denied" in island.run("notify", "ops", code=1).stderr
        island.apply(secret("smtp", {"username": login["username"], "password": login["password"]}))
        assert "certificate" in island.run("notify", "ops", code=1).stderr

        island.apply(secret("smtp", login))
        report(island, "a", reason=HOSTILE, message=HOSTILE)
        file = only(wait_for(lambda: list((tmp_path / "mail/new").iterdir()), "a mail"))
    message = email.message_from_bytes(file.read_bytes(), policy=email.policy.strict)
    assert message["X-RcptTo"] == ", ".join(to) and "Bcc" not in message
    assert message["Subject"].startswith("[Drover] workload/web in default: <!channel> @all [x](y) & é")
    assert message.get_content().count("thief@example.invalid") == 2
    forged = {**by_mail, "to": ["a@b\r\nRCPT TO:<c@d>"]}
    assert "is not an address" in island.apply(notifier(email=forged), code=2).stderr


def test_a_projects_notifier_obeys_the_rules_for_hooks_and_hears_only_its_own(island, receiver):
    run = as_project(island)

    def apply(*documents, code=0):
        return run("apply", "-f", "-", stdin="\n---\n".join(map(json.dumps, documents)), code=code).stderr

    assert "the server's loopback" in apply(notifier(webhook={"url": receiver.url}), code=2)
    assert "of all namespaces" in apply(
        notifier(allNamespaces=True, webhook={"url": "https://example.invalid"}), code=1
    )
    apply(secret("url", {"url": receiver.url}), notifier(events=["Warning"], webhook={}, secret="url"))
    assert "the server's loopback" in run("notify", "ops", code=1).stderr and not receiver.messages

    island.apply(resource("Quota", "shop", allow={"hostAddresses": True}), flags=["-n", "shop"])
    report(island, "of-default")
    apply(workload(placement={"nodes": ["nowhere"]}))
    wait_for(receiver.told, "a warning")
    assert {one["namespace"] for one in receiver.told()} == {"shop"}


def test_a_clients_event_does_not_pass_for_drovers(island, receiver):
    island.apply(namespace("other"))
    island.apply(
        notifier(events=["Rollback"], reasons=["Trouble"], allNamespaces=True, webhook={"url": receiver.url}),
        flags=["-n", "other"],
    )
    report(island, "forged", reason="RollingBack")
    report(island, "marker")
    receiver.wait_for("Trouble")
    assert len(receiver.told()) == 1
