"""The project's variables, as a running asset has them."""

import datetime
import decimal
from collections.abc import Callable
from typing import Any

# Set by the task's runner: each variable's `type`, `values` as text, and whether it is a `list`.
# One whose value a float would change has a `refusal`.
declared: dict[str, dict[str, Any]] | None = None
exact_decimals = False


def var(name: str) -> Any:
    """The value of a variable: its `vars` entry in `lakana.yaml`, or what `--var` gave it.

    It is a `str`, `bool`, `int`, `float`, `date` or `datetime`, or a list of those. With
    `decimals="exact"`, a decimal is a `Decimal`. Outside a run it raises `TypeError`, so replace
    this function in tests.
    """
    # TypeErrors, since another attempt would fail alike.
    if declared is None:
        raise TypeError(f"the variable `{name}` isn't available outside a run")
    if (variable := declared.get(name.lower())) is None:
        raise TypeError(f"there is no variable `{name}` under `vars` in lakana.yaml")
    if "refusal" in variable:
        raise TypeError(variable["refusal"])
    readers: dict[str, Callable[[str], object]] = {
        "text": str,
        "boolean": lambda text: text == "true",
        "integer": int,
        "decimal": decimal.Decimal if exact_decimals else float,
        "double": float,
        "date": datetime.date.fromisoformat,
        "timestamp": datetime.datetime.fromisoformat,
        "timestamptz": datetime.datetime.fromisoformat,
    }
    values = [readers[variable["type"]](text) for text in variable["values"]]
    return values if variable["list"] else values[0]
