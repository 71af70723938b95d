#include "tasks/renames.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/formats/shell_word.h"
#include "base/ids.h"
#include "base/lookup.h"
#include "base/text.h"
#include "catalog/former_names.h"
#include "catalog/rename.h"
#include "catalog/security/renamed_policies.h"
#include "catalog/tables/table_files.h"
#include "records/last_build.h"
#include "records/producers.h"
#include "records/renames.h"
#include "records/table_uses.h"
#include "write/renames.h"

namespace lakana::tasks {
namespace {

// Returns the tables that once had the name, and that no deployment builds now.
std::vector<catalog::Object> FindUnbuiltSuccessors(db::Transaction& tx,
                                                   const catalog::Environment& environment,
                                                   const std::string& name) {
  std::vector<catalog::Object> tables;
  for (const db::Row& row : tx.Query("SELECT table_key FROM former_names WHERE environment_id = ? "
                                     "AND column_key = '' AND former_key = ? ORDER BY 1",
                                     {environment.id, FoldName(name)})) {
    auto table = catalog::FindObject(tx, environment, row[0].Text());
    if (!table || !records::ProducerOf(tx, environment, table->name).empty()) continue;
    // A table that was renamed by hand was last built under another name, if at all.
    const auto build = records::FindLastBuild(tx, *table);
    if (build && FoldName(build->asset) == FoldName(table->name))
      tables.push_back(std::move(*table));
  }
  return tables;
}

// Returns the renames that give columns back the names that they had before a rolled-back deploy.
std::vector<iceberg::ColumnRename> FindUndoneColumns(const std::vector<iceberg::Field>& fields,
                                                     const iceberg::RenamedColumns& later,
                                                     const project::Asset& asset,
                                                     const records::Facts& facts) {
  std::vector<iceberg::ColumnRename> renames;
  for (const auto& entry : later) {
    const iceberg::Field* field = iceberg::FindField(fields, entry.first);
    if (field == nullptr || !facts.contains(records::RenamedColumnFact(entry))) continue;
    // The later deploy may list several former names for the column. If the rolled-back asset has
    // itself renamed a column to one of them, that is the name it uses. Otherwise it uses the
    // oldest, which is listed last.
    const auto declared = std::ranges::find_if(
        entry.second, [&](const auto& name) { return asset.renamed_columns.contains(name); });
    renames.push_back(
        {field->id, field->name, declared != entry.second.end() ? *declared : entry.second.back()});
  }
  const std::vector<iceberg::Field> renamed = iceberg::WithRenames(fields, renames);
  const auto is_taken = [&](const iceberg::ColumnRename& rename) {
    return std::ranges::count(renamed, FoldColumn(rename.to),
                              [](const iceberg::Field& f) { return FoldColumn(f.name); }) > 1;
  };
  if (std::ranges::any_of(renames, is_taken)) renames.clear();
  return renames;
}

// A `renamed_from` that finds no table is usual in a new environment. Beside the table of a removed
// asset, it may be misspelt.
void WarnOfMissedRename(const query::Context& context, write::StagedWrite& write) {
  const std::set<std::string> removed = records::FindTablesOfRemovedAssets(context);
  context.database.Read([&](db::Transaction& tx) {
    const access::Caller principal{context.caller.id, context.caller.name};
    const catalog::Guard guard(tx, principal, context.environment);
    for (const std::string& key : removed) {
      const auto table = catalog::FindObject(tx, context.environment, key);
      if (!table || !guard.SeesObject(table->name)) continue;
      write.warnings.push_back(fmt::format(
          "`renamed_from` names no table, so this is a new one; if the asset was `{}`, which "
          "nothing builds now, name that, delete the new table, and run again",
          table->name));
      return;
    }
  });
}

}  // namespace

AssetRenamer::AssetRenamer(const query::Context& context, const project::Manifest& manifest,
                           const project::Asset& asset)
    : context_(context), manifest_(manifest), asset_(asset) {
  const std::vector<db::Row> deploys = context.database.Read([&](db::Transaction& tx) {
    return tx.Query(
        "SELECT d.project_id, l.manifest_hash FROM runs r JOIN deploys d ON d.id = r.deploy_id "
        "LEFT JOIN deploys l ON l.environment_id = d.environment_id "
        "AND l.project_id = d.project_id AND l.number > d.number AND l.purged_at IS NULL "
        // Later manifests are read only for an asset that was renamed, or had a column renamed.
        "AND EXISTS (SELECT 1 FROM former_names f WHERE f.environment_id = d.environment_id "
        "AND ? IN (f.table_key, f.former_key)) WHERE r.id = ? ORDER BY l.number",
        {FoldName(asset.name), context.caller.task->run_id});
  });
  records::Manifests manifests(context.store);
  std::vector<std::string> names = {FoldName(asset.name)};
  const auto is_its_name = [&](const std::string& name) {
    return std::ranges::count(names, FoldName(name)) > 0;
  };
  for (const db::Row& row : deploys) {
    project_id_ = row[0].Text();
    const project::Manifest* later = row[1].IsNull() ? nullptr : manifests.Find(row[1].Text());
    if (later == nullptr) continue;
    for (const project::Asset& other : later->assets) {
      if (!is_its_name(other.name) && std::ranges::any_of(other.renamed_from, is_its_name)) {
        names.push_back(FoldName(other.name));
        later_names_.push_back(other.name);
      }
      if (!is_its_name(other.name)) continue;
      for (const auto& [name, former_names] : other.renamed_columns) {
        if (ValueOrEmpty(asset.renamed_columns, name) != former_names)
          later_columns_[name] = former_names;
      }
    }
  }
}

// Returns the name that the asset takes over. It may have no table, but policies that wait for one.
std::string AssetRenamer::FindFormerName(db::Transaction& tx) const {
  const catalog::Environment& environment = context_.environment;
  const records::RenameFinder renames(tx, environment, manifest_, context_.staged.run_id);
  if (const project::Asset* successor = renames.Successor(asset_)) {
    throw Error(
        ErrorKind::kConflict,
        fmt::format("`{}` has yet to take over the table `{}`", successor->name, asset_.name),
        fmt::format("first run `lakana run --select {}`", ShellWord(successor->name)));
  }
  // The name is checked before it is looked up, so that a deploy can't probe for tables.
  const access::Caller principal{context_.caller.id, context_.caller.name};
  const std::vector<std::string> open = renames.OpenNames(asset_);
  for (const std::string& name : open) {
    catalog::Guard(tx, principal, environment).RequireOnObject(access::Right::kReadTable, name);
    const auto former = renames.Table(name);
    if (!former) continue;
    renames.RefuseConflict(asset_, *former, project_id_);
    return former->name;
  }
  if (const auto own = renames.Table(asset_.name)) {
    // The deploy that renamed the table may have put a view or another table in its place.
    if (!later_names_.empty() || (own->IsView() && !asset_.Is<project::View>()))
      RefuseAbandonedSuccessor(tx, fmt::format("delete the present `{}`, and ", own->name));
    return "";
  }
  const auto has_policies = [&](const std::string& name) {
    return !catalog::PoliciesOn(tx, {.name = name, .environment_id = environment.id}).empty();
  };
  for (const std::string& name : later_names_) {
    const auto table = renames.Table(name);
    if (records::ProducerOf(tx, environment, name).empty() &&
        catalog::HadName(tx, environment, name, asset_.name) &&
        (table ? table->IsArtifact() == asset_.Is<project::Artifact>() : has_policies(name))) {
      return name;
    }
  }
  for (const std::string& name : asset_.renamed_from) {
    // Once another asset has been built under that name, the policies are that asset's.
    const bool is_free = records::ProducerOf(tx, environment, name).empty() ||
                         (manifest_.Find(name) != nullptr && std::ranges::count(open, name) > 0);
    if (is_free && !renames.Table(name) && has_policies(name)) return name;
  }
  RefuseAbandonedSuccessor(tx, "");
  return "";
}

// Going back to the code from before a rename would start a new table, without rows or policies.
void AssetRenamer::RefuseAbandonedSuccessor(db::Transaction& tx,
                                            const std::string& first_step) const {
  for (const catalog::Object& table :
       FindUnbuiltSuccessors(tx, context_.environment, asset_.name)) {
    if (!asset_.KeepsRows() && catalog::PoliciesOn(tx, table).empty()) continue;
    throw Error(
        ErrorKind::kConflict,
        fmt::format("`{}` was renamed to `{}`, which no asset builds now", asset_.name, table.name),
        fmt::format("to go on with its rows and policies, {0}{1}; to do without them, delete `{2}`",
                    first_step,
                    later_names_.empty()
                        ? fmt::format("give this asset `renamed_from: {}`", table.name)
                        : "run again",
                    table.name));
  }
}

catalog::Object AssetRenamer::FindTable(db::Transaction& tx) const {
  const catalog::Environment& environment = context_.environment;
  context_.Guard(tx).RequireToWrite(asset_.name);
  const std::string from = FindFormerName(tx);
  if (!from.empty()) catalog::RequireToRename(tx, context_.caller, environment, from, asset_.name);
  const auto kind =
      asset_.Is<project::Artifact>() ? catalog::ObjectKind::kArtifact : catalog::ObjectKind::kTable;
  catalog::Object table =
      catalog::FindOrNewObject(tx, environment, from.empty() ? asset_.name : from, kind);
  if (table.Exists() && !records::RenameFinder(tx, environment, manifest_, context_.staged.run_id)
                             .Table(table.name)) {
    // An atomic run has given this table to another asset.
    table = {.id = NewId(),
             .kind = kind,
             .next_collection = table.next_collection,
             .environment_id = environment.id};
  }
  if (!from.empty() && manifest_.Find(from) != nullptr && !catalog::PoliciesOn(tx, table).empty()) {
    catalog::RequireToReuseName(
        tx, context_.caller, environment, from,
        "the table has row filters or masks, which the new asset of that name would lack");
  }
  table.name = asset_.name;
  table.renames.from = from;
  return table;
}

void AssetRenamer::Start(catalog::Object& table, const std::optional<records::BuildRecord>& last,
                         bool full_refresh) const {
  if (table.Exists() && table.kind == catalog::ObjectKind::kTable &&
      (!asset_.renamed_columns.empty() || !later_columns_.empty())) {
    const std::vector<iceberg::Field> fields = catalog::LoadColumns(context_.store, table).fields;
    std::vector<iceberg::ColumnRename> renames;
    if (last) renames = FindUndoneColumns(fields, later_columns_, asset_, last->facts);
    if (renames.empty()) renames = records::FindColumnRenames(asset_, fields, last, full_refresh);
    table = write::StageColumnRenames(context_, std::move(table), std::move(renames));
  }
  if (!table.Exists() || !table.renames.Any()) return;
  context_.database.Write(
      [&](db::Transaction& tx) {
        context_.Guard(tx).RequireToWrite(asset_.name);
        catalog::StageStart(tx, catalog::ScopeOf(context_.caller), table);
      },
      db::Durability::kRelaxed);
}

void AssetRenamer::CheckColumns(const catalog::Object& table,
                                const std::vector<iceberg::Field>& fields) const {
  for (const iceberg::ColumnRename& rename : table.renames.columns) {
    if (iceberg::FindField(fields, rename.to) == nullptr) {
      throw Error(ErrorKind::kQuery,
                  fmt::format("the column `{}` is renamed to `{}`, which the result doesn't have",
                              rename.from, rename.to),
                  "rename the column in the result too, or remove its entry of `renamed_columns`");
    }
    if (iceberg::FindField(fields, rename.from) == nullptr) continue;
    context_.database.Read([&](db::Transaction& tx) {
      const auto concerns_it = [&](const catalog::Policy& policy) {
        return catalog::ConcernsColumn(policy, rename.id);
      };
      if (std::ranges::none_of(catalog::PoliciesOn(tx, table), concerns_it)) return;
      catalog::RequireToReuseName(
          tx, context_.caller, context_.environment, table.PublishedName(),
          fmt::format("a row filter or a mask follows `{}` to its new name, and wouldn't hold for "
                      "the column that takes the old one",
                      rename.from));
    });
  }
}

void AssetRenamer::Finish(const catalog::Object& table, write::StagedWrite& write) const {
  const catalog::Renames& renames = table.renames;
  if (!write.change && table.Exists() && renames.Any()) {
    iceberg::TableMetadata metadata = catalog::LoadMetadata(context_.store, table);
    write.update.fields = metadata.CurrentSchema().fields;
    write.change = {.object = catalog::StageTable(context_.store, table, std::move(metadata),
                                                  {write.update.fields})};
  }
  if (!table.Exists() && renames.from.empty() && !asset_.renamed_from.empty())
    WarnOfMissedRename(context_, write);
  if (asset_.renamed_columns.empty() && !renames.Any()) return;
  const catalog::Object& result = write.change ? write.change->object : table;
  if (result.kind == catalog::ObjectKind::kTable) {
    const std::vector<iceberg::Field> fields = catalog::LoadColumns(context_.store, result).fields;
    CheckColumns(table, fields);
    for (const auto& entry : asset_.renamed_columns) {
      const iceberg::Field* field = iceberg::FindField(fields, entry.first);
      write.facts[records::RenamedColumnFact(entry)] =
          std::to_string(field != nullptr ? field->id : 0);
    }
  }
  if (!table.Exists() || renames.from.empty() || manifest_.Find(renames.from) != nullptr) return;
  context_.database.Read([&](db::Transaction& tx) {
    const access::Caller principal{context_.caller.id, context_.caller.name};
    for (const catalog::Object& view : catalog::ListObjects(tx, context_.environment)) {
      if (std::ranges::count(view.view_inputs, FoldName(renames.from), FoldName) == 0 ||
          records::FindLastBuild(tx, view) ||
          !catalog::Guard(tx, principal, context_.environment).SeesObject(view.name)) {
        continue;
      }
      write.warnings.push_back(
          fmt::format("the view `{}` still reads `{}`, so make it again", view.name, renames.from));
    }
  });
}

std::string NameOfPresentTable(db::Transaction& tx, const catalog::Environment& environment,
                               const project::Manifest& manifest, const project::Asset& asset) {
  const records::RenameFinder renames(tx, environment, manifest);
  if (const auto former = renames.FormerTable(asset)) return former->name;
  if (renames.Table(asset.name)) return asset.name;
  const std::vector<catalog::Object> later = FindUnbuiltSuccessors(tx, environment, asset.name);
  return later.empty() ? asset.name : later.front().name;
}

void PublishWithRenames(db::Transaction& tx, const catalog::Environment& environment,
                        const std::vector<catalog::StagedChange>& changes,
                        const std::function<void(const catalog::StagedChange&)>& publish) {
  std::map<std::string, const catalog::StagedChange*> takers;  // By the name that each frees.
  for (const catalog::StagedChange& staged : changes) {
    const std::string& from = staged.change.object.renames.from;
    if (!from.empty()) takers[FoldName(from)] = &staged;
  }
  const auto waits_for = [&](const catalog::StagedChange& staged) {
    size_t others = 0;
    for (auto taker = takers.find(FoldName(staged.change.object.name));
         taker != takers.end() && others < takers.size(); ++others) {
      taker = takers.find(FoldName(taker->second->change.object.name));
    }
    return others;
  };
  std::multimap<size_t, const catalog::StagedChange*> ordered;
  for (const catalog::StagedChange& staged : changes) ordered.emplace(waits_for(staged), &staged);
  for (const auto& [place, staged] : ordered) publish(*staged);
  for (const auto& [name, taker] : takers) records::ForgetFormerName(tx, environment, name);
}

}  // namespace lakana::tasks
