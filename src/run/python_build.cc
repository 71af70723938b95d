#include "run/python_build.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "engine/scan.h"
#include "query/results.h"
#include "query/watermark.h"
#include "run/code_store.h"
#include "secrets/vault.h"

namespace lakana::run {
namespace {

using project::Asset;

// No parameter can have this name. The other side is sdk/lakana_worker/task.py.
constexpr const char* kWatermarkInput = "<watermark>";

// Writes each input as a Parquet file in `folder`, all from one moment.
std::map<std::string, fs::path> ExportInputs(const query::Context& context, const Asset& asset,
                                             const fs::path& folder,
                                             std::vector<catalog::InputVersion>& versions) {
  std::vector<std::string> names;
  names.reserve(asset.inputs.size());
  for (const project::Input& input : asset.inputs) names.push_back(input.name);
  const std::vector<query::BoundQuery> tables = query::BindTables(context, names);
  const int64_t limit = context.settings.max_result_rows;
  std::map<std::string, fs::path> files;
  for (size_t i = 0; i < tables.size(); ++i) {
    const project::Input& input = asset.inputs[i];
    const fs::path& file = files[input.parameter] = folder / fmt::format("input-{}.parquet", i);
    if (query::ExportRows(context, tables[i], {.row_limit = std::min(limit, INT64_MAX / 2) + 1},
                          file) > limit) {
      throw Error(
          ErrorKind::kTooLarge, Location{asset.path, input.line},
          fmt::format("the input `{}` has more than {}", input.name, Count(limit, "row")),
          "narrow it with a SQL asset (usually a view) and declare that as the input, or raise "
          "LAKANA_QUERY_LIMITS__MAX_RESULT_ROWS");
    }
    versions = tables[i].inputs;
  }
  return files;
}

void CheckOwnTableExists(const Asset& asset, const catalog::Object& target) {
  for (const project::Input& input : asset.inputs) {
    if (target.Exists() || FoldName(input.name) != FoldName(asset.name)) continue;
    throw Error(
        ErrorKind::kFailed, Location{asset.path, input.line},
        fmt::format("{} reads its own table as an input, but the table does not exist yet.",
                    asset.name),
        "Create the table with a first version of the asset that does not read itself, run it, "
        "then deploy the self-reading version.");
  }
}

fs::path ExportWatermark(const query::Context& context, const Build& build,
                         const catalog::Object& target, const fs::path& folder) {
  std::optional<std::string> highest;
  if (target.Exists() && !target.IsView() && !build.full_refresh) {
    const iceberg::TableMetadata table = catalog::LoadMetadata(context.store, target);
    const iceberg::Field* key =
        iceberg::FindField(table.CurrentSchema().fields, build.asset.incremental_key);
    if (key != nullptr && query::CanBeIncrementalKey(key->type))
      highest = query::HighWaterMark(context, table, *key);
  }
  fs::path file = folder / "watermark.parquet";
  query::ExportRows(context,
                    query::BindFiles(context, fmt::format("SELECT {} AS highest",
                                                          highest.value_or("NULL::BIGINT"))),
                    {}, file);
  return file;
}

void GiveSecrets(const query::Context& context, const Asset& asset, python::Task& task) {
  const secrets::Vault vault(context.database, context.key_file);
  for (const std::string& name : asset.secrets) task.secrets[name] = vault.RevealToTask(name);
  context.database.Read(
      [&](db::Transaction& tx) { task.registry.indexes = secrets::ListIndexes(tx); });
  task.registry.reveal = [vault](const std::string& name) { return vault.RevealToBuild(name); };
}

}  // namespace

std::optional<query::BoundQuery> RunPythonAsset(const query::Context& context, const Build& build,
                                                const catalog::Object& target,
                                                int64_t timeout_seconds, const fs::path& folder) {
  const Asset& asset = build.asset;
  CheckOwnTableExists(asset, target);
  std::vector<catalog::InputVersion> versions;
  python::Task task{.asset = asset.name,
                    .path = asset.path,
                    .function = asset.function,
                    .exact_decimals = asset.exact_decimals,
                    .timeout_seconds = timeout_seconds,
                    .output = folder / "output.parquet",
                    .log = build.log};
  for (const auto& [path, hash] : build.manifest.files) task.files.push_back(path);
  task.read = [&](const std::string& path) {
    return build.manifest.files.contains(path)
               ? std::optional(LoadCode(context.store, build.manifest.files.at(path)))
               : std::nullopt;
  };
  task.prepare_inputs = [&](const Cancellation& cancel) {
    auto files = ExportInputs(context.Under(cancel), asset, folder, versions);
    if (asset.materialization == project::Materialization::kIncremental) {
      files[kWatermarkInput] = ExportWatermark(context.Under(cancel), build, target, folder);
    }
    return files;
  };
  GiveSecrets(context, asset, task);
  build.python.Run(task, context.cancel);

  if (fs::is_empty(task.output)) {
    if (asset.materialization == project::Materialization::kIncremental && !build.full_refresh)
      return std::nullopt;
    throw Error(ErrorKind::kFailed,
                "the function returned a frame with no columns, so there is nothing to rebuild the "
                "table from",
                "for no rows, keep the columns: `frame.clear()` or `pl.DataFrame(schema=...)`");
  }
  query::BoundQuery rows = query::BindFiles(context, engine::ScanParquet(task.output));
  rows.ordered = true;
  rows.inputs = versions;
  return rows;
}

}  // namespace lakana::run
