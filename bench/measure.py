"""The time and memory that a command takes."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

ENDED = contextlib.suppress(FileNotFoundError, ProcessLookupError)


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int
    output: str


def family(pid: int) -> Iterator[int]:
    """A process and its living descendants."""
    yield pid
    with ENDED:
        for thread in os.listdir(f"/proc/{pid}/task"):
            with ENDED:
                for child in Path(f"/proc/{pid}/task/{thread}/children").read_text().split():
                    yield from family(int(child))


def tree_peak_bytes(pid: int) -> int:
    """The sum of the peak resident sizes of a process and of its living descendants."""
    total = 0
    for member in family(pid):
        with ENDED:
            if peak := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{member}/status").read_text()):
                total += int(peak[1]) * 1024
    return total


def measure(
    command: list[str],
    folder: Path,
    variables: dict[str, str] | None = None,
    server: int = 0,
    max_seconds: float = float("inf"),
) -> Measurement:
    """Runs a command in `folder`. It must succeed. The memory of process `server` counts too."""
    if not Path("/proc/thread-self/children").exists():
        raise RuntimeError("this kernel doesn't list child processes, so memory can't be measured")
    pipe, name = subprocess.PIPE, Path(command[0]).name
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, env=os.environ | (variables or {}), stdout=pipe, stderr=pipe, text=True
    )
    with process, ThreadPoolExecutor(1) as pool:
        finished = pool.submit(lambda: (*process.communicate(), time.perf_counter()))
        peak = 0
        while not finished.done():
            peak = max(peak, tree_peak_bytes(process.pid) + tree_peak_bytes(server))
            elapsed = time.perf_counter() - start
            if elapsed > max_seconds:
                for member in list(family(process.pid)):
                    with ENDED:
                        os.kill(member, signal.SIGKILL)
                raise RuntimeError(f"{name} was stopped after {max_seconds:g} s")
            wait([finished], min(max(elapsed / 10, 0.01), 0.05))
        out, err, end = finished.result()
    if process.returncode != 0:
        raise RuntimeError(f"{name} exited {process.returncode}:\n{out[-2000:]}{err[-2000:]}")
    return Measurement(end - start, peak, out)


def in_turn(*parts: Measurement) -> Measurement:
    """Commands that ran one after the other, as one."""
    return Measurement(sum(p.seconds for p in parts), max(p.peak_bytes for p in parts), "")
