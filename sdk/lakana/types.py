# `make snapshots` writes this file from the structs in src/api/messages/.
"""What `Client` returns: the command line's JSON. A later release may add keys."""

from typing import Any, Literal, TypedDict


class _ErrorObject(TypedDict):
    message: str
    type: str


class ErrorObject(_ErrorObject, total=False):
    column: int
    hint: str
    line: int
    needs_confirmation: bool
    offset: int
    path: str
    source: str


class _Artifact(TypedDict):
    description: str | None
    id: str
    name: str
    newest_version: int | None
    owner: str | None
    tags: list[str]
    versions: int


class Artifact(_Artifact, total=False):
    error: ErrorObject


class ArtifactFile(TypedDict):
    bytes: int
    path: str
    sha256: str


class ArtifactVersion(TypedDict):
    artifact: str
    bytes: int
    commit: str | None
    created_at: str
    created_by: str
    files: list[ArtifactFile]
    kind: str
    run: str | None
    version: int


class Column(TypedDict):
    name: str
    type: str


class Deploy(TypedDict):
    added: list[str]
    changed: list[str]
    changed_files: list[str]
    commit: str | None
    confined: bool
    created_at: str
    created_by: str
    current: bool
    environment: str
    id: str
    project: str
    purged: bool
    removed: list[str]
    version: int


class DeployedAsset(TypedDict):
    inputs: list[str]
    kind: str
    macros: list[str]
    materialize: str
    name: str
    owner: str | None
    path: str
    retries: int | None
    retry_delay_seconds: int | None
    runnable: bool
    tags: list[str]
    timeout_seconds: int | None
    variables: list[str]


class DeployWithAssets(Deploy):
    assets: list[DeployedAsset]
    files: dict[str, str]


class DeployOutcome(TypedDict):
    added: list[str]
    changed: list[str]
    changed_files: list[str]
    commit: str | None
    created: bool
    created_at: str
    created_by: str
    environment: str
    id: str
    project: str
    removed: list[str]
    version: int


class Deployment(TypedDict):
    environment: str
    project: str
    run_as: str | None
    version: int | None


class Environment(TypedDict):
    cloned_from: str | None
    id: str
    name: str
    protected: bool
    storage_root: str | None


class _ExportedRows(TypedDict):
    columns: list[Column]
    rows: int


class ExportedRows(_ExportedRows, total=False):
    notes: list[str]


class Identity(TypedDict):
    active: bool
    created_at: str
    groups: list[str]
    id: str
    impersonator: str | None
    is_admin: bool
    name: str
    type: str


_LineageEdge = TypedDict("_LineageEdge", {"from": str, "to": str})


class LineageEdge(_LineageEdge, total=False):
    role: str


class _LineageNode(TypedDict):
    dropped: bool
    id: str
    kind: str
    name: str


class LineageNode(_LineageNode, total=False):
    column: str | None
    fields: list[str]
    role: str
    table_id: str


class Lineage(TypedDict):
    edges: list[LineageEdge]
    hidden_nodes: int
    nodes: list[LineageNode]
    truncated: bool


class LogEntry(TypedDict):
    asset: str
    attempt: int
    logged_at: str
    text: str


class UncheckedAsset(TypedDict):
    asset: str
    reason: str


class NewDeploy(TypedDict):
    added: list[str]
    changed: list[str]
    changed_files: list[str]
    commit: str | None
    created: bool
    created_at: str
    created_by: str
    dry_run: bool
    environment: str
    id: str | None
    project: str
    removed: list[str]
    unchecked: list[UncheckedAsset]
    version: int | None
    warnings: list[ErrorObject]


BackfillPiece = TypedDict("BackfillPiece", {"from": str, "piece": int, "pieces": int, "to": str})
RunState = Literal["running", "succeeded", "failed", "cancelled"]


class _RunSummary(TypedDict):
    atomic: bool
    elapsed_ms: int | None
    finished_at: str | None
    full_refresh: bool
    id: str
    job: str | None
    note: str | None
    project: str
    rebuild: bool
    resumes: str | None
    run_as: str
    stale: bool
    started_at: str
    started_by: str
    state: RunState
    variables: dict[str, Any]
    version: int


class RunSummary(_RunSummary, total=False):
    backfill: BackfillPiece


CheckState = Literal["passed", "warned", "blocked", "errored"]


class CheckOutcome(TypedDict):
    bad_rows: int | None
    check: str
    checked_at: str
    error: ErrorObject | None
    state: CheckState


class FailedTry(TypedDict):
    attempt: int
    finished_at: str
    started_at: str


Method = Literal["unchanged", "append", "keys", "merge", "full"]
TaskState = Literal[
    "pending",
    "running",
    "retrying",
    "staged",
    "discarded",
    "succeeded",
    "fresh",
    "failed",
    "upstream_failed",
    "cancelled",
]
WaitReason = Literal["upstream", "retry", "jobs", "free_worker", "worker"]
Waiting = TypedDict("Waiting", {"for": WaitReason, "message": str})


class _Task(TypedDict):
    asset: str
    attempt: int
    checks: list[CheckOutcome]
    elapsed_ms: int | None
    error: ErrorObject | None
    finished_at: str | None
    refresh: Method | None
    refresh_reason: str | None
    rows: int | None
    started_at: str | None
    state: TaskState
    waiting: Waiting | None
    warnings: list[str]
    worker: str | None


class Task(_Task, total=False):
    earlier_attempts: list[FailedTry]


class Run(RunSummary):
    cursor: int
    tasks: list[Task]
    waiting: Waiting | None


class RunLog(RunSummary):
    cursor: int
    entries: list[LogEntry]


class StartedRun(TypedDict):
    deploy: DeployOutcome
    id: str
    warnings: list[ErrorObject]


class DescribedColumn(TypedDict):
    description: str | None
    name: str
    type: str


class _TableSummary(TypedDict):
    description: str | None
    id: str
    kind: str
    metadata_location: str | None
    name: str
    owner: str | None
    partition_by: list[str] | None
    rows: int | None
    snapshot_id: int | None
    tags: list[str]


class TableSummary(_TableSummary, total=False):
    asset_removed: bool
    error: ErrorObject


class Table(TableSummary):
    columns: list[DescribedColumn]
    sql: str | None


class Written(TypedDict):
    columns: list[Column]
    rows: int | None
    table: str
