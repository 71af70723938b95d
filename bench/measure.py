"""The time and memory that a command takes."""

import contextlib
import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int
    output: str


def tree_peak_bytes(pid: int) -> int:
    """The sum of the peak resident sizes of a process and of its living descendants."""
    total = 0
    ended = contextlib.suppress(FileNotFoundError, ProcessLookupError)
    with ended:
        if peak := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            total += int(peak[1]) * 1024
        for thread in os.listdir(f"/proc/{pid}/task"):
            with ended:
                children = Path(f"/proc/{pid}/task/{thread}/children").read_text().split()
                total += sum(tree_peak_bytes(int(child)) for child in children)
    return total


def measure(
    command: list[str], folder: Path, variables: dict[str, str] | None = None, server: int = 0
) -> Measurement:
    """Runs a command in `folder`. It must succeed. The memory of process `server` counts too."""
    if not Path("/proc/thread-self/children").exists():
        raise RuntimeError("this kernel doesn't list child processes, so memory can't be measured")
    pipe = subprocess.PIPE
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, env=os.environ | (variables or {}), stdout=pipe, stderr=pipe, text=True
    )
    with process, ThreadPoolExecutor(1) as pool:
        finished = pool.submit(lambda: (*process.communicate(), time.perf_counter()))
        peak = 0
        while not finished.done():
            peak = max(peak, tree_peak_bytes(process.pid) + tree_peak_bytes(server))
            wait([finished], SAMPLE_SECONDS)
        out, err, end = finished.result()
    if process.returncode != 0:
        raise RuntimeError(f"{command[0]} exited {process.returncode}:\n{out[-2000:]}{err[-2000:]}")
    return Measurement(end - start, peak, out)


def in_turn(*parts: Measurement) -> Measurement:
    """Commands that ran one after the other, as one."""
    return Measurement(sum(p.seconds for p in parts), max(p.peak_bytes for p in parts), "")
