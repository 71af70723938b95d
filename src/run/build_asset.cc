#include "run/build_asset.h"

#include <set>

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "engine/scan.h"
#include "project/readers.h"
#include "query/files.h"
#include "query/results.h"
#include "run/code_store.h"

namespace lakana::run {
namespace {

using project::Asset;
using project::Materialization;

std::string ReadProjectFile(const query::Context& context, const Build& build,
                            const std::string& path) {
  return LoadCode(context.store, build.manifest.files.at(path));
}

// Checks the asset's descriptions against its real columns, and then stages it.
query::StagedWrite StageDescribed(const Asset& asset, const query::BoundQuery& rows,
                                  const std::function<query::StagedWrite()>& stage) {
  std::vector<std::string> names;
  std::set<std::string> keys;
  for (const engine::Column& column : rows.columns)
    keys.insert(FoldColumn(names.emplace_back(column.name)));
  if (auto error = project::FindUndescribedColumns(asset, names)) throw std::move(*error);
  query::StagedWrite write = stage();
  for (const auto& [key, text] : asset.texts.columns) {
    if (keys.contains(key)) continue;
    const std::string nearest = Suggest(key, names);
    write.warnings.push_back(
        fmt::format("`columns` describes `{}`, which the result doesn't have{}{}", key,
                    nearest.empty() ? "" : "; ", nearest));
  }
  return write;
}

query::WriteOptions SqlWriteOptions(const Asset& asset, bool full_refresh) {
  if (asset.materialization != Materialization::kIncremental) return {.evolve_schema = true};
  return {.append = !full_refresh,
          .incremental_key = asset.incremental_key,
          .evolve_schema = asset.evolve_schema || full_refresh,
          .mismatch_hint =
              "restore the table's columns, allow the change with `evolve_schema: true`, "
              "or rebuild it with `lakana run --full-refresh`"};
}

query::StagedWrite BuildSql(const query::Context& context, const Build& build,
                            const catalog::Object& target) {
  const Asset& asset = build.asset;
  const std::string text = DecodeSource(ReadProjectFile(context, build, asset.path), asset.path);
  const std::string sql = text.substr(asset.sql_offset);
  try {
    const query::BoundQuery rows = query::Bind(context, sql);
    return StageDescribed(asset, rows, [&] {
      return asset.materialization == Materialization::kView
                 ? query::StageView(target, rows, std::string(Trim(sql)))
                 : query::StageRows(context, target, rows,
                                    SqlWriteOptions(asset, build.full_refresh));
    });
  } catch (Error& error) {
    query::LocateError(error, asset.path, text, asset.sql_offset);
    throw;
  }
}

query::StagedWrite BuildSeed(const query::Context& context, const Build& build,
                             const catalog::Object& target) {
  const Asset& asset = build.asset;
  const TempDir folder(context.scratch);
  const ingest::DataFile file{context.store.LocalPath(CodeKey(build.manifest.files.at(asset.path))),
                              asset.path, asset.read_options, asset.options_path};
  std::vector<std::string> notes;
  const query::BoundQuery rows = query::BindDataFile(context, file, folder.path(), notes);
  query::StagedWrite write = StageDescribed(asset, rows, [&] {
    return query::StageRows(context, target, rows, {.evolve_schema = true});
  });
  write.warnings.insert(write.warnings.begin(), notes.begin(), notes.end());
  return write;
}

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

query::StagedWrite BuildPython(const query::Context& context, const Build& build,
                               const catalog::Object& target, int64_t timeout) {
  const Asset& asset = build.asset;
  CheckOwnTableExists(asset, target);
  const TempDir folder(context.scratch);
  std::vector<catalog::InputVersion> versions;
  python::Task task{.asset = asset.name,
                    .path = asset.path,
                    .function = asset.function,
                    .exact_decimals = asset.exact_decimals,
                    .timeout_seconds = timeout,
                    .output = folder.path() / "output.parquet",
                    .log = build.log};
  for (const auto& [path, hash] : build.manifest.files) task.files.push_back(path);
  task.read = [&](const std::string& path) {
    return build.manifest.files.contains(path)
               ? std::optional(ReadProjectFile(context, build, path))
               : std::nullopt;
  };
  task.prepare_inputs = [&](const Cancellation& cancel) {
    return ExportInputs(context.Under(cancel), asset, folder.path(), versions);
  };
  build.python.Run(task, context.cancel);

  query::BoundQuery rows = query::BindFiles(context, engine::ScanParquet(task.output));
  rows.ordered = true;
  rows.inputs = versions;
  const query::WriteOptions options{
      .evolve_schema = build.full_refresh,
      .mismatch_hint =
          "restore the columns and types that the table has, or let it take the new schema: "
          "`lakana run --full-refresh`, or `lakana table delete` and run again"};
  return StageDescribed(asset, rows,
                        [&] { return query::StageRows(context, target, rows, options); });
}

query::StagedWrite BuildByKind(const query::Context& context, const Build& build) {
  const Asset& asset = build.asset;
  catalog::Object target;
  context.database.Read([&](db::Transaction& tx) {
    target = catalog::FindOrNewObject(tx, context.environment, asset.name);
  });
  target.name = asset.name;
  const int64_t timeout = asset.policy.timeout.value_or(context.settings.max_timeout);
  if (asset.kind == project::AssetKind::kPython)
    return BuildPython(context, build, target, timeout);
  const Cancellation timed(&context.cancel, timeout);
  return asset.kind == project::AssetKind::kSeed ? BuildSeed(context.Under(timed), build, target)
                                                 : BuildSql(context.Under(timed), build, target);
}

}  // namespace

query::StagedWrite BuildAsset(const query::Context& context, const Build& build) {
  const Asset& asset = build.asset;
  try {
    query::StagedWrite write = BuildByKind(context, build);
    if (write.change) write.change->code_hash = build.manifest.files.at(asset.path);
    return write;
  } catch (...) {
    Error error = CurrentError();
    error.offset.reset();
    if (!error.location && error.kind != ErrorKind::kCancelled)
      error.location = {asset.path, asset.line};
    throw std::move(error);
  }
}

}  // namespace lakana::run
