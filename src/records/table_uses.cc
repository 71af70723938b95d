#include "records/table_uses.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "records/deploy_records.h"
#include "records/last_build.h"
#include "records/renames.h"

namespace lakana::records {
namespace {

// Calls `visit` with each asset or checked table, and each name that it or its checks read.
template <typename Visit>
void ForEachRead(const project::Manifest& manifest, const Visit& visit) {
  for (const auto* assets : {&manifest.assets, &manifest.checked_inputs}) {
    for (const project::Asset& asset : *assets) {
      for (const project::Input& input : asset.inputs) visit(asset, input.name);
      for (const project::Check& check : asset.checks) {
        for (const project::Input& input : check.inputs) visit(asset, input.name);
      }
    }
  }
}

void EraseUsedTables(const query::Context& context, const project::Manifest& manifest,
                     std::set<std::string>& keys) {
  ForEachRead(manifest,
              [&](const project::Asset&, const std::string& name) { keys.erase(FoldName(name)); });
  // A file under `sources/` that isn't an asset declares an external table.
  for (const auto& [path, hash] : manifest.files) {
    constexpr std::string_view kFolder = "sources/";
    if (!path.starts_with(kFolder)) continue;
    const std::string stem = path.substr(kFolder.size(), path.rfind('.') - kFolder.size());
    keys.erase(FoldName(ReplaceAll(stem, "/", ".")));
  }
  context.database.Read([&](db::Transaction& tx) {
    const RenameFinder renames(tx, context.environment, manifest);
    for (const project::Asset& asset : manifest.assets) {
      keys.erase(FoldName(asset.name));
      if (const auto former = renames.FormerTable(asset); former && !renames.Table(asset.name))
        keys.erase(FoldName(former->name));
    }
  });
}

}  // namespace

Readers FindReaders(const query::Context& context, const std::string& table) {
  const std::string key = FoldName(table);
  std::map<std::string, std::string> found;
  std::vector<Deployment> deployments;
  context.database.Read([&](db::Transaction& tx) {
    deployments = ListDeployments(tx, context);
    for (const catalog::Object& view : catalog::ListObjects(tx, context.environment)) {
      if (std::ranges::count(view.view_inputs, key, FoldName) > 0)
        found[FoldName(view.name)] = view.name;
    }
  });
  Manifests manifests(context.store);
  for (const Deployment& deployment : deployments) {
    const project::Manifest* manifest =
        deployment.current ? manifests.Find(deployment.current->manifest_hash) : nullptr;
    if (manifest == nullptr) continue;
    ForEachRead(*manifest, [&](const project::Asset& asset, const std::string& name) {
      if (FoldName(name) == key) found[FoldName(asset.name)] = asset.name;
    });
  }
  found.erase(key);
  Readers readers;
  context.database.Read([&](db::Transaction& tx) {
    for (const auto& [reader, name] : found) {
      if (context.Guard(tx).SeesObject(name)) readers.names.push_back(name);
    }
  });
  readers.hidden = std::ssize(found) - std::ssize(readers.names);
  return readers;
}

std::set<std::string> FindTablesOfRemovedAssets(const query::Context& context) {
  std::set<std::string> keys;
  std::vector<Deployment> deployments;
  context.database.Read([&](db::Transaction& tx) {
    for (const db::Row& row :
         tx.Query("SELECT o.name_key, c.name FROM objects o JOIN commits c ON c.object_id = o.id "
                  "AND c.version = o.version WHERE o.environment_id = ? AND o.kind <> 'artifact' "
                  "AND c.code_hash <> '' AND NOT EXISTS (SELECT 1 FROM producers p "
                  "WHERE p.environment_id = o.environment_id AND p.name_key = o.name_key)",
                  {context.environment.id})) {
      // Whoever renamed a table by hand means to keep it.
      if (FoldName(row[1].Text()) == row[0].Text()) keys.insert(row[0].Text());
    }
    if (!keys.empty()) deployments = ListDeployments(tx, context);
  });
  Manifests manifests(context.store);
  for (const Deployment& deployment : deployments) {
    if (!deployment.current) continue;
    for (const auto* deploy : {&deployment.current, &deployment.latest}) {
      const project::Manifest* manifest = manifests.Find(deploy->value().manifest_hash);
      if (manifest == nullptr) return {};  // It may use any of them.
      EraseUsedTables(context, *manifest, keys);
    }
  }
  return keys;
}

}  // namespace lakana::records
