"""The benchmarks work, and notice wrong results. Nothing here asserts on a time."""

import dataclasses
import re
import subprocess
import sys

import pytest

from bench.compare import SAME, compare
from bench.contenders import BareDuckDB
from bench.measure import Measurement, measure
from bench.report import figures, verdicts
from bench.side_by_side import SideBySide
from bench.venvs import CACHE
from bench.workloads import WORKLOADS, small_joins
from harness import ROOT


@pytest.mark.parametrize(
    ("workload", "size", "checked", "targets"),
    [
        ("small-joins", 8, SAME, 7),
        ("merge-one-key", 8, SAME, 1),
        ("merge-three-keys", 8, SAME, 1),
        ("tpch", 8, SAME, 2),
        ("tpch-spilling", 8, SAME, 2),
        ("python-chain", 2, SAME, 2),
        ("python-large", 8, SAME, 2),
        ("many-assets", 4, SAME, 4),
        ("long-incremental", 300, "Each row was appended once.", 1),
        ("select-one", 1, "Both answered 1.", 1),
        ("refresh", 200, SAME, 6),
        ("refresh-history", 100, SAME, 1),
        ("history", 300, "Both have 306 versions.", 1),
        ("backfill", 3000, "gave the rows of a full refresh.", 2),
        ("refresh-dbt", 200, SAME, 1),
        ("refresh-tpch", 8, SAME, 1),
        ("database", 3000, "Each copy has PostgreSQL's values.", 1),
        ("load-csv", 2000, "Both read the same 2,000 rows", 1),
        ("load-json", 2000, "Both read the same 2,000 rows", 1),
        ("load-gzip", 2000, "Both read the same 2,000 rows", 1),
        ("load-source", 2000, "Both read the same 2,000 rows", 1),
        ("unit-tests", 5, "Every case passed in Lakana.", 0),
        ("editor", 4, "Files with errors: 1, in both.", 3),
        ("new-file", 8, "Each file was taken once.", 0),
        ("clone", 4, "Each clone was whole and fresh", 0),
        ("appends", 8, "Each row was appended once.", 0),
        ("deep-chain", 3, "Every answer was right.", 2),
        ("fan-in", 3, "Every answer was right.", 2),
        ("long-history", 3, "Every answer was right.", 2),
        ("many-files", 20, "Every answer was right.", 2),
        ("sql-port-rows", 100, "Both gave the same rows.", 2),
        ("sql-port-select-one", 2, "Both answered 1.", 1),
        ("sql-port-clients", 1, "Every answer was right.", 1),
        ("workers", 4, "The workers built the same tables.", 0),
    ],
)
def test_a_workload_gives_the_right_result(
    workload, size, checked, targets, environment, request, tmp_path
):
    if workload == "workers":
        request.getfixturevalue("s3")  # It says how to get a missing server.
    (tmp_path / "lakana-build").symlink_to(CACHE.parent)  # The fetched tools.
    env = environment | {"XDG_CACHE_HOME": str(tmp_path)}
    options = [f"--workload={workload}", f"--size={size}", "--rounds=1", "--peer=none"]
    command = [sys.executable, "-m", "bench", *options]
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert checked in result.stdout
    assert result.stdout.count("\nTarget, ") == targets


@dataclasses.dataclass
class Peer(BareDuckDB):
    """Wraps its last table's SQL in `fault`, and an edited one's in `edit_fault`."""

    fault: str = "{}"
    edit_fault: str = "{}"

    def build(self, tables, folder, fault=None):
        template = (fault or self.fault).format(tables[-1].template)
        last = dataclasses.replace(tables[-1], template=template)
        return super().build([*tables[:-1], last], folder)

    def rebuild(self, table, folder):
        return self.build([table], folder, self.edit_fault)


@pytest.mark.parametrize(
    "fault",
    [
        "{} LIMIT 999",
        "SELECT * REPLACE (id // 2 AS id) FROM ({})",
        "SELECT * REPLACE (id::INT AS id) FROM ({})",
    ],
)
def test_a_missing_row_or_another_value_or_type_fails_the_comparison(tmp_path, fault):
    with pytest.raises(RuntimeError, match=r"joins\.t0003 differs"):
        compare(BareDuckDB(), ("floor", Peer(fault=fault)), {}, small_joins(4), 1, tmp_path)


@pytest.mark.filterwarnings("ignore:Iceberg scan planning")
def test_peers_that_fail_or_disagree_are_reported_and_the_rest_go_on(
    tmp_path, environment, monkeypatch
):
    class Absent(Peer):
        def version(self):
            raise subprocess.CalledProcessError(1, "pip")

    peers = {
        "absent": Absent(),
        "broken": Peer(fault="{} nonsense"),
        "wrong": Peer(fault="{} LIMIT 1"),
        "stale": Peer(edit_fault="{} LIMIT 1"),
        "right": Peer(),
    }
    workload = dataclasses.replace(WORKLOADS["small-joins"], peers=tuple(peers))
    monkeypatch.setattr("os.environ", dict(environment))
    report = "\n".join(SideBySide(workload, peers).report(4, 1, tmp_path))
    assert re.findall(r"^FAILED, (\w+)", report, re.M) == ["absent", "broken", "wrong", "stale"]
    assert re.findall(r"among (.*)\)", report) == ["stale, right", "right"]


def test_a_command_past_its_time_is_stopped_with_its_children(tmp_path):
    with pytest.raises(RuntimeError, match="sh was stopped"):
        measure(["sh", "-c", "sleep 3600; true"], tmp_path, max_seconds=0.5)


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
        "Target, at most 1.25 times the time of duckdb: met, with 1.2",
        "Target, at most 1/15 of the time of the fastest peer (sqlmesh, among dbt, sqlmesh): "
        "MISSED, with 1/10",
        "Target, at most 1/3 of the memory of dbt: MISSED, with 1/2",
    ]


def test_the_memory_benchmark_checks_its_results(environment):
    command = [sys.executable, "-m", "bench.python_memory", "--rows=100", "--mebibytes=1"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.stdout.endswith("The results are right.\n"), result.stderr


def test_the_server_benchmark_checks_its_answers(environment):
    command = [sys.executable, "-m", "bench.server_load", "--clients=4", "--seconds=0.5"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.stdout.endswith("Every answer was right.\n"), result.stderr
