"""Reads the engine's Parquet files as Polars frames, for `Client` and for an asset's inputs."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from lakana._parquet_schema import INTERVAL_PARTS, Node, read_columns, with_maps_as_lists
from lakana.errors import _error

# Receives a column's description, and decimals in it that are about to become floats.
DecimalCheck = Callable[[str, pl.LazyFrame, pl.Decimal], None]

_MAP: Any = getattr(pl, "Map", None)  # New in Polars 2.
_FLOAT_DIGITS = 15
_PLAIN = "value"  # Stands for any name, since Polars takes `*` and `^...$` for patterns.
_MICROSECONDS_A_DAY = 86_400_000_000
_LONGEST_DURATION = 9e18  # In microseconds, a little under what 64 bits hold.


def read(subject: str, paths: list[str], to_floats: DecimalCheck | None) -> pl.DataFrame:
    """Decimals stay exact unless `to_floats` is given. Errors name the rows as `subject`."""
    nodes, readable = read_columns(paths[0]), _readable(paths)
    try:
        frame = pl.read_parquet(readable, glob=False, hive_partitioning=False)
    finally:
        for copy in set(readable) - set(paths):
            os.remove(copy)
    columns = []
    for column, node in zip(frame.get_columns(), nodes, strict=True):
        converted = _column_conversion(_PLAIN, column.dtype, node, to_floats is None)
        if converted is None:
            columns.append(column)
            continue
        alone = column.to_frame(_PLAIN)
        _check(f"column '{column.name}' of {subject}", alone.lazy(), column.dtype, to_floats)
        columns.append(alone.select(converted).to_series().alias(column.name))
    return pl.DataFrame(columns)


def scan(subject: str, paths: list[str], to_floats: DecimalCheck | None) -> pl.LazyFrame:
    """A lazy `read`. Conversions are expressions, so a query reads only the data that it needs."""
    frame = pl.scan_parquet(_readable(paths), glob=False, hive_partitioning=False)
    schema = frame.collect_schema()
    conversions = []
    for (name, dtype), node in zip(schema.items(), read_columns(paths[0]), strict=True):
        if _column_conversion(_PLAIN, dtype, node, to_floats is None) is None:
            continue
        place = f"column '{name}' of {subject}"
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            raise _error(
                "invalid",
                f"{place} has to be converted, but Polars treats its name as a pattern",
                "rename it in a view, or leave out `lazy=True`",
            )
        _check(place, frame.select(pl.col(name).alias(_PLAIN)), dtype, to_floats)
        converted = _column_conversion(name, dtype, node, to_floats is None)
        assert converted is not None
        conversions.append(converted.alias(name))
    return frame.with_columns(conversions) if conversions else frame


def _readable(paths: list[str]) -> list[str]:
    """The files, or temporary copies: Polars 1.30 fails on the maps that DuckDB writes."""
    if _MAP is not None:
        return paths
    return [with_maps_as_lists(path, read_columns(path)) for path in paths]


def _is_interval(dtype: Any) -> bool:
    return isinstance(dtype, pl.Struct) and [f.name for f in dtype.fields] == INTERVAL_PARTS


def _check(place: str, column: pl.LazyFrame, dtype: Any, to_floats: DecimalCheck | None) -> None:
    """Raises if the conversion would change a value of `column`, at any depth."""
    for values, leaf in _leaves(pl.col(_PLAIN), dtype):
        if isinstance(leaf, pl.Decimal) and to_floats is not None:
            to_floats(place, column.select(values.alias(_PLAIN)), leaf)
        elif _is_interval(leaf):
            months, days, microseconds = (values.struct.field(name) for name in INTERVAL_PARTS)
            length = days.cast(pl.Float64).abs() * _MICROSECONDS_A_DAY + microseconds.abs()
            misfits = (months != 0) | (length > _LONGEST_DURATION)
            if column.select(misfits.any()).collect().item():
                raise _error(
                    "invalid",
                    f"{place} has an interval with months, or of over 285,000 years, which Polars' "
                    "`Duration` can't hold",
                    "in SQL, take its parts with `date_part`, or cast it to VARCHAR",
                )


def _leaves(value: pl.Expr, dtype: Any) -> Iterator[tuple[pl.Expr, Any]]:
    """The values that are nested in `value`, as flat columns, with their types."""
    if _MAP is not None and isinstance(dtype, _MAP):
        yield from _leaves(value.cast(_entries(dtype)), _entries(dtype))
    elif isinstance(dtype, pl.List):
        yield from _leaves(value.explode(), dtype.inner)
    elif isinstance(dtype, pl.Struct) and not _is_interval(dtype):
        for field, declared in zip(_fields(value, dtype).values(), dtype.fields, strict=True):
            yield from _leaves(field, declared.dtype)
    else:
        yield value, dtype


def _entries(map_type: Any) -> pl.List:
    return pl.List(pl.Struct({"key": map_type.key, "value": map_type.value}))


def _fields(value: pl.Expr, dtype: pl.Struct) -> dict[str, pl.Expr]:
    """A struct's fields, under names that Polars can't take for patterns."""
    plain = [f"field{index}" for index in range(len(dtype.fields))]
    return {name: value.struct.rename_fields(plain).struct.field(name) for name in plain}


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
    """Converts UUIDs, JSON, intervals and decimals. Returns None if `value` needs no conversion."""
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
    if _is_interval(dtype):
        _, days, microseconds = (value.struct.field(name) for name in INTERVAL_PARTS)
        return (days.cast(pl.Int64) * _MICROSECONDS_A_DAY + microseconds).cast(pl.Duration("us"))
    if isinstance(dtype, pl.Struct):
        return _struct_conversion(value, dtype, node, exact_decimals)
    if _MAP is not None and isinstance(dtype, _MAP):
        entries = _entries(dtype)
        converted: Any = _conversion(value.cast(entries), entries, node, exact_decimals)
        return None if converted is None else converted.list.to_map()
    return None


def _struct_conversion(
    value: pl.Expr, dtype: pl.Struct, node: Node, exact_decimals: bool
) -> pl.Expr | None:
    fields = _fields(value, dtype)
    conversions = [
        _conversion(field, declared.dtype, child, exact_decimals)
        for field, declared, child in zip(fields.values(), dtype.fields, node.children, strict=True)
    ]
    if all(conversion is None for conversion in conversions):
        return None
    rebuilt = pl.struct(
        (field if conversion is None else conversion).alias(name)
        for (name, field), conversion in zip(fields.items(), conversions, strict=True)
    )
    names = [field.name for field in dtype.fields]
    return pl.when(value.is_not_null()).then(rebuilt).struct.rename_fields(names)
