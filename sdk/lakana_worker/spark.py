"""An attempt's session on a Spark cluster. The other side is src/tasks/spark_build.cc."""

import contextlib
import json
import os
import re
import signal
import socket
import sys
import threading
import warnings
from typing import Any

from pyspark import cloudpickle
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import types
from pyspark.sql.connect import functions
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.session import SparkSession

from lakana_worker.output import NO_MAPS, check_names
from lakana_worker.problem import Problem

_CATALOGS = "spark.sql.catalog."
_DEFAULT_CATALOG = "spark.sql.defaultCatalog"
_INPUTS = "lakana_inputs"
_OUTPUT = "lakana_output"
# The options that say how to reach the files. Both of our catalogs copy them from the cluster's
# own catalog `lakana`.
_STORAGE_OPTIONS = ("io-impl", "s3.", "client.", "http-client.", "hadoop.", "rest.client.")
_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    # An overflow or a bad cast fails, as it does in other assets.
    "spark.sql.ansi.enabled": "true",
    "spark.sql.storeAssignmentPolicy": "ANSI",
    "spark.sql.variable.substitute": "false",
}
# These are unset, since the deploy parsed the query as Spark does by default.
_UNSET = (
    "spark.sql.parser.escapedStringLiterals",
    "spark.sql.ansi.doubleQuotedIdentifiers",
    "spark.sql.caseSensitive",
)
_PRIMITIVES: dict[type[types.DataType], str] = {
    types.BooleanType: "boolean",
    types.ByteType: "int",
    types.ShortType: "int",
    types.IntegerType: "int",
    types.LongType: "long",
    types.FloatType: "float",
    types.DoubleType: "double",
    types.DateType: "date",
    types.TimestampType: "timestamptz",
    types.TimestampNTZType: "timestamp",
    types.StringType: "string",
    types.CharType: "string",
    types.VarcharType: "string",
    types.BinaryType: "binary",
}
# The SQLSTATE classes that mean a fault in a query or its data, which a retry would repeat.
_PERMANENT = ("0A", "21", "22", "23", "42", "P0")


class SparkAttempt:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._worker = socket.socket(fileno=descriptor).makefile("rw", encoding="utf-8")
        self._order = self._receive()
        self._storage: dict[str, str] = self._order["storage"]
        self._spark: SparkSession | None = None

    def connect(self) -> None:
        os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"  # So that `pyspark.sql` finds this session.
        warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")
        spark = SparkSession.builder.remote(self._order["remote"]).create()
        # Spark notices that a client has died only if it expects that client to attach again.
        spark.client.enable_reattachable_execute()
        spark.client.set_retry_policies([DefaultPolicy(max_retries=3)])
        try:
            settings = spark.conf.getAll
        except Exception as error:
            raise Problem(
                f"Spark doesn't answer: {summary(error.__cause__ or error)}",
                "check LAKANA_SPARK__REMOTE, and that its Spark Connect server runs",
                kind="transient",
            ) from None
        self._spark = spark
        self._stop_on_sigterm()
        for name, value in settings.items():
            option = name.removeprefix(f"{_CATALOGS}lakana.")
            if option != name and option.startswith(_STORAGE_OPTIONS):
                self._storage[option] = value
        # A catalog in the cluster's settings would hide a namespace that has the same name.
        hiding = [_CATALOGS + table["name"].partition(".")[0] for table in self._order["tables"]]
        for name in settings.keys() & {*hiding, *_UNSET}:
            spark.conf.unset(name)
        for name, value in _SETTINGS.items():
            spark.conf.set(name, value)
        self._open_catalog(_INPUTS, self._order["token"])
        spark.addTag(f"lakana:{self._order['asset']}".replace(",", "_"))
        spark.addTag(f"lakana-run:{self._order['run']}")
        print(f"Spark {spark.version}, session {spark.session_id}")

    def read_inputs(self) -> dict[str, object]:
        return {table["parameter"]: self._read(table) for table in self._order["tables"]}

    def run_query(self) -> None:
        for table in self._order["tables"]:
            if table["uuids"]:
                self._read(table).createOrReplaceTempView(table["view"])
        self.write(self._session.sql(self._order["sql"]))

    def write(self, result: object) -> None:
        if not isinstance(result, DataFrame):
            what = "None" if result is None else f"a value of type {type(result).__name__}"
            raise Problem(
                f"the function returned {what}, not a Spark DataFrame",
                "`SparkSession.active().createDataFrame(...)` makes one from local rows",
            )
        schema = result.schema
        self._worker.write(json.dumps(_iceberg_type("", schema)) + "\n")
        self._worker.flush()
        answer = self._receive()
        self._open_catalog(_OUTPUT, answer["token"])
        # Spark resolves the result's names again when it writes.
        self._session.conf.set(_DEFAULT_CATALOG, _INPUTS)
        name = _table(_OUTPUT, self._order["asset"])
        columns = {field.name.lower(): field for field in self._session.table(name).schema}
        for missing in columns.keys() - {field.name.lower() for field in schema}:
            field = columns[missing]
            result = result.withColumn(field.name, functions.lit(None).cast(field.dataType))
        if rule := answer["filter"]:
            key = functions.col(_quote(rule["key"]))
            mark = functions.lit(rule["above"]).cast(columns[rule["key"].lower()].dataType)
            result = result.where(key.isNotNull() if rule["above"] is None else key > mark)
        result.writeTo(name).option("write-format", "parquet").append()

    def close(self) -> None:
        """Stops the session's jobs, and releases the session."""
        if spark := self._spark:
            with contextlib.suppress(Exception):
                spark.client.interrupt_all()
                spark.client.release_session()

    @property
    def _session(self) -> SparkSession:
        assert self._spark is not None
        return self._spark

    def _read(self, table: Any) -> Any:
        """Keeps filters on uuids from Iceberg, as src/project/spark/spark_uuids.h explains.

        A uuid's text is in lower case already, and Iceberg takes no filter on a function's result.
        """
        rows = self._session.table(_table(_INPUTS, table["name"]))
        for column, *inside in table["uuids"]:
            value = functions.lower(functions.col(".".join(map(_quote, [column, *inside]))))
            if inside:
                value = functions.col(_quote(column)).withField(
                    ".".join(map(_quote, inside)), value
                )
            rows = rows.withColumn(column, value)
        return rows

    def _receive(self) -> Any:
        if line := self._worker.readline():
            return json.loads(line)
        raise Problem("the worker ended the attempt")  # The worker reports its own reason instead.

    def _open_catalog(self, name: str, token: str) -> None:
        """Loads a catalog, makes it the default, and then removes its token from the settings.

        Spark copies settings into each job's properties, which its event log doesn't redact.
        """
        options = self._storage | {
            "type": "rest",
            "uri": self._order["catalog_url"],
            "warehouse": self._order["environment"],
            "rest.auth.type": "oauth2",
            "oauth2-server-uri": self._order["catalog_url"],
            "token": token,
            "token-refresh-enabled": "false",
            "rest-metrics-reporting-enabled": "false",
            "cache.expiration-interval-ms": "-1",  # Each input stays at one snapshot.
        }
        self._session.conf.set(_CATALOGS + name, "org.apache.iceberg.spark.SparkCatalog")
        for option, value in options.items():
            self._session.conf.set(f"{_CATALOGS}{name}.{option}", value)
        self._session.conf.set(_DEFAULT_CATALOG, name)
        self._session.catalog.currentCatalog()
        self._session.conf.unset(f"{_CATALOGS}{name}.token")

    def _stop_on_sigterm(self) -> None:
        """Stops the session from another thread, since the main one may be in a call to Spark."""
        asked = threading.Event()

        def stop() -> None:
            asked.wait()
            self.close()
            os._exit(128 + signal.SIGTERM)

        def ask(*_: object) -> None:
            print("stopping the Spark session's jobs")
            asked.set()
            stopper.join()

        stopper = threading.Thread(target=stop, daemon=True)
        stopper.start()
        signal.signal(signal.SIGTERM, ask)


def ship_with_functions(project: str) -> None:
    """Makes each UDF carry the project's modules, since the executors lack those files."""
    for module in list(sys.modules.values()):
        if (getattr(module, "__dict__", {}).get("__file__") or "").startswith(project):
            cloudpickle.register_pickle_by_value(module)  # type: ignore[no-untyped-call]


def summary(error: BaseException) -> str:
    """Returns the message without the plan, query and stack that Spark adds. The log has those."""
    if details := getattr(error, "details", None):
        return str(details())
    text = str(error).strip()
    if "Traceback (most recent call last)" in text:  # A UDF raised the error.
        return text.partition("\n\nJVM stacktrace")[0].strip().splitlines()[-1]
    return re.split(r"; line \d+ pos \d+|;\n|\n\n|\n== |\n\tat ", text)[0]


def is_spark_error(error: BaseException) -> bool:
    return isinstance(error, PySparkException)


def is_permanent(error: BaseException) -> bool:
    """Whether another attempt would fail in the same way."""
    state = re.search(r"SQLSTATE: (\w+)", str(error))
    return state[1].startswith(_PERMANENT) if state else isinstance(error, AnalysisException)


def line_of(error: BaseException) -> int:
    """Returns the line of the query that the error names, or 0."""
    found = re.search(r"(?:; |\()line (\d+),? pos", str(error))
    return int(found[1]) if found else 0


def hint_for(error: BaseException) -> str:
    text = str(error)
    if "Cannot find catalog plugin class" in text or "software/amazon/awssdk" in text:
        return "give the cluster Iceberg's Spark runtime, and for S3 also `iceberg-aws-bundle`"
    if "RESTException" in text and "Error occurred while processing" in text:
        return "set LAKANA_RUN__SERVER_URL to an address of the server that Spark can reach"
    if "NotFoundException: Failed to open input stream" in text:
        return "Spark needs the tables' files: a storage root in S3, or on a disk that it shares"
    return ""


def _quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _table(catalog: str, name: str) -> str:
    return ".".join(map(_quote, [catalog, *name.split(".")]))


def _iceberg_type(column: str, kind: types.DataType) -> object:
    """Returns the type in Iceberg's JSON, without ids. `column` is empty for the whole result."""
    if isinstance(kind, types.StructType):
        if not kind.fields:
            what = f"column '{column}' is a struct with no fields" if column else ""
            raise Problem(what or "the result has no columns")
        parent = f"{column}." if column else ""
        check_names(kind.names, parent)
        fields = [
            {
                "id": 0,
                "name": field.name,
                "required": False,
                "type": _iceberg_type(parent + field.name, field.dataType),
            }
            for field in kind.fields
        ]
        return {"type": "struct", "fields": fields}
    if isinstance(kind, types.ArrayType):
        element = _iceberg_type(column, kind.elementType)
        return {"type": "list", "element": element, "element-id": 0, "element-required": False}
    if isinstance(kind, types.DecimalType):
        return f"decimal({kind.precision},{kind.scale})"
    if type(kind) in _PRIMITIVES:
        return _PRIMITIVES[type(kind)]
    raise Problem(
        f"column '{column}' has type {kind.simpleString()}, which cannot be stored in a table",
        NO_MAPS if isinstance(kind, types.MapType) else "cast it to another type",
    )
