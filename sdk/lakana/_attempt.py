"""What a running asset may ask about its attempt."""

import datetime
import decimal
import tempfile
from pathlib import Path

Key = int | decimal.Decimal | datetime.date | datetime.datetime

# Set by the task's runner. Outside a task, as in a test, there is no table yet.
highest_key: Key | None = None
is_incremental = True
artifact_folder: str | None = None  # Empty in a task that makes a table.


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
    """The highest `incremental_key` in this asset's table, so that it can fetch only what is new.

    With `lookback`, it is that much lower.
    None if the table is missing or has no key yet, under `--full-refresh`, and outside a run.
    """
    if not is_incremental:
        raise TypeError('`watermark()` is only for an asset with `materialize="incremental"`')
    return highest_key
