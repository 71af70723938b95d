#include "catalog/former_names.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/security/policies.h"

namespace lakana::catalog {
namespace {

void AddFormerNames(db::Transaction& tx, const Environment& environment,
                    const AllFormerNames& all) {
  for (const auto& [place, names] : all) {
    for (const auto& [name, ended_at] : names) {
      tx.Execute(
          "INSERT INTO former_names VALUES (?, ?, ?, ?, ?) "
          "ON CONFLICT (environment_id, table_key, column_key, former_key) "
          "DO UPDATE SET ended_at = excluded.ended_at "
          "WHERE former_names.ended_at < excluded.ended_at",
          {environment.id, place.first, place.second, name, ended_at});
    }
  }
}

}  // namespace

AllFormerNames ListFormerNames(db::Transaction& tx, const std::string& environment_id) {
  AllFormerNames all;
  for (const db::Row& row : tx.Query("SELECT table_key, column_key, former_key, ended_at "
                                     "FROM former_names WHERE environment_id = ?",
                                     {environment_id})) {
    all[{row[0].Text(), row[1].Text()}][row[2].Text()] = row[3].Integer();
  }
  return all;
}

bool HadName(db::Transaction& tx, const Environment& environment, const std::string& table,
             const std::string& former_name) {
  return tx
      .QueryOne(
          "SELECT 1 FROM former_names WHERE environment_id = ? AND table_key = ? "
          "AND column_key = '' AND former_key = ?",
          {environment.id, FoldName(table), FoldName(former_name)})
      .has_value();
}

void NoteTableRename(db::Transaction& tx, const Environment& environment, const std::string& from,
                     const std::string& to) {
  const std::string old_key = FoldName(from);
  AllFormerNames moved;
  for (auto& [place, names] : ListFormerNames(tx, environment.id)) {
    if (place.first == old_key) moved[{FoldName(to), place.second}] = std::move(names);
  }
  moved[{FoldName(to), ""}][old_key] = tx.Now();
  AddFormerNames(tx, environment, moved);
  // The policies of a deleted table of that name still need them.
  const auto has_ended_there = [&](const Policy& policy) {
    return policy.standing == Standing::kEnded && FoldName(policy.table) == old_key;
  };
  if (std::ranges::any_of(ListPolicies(tx, environment), has_ended_there)) return;
  tx.Execute("DELETE FROM former_names WHERE environment_id = ? AND table_key = ?",
             {environment.id, old_key});
}

void NoteColumnRenames(db::Transaction& tx, const Environment& environment,
                       const std::string& table,
                       const std::vector<iceberg::ColumnRename>& renames) {
  const std::string key = FoldName(table);
  AllFormerNames before = ListFormerNames(tx, environment.id);
  AllFormerNames moved;
  for (const iceberg::ColumnRename& rename : renames) {
    const std::string from = FoldColumn(rename.from);
    FormerNames& names = moved[{key, FoldColumn(rename.to)}] = before[{key, from}];
    names[from] = tx.Now();
    tx.Execute(
        "DELETE FROM former_names WHERE environment_id = ? AND table_key = ? AND column_key = ?",
        {environment.id, key, from});
  }
  AddFormerNames(tx, environment, moved);
}

void CopyFormerNames(db::Transaction& tx, const Environment& from, const Environment& to) {
  AddFormerNames(tx, to, ListFormerNames(tx, from.id));
}

}  // namespace lakana::catalog
