"""Other tools, each installed on first use into a venv of its own, which all clones share."""

import functools
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
USERS_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = (USERS_CACHE / "lakana-build/bench").resolve()


@functools.cache
def venv(name: str, *requirements: str) -> Path:
    """Its `bin` folder."""
    folder = CACHE / name
    record, wanted = folder / "requirements", " ".join(requirements)
    if not record.exists() or record.read_text() != wanted:
        uv = subprocess.check_output([ROOT / "scripts/fetch-uv.sh"], text=True).strip()
        subprocess.run([uv, "venv", "--quiet", "--clear", "--no-project", folder], check=True)
        install = [uv, "pip", "install", "--quiet", "--no-config", "--compile-bytecode"]
        subprocess.run([*install, f"--python={folder}", *requirements], check=True, cwd=folder)
        record.write_text(wanted)
    return folder / "bin"


def installed_versions(bin_folder: Path, package: str, *others: str) -> str:
    script = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"
    command = [str(bin_folder / "python"), "-I", "-c", script, package, *others]
    first, *rest = subprocess.check_output(command, text=True).split()
    named = ", ".join(f"{name} {version}" for name, version in zip(others, rest, strict=True))
    return f"{first} ({named})" if others else first


def warm(folder: Path) -> None:
    """Reads its files, so that whoever is timed first doesn't wait for the disk."""
    for file in folder.rglob("*"):
        if file.is_file():
            with file.open("rb") as opened:
                while opened.read(1 << 20):
                    pass
