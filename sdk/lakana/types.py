"""What `Client` returns: the command line's JSON. A later release may add keys."""

from typing import Any, TypedDict


class Column(TypedDict):
    name: str
    type: str


class DescribedColumn(Column):
    description: str | None


class TableSummary(TypedDict):
    id: str
    name: str
    kind: str
    description: str | None
    owner: str | None
    tags: list[str]
    rows: int | None
    snapshot_id: int | None
    metadata_location: str | None


class Table(TableSummary):
    sql: str | None
    columns: list[DescribedColumn]


class Written(TypedDict):
    table: str
    rows: int
    columns: list[Column]


class LineageNode(TypedDict):
    id: str
    name: str
    kind: str
    dropped: bool


class Lineage(TypedDict):
    nodes: list[LineageNode]
    edges: list[dict[str, str]]  # The ids `from` and `to`.
    hidden_nodes: int
    truncated: bool


class Artifact(TypedDict):
    id: str
    name: str
    description: str | None
    versions: int
    newest_version: int | None


class ArtifactFile(TypedDict):
    path: str
    bytes: int
    sha256: str


class ArtifactVersion(TypedDict):
    artifact: str
    version: int
    kind: str
    bytes: int
    files: list[ArtifactFile]
    created_at: str
    created_by: str


class _DeployFacts(TypedDict):
    project: str
    environment: str
    commit: str | None
    created_at: str
    created_by: str
    added: list[str]
    removed: list[str]
    changed: list[str]


class Deploy(_DeployFacts):
    id: str
    version: int


class NewDeploy(_DeployFacts):
    """A dry run that would make a version gives no `id` and no `version`."""

    id: str | None
    version: int | None
    created: bool
    dry_run: bool
    warnings: list[dict[str, Any]]


class DeployWithAssets(Deploy):
    assets: list[dict[str, Any]]


class RunSummary(TypedDict):
    id: str
    project: str
    version: int
    state: str
    started_by: str
    run_as: str
    started_at: str | None
    finished_at: str | None
    elapsed_ms: int | None


class Task(TypedDict):
    asset: str
    state: str
    attempt: int
    rows: int | None
    error: dict[str, Any] | None
    warnings: list[str]


class Run(RunSummary):
    tasks: list[Task]


class LogEntry(TypedDict):
    asset: str
    attempt: int
    logged_at: str
    text: str


class Identity(TypedDict):
    name: str
    type: str
    groups: list[str]
    is_admin: bool
