"""The benchmarks work, and notice wrong results. Nothing here asserts on a time."""

import dataclasses
import subprocess
import sys

import pytest

from bench.compare import compare, figures, verdicts
from bench.contenders import BareDuckDB
from bench.measure import Measurement, measure
from bench.workloads import WORKLOADS, small_joins
from harness import ROOT

SAME = "All built the same tables."


@pytest.mark.parametrize(
    ("workload", "size", "checked"),
    [
        *((name, 2 if "chain" in name else 8, SAME) for name in WORKLOADS),
        ("edits", 4, SAME),
        ("many-assets", 4, SAME),
        ("long-incremental", 300, "Each row was appended once."),
        ("select-one", 1, "Both answered 1."),
        ("new-file", 8, "Each file was taken once."),
        ("clone", 4, "Each clone was whole and fresh"),
        ("appends", 8, "Each row was appended once."),
        ("workers", 4, "The workers built the same tables."),
    ],
)
def test_a_workload_gives_the_right_result(workload, size, checked, environment, request):
    if workload == "workers":
        request.getfixturevalue("s3")  # It says how to get a missing server.
    options = [f"--workload={workload}", f"--size={size}", "--rounds=1", "--peer=none"]
    command = [sys.executable, "-m", "bench", *options]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert checked in result.stdout


@pytest.mark.parametrize("fault", ["{} LIMIT 999", "SELECT * REPLACE (id // 2 AS id) FROM ({})"])
def test_a_missing_row_or_another_value_fails_the_comparison(tmp_path, fault):
    class Careless(BareDuckDB):
        def build(self, tables, folder):
            last = dataclasses.replace(tables[-1], template=fault.format(tables[-1].template))
            return super().build([*tables[:-1], last], folder)

    with pytest.raises(RuntimeError, match=r"disagree on joins\.t0003"):
        compare({"a": BareDuckDB(), "b": Careless()}, small_joins(4), 1, tmp_path)


def test_memory_is_summed_over_child_processes(tmp_path):
    hold = "import os, time; child = os.fork(); held = b'x' * 100_000_000; "
    hold += "os.wait() if child else time.sleep(1)"
    assert 200e6 < measure([sys.executable, "-c", hold], tmp_path).peak_bytes < 300e6


def test_the_report_judges_medians_and_peaks():
    results = {
        "lakana": [Measurement(seconds, 251_000_000, "") for seconds in (9, 5, 6)],
        "duckdb": [Measurement(5, 50_000_000, "")],
        "dbt": [Measurement(120, 502_000_000, "")],
        "sqlmesh": [Measurement(60, 50_000_000, "")],
    }
    assert list(figures(results))[2:4] == [
        "| lakana | 3 | 6.000 s | 5.000 s | 9.000 s | 251 MB | 1 |",
        "| duckdb | 1 | 5.000 s | 5.000 s | 5.000 s | 50 MB | 1.2 |",
    ]
    assert list(verdicts(results, WORKLOADS["small-joins"])) == [
        "Target, at most 1.25 times the time of duckdb: met, with 1.2 times it",
        "Target, at most 1/15 of the time of the fastest peer: MISSED, with 1/10 of it",
        "Target, at most 1/3 of the memory of dbt: MISSED, with 1/2 of it",
    ]


def test_the_memory_benchmark_checks_its_results(environment):
    command = [sys.executable, "-m", "bench.python_memory", "--rows=100", "--mebibytes=1"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.stdout.endswith("The results are right.\n"), result.stderr


def test_the_server_benchmark_checks_its_answers(environment):
    command = [sys.executable, "-m", "bench.server_load", "--clients=4", "--seconds=0.5"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.stdout.endswith("Every answer was right.\n"), result.stderr
