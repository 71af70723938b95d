"""The original Lakana, from the Python index. Starting its server, on loopback, isn't timed.

Every query of its needs DuckDB's `httpfs`, which no package index has for DuckDB 2. So beyond the
server's start, this follows its README and is untried.
"""

import contextlib
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb

from bench.contenders import Lakana, ParquetFiles, UnavailableError, write
from bench.measure import Measurement, in_turn
from bench.peers.common import QUIET, SAME_DUCKDB, run_peer
from bench.venvs import installed_versions, venv
from bench.workloads import Table

DUCKDB_HOME = Path.home() / ".duckdb"
SAVE = """
import sys, lakana, pyarrow.parquet
with lakana.Client() as client:
    for name in sys.argv[1:]:
        rows = client.sql(f"SELECT * FROM {name}", environment="dev")
        pyarrow.parquet.write_table(rows, f"../{name}.parquet")
"""


class OriginalLakana(ParquetFiles):
    @property
    def bin(self) -> Path:
        if not any(DUCKDB_HOME.glob(f"extensions/v{duckdb.__version__}/*/httpfs.duckdb_extension")):
            raise UnavailableError(
                f"it needs the httpfs extension of DuckDB {duckdb.__version__}, which isn't in "
                "~/.duckdb. With the internet, `INSTALL httpfs` in that DuckDB puts it there"
            )
        return venv("original", "lakana[server]==0.20.0", SAME_DUCKDB)

    def version(self) -> str:
        return installed_versions(self.bin, "lakana", "duckdb")

    def build(self, tables: list[Table], folder: Path) -> Measurement:
        project = folder / "project"
        project.mkdir()
        (folder / ".duckdb").symlink_to(DUCKDB_HOME)
        with self.served(folder) as run:
            run("git", "init", "--quiet", "--initial-branch=main")
            run("lakana", "repo", "add", "bench", "--kind=local", f"--url={project}")
            return self.deploy_and_run(run, tables, project)

    def rebuild(self, table: Table, folder: Path) -> Measurement:
        with self.served(folder) as run:
            return self.deploy_and_run(run, [table], folder / "project", f"--select={table.name}")

    def deploy_and_run(
        self, run: Callable[..., Measurement], tables: list[Table], project: Path, *options: str
    ) -> Measurement:
        Lakana().write(tables, project)
        run("git", "add", ".")
        run("git", "-c", "user.name=bench", "-c", "user.email=bench@localhost", "commit", "-qm.")
        waiting = ("--env=dev", "--timeout=7200")
        timed = in_turn(run("lakana", "deploy", *waiting), run("lakana", "run", *waiting, *options))
        run("python", "-I", "-c", SAVE, *(table.name for table in tables))
        return timed

    @contextlib.contextmanager
    def served(self, folder: Path) -> Iterator[Callable[..., Measurement]]:
        """Gives a function that runs a command in the project, with the server up."""
        homes = {f"XDG_{kind}_HOME": str(folder / kind) for kind in ("CONFIG", "DATA", "CACHE")}
        variables = (
            QUIET | homes | {"HOME": str(folder), "PATH": f"{self.bin}:{os.environ['PATH']}"}
        )
        port = folder / "port"
        if not port.exists():  # Its profile remembers the port.
            with socket.create_server(("127.0.0.1", 0)) as free:
                write(port, str(free.getsockname()[1]))
        start = [f"{self.bin}/lakana", "server", "start", "--local", f"--port={port.read_text()}"]
        with (
            (folder / "server.log").open("w") as log,
            subprocess.Popen(start, env=os.environ | variables, stdout=log, stderr=log) as server,
        ):

            def run(*command: str) -> Measurement:
                return run_peer(list(command), folder / "project", variables, server.pid)

            try:
                deadline = time.monotonic() + 300
                while "Lakana is running" not in (printed := Path(log.name).read_text()):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"its server didn't start:\n{printed[-2000:]}")
                    time.sleep(0.5)
                run("lakana", "sql", "SELECT 1", "--env=dev")  # Waits for its worker.
                yield run
            finally:
                server.terminate()
