"""A project folder, and the real program run in it."""

import json
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAKANA = ROOT / "build/bin/lakana"
HANG_SECONDS = 300
S3_PROPERTIES = {
    "s3.endpoint": "AWS_ENDPOINT_URL",
    "s3.access-key-id": "AWS_ACCESS_KEY_ID",
    "s3.secret-access-key": "AWS_SECRET_ACCESS_KEY",
}


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


class Project:
    def __init__(self, path, env, shared_lock=None):
        """`shared_lock` returns a folder that holds what `lakana lock` writes."""
        self.path = Path(path)
        self.env = dict(env)
        self.program = LAKANA
        self.server = None  # A harness.served.Served, once commands go to one.
        self._shared_lock = shared_lock
        self._started = []
        self._markers = None
        self.path.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        """Writes text as UTF-8, or bytes, unchanged. Returns the file's path."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def lock(self):
        """Readies the project for Python assets, with the lock and venv that all tests share."""
        shutil.copytree(self._shared_lock(), self.path, dirs_exist_ok=True)

    def git(self, *args, stdin=None):
        """The output of `git ARGS` in the project's folder, under nobody's configuration."""
        unconfigured = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
        env = {"PATH": self.env["PATH"]} | unconfigured
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *map(str, args)]
        done = subprocess.run(
            command, cwd=self.path, env=env, input=stdin, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self):
        """Commits every file, and returns the SHA. Makes a repository unless the folder or the one
        above it is one."""
        if not any((folder / ".git").exists() for folder in (self.path, self.path.parent)):
            self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", "--all", ".")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Change")
        return self.git("rev-parse", "HEAD")

    def marker(self, name):
        """A path that a Python task may create and the test may see: it is in shared memory."""
        self._markers = self._markers or Path(tempfile.mkdtemp(prefix="lakana-", dir="/dev/shm"))
        return self._markers / name

    def start(self, *args, env=None, **options):
        """Starts `lakana ARGS` in its own process group. If it outlives the test, it is killed."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [self.program, *map(str, args)],
            env=self.env | (env or {}),
            **{"cwd": self.path, "text": True, "start_new_session": True} | pipes | options,
        )
        self._started.append(process)
        return process

    def lakana(self, *args, code=0, stdin="", env=None):
        """Runs `lakana ARGS`, which must exit with `code`; None accepts any."""
        process = self.start(*args, env=env, stdin=subprocess.PIPE, text=False)
        # As bytes, so that carriage returns arrive as they were written.
        streams = process.communicate(stdin.encode(), timeout=HANG_SECONDS)
        out, err = (stream.decode(errors="backslashreplace") for stream in streams)
        if code not in (None, process.returncode):
            command = shlex.join(map(str, args))
            raise AssertionError(f"`lakana {command}` exited {process.returncode}:\n{out}{err}")
        return Result(process.returncode, out, err)

    def json(self, *args, **options):
        """The result of `lakana ARGS --output json`."""
        return self.lakana(*args, "--output", "json", **options).json()

    def records(self, sql):
        """A query's rows, as dictionaries of JSON values."""
        return self.lakana("sql", "-", "--format", "json", stdin=sql).json()

    def rows(self, sql):
        """A query's rows, as tuples of JSON values."""
        return [tuple(record.values()) for record in self.records(sql)]

    def iceberg(self, table, *args):
        """The table as PyIceberg reads it."""
        return self.iceberg_at(self.json("table", "get", table, *args)["metadata_location"])

    def iceberg_at(self, metadata_location):
        from pyiceberg.table import StaticTable  # Slow to import, and most tests never need it.

        return StaticTable.from_metadata(metadata_location, self.iceberg_properties())

    def iceberg_properties(self):
        s3 = {key: self.env[name] for key, name in S3_PROPERTIES.items() if name in self.env}
        return s3 | {"s3.region": "us-east-1"}

    def close(self):
        for process in self._started:
            with process:
                process.kill()
        if self._markers:
            shutil.rmtree(self._markers)
