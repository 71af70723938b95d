// Binds a session's queries. Each is admitted, checked and audited as a query over HTTP is, and the
// token is checked again for each.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pgwire/result.h"
#include "pgwire/snapshot.h"
#include "pgwire/values/parameters.h"
#include "query/context.h"

namespace lakana::pgwire {

// Errors' offsets count characters in the client's text.
class Planner {
 public:
  // A plan keeps the cancellation under which it was made, since its store refers to that.
  using Cancel = std::shared_ptr<const Cancellation>;

  Planner(const query::Services& services, QuerySlots slots, std::string token,
          const SessionFacts& session);

  // Checks the token, and that its principal may query something in the session's environment.
  query::Context Admit(const Cancellation& cancel) const;

  // Gives a type to each parameter whose type is 0. It is text if the query doesn't decide.
  void InferTypes(const QueryText& query, std::vector<Oid>& types, const Cancel& cancel) const;
  // Returns the columns that the query has for any values of these types.
  std::vector<Field> Describe(const QueryText& query, const std::vector<Oid>& types,
                              const Cancel& cancel);
  // `promised` holds the columns that the client was told of, if it was.
  std::unique_ptr<Result> Open(const QueryText& query, const std::vector<Parameter>& parameters,
                               const std::optional<std::vector<Field>>& promised,
                               const Cancel& cancel);
  // A transaction above READ COMMITTED fails rather than read a table that has changed since its
  // first query. Call this when a transaction ends.
  void ForgetSnapshot() { snapshot_.reset(); }

 private:
  class Binding;

  std::shared_ptr<const Plan> MakePlan(const QueryText& query,
                                       const std::vector<Parameter>& parameters,
                                       const std::optional<std::vector<Field>>& promised,
                                       const Cancel& cancel);

  const query::Services& services_;
  const QuerySlots slots_;
  const std::string token_;
  const SessionFacts& session_;
  std::optional<Snapshot> snapshot_;
  // Plans that read nothing, by their SQL. Pools test a connection with one before each use.
  std::map<std::string, std::shared_ptr<const Plan>> constant_plans_;
};

}  // namespace lakana::pgwire
