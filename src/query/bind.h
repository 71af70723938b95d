// Turns a user's SQL into SQL that reads whole snapshots, all from one moment.
// The SQL is checked against the allow-list, and its names are resolved in one snapshot of the
// database. Each table is then replaced in the text by a subquery that reads its files by field id.
// So no user's name enters DuckDB's catalog, and a map of offsets takes errors back to the user's
// file. Last, the query is prepared for its columns, unless the deploy bound it against the same
// ones.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/publish.h"
#include "catalog/security/policies.h"
#include "engine/parquet/parquet_writer.h"
#include "query/context_fwd.h"
#include "query/table_resolver.h"

namespace lakana::query {

struct Recipe;

struct BoundQuery {
  engine::SplicedSql sql;
  std::vector<engine::Column> columns;
  engine::RowOrder order = engine::RowOrder::kAny;  // How a table should store the rows.
  bool by_user = false;                             // False for a SELECT of our own.
  std::vector<std::string> names;  // The tables and views that the SQL names directly.
  // The objects in `names`, and everything beneath their views.
  std::vector<catalog::InputVersion> inputs;
  // Each of `inputs`, as it was read. Set only for a user's query.
  std::vector<catalog::Object> objects;
  std::vector<catalog::CallerPolicies> policies;  // The policies on each of `objects`.
  // Set if `sql` only scans this file, so that a table may reuse its pages.
  std::filesystem::path file;
  engine::FileInStar file_in_star = engine::FileInStar::kHidden;
  std::shared_ptr<const Recipe> recipe;  // Set only for a user's query.

  // Returns the position of an object in `inputs`, `objects` and `policies`.
  std::size_t IndexOf(const std::string& object_id) const;
};

// Returns a query in which the rows that fail a condition on its columns may be missing.
using NarrowedQuery = std::function<BoundQuery(const std::string& condition)>;

using FieldsByTable = std::map<std::string, std::vector<iceberg::Field>>;  // By folded name.

// What a caller knows that may spare work. Each is optional.
struct Shortcuts {
  // A condition on the result's columns; rows that fail it may then be missing. It is asked for
  // only if that could save reading files.
  std::function<std::string()> narrowing;
  // The result's columns, given those of the tables that are read whole and as they are now.
  std::function<std::optional<std::vector<engine::Column>>(const FieldsByTable&)> columns;
};

// An error has an offset into `sql` where one is known. A missing table is kNotFound.
// `definitions` are a project's variables and macros; an error in a macro has its place instead.
// `resolver` is asked for each name before the catalog is, also beneath views. A table that it
// gives needn't exist, so the resolver itself must apply the caller's rights and policies.
BoundQuery Bind(const Context& context, std::string_view sql,
                const engine::Definitions& definitions = {}, const Shortcuts& shortcuts = {},
                engine::FileInStar file = engine::FileInStar::kHidden,
                const TableResolver& resolver = {});

// Like Bind, but no data file is listed or fetched. In the result's SQL, each table is an
// engine::TracedInput with its position in the recipe, and has no rows. Rebind gives SQL that runs.
BoundQuery Outline(const Context& context, std::string_view sql,
                   const engine::Definitions& definitions, const Shortcuts& shortcuts,
                   const TableResolver& resolver = {});

// Binds `sql` again, over the versions of the tables that `first` read, and under the same
// policies. `resolver` may be empty. Shortcuts explains `narrowing`.
BoundQuery Rebind(const Context& context, std::string_view sql,
                  const engine::Definitions& definitions, const BoundQuery& first,
                  const TableResolver& resolver,
                  const std::function<std::string()>& narrowing = {});

// A view's stored SQL, over the `objects` that an earlier binding read. Rights and policies are
// the caller's, as they are now.
BoundQuery BindAsOf(const Context& context, const std::string& view_sql,
                    const std::vector<catalog::Object>& objects);

// Whole tables or views, by name, all from one moment.
std::vector<BoundQuery> BindTables(const Context& context, const std::vector<std::string>& names);

// A SELECT of our own, over files that the engine may read.
BoundQuery BindFiles(const Context& context, std::string select);

// Gives `error` the place of its offset in `text`, whose byte `start` is the query's first.
void LocateError(Error& error, const std::string& path, std::string_view text,
                 std::size_t start = 0);

}  // namespace lakana::query
