"""A team's set-up: a server without a worker, and workers that share no folder with it."""

import json
import signal
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from harness.live import wait_for
from harness.project import HANG_SECONDS
from harness.served import Served


@dataclass(frozen=True)
class Worker:
    id: str
    process: Popen
    folder: Path

    def log(self) -> str:
        return self.folder.with_suffix(".log").read_text()

    def end(self, how: int = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(HANG_SECONDS)


class Team:
    """`settings` go to the server and to each worker, and not to the project's commands."""

    def __init__(self, project, settings: dict[str, str]) -> None:
        self.project = project
        self.settings = settings
        self.workers: list[Worker] = []
        self.server = self.serve("server")

    def serve(self, name: str) -> Served:
        folder = self.project.path.parent / name
        return Served(self.project, "--no-worker", LAKANA_DATA_DIR=folder, **self.settings)

    def start_worker(self, *options: object, folder: Path | None = None, **settings) -> Worker:
        folder = folder or self.project.path.parent / f"worker{len(self.workers)}"
        env = self.settings | {"LAKANA_DATA_DIR": str(folder)}
        env |= {name: str(value) for name, value in settings.items()}
        with folder.with_suffix(".log").open("w") as log:
            command = ["worker", "start", "--output", "json", *options]
            process = self.project.start(*command, env=env, stderr=log, cwd="/")
        line = process.stdout.readline()
        assert line, folder.with_suffix(".log").read_text()
        self.workers.append(Worker(json.loads(line)["id"], process, folder))
        return self.workers[-1]

    def get(self, path: str):
        reply = self.server.request("GET", f"/api/v1/{path}")
        assert reply.status == 200, reply.body
        return reply.json()

    def start_run(self, **parameters) -> str:
        """Of what is deployed."""
        body = {"project": self.project.json("deployments", "list")[0]["project"]} | parameters
        headers = {"content-type": "application/json"}
        reply = self.server.request("POST", "/api/v1/environments/dev/runs", body, headers)
        assert reply.status < 300, reply.body
        return reply.json()["id"]

    def run(self, run_id: str = "-"):
        return self.get(f"environments/dev/runs/{run_id}")

    def task(self, asset: str, run_id: str = "-"):
        return next(task for task in self.run(run_id)["tasks"] if task["asset"] == asset)

    def wait_for_task(self, asset: str, **expected):
        return wait_for(lambda: expected.items() <= (task := self.task(asset)).items() and task)

    def wait_for_end(self, run_id: str = "-"):
        return wait_for(lambda: (run := self.run(run_id))["state"] != "running" and run)

    def holder(self, asset: str) -> Worker:
        task = self.wait_for_task(asset, state="running")
        return next(worker for worker in self.workers if worker.id == task["worker"])

    def states(self) -> dict[str, str]:
        return {worker["id"]: worker["state"] for worker in self.get("workers")}

    def log(self) -> str:
        return "".join(e["text"] for e in self.get("environments/dev/runs/-/logs")["entries"])
