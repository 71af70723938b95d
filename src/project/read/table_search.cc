#include "project/read/table_search.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/names.h"

namespace lakana::project {

TableSearch::TableSearch(const Manifest& manifest, const std::vector<catalog::Object>& existing)
    : search_path_(manifest.search_path) {
  for (const Asset& asset : manifest.assets) names_.emplace(FoldName(asset.name), asset.name);
  for (const auto& [key, table] : manifest.external_tables) names_.emplace(key, table.name);
  for (const catalog::Object& object : existing) names_.emplace(FoldName(object.name), object.name);
}

std::string TableSearch::Find(const std::string& owner, const std::string& name, Own own) const {
  std::vector<std::string> spaces = search_path_;
  spaces.insert(spaces.begin(), catalog::ParentName(owner));
  std::string fallback;
  for (const std::string& space : spaces) {
    const auto found = names_.find(FoldName(space + "." + name));
    if (found == names_.end()) continue;
    if (own == Own::kFirst || found->first != FoldName(owner)) return found->second;
    fallback = found->second;
  }
  return fallback;
}

engine::WholeNames TableSearch::Resolve(const std::string& owner, engine::ParsedQuery& query,
                                        Own own) const {
  engine::WholeNames found;
  for (const engine::TableReference& table : query.tables) {
    if (table.name.find('.') != kNoPosition) continue;
    if (std::string whole = Find(owner, table.name, own); !whole.empty())
      found[FoldName(table.name)] = std::move(whole);
  }
  engine::ApplyWholeNames(found, query);
  return found;
}

bool TableSearch::FindsAgain(const std::string& owner, const engine::WholeNames& names) const {
  return std::ranges::all_of(
      names, [&](const auto& name) { return Find(owner, name.first, Own::kLast) == name.second; });
}

}  // namespace lakana::project
