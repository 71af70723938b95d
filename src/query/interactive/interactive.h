// What a person may type at a prompt but an asset may not hold: DESCRIBE, SHOW, EXPLAIN,
// `information_schema`, a PIVOT whose columns depend on the data, and a local file. Each is turned
// into ordinary queries, so rights and policies apply as they always do.
#pragma once

#include <deque>
#include <string>

#include "base/files.h"
#include "query/bind.h"

namespace lakana::query {

class InteractiveBinder {
 public:
  // `own_tables` is asked for each name first, as the resolver of query::Bind is.
  InteractiveBinder(const Context& context, engine::Definitions definitions,
                    TableResolver own_tables = {});

  // Throws as query::Bind does. The result lasts as long as this object.
  BoundQuery Bind(const std::string& statement);

  // Whether a result so far came from anything but the user's own text over tables and views.
  bool has_used_extras() const { return has_used_extras_; }
  // Whether the values of some rows became the names of columns.
  bool has_pivoted() const { return has_pivoted_; }
  const engine::Definitions& definitions() const { return definitions_; }
  // What the reader of a file skipped, renamed or assumed.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  BoundQuery BindQuery(const std::string& sql, const TableResolver& first = {});
  std::optional<ResolvedTable> Resolve(const engine::TableReference& table);
  BoundQuery Describe(const std::string& sql);
  BoundQuery Explain(const std::string& sql, bool analyze);
  bool HidesAnything(const BoundQuery& query) const;

  const Context& context_;
  const engine::Definitions definitions_;
  const TableResolver own_tables_;
  std::deque<TempDir> folders_;
  std::map<std::string, engine::SplicedSql> files_;  // By path. Each is read once.
  std::vector<std::string> notes_;
  bool has_used_extras_ = false;
  bool has_pivoted_ = false;
};

}  // namespace lakana::query
