#include "test_runner/runner.h"

#include <algorithm>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/result_stream.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"
#include "iceberg/file_column.h"
#include "platform/parallel.h"
#include "project/refusal.h"
#include "project/types/declared_types.h"
#include "test_runner/cases.h"
#include "test_runner/comparison.h"

namespace lakana::test_runner {
namespace {

using project::Asset;

TypedColumns WithSqlTypes(const query::Context& context, const ShownColumns& shown) {
  TypedColumns columns;
  for (const auto& [name, type] : shown) {
    TypedColumn& column = columns.emplace_back(TypedColumn{name, type});
    // A view may have a type that no table does, and that is shown as in SQL.
    project::Findings().Check(
        [&] { column.type = engine::SqlTypeName(ingest::ParseColumnType(column.type)); });
    if (column.type.find("STRUCT(") != kNoPosition || column.type.ends_with(']'))
      column.parts = query::BindFiles(context, "SELECT NULL::" + column.type).columns.at(0).type;
  }
  return columns;
}

// Only a query that is the asset's whole result can run without a table to write to.
bool IsPlainQuery(const Asset& asset) {
  const auto is_own = [&](const project::Input& input) {
    return FoldName(input.name) == FoldName(asset.name);
  };
  return asset.IsDuckDbSql() && !asset.KeepsRows() && std::ranges::none_of(asset.inputs, is_own);
}

class CaseRunner {
 public:
  CaseRunner(Workbench& bench, const std::vector<Case>& cases, const ColumnFinder& find_columns)
      : bench_(bench), context_(bench.context()) {
    std::map<std::string, std::vector<const YamlNode*>> uses;
    for (const Case& each : cases) {
      for (const YamlNode& table : each.given) uses[FoldName(table.key)].push_back(&table);
    }
    for (const auto& [key, nodes] : uses) columns_[key] = FindColumns(nodes, find_columns);
  }

  CaseResult Run(const Case& test) {
    const SteadyClock::time_point start = SteadyClock::now();
    CaseResult result{test.asset->name, test.name, test.place.path, test.place.line};
    try {
      result.differences = Compare(test);
      result.state = result.differences.empty() ? "passed" : "failed";
    } catch (const Error& error) {
      context_.cancel.Check();
      result.state = "errored";
      result.error = error;
    }
    result.elapsed_ms = std::chrono::duration_cast<Millis>(SteadyClock::now() - start).count();
    return result;
  }

 private:
  struct Table {
    std::string name;
    TypedColumns columns;
    Rows rows;
    std::string select;
  };

  // The project says best what a table will have, and then the instance. Failing both, the columns
  // are those that any case gives it.
  TypedColumns FindColumns(const std::vector<const YamlNode*>& nodes,
                           const ColumnFinder& find_columns) const {
    const std::string& name = nodes.front()->key;
    ShownColumns shown;
    if (const Asset* asset = bench_.manifest().Find(name)) shown = asset->inferred.columns;
    if (const project::ExternalTable* table = bench_.manifest().FindDeclared(name)) {
      for (const auto& [column, type] : table->columns) shown.emplace_back(column, type);
    }
    if (shown.empty()) shown = find_columns(name);
    if (!shown.empty()) return WithSqlTypes(context_, shown);
    Rows all;
    TypedColumns guessed;
    // A case whose rows can't be read says so when it runs.
    for (const YamlNode* node : nodes) {
      project::Findings().Check([&] {
        std::ranges::move(ReadRows(context_, bench_.tree().root, *node, {}),
                          std::back_inserter(all));
      });
    }
    project::Findings().Check([&] { guessed = GuessColumns(context_, all); });
    return guessed;
  }

  Table ReadTable(const YamlNode& node, bool wants_file_column) const {
    Table table{node.key, columns_.at(FoldName(node.key))};
    table.rows = ReadRows(context_, bench_.tree().root, node, table.columns);
    if (table.columns.empty()) {
      throw node.Problem(fmt::format("the columns of `{}` are unknown", node.key),
                         "give each a type under `columns`, in the file of its source or asset");
    }
    const std::string file_column(iceberg::kFileColumn);
    const auto has_file = [&](const YamlNode& row) {
      return FindValue(row, file_column) != nullptr;
    };
    if (IsSource(table.name) && !wants_file_column && std::ranges::none_of(table.rows, has_file))
      std::erase_if(table.columns,
                    [&](const TypedColumn& column) { return column.name == file_column; });
    table.select = SelectRows(table.rows, table.columns, "`" + table.name + "`");
    return table;
  }

  bool IsSource(const std::string& name) const {
    const Asset* asset = bench_.manifest().Find(name);
    return asset != nullptr && asset->Is<project::Source>();
  }

  project::Variables VariablesOf(const Case& test) const {
    project::Variables variables = bench_.manifest().variables;
    for (const YamlNode& entry : test.variables) {
      if (!variables.contains(AsciiLower(entry.key))) {
        throw entry.Problem(fmt::format("there is no variable `{}`", entry.key),
                            project::HintForVariable(entry.key, variables));
      }
      project::ReadVariable(entry, variables);
    }
    return variables;
  }

  query::BoundQuery BindQuery(const Asset& asset, const std::string& text,
                              project::Variables variables, const std::vector<Table>& tables) {
    const project::Manifest values{.variables = std::move(variables),
                                   .macros = bench_.manifest().macros};
    const engine::Definitions definitions = values.Definitions(asset.whole_names);
    const auto resolve = [&](const engine::TableReference& reference) {
      const Table& table = *std::ranges::find_if(
          tables, [&](const Table& each) { return IsGivenFor(each.name, reference.name); });
      return query::ResolvedTable{
          engine::SplicedSql(table.select),
          IsSource(table.name) && table.columns.back().name == iceberg::kFileColumn};
    };
    query::BoundQuery query{query::SpliceTables(
        context_,
        engine::ParseQuery(asset.QueryIn(text), context_.engine, context_.cancel, definitions),
        resolve)};
    // An asset's cases mostly have the same columns, and binding takes as long as running.
    std::string key = asset.name;
    for (const Table& table : tables)
      key += fmt::format(" {} {}", table.name, table.columns.size());
    for (const std::string& name : asset.variables) key += " " + definitions.variables.at(name);
    if (const std::scoped_lock lock(mutex_);
        results_.contains(key) && asset.volatile_call.empty()) {
      query.columns = results_.at(key);
      return query;
    }
    query.columns = query.sql.Describe(context_.engine, context_.cancel);
    project::RequireResultTypes(asset, query.columns);
    const std::scoped_lock lock(mutex_);
    results_[key] = query.columns;
    return query;
  }

  query::BoundQuery BuildAsset(Asset asset, const project::Variables& variables,
                               const std::vector<Table>& tables) {
    std::map<std::string, std::string> selects;
    for (const Table& table : tables) {
      selects[table.name] = table.select;
      for (project::Input& input : asset.inputs) {
        if (input.name.find('.') != kNoPosition || !IsGivenFor(table.name, input.name)) continue;
        asset.whole_names[FoldName(input.name)] = table.name;
        input.name = table.name;
      }
    }
    return bench_.Build(std::move(asset), variables, selects);
  }

  // One query gives both sides, so that the engine writes their values alike.
  std::vector<std::string> Compare(const Case& test) {
    const Asset& asset = *test.asset;
    const std::string text =
        asset.Is<project::SqlAsset>() ? bench_.tree().ReadText(asset.path) : "";
    std::vector<Table> tables;
    tables.reserve(test.given.size());
    for (const YamlNode& node : test.given)
      tables.push_back(
          ReadTable(node, text.empty() || text.find(iceberg::kFileColumn) != kNoPosition));
    Table expected{"the result"};
    try {
      const query::BoundQuery result = IsPlainQuery(asset)
                                           ? BindQuery(asset, text, VariablesOf(test), tables)
                                           : BuildAsset(asset, VariablesOf(test), tables);
      for (const auto& [name, type] : result.columns)
        expected.columns.push_back(
            {name, type.name == "NULL" || type.name == "ENUM" ? "VARCHAR" : type.ToString(), type});
      expected.rows = ReadRows(context_, bench_.tree().root, test.expect, expected.columns);
      const size_t width = result.columns.size();
      const engine::SplicedSql wanted(SelectRows(expected.rows, expected.columns, expected.name));
      const auto both = DecodeJson<std::vector<TextRow>>(
          engine::SelectAsText(result.sql, width)
              .Wrap(fmt::format("({}) UNION ALL (", engine::SelectAsText(wanted, width).text()),
                    ")")
              .Execute(context_.engine, context_.cancel));
      const auto middle = both.begin() + std::ssize(expected.rows);
      return FindDifferences({expected.columns,
                              expected.rows,
                              {both.begin(), middle},
                              {middle, both.end()},
                              test.is_ordered});
    } catch (Error& error) {
      if (error.kind != ErrorKind::kQuery) throw;
      tables.push_back(std::move(expected));
      for (const Table& table : tables) BlameValue(context_, table.rows, table.columns);
      if (!text.empty()) query::LocateError(error, asset.path, text, asset.SqlOffset());
      throw;
    }
  }

  Workbench& bench_;
  const query::Context& context_;
  std::map<std::string, TypedColumns> columns_;  // By FoldName.
  std::mutex mutex_;
  std::map<std::string, std::vector<engine::Column>> results_;  // Guarded by mutex_.
};

void CheckTimeOfCase(const query::Context& context, const Case& test) {
  if (!test.now) return;
  if (test.now->kind != YamlNode::Kind::kScalar)
    throw test.now->Problem("`now` must be a time, such as 2024-03-01 12:00:00");
  BlameValue(context, {{.kind = YamlNode::Kind::kMap, .items = {*test.now}}},
             {{"now", "TIMESTAMPTZ"}});
}

}  // namespace

TestReport RunUnitTests(Workbench& bench, const run::Selection& selection,
                        const ColumnFinder& find_columns) {
  project::Findings findings;
  const std::vector<Case> cases = ReadCases(
      bench.tree(), bench.manifest(), run::SelectAssets(bench.manifest(), selection), findings);
  // The engine has one clock, so the cases run in groups that agree on the time.
  std::map<std::string, std::vector<size_t>> by_time;
  for (size_t i = 0; i < cases.size(); ++i) {
    findings.Check([&] { CheckTimeOfCase(bench.context(), cases[i]); });
    by_time[cases[i].now.value_or(YamlNode()).scalar].push_back(i);
  }
  if (!findings.errors.empty()) throw project::Refusal(findings.errors, {});
  CaseRunner runner(bench, cases, find_columns);
  TestReport report{.cases = std::vector<CaseResult>(cases.size())};
  for (auto& [time, indexes] : by_time) {
    bench.SetClock(time);
    const auto run = [&](size_t index) { report.cases[index] = runner.Run(cases[index]); };
    std::vector<size_t> plain;
    for (const size_t index : indexes)
      IsPlainQuery(*cases[index].asset) ? plain.push_back(index) : run(index);
    ParallelFor(plain.size(), UsableCores(), [&](size_t i) { run(plain[i]); });
  }
  report.passed = std::ranges::count(report.cases, "passed", &CaseResult::state);
  report.failed = std::ssize(report.cases) - report.passed;
  return report;
}

Error FailureOf(const CaseResult& result) {
  const std::string details =
      result.error ? result.error->Render() : Join(result.differences, "\n");
  return {ErrorKind::kFailed, Location{result.path, static_cast<int>(result.line)},
          fmt::format("the case `{}` {}:\n  {}", result.name,
                      result.error ? "couldn't run" : "failed", ReplaceAll(details, "\n", "\n  "))};
}

}  // namespace lakana::test_runner
