"""Turns an input's Parquet files into the frame that the function receives."""

import sys
from typing import Any

import polars as pl

from lakana_worker.parquet_schema import Node, read_columns, with_maps_as_lists
from lakana_worker.problem import Problem

_MAP: Any = getattr(pl, "Map", None)  # New in Polars 2.
_FLOAT_DIGITS = 15
_PLAIN = "value"  # Stands for any name, since Polars takes `*` and `^...$` for patterns.


def read_input(parameter: str, paths: list[str], *, exact_decimals: bool) -> pl.DataFrame:
    paths, nodes = _prepare(parameter, paths)
    frame = pl.read_parquet(paths, glob=False, hive_partitioning=False)
    columns = []
    for column, node in zip(frame.get_columns(), nodes, strict=True):
        alone = column.to_frame(_PLAIN)
        if not exact_decimals:
            _warn_of_rounding(parameter, column.name, alone.lazy(), _PLAIN)
        converted = _column_conversion(_PLAIN, column.dtype, node, exact_decimals)
        columns.append(
            column if converted is None else alone.select(converted).to_series().alias(column.name)
        )
    return pl.DataFrame(columns)


def scan_input(parameter: str, paths: list[str], *, exact_decimals: bool) -> pl.LazyFrame:
    """As `read_input`. Each conversion is an expression, so that a query reads only its part."""
    paths, nodes = _prepare(parameter, paths)
    frame = pl.scan_parquet(paths, glob=False, hive_partitioning=False)
    schema = frame.collect_schema()
    conversions = []
    for (name, dtype), node in zip(schema.items(), nodes, strict=True):
        if _column_conversion(_PLAIN, dtype, node, exact_decimals) is None:
            continue
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            raise Problem(
                f"column '{name}' of input `{parameter}` has to be converted, but a LazyFrame "
                "takes its name for a pattern",
                "rename it in a view, or leave out `lazy=True`",
            )
        if not exact_decimals:
            _warn_of_rounding(parameter, name, frame, name)
        converted = _column_conversion(name, dtype, node, exact_decimals)
        assert converted is not None
        conversions.append(converted.alias(name))
    return frame.with_columns(conversions) if conversions else frame


def _prepare(parameter: str, paths: list[str]) -> tuple[list[str], list[Node]]:
    """Files that Polars can read, and their columns."""
    nodes = read_columns(paths[0])
    for node in nodes:
        if any(inner.annotation == "interval" for inner in node.walk()):
            raise Problem(
                f"column '{node.name}' of input `{parameter}` holds intervals, "
                "which a Python asset can't receive",
                "turn it into a number in the view, for example with `epoch(...)`",
            )
    if _MAP is None:  # Polars 1.30 fails on the maps that DuckDB writes.
        paths = [with_maps_as_lists(path, read_columns(path)) for path in paths]
    return paths, nodes


def _warn_of_rounding(parameter: str, name: str, frame: pl.LazyFrame, column: str) -> None:
    """Large identifiers, unsigned ones too, are decimals that a float can't tell apart."""
    dtype = frame.collect_schema()[column]
    if not isinstance(dtype, pl.Decimal) or dtype.scale > 0:
        return
    largest = frame.select(pl.col(column).cast(pl.Float64).abs().max())
    if (largest.collect(engine="streaming").item() or 0) >= 2**53:
        print(
            f"warning: column '{name}' of input `{parameter}` has whole numbers that a "
            'float rounds; ask for them with `decimals="exact"`',
            file=sys.stderr,
        )


def _column_conversion(name: str, dtype: Any, node: Node, exact_decimals: bool) -> pl.Expr | None:
    converted = _conversion(pl.col(name), dtype, node, exact_decimals)
    if converted is None or not (exact_decimals and _MAP is None and "Decimal" in str(dtype)):
        return converted
    # Polars 1.30 can't rebuild a list around decimals, so they make the trip as text.
    as_text = _decimals_as_text(dtype)
    sample = pl.DataFrame(schema={name: as_text}).select(converted).to_series()
    restored = _restore_decimals(sample.dtype, dtype)

    def convert(column: pl.Series) -> pl.Series:
        return column.cast(as_text).to_frame(name).select(converted).to_series().cast(restored)

    return pl.col(name).map_batches(convert, restored, is_elementwise=True)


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
