// dbt's unit tests become cases under `tests/`.
#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "dbt/conversion.h"
#include "dbt/sql_text.h"

namespace lakana::dbt {
namespace {

[[noreturn]] void RefuseCase(const std::string& why) { throw Error(ErrorKind::kInvalid, why); }

// Returns rows that all have the same columns, since a column that a row leaves out is NULL in dbt.
Keys RowsOf(Conversion& conversion, const Json& fixture) {
  Keys rows = Keys::array();
  if (At(fixture, "rows").is_array()) {
    rows = ToKeys(At(fixture, "rows"));
  } else if (At(fixture, "format") == "sql") {
    ImportEngine& engine = conversion.engine;
    const std::string sql =
        engine::ParseUnresolved(TextAt(fixture, "rows"), engine.engine(), engine.cancel()).text;
    const Columns columns = engine.engine().Describe(sql, engine.cancel());
    for (const Json& values : engine.Execute(Wrapped("SELECT COLUMNS(*)::VARCHAR FROM", sql))) {
      Keys& row = rows.emplace_back();
      for (size_t i = 0; i < columns.size(); ++i) row[columns[i].name] = ToKeys(values.at(i));
    }
  } else if (!At(fixture, "rows").is_null() || !At(fixture, "fixture").is_null()) {
    RefuseCase("the manifest doesn't list its rows");
  }
  return rows;
}

// Returns the input that text such as `ref('orders')` names.
const Node& InputNamed(const Manifest& manifest, const Node& model, const std::string& text) {
  if (Trim(text) == "this") return *manifest.Find(model.id);
  const JinjaCall call = AsCall(SplitWords(text));
  std::vector<std::string> names;
  std::string version;
  for (const Words& argument : call.arguments) {
    if (argument.size() == 1) names.push_back(Unquoted(argument[0]));
    if (argument.size() == 3) version = Unquoted(argument[2]);
  }
  for (const std::string& id : model.inputs) {
    const Json& input = manifest.Find(id)->json;
    if (names.empty() || At(input, "name") != names.back()) continue;
    const bool is_source = At(input, "resource_type") == "source";
    if (call.name == "source"
            ? is_source && At(input, "source_name") == names[0]
            : !is_source && TextAt(input, "version") ==
                                (version.empty() ? TextAt(input, "latest_version") : version))
      return *manifest.Find(id);
  }
  RefuseCase(fmt::format("its model doesn't read `{}`", text));
}

std::string CellText(const Keys& row, const std::string& column) {
  const Keys cell = row.value(column, Keys());
  return cell.is_string() ? cell.get<std::string>() : cell.dump();
}

// dbt expects the rows that a run writes, and a case here expects the whole table after it.
Keys TableAfter(const Keys& earlier, const Keys& written, const Draft& draft) {
  const std::vector<std::string> key = draft.keys.value("unique_key", std::vector<std::string>());
  if (!draft.keys.contains("materialize") || (key.empty() && draft.keys.contains("lookback")))
    RefuseCase("the model no longer keeps its rows in the same way");
  if (written.empty()) return earlier;
  const auto is_expected = [&](const std::string& column) { return written[0].contains(column); };
  if (!std::ranges::all_of(key, is_expected)) RefuseCase("its expected rows lack the `unique_key`");
  Keys table = written;
  for (const Keys& row : earlier) {
    const auto replaces = [&](const Keys& other) {
      return std::ranges::all_of(key,
                                 [&](auto& c) { return CellText(row, c) == CellText(other, c); });
    };
    if (!key.empty() && std::any_of(written.begin(), written.end(), replaces)) continue;
    Keys& kept = table.emplace_back();
    for (const auto& column : written[0].items())
      kept[column.key()] = row.value(column.key(), Keys());
  }
  return table;
}

Keys CaseOf(Conversion& conversion, const Json& test, const Node& model) {
  const Draft& draft = conversion.drafts.at(model.table);
  const Json& overrides = At(test, "overrides");
  if (!At(overrides, "env_vars").empty()) RefuseCase("it overrides environment variables");
  for (const auto& [name, value] : At(overrides, "macros").items()) {
    if (name != "is_incremental") RefuseCase(fmt::format("it overrides the macro `{}`", name));
  }
  const bool is_later_run = At(At(overrides, "macros"), "is_incremental") == true;
  Keys written = {{"name", TextAt(test, "name")}};
  for (const auto& [name, value] : At(overrides, "vars").items()) {
    if (draft.frozen_variables.contains(name))
      RefuseCase(fmt::format("it overrides `{}`, which is frozen", name));
    if (draft.variables.contains(name)) written["vars"][AsciiLower(name)] = ToKeys(value);
  }
  Keys earlier = Keys::array();
  for (const Json& given : At(test, "given")) {
    const Node& input = InputNamed(conversion.manifest, model, TextAt(given, "input"));
    if (&input != &model || is_later_run) written["given"][input.table] = RowsOf(conversion, given);
    if (&input == &model && is_later_run) earlier = written["given"][input.table];
  }
  Keys expected = RowsOf(conversion, At(test, "expect"));
  // dbt expects NULL in a column that a row leaves out and another has.
  for (const Keys& other : Keys(expected)) {
    for (const auto& column : other.items()) {
      for (Keys& row : expected) row.emplace(column.key(), nullptr);
    }
  }
  written["expect"] = is_later_run ? TableAfter(earlier, expected, draft) : expected;
  return written;
}

}  // namespace

void ConvertUnitTests(Conversion& conversion) {
  for (const Json& test : At(conversion.manifest.json(), "unit_tests")) {
    try {
      const std::vector<std::string> ids = TextsAt(At(test, "depends_on"), "nodes");
      const Node* model = ids.empty() ? nullptr : conversion.manifest.Find(ids[0]);
      if (model == nullptr || model->kind != Node::Kind::kModel)
        RefuseCase("its model is disabled");
      const std::string text = YamlText(Keys::array({CaseOf(conversion, test, *model)}));
      conversion.project.files[PathOf("tests", model->table, ".yaml")] += text;
    } catch (const Error& error) {
      conversion.engine.cancel().Check();
      conversion.report.NeedsPerson(
          conversion.manifest.FileOf(test),
          fmt::format("The unit test `{}` is left out: {}.", TextAt(test, "name"), error.message));
    }
  }
}

}  // namespace lakana::dbt
