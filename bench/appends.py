"""What an append costs after many, against after a few."""

import json
import os
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.contenders import Lakana

SIZE = 2000
FEW = 20
WINDOW = 16  # Any this many appends include a merge of manifests.
MAX_RATIO = 2

Post = Callable[[str, dict[str, str]], bytes]


class Table:
    def __init__(self, post: Post, name: str, appends: int) -> None:
        self.post, self.name, self.rows = post, name, 0
        for _ in range(appends):
            self.append()

    def append(self) -> float:
        """Returns the seconds that it took."""
        self.rows += 1
        body = {"query": f"SELECT {self.rows} AS n", "into": self.name, "mode": "append"}
        start = time.perf_counter()
        self.post("write", body)
        return time.perf_counter() - start

    def check(self) -> None:
        query = f"SELECT count(*), count(DISTINCT n) FROM {self.name}"
        if json.loads(self.post("preview", {"query": query}))["rows"] != [[str(self.rows)] * 2]:
            raise RuntimeError(f"{self.name} doesn't hold each row once")


def compare(post: Post, size: int, rounds: int) -> Iterator[str]:
    many = Table(post, "raw.many", size - 1)
    early, late = [], []
    for turn in range(rounds):
        few = Table(post, f"raw.few{turn}", FEW - 1)
        times = [(few.append(), many.append()) for _ in range(WINDOW)]
        early.append(statistics.mean(pair[0] for pair in times))
        late.append(statistics.mean(pair[1] for pair in times))
        few.check()
    many.check()
    yield "Each row was appended once.\n"
    yield "| From append | Median | Fastest | Slowest |"
    yield "|---|---|---|---|"
    for first, means in ((FEW, early), (size, late)):
        figures = (statistics.median(means), min(means), max(means))
        yield f"| {first:,} | {' | '.join(f'{each * 1000:.1f} ms' for each in figures)} |"
    ratio = statistics.median(late) / statistics.median(early)
    yield f"\nRatio: {ratio:.2f}"
    if size == SIZE:
        yield f"Target, at most {MAX_RATIO}: {'met' if ratio <= MAX_RATIO else 'MISSED'}"


def report(size: int, rounds: int, scratch: Path) -> Iterator[str]:
    """Markdown lines. A server does the work, since a process's start would hide its cost."""
    start = [*Lakana.command, "server", "start", "--port=0", "--output=json"]
    env = os.environ | {"LAKANA_DATA_DIR": str(scratch)}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(start, env=env, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            started = json.loads(server.stdout.readline())
            token = Path(started["token_file"]).read_text().strip()

            def post(action: str, body: dict[str, str]) -> bytes:
                url = f"{started['url']}/api/v1/environments/dev/queries/{action}"
                headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
                request = urllib.request.Request(url, json.dumps(body).encode(), headers)
                with direct.open(request) as reply:
                    return bytes(reply.read())

            yield from compare(post, size, rounds)
        finally:
            server.terminate()
