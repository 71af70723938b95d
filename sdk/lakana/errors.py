"""What `Client` raises: a class for each of the command line's exit codes."""

from typing import Any


class LakanaError(Exception):
    """The base class. `details` is the error as `--output json` prints it, with its `type`."""

    def __init__(self, details: dict[str, Any]) -> None:
        super().__init__(details)
        self.details = details
        self.type: str = details["type"]
        self.message: str = details["message"]
        self.hint: str | None = details.get("hint")

    def __str__(self) -> str:
        place = ":".join(str(self.details[key]) for key in ("path", "line") if key in self.details)
        text = f"{place}: {self.message}" if place else self.message
        return f"{text}\n  hint: {self.hint}" if self.hint else text


class FailedError(LakanaError):
    """A deploy or a run failed. `details` has the deploy's `problems`, or the `run`."""


class UsageError(LakanaError):
    """Wrong arguments, or a missing confirmation."""


class NoCredentialsError(LakanaError):
    """A server was chosen, but there is no usable token for it."""


class UnauthenticatedError(LakanaError):
    """The token is unknown, revoked or expired."""


class ForbiddenError(LakanaError):
    """The caller lacks a right."""


class NotFoundError(LakanaError):
    """There is no such table, artifact, run or environment."""


class ConflictError(LakanaError):
    """A name is taken, or the change conflicts with another writer or an active run."""


class InvalidError(LakanaError):
    """A bad name, value or file."""


class QueryError(LakanaError):
    """SQL was refused, failed or timed out."""


class TooLargeError(LakanaError):
    """A limit on rows, bytes or memory was exceeded."""


class UnavailableError(LakanaError):
    """The instance can't be reached, or is busy."""


class OutcomeUnknownError(UnavailableError):
    """The change may or may not have been stored. Look for it before you make it again."""


_BY_TYPE: dict[str, type[LakanaError]] = {
    "failed": FailedError,
    "usage": UsageError,
    "no_credentials": NoCredentialsError,
    "unauthenticated": UnauthenticatedError,
    "forbidden": ForbiddenError,
    "not_found": NotFoundError,
    "conflict": ConflictError,
    "commit_conflict": ConflictError,
    "invalid": InvalidError,
    "query": QueryError,
    "timeout": QueryError,
    "too_large": TooLargeError,
    "out_of_memory": TooLargeError,
    "unavailable": UnavailableError,
    "outcome_unknown": OutcomeUnknownError,
}


def _error(type: str, message: str, hint: str | None = None, **more: object) -> LakanaError:
    details = {"type": type, "message": message, "hint": hint, **more}
    return _BY_TYPE.get(type, LakanaError)(details)
