#include "records/producers.h"

#include <set>

#include <fmt/format.h>

#include "base/text.h"

namespace lakana::records {

std::string ProducerOf(db::Transaction& tx, const catalog::Environment& environment,
                       const std::string& name) {
  const auto row = tx.QueryOne(
      "SELECT p.name FROM producers o JOIN projects p ON p.id = o.project_id "
      "WHERE o.environment_id = ? AND o.name_key = ?",
      {environment.id, FoldName(name)});
  return row ? (*row)[0].Text() : "";
}

std::vector<Error> FindContestedAssets(db::Transaction& tx, const catalog::Environment& environment,
                                       const std::string& project_id,
                                       const project::Manifest& manifest) {
  std::vector<Error> problems;
  for (const db::Row& row :
       tx.Query("SELECT o.name_key, p.name FROM producers o JOIN projects p ON p.id = o.project_id "
                "WHERE o.environment_id = ? AND o.project_id <> ? ORDER BY o.name_key",
                {environment.id, project_id})) {
    const project::Asset* asset = manifest.Find(row[0].Text());
    // A project's first deploys may race, and the loser doesn't know its id yet.
    if (asset == nullptr || row[1].Text() == manifest.project) continue;
    problems.emplace_back(
        ErrorKind::kConflict, Location{asset->path},
        fmt::format("in `{}`, the project `{}` already produces `{}`", environment.name,
                    row[1].Text(), asset->name),
        fmt::format("rename this asset; or to move it here, first deploy `{}` without it",
                    row[1].Text()));
  }
  return problems;
}

void ClaimAssets(db::Transaction& tx, const catalog::Environment& environment,
                 const std::string& project_id, const project::Manifest& manifest) {
  std::vector<Error> problems = FindContestedAssets(tx, environment, project_id, manifest);
  if (!problems.empty()) throw std::move(problems.front());
  std::set<std::string> added;
  for (const project::Asset& asset : manifest.assets) added.insert(FoldName(asset.name));
  for (const db::Row& row :
       tx.Query("SELECT name_key FROM producers WHERE environment_id = ? AND project_id = ?",
                {environment.id, project_id})) {
    if (added.erase(row[0].Text()) > 0) continue;
    tx.Execute("DELETE FROM producers WHERE environment_id = ? AND name_key = ?",
               {environment.id, row[0]});
  }
  for (const std::string& key : added)
    tx.Execute("INSERT INTO producers VALUES (?, ?, ?)", {environment.id, key, project_id});
}

void CloneProducers(db::Transaction& tx, const catalog::Environment& source,
                    const catalog::Environment& clone) {
  tx.Execute(
      "INSERT INTO producers SELECT ?, name_key, project_id FROM producers "
      "WHERE environment_id = ?",
      {clone.id, source.id});
}

}  // namespace lakana::records
