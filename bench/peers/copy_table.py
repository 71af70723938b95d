"""Copies the table `orders` from PostgreSQL to Parquet files, in a peer's own venv.

Usage: copy_table.py TOOL URL FOLDER
"""

import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from itertools import chain
from typing import Any

QUERY = "SELECT * FROM orders"


def write(batches: Iterable[Any], folder: str) -> None:
    """Streams them, compressed as Lakana's files are."""
    first = next(rest := iter(batches))
    with import_module("pyarrow.parquet").ParquetWriter(
        f"{folder}/orders.parquet", first.schema, compression="zstd", compression_level=1
    ) as writer:
        for batch in chain([first], rest):
            writer.write_batch(batch)


def adbc(url: str, folder: str) -> None:
    with (
        import_module("adbc_driver_postgresql.dbapi").connect(url) as link,
        link.cursor() as cursor,
    ):
        cursor.execute(QUERY)
        write(cursor.fetch_record_batch(), folder)


def connectorx(url: str, folder: str) -> None:
    read_sql = import_module("connectorx").read_sql
    write(read_sql(url, QUERY, return_type="arrow_stream", batch_size=122_880), folder)


def dlt(url: str, folder: str) -> None:
    tool = import_module("dlt")
    table = import_module("dlt.sources.sql_database").sql_table(url, "orders", backend="pyarrow")
    pipeline = tool.pipeline("bench", destination=tool.destinations.filesystem(folder))
    pipeline.run(table, loader_file_format="parquet")


if __name__ == "__main__":
    tools: dict[str, Callable[[str, str], None]] = {
        tool.__name__: tool for tool in (adbc, connectorx, dlt)
    }
    tools[sys.argv[1]](sys.argv[2], sys.argv[3])
