#include "project/manifest/asset.h"

#include "base/overloaded.h"
#include "base/text.h"

namespace lakana::project {

std::string_view Asset::KindName() const {
  return std::visit([](const auto& each) { return each.kName; }, kind);
}

std::string_view Asset::MaterializationName() const {
  return std::visit([](const auto& each) { return each.kName; }, materialization);
}

bool Asset::KeepsRows() const {
  return std::visit([](const auto& each) { return each.kKeepsRows; }, materialization);
}

write::Strategy Asset::WriteStrategy(const write::RunTerms& run) const {
  return std::visit([&](const auto& each) { return each.WriteStrategy(run); }, materialization);
}

std::vector<std::string> Asset::AddedColumns() const {
  if (!Is<History>()) return {};
  return {write::kValidFrom, write::kValidTo};
}

bool Asset::IsImpure() const {
  return MatchVariant(
      kind, [](const SqlAsset&) { return false; },
      [](const PythonAsset& python) { return !python.pure; }, [](const Seed&) { return false; },
      [](const Source&) { return false; }, [](const DatabaseSource&) { return true; });
}

const std::string& Asset::KeysPath() const { return Is<Seed>() ? As<Seed>()->options_path : path; }

std::optional<std::pair<std::string, std::string>> Asset::FindInputColumn(
    std::string_view name) const {
  for (size_t dot = name.rfind('.'); dot != std::string_view::npos && dot > 0;
       dot = name.rfind('.', dot - 1)) {
    for (const Input& input : inputs) {
      if (dot + 1 < name.size() && FoldName(input.name) == FoldName(name.substr(0, dot)))
        return std::pair(input.name, std::string(name.substr(dot + 1)));
    }
  }
  return std::nullopt;
}

}  // namespace lakana::project
