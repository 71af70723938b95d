"""Runs one attempt of an asset, in its venv, with the project's copy as the working folder."""

import contextlib
import errno
import faulthandler
import functools
import importlib.util
import inspect
import json
import linecache
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from lakana import _attempt, _variables
from lakana.errors import OutcomeUnknownError
from lakana_worker.problem import Problem
from lakana_worker.task_secrets import redact, take_secrets

if TYPE_CHECKING:
    from lakana_worker.spark import SparkAttempt

_Result = TypeVar("_Result")
_PROJECT = ""  # The working folder, with a final separator. Set by `main`.
# The name of an incremental asset's extra input, whose one row has its watermark and window.
_WATERMARK = "<watermark>"
# The output file's content when a function returns None, since it may have written with `Client`.
_NO_RESULT = b"None"
_REFUSAL = re.compile(
    r"Permission denied \(os error 13\)|: Permission denied|\[Errno 13\]"
    r"|unable to open database file|attempt to write a readonly database"
)


@dataclass
class Request:
    project: str
    path: str  # The asset's file, relative to the project.
    function: str  # Empty for SQL on Spark.
    exact_decimals: bool
    lazy: bool
    inputs: dict[str, list[str]]  # Parquet files, by parameter.
    may_be_blank: bool
    variables: dict[str, dict[str, Any]]
    artifacts: dict[str, str]  # Files or folders, by parameter.
    output_dir: str  # Empty unless the asset makes an artifact.
    output: str
    # A JSON file for the worker. It gets the function's `line` as soon as that is known. In the
    # end it holds `done` and `warnings`, or `error`.
    report: str
    client_socket: int  # An inherited descriptor, or -1.
    spark_socket: int  # An inherited descriptor for an asset on Spark, or -1.
    sandbox_hint: str  # Empty without a sandbox.


def main(request_path: str) -> None:
    global _PROJECT
    _PROJECT = os.getcwd() + os.sep
    with open(request_path, encoding="utf-8") as file:
        request = Request(**json.load(file))
    take_secrets()
    if request.client_socket >= 0:
        os.set_inheritable(request.client_socket, False)
        _attempt.client_socket = request.client_socket
        _attempt.project = request.project
    # A crash or a timeout leaves the stack in the log.
    faulthandler.enable()
    faulthandler.register(signal.SIGTERM, chain=True)

    process = os.getpid()
    line = 0
    spark = None
    report: dict[str, object] = {"done": True}
    try:
        _attempt.artifact_folder = request.output_dir
        _variables.declared = request.variables
        _variables.exact_decimals = request.exact_decimals
        _refuse_rounded_variables(request)
        _take_watermark(request)
        _attempt.share()
        if request.spark_socket >= 0:
            spark = _explained(lambda: _open_spark(request), "Spark's client can't start: ")
            _explained(spark.connect)
        if spark and not request.function:
            _explained(spark.run_query, query_path=request.path)
        else:
            function = _load(request)
            line = getattr(getattr(function, "__code__", None), "co_firstlineno", 0)
            _write_report(request, {"line": line})
            inputs, report["warnings"] = _read_inputs(request)
            result = _call(function, inputs | _spark_inputs(spark))
            if os.getpid() == process and spark:
                _explained(lambda: spark.write(result))
            elif os.getpid() == process:
                _write_result(result, request)
    except Problem as problem:
        if not problem.path:
            problem.path, problem.line = request.path, line
        if request.sandbox_hint and _may_be_sandbox(problem.__context__):
            problem.hint = _sandbox_advice(request)
        source = linecache.getline(_PROJECT + problem.path, problem.line)
        report = {"error": problem.to_json(source)}
    if os.getpid() == process:  # A fork of the function may come back here too.
        _write_report(request, report)
        if spark:
            spark.close()
    _leave()


def _open_spark(request: Request) -> "SparkAttempt":
    from lakana_worker.spark import SparkAttempt

    Path(request.output).touch()  # It stays empty, since Spark writes the result itself.
    return SparkAttempt(request.spark_socket)


def _spark_inputs(spark: "SparkAttempt | None") -> dict[str, object]:
    if spark is None:
        return {}
    from lakana_worker.spark import ship_with_functions

    ship_with_functions(_PROJECT)
    return spark.read_inputs()


def _explained(work: Callable[[], _Result], context: str = "", query_path: str = "") -> _Result:
    try:
        return work()
    except Problem:
        raise
    except BaseException as error:
        problem = _explain(error, _retry_class(error), context)
        if query_path and (spark := _spark_behind(error)):
            problem.path, problem.line = query_path, spark.line_of(error)
        raise problem from None


def _spark_behind(error: BaseException) -> Any:
    """Returns the module `lakana_worker.spark` if Spark raised the error, and otherwise None."""
    spark = sys.modules.get("lakana_worker.spark")
    return spark if spark and spark.is_spark_error(error) else None


def _write_report(request: Request, report: dict[str, object]) -> None:
    with open(request.report, "w", encoding="utf-8") as file:
        json.dump(report, file)


def _leave() -> None:
    """Exits without waiting for the threads and processes that the function left behind."""
    if logging := sys.modules.get("logging"):
        logging.shutdown()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    os._exit(0)


def _take_watermark(request: Request) -> None:
    paths = request.inputs.pop(_WATERMARK, None)
    _attempt.is_incremental = paths is not None
    if paths is not None:
        from lakana import _frames

        _attempt.highest_key, start, end = _frames.read(_WATERMARK, paths, to_floats=None).row(0)
        _attempt.wanted_keys = _attempt.Window(start, end)


@functools.cache
def _asks_for_floats(path: str) -> bool:
    """Whether the asset's file says `decimals="float"`, rather than leaving it to the default."""
    from lakana_worker.declarations import declare

    arguments: Any = declare(path, Path(_PROJECT + path).read_bytes()).get("arguments", [])
    values = {argument["key"]["text"]: argument.get("text") for argument in arguments}
    return values.get("decimals") == "float"


def _refuse_rounded_variables(request: Request) -> None:
    if request.exact_decimals or not request.function:
        return
    for name, variable in request.variables.items():
        values = variable["values"] if variable["type"] == "decimal" else []
        is_large = any(Decimal(text).copy_abs() > 2**53 for text in values)
        if is_large and not _asks_for_floats(request.path):
            variable["refusal"] = (
                f"the variable `{name}` is a decimal beyond 2^53, which a float would round; "
                'ask for a `Decimal` with `@asset(decimals="exact")`'
            )


def _load(request: Request) -> Callable[..., Any]:
    try:
        # Import these before the project is on the path. Otherwise one of its modules could be
        # mistaken for an optional package of the same name.
        importlib.import_module("lakana_worker.inputs")
        importlib.import_module("lakana_worker.output")
        sys.path += [_PROJECT.rstrip(os.sep), _PROJECT + "src"]
        # The name under which `multiprocessing` and `pickle` find the file again.
        name = request.path.removesuffix(".py").replace("/", ".")
        spec = importlib.util.spec_from_file_location(name, _PROJECT + request.path)
        assert spec is not None
        assert spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        function: Callable[..., Any] = getattr(module, request.function)
    except BaseException as error:
        raise _explain(error, "failed", "the file can't be imported: ") from None
    return function


def _read_inputs(request: Request) -> tuple[dict[str, object], list[str]]:
    """Returns the function's arguments, and warnings for the run."""
    from lakana_worker.inputs import RoundingCheck, read_input

    check = RoundingCheck(lambda: _asks_for_floats(request.path))
    rounding = None if request.exact_decimals else check
    frames: dict[str, object] = {name: Path(path) for name, path in request.artifacts.items()}
    for parameter, paths in request.inputs.items():
        try:
            frames[parameter] = read_input(parameter, paths, lazy=request.lazy, rounding=rounding)
        except Problem:
            raise
        except BaseException as error:
            is_transient = isinstance(error, OSError | MemoryError)
            context = f"input `{parameter}` can't be read: "
            raise _explain(error, "transient" if is_transient else "failed", context) from None
    return frames, check.warnings


def _call(function: Callable[..., Any], frames: dict[str, object]) -> object:
    try:
        if inspect.iscoroutinefunction(function):
            import asyncio

            return asyncio.run(function(**frames))
        return function(**frames)
    except BaseException as error:
        raise _explain(error, _retry_class(error)) from None


def _write_result(result: object, request: Request) -> None:
    from lakana_worker.output import write_output

    if result is None and "lakana._client" in sys.modules:
        Path(request.output).write_bytes(_NO_RESULT)
        return
    if request.output_dir:
        if not isinstance(result, Path):
            raise Problem(
                f"the function returned a value of type {type(result).__name__}, not a path",
                "return the `pathlib.Path` of a file or folder under `lakana.output_dir()`",
            )
        Path(request.output).write_bytes(os.fsencode(result.absolute()))
        return
    # A LazyFrame or a stream does the function's work only now.
    _explained(
        lambda: write_output(result, request.output, may_be_blank=request.may_be_blank),
        "computing the result failed: ",
    )


def _retry_class(error: BaseException) -> Literal["failed", "transient"]:
    spark = _spark_behind(error)
    if isinstance(error, TypeError | MemoryError | OutcomeUnknownError):
        return "failed"
    return "failed" if spark and spark.is_permanent(error) else "transient"


def _explain(
    error: BaseException, kind: Literal["failed", "transient"], context: str = ""
) -> Problem:
    """Logs the traceback from the user's frame on, and points at the user's innermost line."""
    frames = error.__traceback__
    while frames is not None and not _file_of(frames).startswith(_PROJECT):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    with contextlib.suppress(OSError), open(2, "wb", closefd=False) as log:
        log.write(text.replace(_PROJECT, "").encode(errors="backslashreplace"))

    problem = Problem(context + _summary(error), _hint(error), kind=kind)
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(frames)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno or 0))
    for file, line in places:
        if file.startswith(_PROJECT):
            problem.path, problem.line = file.removeprefix(_PROJECT), line or 0
    return problem


def _file_of(frames: TracebackType) -> str:
    return frames.tb_frame.f_code.co_filename


def _summary(error: BaseException) -> str:
    """Returns the exception's type and first paragraph. The log has the rest."""
    if isinstance(error, SystemExit):
        return f"the code called `exit({'' if error.code is None else repr(error.code)})`"
    try:
        whole = spark.summary(error) if (spark := _spark_behind(error)) else str(error)
        text = redact(whole).strip().partition("\n\n")[0].replace(_PROJECT, "")
    except Exception:
        text = ""
    if len(text) > 1000:
        text = text[:1000] + "..."
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _sandbox_advice(request: Request) -> str:
    folder = "lakana.output_dir()" if request.output_dir else "tempfile.gettempdir()"
    return f"if the sandbox denied this access, write under `{folder}`; {request.sandbox_hint}"


def _may_be_sandbox(error: BaseException | None) -> bool:
    """Whether the error, or a cause of it, is a denial that the file's mode doesn't explain."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EXDEV):
            file = error.filename
            # `os.access` checks only the file's mode, and ignores the sandbox.
            return not (
                isinstance(file, str) and os.path.exists(file) and not os.access(file, os.R_OK)
            )
        # Native libraries and child processes report only the error's text, without its number.
        if _REFUSAL.search(f"{_summary(error)} {getattr(error, 'stderr', '')}"):
            return True
        error = error.__cause__ or error.__context__
    return False


def _hint(error: BaseException) -> str:
    if spark := _spark_behind(error):
        return str(spark.hint_for(error))
    if isinstance(error, ModuleNotFoundError):
        return (
            "add its package to `dependencies` in pyproject.toml and run `lakana lock`; "
            "a helper module goes at the project's root or in src/, and is deployed "
            "only if no `.gitignore` or `.lakanaignore` excludes it"
        )
    if isinstance(error, ImportError) and error.name:
        top = error.name.partition(".")[0]
        places = (f"{folder}{top}{end}" for folder in ("", "src/") for end in (".py", "/"))
        helper = next((place for place in places if os.path.exists(_PROJECT + place)), None)
        if helper and error.path and not error.path.startswith(_PROJECT):
            return f"rename {helper}: an installed or standard module of that name hides it"
    if isinstance(error, SystemExit):
        return "return a frame, or raise an exception that says what is wrong"
    if isinstance(error, PermissionError):
        return "the project's copy is read-only; write under `tempfile.gettempdir()`"
    return ""
