"""The `lakana` program, which alone reads a project, and opens an embedded instance."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import IO

from lakana.errors import LakanaError, _error


def command(job: str) -> list[str]:
    beside = sysconfig.get_path("scripts")  # A notebook's kernel may not have its venv on PATH.
    program = shutil.which("lakana", path=beside + os.pathsep + os.environ.get("PATH", ""))
    if program is None:
        hint = "install it and put it on PATH; an embedded instance and a deploy need it"
        raise _error("unavailable", "the `lakana` program wasn't found", hint)
    return [program, "__client", job]


def failure(said: bytes) -> LakanaError:
    """The error of a program that ended, from its standard error."""
    text = said.decode(errors="replace").strip()
    try:
        return _error(**json.loads(text.rpartition("\n")[2])["error"])
    except (ValueError, LookupError, TypeError):
        return _error("unavailable", f"the `lakana` program has ended. {text}".strip())


def ask(job: str, folder: Path, out: IO[bytes] | int = subprocess.PIPE, **details: object) -> bytes:
    asked = json.dumps(details).encode()
    done = subprocess.run(command(job), cwd=folder, input=asked, stdout=out, stderr=subprocess.PIPE)
    if done.returncode != 0:
        raise failure(done.stderr)
    return done.stdout
