// `make snapshots` writes this file from the structs in src/api/messages/.

export interface ArtifactFile {
  bytes: number;
  path: string;
  sha256: string;
}

export interface ArtifactVersion {
  artifact: string;
  bytes: number;
  commit: string | null;
  created_at: string;
  created_by: string;
  files: Array<ArtifactFile>;
  kind: string;
  run: string | null;
  version: number;
}

export type TaskState = "pending" | "running" | "retrying" | "staged" | "discarded" | "succeeded" | "fresh" | "failed" | "upstream_failed" | "cancelled";

export interface AssetBuild {
  elapsed_ms: number | null;
  finished_at: string | null;
  run: string;
  started_at: string | null;
  state: TaskState;
}

export interface DescribedColumn {
  description: string | null;
  name: string;
  type: string;
}

export interface AssetColumns {
  columns: Array<DescribedColumn> | null;
  id: string;
  table: string;
}

export interface AuditEntry {
  action: string;
  detail: Record<string, unknown>;
  environment: string | null;
  impersonator: string | null;
  logged_at: string;
  object: string | null;
  principal: string;
  sequence: number;
}

export interface BackfillPiece {
  from: string;
  piece: number;
  pieces: number;
  to: string;
}

export interface Code {
  path: string;
  text: string;
  version: number;
}

export interface Confirmation {
  confirm: string;
}

export interface Deploy {
  added: Array<string>;
  changed: Array<string>;
  changed_files: Array<string>;
  commit: string | null;
  confined: boolean;
  created_at: string;
  created_by: string;
  current: boolean;
  environment: string;
  id: string;
  project: string;
  purged: boolean;
  removed: Array<string>;
  version: number;
}

export interface DeployedAsset {
  inputs: Array<string>;
  kind: string;
  macros: Array<string>;
  materialize: string;
  name: string;
  owner: string | null;
  path: string;
  retries: number | null;
  retry_delay_seconds: number | null;
  runnable: boolean;
  tags: Array<string>;
  timeout_seconds: number | null;
  variables: Array<string>;
}

export interface DeployDetails extends Deploy {
  assets: Array<DeployedAsset>;
  files: Record<string, string>;
}

export interface ErrorObject {
  column?: number;
  hint?: string;
  line?: number;
  message: string;
  needs_confirmation?: boolean;
  offset?: number;
  path?: string;
  source?: string;
  type: string;
}

export type CheckState = "passed" | "warned" | "blocked" | "errored";

export interface LatestOutcome {
  bad_rows: number | null;
  check: string;
  checked_at: string;
  error: ErrorObject | null;
  run: string;
  state: CheckState;
  written_since: boolean;
}

export interface DeployedCheck {
  check: string;
  description: string | null;
  kind: string;
  latest: LatestOutcome | null;
  line: number;
  name: string;
  on_failure: string;
  path: string;
  table: string;
}

export interface Environment {
  cloned_from: string | null;
  id: string;
  name: string;
  protected: boolean;
  storage_root: string | null;
}

export interface Grant {
  action: string | null;
  created_at: string;
  environment: string | null;
  group: string | null;
  id: string;
  kind: string;
  namespace: string | null;
  principal: string | null;
  role: string | null;
  table: string | null;
}

export interface TableNotice {
  asset: string;
  from?: string;
  hint: string;
  kind: string;
  message: string;
  rows: number | null;
  to?: string;
}

export interface StaleReason {
  kind: string;
  message: string;
}

export interface GraphAsset {
  can_backfill: boolean;
  description: string | null;
  exists: boolean | null;
  inputs: Array<string>;
  kind: string | null;
  materialize: string;
  name: string;
  notices: Array<TableNotice>;
  on_spark: boolean;
  owner: string | null;
  path: string | null;
  project: string | null;
  readable: boolean;
  reasons: Array<StaleReason>;
  run: string | null;
  state: string | null;
  tags: Array<string>;
  updated_at: string | null;
}

export type Right = "READ_TABLE" | "WRITE_TABLE" | "CREATE_TABLE" | "DROP_TABLE" | "MAINTAIN_TABLE" | "READ_NAMESPACE" | "CREATE_NAMESPACE" | "DROP_NAMESPACE" | "READ_ENVIRONMENT" | "MANAGE_ENVIRONMENT" | "SUBMIT_QUERY" | "DEPLOY" | "RUN" | "MANAGE_POLICY" | "USE_SECRET" | "MANAGE_SECRET" | "MANAGE_PRINCIPAL" | "MANAGE_GRANT" | "MANAGE_INDEX" | "MANAGE_REPOSITORY" | "READ_AUDIT";

export interface Graph {
  assets: Array<GraphAsset>;
  instance_rights: Array<Right>;
  rights: Array<Right>;
}

export interface Identity {
  active: boolean;
  created_at: string;
  groups: Array<string>;
  id: string;
  impersonator: string | null;
  is_admin: boolean;
  name: string;
  type: string;
}

export interface PythonReadiness {
  can_run: boolean;
  python: string | null;
  sandbox: boolean | null;
  summary: string;
  uv: string | null;
}

export interface InstanceStatus {
  folder: string | null;
  id: string;
  kind: string;
  python_assets: PythonReadiness;
  sql_url: string | null;
  version: string;
  workers: Record<string, number>;
}

export interface JobExport {
  escape_formulas: boolean;
  exclude: Array<string>;
  format: string;
  select: Array<string>;
  shared?: boolean;
  to: string;
}

export type NotificationState = "pending" | "sent" | "failed";

export interface JobNotification {
  attempts: number;
  error: string | null;
  event: string;
  state: NotificationState;
}

export type JobRunState = "waiting" | "running" | "exporting" | "succeeded" | "failed" | "cancelled";

export interface JobRun {
  due_at: string;
  error: ErrorObject | null;
  exported_to: string | null;
  finished_at: string | null;
  id: string;
  note: string | null;
  notification: JobNotification | null;
  run: string | null;
  state: JobRunState;
  trigger: string;
}

export interface JobWebhook {
  format: string;
  webhook: string;
}

export interface JobSchedule {
  cron: string;
  timezone: string;
}

export type JobState = "active" | "paused" | "dormant";

export interface Job {
  atomic: boolean;
  description: string | null;
  downstream: boolean;
  exclude: Array<string>;
  export: JobExport | null;
  full_refresh: boolean;
  last_run: JobRun | null;
  name: string;
  next_at: string | null;
  notify: JobWebhook | null;
  problems: Array<string>;
  project: string;
  run_as: string;
  schedule: JobSchedule | null;
  select: Array<string>;
  stale: boolean;
  state: JobState;
  upstream: boolean;
}

export interface JobDetails extends Job {
  runs: Array<JobRun>;
}

export interface LineageEdge {
  from: string;
  role?: string;
  to: string;
}

export interface LineageNode {
  column?: string | null;
  dropped: boolean;
  fields?: Array<string>;
  id: string;
  kind: string;
  name: string;
  role?: string;
  table_id?: string;
}

export interface Lineage {
  edges: Array<LineageEdge>;
  hidden_nodes: number;
  nodes: Array<LineageNode>;
  truncated: boolean;
}

export interface ListedPolicy {
  broken?: string | null;
  column?: string;
  created_at: string;
  expression: string;
  group: string | null;
  id: string;
  inherited: boolean;
  inherited_from: string | null;
  principal: string | null;
  table: string;
  table_deleted: boolean;
}

export interface TaskSummary {
  count: number;
  first: Array<string>;
}

export type RunState = "running" | "succeeded" | "failed" | "cancelled";

export interface Run {
  atomic: boolean;
  backfill?: BackfillPiece;
  elapsed_ms: number | null;
  finished_at: string | null;
  full_refresh: boolean;
  id: string;
  job: string | null;
  note: string | null;
  project: string;
  rebuild: boolean;
  resumes: string | null;
  run_as: string;
  stale: boolean;
  started_at: string;
  started_by: string;
  state: RunState;
  variables: Record<string, unknown>;
  version: number;
}

export interface ListedRun extends Run {
  task_summary?: TaskSummary;
}

export interface LogEntry {
  asset: string;
  attempt: number;
  logged_at: string;
  text: string;
}

export interface UncheckedAsset {
  asset: string;
  reason: string;
}

export interface NewDeploy {
  added: Array<string>;
  changed: Array<string>;
  changed_files: Array<string>;
  commit: string | null;
  created: boolean;
  created_at: string;
  created_by: string;
  dry_run: boolean;
  environment: string;
  id: string | null;
  project: string;
  removed: Array<string>;
  unchecked: Array<UncheckedAsset>;
  version: number | null;
  warnings: Array<ErrorObject>;
}

export interface Break {
  column: string;
  needs: string;
  table: string;
}

export interface PlannedColumn {
  after: string | null;
  before: string | null;
  change: string;
  column: string;
  table: string;
}

export interface PolicyExit {
  columns: Array<string>;
  environment?: string;
  input: string | null;
  input_column: string | null;
  kind: string;
  table: string;
}

export type Method = "unchanged" | "append" | "keys" | "merge" | "full";

export interface RefreshCapability {
  asset: string;
  methods: Array<Method>;
  reason: string | null;
}

export interface PlannedRename {
  from: string;
  kind: string;
  table: string;
  to: string;
}

export interface StaleAsset {
  asset: string;
  reasons: Array<StaleReason>;
}

export interface Plan {
  added: Array<string>;
  assets: number;
  broken: Array<Break>;
  changed: Array<string>;
  changed_files: Array<string>;
  columns: Array<PlannedColumn>;
  deployed_version: number | null;
  environment: string;
  notices: Array<TableNotice>;
  policy_exits: Array<PolicyExit>;
  problems: Array<ErrorObject>;
  project: string;
  refresh: Array<RefreshCapability>;
  removed: Array<string>;
  renames?: Array<PlannedRename>;
  stale: Array<StaleAsset>;
  unchecked: Array<UncheckedAsset>;
  warnings: Array<ErrorObject>;
}

export interface Problem {
  column?: number;
  hint?: string;
  line?: number;
  message: string;
  needs_confirmation?: boolean;
  offset?: number;
  path?: string;
  problems?: Array<ErrorObject>;
  source?: string;
  type: string;
  warnings?: Array<ErrorObject>;
}

export interface VisibleEnvironment {
  name: string;
  protected: boolean;
}

export interface KnownProject {
  deployed: boolean;
  name: string;
}

export interface Revisions {
  access: string;
  audit: string | null;
  catalog: string;
  runs: string | null;
  tasks: string | null;
}

export interface Pulse {
  active_runs: Array<string>;
  environments: Array<VisibleEnvironment>;
  projects: Array<KnownProject>;
  revisions: Revisions | null;
}

export interface Column {
  name: string;
  type: string;
}

export interface Restriction {
  filtered: boolean;
  masked: Array<string>;
  table: string;
}

export interface QueryPreview {
  columns: Array<Column>;
  notes?: Array<string>;
  restrictions?: Array<Restriction>;
  rows: Array<Array<string | null>>;
  truncated: boolean;
}

export interface CheckOutcome {
  bad_rows: number | null;
  check: string;
  checked_at: string;
  error: ErrorObject | null;
  state: CheckState;
}

export interface FailedTry {
  attempt: number;
  finished_at: string;
  started_at: string;
}

export type WaitReason = "upstream" | "retry" | "jobs" | "free_worker" | "worker";

export interface Waiting {
  for: WaitReason;
  message: string;
}

export interface Task {
  asset: string;
  attempt: number;
  checks: Array<CheckOutcome>;
  earlier_attempts?: Array<FailedTry>;
  elapsed_ms: number | null;
  error: ErrorObject | null;
  finished_at: string | null;
  refresh: Method | null;
  refresh_reason: string | null;
  rows: number | null;
  started_at: string | null;
  state: TaskState;
  waiting: Waiting | null;
  warnings: Array<string>;
  worker: string | null;
}

export interface RunDetails extends Run {
  cursor: number;
  tasks: Array<Task>;
  waiting: Waiting | null;
}

export interface RunLog extends Run {
  cursor: number;
  entries: Array<LogEntry>;
}

export interface SessionKey {
  key: string;
}

export type SignInMethod = "link" | "token";

export interface SignInOffer {
  sign_in: SignInMethod;
}

export interface Snapshot {
  added_rows: number | null;
  committed_at: string;
  deleted_rows: number | null;
  operation: string;
  rows: number | null;
  schema_id: number;
  snapshot_id: number | string;
}

export interface DeployOutcome {
  added: Array<string>;
  changed: Array<string>;
  changed_files: Array<string>;
  commit: string | null;
  created: boolean;
  created_at: string;
  created_by: string;
  environment: string;
  id: string;
  project: string;
  removed: Array<string>;
  version: number;
}

export interface StartedRun {
  deploy: DeployOutcome;
  id: string;
  warnings: Array<ErrorObject>;
}

export interface Table {
  asset_removed?: boolean;
  columns: Array<DescribedColumn>;
  description: string | null;
  error?: ErrorObject;
  id: string;
  kind: string;
  metadata_location: string | null;
  name: string;
  owner: string | null;
  partition_by: Array<string> | null;
  rows: number | null;
  snapshot_id: number | null | string;
  sql: string | null;
  tags: Array<string>;
}

export interface CaseResult {
  asset: string;
  differences: Array<string>;
  elapsed_ms: number;
  error: ErrorObject | null;
  line: number;
  name: string;
  path: string;
  state: string;
}

export interface TestReport {
  cases: Array<CaseResult>;
  failed: number;
  passed: number;
}

export type WorkerState = "active" | "draining" | "lost";

export interface WorkerTask {
  asset: string;
  attempt: number;
  environment: string;
  run: string;
}

export interface Worker {
  host: string;
  id: string;
  in_server: boolean;
  jobs: number;
  last_seen_at: string;
  pid: number;
  python_assets: string;
  started_at: string;
  state: WorkerState;
  tasks: Array<WorkerTask>;
  version: string;
}

export interface WorkingTree {
  project: string | null;
  revision: string | null;
}
