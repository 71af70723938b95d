// A query with all that it takes to trace its columns later, when its tables may have changed.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "catalog/security/provenance.h"
#include "engine/sql/file_column.h"
#include "query/context.h"

namespace lakana::query {

struct Recipe {
  struct Table {
    catalog::ProvenanceInput input;
    std::vector<iceberg::Field> fields;
    bool is_past = false;    // There is one of these for each `AT`, in the order that they are met.
    bool is_source = false;  // Then `*` leaves its `_file` out.
    // The snapshot that a bound query reads, and its rows before deletes. 0 where that is past.
    std::int64_t snapshot_id = 0;
    std::int64_t rows = 0;
  };

  std::string sql;                           // As a view stores it.
  std::map<std::string, std::string> views;  // The SQL of those beneath it, by folded name.
  std::vector<Table> tables;
  engine::FileInStar file = engine::FileInStar::kHidden;
  bool policies_exist = false;  // Whether the instance had any when the query was bound.

  // `table` as a query reads it, with these columns.
  static Table TableOf(const catalog::Object& table, std::vector<iceberg::Field> fields);
};

// The recipe of a query that isn't bound. `look_up` gives a view's SQL, or a table.
using RecipeLookUp = std::function<std::variant<std::string, Recipe::Table>(const std::string&)>;
Recipe DraftRecipe(const Context& context, std::string sql, const RecipeLookUp& look_up);

// The names of the result's columns. Throws kQuery.
std::vector<std::string> ResultNames(const Context& context, const Recipe& recipe);

// The fields of a new table with these columns.
std::vector<iceberg::Field> NumberedFields(const std::vector<engine::Column>& columns);

// The pending record of a write of the query's result. `result` has the name of each of its
// columns, and `fields` are those of the table that takes them. `derived` maps each further field
// that holds values of the result to the column that they come from.
catalog::Provenance PendingRecord(const Recipe& recipe, const std::vector<std::string>& result,
                                  const std::vector<iceberg::Field>& fields,
                                  const std::map<std::string, std::string>& derived = {});

// Makes a pending record traced, or untraceable.
void Trace(const Context& context, catalog::Provenance& record);

// Traces the records that the environment's policies need, for these tables.
void TracePending(const Context& context, const std::vector<catalog::Object>& tables);

}  // namespace lakana::query
