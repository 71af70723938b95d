// Binds a statement that someone typed, with a project's variables, macros and search path.
// Private to this folder.
#pragma once

#include <optional>
#include <string>

#include "api/call.h"
#include "api/messages/queries.h"
#include "query/interactive/interactive.h"

namespace lakana::api {

// The project is the one whose files the caller sends. If the caller sends none, it is the one that
// is deployed in the environment, if there is just one and the caller may see it.
class ScopedQuery {
 public:
  ScopedQuery(const Call& call, const QueryScope& scope, const std::string& statement);

  const query::BoundQuery& rows() const { return rows_; }
  const query::InteractiveBinder& binder() const { return *binder_; }

 private:
  std::optional<query::InteractiveBinder> binder_;
  query::BoundQuery rows_;
};

}  // namespace lakana::api
