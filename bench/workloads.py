"""The work to be done, described apart from any tool that does it."""

import random
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    name: str  # `namespace.name`
    template: str  # A SELECT in which {0}, {1}... stand for the inputs.
    inputs: tuple[str, ...] = ()

    def sql(self, reference: Callable[[str], str] = str) -> str:
        return self.template.format(*map(reference, self.inputs))


@dataclass(frozen=True)
class Workload:
    tables: Callable[[int], list[Table]]  # For a size; each table comes after its inputs.
    size: int
    # Lakana's targets at that size.
    max_ratios: dict[str, float]  # Its median time over a peer's.
    max_megabytes: int


def small_joins(count: int) -> list[Table]:
    """Tables of 1,000 rows: two generated, and each of the rest a join of two earlier ones."""
    choose = random.Random(0)
    tables: list[Table] = []
    for number in range(count):
        name = f"joins.t{number:04}"
        if number < 2:
            columns = f"range AS id, range * {number + 2} AS amount, 'item ' || range AS label"
            tables.append(Table(name, f"SELECT {columns} FROM range(1000)"))
        else:
            columns = f"a.id, (a.amount * 31 + b.amount + {number}) % 1000003 AS amount, b.label"
            template = f"SELECT {columns} FROM {{0}} a JOIN {{1}} b ON a.id = b.id"
            tables.append(Table(name, template, tuple(t.name for t in choose.sample(tables, 2))))
    return tables


WORKLOADS = {
    "small-joins": Workload(small_joins, size=1000, max_ratios={"duckdb": 3}, max_megabytes=250),
}
