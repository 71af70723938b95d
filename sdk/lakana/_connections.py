"""Opens HTTP connections to a server, to a task's worker, or to an embedded instance."""

import contextlib
import http.client
import os
import re
import socket
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from lakana import _program
from lakana.errors import LakanaError, _error

_CONNECT_SECONDS = 10
_BLOCK = 256 << 10


class Way:
    prefix = ""  # This goes before the path of every request.
    token: str | None = None

    def connect(self) -> http.client.HTTPConnection:
        raise NotImplementedError

    def explain(self, error: Exception) -> LakanaError:
        """Returns an error that says why a connection failed."""
        raise NotImplementedError

    def name_destination(self, environment: str | None) -> None:
        """Called before a write. `environment` is None for a change to the whole instance."""

    def close(self) -> None:
        pass


class ToServer(Way):
    def __init__(self, url: str, token: str, is_from_profile: bool = False) -> None:
        self._is_from_profile = is_from_profile
        self._last_named = ""
        self.url = url.strip().rstrip("/")
        self.token = token.lstrip("\ufeff").strip()
        if not re.fullmatch(r"https?://[^\s@?#]+", self.url):
            message = (
                "the server's URL must start with https:// or http://, with no password or query"
            )
            raise _error("usage", message)
        if not re.fullmatch("[!-~]+", self.token):
            message = f"the token for {self.url} is empty, or has a space or an invalid character"
            raise _error("no_credentials", message, "check that you copied the token exactly")
        self.prefix = urlsplit(self.url).path

    def connect(self) -> http.client.HTTPConnection:
        host = urlsplit(self.url).netloc
        connection = http.client.HTTPConnection(host, timeout=_CONNECT_SECONDS, blocksize=_BLOCK)
        if self.url.startswith("https:"):
            trust = ssl.create_default_context()
            connection = http.client.HTTPSConnection(
                host, timeout=_CONNECT_SECONDS, blocksize=_BLOCK, context=trust
            )
        connection.connect()
        connection.sock.settimeout(None)  # The server times its queries.
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        return connection

    def explain(self, error: Exception) -> LakanaError:
        hint = "check the URL, and that the server is running"
        return _error("unavailable", f"no answer from {self.url}: {error}", hint)

    def name_destination(self, environment: str | None) -> None:
        """A saved login applies in every folder, so the user may not expect this server."""
        place = f"the environment {environment} on {self.url}" if environment else self.url
        if self._is_from_profile and place != self._last_named:
            self._last_named = place
            print(f"Writing to {place}", file=sys.stderr)


class ToWorker(Way):
    """Asks for each connection on a Unix socket. The other side is src/server/serve.cc."""

    def __init__(self, control: socket.socket) -> None:
        self.control = control
        control.settimeout(None)

    def connect(self) -> http.client.HTTPConnection:
        self.control.sendall(b"c")
        _, descriptors, _, _ = socket.recv_fds(self.control, 1, 1)
        if not descriptors:
            raise ConnectionResetError
        os.set_inheritable(descriptors[0], False)
        connection = http.client.HTTPConnection("localhost", blocksize=_BLOCK)
        connection.auto_open = 0
        connection.sock = socket.socket(fileno=descriptors[0])
        connection.sock.settimeout(None)
        return connection

    def explain(self, error: Exception) -> LakanaError:
        return _error("unavailable", f"the task's worker doesn't answer: {error}")

    def close(self) -> None:
        self.control.close()


class ToEmbedded(ToWorker):
    """Reaches an embedded instance through a child process, which ends when this one does."""

    def __init__(self, folder: Path) -> None:
        command = _program.command("serve")
        ours, theirs = socket.socketpair()
        super().__init__(ours)
        self.owner = os.getpid()
        self.said = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            # In a session of its own, so that interrupting a notebook's cell doesn't end it.
            self.child = subprocess.Popen(
                command,
                cwd=folder,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self.said,
                start_new_session=True,
            )

    def explain(self, error: Exception) -> LakanaError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(_CONNECT_SECONDS)
            self.said.seek(0)
            return _program.failure(self.said.read())
        return _error("unavailable", f"the embedded instance doesn't answer: {error}")

    def close(self) -> None:
        if os.getpid() == self.owner:
            self.control.shutdown(socket.SHUT_RDWR)  # A fork may hold a copy.
            self.child.terminate()
            self.child.wait()
        self.said.close()
        super().close()
