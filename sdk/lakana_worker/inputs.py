"""Turns an input's Parquet files into the frame that the function receives."""

from collections.abc import Callable

import polars as pl

from lakana import _frames
from lakana.errors import InvalidError
from lakana_worker.problem import Problem

_FLOAT_DIGITS = 15


class RoundingCheck:
    """Finds the decimals that would change on their way to a float."""

    def __init__(self, is_accepted: Callable[[], bool]) -> None:
        """`is_accepted` tells whether the asset asked for floats itself."""
        self._is_accepted = is_accepted
        self.warnings: list[str] = []

    def check(self, place: str, values: pl.LazyFrame, dtype: pl.Decimal) -> None:
        """Checks the one column of `values`, which is read only if its type could be rounded."""
        if (dtype.precision or 38) <= _FLOAT_DIGITS or self._is_accepted():
            return
        value = pl.first()
        ends = values.select(low=value.min(), high=value.max()).collect(engine="streaming")
        if ends["low"].item() is None:
            return
        largest = max(end.copy_abs() for end in ends.row(0))
        if largest > 2**53:
            raise Problem(
                f"{place} has a decimal beyond 2^53, which a float would round",
                'ask for `Decimal`s with `@asset(decimals="exact")`, or accept the rounding with '
                '`decimals="float"`',
            )
        if largest.adjusted() + 1 + dtype.scale <= _FLOAT_DIGITS:
            return
        digits = value.cast(pl.String).str.replace(".", "", literal=True).str.strip_chars("-0")
        most = values.select(digits.str.len_bytes().max()).collect(engine="streaming").item()
        warning = (
            f"{place} has decimals with more than {_FLOAT_DIGITS} significant digits, which a "
            'float may round; keep them with `decimals="exact"`, or accept that with '
            '`decimals="float"`'
        )
        if most > _FLOAT_DIGITS and warning not in self.warnings:
            self.warnings.append(warning)


def read_input(
    parameter: str, paths: list[str], *, lazy: bool, rounding: RoundingCheck | None
) -> pl.DataFrame | pl.LazyFrame:
    """Reads one input. Decimals become floats if `rounding` is given, and otherwise stay exact."""
    read = _frames.scan if lazy else _frames.read
    try:
        return read(f"input `{parameter}`", paths, rounding.check if rounding else None)
    except InvalidError as error:
        raise Problem(error.message, error.hint or "") from None
