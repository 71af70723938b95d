#include "tasks/python_build.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/parquet/parquet_footer.h"
#include "engine/parquet/scan.h"
#include "platform/host.h"
#include "query/own_files.h"
#include "query/results.h"
#include "records/code_store.h"
#include "records/deploy_records.h"
#include "secrets/vault.h"
#include "tasks/artifact_build.h"
#include "tasks/attempt_writes.h"
#include "tasks/declared_tables.h"
#include "tasks/machine.h"
#include "tasks/run_principal.h"
#include "write/artifacts.h"
#include "write/cursor.h"
#include "write/key_range.h"

namespace lakana::tasks {
namespace {

using project::Asset;

// No parameter can have this name. The other side is sdk/lakana_worker/task.py.
constexpr const char* kWatermarkInput = "<watermark>";
constexpr std::string_view kNoResult = "None";
constexpr const char* kOutputFile = "output.parquet";

// An asset in Spark's SQL also runs as a Python task, with no function and the default options.
const project::PythonAsset& PythonOptionsOf(const Asset& asset) {
  static const project::PythonAsset kNoFunction;
  return asset.Is<project::PythonAsset>() ? *asset.As<project::PythonAsset>() : kNoFunction;
}

// Gives each input as Parquet files, all from one snapshot. Copies are written in `folder`.
std::map<std::string, python::TableInput> ExportInputs(
    const query::Context& context, const Asset& asset, const fs::path& folder,
    std::vector<catalog::InputVersion>& versions) {
  std::vector<std::string> names;
  names.reserve(asset.inputs.size());
  for (const project::Input& input : asset.inputs) names.push_back(input.name);
  const std::vector<query::BoundQuery> tables = query::BindTables(context, names);
  const int64_t limit = context.settings.max_result_rows;
  const bool lazy = PythonOptionsOf(asset).lazy;
  std::map<std::string, python::TableInput> files;
  for (size_t i = 0; i < tables.size(); ++i) {
    const project::Input& input = asset.inputs[i];
    auto [own, rows] = query::OwnFilesOf(context, tables[i]);
    if (own.empty()) {
      const fs::path file = folder / fmt::format("input-{}.parquet", i);
      query::ExportOptions options{query::ResultFormat::kDataFrame};
      if (!lazy) options.row_limit = std::min(limit, INT64_MAX / 2) + 1;
      rows = query::ExportRows(context, tables[i], options, file);
      files[input.parameter].files = {file};
    } else {
      files[input.parameter] = {.files = std::move(own), .is_copy = false};
    }
    if (!lazy && rows > limit) {
      throw Error(
          ErrorKind::kTooLarge, Location{asset.path, input.line},
          fmt::format("the input `{}` has more than {}", input.name, Count(limit, "row")),
          "narrow it with a SQL asset (usually a view) and declare that as the input, "
          "take it as a LazyFrame with `lazy=True`, or raise LAKANA_QUERY_LIMITS__MAX_RESULT_ROWS");
    }
    versions = tables[i].inputs;
  }
  return files;
}

void CheckOwnTableExists(const Asset& asset, const catalog::Object& target) {
  for (const project::Input& input : asset.inputs) {
    if (target.Exists() || FoldName(input.name) != FoldName(asset.name)) continue;
    if (!asset.result_types.empty() && !asset.on_spark) return;
    throw Error(
        ErrorKind::kFailed, Location{asset.path, input.line},
        fmt::format("{} reads its own table as an input, but the table does not exist yet.",
                    asset.name),
        "Create the table with a first version of the asset that does not read itself, run it, "
        "then deploy the self-reading version.");
  }
}

// A function that is asked for a period doesn't return the deletions that came after it.
void RefuseReturnOfDeletedKeys(const query::Context& context, const Build& build,
                               const iceberg::TableMetadata& table, const iceberg::Field& key) {
  const auto highest = write::LowestWantedKey(context, table, key, "");
  if (!highest) return;
  const Json later =
      context.engine.Execute(fmt::format("SELECT {0}::VARCHAR WHERE {0} >= {1}", *highest,
                                         write::BoundSql(build.terms.whole.to, key)),
                             context.cancel);
  if (later.empty()) return;
  throw Error(ErrorKind::kQuery,
              "the period ends before the table does, so it could bring back keys that "
              "`delete_when` deleted later",
              fmt::format("give a `--to` above the table's highest `{}`, which is {}", key.name,
                          later.at(0).at(0).get<std::string>()));
}

// Returns the key that a new table is expected to get, judging by how its period is written.
iceberg::Field KeyForPeriod(const Period& period) {
  using enum iceberg::TypeId;
  using Kind = PeriodBound::Kind;
  const PeriodBound& from = period.from;
  iceberg::Field key;
  key.type.id = from.kind == Kind::kNumber ? kLong : kTimestampTz;
  if (from.kind == Kind::kLocalTime)
    key.type.id = from.IsDate() && period.to.IsDate() ? kDate : kTimestamp;
  return key;
}

// Writes one row, with the values of `lakana.watermark()` and `lakana.window()`.
fs::path ExportWatermark(const query::Context& context, const Build& build,
                         const catalog::Object& target, const fs::path& folder) {
  const auto& keys = std::get<project::Incremental>(build.asset.materialization);
  iceberg::TableMetadata table;
  const iceberg::Field* key = nullptr;
  if (target.Exists() && !target.IsView() && !build.full_refresh) {
    table = catalog::LoadMetadata(context.store, target);
    key = iceberg::FindField(table.CurrentSchema().fields, keys.incremental_key);
    if (key != nullptr && !write::CanBeIncrementalKey(key->type)) key = nullptr;
  }
  std::string watermark = "NULL::BIGINT";
  std::string start = watermark;
  std::string end = watermark;
  if (const std::optional<Period>& period = build.terms.period) {
    const iceberg::Field typed = key != nullptr ? *key : KeyForPeriod(*period);
    start = write::BoundSql(period->from, typed);
    end = write::BoundSql(period->to, typed);
    // It lies just below the period, for a function that fetches what is above its watermark.
    const bool is_whole = typed.type.IsNumeric() || typed.type.id == iceberg::TypeId::kDate;
    watermark = fmt::format("{} - {}", start, is_whole ? "1" : "to_microseconds(1)");
    if (key != nullptr && !keys.deletes.delete_when.empty())
      RefuseReturnOfDeletedKeys(context, build, table, *key);
  } else if (key != nullptr) {
    start = watermark = write::LowestWantedKey(context, table, *key, keys.lookback).value_or(end);
  }
  fs::path file = folder / "watermark.parquet";
  const std::string select = fmt::format(
      "SELECT {} AS watermark, {} AS window_start, {} AS window_end", watermark, start, end);
  query::ExportRows(context, query::BindFiles(context, select), {}, file);
  return file;
}

void GiveSecrets(const query::Context& context, const Asset& asset, python::Task& task) {
  const std::vector<std::string>& names = PythonOptionsOf(asset).secrets;
  const secrets::Vault vault(context.database, context.key_file);
  context.database.Read([&](db::Transaction& tx) {
    if (!names.empty()) context.Guard(tx).RequireOnEnvironment(access::Right::kUseSecret);
  });
  for (const std::string& name : names)
    task.secrets[name] =
        vault.RevealToTask(name, {context.environment.id, context.environment.name});
  context.database.Read(
      [&](db::Transaction& tx) { task.registry.indexes = secrets::ListIndexes(tx); });
  task.registry.reveal = [vault](const std::string& name) { return vault.RevealToBuild(name); };
}

bool ReturnedNone(const fs::path& output) {
  return fs::file_size(output) == kNoResult.size() && ReadFile(output) == kNoResult;
}

Error NothingMade(std::string_view wanted) {
  return {
      ErrorKind::kFailed,
      fmt::format("the function returned None, not {}, and wrote nothing through `Client`", wanted),
      "end it with `return`, and its result"};
}

// Whether the rows that the result lacks are deleted.
bool NeedsEveryRow(const Build& build) {
  const auto* merge = build.asset.As<project::Merge>();
  const auto* history = build.asset.As<project::History>();
  return build.terms.period || (merge != nullptr && !merge->deletes.on_missing.empty()) ||
         (history != nullptr && !history->deletes.on_missing.empty());
}

}  // namespace

std::vector<catalog::InputVersion> RunFunction(const query::Context& context, const Build& build,
                                               const catalog::Object& target,
                                               int64_t timeout_seconds, const fs::path& folder,
                                               const std::function<void(python::Task&)>& adapt) {
  const Asset& asset = build.asset;
  CheckOwnTableExists(asset, target);
  std::vector<catalog::InputVersion> versions;
  const project::PythonAsset& options = PythonOptionsOf(asset);
  python::Task task{.asset = asset.name,
                    .path = asset.path,
                    .function = options.function,
                    .exact_decimals = options.exact_decimals,
                    .lazy = options.lazy,
                    .memory = options.memory > 0 ? std::min(options.memory, MachineMemory()) : 0,
                    .may_be_blank = asset.KeepsRows(),
                    .timeout_seconds = timeout_seconds,
                    .output = folder / kOutputFile,
                    .log = build.log};
  for (const auto& [path, hash] : build.manifest.files) task.files.push_back(path);
  task.read = [&](const std::string& path) {
    return build.manifest.files.contains(path)
               ? std::optional(records::LoadCode(context.store, build.manifest.files.at(path)))
               : std::nullopt;
  };
  const std::vector<bool> is_artifact = FindArtifactInputs(context, asset);
  Asset with_tables = asset;
  with_tables.inputs.clear();
  std::map<std::string, python::TableInput> empty_inputs;
  const query::TableResolver own_table = EmptyOwnTable(context, build, target);
  for (size_t i = 0; i < is_artifact.size() && !asset.on_spark; ++i) {
    const project::Input& input = asset.inputs[i];
    if (const auto empty = own_table ? own_table({input.name}) : std::nullopt) {
      const fs::path file = folder / fmt::format("empty-{}.parquet", i);
      query::ExportRows(context, query::BindFiles(context, empty->select.text()),
                        {query::ResultFormat::kDataFrame}, file);
      empty_inputs[input.parameter].files = {file};
    } else if (!is_artifact[i]) {
      with_tables.inputs.push_back(input);
    }
  }
  task.prepare_artifacts = [&](const fs::path& parent, const Cancellation& cancel) {
    RenewTaskToken(context, asset);
    std::map<std::string, std::string> paths;
    for (size_t i = 0; i < is_artifact.size(); ++i) {
      if (!is_artifact[i]) continue;
      paths[asset.inputs[i].parameter] = CopyArtifactInput(
          context.Under(cancel), build, asset.inputs[i], parent / std::to_string(i), versions);
    }
    return paths;
  };
  task.is_confined = records::IsConfined(context);
  task.project = build.manifest.project;
  task.variables = DumpJson(ToJson(build.manifest.variables));
  task.prepare_inputs = [&](const Cancellation& cancel) {
    auto files = ExportInputs(context.Under(cancel), with_tables, folder, versions);
    files.insert(empty_inputs.begin(), empty_inputs.end());
    if (asset.Is<project::Incremental>() && !task.function.empty()) {
      files[kWatermarkInput].files = {
          ExportWatermark(context.Under(cancel), build, target, folder)};
    }
    return files;
  };
  if (context.task_server != nullptr)
    task.serve_client = [&](int socket) { (*context.task_server)(context, socket); };
  GiveSecrets(context, asset, task);
  adapt(task);
  build.python.Run(task, context.cancel);
  return versions;
}

PythonResult RunPythonAsset(const query::Context& context, const Build& build,
                            const catalog::Object& target, int64_t timeout_seconds,
                            const fs::path& folder) {
  const Asset& asset = build.asset;
  const fs::path output = folder / kOutputFile;
  std::vector<std::string> warnings;
  const auto versions = RunFunction(context, build, target, timeout_seconds, folder,
                                    [&](python::Task& task) { task.warnings = &warnings; });
  const auto written = TakeAttemptWrite(context);
  PythonResult result;
  if (!ReturnedNone(output) && !fs::is_empty(output)) {
    engine::CheckParquetShape(output);
    result.rows = query::BindFiles(context, engine::ScanParquet(output));
    result.rows->file = output;
  }
  // Unless the asset keeps rows, a returned frame replaces whatever it wrote through `Client`.
  if (written && (asset.KeepsRows() || !result.rows))
    result = {WrittenRows(context, target, *written, result.rows), written->replaces};
  // What it wrote then counts as its result, since a replacement would skip the asset's safeguards.
  if (asset.Is<project::History>() || NeedsEveryRow(build)) result.replaces = false;
  result.warnings = std::move(warnings);
  if (result.rows) {
    result.rows->order = engine::RowOrder::kStreamed;
    result.rows->inputs = versions;
    return result;
  }
  if (ReturnedNone(output)) throw NothingMade("a frame");
  if (asset.KeepsRows() && !build.full_refresh && !NeedsEveryRow(build)) return result;
  throw Error(ErrorKind::kFailed,
              "the function returned a frame with no columns, so there is nothing to rebuild the "
              "table from",
              "for no rows, keep the columns: `frame.clear()` or `pl.DataFrame(schema=...)`");
}

write::StagedWrite RunArtifactAsset(const query::Context& context, const Build& build,
                                    const catalog::Object& target, int64_t timeout_seconds) {
  constexpr uintmax_t kLongestPath = 4096;
  const TempDir folder(context.scratch);
  const fs::path output = folder.path() / kOutputFile;
  catalog::Object artifact = target;
  std::vector<catalog::ArtifactVersion> added;
  const auto take = [&](const fs::path& output_folder) {
    if (const auto written = TakeAttemptWrite(context)) {
      if (!target.Exists()) artifact.id = written->object.id;
      added = UploadedVersions(context, target, *written);
    }
    if (ReturnedNone(output)) return;
    added.push_back(
        StoreArtifactOutput(context, artifact, output_folder,
                            fs::file_size(output) <= kLongestPath ? ReadFile(output) : ""));
  };
  write::StagedWrite write;
  const auto versions =
      RunFunction(context, build, target, timeout_seconds, folder.path(), [&](python::Task& task) {
        task.take_artifact = take;
        task.warnings = &write.warnings;
      });
  for (catalog::ArtifactVersion& version : added) {
    version.run_id = build.run_id;
    version.commit = build.commit;
    write.change = write::StageVersion(context, artifact, version,
                                       build.asset.As<project::Artifact>()->keep_versions);
    write.change->inputs = versions;
    artifact = write.change->object;
    build.log(fmt::format("version {} has {} and {}\n", version.number,
                          Count(version.files, "file"), Count(version.bytes, "byte")));
  }
  if (!write.change) throw NothingMade("a path");
  return write;
}

}  // namespace lakana::tasks
