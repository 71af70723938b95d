// A view of an embedded instance that changes nothing in its folder. Even a read-only connection
// makes SQLite create files there, so this works on a temporary copy of the database. Tables' files
// are read where they are.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/files.h"
#include "lsp/state/stamp.h"
#include "query/context.h"
#include "storage/stores.h"

namespace lakana::lsp {

// Changes whenever the database of the instance in `folder` does.
Stamp StampOfInstance(const fs::path& folder);

class InstanceCopy {
 public:
  // `scratch` lends its settings, its engine and its temporary folder. Throws kConflict if the
  // database is too busy to copy.
  InstanceCopy(const fs::path& folder, const query::Context& scratch,
               const std::string& environment);

  const query::Context& context() const { return context_.value(); }

 private:
  TempDir copy_;
  db::Database database_;
  storage::Stores stores_;
  std::optional<query::Context> context_;
};

}  // namespace lakana::lsp
