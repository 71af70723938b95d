// The state of one import, and the steps that work on it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dbt/import.h"
#include "dbt/jinja/alignment.h"
#include "dbt/yaml_text.h"

namespace lakana::dbt {

// An asset whose file isn't written yet, since tests may still add checks to it.
struct Draft {
  enum class Kind : std::uint8_t { kSql, kPython, kSeed, kSource, kDeclared };

  Kind kind = Kind::kSql;
  Keys keys = Keys::object();
  std::string code;
  std::string function;             // For Python: the function that the keys decorate.
  std::set<std::string> variables;  // The variables that its SQL uses as `$name`.
  std::set<std::string> frozen_variables;

  // Adds an item to a list of short checks such as `not_null`, or an entry to a map of them.
  Keys& ChecksOf(const std::string& form, bool blocks);
};

// An `is_incremental()` arm that was left out.
struct Filter {
  std::string text = "?";  // An unreadable one is `?`.
  std::string unfilled;    // The same, with a placeholder for each of `variables`.
  std::set<std::string> variables;
};

// The SQL of a node as its first run, or a full refresh, would compile it.
struct Query {
  std::string sql;
  std::optional<Columns> columns;  // Unknown if it doesn't bind.
  std::vector<Filter> filters;
  std::string later_sql;            // With the filters in their places. Empty if those are unknown.
  bool has_first_run_code = false;  // Whether `sql` has code that dbt's later runs left out.
  std::set<std::string> variables;
  std::set<std::string> frozen_variables;
};

struct Conversion {
  Conversion(Manifest& manifest, Database* database, fs::path destination, Report& report,
             const Cancellation& cancel);

  // Returns the name as SQL, with quotes only where they are needed.
  std::string NameSql(const std::string& name) const;
  std::string TableSql(const std::string& table) const;
  // Lets later queries bind to the table.
  void Declare(const std::string& table, const std::optional<Columns>& columns);
  // Returns the table's type for a SQL type, or nothing if it has none.
  std::optional<std::string> TableTypeOf(const std::string& sql_type);
  // Starts the node's asset, with its description, owner, tags and columns' descriptions.
  Draft& StartDraft(const Node& node, Draft::Kind kind);
  // Reports each of the node's settings that isn't among `carried`, and has an effect in dbt.
  void ReportSettings(const Node& node, const std::set<std::string>& carried);

  Manifest& manifest;
  Database* const database;
  const fs::path destination;
  Report& report;
  const JinjaMacros macros;
  ImportEngine engine;
  std::set<std::string> keywords;
  std::set<std::string> functions;
  std::map<std::string, std::string> variables;  // Each value as YAML.
  std::map<std::string, Draft> drafts;           // By table.
  ImportedProject project;
};

// Returns the path of a table's file under `folder`.
std::string PathOf(std::string_view folder, const std::string& table, std::string_view extension);
std::string WithFrontMatter(const Keys& keys, const std::string& sql);

Query RecoverQuery(Conversion& conversion, const Node& node);
// Makes the query's result one that a table can store, where there is one obvious way.
void FitForTable(Conversion& conversion, const Node& node, Query& query);

void ConvertSeed(Conversion& conversion, const Node& node);
void ConvertSource(Conversion& conversion, const Node& node);
void ConvertModel(Conversion& conversion, const Node& node);
// Adds the keys of an incremental model, and returns the settings that it has dealt with.
std::set<std::string> ConvertIncremental(Conversion& conversion, const Node& node, Query& query,
                                         Keys& keys);
// Sets the draft's code and inputs.
void ConvertPythonCode(Conversion& conversion, const Node& node, Draft& draft);
void AddPythonFiles(Conversion& conversion);
void ConvertSnapshot(Conversion& conversion, const Node& node);
// Whether one bad row anywhere in its table makes the test stop dbt.
bool FailsForAnyRow(const Node& test);
void ConvertDataTests(Conversion& conversion);
void ConvertUnitTests(Conversion& conversion);
// Reports what belongs to no converted node.
void ReportLeftovers(Conversion& conversion);

}  // namespace lakana::dbt
