"""Runs tables on Lakana, its floor and its peers, and checks that they agree."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from bench.contenders import Contender
from bench.measure import Measurement
from bench.report import Results, figures
from bench.workloads import Table

SAME = "All built the same tables."


def digest(rows: pl.LazyFrame) -> tuple[object, ...]:
    """The columns, their types, and the count and the sum of the rows' hashes."""
    total = pl.struct(pl.all()).hash().cast(pl.Int128).sum()
    sums = rows.select(rows=pl.len(), total=total).collect(engine="streaming")
    return (*rows.collect_schema().items(), *sums.row(0))


def digests(tool: Contender, tables: list[Table], folder: Path) -> dict[str, tuple[object, ...]]:
    found = zip(tables, tool.read(tables, folder), strict=True)
    return {table.name: digest(rows) for table, rows in found}


def set_aside(folder: Path) -> None:
    """Not deleted yet: ext4 without a journal is slow to make files just after many have gone."""
    if folder.exists():
        folder.rename(tempfile.mkdtemp(dir=folder.parent))


def check_agreement(expected: Mapping[str, object], found: Mapping[str, object]) -> None:
    for name, ours in expected.items():
        if found[name] != ours:
            raise RuntimeError(f"{name} differs: lakana built {ours}, and the other {found[name]}")


@dataclass
class Comparison:
    """Each tool works in the folder of its name. One that fails or disagrees has no results."""

    scratch: Path
    results: Results = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def record(self, name: str, run: Measurement) -> None:
        print(f"{name}: {run.seconds:.3f} s, {run.peak_bytes / 1e6:.0f} MB", file=sys.stderr)
        self.results.setdefault(name, []).append(run)

    def build(self, name: str, tool: Contender, tables: list[Table]) -> None:
        folder = self.scratch / name
        set_aside(folder)
        folder.mkdir(parents=True)
        self.record(name, tool.build(tables, folder))

    @contextlib.contextmanager
    def surviving(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.results.pop(name, None)
            self.failures[name] = str(error).strip()

    def lines(self) -> Iterator[str]:
        for name, reason in self.failures.items():
            yield f"FAILED, {name}: {reason}\n"
        if len(self.results) > 1:
            yield f"{'The others built the same tables.' if self.failures else SAME}\n"
        yield from figures(self.results)


def compare(
    lakana: Contender,
    floor: tuple[str, Contender],
    peers: Mapping[str, Contender],
    tables: list[Table],
    rounds: int,
    scratch: Path,
) -> Comparison:
    """Lakana and the floor take turns, and then each peer runs once. Their last folders stay."""
    outcome = Comparison(scratch)
    for _ in range(rounds):
        outcome.build("lakana", lakana, tables)
        if not outcome.failures:
            with outcome.surviving(floor[0]):
                outcome.build(*floor, tables)
    ours = digests(lakana, tables, scratch / "lakana")
    if not outcome.failures:  # Unlike a peer's, the floor's disagreement ends the workload.
        check_agreement(ours, digests(floor[1], tables, scratch / floor[0]))
    for name, peer in peers.items():
        with outcome.surviving(name):
            outcome.build(name, peer, tables)
            check_agreement(ours, digests(peer, tables, scratch / name))
    return outcome
