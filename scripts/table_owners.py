"""Checks that only the folder that owns a table of the metadata database writes to it.

Other folders may read a table, but they insert, update and delete through its owner's functions.
Unit tests are exempt. Usage, from the checkout's root: table_owners.py
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The tables of each folder under src/.
OWNED = {
    "db": "instance migrations receipts",
    "access": """audit_log grants group_members principal_groups principals sessions task_tokens
        tokens""",
    "secrets": "environment_secrets package_indexes repo_credentials repos secrets",
    "catalog": """clone_objects clones commits deployments dropped_objects environments
        former_names kept_policies lifted_policies lineage namespaces objects policies
        project_texts provenance recoverable_objects root_claims staged_changes storage_roots
        unused_files user_texts""",
    "records": """builds check_results deploys producers projects queued_runs runs settled_renames
        task_logs tasks""",
    "run": "queue workers",
    "jobs": "job_notifications job_runs jobs",
    "deploy": "clone_deployments project_origins repo_fetches",
    "maintenance": "collections unused_code",
}
OWNERS = {table: f"src/{folder}/" for folder, tables in OWNED.items() for table in tables.split()}
# Statements that only one file of the owner may hold.
NARROWER = {"UPDATE objects": "src/catalog/publish.cc"}

CREATE = re.compile(r"CREATE TABLE (?:IF NOT EXISTS )?(\w+)")
# A statement may be split between adjacent string literals.
GAP = r' (?:"\s*")?'
# The name is empty if it isn't written out. `UPDATE SET` is part of an INSERT's ON CONFLICT.
WRITE = re.compile(rf'\b(INSERT{GAP}INTO|UPDATE|DELETE{GAP}FROM){GAP}(?![\s"]*SET\b)(\w*)')
COMMENT = re.compile(r"^ *//.*", re.MULTILINE)


def unowned_tables() -> Iterator[str]:
    schema = [*Path("src/db/migrations").glob("*.sql"), Path("src/db/migrations.cc")]
    created = {table for file in schema for table in CREATE.findall(file.read_text())}
    for table in sorted(created - OWNERS.keys()):
        yield f"scripts/table_owners.py: give the table `{table}` an owner"
    for table in sorted(OWNERS.keys() - created):
        yield f"scripts/table_owners.py: no migration creates the table `{table}`"


def foreign_writes(file: Path) -> Iterator[str]:
    code = COMMENT.sub("", file.read_text())
    for write in WRITE.finditer(code):
        verb, table = write.groups()
        line = code.count("\n", 0, write.start()) + 1
        owner = NARROWER.get(f"{verb} {table}", OWNERS.get(table))
        if owner is None:
            yield f"{file}:{line}: the statement must name a table that has an owner"
        elif not str(file).startswith(owner):
            yield f"{file}:{line}: only {owner} may write `{table}` like this"


def main() -> int:
    found = list(unowned_tables())
    for file in sorted(Path("src").rglob("*")):
        if file.suffix in (".cc", ".h") and not file.stem.endswith("_test"):
            found += foreign_writes(file)
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
