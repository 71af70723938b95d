#include "project/keys/rename_keys.h"

#include <map>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/names.h"
#include "iceberg/file_column.h"
#include "project/keys/key_readers.h"
#include "project/manifest/graph.h"

namespace lakana::project {
namespace {

std::vector<std::string> ReadFormerNames(const YamlNode& entry) {
  std::vector<std::string> names =
      entry.kind == YamlNode::Kind::kList ? entry.TextList() : std::vector{entry.Text()};
  if (names.empty()) throw entry.Problem(fmt::format("`{}` needs a former name", entry.key));
  return names;
}

}  // namespace

void ReadRenamedFrom(const YamlNode& entry, Draft& draft) {
  std::vector<std::string> names = ReadFormerNames(entry);
  std::set<std::string> seen;
  for (const std::string& name : names) {
    try {
      catalog::CheckTableName(name);
    } catch (const Error& error) {
      throw entry.Problem("`renamed_from` must be a `namespace.name`: " + error.message);
    }
    if (FoldName(name) == FoldName(draft.asset.name)) {
      throw entry.Problem(fmt::format("`renamed_from` is the asset's own name, `{}`", name),
                          "an asset is named after its file, so rename or move that");
    }
    if (!seen.insert(FoldName(name)).second)
      throw entry.Problem(fmt::format("`renamed_from` has `{}` twice", name), "keep one");
  }
  draft.asset.renamed_from = std::move(names);
}

void ReadRenamedColumns(const YamlNode& entry, Draft& draft) {
  iceberg::RenamedColumns renamed;
  std::set<std::string> new_names;
  std::set<std::string> former_names;
  for (const YamlNode& column : entry.Entries()) {
    const auto add = [&](const std::string& name, std::set<std::string>& seen) {
      if (name.empty()) throw column.Problem("a column of `renamed_columns` can't be empty");
      if (FoldColumn(name) == iceberg::kFileColumn)
        throw column.Problem(
            fmt::format("`{}` is a source's own column, and can't be renamed", name));
      if (!seen.insert(FoldColumn(name)).second)
        throw column.Problem(fmt::format("`renamed_columns` has `{}` twice", name), "keep one");
    };
    add(column.key, new_names);
    for (const std::string& former : renamed[column.key] = ReadFormerNames(column)) {
      add(former, former_names);
      if (FoldColumn(former) != FoldColumn(column.key)) continue;
      throw column.Problem(fmt::format("`{}` is renamed to itself", former),
                           "column names match without regard to case; remove this entry");
    }
  }
  draft.asset.renamed_columns = std::move(renamed);
}

void RequireOwnColumns(const YamlNode& entry, Draft& draft) {
  RefuseInArtifact(entry, draft);
  if (!draft.asset.Is<View>()) return;
  throw entry.Problem("a view stores no columns, so it takes no `renamed_columns`", "remove it");
}

void RefuseTangledRenames(Manifest& manifest) {
  std::map<std::string, const Asset*> claims;
  Edges former_owners(manifest.assets.size());
  for (size_t i = 0; i < manifest.assets.size(); ++i) {
    Asset& asset = manifest.assets[i];
    for (const std::string& name : asset.renamed_from) {
      if (const auto owner = manifest.IndexOf(name)) former_owners[i].push_back(*owner);
      const auto [claim, is_new] = claims.emplace(FoldName(name), &asset);
      if (is_new) continue;
      asset.problems.emplace_back(
          ErrorKind::kInvalid, Location{asset.KeysPath()},
          fmt::format("both `{}` and `{}` are renamed from `{}`", claim->second->name, asset.name,
                      name),
          "only one can take its table, so remove `renamed_from` from the other");
    }
  }
  if (claims.empty()) return;
  for (const std::vector<size_t>& cycle : FindCycles(former_owners)) {
    std::vector<std::string> names;
    names.reserve(cycle.size());
    for (const size_t index : cycle) names.push_back("`" + manifest.assets[index].name + "`");
    for (const size_t index : cycle) {
      Asset& asset = manifest.assets[index];
      asset.renamed_from.clear();
      asset.problems.emplace_back(
          ErrorKind::kInvalid, Location{asset.KeysPath()},
          fmt::format("{} are renamed from each other", Join(names, " and ")),
          "to swap names, first rename one to a third name, and run that in each environment");
    }
  }
}

}  // namespace lakana::project
