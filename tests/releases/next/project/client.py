"""Calls the Python client, and prints the answers as JSON."""

import json
from pathlib import Path

import polars as pl

import lakana

with lakana.Client(environment="dev") as client:
    tables, artifacts, runs = client.tables, client.artifacts, client.runs
    answers = {
        "whoami": client.whoami(),
        "create": tables.create("api.t", [("id", "long")]),
        "append": tables.append("api.t", pl.DataFrame({"id": [1]})),
        "replace": tables.replace("api.t", pl.DataFrame({"id": [2, 3]})),
        "describe": tables.describe("api.t", "A number.", column="id"),
        "get": tables.get("api.t"),
        "list": tables.list("api"),
        "lineage": tables.lineage("gold.gross"),
        "sql": client.sql("FROM api.t ORDER BY id").to_polars().to_dicts(),
        "delete": tables.delete("api.t"),
        "upload": artifacts.upload("api.a", "inbox/model.txt"),
        "versions": artifacts.versions("api.a"),
        "download": Path(artifacts.download("api.a", "out/api", version=1)).read_text(),
        "drop": artifacts.drop("api.a"),
        "deploys": client.deploys.list(),
        "run": runs.wait(runs.start("ref.*")),
        "runs": runs.list(limit=1),
    }
    try:
        tables.get("api.t")
    except lakana.errors.NotFoundError as error:
        answers["error"] = error.type
print(json.dumps(answers))
