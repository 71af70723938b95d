"""Chooses a server as the command line does. src/cli/profiles.cc writes the file."""

import importlib
import os
import sys
from pathlib import Path
from typing import Any

from lakana.errors import _error


def choose_server(
    url: str | None, token: str | None, profile: str | None
) -> tuple[str, str, bool] | None:
    """The URL, the token and whether a profile gave them, or None for the embedded instance."""
    if url is None and profile is None:
        url = os.environ.get("LAKANA_URL") or None
    if url is not None:
        if token := token or os.environ.get("LAKANA_TOKEN"):
            return url, token, False
        hint = "pass `token`, or set LAKANA_TOKEN"
        raise _error("no_credentials", "a server is named, but no token", hint)
    if token is not None:
        raise _error("usage", "`token` was given without a server", "also pass `url`")
    config = _read_config()
    if profile is None:
        profile = os.environ.get("LAKANA_PROFILE") or config.get("default") or None
    if profile is None:
        return None
    if (found := config.get("profiles", {}).get(profile)) is None:
        hint = "log in with `lakana login --url URL --token-stdin` and `--profile`"
        raise _error("no_credentials", f"there is no profile `{profile}`", hint)
    return found.get("url", ""), found.get("token", ""), True


def _read_config() -> dict[str, Any]:
    base = os.environ.get("XDG_CONFIG_HOME", "")
    file = Path(base if os.path.isabs(base) else os.path.expanduser("~/.config"))
    file /= "lakana/config.toml"
    if not os.path.exists(file):
        return {}
    if file.stat().st_mode & 0o077:
        message = f"{file} holds tokens, and other users can access it"
        raise _error("no_credentials", message, "run `chmod 600` on it")
    try:
        toml = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "tomli")
    except ImportError:
        hint = "install `tomli`, or pass `url` and `token`"
        raise _error("no_credentials", "Python 3.10 can't read profiles", hint) from None
    try:
        return dict(toml.loads(file.read_text(encoding="utf-8-sig")))
    except ValueError:
        hint = "fix the file, or delete it and log in again"
        raise _error("no_credentials", f"{file} is not TOML in UTF-8", hint) from None
