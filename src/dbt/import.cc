#include "dbt/import.h"

#include <fmt/format.h>

#include "dbt/conversion.h"

namespace lakana::dbt {
namespace {

// Puts the long keys last, and writes a column that has only a description in the short way.
Keys Arranged(const Keys& keys) {
  Keys arranged = keys;
  for (const char* key : {"columns", "checks"}) {
    if (arranged.erase(key) > 0) arranged[key] = keys[key];
  }
  if (!keys.contains("columns")) return arranged;
  for (Keys& column : arranged["columns"]) {
    if (!column.contains("type")) column = Keys(column["description"]);
  }
  return arranged;
}

void WriteDraft(const std::string& table, const Draft& draft, ImportedProject& project) {
  const Keys keys = Arranged(draft.keys);
  switch (draft.kind) {
    case Draft::Kind::kSql:
      project.files[PathOf("assets", table, ".sql")] = WithFrontMatter(keys, draft.code);
      break;
    case Draft::Kind::kPython: {
      std::string arguments;
      for (const auto& [key, value] : keys.items())
        arguments += fmt::format("    {}={},\n", key, PythonLiteral(value));
      project.files[PathOf("assets", table, ".py")] =
          fmt::format("{}@lakana.asset(\n{})\n{}", draft.code, arguments, draft.function);
      break;
    }
    case Draft::Kind::kSeed:
      if (!keys.empty()) project.files[PathOf("seeds", table, ".yaml")] = YamlText(keys);
      break;
    case Draft::Kind::kSource:
    case Draft::Kind::kDeclared:
      project.files[PathOf("sources", table, ".yaml")] = YamlText(keys);
      break;
  }
}

ImportedProject ConvertAll(Conversion& conversion) {
  for (const Node& node : conversion.manifest.nodes()) {
    conversion.engine.cancel().Check();
    if (node.kind == Node::Kind::kSeed) ConvertSeed(conversion, node);
    if (node.kind == Node::Kind::kSource) ConvertSource(conversion, node);
    if (node.kind == Node::Kind::kModel) ConvertModel(conversion, node);
    if (node.kind == Node::Kind::kSnapshot) ConvertSnapshot(conversion, node);
  }
  ConvertDataTests(conversion);
  ConvertUnitTests(conversion);
  AddPythonFiles(conversion);
  ReportLeftovers(conversion);
  for (const auto& [table, draft] : conversion.drafts) WriteDraft(table, draft, conversion.project);
  std::string& config = conversion.project.files["lakana.yaml"];
  if (!conversion.variables.empty()) config = "vars:\n";
  for (const auto& [name, value] : conversion.variables)
    config += fmt::format("  {}: {}\n", name, value);
  return std::move(conversion.project);
}

}  // namespace

ImportedProject Import(Manifest& manifest, Database* database, const fs::path& destination,
                       Report& report, const Cancellation& cancel) {
  try {
    Conversion conversion(manifest, database, destination, report, cancel);
    return ConvertAll(conversion);
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::kInvalid,
                fmt::format("the manifest has a value that dbt doesn't write: {}", error.what()),
                "run `dbt compile --full-refresh` in the dbt project");
  }
}

}  // namespace lakana::dbt
