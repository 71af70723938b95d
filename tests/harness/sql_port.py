"""A server's SQL port, and clients of it."""

import os
import socket
import struct
import subprocess
from urllib.parse import urlsplit

import psycopg

from harness.project import HANG_SECONDS
from harness.served import Served


class SqlPort(Served):
    """A server with no worker, whose SQL port is a free one."""

    def __init__(self, project, *options, **settings):
        super().__init__(project, "--sql-port", 0, "--no-worker", *options, **settings)
        self.port = urlsplit(self.started["sql_url"]).port

    def token_of(self, principal):
        return self.project.json("token", "issue", principal, "sql")["token"]

    def address(self, token=None, database="dev"):
        return f"postgresql://lakana:{token or self.token}@127.0.0.1:{self.port}/{database}"

    def session(self, token=None, database="dev", **options):
        options = {"autocommit": True, "gssencmode": "disable"} | options
        return psycopg.connect(self.address(token, database), **options)

    def psql(self, *commands, token=None):
        """Returns what psql prints for these commands, which must succeed."""
        command = ["psql", "-X", "-v", "ON_ERROR_STOP=1", self.address(token)]
        command += [word for each in commands for word in ("-c", each)]
        return run_client(command, {"PGGSSENCMODE": "disable"})


def run_client(command, variables):
    env = os.environ | variables
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=HANG_SECONDS)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def startup_message(version=3 << 16, **parameters):
    body = "".join(f"{name}\0{value}\0" for name, value in parameters.items()).encode() + b"\0"
    return struct.pack("!ii", 8 + len(body), version) + body


class BareClient:
    """Sends the messages that no driver would, and reads only when it is told to."""

    def __init__(self, server, log_in=True):
        self.socket = socket.create_connection(("127.0.0.1", server.port), HANG_SECONDS)
        self.file = self.socket.makefile("rb")
        if log_in:
            self.socket.sendall(startup_message(user="lakana", database="dev"))
            assert self.receive() == (b"R", struct.pack("!i", 3))
            self.send(b"p", server.token.encode() + b"\0")
            self.key = dict(self.until(b"Z"))[b"K"]

    def close(self):
        self.file.close()
        self.socket.close()

    def send(self, kind, body=b""):
        self.socket.sendall(kind + struct.pack("!i", 4 + len(body)) + body)

    def receive(self):
        """Returns a message's type and body. The type is empty once the server has hung up."""
        head = self.file.read(5)
        return head[:1], self.file.read(struct.unpack("!i", head[1:])[0] - 4) if head else b""

    def until(self, last):
        messages = [self.receive()]
        while messages[-1][0] not in (last, b""):
            messages.append(self.receive())
        return messages

    def summary(self):
        """The types of the messages up to ReadyForQuery, with each error's SQLSTATE instead."""
        return " ".join(
            (body.split(b"\0C")[1][:5] if kind == b"E" else kind).decode()
            for kind, body in self.until(b"Z")
            if kind
        )
