#include "project/manifest/manifest.h"

#include <algorithm>

#include "base/text.h"

namespace lakana::project {

engine::Definitions Manifest::Definitions(const engine::WholeNames& whole_names) const {
  engine::Definitions definitions{.macros = macros, .whole_names = whole_names};
  for (const auto& [name, variable] : variables) definitions.variables[name] = variable.Literal();
  return definitions;
}

const ExternalTable* Manifest::FindDeclared(std::string_view name) const {
  if (external_tables.empty()) return nullptr;
  const auto found = external_tables.find(FoldName(name));
  return found == external_tables.end() || found->second.columns.empty() ? nullptr : &found->second;
}

void Manifest::MergeCheckedInputs() {
  if (checked_inputs.empty()) return;
  const auto built = std::ssize(assets);
  std::ranges::move(checked_inputs, std::back_inserter(assets));
  checked_inputs.clear();
  std::ranges::inplace_merge(assets, assets.begin() + built, {},
                             [](const Asset& asset) { return FoldName(asset.name); });
}

std::optional<size_t> Manifest::IndexOf(std::string_view name) const {
  const std::string key = FoldName(name);
  const auto found = std::ranges::partition_point(
      assets, [&](const Asset& asset) { return FoldsBefore(asset.name, key); });
  if (found == assets.end() || FoldName(found->name) != key) return std::nullopt;
  return found - assets.begin();
}

const Asset* Manifest::Find(std::string_view name) const {
  const auto index = IndexOf(name);
  return index ? &assets[*index] : nullptr;
}

}  // namespace lakana::project
