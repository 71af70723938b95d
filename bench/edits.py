"""The loop of a person at work in a large project: edit, validate, run one asset."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from bench.compare import Comparison, check_agreement, digests
from bench.contenders import BareDuckDB, Editable, Lakana
from bench.peers.dbt import Dbt
from bench.report import Results, against, against_fastest, figures
from bench.workloads import Table

ONE_MODEL = "dbt running one model"
COLD_PARSE = "dbt's cold parse"


def edit(table: Table, number: int) -> Table:
    template = f"SELECT id, amount + {number} AS amount, label FROM ({table.template}) t"
    return dataclasses.replace(table, template=template)


def report(
    tables: list[Table], rounds: int, scratch: Path, peers: Mapping[str, Editable]
) -> Iterator[str]:
    """Markdown lines, once every tool has built `small_joins` in the folder of its name.

    The last asset is the one edited, so no tool has more to rebuild. Peers make the last edit.
    """
    lakana, ours = Lakana(), scratch / "lakana"
    edits = Comparison(scratch)
    validations, idle_runs = [], []
    for turn in range(1, rounds + 1):
        edited = edit(tables[-1], turn)
        lakana.write([edited], ours)
        validations.append(lakana.run(ours, "validate"))
        edits.record("lakana", lakana.rebuild(edited, ours))
        idle_runs.append(lakana.run(ours, "run", "--stale", "--output=json"))
        if json.loads(idle_runs[-1].output)["tasks"]:
            raise RuntimeError("the stale run found something to do")
    built = digests(lakana, [edited], ours)
    BareDuckDB().build([edited], scratch / "duckdb")
    check_agreement(built, digests(BareDuckDB(), [edited], scratch / "duckdb"))
    for name, peer in peers.items():
        with edits.surviving(name):
            edits.record(name, peer.rebuild(edited, scratch / name))
            check_agreement(built, digests(peer, [edited], scratch / name))
    yield "\n### Edit one asset, and run it\n"
    yield from edits.lines()
    yield against_fastest(edits.results, peers, 1 / 30)

    dbt: Results = {ONE_MODEL: edits.results["dbt"]} if "dbt" in edits.results else {}
    for work, runs in (("idle `run --stale`", idle_runs), ("`validate` after it", validations)):
        yield f"\n### {work.capitalize()}\n"
        yield from figures({"lakana": runs} | dbt)
        yield against(runs, dbt, ONE_MODEL, 1 / 30)
    yield from cold_validation(tables, rounds, scratch, peers.get("dbt"))


def cold_validation(
    tables: list[Table], rounds: int, scratch: Path, dbt: Editable | None
) -> Iterator[str]:
    cold = Comparison(scratch)
    for turn in range(rounds):
        Lakana().write(tables, scratch / f"cold{turn}")
        cold.record("lakana", Lakana().run(scratch / f"cold{turn}", "validate"))
    if isinstance(dbt, Dbt):
        cold.record(COLD_PARSE, dbt.run(scratch / "dbt", "parse", "--no-partial-parse"))
    yield "\n### Cold `validate`\n"
    yield from figures(cold.results)
    yield against(cold.results["lakana"], cold.results, COLD_PARSE, 1 / 5)
