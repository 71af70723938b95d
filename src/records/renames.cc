#include "records/renames.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/lookup.h"
#include "base/text.h"
#include "catalog/former_names.h"
#include "catalog/rename.h"
#include "catalog/security/renamed_policies.h"
#include "records/producers.h"

namespace lakana::records {
namespace {

using project::Asset;

void ForgetSettledRenames(db::Transaction& tx, const catalog::Environment& environment,
                          const std::string& name) {
  tx.Execute("DELETE FROM settled_renames WHERE environment_id = ? AND name_key = ?",
             {environment.id, FoldName(name)});
}

}  // namespace

RenameFinder::RenameFinder(db::Transaction& tx, const catalog::Environment& environment,
                           const project::Manifest& manifest, std::string run_id)
    : tx_(tx), environment_(environment), staged_{std::move(run_id)} {
  for (const Asset& asset : manifest.assets) {
    for (const std::string& name : asset.renamed_from) claimants_.emplace(FoldName(name), &asset);
  }
}

const Asset* RenameFinder::Claimant(const std::string& name) const {
  return claimants_.empty() ? nullptr : ValueOrEmpty(claimants_, FoldName(name));
}

bool RenameFinder::IsStagedAway(const std::string& name) const {
  const Asset* claimant = Claimant(name);
  if (claimant == nullptr) return false;
  const auto staged = catalog::FindStaged(tx_, staged_, claimant->name);
  // While its task runs, the claimant's staged table is only where that task starts from.
  return staged && FoldName(staged->renames.from) == FoldName(name) &&
         tx_.QueryOne("SELECT 1 FROM tasks WHERE run_id = ? AND name_key = ? AND state = 'staged'",
                      {staged_.run_id, FoldName(claimant->name)});
}

std::optional<catalog::Object> RenameFinder::Table(const std::string& name) const {
  return IsStagedAway(name) ? std::nullopt : catalog::FindObject(tx_, environment_, name);
}

std::vector<std::string> RenameFinder::OpenNames(const Asset& asset) const {
  std::vector<std::string> names;
  for (const std::string& name : asset.renamed_from) {
    if (catalog::HadName(tx_, environment_, asset.name, name)) return {};
    if (!tx_.QueryOne("SELECT 1 FROM settled_renames WHERE environment_id = ? AND name_key = ? "
                      "AND former_key = ?",
                      {environment_.id, FoldName(asset.name), FoldName(name)})) {
      names.push_back(name);
    }
  }
  return names;
}

std::optional<catalog::Object> RenameFinder::FormerTable(const Asset& asset) const {
  for (const std::string& name : OpenNames(asset)) {
    if (IsStagedAway(name)) break;
    if (auto table = Table(name)) return table;
  }
  return std::nullopt;
}

const Asset* RenameFinder::Successor(const Asset& asset) const {
  const Asset* claimant = Claimant(asset.name);
  if (claimant == nullptr) return nullptr;
  const std::optional<catalog::Object> former = FormerTable(*claimant);
  if (!former || FoldName(former->name) != FoldName(asset.name)) return nullptr;
  return !Table(claimant->name) || Successor(*claimant) != nullptr ? claimant : nullptr;
}

bool RenameFinder::LosesTable(const Asset& asset) const {
  return IsStagedAway(asset.name) || Successor(asset) != nullptr;
}

void RenameFinder::RefuseConflict(const Asset& asset, const catalog::Object& former,
                                  const std::string& project_id) const {
  const auto refuse = [&](const std::string& why, const std::string& hint) {
    throw Error(ErrorKind::kConflict, Location{asset.KeysPath()},
                fmt::format("`{}` can't take over `{}` in `{}`: {}", asset.name, former.name,
                            environment_.name, why),
                hint);
  };
  if (Table(asset.name) && Successor(asset) == nullptr) {
    refuse(
        "both exist",
        "delete the one that you don't need with `lakana table delete`, or remove `renamed_from`");
  }
  if (tx_.QueryOne("SELECT 1 FROM producers WHERE environment_id = ? AND name_key = ? "
                   "AND project_id <> ?",
                   {environment_.id, FoldName(former.name), project_id})) {
    refuse(fmt::format("the project `{}` builds it", ProducerOf(tx_, environment_, former.name)),
           "first deploy that project without it, or remove `renamed_from`");
  }
  if (former.IsArtifact() != asset.Is<project::Artifact>())
    refuse("only one of them is an artifact", "remove `renamed_from`");
}

void RenameFinder::Settle(const Asset& asset) const {
  const auto settle = [&](const Asset& claimant, const std::string& name) {
    if (catalog::FindObject(tx_, environment_, name)) return;
    tx_.Execute("INSERT INTO settled_renames VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                {environment_.id, FoldName(claimant.name), FoldName(name)});
  };
  for (const std::string& name : asset.renamed_from) settle(asset, name);
  if (const Asset* claimant = Claimant(asset.name)) settle(*claimant, asset.name);
}

std::string RenamedColumnFact(const iceberg::RenamedColumns::value_type& entry) {
  return FoldColumn(fmt::format("renamed:{}<-{}", entry.first, Join(entry.second, ",")));
}

std::vector<iceberg::ColumnRename> FindColumnRenames(const Asset& asset,
                                                     const std::vector<iceberg::Field>& fields,
                                                     const std::optional<BuildRecord>& last,
                                                     bool discards_rows) {
  std::vector<iceberg::ColumnRename> renames;
  for (const auto& entry : asset.renamed_columns) {
    const std::string applied_to = last ? ValueOrEmpty(last->facts, RenamedColumnFact(entry)) : "";
    for (const std::string& former : entry.second) {
      const iceberg::Field* field = iceberg::FindField(fields, former);
      // It applies a second time only if the same column has its old name back, as after a restore.
      if (field == nullptr || (!applied_to.empty() && applied_to != std::to_string(field->id)))
        continue;
      renames.push_back({field->id, field->name, entry.first});
      break;
    }
  }
  const auto is_blocked = [&](const iceberg::ColumnRename& rename) {
    const iceberg::Field* holder = iceberg::FindField(fields, rename.to);
    return holder != nullptr &&
           std::ranges::count(renames, holder->id, &iceberg::ColumnRename::id) == 0;
  };
  for (auto blocked = std::ranges::find_if(renames, is_blocked); blocked != renames.end();
       blocked = std::ranges::find_if(renames, is_blocked)) {
    if (!discards_rows) {
      throw Error(ErrorKind::kConflict, Location{asset.KeysPath()},
                  fmt::format("the column `{}` of `{}` can't be renamed to `{}`: both exist",
                              blocked->from, asset.name, blocked->to),
                  "remove this entry of `renamed_columns`; or if the new column was added by "
                  "mistake, go back with `lakana table restore`");
    }
    renames.erase(blocked);
  }
  return renames;
}

bool RenameTable(db::Transaction& tx, const access::Caller& caller,
                 const catalog::Environment& environment, const catalog::Object& object,
                 const std::string& name) {
  catalog::RenameObject(tx, caller, environment, object, name);
  if (FoldName(name) == FoldName(object.name)) return false;
  MoveRecords(tx, environment, object.name, name);
  if (ProducerOf(tx, environment, object.name).empty()) return false;
  catalog::LeavePoliciesAt(tx, environment, object, object.name);
  return true;
}

void MoveRecords(db::Transaction& tx, const catalog::Environment& environment,
                 const std::string& from, const std::string& to) {
  const db::Row old_name = {environment.id, FoldName(from)};
  const db::Row new_name = {environment.id, FoldName(to)};
  tx.Execute("DELETE FROM builds WHERE environment_id = ? AND name_key = ?", new_name);
  tx.Execute("UPDATE builds SET name_key = ? WHERE environment_id = ? AND name_key = ?",
             {new_name[1], old_name[0], old_name[1]});
  ForgetSettledRenames(tx, environment, from);
}

void ForgetFormerName(db::Transaction& tx, const catalog::Environment& environment,
                      const std::string& name) {
  tx.Execute(
      "DELETE FROM builds WHERE environment_id = ? AND name_key = ? AND content_id NOT IN "
      "(SELECT content_id FROM objects WHERE environment_id = ? AND name_key = ?)",
      {environment.id, FoldName(name), environment.id, FoldName(name)});
  if (!catalog::FindObject(tx, environment, name)) ForgetSettledRenames(tx, environment, name);
}

void CopySettledRenames(db::Transaction& tx, const catalog::Environment& from,
                        const catalog::Environment& to) {
  tx.Execute(
      "INSERT INTO settled_renames SELECT ?, name_key, former_key FROM settled_renames "
      "WHERE environment_id = ? ON CONFLICT DO NOTHING",
      {to.id, from.id});
}

}  // namespace lakana::records
