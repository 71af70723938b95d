"""The benchmarks work, and notice wrong results. Nothing here asserts on a time."""

import dataclasses
import subprocess
import sys

import pytest

from bench.compare import compare, report
from bench.contenders import BareDuckDB
from bench.measure import Measurement, measure
from bench.workloads import WORKLOADS, small_joins
from harness import ROOT


@pytest.mark.parametrize("workload", WORKLOADS)
def test_lakana_and_its_peers_build_the_same_tables(workload, environment):
    command = [sys.executable, "-m", "bench", "--workload", workload, "--size=8", "--rounds=1"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "All built the same tables." in result.stdout


def test_the_new_file_workload_takes_each_file_once(environment):
    command = [sys.executable, "-m", "bench", "--workload=new-file", "--size=8", "--rounds=1"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Each file was taken once." in result.stdout


def test_the_clone_workload_checks_its_clones(environment):
    command = [sys.executable, "-m", "bench", "--workload=clone", "--size=4", "--rounds=1"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert "Each clone was whole and fresh" in result.stdout, result.stderr


def test_the_appends_workload_checks_its_rows(environment):
    command = [sys.executable, "-m", "bench", "--workload=appends", "--size=8", "--rounds=1"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert "Each row was appended once." in result.stdout, result.stderr


def test_the_workers_workload_checks_its_tables(environment, s3):
    command = [sys.executable, "-m", "bench", "--workload=workers", "--size=4", "--rounds=1"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert "The workers built the same tables." in result.stdout, result.stderr


def test_one_missing_row_fails_the_comparison(tmp_path):
    class Careless(BareDuckDB):
        def build(self, tables, folder):
            last = dataclasses.replace(tables[-1], template=tables[-1].template + " LIMIT 999")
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
        "duckdb": [Measurement(2, 50_000_000, "")],
    }
    assert list(report(results, WORKLOADS["small-joins"]))[2:] == [
        "| lakana | 6.00 s | 5.00 s | 9.00 s | 251 MB | 1.00 |",
        "| duckdb | 2.00 s | 2.00 s | 2.00 s | 50 MB | 3.00 |",
        "",
        "Target, at most 3 times duckdb's time: met",
        "Target, under 250 MB: MISSED",
    ]


def test_the_memory_benchmark_checks_its_results(environment):
    command = [sys.executable, "-m", "bench.python_memory", "--rows=100", "--mebibytes=1"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.stdout.endswith("The results are right.\n"), result.stderr


def test_the_server_benchmark_checks_its_answers(environment):
    command = [sys.executable, "-m", "bench.server_load", "--clients=4", "--seconds=0.5"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.stdout.endswith("Every answer was right.\n"), result.stderr
