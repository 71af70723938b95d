"""Other tools, each installed on first use into a venv of its own under `build/`."""

import functools
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@functools.cache
def venv(name: str, *requirements: str) -> Path:
    """Its `bin` folder."""
    folder = ROOT / "build/bench-venvs" / name
    record = folder / "requirements"
    if not record.exists() or record.read_text() != " ".join(requirements):
        uv = subprocess.check_output([ROOT / "scripts/fetch-uv.sh"], text=True).strip()
        subprocess.run([uv, "venv", "--quiet", "--clear", "--no-project", folder], check=True)
        install = [uv, "pip", "install", "--quiet", "--no-config", "--compile-bytecode"]
        subprocess.run([*install, f"--python={folder}", *requirements], check=True, cwd=folder)
        record.write_text(" ".join(requirements))
    return folder / "bin"


def installed_version(bin_folder: Path, package: str) -> str:
    script = f"import importlib.metadata as m; print(m.version({package!r}))"
    return subprocess.check_output([bin_folder / "python", "-I", "-c", script], text=True).strip()
