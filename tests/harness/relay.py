"""Relays that stand between the program and a test's own server, and fail on purpose."""

import contextlib
import http.client
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PASSED_ON = ["etag", "content-range", "x-amz-meta-upload"]


@contextlib.contextmanager
def serving(server):
    """Serves on a thread, and gives the port."""
    server.daemon_threads = True
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def http_relay(port, intercept):
    """`intercept(request)` gives None to pass it on, `(status, body)`, or "drop" for no answer.
    It may also call `request.forward()` itself, and give what that gives."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def relay(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            answer = intercept(self)
            if answer == "drop":
                self.close_connection = True
                return
            status, body, headers = (*answer, {})[:3] if answer else self.forward()
            self.send_response(status)
            for name, value in (headers | {"content-length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        def forward(self):
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as upstream:
                upstream.request(self.command, self.path, self.body, dict(self.headers))
                reply = upstream.getresponse()
                kept = {name: reply.headers[name] for name in PASSED_ON}
                return reply.status, reply.read(), {k: v for k, v in kept.items() if v}

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

        def log_message(self, *_):
            pass

    return serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler))


def tcp_relay(port, intercept):
    """`intercept(bytes)` sees what the client sends. It gives None to pass that on, or cuts the
    connection: "before" the server gets it, or "after" the server has answered."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.cut = None
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                answers = threading.Thread(target=self.answer, args=[upstream])
                answers.start()
                with contextlib.suppress(OSError):
                    while sent := self.request.recv(1 << 16):
                        self.cut = intercept(sent)
                        if self.cut == "before":
                            break
                        upstream.sendall(sent)
                    upstream.shutdown(socket.SHUT_RDWR)
                answers.join()

        def answer(self, upstream):
            with contextlib.suppress(OSError):
                while (answer := upstream.recv(1 << 16)) and not self.cut:
                    self.request.sendall(answer)
                self.request.shutdown(socket.SHUT_RDWR)

    return serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))
