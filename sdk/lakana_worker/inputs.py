"""Turns an input's Parquet file into the frame that the function receives."""

import sys
from typing import Any

import polars as pl

from lakana_worker.parquet_schema import Node, read_columns, with_maps_as_lists
from lakana_worker.problem import Problem

_MAP: Any = getattr(pl, "Map", None)  # New in Polars 2.
_FLOAT_DIGITS = 15


def read_input(parameter: str, path: str, *, exact_decimals: bool) -> pl.DataFrame:
    nodes = read_columns(path)
    for node in nodes:
        if any(inner.annotation == "interval" for inner in node.walk()):
            raise Problem(
                f"column '{node.name}' of input `{parameter}` holds intervals, "
                "which a Python asset can't receive",
                "turn it into a number in the view, for example with `epoch(...)`",
            )
    # Polars 1.30 fails on the maps that DuckDB writes.
    source = with_maps_as_lists(path, nodes) if _MAP is None else path
    frame = pl.read_parquet(source, glob=False, hive_partitioning=False)
    if not exact_decimals:
        _warn_of_rounding(parameter, frame)
    columns = zip(frame.get_columns(), nodes, strict=True)
    return pl.DataFrame([_convert(column, node, exact_decimals) for column, node in columns])


def _warn_of_rounding(parameter: str, frame: pl.DataFrame) -> None:
    """Large identifiers, unsigned ones too, are decimals that a float can't tell apart."""
    for column in frame.get_columns():
        if not isinstance(column.dtype, pl.Decimal) or column.dtype.scale > 0:
            continue
        if column.cast(pl.Float64).abs().ge(2**53).any():
            print(
                f"warning: column '{column.name}' of input `{parameter}` has whole numbers that a "
                'float rounds; ask for them with `decimals="exact"`',
                file=sys.stderr,
            )


def _convert(column: pl.Series, node: Node, exact_decimals: bool) -> pl.Series:
    # Under a plain name, since Polars takes `*` and `^...$` for patterns.
    converted = _conversion(pl.col("value"), column.dtype, node, exact_decimals)
    if converted is None:
        return column
    frame = column.to_frame("value")
    if exact_decimals and _MAP is None and "Decimal" in str(column.dtype):
        # Polars 1.30 can't rebuild a list around decimals, so they make the trip as text.
        frame = frame.cast(_decimals_as_text(column.dtype))
        result = frame.select(converted).to_series()
        return result.cast(_restore_decimals(result.dtype, column.dtype)).alias(column.name)
    return frame.select(converted).to_series().alias(column.name)


def _decimals_as_text(dtype: Any) -> Any:
    if isinstance(dtype, pl.List):
        return pl.List(_decimals_as_text(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({f.name: _decimals_as_text(f.dtype) for f in dtype.fields})
    return pl.String() if isinstance(dtype, pl.Decimal) else dtype


def _restore_decimals(dtype: Any, original: Any) -> Any:
    if isinstance(dtype, pl.List):
        return pl.List(_restore_decimals(dtype.inner, original.inner))
    if isinstance(dtype, pl.Struct):
        pairs = zip(dtype.fields, original.fields, strict=True)
        return pl.Struct({f.name: _restore_decimals(f.dtype, was.dtype) for f, was in pairs})
    return original if isinstance(original, pl.Decimal) else dtype


def _conversion(value: pl.Expr, dtype: Any, node: Node, exact_decimals: bool) -> pl.Expr | None:
    """`value` with UUIDs and JSON as text, and decimals as asked; None if it has to stay."""
    if node.annotation == "uuid" and dtype == pl.Binary:
        groups = "^(.{8})(.{4})(.{4})(.{4})(.{12})$"
        return value.bin.encode("hex").str.replace(groups, "${1}-${2}-${3}-${4}-${5}")
    if node.annotation == "json" and dtype == pl.Binary:
        return value.cast(pl.String)
    if isinstance(dtype, pl.Decimal) and not exact_decimals:
        if dtype.precision is None or dtype.precision > _FLOAT_DIGITS:
            value = value.cast(pl.String)  # Polars 1.30's own cast misses the nearest float.
        return value.cast(pl.Float64)
    if isinstance(dtype, pl.List):
        repeated = node.children[0]
        item = repeated if node.annotation == "map" else repeated.children[0]
        inner = _conversion(pl.element(), dtype.inner, item, exact_decimals)
        return None if inner is None else value.list.eval(inner)
    if isinstance(dtype, pl.Struct):
        return _struct_conversion(value, dtype, node, exact_decimals)
    if _MAP is not None and isinstance(dtype, _MAP):
        entries = pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))
        converted: Any = _conversion(value.cast(entries), entries, node, exact_decimals)
        return None if converted is None else converted.list.to_map()
    return None


def _struct_conversion(
    value: pl.Expr, dtype: pl.Struct, node: Node, exact_decimals: bool
) -> pl.Expr | None:
    plain = [f"field{index}" for index in range(len(dtype.fields))]
    fields = [value.struct.rename_fields(plain).struct.field(name) for name in plain]
    conversions = [
        _conversion(field, declared.dtype, child, exact_decimals)
        for field, declared, child in zip(fields, dtype.fields, node.children, strict=True)
    ]
    if all(conversion is None for conversion in conversions):
        return None
    rebuilt = pl.struct(
        (field if conversion is None else conversion).alias(name)
        for name, field, conversion in zip(plain, fields, conversions, strict=True)
    )
    names = [field.name for field in dtype.fields]
    return pl.when(value.is_not_null()).then(rebuilt).struct.rename_fields(names)
