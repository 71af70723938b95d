"""What a running asset may ask about its attempt."""

import datetime
import decimal
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lakana import _variables

Key = int | decimal.Decimal | datetime.date | datetime.datetime


class Window(NamedTuple):
    """The keys from `start`, inclusive, to `end`, exclusive. None means that there is no bound."""

    start: Key | None = None
    end: Key | None = None


# Set by the task's runner. Outside a task, as in a test, there is no table yet.
highest_key: Key | None = None
wanted_keys = Window()
is_incremental = True
artifact_folder: str | None = None  # Empty in a task that makes a table.
client_socket: int | None = None  # The descriptor through which `Client()` reaches the worker.
project: str | None = None


def output_dir() -> Path:
    """The folder in which an asset with `output="artifact"` writes what it returns.

    Outside a run, as in a test, it is a temporary folder, which is not removed.
    """
    global artifact_folder
    if artifact_folder is None:
        artifact_folder = tempfile.mkdtemp(prefix="lakana-output-")
    if not artifact_folder:
        raise TypeError('`output_dir()` is only for an asset with `output="artifact"`')
    return Path(artifact_folder)


def watermark() -> Key | None:
    """Returns the highest `incremental_key` in this asset's table, for fetching only new rows.

    Any `lookback` is subtracted from it. The result is None if the table is missing or has no
    key yet, under `--full-refresh`, and outside a run. In a backfill, it lies just below the
    period.
    """
    if not is_incremental:
        raise TypeError('`watermark()` is only for an asset with `materialize="incremental"`')
    return highest_key


def window() -> Window:
    """Returns the range of `incremental_key` that this run wants, as `start, end`.

    In a backfill, that is the period of `--from` and `--to`, or one piece of it. In other runs,
    `start` is the watermark, and `end` is None.
    """
    if not is_incremental:
        raise TypeError('`window()` is only for an asset with `materialize="incremental"`')
    return wanted_keys


def _shared_file() -> Path:
    """A process that the task spawns finds this file through the TMPDIR that it inherits."""
    return Path(os.environ.get("TMPDIR", "/tmp")).parent / "out" / "lakana-attempt.json"


def share() -> None:
    """Saves the attempt's settings, but not its secrets, for processes that the task spawns."""
    keys = [[type(key).__name__, str(key)] for key in (highest_key, *wanted_keys)]
    facts = [keys, is_incremental, artifact_folder, _variables.declared, _variables.exact_decimals]
    _shared_file().write_text(json.dumps(facts))


_KEY_READERS: dict[str, Callable[[str], Key | None]] = {
    "NoneType": lambda _: None,
    "int": int,
    "Decimal": decimal.Decimal,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
}
if os.path.exists(_shared_file()):
    _keys, is_incremental, artifact_folder, _variables.declared, _variables.exact_decimals = (
        json.loads(_shared_file().read_text())
    )
    highest_key, _start, _end = (_KEY_READERS[kind](text) for kind, text in _keys)
    wanted_keys = Window(_start, _end)
