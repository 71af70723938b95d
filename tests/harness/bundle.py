"""Plays a Compose file as plain processes on loopback.

Only addresses and paths are changed: a service's host and port become a free local port, and a
volume becomes a folder.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import yaml

from harness.live import wait_for
from harness.project import HANG_SECONDS, LAKANA
from harness.servers import Postgres, free_ports

# SeaweedFS's own ports, which its container keeps to itself.
PRIVATE_PORTS = [
    f"{part}.{port}"
    for part in ["s3", "master", "volume", "filer"]
    for port in ["port", "port.grpc"]
]


def compose_config(folder: Path, env: dict[str, str]) -> Any:
    checked = subprocess.run(
        ["docker-compose", "config"], cwd=folder, env=env, capture_output=True, text=True
    )
    assert (checked.returncode, checked.stderr) == (0, "")
    return yaml.safe_load(checked.stdout)


class Bundle:
    def __init__(self, folder: Path, env: dict[str, str], weed: str) -> None:
        self.folder = folder
        self.services = compose_config(folder, env)["services"]
        self.volumes = Path(tempfile.mkdtemp(prefix="lakana-"))  # Short, for a socket's sake.
        self.ports = dict(zip(["5432", "8333", "8765", "5433"], free_ports(4), strict=True))
        self.url = f"http://127.0.0.1:{self.ports['8765']}"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        # What the database's image makes of its variables.
        wanted = self.services["postgres"]["environment"]
        assert wanted["POSTGRES_USER"] == "lakana"
        self.postgres = type("Own", (Postgres,), {"password": wanted["POSTGRES_PASSWORD"]})()
        self.postgres.port = self.ports["5432"]
        self.postgres.start()
        self.postgres.sql(f"CREATE DATABASE {wanted['POSTGRES_DB']}")
        programs = [LAKANA.parent, Path(weed).parent, self.postgres.programs, env["PATH"]]
        self.env = env | {"PATH": os.pathsep.join(map(str, programs))}

    def _mounts(self, name: str) -> dict[str, Path]:
        mounts = {}
        for volume in self.services[name].get("volumes", []):
            source, target = volume.split(":")[:2]
            mounts[target] = self.volumes / source
            mounts[target].mkdir(exist_ok=True)
        return mounts

    def _localize(self, name: str, text: str) -> str:
        text = re.sub(r"\b(postgres|s3|server):(?=\d{4}\b)", "127.0.0.1:", text)
        text = re.sub(r"\b(5432|8333|8765|5433)\b", lambda port: str(self.ports[port[0]]), text)
        for target, folder in self._mounts(name).items():
            text = re.sub(rf"(?<![\w/]){target}\b", str(folder), text)
        return text.replace("0.0.0.0", "127.0.0.1")

    def _in_service(self, name: str, command: list[str]) -> dict[str, Any]:
        env = {k: self._localize(name, v) for k, v in self.services[name]["environment"].items()}
        if name == "postgres":  # In its container, the local socket needs none of these.
            env |= {"PGHOST": "127.0.0.1", "PGPORT": str(self.postgres.port)}
            env |= {"PGPASSWORD": self.postgres.password}
        return {
            "args": [self._localize(name, word) for word in command],
            "env": self.env | env,
            "cwd": self._mounts(name).get("/var/lib/lakana", self.volumes),
        }

    def _is_healthy(self, name: str) -> bool:
        process = self.processes.get(name)
        assert not process or process.poll() is None, (self.volumes / f"{name}.log").read_text()
        check = self.services[name].get("healthcheck")
        if not check:
            return True
        options = self._in_service(name, check["test"][1:])
        return subprocess.run(**options, capture_output=True).returncode == 0

    def up(self, *names: str) -> None:
        for name in names or self.services:
            service = self.services[name]
            if name in self.processes:
                continue
            for needed in service.get("depends_on", []):
                self.up(needed)
            if name != "postgres":
                command = service.get("entrypoint", []) + service["command"]
                options = self._in_service(name, command)
                if name == "storage":
                    ports = zip(PRIVATE_PORTS, free_ports(len(PRIVATE_PORTS)), strict=True)
                    options["args"] += [f"-{flag}={port}" for flag, port in ports]
                    options["args"] += ["-volume.minFreeSpace=0", "-filer.localSocket=filer.sock"]
                with open(self.volumes / f"{name}.log", "ab") as log:
                    self.processes[name] = subprocess.Popen(**options, stdout=log, stderr=log)
            wait_for(lambda name=name: self._is_healthy(name))

    def play(self, line: str) -> str:
        """Does a `docker compose up` or `exec` of the manual, and returns its output."""
        line, _, output = line.partition(" > ")
        line, _, source = line.partition(" < ")
        words = shlex.split(line)
        if words[:5] == ["docker", "compose", "up", "--detach", "--wait"]:
            self.up(*words[5:])
            return ""
        assert words[:4] == ["docker", "compose", "exec", "-T"], line
        done = subprocess.run(
            **self._in_service(words[4], words[5:]),
            input=(self.folder / source).read_bytes() if source else b"",
            capture_output=True,
            timeout=HANG_SECONDS,
        )
        assert done.returncode == 0, done.stderr.decode()
        if output:
            (self.folder / output).write_bytes(done.stdout)
        return "" if output else done.stdout.decode()

    def close(self) -> None:
        while self.processes:
            _, process = self.processes.popitem()
            process.kill()
            process.wait()
        self.postgres.close()
        shutil.rmtree(self.volumes, ignore_errors=True)
