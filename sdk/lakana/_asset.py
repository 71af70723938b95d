"""The `@asset` decorator. `make snapshots` writes this file from the program's table of keys."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])


def asset(
    *,
    inputs: Mapping[str, str] = {},
    description: str = "",
    owner: str = "",
    tags: Sequence[str] = (),
    columns: Mapping[str, str | Mapping[str, str]] = {},
    materialize: Literal["table", "incremental", "merge", "history"] = "table",
    incremental_key: str = "",
    unique_key: str | Sequence[str] = (),
    lookback: str | float | None = None,
    changed_at: str = "",
    ignore_changes: str | Sequence[str] = (),
    delete_when: str = "",
    on_missing: Literal["keep", "delete"] = "keep",
    allow_empty: bool = False,
    partition_by: str | Sequence[str] = (),
    evolve_schema: bool = False,
    full_refresh: bool = True,
    renamed_from: str | Sequence[str] = (),
    renamed_columns: Mapping[str, str | Sequence[str]] = {},
    checks: Mapping[str, object] = {},
    retries: int | None = None,
    retry_delay: str | int | None = None,
    timeout: str | int | None = None,
    engine: Literal["polars", "spark"] = "polars",
    output: Literal["table", "artifact"] = "table",
    keep_versions: int | None = None,
    decimals: Literal["float", "exact"] = "float",
    lazy: bool = False,
    pure: bool = False,
    secrets: Sequence[str] = (),
    column_lineage: Mapping[str, Sequence[str]] = {},
    memory: str | None = None,
    cpus: int | None = 1,
) -> Callable[[_Function], _Function]:
    """Marks the function that builds this file's table.

    A deploy reads the arguments from the source without running it, so each must be a literal.
    The function is returned unchanged: a test can call it with plain frames.

    Args:
        inputs: For each parameter, the `namespace.name` of the table, view or artifact that it
            receives.
        description: Text that describes the table. In Python, the default is the docstring's first
            paragraph.
        owner: Who is responsible for the table.
        tags: A list of labels, for `lakana run --select tag:NAME`.
        columns: A description for each column, by name, in any case. A seed or a source may also
            give types, and SQL or Python its result's types. Types do make it stale.
        materialize: What a run does with the result. The default in `lakana.yaml` applies only to
            SQL assets.
        incremental_key: The column whose values rise with new rows. An incremental requires it.
        unique_key: The columns that identify a row, for a merge or a history. An incremental may
            have it too.
        lookback: How far below its highest key an incremental starts: a duration such as `3d`, or a
            number. Without a `unique_key`, each run replaces that range. A database source has a
            default.
        changed_at: The date or timestamp column that dates the versions of a history. By default
            the run dates them.
        ignore_changes: The columns of a history in which a change starts no version.
        delete_when: A boolean column. A row in which it is true deletes its `unique_key`.
        on_missing: Whether a merge or a history deletes the keys that the result lacks.
        allow_empty: Whether an empty result may delete every key, under `on_missing`.
        partition_by: How rows are divided among files, as in `["day(ts)", "region"]`.
        evolve_schema: Whether the table follows changes in the result's columns. A SQL asset or a
            source takes it only if it keeps its rows.
        full_refresh: Whether a full refresh or a backfill may rebuild the asset. Turn it off if its
            input forgets old rows. For a history, it is off unless it is given.
        renamed_from: The asset's former name, whose table it takes over. After several renames, a
            list with the newest first.
        renamed_columns: For each renamed column, its former name, as in `{total: amount}`. After
            several renames, a list with the newest first.
        checks: What must hold before the table is published, in the short form.
        retries: How many more attempts a failure gets, up to `LAKANA_RUN__MAX_RETRIES`.
        retry_delay: The wait before the first retry: whole seconds, or a duration such as
            `1h30m10s`.
        timeout: The time limit for one attempt, up to `LAKANA_RUN__MAX_TIMEOUT_SECONDS`.
        engine: Whether the asset runs here or on a Spark cluster.
        output: For an artifact, the function returns a path under `output_dir()`.
        keep_versions: How many of an artifact's newest versions stay. By default all do.
        decimals: Whether decimal inputs arrive as `Float64` or as `Decimal`. If it is left out,
            they are floats, but a value beyond 2^53 fails the task.
        lazy: Whether tables arrive as `LazyFrame`s, of any size.
        pure: Whether the same inputs always give the same result, so that `run --stale` may skip
            it.
        secrets: The names of the secrets that `lakana.secret()` may give it.
        column_lineage: For a column, the inputs' columns that make it, each as
            `namespace.name.column`.
        memory: The most that the task's processes may use together, such as `2GB`.
        cpus: How many of the run's `--jobs` the task takes.
    """
    return lambda function: function
