"""Real git hosts on loopback: `git http-backend` behind TLS, and OpenSSH."""

import base64
import contextlib
import getpass
import gzip
import os
import select
import socket
import ssl
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.relay import serving
from harness.servers import Server, free_ports


def basic(credential):
    return "Basic " + base64.b64encode(credential.encode()).decode()


class QuietHandler(BaseHTTPRequestHandler):
    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"content-length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class HttpsHost:
    """Serves the repositories in `folder` to whoever has `credential`. `/moved` redirects."""

    credential = "ada:pass w0rd/@:%"

    def __init__(self, folder):
        self.folder = folder
        self.certificate = folder / "certificate.pem"
        self.on_request = lambda: None  # Called once a request is let in.
        self._stack = contextlib.ExitStack()

    def __enter__(self):
        key = self.folder / "key.pem"
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=git"
        names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", self.certificate]
        subprocess.run([*make.split(), *names], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificate, key)
        host = self

        class Handler(QuietHandler):
            def do_GET(self):
                with contextlib.suppress(OSError):
                    self.answer(*host._respond(self))

            do_POST = do_GET

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        self.port = self._stack.enter_context(serving(server))
        self.url = f"https://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _respond(self, request):
        body = request.rfile.read(int(request.headers.get("content-length", 0)))
        if request.path.startswith("/moved"):
            return 301, {"location": self.url + request.path.removeprefix("/moved")}
        if request.headers["authorization"] != basic(self.credential):
            return 401, {"www-authenticate": 'Basic realm="git"'}
        if answer := self.on_request():
            return answer
        path, _, query = request.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": self.folder,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "REQUEST_METHOD": request.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("content-type", ""),
        }
        body = gzip.decompress(body) if request.headers["content-encoding"] else body
        done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), headers, content


def tunnel_proxy(port, credential, seen):
    """An HTTP proxy that leads only to `port`, and adds each request's target to `seen`."""

    class Handler(QuietHandler):
        protocol_version = "HTTP/1.1"

        def do_CONNECT(self):
            seen.append(self.path)
            if self.headers["proxy-authorization"] != basic(credential):
                self.answer(407, {"proxy-authenticate": 'Basic realm="proxy"'})
                return
            self.close_connection = True
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                other = {upstream: self.connection, self.connection: upstream}
                with contextlib.suppress(OSError):
                    while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                        other[ready].sendall(data)

    return serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler))


def new_key(path):
    """Returns the private key and the public one."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.read_text(), path.with_suffix(".pub").read_text()


class SshHost(Server):
    """Lets `key` run git, and nothing else."""

    def start(self):
        [self.port] = free_ports(1)
        self.url = f"ssh://{getpass.getuser()}@127.0.0.1:{self.port}"
        self.key, public = new_key(self.folder / "client")
        self.known_hosts = f"[127.0.0.1]:{self.port} {new_key(self.folder / 'host')[1]}"
        (self.folder / "authorized").write_text("restrict " + public)
        (self.folder / "config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\n"
            f"HostKey {self.folder}/host\n"
            f"AuthorizedKeysFile {self.folder}/authorized\n"
            "AuthenticationMethods publickey\nStrictModes no\nPidFile none\n"
            'ForceCommand git-shell -c "$SSH_ORIGINAL_COMMAND"\n'
        )
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # Where it drops its rights.
        command = ["/usr/sbin/sshd", "-D", "-e", "-f", self.folder / "config"]
        self.launch(command, lambda: "listening" in (self.folder / "log").read_text())
