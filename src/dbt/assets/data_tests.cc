// Generic and singular tests become short checks where one means the same, and otherwise files.
#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "dbt/conversion.h"
#include "dbt/sql_text.h"

namespace lakana::dbt {
namespace {

// Which tables must be built before which. A check adds to that, and must not close a cycle.
class BuildOrder {
 public:
  explicit BuildOrder(const Manifest& manifest) {
    for (const Node& node : manifest.nodes()) {
      for (const std::string& id : node.inputs) Add(manifest.Find(id)->table, node.table);
    }
  }

  bool IsAfter(const std::string& table, const std::string& other) {
    return After(other).contains(table);
  }

  // Returns the table whose check may read all of `tables`: the first, unless another comes later.
  std::string PlaceCheck(const std::vector<std::string>& tables) {
    std::string host = tables.front();
    for (bool has_moved = tables.size() > 1; std::exchange(has_moved, false);) {
      const std::set<std::string> later = After(host);
      for (const std::string& table : tables) {
        if (has_moved || !later.contains(table)) continue;
        host = table;
        has_moved = true;
      }
    }
    for (const std::string& table : tables) Add(table, host);
    return host;
  }

 private:
  void Add(const std::string& first, const std::string& second) {
    if (first != second && !second.empty()) readers_[first].insert(second);
  }

  std::set<std::string> After(const std::string& table) {
    std::set<std::string> found;
    for (std::vector<std::string> pending = {table}; !pending.empty();) {
      const std::set<std::string>& readers = readers_[pending.back()];
      pending.pop_back();
      for (const std::string& reader : readers) {
        if (found.insert(reader).second) pending.push_back(reader);
      }
    }
    return found;
  }

  std::map<std::string, std::set<std::string>> readers_;
};

// When a test fails, as in `error_if: ">10"`. Empty if any bad row fails it.
std::string ThresholdOf(const Node& test, const char* key) {
  const std::string condition = TextAt(test.config(), key);
  const std::string count = RelationKey(TextAt(test.config(), "fail_calc"));
  const std::string dense = RelationKey(condition);
  if (!count.empty() && count != "count(*)") return dense.empty() ? "!= 0" : condition;
  return dense.empty() || dense == "!=0" || dense == ">0" ? "" : condition;
}

bool Blocks(const Node& test) { return AsciiUpper(TextAt(test.config(), "severity")) != "WARN"; }

// Returns the tables that the test reads, first the one that it is written under.
std::vector<std::string> TablesOf(const Manifest& manifest, const Node& test) {
  std::vector<std::string> tables;
  const Node* attached = manifest.Find(TextAt(test.json, "attached_node"));
  const std::string model = TextAt(At(At(test.json, "test_metadata"), "kwargs"), "model");
  for (const std::string& id : test.inputs) {
    const Node* input = manifest.Find(id);
    const std::string as_source = fmt::format(
        "source('{}', '{}')", TextAt(input->json, "source_name"), TextAt(input->json, "name"));
    const bool is_subject = input == attached || model.find(as_source) != kNoPosition;
    tables.insert(is_subject ? tables.begin() : tables.end(), input->table);
  }
  return tables;
}

bool AddAcceptedValues(const Json& arguments, const std::string& column, bool blocks,
                       Draft& draft) {
  const Json& values = At(arguments, "values");
  const auto is_plain = [&](const Json& value) {
    if (!value.is_string()) return value.is_number_integer();
    const std::string text = value;
    return At(arguments, "quote") != false && !text.empty() &&
           text.find_first_of("'{(") == kNoPosition;
  };
  if (!values.is_array() || values.empty() || !std::all_of(values.begin(), values.end(), is_plain))
    return false;
  return draft.ChecksOf("accepted_values", blocks).emplace(column, ToKeys(values)).second;
}

// Returns whether the test has a short form.
bool AddShortCheck(const Node& test, const std::vector<std::string>& tables, bool blocks,
                   Draft& draft) {
  const Json& metadata = At(test.json, "test_metadata");
  const Json& arguments = At(metadata, "kwargs");
  const std::string name = TextAt(metadata, "name");
  const std::optional<std::string> column = AsColumnName(TextAt(arguments, "column_name"));
  const std::vector<std::string> macros = TextsAt(At(test.json, "depends_on"), "macros");
  if (!column || draft.kind == Draft::Kind::kDeclared || !TextAt(test.config(), "where").empty() ||
      std::ranges::count(macros, "macro.dbt.test_" + name) == 0 ||
      !TextAt(test.json, "description").empty())
    return false;
  if (name == "not_null" || name == "unique") {
    draft.ChecksOf(name, blocks).push_back(*column);
    return true;
  }
  if (name == "accepted_values") return AddAcceptedValues(arguments, *column, blocks, draft);
  const std::optional<std::string> field = AsColumnName(TextAt(arguments, "field"));
  const std::string to = AsCall(SplitWords(TextAt(arguments, "to"))).name;
  if (name != "relationships" || !field || field->find('.') != kNoPosition || tables.size() > 2 ||
      (to != "ref" && to != "source"))
    return false;
  return draft.ChecksOf("references", blocks).emplace(*column, tables.back() + "." + *field).second;
}

void AddCheckFile(Conversion& conversion, const Node& test, const std::string& table,
                  std::string sql, const std::string& threshold, bool blocks) {
  if (!threshold.empty()) {
    if (const std::string limit = TextAt(test.config(), "limit"); !limit.empty())
      sql = Wrapped("SELECT * FROM", sql, " LIMIT " + limit);
    const std::string count = TextAt(test.config(), "fail_calc");
    sql = Wrapped(fmt::format("SELECT * FROM (SELECT {} AS failures FROM",
                              count.empty() ? "count(*)" : count),
                  sql, ") WHERE failures " + threshold);
  }
  Keys keys = Keys::object();
  if (const std::string text = TextAt(test.json, "description"); !Trim(text).empty())
    keys["description"] = Trim(text);
  if (!blocks) keys["on_failure"] = "warn";
  const std::string first =
      PathOf("checks", table, "/" + AsciiLower(SafeName(TextAt(test.json, "name"))));
  std::string path = first + ".sql";
  for (int number = 2; conversion.project.files.contains(path); ++number)
    path = fmt::format("{}_{}.sql", first, number);
  conversion.project.files[path] = WithFrontMatter(keys, sql);
}

void ConvertDataTest(Conversion& conversion, const Node& test, BuildOrder& models,
                     BuildOrder& order) {
  conversion.ReportSettings(test, {"severity", "where", "limit", "fail_calc", "warn_if", "error_if",
                                   "store_failures", "store_failures_as"});
  const std::vector<std::string> tables = TablesOf(conversion.manifest, test);
  if (tables.empty()) {
    return conversion.report.NeedsPerson(
        test.file,
        fmt::format("The test `{}` is left out, since it has no `ref` or `source` to say "
                    "which table it checks.",
                    TextAt(test.json, "name")));
  }
  const std::string host = order.PlaceCheck(tables);
  const bool blocks = Blocks(test);
  const std::string threshold = ThresholdOf(test, blocks ? "error_if" : "warn_if");
  const bool is_in_place = host == tables.front();
  // A `references` check moves to a table downstream by itself.
  if ((is_in_place || models.IsAfter(host, tables.front())) && threshold.empty() &&
      AddShortCheck(test, tables, blocks, conversion.drafts.at(tables.front())))
    return;
  const std::string sql = RecoverQuery(conversion, test).sql;
  AddCheckFile(conversion, test, host, sql, threshold, blocks);
  if (const std::string warning = ThresholdOf(test, "warn_if");
      blocks && warning != threshold && !threshold.empty())
    AddCheckFile(conversion, test, host, sql, warning, false);
  if (!is_in_place && test.json.contains("test_metadata")) {
    conversion.report.Changed(
        test.file, fmt::format("The test `{}` is now a check of `{}`, which is built after `{}`.",
                               TextAt(test.json, "name"), host, tables.front()));
  }
}

}  // namespace

bool FailsForAnyRow(const Node& test) {
  return Blocks(test) && ThresholdOf(test, "error_if").empty() &&
         TextAt(test.config(), "where").empty();
}

void ConvertDataTests(Conversion& conversion) {
  BuildOrder models(conversion.manifest);
  BuildOrder order = models;
  // If two tables test each other, a test that blocks is the one that keeps its place.
  for (const bool blocks : {true, false}) {
    for (const Node& node : conversion.manifest.nodes()) {
      if (node.kind == Node::Kind::kTest && Blocks(node) == blocks)
        ConvertDataTest(conversion, node, models, order);
    }
  }
}

}  // namespace lakana::dbt
