"""Runs clang-tidy on the source files given, but for those that have passed as they are.

Usage, from the checkout's root: tidy.py FILE...

A pass is remembered outside the checkout, by the contents of the file and of our headers that it
includes, its flags, the checks and the tool's version. Headers are checked through their includers.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"
BUILD = Path("build/lint")
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lakana-build/tidy"


def compile_commands() -> dict[Path, str]:
    """Each source file's command, without GCC's precompiled header and this checkout's path."""
    options = ["-GNinja", "-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON", "--log-level=WARNING"]
    subprocess.run(["cmake", "-B", BUILD, *options], check=True, stdout=subprocess.DEVNULL)
    root = Path.cwd()
    return {
        Path(entry["file"]).resolve().relative_to(root): entry["command"].replace(str(root), "")
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
    }


@functools.cache
def includes(file: Path) -> list[Path]:
    names = re.findall(r'^\s*#\s*include\s*"(.+?)"', file.read_text(), re.MULTILINE)
    return [header for name in names if (header := Path("src", name)).is_file()]


def fingerprint(file: Path, settings: str) -> str:
    files = [file]
    for reached in files:
        files += [header for header in includes(reached) if header not in files]
    contents = [settings, *(path.read_text() for path in files)]
    return hashlib.sha256("\0".join(contents).encode()).hexdigest()


def check(file: Path, verdict: Path) -> bool:
    result = subprocess.run([TIDY, "-p", BUILD, "--quiet", file], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    verdict.touch()
    return True


def main() -> int:
    commands = compile_commands()
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    checks = version + Path(".clang-tidy").read_text()
    files = [Path(name) for name in sys.argv[1:] if name.endswith(".cc")]
    if unbuilt := [str(file) for file in files if file not in commands]:
        sys.exit(f"no target builds {', '.join(unbuilt)}")
    verdicts = {file: PASSED / fingerprint(file, checks + commands[file]) for file in files}
    pending = {file: verdict for file, verdict in verdicts.items() if not verdict.exists()}
    print(f"{len(pending)} to check, {len(files) - len(pending)} unchanged", flush=True)
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(int(os.environ.get("JOBS") or len(os.sched_getaffinity(0)))) as pool:
        passed = list(pool.map(check, pending.keys(), pending.values()))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
