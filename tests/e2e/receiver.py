"""Stands for a chat or another service that a Notifier sends to."""

from lab.listener import Listener
from lab.waiting import wait_for


class Receiver(Listener):
    """It refuses as many messages as `refusals` says."""

    def __init__(self, host, ip="127.0.0.1"):
        super().__init__(host, ip)
        self.url, self.messages, self.refusals = f"http://{self.address}/key", [], 0

    def reply(self, request, body):
        self.refusals -= 1
        if self.refusals < 0:
            self.messages.append(body)
        request.send_response(200 if self.refusals < 0 else 503)
        request.end_headers()

    def told(self):
        return [event for message in self.messages for event in message["events"]]

    def wait_for(self, reason):
        return wait_for(lambda: next((one for one in self.told() if one["reason"] == reason), None), reason)
