"""The loop of a person at work in a large project: edit, validate, run one asset."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from bench.compare import Results, check_agreement, figures, median, verdict
from bench.contenders import BareDuckDB, Editable, Lakana
from bench.peers.dbt import Dbt
from bench.workloads import small_joins

SIZE = 1000


def report(size: int, rounds: int, scratch: Path, peers: Mapping[str, Editable]) -> Iterator[str]:
    """Markdown lines. The last asset is the one edited, so no tool has more to rebuild."""
    tables = small_joins(max(size, 3))
    lakana, ours = Lakana(), scratch / "lakana"
    tools: dict[str, Editable] = {"lakana": lakana, **peers}
    cold: Results = {"cold validate": []}
    lakana.write(tables, scratch / "cold")
    for _ in range(rounds):  # `validate` keeps nothing.
        cold["cold validate"].append(lakana.run(scratch / "cold", "validate"))
    for name, tool in tools.items():
        (scratch / name).mkdir()
        tool.build(tables, scratch / name)

    edits: Results = {name: [] for name in tools}
    idle: Results = {"idle run --stale": [], "validate after an edit": []}
    for turn in range(rounds):
        template = tables[-1].template.replace("* 31", f"* {32 + turn}")
        edited = dataclasses.replace(tables[-1], template=template)
        lakana.write([edited], ours)
        idle["validate after an edit"].append(lakana.run(ours, "validate"))
        for name, tool in tools.items():
            edits[name].append(tool.rebuild(edited, scratch / name))
        idle["idle run --stale"].append(lakana.run(ours, "run", "--stale", "--output=json"))
        if json.loads(idle["idle run --stale"][-1].output)["tasks"]:
            raise RuntimeError("the stale run found something to do")
    (scratch / "duckdb").mkdir()
    BareDuckDB().build([*tables[:-1], edited], scratch / "duckdb")
    check_agreement({**tools, "duckdb": BareDuckDB()}, [edited], scratch)

    dbt = peers.get("dbt")
    if isinstance(dbt, Dbt):
        parse = ("parse", "--no-partial-parse")
        cold["dbt's cold parse"] = [dbt.run(scratch / "dbt", *parse) for _ in range(rounds)]
    yield "All built the same tables.\n"
    for results in (edits, idle, cold):
        yield from figures(results)
    if size != SIZE or not peers:
        return
    fastest = min(median(edits[name]) for name in peers)
    yield verdict(median(edits["lakana"]) / fastest, 1 / 30, "the fastest peer's time for an edit")
    if dbt:
        for work, runs in idle.items():
            ratio = median(runs) / median(edits["dbt"])
            yield verdict(ratio, 1 / 30, f"dbt's time for one model, for {work}")
        validate, parsing = map(median, cold.values())
        yield verdict(validate / parsing, 1 / 5, "the time of dbt's cold parse")
