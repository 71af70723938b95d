"""The work to be done, described apart from any tool that does it."""

import random
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    name: str  # `namespace.name`
    template: str  # A SELECT in which {0}, {1}... stand for the inputs.
    inputs: tuple[str, ...] = ()
    # A merge, into a table that starts with the rows of `before`. Only merges are then timed.
    unique_key: tuple[str, ...] = ()
    before: str = ""

    def sql(self, reference: Callable[[str], str] = str) -> str:
        return self.template.format(*map(reference, self.inputs))


@dataclass(frozen=True)
class Workload:
    tables: Callable[[int], list[Table]]  # For a size; each table comes after its inputs.
    size: int
    # Lakana's targets at that size.
    max_ratios: dict[str, float]  # Its median time over a peer's.
    max_megabytes: int | None = None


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


def merge_on(*key: str) -> Callable[[int], list[Table]]:
    """A tenth as many rows as the table has: half are new, and half change rows all over it."""

    def rows(ids: str, version: int) -> str:
        return (
            "SELECT id, (id % 1000)::INT AS store, 'sku-' || id // 1000 % 100 AS sku, "
            "DATE '2024-01-01' + (id // 100000)::INT AS day, "
            f"(hash(id, {version}) % 100000 / 100)::DECIMAL(9,2) AS amount, "
            f"'note ' || hash(id) % 50000 AS note, {version} AS version FROM ({ids}) t(id)"
        )

    def tables(size: int) -> list[Table]:
        ids = f"FROM range(0, {size}, 20) UNION ALL FROM range({size}, {size + size // 20})"
        before = rows(f"FROM range({size})", 1)
        return [
            Table("shop.batch", rows(ids, 2)),
            Table("shop.sales", "FROM {0}", ("shop.batch",), key, before),
        ]

    return tables


WORKLOADS = {
    "small-joins": Workload(small_joins, size=1000, max_ratios={"duckdb": 3}, max_megabytes=250),
    "merge-one-key": Workload(merge_on("id"), size=1_000_000, max_ratios={"duckdb": 2}),
    "merge-three-keys": Workload(
        merge_on("store", "sku", "day"), size=1_000_000, max_ratios={"duckdb": 2}
    ),
}
