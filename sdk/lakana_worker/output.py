"""Writes what the function returned as Parquet, or refuses what would not read back the same."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import polars as pl

from lakana_worker.problem import Problem

_STORABLE = frozenset(
    [
        "Null",
        "Boolean",
        "Int8",
        "Int16",
        "Int32",
        "Int64",
        "UInt8",
        "UInt16",
        "UInt32",
        "UInt64",
        "Float16",
        "Float32",
        "Float64",
        "Decimal",
        "String",
        "Categorical",
        "Enum",
        "Binary",
        "Date",
        "Time",
        "Datetime",
    ]
)
_TO_INTEGER = "cast it to Int64 or to a decimal"
_ADVICE = {
    "Int128": _TO_INTEGER,
    "UInt128": _TO_INTEGER,
    "Duration": "turn it into a number, for example with `.dt.total_microseconds()`",
    "Object": "turn its values into strings, numbers or structs",
}


def write_output(result: object, path: str) -> None:
    frame = _as_frame(result)
    schema = frame.collect_schema()
    if not schema:
        raise Problem(
            "the function returned a frame with no columns",
            "for no rows, keep the columns: `frame.clear()` or `pl.DataFrame(schema=...)`",
        )
    _check_fields(schema.items(), "")
    # The file is read once and whole: speed matters, size and statistics don't.
    if isinstance(frame, pl.LazyFrame):
        frame.sink_parquet(path, compression="snappy", statistics=False)
    else:
        frame.write_parquet(path, compression="snappy", statistics=False)


class _Stream:
    """Shows Polars the Arrow interface alone: it renames the columns of types that it knows."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._capsule


def _as_frame(result: object) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(result, pl.DataFrame | pl.LazyFrame):
        return result
    if hasattr(result, "__arrow_c_stream__") and not isinstance(result, pl.Series):
        rows = pl.Series(_Stream(result.__arrow_c_stream__()))
        if isinstance(rows.dtype, pl.Struct):
            _check_fields(((field.name, field.dtype) for field in rows.dtype.fields), "")
            return rows.struct.unnest()
    if result is None:
        raise Problem("the function returned None, not a frame", "end it with `return frame`")
    hint = "call `.to_frame()` on it" if isinstance(result, pl.Series) else ""
    raise Problem(
        f"the function returned a value of type {type(result).__name__}, not a frame",
        hint or "return a `polars.DataFrame`, a `LazyFrame`, or an Arrow table",
    )


def _check_fields(fields: Iterable[tuple[str, Any]], parent: str) -> None:
    """`parent` is the struct's name with a dot, or nothing for the frame's own columns."""
    seen: dict[str, str] = {}
    for position, (name, dtype) in enumerate(fields, start=1):
        if not name or "\0" in name:
            place = (
                f"field {position} of column '{parent[:-1]}'" if parent else f"column {position}"
            )
            fault = "a NUL character in its name" if name else "no name"
            raise Problem(f"{place} has {fault}", "rename it")
        folded = unicodedata.normalize("NFC", name).lower()
        if folded in seen:
            raise Problem(
                f"columns '{parent}{seen[folded]}' and '{parent}{name}' have the same name: "
                "a table's names match without case",
                "rename or drop one of them",
            )
        seen[folded] = name
        _check_type(parent + name, dtype)


def _check_type(column: str, dtype: Any) -> None:
    kind = dtype.base_type().__name__
    if kind in ("List", "Array"):
        _check_type(column, dtype.inner)
    elif kind == "Struct":
        if not dtype.fields:
            raise Problem(f"column '{column}' is a struct with no fields", "drop it")
        _check_fields(((field.name, field.dtype) for field in dtype.fields), f"{column}.")
    elif kind == "Map":
        raise Problem(
            f"Column '{column}' has an unsupported Arrow type: map<{dtype.key}, {dtype.value}>",
            "a table stores no map: turn it into columns first",
        )
    elif kind not in _STORABLE:
        advice = _ADVICE.get(kind, "cast it to another type")
        if hasattr(dtype, "ext_storage"):
            advice = f'take its stored values with `pl.col("{column}").ext.storage()`'
        raise Problem(
            f"column '{column}' has type {kind}, which cannot be stored in a table; {advice}"
        )
