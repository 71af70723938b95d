// A Python model keeps its code. An asset below it calls it through sdk/templates/dbt_adapter.py.
#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "base/text.h"
#include "dbt/conversion.h"
#include "platform/install.h"

namespace lakana::dbt {
namespace {

// Returns the value of a name in the code that dbt adds below a model.
std::string GeneratedValue(const Node& node, const std::string& name) {
  const std::string code = TextAt(node.json, "compiled_code");
  const size_t found = code.rfind(name + " = ");
  if (found == kNoPosition) return "{}";
  const size_t begin = found + name.size() + 3;
  return code.substr(begin, code.find('\n', begin) - begin);
}

void AddPackages(Conversion& conversion, const Node& node, std::set<std::string>& packages) {
  // The packages that a module, or a method of DuckDB's relations, needs.
  static const std::map<std::string, std::string> kPackages = {
      {"pandas", "pandas"},        {"numpy", "numpy"},
      {"pyarrow", "pyarrow"},      {"scipy", "scipy"},
      {"sklearn", "scikit-learn"}, {"df", "pandas"},
      {"to_df", "pandas"},         {"fetchdf", "pandas"},
      {"fetchnumpy", "numpy"},     {"arrow", "pyarrow"},
      {"pl", "pyarrow"},           {"to_arrow_table", "pyarrow"},
      {"record_batch", "pyarrow"}, {"fetch_arrow_table", "pyarrow"}};
  static const std::set<std::string> kProvided = {
      "__future__", "collections", "dataclasses", "datetime", "decimal", "duckdb", "functools",
      "hashlib",    "itertools",   "json",        "math",     "polars",  "random", "re",
      "statistics", "string",      "time",        "typing",   "uuid"};
  for (const std::string& package : TextsAt(node.config(), "packages")) packages.insert(package);
  for (const std::string& line : Split(TextAt(node.json, "raw_code"), '\n')) {
    for (const auto& [method, package] : kPackages) {
      if (line.find("." + method + "(") != kNoPosition) packages.insert(package);
    }
    const Words words = SplitWords(line);
    if (words.size() < 2 || (words[0] != "import" && words[0] != "from") ||
        std::ranges::count(words, "import") == 0 || kProvided.contains(words[1]))
      continue;
    if (const auto found = kPackages.find(words[1]); found != kPackages.end()) {
      packages.insert(found->second);
    } else {
      conversion.report.NeedsPerson(
          node.file, fmt::format("It imports `{}`. If that is a package, list it in pyproject.toml "
                                 "and run `lakana lock`. If it reads files or variables, note that "
                                 "an asset runs in a sandbox.",
                                 words[1]));
    }
  }
}

}  // namespace

void ConvertPythonCode(Conversion& conversion, const Node& node, Draft& draft) {
  Keys inputs = Keys::object();
  std::vector<std::string> parameters;
  std::string tables;
  for (const std::string kind : {"ref", "source"}) {
    const Json names = Json::parse(GeneratedValue(node, "    " + kind + "s"), nullptr, false);
    for (const auto& [name, relation] : names.items()) {
      const auto input = conversion.manifest.relations().find(RelationKey(TextAt(names, name)));
      if (input == conversion.manifest.relations().end()) continue;
      std::string parameter = fmt::format("{}_{}", kind, name);
      std::ranges::replace_if(parameter, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
      while (inputs.contains(parameter)) parameter += '_';
      inputs[parameter] = input->second->table;
      tables += fmt::format("        {}: {},\n", DumpJson(name), parameter);
      parameters.push_back(parameter);
    }
  }
  draft.keys.update({{"inputs", inputs}, {"lazy", true}, {"decimals", "exact"}});
  draft.code = fmt::format(
      "{}\n\n\n# The code below runs the dbt model above as an asset.\nimport dbt_adapter\nimport "
      "lakana\n\n\n",
      Trim(TextAt(node.json, "raw_code")));
  draft.function = fmt::format(
      "def run_dbt_model({}):\n    tables = {{\n{}    }}\n"
      "    return dbt_adapter.run(model, tables, config={}, meta={})\n",
      Join(parameters, ", "), tables, GeneratedValue(node, "\nconfig_dict"),
      GeneratedValue(node, "\nmeta_dict"));
  const std::string code = TextAt(node.json, "raw_code");
  if (code.find("dbt.this") != kNoPosition)
    conversion.report.NeedsPerson(node.file, "The adapter has no `dbt.this`.");
  if (code.find("session.") != kNoPosition) {
    conversion.report.Changed(node.file,
                              "`session` is now an empty DuckDB database. Only `dbt.ref` and "
                              "`dbt.source` give tables.");
  }
}

void AddPythonFiles(Conversion& conversion) {
  std::set<std::string> packages;
  for (const Node& node : conversion.manifest.nodes()) {
    if (node.kind != Node::Kind::kModel || TextAt(node.json, "language") != "python") continue;
    packages.insert("duckdb");
    AddPackages(conversion, node, packages);
  }
  if (packages.empty()) return;
  conversion.project.files["dbt_adapter.py"] =
      ReadFile(OwnFiles() / "sdk/templates/dbt_adapter.py");
  conversion.project.files["pyproject.toml"] = fmt::format(
      "[project]\nname = \"assets\"\nversion = \"0\"\nrequires-python = \">=3.10\"\n"
      "dependencies = {}\n",
      PythonLiteral(packages));
}

}  // namespace lakana::dbt
