"""Small packages, and an HTTPS index and a proxy on loopback that serve them."""

import base64
import contextlib
import hashlib
import http.server
import io
import ssl
import subprocess
import threading
import zipfile


def wheel(name, code="", version="1"):
    """The file name and the bytes of a package with one module."""
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        f"{info}/RECORD": "",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return f"{name}-{version}-py3-none-any.whl", buffer.getvalue()


class Server(http.server.ThreadingHTTPServer):
    """An index of one package, behind a password. As a proxy, it refuses every tunnel."""

    def __init__(self, package, password):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.package = package
        self.authorization = "Basic " + base64.b64encode(f"me:{password}".encode()).decode()
        self.tunnels = []
        self.downloading = threading.Event()
        self.may_download = threading.Event()
        self.may_download.set()

    def handle_error(self, request, client_address):
        """Clients are killed, and refuse certificates, on purpose."""

    def secure(self, folder):
        """Switches to HTTPS. Returns the certificate to trust."""
        key, certificate = folder / "key.pem", folder / "certificate.pem"
        request = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
            "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        )
        files = ["-keyout", key, "-out", certificate]
        subprocess.run([*request.split(), *files], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        return certificate

    @contextlib.contextmanager
    def running(self):
        threading.Thread(target=self.serve_forever, args=[0.02]).start()
        with self:
            try:
                yield self
            finally:
                self.may_download.set()
                self.shutdown()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self._reply(403)

    def do_GET(self):
        name, content = self.server.package
        if self.headers["Authorization"] != self.server.authorization:
            self._reply(401)
        elif self.path == f"/simple/{name.partition('-')[0]}/":
            digest = hashlib.sha256(content).hexdigest()
            self._reply(200, f'<a href="/{name}#sha256={digest}">{name}</a>'.encode())
        elif self.path == f"/{name}":
            self.server.downloading.set()
            self.server.may_download.wait()
            self._reply(200, content)
        else:
            self._reply(404)

    do_HEAD = do_GET

    def _reply(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
