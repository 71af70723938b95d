#include "project/read/table_search.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/names.h"

namespace lakana::project {

TableSearch::TableSearch(const Manifest& manifest, const std::vector<catalog::Object>& existing)
    : search_path_(manifest.search_path) {
  for (const Asset& asset : manifest.assets) names_.emplace(FoldName(asset.name), asset.name);
  for (const auto& [key, table] : manifest.external_tables) names_.emplace(key, table.name);
  for (const catalog::Object& object : existing) {
    if (names_.emplace(FoldName(object.name), object.name).second) outside_.insert(object.name);
  }
}

std::vector<std::string> TableSearch::Find(const std::string& owner, const std::string& name,
                                           Own own) const {
  std::vector<std::string> spaces = search_path_;
  spaces.insert(spaces.begin(), catalog::ParentName(owner));
  std::vector<std::string> tables;
  std::string fallback;
  for (const std::string& space : spaces) {
    const auto found = names_.find(FoldName(space + "." + name));
    if (found == names_.end()) continue;
    if (own == Own::kFirst || found->first != FoldName(owner)) {
      tables.push_back(found->second);
    } else {
      fallback = found->second;
    }
  }
  if (tables.empty() && !fallback.empty()) tables.push_back(fallback);
  return tables;
}

engine::WholeNames TableSearch::Resolve(const std::string& owner, engine::ParsedQuery& query,
                                        Own own) const {
  engine::WholeNames found;
  for (const engine::TableReference& table : query.tables) {
    if (table.name.find('.') != kNoPosition) continue;
    const std::vector<std::string> tables = Find(owner, table.name, own);
    if (tables.empty()) continue;
    const auto known =
        std::ranges::find_if(tables, [&](const auto& name) { return !outside_.contains(name); });
    if (known != tables.begin() && known != tables.end()) {
      Error error(ErrorKind::kQuery,
                  fmt::format("`{}` may mean the project's `{}`, or `{}`, which the project "
                              "neither builds nor declares",
                              table.name, *known, tables.front()),
                  "write the whole name, or delete the other table");
      error.offset = table.begin;
      throw std::move(error);
    }
    found[FoldName(table.name)] = tables.front();
  }
  engine::ApplyWholeNames(found, query);
  return found;
}

bool TableSearch::FindsAgain(const std::string& owner, const engine::WholeNames& names) const {
  return std::ranges::all_of(names, [&](const auto& name) {
    const std::vector<std::string> tables = Find(owner, name.first, Own::kLast);
    return !tables.empty() && tables.front() == name.second &&
           (tables.size() == 1 || !outside_.contains(name.second));
  });
}

}  // namespace lakana::project
