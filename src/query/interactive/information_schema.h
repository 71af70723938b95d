// The standard views of the catalog. They list only what the caller may see.
#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "catalog/descriptions.h"
#include "query/context_fwd.h"

namespace lakana::query {

// Returns a SELECT of the rows of `information_schema.schemata`, `.tables` or `.columns`. Returns
// "" for any other name, and where the environment has a table of that name.
std::string SelectInformationSchema(const Context& context, const std::string& name);

struct ListedColumn {
  std::string name;
  std::string type = "VARCHAR";
};

struct ListedTable {
  catalog::Object object;
  catalog::Descriptions descriptions;
  bool is_readable = false;
};

std::vector<ListedTable> ListVisibleTables(const Context& context);
// A table that is damaged, or a view that no longer binds, has none.
// REQUIRES: the caller may read the object.
std::vector<ListedColumn> ListColumnsOf(const Context& context, const catalog::Object& object);

// Returns a SELECT of `rows`, each of which is an array with a value for each column.
std::string SelectOfRows(const std::vector<ListedColumn>& columns, const Json& rows);

}  // namespace lakana::query
