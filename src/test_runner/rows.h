// A case's rows: reading them from YAML, CSV text or a file, and giving them their types.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/formats/yaml.h"
#include "engine/types/sql_type.h"
#include "query/context_fwd.h"

namespace lakana::test_runner {

struct TypedColumn {
  std::string name;
  std::string type;       // As in SQL.
  engine::SqlType parts;  // The same type, taken apart. It is needed only if it is nested.
};

using TypedColumns = std::vector<TypedColumn>;
// Each row is a map from some columns' names to their values.
using Rows = std::vector<YamlNode>;

// `node` is a list of rows, CSV text, or a file's path from the folder of the node's own file.
// `columns` are the table's, if they are known.
Rows ReadRows(const query::Context& context, const std::filesystem::path& root,
              const YamlNode& node, const TypedColumns& columns);

// Returns the columns that `lakana load` would find in these rows.
TypedColumns GuessColumns(const query::Context& context, const Rows& rows);

// Returns a row's value for a column, or null if the row leaves it out.
const YamlNode* FindValue(const YamlNode& row, const std::string& column);

// Returns a SELECT of the rows, in which what they leave out is NULL. Throws at a column that
// `table` lacks, and at a value that its type would round.
std::string SelectRows(const Rows& rows, const TypedColumns& columns, const std::string& table);

// Throws at the first value that can't be cast to its column's type, if there is one.
void BlameValue(const query::Context& context, const Rows& rows, const TypedColumns& columns);

}  // namespace lakana::test_runner
