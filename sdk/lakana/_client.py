"""`Client`, and a query's result."""

import html
import importlib.util
import itertools
import os
import shutil
import socket
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from lakana import _attempt, _profiles
from lakana._artifacts import Artifacts
from lakana._connections import ToEmbedded, ToServer, ToWorker, Way
from lakana._places import refuse_own_place
from lakana._runs import Deploys, Runs
from lakana._tables import Tables, pyarrow_parquet
from lakana._transport import Transport
from lakana.errors import _error
from lakana.types import Column, ExportedRows, Identity

if TYPE_CHECKING:
    import polars

_SHOWN_ROWS = 20
_SHOWN_CHARACTERS = 200


class Result:
    """A query's rows. They are kept in a temporary Parquet file while this object lives."""

    def __init__(self, file: IO[bytes], columns: list[Column], rows: int) -> None:
        self._file = file
        weakref.finalize(self, file.close)
        self.columns = columns
        self.rows = rows

    def __repr__(self) -> str:
        columns = ", ".join(f"{column['name']} {column['type']}" for column in self.columns)
        return f"<Result rows={self.rows} ({columns})>"

    def to_polars(self) -> "polars.DataFrame":
        from lakana import _frames

        return _frames.read("the result", [self._file.name], to_floats=None)

    def to_arrow(self) -> Any:
        """Returns the rows as a `pyarrow.Table`."""
        from lakana._arrow_tables import with_intervals

        return with_intervals(pyarrow_parquet().ParquetFile(self._file.name).read())

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` whose columns keep their Arrow types, so that no value changes."""
        return self.to_arrow().to_pandas(types_mapper=importlib.import_module("pandas").ArrowDtype)

    def _repr_html_(self) -> str:
        """What a notebook shows: the columns, and the first rows."""

        def cells(tag: str, values: Iterable[object]) -> str:
            texts = (
                "NULL" if value is None else str(value)[:_SHOWN_CHARACTERS] for value in values
            )
            return "<tr>" + "".join(f"<{tag}>{html.escape(t)}</{tag}>" for t in texts) + "</tr>"

        head = "".join(cells("th", (c[key] for c in self.columns)) for key in ("name", "type"))
        body = "".join(cells("td", row) for row in self._first_rows())
        count = f"{self.rows:,} row{'' if self.rows == 1 else 's'}"
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{count}</p>"

    def _first_rows(self) -> Iterable[Iterable[object]]:
        if importlib.util.find_spec("polars"):
            polars = importlib.import_module("polars")
            return list(polars.read_parquet(self._file.name, n_rows=_SHOWN_ROWS).iter_rows())
        batches = pyarrow_parquet().ParquetFile(self._file.name).iter_batches(_SHOWN_ROWS)
        return [row.values() for batch in itertools.islice(batches, 1) for row in batch.to_pylist()]

    def write_parquet(self, path: str | os.PathLike[str]) -> None:
        refuse_own_place(path)
        shutil.copyfile(self._file.name, path)


class Client:
    """A connection to the instance that the command line would use, or to the running task's.

    Args:
        url: A server's URL. The default is LAKANA_URL, and then a profile's server. With none of
            these, the client opens the embedded instance.
        token: The token for `url`. The default is LAKANA_TOKEN.
        profile: A name from `lakana login`. By default LAKANA_PROFILE, or the default profile.
        local: Whether to use the embedded instance, whatever server is set.
        environment: The default for every call. By default the task's, LAKANA_ENV, or `dev`.
        folder: The project's folder, or one inside it. By default the current folder.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        profile: str | None = None,
        local: bool = False,
        environment: str | None = None,
        folder: str | os.PathLike[str] = ".",
    ) -> None:
        place = Path(folder).absolute()
        if not place.is_dir():
            raise _error("usage", f"there is no folder {place}")
        if local + (url is not None) + (profile is not None) > 1:
            raise _error("usage", "give only one of `url`, `profile` and `local`")
        way: Way
        if _attempt.client_socket is not None and url is None:
            way = ToWorker(socket.socket(fileno=os.dup(_attempt.client_socket)))
        elif server := not local and _profiles.choose_server(url, token, profile):
            way = ToServer(*server)
        else:
            way = ToEmbedded(place)
        if environment is None and not isinstance(way, ToWorker):
            environment = os.environ.get("LAKANA_ENV") or None
        self._transport = Transport(way, environment)
        self.tables = Tables(self._transport)
        self.artifacts = Artifacts(self._transport)
        self.deploys = Deploys(self._transport, place)
        self.runs = Runs(self._transport, self.deploys)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the client. On an embedded instance, this cancels the runs that it started."""
        self._transport.close()

    def sql(self, query: str, environment: str | None = None) -> Result:
        """Runs one SELECT."""
        file = tempfile.NamedTemporaryFile(prefix="lakana-", suffix=".parquet")  # noqa: SIM115
        try:
            route = "POST /environments/{environment}/queries/export"
            result = self._transport.download(
                ExportedRows, route, file, environment=environment, query=query, format="dataframe"
            )
        except BaseException:
            file.close()
            raise
        return Result(file, result["columns"], result["rows"])

    def whoami(self) -> Identity:
        return self._transport.call(Identity, "GET /whoami")
