"""A helper module. Assets can import what is here in src/, or at the project's root."""

import polars as pl


def to_fahrenheit(celsius: pl.Expr) -> pl.Expr:
    return celsius * 9 / 5 + 32
