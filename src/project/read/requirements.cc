#include <fmt/format.h>

#include "base/overloaded.h"
#include "base/text.h"
#include "project/read/readers.h"

namespace lakana::project {
namespace {

std::string WhereToSay(const Asset& asset, std::string_view key) {
  const char* place = MatchVariant(
      asset.kind, [](const SqlAsset&) { return "the file's `/* lakana */` block"; },
      [](const PythonAsset&) { return "`@asset(...)`"; },
      [](const Seed&) { return "its YAML file"; }, [](const Source&) { return "the file"; },
      [](const DatabaseSource&) { return "the file"; });
  return fmt::format("add `{}` to {}", key, place);
}

}  // namespace

std::optional<Error> FindUndescribedColumns(const Asset& asset,
                                            const std::vector<std::string>& columns) {
  std::vector<std::string> missing;
  for (const std::string& column : columns) {
    const auto text = asset.descriptions.columns.find(FoldColumn(column));
    if (text == asset.descriptions.columns.end() || text->second.empty())
      missing.push_back("`" + column + "`");
  }
  if (!asset.needs_column_docs || missing.empty()) return std::nullopt;
  return Error(ErrorKind::kInvalid, Location{asset.path, asset.line},
               fmt::format("lakana.yaml requires column_docs, and `{}` doesn't describe {}",
                           asset.name, Join(missing, ", ")),
               "describe each under `columns`");
}

void CheckRequirements(const Config& config, const std::vector<std::string>& columns,
                       Asset& asset) {
  const catalog::Descriptions& descriptions = asset.descriptions;
  const Location place{asset.path, asset.Is<PythonAsset>() ? asset.line : 1};
  for (const std::string& field : config.required_fields) {
    if ((field == "description" && descriptions.description.empty()) ||
        (field == "owner" && descriptions.owner.empty()) ||
        (field == "tags" && descriptions.tags.empty()) ||
        (field == "columns" && descriptions.columns.empty() && !asset.Is<Artifact>())) {
      asset.problems.emplace_back(
          ErrorKind::kInvalid, place,
          fmt::format("lakana.yaml requires `{}`, and `{}` has none", field, asset.name),
          WhereToSay(asset, field));
    }
  }
  if (asset.Is<Artifact>()) return;
  asset.needs_column_docs = config.column_docs;
  if (auto error = FindUndescribedColumns(asset, columns)) {
    asset.problems.push_back(std::move(*error));
  } else if (config.column_docs && descriptions.columns.empty()) {
    asset.problems.emplace_back(
        ErrorKind::kInvalid, place,
        fmt::format("lakana.yaml requires column_docs, and `{}` describes no column", asset.name),
        WhereToSay(asset, "columns"));
  }
}

}  // namespace lakana::project
