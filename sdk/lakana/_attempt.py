"""What a running asset may ask about its attempt."""

import datetime
import decimal
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from lakana import _variables

Key = int | decimal.Decimal | datetime.date | datetime.datetime

# Set by the task's runner. Outside a task, as in a test, there is no table yet.
highest_key: Key | None = None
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
    key yet, under `--full-refresh`, and outside a run.
    """
    if not is_incremental:
        raise TypeError('`watermark()` is only for an asset with `materialize="incremental"`')
    return highest_key


def _shared_file() -> Path:
    """A process that the task spawns finds this file through the TMPDIR that it inherits."""
    return Path(os.environ.get("TMPDIR", "/tmp")).parent / "out" / "lakana-attempt.json"


def share() -> None:
    """Saves the attempt's settings, but not its secrets, for processes that the task spawns."""
    key = [type(highest_key).__name__, str(highest_key)]
    facts = [key, is_incremental, artifact_folder, _variables.declared, _variables.exact_decimals]
    _shared_file().write_text(json.dumps(facts))


_KEY_READERS: dict[str, Callable[[str], Key | None]] = {
    "NoneType": lambda _: None,
    "int": int,
    "Decimal": decimal.Decimal,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
}
if os.path.exists(_shared_file()):
    _key, is_incremental, artifact_folder, _variables.declared, _variables.exact_decimals = (
        json.loads(_shared_file().read_text())
    )
    highest_key = _KEY_READERS[_key[0]](_key[1])
