"""Many clients look a table up on one server. Usage: python -m bench.server_load"""

import argparse
import asyncio
import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from bench.workers import shared_storage

HERE = Path(__file__).resolve().parent
LAKANA = str(HERE.parent / "build/bin/lakana")
CLIENTS = 64
SECONDS = 60
MIN_RATE = 2000
MAX_GROWTH = 1.1  # From the end of the first quarter to the end.
ROWS = 1000


async def look_up(port: int, token: str, until: float, waits: list[float]) -> None:
    """One client, on one connection. Any wrong answer ends the benchmark."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    request = (
        "GET /api/v1/environments/dev/tables/raw.t HTTP/1.1\r\n"
        f"host: localhost\r\nauthorization: Bearer {token}\r\n\r\n"
    ).encode()
    while (start := time.monotonic()) < until:
        writer.write(request)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        if not head.startswith(b"http/1.1 200") or json.loads(body)["rows"] != ROWS:
            raise RuntimeError(f"a wrong answer: {head + body!r}")
        waits.append(time.monotonic() - start)
    writer.close()


def resident_bytes(url: str) -> int:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{url}/metrics") as page:
        return int(page.read().rpartition(b"process_resident_memory_bytes")[2])


async def load(url: str, token: str, clients: int, seconds: float) -> None:
    async def memory_after(share: float) -> int:
        await asyncio.sleep(seconds * share)
        return await asyncio.to_thread(resident_bytes, url)

    waits: list[float] = []
    port, until = int(url.rpartition(":")[2]), time.monotonic() + seconds
    memory = asyncio.gather(memory_after(0.25), memory_after(0.98))
    await asyncio.gather(*(look_up(port, token, until, waits) for _ in range(clients)))
    early, late = await memory
    rate, percentiles = len(waits) / seconds, statistics.quantiles(waits, n=100)
    print("| Clients | Look-ups a second | Median | 99th percentile | Memory, early | Late |")
    print("|---|---|---|---|---|---|")
    times = f"{percentiles[49] * 1000:.1f} ms | {percentiles[98] * 1000:.1f} ms"
    print(f"| {clients} | {rate:,.0f} | {times} | {early / 1e6:.0f} MB | {late / 1e6:.0f} MB |\n")
    if (clients, seconds) == (CLIENTS, SECONDS):
        print(f"Target, at least {MIN_RATE:,} a second: {'met' if rate >= MIN_RATE else 'MISSED'}")
        print(f"Target, flat memory: {'met' if late <= early * MAX_GROWTH else 'MISSED'}")
    print("Every answer was right.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.server_load")
    parser.add_argument("--clients", type=int, default=CLIENTS)
    parser.add_argument("--seconds", type=float, default=SECONDS)
    parser.add_argument("--team", action="store_true", help="on PostgreSQL and S3")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        scratch = tempfile.TemporaryDirectory(prefix="bench-", dir=HERE.parent / "build")
        env = {name: value for name, value in os.environ.items() if not name.startswith("LAKANA_")}
        env["LAKANA_DATA_DIR"] = stack.enter_context(scratch)
        if options.team:
            env |= stack.enter_context(shared_storage())()
        fill = [LAKANA, "--local", "sql", f"FROM range({ROWS})", "--into", "raw.t"]
        subprocess.run(fill, env=env, check=True, stdout=subprocess.DEVNULL)
        start = [LAKANA, "server", "start", "--port", "0", "--output", "json"]
        with subprocess.Popen(start, env=env, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout is not None
                started = json.loads(server.stdout.readline())
                token = Path(started["token_file"]).read_text().strip()
                asyncio.run(load(started["url"], token, options.clients, options.seconds))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
