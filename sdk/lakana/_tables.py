"""`Client.tables`."""

import builtins
import importlib
import os
import sys
import tempfile
from collections.abc import Mapping
from typing import IO, Any, cast

from lakana._transport import Transport
from lakana._unfinished import is_open_for_writing
from lakana.errors import _error
from lakana.types import Lineage, Table, TableSummary, Written

_TABLES = "/environments/{environment}/tables"


def pyarrow_parquet() -> Any:
    return importlib.import_module("pyarrow.parquet")


def _is_a(value: object, module: str, *classes: str) -> bool:
    """Imports nothing: whoever has such a value has imported its module."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c) for c in classes))


def _write_parquet(data: Any, path: str) -> None:
    if _is_a(data, "polars", "LazyFrame"):
        data.sink_parquet(path)
    elif _is_a(data, "polars", "DataFrame"):
        data.write_parquet(path)
    elif _is_a(data, "pyarrow", "Table", "RecordBatch"):
        pyarrow_parquet().write_table(sys.modules["pyarrow"].table(data), path)
    elif _is_a(data, "pandas", "DataFrame"):
        # An index with a name holds data. One without only numbers the rows.
        named = [name for name in data.index.names if name is not None]
        frame = data.reset_index(named) if named else data
        table = importlib.import_module("pyarrow").Table.from_pandas(frame, preserve_index=False)
        pyarrow_parquet().write_table(table, path)
    else:
        hint = "give a Polars or pandas frame, a PyArrow table, or a data file's path"
        raise _error("usage", f"a {type(data).__name__} can't be written to a table", hint)


def _column(column: Any) -> str:
    match column:
        case (str(name), str(kind)) | {"name": str(name), "type": str(kind)}:
            return '"{}":{}'.format(name.replace('"', '""'), kind)
    hint = 'give a Polars or PyArrow schema, or pairs such as `[("id", "long")]`'
    raise _error("usage", f"{column!r} is not a column's name and type", hint)


class Tables:
    """Names are `namespace.name`. `data` is a Polars, pandas or PyArrow table, or a path."""

    def __init__(self, transport: Transport) -> None:
        self._call = transport.call

    def create(self, name: str, schema: object, *, environment: str | None = None) -> Written:
        """Makes an empty table, from a Polars or PyArrow schema, or `[("id", "long"), ...]`."""
        if _is_a(schema, "pyarrow", "Schema"):
            return self._load(name, cast(Any, schema).empty_table(), "create", environment)
        if isinstance(schema, Mapping) and not all(isinstance(v, str) for v in schema.values()):
            frame = importlib.import_module("polars").DataFrame(schema=schema)
            return self._load(name, frame, "create", environment)
        pairs: Any = schema.items() if isinstance(schema, Mapping) else schema
        columns = ",".join(map(_column, pairs))
        made = self._call(
            Table, f"POST {_TABLES}", environment=environment, name=name, columns=columns
        )
        return {
            "table": made["name"],
            "rows": 0,
            "columns": [{"name": c["name"], "type": c["type"]} for c in made["columns"]],
        }

    def append(self, name: str, data: object, *, environment: str | None = None) -> Written:
        """Adds the rows in one snapshot, as `lakana load --mode append` does."""
        return self._load(name, data, "append", environment)

    def replace(self, name: str, data: object, *, environment: str | None = None) -> Written:
        """Replaces the rows in one snapshot, as `lakana load --mode replace` does."""
        return self._load(name, data, "replace", environment)

    def get(self, name: str, *, environment: str | None = None) -> Table:
        return self._call(Table, f"GET {_TABLES}/{{name}}", environment=environment, name=name)

    def list(
        self, namespace: str | None = None, *, environment: str | None = None
    ) -> builtins.list[TableSummary]:
        return self._call(
            list[TableSummary], f"GET {_TABLES}", environment=environment, namespace=namespace
        )

    def describe(
        self,
        name: str,
        text: str | None,
        *,
        column: str | None = None,
        environment: str | None = None,
    ) -> Table:
        """Sets the table's description, or a column's. None restores the one from the project."""
        return self._call(
            Table,
            f"PUT {_TABLES}/{{name}}/description",
            environment=environment,
            name=name,
            column=column,
            text=text,
            reset=text is None,
        )

    def delete(self, name: str, *, environment: str | None = None) -> None:
        self._call(object, f"DELETE {_TABLES}/{{name}}", environment=environment, name=name)

    def rename(self, name: str, to: str, *, environment: str | None = None) -> None:
        """Renames a table or a view, with its history, grants and policies."""
        route = f"POST {_TABLES}/{{name}}/rename"
        self._call(object, route, environment=environment, name=name, to=to)

    def undrop(self, name: str, *, environment: str | None = None) -> None:
        """Brings back the table or the view of that name that was deleted last."""
        route = "POST /environments/{environment}/deleted-tables/{name}/undrop"
        self._call(object, route, environment=environment, name=name)

    def lineage(
        self,
        name: str,
        *,
        downstream: bool = False,
        depth: int | None = None,
        environment: str | None = None,
    ) -> Lineage:
        """Returns the tables that feed this one, or with `downstream`, the tables that it feeds."""
        return self._call(
            Lineage,
            f"GET {_TABLES}/{{name}}/lineage",
            environment=environment,
            name=name,
            downstream=downstream,
            depth=depth,
        )

    def _load(self, name: str, data: object, mode: str, environment: str | None) -> Written:
        def send(upload: IO[bytes], file: str) -> Written:
            route = f"POST {_TABLES}/{{table}}/load"
            return self._call(
                Written, route, upload, environment=environment, table=name, mode=mode, file=file
            )

        if isinstance(data, str | os.PathLike):
            with open(data, "rb") as upload:
                if is_open_for_writing(upload.fileno()):
                    raise _error(
                        "conflict",
                        f"{os.fspath(data)}: the file is still being written",
                        "try again when the program that writes it has closed it",
                    )
                return send(upload, os.path.basename(data))
        with tempfile.TemporaryDirectory(prefix="lakana-") as folder:
            path = os.path.join(folder, "frame.parquet")
            _write_parquet(data, path)
            with open(path, "rb") as upload:
                return send(upload, "frame.parquet")
