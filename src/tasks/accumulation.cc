#include "tasks/accumulation.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/formats/shell_word.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/lookup.h"
#include "base/text.h"
#include "catalog/security/policies.h"
#include "catalog/tables/table_files.h"
#include "engine/sql/fingerprint.h"
#include "project/keys/key.h"
#include "query/context.h"
#include "records/renames.h"

namespace lakana::tasks {
namespace {

constexpr const char* kMissingRows = "missing_rows";
constexpr const char* kOlderCode = "older_code";

// Formats a command for a hint, so that it acts on this environment when it is pasted.
std::string CommandIn(const catalog::Environment& environment, const std::string& words) {
  const bool is_default = FoldName(environment.name) == catalog::kDefaultEnvironment;
  return fmt::format("`lakana {}{}`", words,
                     is_default ? "" : " --env " + ShellWord(environment.name));
}

std::string RebuildCommand(const catalog::Environment& environment, const project::Asset& asset) {
  return CommandIn(environment,
                   fmt::format("run --select {} --full-refresh", ShellWord(asset.name)));
}

// Returns the words that go before a command which the asset would otherwise ignore.
std::string Precondition(const project::Asset& asset) {
  return asset.full_refresh ? "" : "once `full_refresh: false` is removed, ";
}

std::string AcknowledgeCommand(const catalog::Environment& environment,
                               const project::Asset& asset) {
  return CommandIn(environment, "table acknowledge " + ShellWord(asset.name));
}

// A damaged table counts as having rows, since it may yet be repaired.
bool HoldsRows(const query::Context& context, const catalog::Object& table) {
  try {
    return catalog::LoadMetadata(context.store, table).Rows() > 0;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kCorrupt) throw;
    return true;
  }
}

// Whether the table's last write kept rows of an earlier one. Compaction doesn't count as a write.
bool WasAppendedTo(const query::Context& context, const catalog::Object& table) {
  try {
    const iceberg::TableMetadata metadata = catalog::LoadMetadata(context.store, table);
    const iceberg::Snapshot* last = metadata.CurrentSnapshot();
    while (last != nullptr && last->summary.at("operation") == "replace") {
      last = metadata.FindSnapshot(last->parent_id.value_or(0));
      if (last == nullptr) return true;
    }
    return last != nullptr && last->Number("added-records") < metadata.Rows();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kCorrupt) throw;
    return true;
  }
}

bool BuildAccumulated(const query::Context& context, const project::Asset& asset,
                      const catalog::Object& table, const records::BuildRecord& build,
                      records::Manifests& manifests) {
  const std::string& name = table.PublishedName();
  if (build.facts.contains(kAccumulationFact) || build.facts.contains("input:" + FoldName(name)))
    return true;
  if (ValueOrEmpty(build.facts, "configuration") == project::ConfigurationHash(asset)) return false;
  const project::Manifest* manifest = manifests.Find(build.manifest_hash);
  if (manifest == nullptr) return false;
  // The manifest lacks the name of a table that was renamed by hand.
  const project::Asset* earlier = manifest->Find(name);
  return earlier != nullptr ? Accumulates(*earlier) : WasAppendedTo(context, table);
}

std::optional<Period> CoverBoth(Period period, const std::optional<Period>& other) {
  if (!other) return std::nullopt;
  period.from.value = std::min(period.from.value, other->from.value);
  period.to.value = std::max(period.to.value, other->to.value);
  return period;
}

TableNotice MissingRowsNotice(const catalog::Environment& environment, const project::Asset& asset,
                              const MissingRows& missing, bool may_count, bool sees_keys) {
  TableNotice notice{
      asset.name, kMissingRows,
      "it may be incomplete: its inputs have new or changed rows that runs passed over",
      fmt::format("{} gets them; {} accepts the table as it is",
                  RepairCommand(environment, asset, sees_keys ? missing.period : std::nullopt),
                  AcknowledgeCommand(environment, asset))};
  if (sees_keys && missing.period && asset.IsBackfilled()) {
    notice.from = missing.period->from.Text();
    notice.to = missing.period->to.Text();
  }
  if (missing.at_least == 0) return notice;
  if (may_count) notice.rows = missing.at_least;
  notice.message = fmt::format("it lacks {} that runs passed over",
                               may_count ? "at least " + Count(missing.at_least, "row") : "rows");
  return notice;
}

}  // namespace

std::optional<std::string> Accumulation::NotePassedOver(const write::PassedOver& passed,
                                                        const catalog::Environment& environment,
                                                        const project::Asset& asset) {
  using enum write::PassedOver::Extent;
  if (passed.rows == 0) {
    if (passed.extent == kWholeTable) missing.reset();
    return std::nullopt;
  }
  if (missing && missing->is_acknowledged && passed.extent != kNewRows &&
      missing->fingerprint == passed.fingerprint)
    return std::nullopt;
  int64_t at_least = missing && !missing->is_acknowledged ? missing->at_least : 0;
  switch (passed.extent) {
    case kWholeTable:
      at_least = passed.rows;
      break;
    case kResult:
      at_least = std::max(at_least, passed.rows);
      break;
    case kNewRows:
      at_least += passed.rows;
      break;
    case kOnlyEvidence:
      break;
  }
  std::optional<Period> period = passed.period;
  if (period && missing && !missing->is_acknowledged && passed.extent != kWholeTable)
    period = CoverBoth(*period, missing->period);
  missing = MissingRows{at_least, passed.fingerprint, false, period};
  const auto& keys = std::get<project::Incremental>(asset.materialization);
  const std::string what =
      passed.extent == kOnlyEvidence
          ? "the table may be incomplete: its inputs have new or changed rows"
          : fmt::format("passed over {} that the table lacks: late, tied or corrected rows",
                        Count(passed.rows, "row"));
  return fmt::format(
      "{} whose `{}` is {}, or NULL; {} gets them, and {} takes more of them in future", what,
      keys.incremental_key,
      !keys.lookback.empty()    ? "more than `lookback` below the table's highest"
      : keys.unique_key.empty() ? "not above the table's highest"
                                : "below the table's highest",
      RepairCommand(environment, asset, period),
      keys.lookback.empty() ? "`lookback`" : "a longer `lookback`");
}

void Accumulation::NoteBackfill(const Period& period) {
  if (!missing || !missing->period) return;
  Period& open = *missing->period;
  if (period.from.value <= open.from.value && period.to.value >= open.to.value) {
    missing.reset();
    return;
  }
  if (period.from.value >= open.to.value || period.to.value <= open.from.value) return;
  missing->at_least = 0;
  if (period.from.value <= open.from.value) open.from.value = period.to.value;
  if (period.to.value >= open.to.value) open.to.value = period.from.value;
}

void Accumulation::NoteWrite(const std::string& code, const write::StagedWrite& write) {
  if (write.update.replace) missing.reset();
  if (write.update.replace || write.leaves_no_other_rows) {
    rows_code = code;
    acknowledged_code.clear();
  } else if (write.rows.value_or(0) > 0 && rows_code != code) {
    rows_code.clear();
  }
  last_code = code;
}

std::string WriteAccumulation(const Accumulation& accumulation) {
  Json json = {{"rows_code", accumulation.rows_code},
               {"last_code", accumulation.last_code},
               {"acknowledged_code", accumulation.acknowledged_code}};
  json["inputs"] = accumulation.inputs;
  json["policies"] = accumulation.policies;
  json["is_history"] = accumulation.is_history;
  if (const auto& missing = accumulation.missing) {
    json["missing"] = {{"at_least", missing->at_least},
                       {"fingerprint", missing->fingerprint},
                       {"is_acknowledged", missing->is_acknowledged}};
    if (const auto& period = missing->period)
      json["missing"]["period"] = Json::array({period->from.Text(), period->to.Text()});
  }
  return DumpJson(json);
}

std::optional<Accumulation> ReadAccumulation(const records::Facts& facts) {
  if (!facts.contains(kAccumulationFact)) return std::nullopt;
  const Json json = ParseJson(facts.at(kAccumulationFact), "a build's record");
  Accumulation accumulation{json.at("rows_code"), json.at("last_code"),
                            json.at("acknowledged_code")};
  json.at("inputs").get_to(accumulation.inputs);
  json.at("policies").get_to(accumulation.policies);
  json.at("is_history").get_to(accumulation.is_history);
  if (const auto missing = json.find("missing"); missing != json.end()) {
    accumulation.missing = MissingRows{missing->at("at_least"), missing->at("fingerprint"),
                                       missing->at("is_acknowledged")};
    if (const auto ends = missing->find("period"); ends != missing->end())
      accumulation.missing->period = Backfill{ends->at(0), ends->at(1)}.Whole();
  }
  return accumulation;
}

bool Accumulates(const project::Asset& asset) {
  return asset.KeepsRows() || std::ranges::any_of(asset.inputs, [&](const project::Input& input) {
           return FoldName(input.name) == FoldName(asset.name);
         });
}

std::string CodeOfRows(const project::Manifest& manifest, const project::Asset& asset) {
  Json parts = Json::array({asset.code_hash});
  if (const auto* source = asset.As<project::Source>()) {
    parts.push_back(source->read_options.choices);
    for (const auto& [name, type] : source->read_options.columns)
      parts.push_back(Json::array({name, type}));
  } else if (const auto* database = asset.As<project::DatabaseSource>()) {
    parts.push_back(Json::array({database->table, database->query}));
    for (const auto& [name, type] : database->columns) parts.push_back(Json::array({name, type}));
  } else if (asset.code_hash.empty()) {
    parts.push_back(manifest.files.at(asset.path));
  }
  for (const std::string& name : asset.variables) {
    const project::Variable& variable = manifest.variables.at(name);
    parts.push_back(variable.declared_literal.empty() ? variable.Literal()
                                                      : variable.declared_literal);
  }
  for (const std::string& name : asset.macros) {
    const engine::Macro& macro = manifest.macros.at(name);
    parts.push_back(
        engine::FingerprintOf(macro.text.substr(macro.begin, macro.end - macro.begin)).hash);
  }
  return Sha256(DumpJson(parts));
}

Accumulation AccumulationOf(const std::optional<records::BuildRecord>& build,
                            const project::Manifest& manifest, const project::Asset& asset,
                            records::Manifests& manifests) {
  if (auto stored = build ? ReadAccumulation(build->facts) : std::nullopt) return *stored;
  const project::Manifest* then = build ? manifests.Find(build->manifest_hash) : nullptr;
  const project::Asset* earlier = then != nullptr ? then->Find(asset.name) : nullptr;
  const std::string code =
      earlier != nullptr ? CodeOfRows(*then, *earlier) : CodeOfRows(manifest, asset);
  return {code, code};
}

bool DiscardsAccumulatedRows(const query::Context& context, const project::Asset& asset,
                             const catalog::Object& table,
                             const std::optional<records::BuildRecord>& build,
                             records::Manifests& manifests) {
  if (!table.Exists() || table.kind != catalog::ObjectKind::kTable || Accumulates(asset))
    return false;
  if (!build) return WasAppendedTo(context, table);
  return BuildAccumulated(context, asset, table, *build, manifests) && HoldsRows(context, table);
}

std::string RepairCommand(const catalog::Environment& environment, const project::Asset& asset,
                          const std::optional<Period>& period) {
  if (!period || !asset.IsBackfilled())
    return Precondition(asset) + RebuildCommand(environment, asset);
  return CommandIn(environment,
                   fmt::format("run --select {} {}", ShellWord(asset.name), period->Options()));
}

Error RefusalToDiscard(const catalog::Environment& environment, const project::Asset& asset) {
  return {ErrorKind::kInvalid, Location{asset.path, asset.line},
          fmt::format("`{}` has accumulated its rows over several writes, and as a {} this asset "
                      "would discard them",
                      asset.name, asset.MaterializationName()),
          fmt::format("to keep them, let it append or merge; to discard them, {}run {}",
                      asset.full_refresh ? "" : "remove `full_refresh: false` and ",
                      RebuildCommand(environment, asset))};
}

Error RefusalToEndHistory(const catalog::Environment& environment, const project::Asset& asset) {
  return {ErrorKind::kInvalid, Location{asset.path, asset.line},
          fmt::format("`{}` is a history, and without its `valid_from` and `valid_to` the past "
                      "versions would pass for current rows",
                      asset.name),
          fmt::format("restore `materialize: history`; or to discard the versions, {}run {}",
                      Precondition(asset), RebuildCommand(environment, asset))};
}

std::vector<TableNotice> FindTableNotices(const query::Context& context,
                                          const project::Manifest& manifest) {
  struct Known {
    const project::Asset* asset;
    catalog::Object table;
    std::optional<records::BuildRecord> build;
    bool may_count = false;
    bool sees_keys = false;
  };
  std::vector<Known> tables;
  context.database.Read([&](db::Transaction& tx) {
    const records::RenameFinder renames(tx, context.environment, manifest);
    std::map<std::string, const project::Asset*> takers;  // By the id of the table that each takes.
    for (const project::Asset& asset : manifest.assets) {
      if (const auto former = renames.FormerTable(asset)) takers[former->id] = &asset;
    }
    for (const catalog::Object& table : catalog::ListObjects(tx, context.environment)) {
      const project::Asset* asset =
          takers.contains(table.id) ? takers.at(table.id) : manifest.Find(table.name);
      if (asset == nullptr || !asset->problems.empty() || table.kind != catalog::ObjectKind::kTable)
        continue;
      tables.push_back({asset, table, records::FindBuild(tx, context.environment, table.name)});
      tables.back().may_count =
          asset->KeepsRows() &&
          context.Guard(tx).MayOnObject(access::Right::kReadTable, table.name) &&
          !catalog::PoliciesFor(tx, context.caller, table).HidesRows();
      tables.back().sees_keys =
          tables.back().may_count && !catalog::PoliciesFor(tx, context.caller, table).Any();
    }
  });
  std::vector<TableNotice> notices;
  records::Manifests manifests(context.store);
  for (const auto& [asset, table, build, may_count, sees_keys] : tables) {
    if (DiscardsAccumulatedRows(context, *asset, table, build, manifests)) {
      notices.push_back({asset->name, "discards_rows",
                         "a run will refuse it, since it would discard accumulated rows",
                         RefusalToDiscard(context.environment, *asset).hint});
    }
    // A history is meant to keep the versions that older code built.
    if (!asset->KeepsRows() || asset->Is<project::History>()) continue;
    const Accumulation known = AccumulationOf(build, manifest, *asset, manifests);
    if (known.missing && !known.missing->is_acknowledged)
      notices.push_back(
          MissingRowsNotice(context.environment, *asset, *known.missing, may_count, sees_keys));
    if (known.HasOlderRows(CodeOfRows(manifest, *asset)) && HoldsRows(context, table)) {
      notices.push_back({asset->name, kOlderCode, "it has rows that were built by older code",
                         fmt::format("{}{} rebuilds it; after a run, {} accepts the table as it is",
                                     Precondition(*asset),
                                     CommandIn(context.environment, "run --stale --full-refresh"),
                                     AcknowledgeCommand(context.environment, *asset))});
    }
  }
  return notices;
}

std::vector<std::string> Acknowledge(db::Transaction& tx, const catalog::Environment& environment,
                                     const std::string& asset) {
  std::optional<records::BuildRecord> build = records::FindBuild(tx, environment, asset);
  std::optional<Accumulation> known = build ? ReadAccumulation(build->facts) : std::nullopt;
  std::vector<std::string> kinds;
  if (!known) return kinds;
  if (known->missing && !std::exchange(known->missing->is_acknowledged, true))
    kinds.emplace_back(kMissingRows);
  if (known->HasOlderRows(known->last_code)) {
    known->acknowledged_code = known->last_code;
    kinds.emplace_back(kOlderCode);
  }
  build->facts[kAccumulationFact] = WriteAccumulation(*known);
  records::UpdateBuild(tx, environment, asset, *build);
  return kinds;
}

}  // namespace lakana::tasks
