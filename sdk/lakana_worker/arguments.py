"""The arguments of `@asset(...)`, read from their syntax."""

import ast
from collections.abc import Callable, Iterable


class Refusal(Exception):
    """A problem at one node of an asset's file."""

    def __init__(self, node: ast.AST | None, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.node = node
        self.message = message
        self.hint = hint


def suggest(name: str, candidates: Iterable[str]) -> str:
    import difflib  # Only a refusal pays for the import.

    nearest = difflib.get_close_matches(name.lower(), list(candidates), n=1)
    return f"did you mean `{nearest[0]}`?" if nearest else ""


def read_argument(keyword: ast.keyword) -> object:
    """The argument's value, as JSON holds it."""
    if keyword.arg is None:
        raise Refusal(keyword, "`**` can't be used in `@asset(...)`", _WRITE_IT_OUT)
    if keyword.arg not in _READERS:
        hint = suggest(keyword.arg, _READERS) or f"it takes {', '.join(_READERS)}"
        raise Refusal(keyword, f"`@asset` has no argument `{keyword.arg}`", hint)
    return _READERS[keyword.arg](keyword.arg, keyword.value)


_WRITE_IT_OUT = "write the value out: a deploy reads the decorator without running the file"


def _wrong(name: str, node: ast.expr, expected: str) -> Refusal:
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError):
        return Refusal(node, f"`{name}` must be a literal", _WRITE_IT_OUT)
    return Refusal(node, f"`{name}` must be {expected}")


def _text(name: str, node: ast.expr, expected: str = "a string") -> str:
    if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        raise _wrong(name, node, expected)
    if any("\ud800" <= character <= "\udfff" for character in node.value):
        raise Refusal(node, f"`{name}` holds a surrogate, which is no character")
    return node.value


def _count(name: str, node: ast.expr, expected: str = "a whole number, from 0 up") -> int:
    if not (isinstance(node, ast.Constant) and type(node.value) is int):
        raise _wrong(name, node, expected)
    if node.value >= 2**63:
        raise Refusal(node, f"`{name}` is too large")
    return node.value


def _boolean(name: str, node: ast.expr) -> bool:
    if not (isinstance(node, ast.Constant) and isinstance(node.value, bool)):
        raise _wrong(name, node, "True or False")
    return node.value


def _duration(name: str, node: ast.expr) -> str | int:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return _text(name, node)
    return _count(name, node, 'whole seconds, or a duration such as "1h30m10s"')


def _texts(
    name: str, node: ast.expr, expected: str = 'a list of strings, such as ["a", "b"]'
) -> list[str]:
    if not isinstance(node, ast.List | ast.Tuple):
        raise _wrong(name, node, expected)
    return [_text(name, item, expected) for item in node.elts]


def _columns(name: str, node: ast.expr) -> list[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return [_text(name, node)]
    return _texts(name, node)


def _lookback(name: str, node: ast.expr) -> str:
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        return str(node.value)
    return _text(name, node, 'a duration such as "3d", or a number from 0 up')


def _mapping(example: str, lists: bool = False) -> Callable[[str, ast.expr], dict[str, object]]:
    expected = f"a dict of {'lists' if lists else 'strings'}, such as {example}"
    read_value: Callable[[str, ast.expr, str], object] = _texts if lists else _text

    def read(name: str, node: ast.expr) -> dict[str, object]:
        if not isinstance(node, ast.Dict):
            raise _wrong(name, node, expected)
        mapping: dict[str, object] = {}
        for key_node, value in zip(node.keys, node.values, strict=True):
            if key_node is None:
                raise Refusal(value, f"`**` can't be used in `{name}`", _WRITE_IT_OUT)
            key = _text(name, key_node, expected)
            if key in mapping:
                raise Refusal(key_node, f"`{name}` has the key `{key}` twice", "keep one")
            mapping[key] = read_value(name, value, expected)
        return mapping

    return read


def _nested_texts(name: str, node: ast.expr) -> object:
    """Dicts and lists of values, each as YAML would spell it. The deploy judges their shape."""
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return [_nested_texts(name, item) for item in node.elts]
    if isinstance(node, ast.Dict):
        mapping: dict[str, object] = {}
        for key_node, item in zip(node.keys, node.values, strict=True):
            if key_node is None:
                raise Refusal(item, f"`**` can't be used in `{name}`", _WRITE_IT_OUT)
            if (key := _text(name, key_node, "a dict whose keys are strings")) in mapping:
                raise Refusal(key_node, f"`{name}` has the key `{key}` twice", "keep one")
            mapping[key] = _nested_texts(name, item)
        return mapping
    constant = node.operand if isinstance(node, ast.UnaryOp) else node
    if isinstance(constant, ast.Constant):
        if isinstance(constant.value, int | float):
            return ast.unparse(node).lower()
        if constant.value is None:
            return None
    return _text(name, node, "made of dicts, lists, strings and numbers")


def _checks(name: str, node: ast.expr) -> object:
    if not isinstance(node, ast.Dict):
        raise _wrong(name, node, 'a dict, such as {"not_null": ["id"]}')
    return _nested_texts(name, node)


def _materialize(name: str, node: ast.expr) -> str:
    if (value := _text(name, node)) not in ("table", "incremental", "merge"):
        raise Refusal(
            node,
            f'a Python asset can\'t have `materialize="{value}"`: it builds a table',
            'write "table", "incremental" or "merge"; a view is a SQL asset',
        )
    return value


def _choice(first: str, second: str) -> Callable[[str, ast.expr], str]:
    expected = f'"{first}" or "{second}"'

    def read(name: str, node: ast.expr) -> str:
        if (value := _text(name, node, expected)) not in (first, second):
            raise Refusal(node, f"`{name}` must be {expected}", suggest(value, (first, second)))
        return value

    return read


def _positive(name: str, node: ast.expr) -> int:
    expected = "a whole number, from 1 up"
    if (value := _count(name, node, expected)) == 0:
        raise Refusal(node, f"`{name}` must be {expected}")
    return value


def _memory(name: str, node: ast.expr) -> str:
    return _text(name, node, 'a size such as "512MB" or "2GiB"')


def _cpus(name: str, node: ast.expr) -> int:
    expected = "a whole number, from 1 up"
    if (count := _count(name, node, expected)) == 0:
        raise _wrong(name, node, expected)
    return count


_READERS: dict[str, Callable[[str, ast.expr], object]] = {
    "inputs": _mapping('{"orders": "raw.orders"}'),
    "description": _text,
    "owner": _text,
    "tags": _texts,
    "columns": _mapping('{"id": "The key."}'),
    "checks": _checks,
    "column_lineage": _mapping('{"total": ["raw.orders.price"]}', lists=True),
    "secrets": _texts,
    "retries": _count,
    "retry_delay": _duration,
    "timeout": _duration,
    "output": _choice("table", "artifact"),
    "keep_versions": _positive,
    "materialize": _materialize,
    "incremental_key": _text,
    "unique_key": _columns,
    "lookback": _lookback,
    "partition_by": _columns,
    "evolve_schema": _boolean,
    "full_refresh": _boolean,
    "decimals": _choice("float", "exact"),
    "engine": _choice("polars", "spark"),
    "lazy": _boolean,
    "pure": _boolean,
    "memory": _memory,
    "cpus": _cpus,
}
