"""What a running asset may ask about its attempt."""

import datetime
import decimal

Key = int | decimal.Decimal | datetime.date | datetime.datetime

# Set by the task's runner. Outside a task, as in a test, there is no table yet.
highest_key: Key | None = None
is_incremental = True


def watermark() -> Key | None:
    """The highest `incremental_key` in this asset's table, so that it can fetch only what is new.

    None if the table is missing or has no key yet, under `--full-refresh`, and outside a run.
    """
    if not is_incremental:
        raise TypeError('`watermark()` is only for an asset with `materialize="incremental"`')
    return highest_key
