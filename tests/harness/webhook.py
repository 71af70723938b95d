"""A webhook on loopback that keeps what it is sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

TOKEN = "T0PSECRETpath"


class Webhook:
    """Answers with each of `statuses`, and then with 200. A status of 0 hangs up."""

    def __init__(self) -> None:
        self.statuses: list[int] = []
        self.requests: list[Any] = []
        self.accepted: list[Any] = []
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                assert (self.path, self.headers["content-type"]) == (
                    f"/{TOKEN}",
                    "application/json",
                )
                status = hook.statuses.pop(0) if hook.statuses else 200
                hook.requests.append(body)
                if status == 200:
                    hook.accepted.append(body)
                if status:
                    self.send_response(status)
                    self.send_header("location", hook.url)
                    self.end_headers()
                    self.wfile.write(self.path.encode())  # As an error page may.

            def log_message(self, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/{TOKEN}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
