"""Reads what Python assets declare, without running them. Needs only the standard library."""

import ast
import importlib.util
import itertools
import json
import sys
import warnings
from collections.abc import Iterator

from lakana_worker.literals import WRITE_IT_OUT, Refusal, place_of, read_literal
from lakana_worker.problem import Problem

Function = ast.FunctionDef | ast.AsyncFunctionDef

_HELPERS = "every .py file under assets/ is an asset; put helpers at the project's root or in src/"


def main() -> None:
    """Reads `[{path, hex}]` from standard input, and prints a declaration for each."""
    warnings.simplefilter("ignore")
    files = json.load(sys.stdin.buffer)
    json.dump([declare(file["path"], bytes.fromhex(file["hex"])) for file in files], sys.stdout)


def declare(path: str, source: bytes) -> dict[str, object]:
    declaration: dict[str, object] = {}
    try:
        lines = importlib.util.decode_source(source).split("\n")
    except (SyntaxError, ValueError, LookupError):
        lines = []
    try:
        refusals = _read(_parse(path, source), lines, declaration)
        problems = [_locate(refusal, lines) for refusal in refusals]
    except Refusal as refusal:
        problems = [_locate(refusal, lines)]
    except Problem as problem:
        problems = [problem]
    except (RecursionError, MemoryError):
        problems = [Problem("the code is nested too deeply for Python to read it", line=1)]
    problems.sort(key=lambda problem: (problem.line, problem.column))
    for each in problems:
        each.path = path
    declaration["problems"] = [
        problem.to_json("".join(lines[problem.line - 1 : problem.line])) for problem in problems
    ]
    return declaration


def _locate(refusal: Refusal, lines: list[str]) -> Problem:
    place = place_of(refusal.node, lines)
    return Problem(refusal.message, refusal.hint, line=place["line"], column=place["column"])


def _parse(path: str, source: bytes) -> ast.Module:
    if path.rpartition("/")[2] == "__init__.py":
        raise Refusal(None, "`__init__.py` can't be under assets/", f"remove it: {_HELPERS}")
    if b"\0" in source:
        raise Refusal(None, "Python can't read this file: it holds NUL bytes", "save it as UTF-8")
    try:
        tree = ast.parse(source, path)
        # Finds what the parser lets through, such as a repeated argument. Nothing runs.
        compile(tree, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise _syntax_problem(error, source) from None
    return tree


def _syntax_problem(error: SyntaxError | ValueError, source: bytes) -> Problem:
    try:
        importlib.util.decode_source(source)
    except (SyntaxError, ValueError, LookupError):
        try:
            source.decode()
        except UnicodeDecodeError as undecodable:
            return Problem(
                "the file isn't UTF-8, and no `# coding:` line names its encoding",
                "save it as UTF-8",
                line=len(source[: undecodable.start + 1].splitlines()),
            )
    return Problem(
        f"syntax error: {getattr(error, 'msg', error)}",
        line=max(getattr(error, "lineno", 0) or 0, 1),
        column=max(getattr(error, "offset", 0) or 0, 0),
    )


def _read(tree: ast.Module, lines: list[str], declaration: dict[str, object]) -> list[Refusal]:
    """Fills `declaration` with all that is valid. Raises if there is no one asset to read."""
    function, decorator = _find_asset(tree)
    paragraph = itertools.takewhile(str.strip, (ast.get_docstring(function) or "").split("\n"))
    summary = " ".join(line.strip() for line in paragraph).encode(errors="replace").decode()
    declaration.update(function=function.name, line=decorator.lineno, summary=summary)
    declaration["variable_lines"] = _variable_lines(tree)

    refusals = list(_check_function(tree, function, decorator))
    if not isinstance(decorator, ast.Call):
        return [*refusals, Refusal(decorator, "`@asset` needs parentheses", "write `@asset()`")]
    for node in decorator.args:
        hint = 'name it, as in `@asset(inputs={"orders": "raw.orders"})`'
        refusals.append(Refusal(node, "`@asset` takes no positional argument", hint))

    arguments = []
    for keyword in decorator.keywords:
        if keyword.arg is None:
            refusals.append(Refusal(keyword, "`**` can't be used in `@asset(...)`", WRITE_IT_OUT))
            continue
        value: dict[str, object] = {"type": "refused"}
        try:
            value = read_literal(keyword.arg, keyword.value, lines)
        except Refusal as refusal:
            refusals.append(refusal)
        arguments.append(value | {"key": {"text": keyword.arg, **place_of(keyword, lines)}})
        if keyword.arg == "pure":
            declaration["syntax"] = ast.dump(tree)
    declaration["arguments"] = arguments
    if not decorator.args and len(arguments) == len(decorator.keywords):
        signature = function.args
        declaration["parameters"] = [
            {"text": parameter.arg, **place_of(parameter, lines)}
            for parameter in (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)
        ]
    return refusals


def _variable_lines(tree: ast.Module) -> dict[str, int]:
    spellings = _spellings(tree, "var")
    # A name that the file also binds itself may mean something else.
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            spellings.discard(node.id)
        elif isinstance(node, ast.arg | Function):
            spellings.discard(node.arg if isinstance(node, ast.arg) else node.name)
    lines: dict[str, int] = {}
    for node in ast.walk(tree) if spellings else ():
        match node:
            case ast.Call(ast.Name() | ast.Attribute(attr="var"), [ast.Constant(str(name))]):
                if ast.unparse(node.func) in spellings:
                    key = name.lower().encode(errors="replace").decode()
                    lines[key] = min(node.lineno, lines.get(key, node.lineno))
    return lines


def _spellings(tree: ast.Module, function: str) -> set[str]:
    """How the file's imports let it write a function of ours: `asset`, `lakana.asset`."""
    spellings: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = (alias.asname or alias.name for alias in node.names if alias.name == "lakana")
            spellings.update(f"{name}.{function}" for name in names)
        elif isinstance(node, ast.ImportFrom) and node.module == "lakana" and node.level == 0:
            aliases = (alias for alias in node.names if alias.name in (function, "*"))
            spellings.update(alias.asname or function for alias in aliases)
    return spellings


def _find_asset(tree: ast.Module) -> tuple[Function, ast.expr]:
    spellings = _spellings(tree, "asset")
    decorated = [
        (node, decorator, ast.unparse(getattr(decorator, "func", decorator)))
        for node in ast.walk(tree)
        if isinstance(node, Function | ast.ClassDef)
        for decorator in node.decorator_list
    ]
    found = [(node, decorator) for node, decorator, name in decorated if name in spellings]
    found.sort(key=lambda pair: pair[1].lineno)
    if not found:
        imports = {"asset": "from lakana import asset", "lakana.asset": "import lakana"}
        for _, decorator, name in decorated:
            if name in imports:
                message = f"no `@asset` function: `{name}` isn't imported from `lakana`"
                raise Refusal(decorator, message, f"add `{imports[name]}`")
        raise Refusal(None, "no `@asset` function in this file", _HELPERS)
    node, decorator = found[0]
    for other, second in found:
        if other is not node:
            message = f"a second `@asset` function, `{other.name}`: one file is one asset"
            raise Refusal(second, message, "move it to a file of its own")
    if isinstance(node, ast.ClassDef) or node not in tree.body:
        raise Refusal(decorator, "`@asset` must be on a function at the top level of the file")
    return node, decorator


def _check_function(tree: ast.Module, function: Function, decorator: ast.expr) -> Iterator[Refusal]:
    for other in function.decorator_list:
        if other is not decorator:
            hint = "wrap the behaviour inside the function"
            yield Refusal(other, "`@asset(...)` must be the function's only decorator", hint)

    signature = function.args
    plain = "give the function one plain parameter for each key of `inputs`"
    for parameter in signature.posonlyargs:
        yield Refusal(parameter, f"parameter `{parameter.arg}` is positional-only", plain)
    for stars, rest in (("*", signature.vararg), ("**", signature.kwarg)):
        if rest is not None:
            yield Refusal(rest, f"an asset can't take `{stars}{rest.arg}`", plain)
    for default in (*signature.defaults, *signature.kw_defaults):
        if default is not None:
            yield Refusal(default, "an asset's parameter can't have a default value", plain)

    for node in _same_scope(function.body):
        if isinstance(node, ast.Yield | ast.YieldFrom):
            yield Refusal(node, "an asset can't be a generator", "`return` one frame")
            break

    for node in _same_scope(tree.body[tree.body.index(function) + 1 :]):
        defines = isinstance(node, Function | ast.ClassDef) and node.name == function.name
        rebinds = isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)
        if defines or (rebinds and ast.unparse(node) == function.name):
            message = f"`{function.name}` is defined again, which hides the asset"
            yield Refusal(node, message, "rename one of the two")


def _same_scope(statements: list[ast.stmt]) -> Iterator[ast.AST]:
    """The nodes under `statements`, in order, without those in nested scopes."""
    scope = Function | ast.Lambda | ast.ClassDef | ast.comprehension
    pending: list[ast.AST] = list(reversed(statements))
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, scope):
            pending += reversed(list(ast.iter_child_nodes(node)))
