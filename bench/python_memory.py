"""The peak memory of Python assets on large data: `python -m bench.python_memory`."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from bench.contenders import HERE, Lakana
from bench.measure import measure

EVENTS = """SELECT range AS id, (hash(range) % 1000)::INT AS shop, range % 10000 / 100 AS amount,
  'customer-' || hash(range) % 1000000 AS customer FROM range({rows})"""
KEPT = "SELECT id, shop, amount * 2 AS amount, customer FROM raw.events WHERE shop >= 100"
DIGEST = "SELECT count(*) AS n, bit_xor(hash(id, shop, amount, customer))::TEXT AS x FROM ({})"
ASSETS = {
    "kept": """
@asset(inputs={"events": "raw.events"}, lazy=True)
def kept(events):
    return events.filter(pl.col("shop") >= 100).with_columns(pl.col("amount") * 2)
""",
    "blob": """
@asset(output="artifact")
def blob():
    path = lakana.output_dir() / "blob"
    with path.open("wb") as file:
        for _ in range(MEBIBYTES):
            file.write(os.urandom(1 << 20))
    return path
""",
    "digest": """
@asset(inputs={"blob": "py.blob"})
def digest(blob):
    sha256 = hashlib.sha256()
    with blob.open("rb") as file:
        while chunk := file.read(1 << 20):
            sha256.update(chunk)
    return pl.DataFrame({"sha256": [sha256.hexdigest()]})
""",
}
IMPORTS = "import hashlib, os\nimport lakana, polars as pl\nfrom lakana import asset\n"


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "assets/py").mkdir(parents=True)
        (folder / "lakana.yaml").write_text("repo: bench\n")
        self.lakana("lock")

    def lakana(self, *arguments: str) -> str:
        return measure([*Lakana.command, *arguments], self.folder).output

    def query(self, sql: str) -> Any:
        return json.loads(self.lakana("sql", sql, "--format", "json"))

    def write(self, name: str, mebibytes: int = 0) -> None:
        source = IMPORTS + ASSETS[name].replace("MEBIBYTES", str(mebibytes))
        (self.folder / f"assets/py/{name}.py").write_text(source)

    def report(self, work: str, *arguments: str) -> None:
        peak = measure([*Lakana.command, *arguments], self.folder).peak_bytes
        print(f"| {work} | {peak / 1e6:,.0f} MB |", flush=True)


def pass_artifact(project: Project, mebibytes: int) -> None:
    project.write("blob", mebibytes)
    project.write("digest")
    project.report(
        f"Make and read an artifact of {mebibytes:,} MiB",
        "run",
        "--select",
        "py.blob",
        "--downstream",
    )
    with tempfile.TemporaryDirectory(dir=project.folder.parent) as out:
        project.report("Download it", "artifact", "download", "py.blob", out)
        project.report("Upload it", "artifact", "upload", "py.copy", f"{out}/blob")
        sha256 = subprocess.check_output(["sha256sum", f"{out}/blob"], text=True).split()[0]
    if project.query("FROM py.digest") != [{"sha256": sha256}]:
        raise RuntimeError("the consumer and the download got different bytes")


def rewrite_rows(project: Project, rows: int) -> None:
    project.lakana("sql", EVENTS.format(rows=rows), "--into", "raw.events")
    project.write("kept")
    project.report(f"Filter and rewrite {rows:,} rows", "run", "--select", "py.kept")
    if project.query(DIGEST.format("FROM py.kept")) != project.query(DIGEST.format(KEPT)):
        raise RuntimeError("the asset and SQL kept different rows")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.python_memory")
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--mebibytes", type=int, default=1024)
    options = parser.parse_args()
    for variable in [name for name in os.environ if name.startswith("LAKANA_")]:
        del os.environ[variable]
    # Not in /tmp, which may be memory.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=HERE.parent / "build") as scratch:
        project = Project(Path(scratch) / "project")
        project.write("blob", 1)
        project.lakana("run")  # Builds the venv.
        print("| Work | Peak memory |\n|---|---|")
        for mebibytes in sorted({1, options.mebibytes}):
            pass_artifact(project, mebibytes)
        rewrite_rows(project, options.rows)
    print("\nThe results are right.")


if __name__ == "__main__":
    main()
