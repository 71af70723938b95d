#include "project/late_checks.h"

#include <set>

#include "base/text.h"

namespace lakana::project {
namespace {

bool IsBuiltFrom(const Manifest& manifest, const Asset& table, const Asset& ancestor) {
  std::set<const Asset*> seen = {&table};
  for (std::vector<const Asset*> open = {&table}; !open.empty();) {
    const Asset& asset = *open.back();
    open.pop_back();
    for (const Input& input : asset.inputs) {
      const Asset* parent = manifest.Find(input.name);
      if (parent == &ancestor) return true;
      if (parent != nullptr && seen.insert(parent).second) open.push_back(parent);
    }
  }
  return false;
}

}  // namespace

void MoveChecksToDescendants(Manifest& manifest) {
  for (Asset& asset : manifest.assets) {
    std::erase_if(asset.checks, [&](const Check& check) {
      if (check.kind != CheckKind::kReferences || !check.subject.empty()) return false;
      const auto index = manifest.IndexOf(check.inputs.at(0).name);
      Asset* target = index ? &manifest.assets[*index] : nullptr;
      if (target == nullptr || target == &asset || target->Is<Artifact>() ||
          !IsBuiltFrom(manifest, *target, asset))
        return false;
      Check& moved = target->checks.emplace_back(check);
      moved.name = ReplaceAll(asset.name, ".", "_") + "_" + check.name;
      moved.subject = asset.name;
      moved.inputs.push_back({asset.name, check.line});
      return true;
    });
  }
}

}  // namespace lakana::project
