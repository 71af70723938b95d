// `pg_catalog` and `information_schema`, as PostgreSQL's tools expect them. Their rows come from
// the same listing as those of `lakana sql`'s own `information_schema`, so they hold only what the
// caller may see.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "pgwire/sql/session_facts.h"
#include "pgwire/sql/system_table_list.h"
#include "query/interactive/information_schema.h"

namespace lakana::pgwire {

// Serves one statement, and lists the catalog at most once for it.
class SystemTables {
 public:
  SystemTables(const query::Context& context, const SessionFacts& session)
      : context_(context), session_(session) {}

  // Returns a SELECT of the table's rows, or nothing if `name` isn't a system table's. The tables
  // of `pg_catalog` are named without it.
  std::optional<std::string> Select(const std::string& name);

 private:
  struct Relation {
    query::ListedTable listed;
    std::int64_t oid = 0;
    std::optional<std::vector<query::ListedColumn>> columns;
  };

  std::string SelectSource(RowSource source);
  std::vector<Relation>& Relations();
  const std::vector<query::ListedColumn>& ColumnsOf(Relation& relation);
  const std::map<std::string, std::int64_t>& SchemaOids();
  std::string SelectRelations(bool with_definitions);
  std::string SelectColumns();
  std::string SelectDescriptions();
  std::string SelectNames(RowSource source);

  const query::Context& context_;
  const SessionFacts& session_;
  std::optional<std::vector<Relation>> relations_;
  std::map<std::string, std::int64_t> schema_oids_;
};

// Returns the tables that a name without a namespace may mean, by that name, folded. With a
// `search_path`, each name has only the first on it.
std::map<std::string, std::vector<std::string>> TablesByShortName(
    const std::vector<std::string>& tables, const Variables& variables);

}  // namespace lakana::pgwire
