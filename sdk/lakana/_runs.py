"""`Client.deploys` and `Client.runs`."""

import builtins
import contextlib
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from lakana import _attempt, _program
from lakana._transport import Transport
from lakana.errors import _error
from lakana.types import (
    Deploy,
    Deployment,
    DeployOutcome,
    DeployWithAssets,
    Environment,
    LogEntry,
    NewDeploy,
    Run,
    RunLog,
    RunSummary,
    StartedRun,
)

_ENVIRONMENT = "/environments/{environment}"
_PROJECT = _ENVIRONMENT + "/projects/{project}"
_RUNS = _ENVIRONMENT + "/runs"
_POLL_MS = 250


def _texts(values: str | Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def _id(run: str | RunSummary | None) -> str | None:
    if run == "":  # It must not come to mean the latest.
        raise _error("usage", "the run's id is empty")
    return run["id"] if isinstance(run, dict) else run


class Deploys:
    """Deploys of a project.

    `project` defaults to the running task's project, then to the one that contains the client's
    folder, and then to the only one in the environment.
    """

    def __init__(self, transport: Transport, folder: Path) -> None:
        self._call = transport.call
        self._environment = transport.environment
        self._folder = folder

    def create(
        self,
        repo: str | None = None,
        *,
        ref: str | None = None,
        working_tree: bool = False,
        dry_run: bool = False,
        environment: str | None = None,
    ) -> NewDeploy:
        """Deploys the registered repository `repo`, or the project in the client's folder.

        This works like `lakana deploy`. It raises `FailedError` if the project has problems.
        """
        if repo is not None:
            if working_tree:
                raise _error("usage", "`working_tree` can't be used with `repo`", "use `ref`")
            route = f"POST {_ENVIRONMENT}/repos/{{repo}}/deploys"
            return self._call(
                NewDeploy, route, environment=environment, repo=repo, ref=ref, dry_run=dry_run
            )
        with self._packed(environment, ref, working_tree) as upload:
            route = f"POST {_ENVIRONMENT}/deploys"
            return self._call(NewDeploy, route, upload, environment=environment, dry_run=dry_run)

    def list(
        self, project: str | None = None, *, environment: str | None = None
    ) -> builtins.list[Deploy]:
        """Newest first."""
        project = self._name(project, environment)
        return self._call(
            list[Deploy], f"GET {_PROJECT}/deploys", environment=environment, project=project
        )

    def get(
        self,
        project: str | None = None,
        *,
        version: int | None = None,
        environment: str | None = None,
    ) -> DeployWithAssets:
        """Returns a deploy with its assets. `version` defaults to the current one."""
        project = self._name(project, environment)
        route = f"GET {_PROJECT}/deploy"
        return self._call(
            DeployWithAssets, route, environment=environment, project=project, version=version
        )

    def rollback(
        self,
        project: str | None = None,
        *,
        version: int | None = None,
        environment: str | None = None,
    ) -> DeployOutcome:
        """Deploys `version` again. It defaults to the version that the current one replaced."""
        project = self._name(project, environment)
        route = f"PUT {_PROJECT}/deployment"
        return self._call(
            DeployOutcome, route, environment=environment, project=project, version=version
        )

    @contextlib.contextmanager
    def _packed(
        self, environment: str | None, ref: str | None, working_tree: bool
    ) -> Iterator[IO[bytes]]:
        if _attempt.client_socket is not None:
            raise _error("forbidden", "a task can't deploy")
        with tempfile.TemporaryFile() as archive:
            target = environment or self._environment
            choice = {"environment": target, "ref": ref, "working_tree": working_tree}
            _program.ask("pack-deploy", self._folder, archive, **choice)
            yield archive

    def _is_trial_clone(self, environment: str | None) -> bool:
        name = (environment or self._environment or "").casefold()
        return any(
            each["name"].casefold() == name and each["cloned_from"] and not each["protected"]
            for each in self._call(list[Environment], "GET /environments")
        )

    def _name(self, project: str | None, environment: str | None) -> str:
        if project is not None:
            return project
        if _attempt.project is not None:
            return _attempt.project
        upward = (self._folder, *self._folder.parents)
        if any((up / "lakana.yaml").exists() for up in upward):
            return _program.ask("name", self._folder).decode()
        found = self._call(
            list[Deployment], f"GET {_ENVIRONMENT}/deployments", environment=environment
        )
        names = [each["project"] for each in found]
        if len(names) == 1:
            return names[0]
        hint = f"pass `project`: {', '.join(names)}" if names else "deploy one first"
        raise _error("usage", f"the environment has {len(names)} projects", hint)


class Runs:
    """Runs. A `run` argument is a run, its id or a unique prefix of it. None means the latest."""

    def __init__(self, transport: Transport, deploys: Deploys) -> None:
        self._call = transport.call
        self._deploys = deploys

    def start(
        self,
        select: str | Sequence[str] = (),
        *,
        exclude: str | Sequence[str] = (),
        upstream: bool = False,
        downstream: bool = False,
        stale: bool = False,
        atomic: bool = False,
        variables: Mapping[str, str] = {},
        full_refresh: bool = False,
        rebuild: bool = False,
        period: tuple[str | _attempt.Key, str | _attempt.Key] | None = None,
        allow_shrink: str | Sequence[str] = (),
        jobs: int | None = None,
        deploy: bool = False,
        working_tree: bool = False,
        project: str | None = None,
        environment: str | None = None,
    ) -> Run:
        """Starts a run of the deployed version, and doesn't wait for it.

        `variables` are text, as for `--var`. `full_refresh` discards rows without asking. With
        `deploy`, the project in the client's folder is deployed first, as by `lakana run`: the
        working tree in `dev`, in a clone or with `working_tree`, and otherwise HEAD.

        `period` is `--from` and `--to`. `allow_shrink` names the assets whose loss of rows you
        confirm, as `--yes` does.
        """
        bounds = {} if period is None else {"from": str(period[0]), "to": str(period[1])}
        if deploy and project is not None:
            hint = "`deploy=True` uses the project in the client's folder, so leave `project` out"
            raise _error("usage", "`project` can't be used with `deploy=True`", hint)
        with contextlib.ExitStack() as stack:
            upload = None
            if deploy:
                working_tree = working_tree or self._deploys._is_trial_clone(environment)
                upload = stack.enter_context(self._deploys._packed(environment, None, working_tree))
            started = self._call(
                StartedRun,
                f"POST {_RUNS}",
                upload,
                environment=environment,
                project=self._deploys._name(project, environment),
                select=_texts(select),
                exclude=_texts(exclude),
                upstream=upstream,
                downstream=downstream,
                stale=stale,
                atomic=atomic,
                var=[f"{name}={value}" for name, value in variables.items()],
                full_refresh=full_refresh,
                confirmed=full_refresh,
                rebuild=rebuild,
                jobs=jobs,
                allow_shrink=_texts(allow_shrink) or None,
                **bounds,
            )
        return self.get(started["id"], environment=environment)

    def get(self, run: str | RunSummary | None = None, *, environment: str | None = None) -> Run:
        return self._call(Run, f"GET {_RUNS}/{{run}}", environment=environment, run=_id(run))

    def list(self, limit: int = 20, *, environment: str | None = None) -> builtins.list[RunSummary]:
        """Newest first."""
        return self._call(list[RunSummary], f"GET {_RUNS}", environment=environment, limit=limit)

    def wait(
        self,
        run: str | RunSummary | None = None,
        *,
        timeout: float | None = None,
        check: bool = True,
        environment: str | None = None,
    ) -> Run:
        """Waits for the run to end, and returns it.

        It raises `FailedError` if the run didn't succeed, unless `check` is false.
        After `timeout` seconds it raises `TimeoutError`, and the run goes on.
        """
        start = time.monotonic()
        route = f"GET {_RUNS}/{{run}}"
        seen = self._call(Run, route, environment=environment, run=_id(run))
        while seen["state"] == "running":
            if timeout is not None and time.monotonic() - start >= timeout:
                raise TimeoutError(f"run {seen['id'][:8]} is still running")
            news = {"after": seen["cursor"], "wait_ms": _POLL_MS}
            seen = self._call(Run, route, environment=environment, run=seen["id"], **news)
        ended = self.get(seen["id"], environment=environment)
        if not check or ended["state"] == "succeeded":
            return ended
        lines = [f"run {ended['id'][:8]} {ended['state']}"]
        lines += [f"{t['asset']}: {t['error']['message']}" for t in ended["tasks"] if t["error"]]
        raise _error("failed", "\n".join(lines), run=ended)

    def log(
        self,
        run: str | RunSummary | None = None,
        *,
        task: str | None = None,
        environment: str | None = None,
    ) -> builtins.list[LogEntry]:
        """Returns what the run, or one `task` of it, has logged so far."""
        route = f"GET {_RUNS}/{{run}}/logs"
        log = self._call(RunLog, route, environment=environment, run=_id(run), task=task)
        return log["entries"]

    def cancel(self, run: str | RunSummary | None = None, *, environment: str | None = None) -> Run:
        """Stops the run, and returns it once it has ended."""
        asked = self._call(
            RunSummary, f"POST {_RUNS}/{{run}}/cancel", environment=environment, run=_id(run)
        )
        return self.wait(asked["id"], check=False, environment=environment)
