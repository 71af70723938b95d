"""Writes what the function returned as Parquet, or refuses what would not read back the same."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from lakana_worker.arrow_schema import ArrowField, read_stream_schema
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
NO_MAPS = "tables can't store maps, so turn it into columns first"
# The keys match a type's format in the C data interface. Narrow decimals are here because
# Polars 1.30 reads them as other numbers.
_UNSUPPORTED_ARROW = {
    r"d:\d+,(-|\d+,(32|64|256))": (
        "decimal32, decimal64, decimal256 or a negative scale",
        "cast it to decimal128",
    ),
    r"\+m": ("map", NO_MAPS),
    r"ti": ("interval", "turn it into a number"),
    r"ts.:[+-](?!\d\d:00)": ("a timestamp with a fixed offset", "convert it to UTC"),
    r"\+[urv]": ("a union, a list view or a run-end encoding", "cast it to a plain type"),
}


def write_output(result: object, path: str, *, may_be_blank: bool) -> None:
    """With `may_be_blank`, a frame with no columns is written as an empty file."""
    frame = _as_frame(result)
    schema = frame.collect_schema()
    if not schema and may_be_blank:
        Path(path).touch()
        return
    if not schema:
        raise Problem(
            "the function returned a frame with no columns",
            "for no rows, keep the columns: `frame.clear()` or `pl.DataFrame(schema=...)`",
        )
    check_names(schema, "")
    for name, dtype in schema.items():
        _check_type(name, dtype)
    # These are the engine's settings, so that a table can keep the file's pages without encoding
    # them again. The worker computes the statistics itself.
    write = frame.sink_parquet if isinstance(frame, pl.LazyFrame) else frame.write_parquet
    write(path, compression="zstd", compression_level=1, statistics=False, row_group_size=122_880)


class _Stream:
    """Exposes only the Arrow interface, since Polars renames the columns of classes it knows."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._capsule


def _as_frame(result: object) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(result, pl.DataFrame | pl.LazyFrame):
        return result
    if hasattr(result, "__arrow_c_stream__") and not isinstance(result, pl.Series):
        capsule = result.__arrow_c_stream__()
        if (schema := read_stream_schema(capsule)).format == "+s":
            _check_arrow_type("", schema)
            return pl.Series(_Stream(capsule)).struct.unnest()
    if result is None:
        raise Problem("the function returned None, not a frame", "end it with `return frame`")
    hint = "call `.to_frame()` on it" if isinstance(result, pl.Series) else ""
    raise Problem(
        f"the function returned a value of type {type(result).__name__}, not a frame",
        hint or "return a `polars.DataFrame`, a `LazyFrame`, or an Arrow table",
    )


def _check_arrow_type(column: str, field: ArrowField) -> None:
    found = (pair for form, pair in _UNSUPPORTED_ARROW.items() if re.match(form, field.format))
    kind, advice = next(found, ("", ""))
    if field.extension:
        kind, advice = f"extension<{field.extension}>", "cast it to the type that it stores"
    if kind:
        raise Problem(f"Column '{column}' has an unsupported Arrow type: {kind}", advice)
    parent = f"{column}." if column else ""
    is_struct = field.format == "+s"
    if is_struct:
        check_names([child.name for child in field.children], parent)
    for child in field.children:
        _check_arrow_type(parent + child.name if is_struct else column, child)


def check_names(names: Iterable[str], parent: str) -> None:
    """Checks a struct's field names. `parent` is its name with a dot, or empty for the frame."""
    seen: dict[str, str] = {}
    for position, name in enumerate(names, start=1):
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
                "column names are case-insensitive",
                "rename or drop one of them",
            )
        seen[folded] = name


def _check_type(column: str, dtype: Any) -> None:
    kind = dtype.base_type().__name__
    if kind in ("List", "Array"):
        _check_type(column, dtype.inner)
    elif kind == "Struct":
        if not dtype.fields:
            raise Problem(f"column '{column}' is a struct with no fields", "drop it")
        check_names((field.name for field in dtype.fields), f"{column}.")
        for field in dtype.fields:
            _check_type(f"{column}.{field.name}", field.dtype)
    elif kind == "Map":
        raise Problem(
            f"Column '{column}' has an unsupported Arrow type: map<{dtype.key}, {dtype.value}>",
            NO_MAPS,
        )
    elif kind not in _STORABLE:
        advice = _ADVICE.get(kind, "cast it to another type")
        if hasattr(dtype, "ext_storage"):
            advice = f'take its stored values with `pl.col("{column}").ext.storage()`'
        raise Problem(
            f"column '{column}' has type {kind}, which cannot be stored in a table; {advice}"
        )
