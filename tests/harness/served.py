"""`lakana server start` for a project, on loopback."""

import http.client
import json
import tempfile
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

from harness.project import HANG_SECONDS


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)

    def message(self):
        return self.json()["error"]["message"]


class Served:
    """Starts the server, and sends the project's commands there as `admin`.

    `settings` are the server's alone. With LAKANA_DATA_DIR among them, it is a team server.
    """

    def __init__(self, project, *options, **settings):
        self.project = project
        self.options = options
        self.settings = {name: str(value) for name, value in settings.items()}
        self.token = project.env.get("LAKANA_TOKEN")  # For a second server of one instance.
        project.server = self
        self.start()

    def start(self, port=0):
        command = ["server", "start", "--port", port, "--output", "json", *self.options]
        with tempfile.TemporaryFile("a+") as log:
            self.process = self.project.start(*command, env=self.settings, stderr=log)
            line = self.process.stdout.readline()
            log.seek(0)
            assert line, log.read()
        self.started = json.loads(line)
        self.url = self.started["url"]
        self.folder = Path(self.started["folder"])
        if self.started["token_file"]:
            self.token = Path(self.started["token_file"]).read_text().strip()
        self.project.env |= {"LAKANA_URL": self.url, "LAKANA_TOKEN": self.token}

    def stop(self):
        self.process.terminate()
        self.process.wait(HANG_SECONDS)

    def restart(self):
        self.stop()
        self.start()

    def connect(self):
        return http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=HANG_SECONDS)

    def request(self, method, path, body=None, headers=None, token=None):
        """A dictionary is sent as JSON. An empty `token` sends none."""
        token = self.token if token is None else token
        headers = ({"authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        connection = self.connect()
        try:
            body = json.dumps(body).encode() if isinstance(body, dict) else body
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def metric(self, name):
        lines = self.request("GET", "/metrics", token="").body.decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name + " "))


class LocalPage(Served):
    """`lakana ui`. The project's commands stay embedded, and `request` sends no token."""

    token = ""

    def __init__(self, project, *args):
        self.process = project.start("ui", "--port", 0, "--no-open", "--output", "json", *args)
        line = self.process.stdout.readline()
        assert line, self.process.communicate()
        self.link = json.loads(line)["url"]
        self.url = self.link.partition("/#")[0]
