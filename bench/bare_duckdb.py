"""Runs a JSON file's statements, and prints the seconds they took, without Python's start."""

import json
import sys
import time
from pathlib import Path

import duckdb

if __name__ == "__main__":
    statements = json.loads(Path(sys.argv[1]).read_text())
    start = time.perf_counter()
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        for statement in statements:
            connection.execute(statement)
    print(time.perf_counter() - start)
