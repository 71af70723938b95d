#include "tasks/build_asset.h"

#include <set>

#include <fmt/format.h>

#include "base/files.h"
#include "base/lookup.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "catalog/tables/salvage.h"
#include "engine/sql/substitution.h"
#include "project/keys/key.h"
#include "project/read/readers.h"
#include "project/types/declared_types.h"
#include "project/types/inference_key.h"
#include "query/file_column.h"
#include "query/files.h"
#include "query/policies.h"
#include "records/code_store.h"
#include "tasks/accumulation.h"
#include "tasks/build_policies.h"
#include "tasks/database_build.h"
#include "tasks/declared_tables.h"
#include "tasks/freshness.h"
#include "tasks/macro_errors.h"
#include "tasks/python_build.h"
#include "tasks/renames.h"
#include "tasks/source_build.h"
#include "tasks/spark_build.h"
#include "write/numeric_retype.h"
#include "write/provenance.h"
#include "write/strategies/history.h"
#include "write/write.h"

namespace lakana::tasks {
namespace {

using project::Asset;

// An asset's table and its last build, as one transaction found them.
struct Target {
  catalog::Object object;
  std::string content_id;
  std::optional<records::BuildRecord> last;
  std::vector<std::string> salvaged;  // Warnings about damaged metadata that was given up.
};

std::vector<std::string> NamesOf(const query::BoundQuery& rows) {
  std::vector<std::string> names;
  names.reserve(rows.columns.size());
  for (const engine::Column& column : rows.columns) names.push_back(column.name);
  return names;
}

void RequireDeclaredColumns(const Asset& asset, const query::BoundQuery& rows) {
  project::RequireResultTypes(asset, rows.columns);
  if (auto error = project::FindUndescribedColumns(asset, NamesOf(rows))) throw std::move(*error);
}

void WarnOfSpareDescriptions(const Asset& asset, const query::BoundQuery& rows,
                             write::StagedWrite& write) {
  const std::vector<std::string> names = NamesOf(rows);
  std::set<std::string> keys;
  for (const std::string& name : names) keys.insert(FoldColumn(name));
  for (const std::string& name : asset.AddedColumns()) keys.insert(name);
  for (const auto& [key, text] : asset.descriptions.columns) {
    if (keys.contains(key)) continue;
    const std::string nearest = Suggest(key, names);
    write.warnings.push_back(
        fmt::format("`columns` describes `{}`, which the result doesn't have{}{}", key,
                    nearest.empty() ? "" : "; ", nearest));
  }
}

// Checks the asset's descriptions against its real columns, and then stages it.
write::StagedWrite StageDescribed(const Asset& asset, const query::BoundQuery& rows,
                                  const std::function<write::StagedWrite()>& stage) {
  RequireDeclaredColumns(asset, rows);
  write::StagedWrite write = stage();
  WarnOfSpareDescriptions(asset, rows, write);
  return write;
}

write::WriteOptions SqlWriteOptions(const Build& build) {
  using enum write::OnSchemaChange;
  const Asset& asset = build.asset;
  const bool full_refresh = build.full_refresh;
  return {.strategy = asset.WriteStrategy(build.terms),
          .rebuild = full_refresh,
          .on_schema_change =
              !asset.KeepsRows() || asset.evolve_schema || full_refresh ? kEvolve : kRefuse,
          .mismatch_hint =
              "restore the table's columns, allow the change with `evolve_schema: true`, "
              "or rebuild it with `lakana run --full-refresh`",
          .partition_by = asset.partition_by,
          .rename_syntax = write::RenameSyntax::kYaml};
}

write::WriteOptions PythonWriteOptions(const Build& build) {
  using enum write::OnSchemaChange;
  const Asset& asset = build.asset;
  const bool full_refresh = build.full_refresh;
  return {
      .strategy = asset.WriteStrategy(build.terms),
      .rebuild = full_refresh,
      .on_schema_change = asset.evolve_schema || full_refresh ? kEvolveKeepingColumns : kRefuse,
      .mismatch_hint =
          "restore the columns and types that the table has, or let it take the new schema: with "
          "`evolve_schema=True`, with `lakana run --full-refresh`, or by `lakana table delete` and "
          "another run",
      .partition_by = asset.partition_by,
      .rename_syntax = write::RenameSyntax::kPython};
}

// Whether the asset, or one upstream of it, may give other values for the same rows in each run.
bool MayVary(const project::Manifest& manifest, const Asset& asset) {
  std::set<const Asset*> seen = {&asset};
  for (std::vector<const Asset*> open = {&asset}; !open.empty();) {
    const Asset& next = *open.back();
    open.pop_back();
    if (!next.volatile_call.empty() || next.IsImpure()) return true;
    for (const std::string& name : next.parents) {
      const Asset* parent = manifest.Find(name);
      if (parent != nullptr && seen.insert(parent).second) open.push_back(parent);
    }
  }
  return false;
}

write::RowMatch ChooseRowMatch(const query::Context& context, const Build& build,
                               const std::vector<catalog::InputVersion>& inputs,
                               const Accumulation& known) {
  // Another principal may have built the stored rows, and seen other values than these masks give.
  if (known.rows_code != CodeOfRows(build.manifest, build.asset) ||
      !catalog::PolicyHashOf(inputs).empty())
    return write::RowMatch::kKeys;
  const auto is_overridden = [&](const std::string& name) {
    return !build.manifest.variables.at(name).declared_literal.empty();
  };
  bool varies = std::ranges::any_of(build.asset.variables, is_overridden) ||
                MayVary(build.manifest, build.asset);
  context.database.Read([&](db::Transaction& tx) {
    varies = varies || IsVolatile(tx, context, build.manifest, build.asset);
  });
  return varies ? write::RowMatch::kSteadyValues : write::RowMatch::kValues;
}

using Search = std::function<write::PassedOver(const write::IncrementalWrite&)>;

// The write is right whatever the search finds, so a search that fails doesn't fail the task.
void WarnOfPassedRows(const query::Context& context, const Build& build,
                      const catalog::Object& target,
                      const std::vector<catalog::InputVersion>& inputs, const Search& search,
                      Accumulation& known, write::StagedWrite& write) {
  if (!write.taken) return;
  try {
    const write::PassedOver passed =
        search({write.change ? write.change->object : target, *write.taken,
                ChooseRowMatch(context, build, inputs, known)});
    if (auto warning = known.NotePassedOver(passed, context.environment, build.asset))
      write.warnings.push_back(std::move(*warning));
  } catch (const Error& error) {
    context.cancel.Check();
    write.warnings.push_back("couldn't look for rows that were passed over: " + error.message);
  }
}

std::string WhyRebuild(const Build& build, const Target& target) {
  if (build.full_refresh || build.rebuild) return "the run asked for it";
  if (!target.object.renames.columns.empty()) return "a column was renamed";
  return target.salvaged.empty() ? "" : "its table was damaged";
}

// A table stays comparable with its basis under another name.
std::string HashOfKeys(Asset asset) {
  asset.name.clear();
  return project::ConfigurationHash(asset);
}

BuiltAsset BuildSql(const query::Context& context, const Build& build, const Target& found,
                    Accumulation& known) {
  const Asset& asset = build.asset;
  const catalog::Object& target = found.object;
  const std::string text = DecodeSource(
      records::LoadCode(context.store, build.manifest.files.at(asset.path)), asset.path);
  const std::string sql = asset.QueryIn(text);
  const engine::Definitions definitions = build.manifest.Definitions(asset.whole_names);
  try {
    write::WriteOptions options = SqlWriteOptions(build);
    const query::Shortcuts shortcuts{
        .narrowing = [&] { return write::ConditionOnNewRows(context, target, options); },
        .columns =
            [&](const query::FieldsByTable& tables) {
              return project::RecallColumns(build.manifest, asset, definitions, tables);
            }};
    const query::TableResolver own_table = EmptyOwnTable(context, build, target);
    if (asset.IsPlainSqlTable() && !own_table) {
      refresh::Result result = refresh::BringUpToDate(
          context,
          {.target = target,
           .content_id = found.content_id,
           .basis =
               refresh::ReadBasis(found.last ? ValueOrEmpty(found.last->facts, kBasisFact) : ""),
           .why_rebuild = WhyRebuild(build, found),
           .mode = asset.refresh,
           .sql = sql,
           .definitions = definitions,
           .shortcuts = shortcuts,
           .configuration = HashOfKeys(asset),
           .find_line =
               [&](size_t at) { return Location::At("", text, asset.SqlOffset() + at).line; },
           .options = options,
           .check_columns = std::bind_front(RequireDeclaredColumns, std::cref(asset))});
      WarnOfSpareDescriptions(asset, result.query, result.write);
      write::NoteRows(context, target, result.query, result.write, write::Tracing::kWhenNeeded);
      return {std::move(result.write), std::move(result.report)};
    }
    const query::BoundQuery rows =
        options.KeepsRows() && !own_table
            ? query::BindKeepingFile(context, target, sql, definitions, shortcuts)
            : query::Bind(context, sql, definitions, shortcuts, engine::FileInStar::kHidden,
                          own_table);
    options.whole_result = [&](const std::string& condition) {
      return query::Rebind(context, sql, definitions, rows, own_table, [&] { return condition; });
    };
    write::StagedWrite write = StageDescribed(asset, rows, [&] {
      return asset.Is<project::View>()
                 ? write::StageView(
                       context, target, rows,
                       engine::ViewSql(sql, definitions, context.engine, context.cancel))
                 : write::StageRows(context, target, rows, options);
    });
    write::NoteRows(context, target, rows, write, write::Tracing::kWhenNeeded);
    if (!asset.Is<project::Incremental>()) return {std::move(write)};
    if (build.terms.period) {
      if (!write.gap || write.rows == 0) return {std::move(write)};
      const write::PassedOver skipped =
          write::SearchGap(context, *write.gap, query::Rebind(context, sql, definitions, rows, {}));
      if (auto warning = known.NotePassedOver(skipped, context.environment, asset))
        write.warnings.push_back(std::move(*warning));
      return {std::move(write)};
    }
    const write::InputSnapshots before =
        std::exchange(known.inputs, write::SnapshotsOf(context, rows.objects));
    const auto rebind = [&](const query::TableResolver& resolver) {
      return query::Rebind(context, sql, definitions, rows, resolver);
    };
    const auto search = [&](const write::IncrementalWrite& incremental) {
      return write::SearchQuery(context, incremental, rows, rebind, before);
    };
    WarnOfPassedRows(context, build, target, rows.inputs, search, known, write);
    return {std::move(write)};
  } catch (Error& error) {
    HintAtMacros(error, context, definitions, asset.path, text, asset.SqlOffset());
    query::LocateError(error, asset.path, text, asset.SqlOffset());
    throw;
  }
}

write::StagedWrite BuildSeed(const query::Context& context, const Build& build,
                             const project::Seed& seed, const catalog::Object& target) {
  const Asset& asset = build.asset;
  const TempDir folder(context.scratch);
  const ingest::DataFile file{records::CodePath(context.store, build.manifest.files.at(asset.path)),
                              asset.path, seed.read_options, seed.options_path};
  std::vector<std::string> notes;
  const query::BoundQuery rows = query::BindDataFile(context, file, folder.path(), notes);
  write::StagedWrite write =
      StageDescribed(asset, rows, [&] { return write::StageRows(context, target, rows, {}); });
  write.warnings.insert(write.warnings.begin(), notes.begin(), notes.end());
  return write;
}

write::StagedWrite BuildPython(const query::Context& context, const Build& build,
                               const catalog::Object& target, int64_t timeout,
                               Accumulation& known) {
  const Asset& asset = build.asset;
  const TempDir folder(context.scratch);
  const PythonResult result = RunPythonAsset(context, build, target, timeout, folder.path());
  const auto& rows = result.rows;
  if (!rows && target.Exists()) return {.rows = 0, .warnings = result.warnings};
  if (!rows) {
    return {
        .rows = 0,
        .warnings = {"the frame has no columns, so there is no table yet for other assets to read; "
                     "to make it empty, return `pl.DataFrame(schema=...)`"}};
  }
  write::WriteOptions options = PythonWriteOptions(build);
  options.rebuild = options.rebuild || result.replaces;
  write::StagedWrite write = StageDescribed(
      asset, *rows, [&] { return write::StageRows(context, target, *rows, options); });
  const auto search = [&](const write::IncrementalWrite& incremental) {
    return write::SearchResult(context, incremental, *rows);
  };
  WarnOfPassedRows(context, build, target, rows->inputs, search, known, write);
  if (write.gap && write.rows != 0) {
    write.warnings.push_back(fmt::format(
        "the period starts above the table's highest `{}`, so later runs skip any rows in between; "
        "{} gets them",
        write.gap->key, RepairCommand(context.environment, asset, write.gap->period)));
  }
  write.warnings.insert(write.warnings.begin(), result.warnings.begin(), result.warnings.end());
  return write;
}

write::StagedWrite BuildSpark(const query::Context& context, const Build& build,
                              const catalog::Object& target, int64_t timeout, Accumulation& known) {
  const Asset& asset = build.asset;
  std::vector<catalog::Object> inputs;
  context.database.Read([&](db::Transaction& tx) {
    for (const project::Input& input : asset.inputs) {
      if (auto object = context.Find(tx, input.name)) inputs.push_back(std::move(*object));
    }
  });
  const write::WriteOptions options =
      asset.Is<project::SqlAsset>() ? SqlWriteOptions(build) : PythonWriteOptions(build);
  write::StagedWrite write =
      BuildOnSpark(context, build, target, timeout, [&](const query::BoundQuery& rows) {
        if (options.KeepsRows() && asset.evolve_schema)
          write::RefuseNumericRetype(context, target, rows);
        return StageDescribed(asset, rows,
                              [&] { return write::StageRows(context, target, rows, options); });
      });
  if (!asset.Is<project::Incremental>()) return write;
  const write::InputSnapshots before =
      std::exchange(known.inputs, write::SnapshotsOf(context, inputs));
  const auto search = [&](const write::IncrementalWrite& incremental) {
    return write::SearchStatistics(context, incremental, inputs, before);
  };
  WarnOfPassedRows(context, build, target, {}, search, known, write);
  return write;
}

void WarnOfTakeover(const query::Context& context, write::StagedWrite& write) {
  const catalog::Object& object = write.change->object;
  if (!object.Exists() || (!write.update.replace && !object.IsView())) return;
  context.database.Read([&](db::Transaction& tx) {
    if (!catalog::WasWrittenByHand(tx, object)) return;
    write.warnings.emplace_back(
        "it replaced what was written outside a run; `lakana table history` lists the older "
        "snapshots");
  });
}

Target FindTarget(const query::Context& context, const AssetRenamer& renamer) {
  Target target;
  context.database.Read([&](db::Transaction& tx) {
    const catalog::Object& object = target.object = renamer.FindTable(tx);
    if (!object.Exists()) return;
    target.content_id = catalog::ContentIdOf(tx, object);
    target.last = records::FindBuild(tx, context.environment, object.PublishedName());
  });
  return target;
}

void LogRenames(const Build& build, const catalog::Object& table) {
  if (table.Exists() && !table.renames.from.empty())
    build.log(fmt::format("takes over {}\n", table.renames.from));
  for (const iceberg::ColumnRename& rename : table.renames.columns)
    build.log(fmt::format("renames the column {} to {}\n", rename.from, rename.to));
}

BuiltAsset BuildByKind(const query::Context& context, const Build& build, const Target& found,
                       Accumulation& known) {
  const Asset& asset = build.asset;
  const catalog::Object& target = found.object;
  RequireExternalInputs(context, build.manifest, asset);
  if (asset.KeepsRows()) {
    const auto name_of_write = [](const auto& each) { return each.kWriteName; };
    query::RefuseUnderPolicy(context, target, std::visit(name_of_write, asset.materialization));
  }
  const int64_t timeout = asset.policy.timeout.value_or(context.settings.DefaultTimeout());
  if (asset.on_spark) return {BuildSpark(context, build, target, timeout, known)};
  // A Python task's time starts only once its environment is ready, so it enforces its own limit.
  const Cancellation timer(&context.cancel, timeout);
  const query::Context timed = context.Under(timer);
  return MatchVariant(
      asset.kind, [&](const project::SqlAsset&) { return BuildSql(timed, build, found, known); },
      [&](const project::PythonAsset&) {
        return BuiltAsset{asset.Is<project::Artifact>()
                              ? RunArtifactAsset(context, build, target, timeout)
                              : BuildPython(context, build, target, timeout, known)};
      },
      [&](const project::Seed& seed) { return BuiltAsset{BuildSeed(timed, build, seed, target)}; },
      [&](const project::Source& source) {
        // A source keeps the columns that its files lack, so `valid_to` would stay, unmaintained.
        if (known.is_history && !asset.Is<project::History>() && !build.full_refresh)
          throw RefusalToEndHistory(context.environment, asset);
        return BuiltAsset{BuildSource(timed, build, source, target)};
      },
      [&](const project::DatabaseSource& source) {
        return BuiltAsset{
            BuildDatabaseSource(timed, build, source, target, SqlWriteOptions(build), known)};
      });
}

}  // namespace

BuiltAsset BuildAsset(const query::Context& context, const Build& build) {
  const Asset& asset = build.asset;
  try {
    const AssetRenamer renamer(context, build.manifest, asset);
    Target found = FindTarget(context, renamer);
    auto& [target, content_id, last, salvaged] = found;
    if (!asset.KeepsRows() || build.full_refresh)
      salvaged = catalog::SalvageMetadata(context.database, context.store, target);
    records::Manifests manifests(context.store);
    if (!build.full_refresh && DiscardsAccumulatedRows(context, asset, target, last, manifests))
      throw RefusalToDiscard(context.environment, asset);
    Accumulation known;
    if (asset.KeepsRows()) known = AccumulationOf(last, build.manifest, asset, manifests);
    renamer.Start(target, last, build.full_refresh);
    query::Context renamed = context;
    if (target.renames.Any()) renamed.staged = catalog::ScopeOf(context.caller);
    BuiltAsset built = BuildByKind(renamed, build, found, known);
    write::StagedWrite& write = built.write;
    renamer.Finish(target, write);
    LogRenames(build, target);
    if (asset.KeepsRows() && write.change) {
      WeighLossUnderPolicies(build.terms, write, known.policies);
      const bool is_dated = iceberg::FindField(write.update.fields, write::kValidTo) != nullptr;
      if (known.is_history && !is_dated && !write.update.replace)
        throw RefusalToEndHistory(context.environment, asset);
      known.is_history = asset.Is<project::History>() || (known.is_history && is_dated);
    }
    if (Accumulates(asset)) {
      if (build.terms.period) known.NoteBackfill(*build.terms.period);
      known.NoteWrite(CodeOfRows(build.manifest, asset), write);
      write.accumulation = WriteAccumulation(known);
    }
    if (!write.change) return built;
    write.warnings.insert(write.warnings.begin(), salvaged.begin(), salvaged.end());
    if (!write.change->object.IsView() && !catalog::PolicyHashOf(write.change->inputs).empty()) {
      write.warnings.push_back(fmt::format(
          "its inputs were read under row filters or masks, so it holds only what `{}` may see",
          context.caller.name));
    }
    NoteBuild(context, asset, target, write);
    write.change->code_hash = build.manifest.files.at(asset.path);
    WarnOfTakeover(context, write);
    std::ranges::move(query::WarnOfBrokenPolicies(context, target, write.update.fields),
                      std::back_inserter(write.warnings));
    return built;
  } catch (access::Denial& denial) {
    if (!denial.location) denial.location = {asset.path, asset.line};
    throw;
  } catch (...) {
    Error error = CurrentError();
    error.offset.reset();
    if (!error.location && error.kind != ErrorKind::kCancelled)
      error.location = {asset.path, asset.line};
    throw std::move(error);
  }
}

}  // namespace lakana::tasks
