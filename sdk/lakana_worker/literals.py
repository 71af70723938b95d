"""Turns the arguments of `@asset(...)` into JSON with their places. The deploy judges them."""

import ast

WRITE_IT_OUT = "write the value out: a deploy reads the decorator without running the file"


class Refusal(Exception):
    """A problem at one node of an asset's file."""

    def __init__(self, node: ast.AST | None, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.node = node
        self.message = message
        self.hint = hint


def place_of(node: ast.AST | None, lines: list[str]) -> dict[str, int]:
    """Returns the node's line, and its column in characters or 0. Both count from 1."""
    line = getattr(node, "lineno", 1)
    if node is None or line > len(lines):
        return {"line": line, "column": 0}
    before = lines[line - 1].encode()[: getattr(node, "col_offset", 0)]
    return {"line": line, "column": len(before.decode(errors="replace")) + 1}


def read_literal(name: str, node: ast.expr, lines: list[str]) -> dict[str, object]:
    """Returns what src/python/inspect.h calls a Literal. `name` is the argument that holds it."""
    literal: dict[str, object] = {**place_of(node, lines)}
    match node:
        case ast.Constant(str(text)):
            if any("\ud800" <= character <= "\udfff" for character in text):
                raise Refusal(node, f"`{name}` holds a surrogate, which isn't valid text")
            return literal | {"type": "str", "text": text}
        case ast.Constant(None):
            return literal | {"type": "none"}
        case ast.Constant(int() | float() as number):
            return literal | {"type": type(number).__name__, "text": ast.unparse(node).lower()}
        case ast.UnaryOp(ast.UAdd() | ast.USub(), ast.Constant(int() | float())):
            return literal | {"type": "signed", "text": ast.unparse(node).lower()}
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            kind = "set" if isinstance(node, ast.Set) else "list"
            return literal | {"type": kind, "items": [read_literal(name, i, lines) for i in items]}
        case ast.Dict():
            return literal | {"type": "dict", "items": _read_entries(name, node, lines)}
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError):
        raise Refusal(node, f"`{name}` must be a literal", WRITE_IT_OUT) from None
    return literal | {"type": "other"}


def _read_entries(name: str, node: ast.Dict, lines: list[str]) -> list[dict[str, object]]:
    entries: dict[object, dict[str, object]] = {}
    for key_node, value in zip(node.keys, node.values, strict=True):
        if key_node is None:
            raise Refusal(value, f"`**` can't be used in `{name}`", WRITE_IT_OUT)
        key = read_literal(name, key_node, lines)
        if key["type"] != "str":
            raise Refusal(key_node, f"`{name}` must be a dict whose keys are strings")
        if key["text"] in entries:
            raise Refusal(key_node, f"`{name}` has the key `{key['text']}` twice", "keep one")
        entries[key["text"]] = read_literal(name, value, lines) | {"key": key}
    return list(entries.values())
