"""Takes over the secrets that the worker left for this attempt."""

import json
import os

from lakana import _secrets


def take_secrets() -> None:
    """Leaves them in memory alone. Call it before any of the user's code runs."""
    path = os.path.join(os.environ["TMPDIR"], "secrets.json")
    if os.path.exists(path):
        with open(path, encoding="utf-8") as file:
            _secrets.values = json.load(file)
        os.remove(path)


def redact(text: str) -> str:
    """For text that is about to be cut: the worker couldn't find a part of a value."""
    for value in sorted((_secrets.values or {}).values(), key=len, reverse=True):
        text = text.replace(value.strip(), "****")
    return text
