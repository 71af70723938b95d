"""Real PostgreSQL, MariaDB and S3 servers, on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

START_SECONDS = 120


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Server:
    """A process with a folder of its own."""

    process = None

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="lakana-test-"))

    def launch(self, command, is_ready, **options):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self.folder, **options
            )
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError((self.folder / "log").read_text()[-4000:])
            time.sleep(0.05)

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait()

    def close(self):
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)


class Postgres(Server):
    password = "s3cret-pw"

    def __init__(self):
        super().__init__()
        installed = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=None)
        self.programs = Path(installed or shutil.which("postgres")).parent
        [self.port] = free_ports(1)
        self.user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        (self.folder / "password").write_text(self.password)
        if self.user:
            shutil.chown(self.folder, self.user)
        options = "-D data -U lakana --pwfile password -A md5 -E UTF8 --locale C.UTF-8 --no-sync"
        subprocess.run(
            [self.programs / "initdb", *options.split()],
            cwd=self.folder,
            user=self.user,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def start(self, *more):
        def is_ready():
            return subprocess.call([self.programs / "pg_isready", "-qd", self.url()]) == 0

        options = f"-D data -p {self.port} -h 127.0.0.1 -c unix_socket_directories="
        self.launch([self.programs / "postgres", *options.split(), *more], is_ready, user=self.user)

    def stop(self, how=signal.SIGQUIT):
        """By default with no checkpoint, so that the next start recovers as after a crash."""
        super().stop(how)

    def url(self):
        return f"postgresql://lakana:{self.password}@127.0.0.1:{self.port}/postgres"

    def sql(self, statement, url=None):
        command = [self.programs / "psql", "-XAtqd", url or self.url(), "-c", statement]
        return subprocess.check_output(command, text=True).strip()

    def new_database(self):
        """The URL of an empty schema, which is much quicker to make than a database."""
        name = f"test_{uuid.uuid4().hex}"
        self.sql(f"CREATE SCHEMA {name}")
        return f"{self.url()}?options=-csearch_path%3D{name}"


class MariaDb(Server):
    """It reads none of the machine's configuration."""

    password = "s3cret-pw"

    def __init__(self):
        super().__init__()
        [self.port] = free_ports(1)
        self.options = ["--no-defaults", f"--datadir={self.folder}/data", "--skip-name-resolve"]
        self.options += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        self.options += ["--user=root"] if os.geteuid() == 0 else []
        install = ["mariadb-install-db", *self.options, "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True)
        (self.folder / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS lakana IDENTIFIED BY '{self.password}';\n"
            "GRANT ALL ON *.* TO lakana WITH GRANT OPTION;\n"
        )

    def start(self, *more):
        def is_ready():
            return subprocess.run(self.client("SELECT 1"), capture_output=True).returncode == 0

        own = [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={self.folder}/socket"]
        own += [f"--init-file={self.folder}/init.sql", "--default-time-zone=-07:00"]
        program = shutil.which("mariadbd") or "/usr/sbin/mariadbd"
        self.launch([program, *self.options, *own, *more], is_ready)

    def url(self):
        return f"mysql://lakana:{self.password}@127.0.0.1:{self.port}"

    def client(self, statements):
        options = f"--no-defaults -BN --protocol=tcp -h127.0.0.1 -P{self.port} -ulakana"
        options += f" -p{self.password} --default-character-set=utf8mb4"
        return ["mariadb", *options.split(), "-e", statements]

    def sql(self, statements):
        return subprocess.check_output(self.client(statements), text=True).strip()


class PgBouncer(Server):
    """A pooler in front of `postgres`, whose `public` schema the instance then uses."""

    def __init__(self, postgres, **settings):
        super().__init__()
        self.postgres = postgres
        [self.port] = free_ports(1)
        name = f"test_{uuid.uuid4().hex}"
        postgres.sql(f"CREATE DATABASE {name}")
        own = {"listen_addr": "127.0.0.1", "listen_port": self.port, "unix_socket_dir": ""}
        own |= {"auth_type": "md5", "auth_file": "users"}
        (self.folder / "users").write_text(f'"lakana" "{postgres.password}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\npooled = host=127.0.0.1 port={postgres.port} dbname={name}\n"
            "[pgbouncer]\n"
            + "".join(f"{key} = {value}\n" for key, value in (own | settings).items())
        )
        if postgres.user:
            shutil.chown(self.folder, postgres.user)

    def start(self):
        def is_ready():
            return subprocess.call([self.postgres.programs / "pg_isready", "-qd", self.url()]) == 0

        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        self.launch([program, "pgbouncer.ini"], is_ready, user=self.postgres.user)

    def url(self):
        return f"postgresql://lakana:{self.postgres.password}@127.0.0.1:{self.port}/pooled"


class S3(Server):
    """SeaweedFS, which checks each request's signature."""

    bucket = "lake"
    key_id = "LAKANATESTKEY"
    secret = "test/secret+key"

    def __init__(self, program):
        super().__init__()
        self.program = program
        self.ports = free_ports(8)
        self.endpoint = f"http://127.0.0.1:{self.ports[0]}"
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
        }

    def start(self):
        credentials = [{"accessKey": self.key_id, "secretKey": self.secret}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        services = ["s3", "master", "volume", "filer"]
        names = [f"{service}.{port}" for service in services for port in ["port", "port.grpc"]]
        options = (
            "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3 "
            "-s3.config=s3.json -s3.port.iceberg=0 -master.volumeSizeLimitMB=256 -volume.max=40 "
            "-volume.minFreeSpace=0 -master.peers=none -s3.localSocket=s3.sock "
            "-filer.localSocket=filer.sock"
        )
        ports = [f"-{name}={port}" for name, port in zip(names, self.ports, strict=True)]
        self.launch([self.program, *options.split(), *ports], self._takes_writes)

    def _takes_writes(self):
        try:
            socket.create_connection(("127.0.0.1", self.ports[0])).close()
            self.files().create_dir(self.bucket)
            self.write(f"s3://{self.bucket}/ready", b"x" * 2000)
        except OSError:
            return False
        return True

    def files(self):
        """PyArrow's view of it: an independent client."""
        from pyarrow.fs import S3FileSystem

        return S3FileSystem(
            access_key=self.key_id,
            secret_key=self.secret,
            endpoint_override=self.endpoint,
            region="us-east-1",
            allow_bucket_creation=True,
        )

    def write(self, url, content):
        with self.files().open_output_stream(url.removeprefix("s3://"), compression=None) as file:
            file.write(content)

    def new_root(self, name="root"):
        return f"s3://{self.bucket}/{uuid.uuid4().hex}/{name}"
