// Reads the YAML files of seeds and sources.
#include "base/text.h"
#include "ingest/part.h"
#include "project/read/database_source.h"
#include "project/read/readers.h"

namespace lakana::project {
namespace {

Findings ReadYamlFile(const ReadContext& context, Asset& asset) {
  Findings findings;
  YamlNode root;
  const std::string& path = asset.KeysPath();
  if (context.tree.files.contains(path))
    findings.Check([&] { root = ParseYaml({path, context.tree.ReadText(path)}); });
  if (asset.Is<Source>() && NamesDatabase(root)) asset.kind = DatabaseSource();
  ReadKeys(root, context.config.DefaultsFor(asset.name), context.settings, asset, findings);
  if (asset.Is<DatabaseSource>() && findings.errors.empty())
    findings.Check([&] { CheckDatabaseSource(root, asset); });
  asset.problems = std::move(findings.errors);
  return findings;
}

void CheckTypedRequirements(const ReadContext& context,
                            const std::vector<ingest::ColumnType>& columns, Asset& asset) {
  std::vector<std::string> typed;
  typed.reserve(columns.size());
  for (const ingest::ColumnType& column : columns) typed.push_back(column.name);
  if (asset.problems.empty()) CheckRequirements(context.config, typed, asset);
}

}  // namespace

std::vector<Error> ReadSeed(const ReadContext& context, Asset& asset) {
  return ReadYamlFile(context, asset).warnings;
}

std::vector<Error> ReadSource(const ReadContext& context, Asset& asset) {
  std::vector<Error> warnings = ReadYamlFile(context, asset).warnings;
  if (const auto* database = asset.As<DatabaseSource>()) {
    CheckTypedRequirements(context, database->columns, asset);
    return warnings;
  }
  Source& source = std::get<Source>(asset.kind);
  if (asset.problems.empty() && source.pattern.empty()) {
    asset.problems.emplace_back(ErrorKind::kInvalid, Location{asset.path, 1},
                                "a source needs a `path`",
                                "name its files, as in `path: drops/orders/*.csv`");
  }
  // `_file` may be described like other columns, but its type is fixed.
  std::erase_if(source.read_options.columns, [](const ingest::ColumnType& column) {
    return FoldColumn(column.name) == ingest::kFileColumn;
  });
  CheckTypedRequirements(context, source.read_options.columns, asset);
  return warnings;
}

}  // namespace lakana::project
