#include "access/access.h"

#include <array>

#include <fmt/format.h>

#include "base/error.h"
#include "base/ids.h"
#include "base/text.h"

namespace lakana::access {
namespace {

// In the order of Right.
constexpr auto kRightNames = std::to_array<std::string_view>(
    {"READ_TABLE", "WRITE_TABLE", "CREATE_TABLE", "DROP_TABLE", "READ_NAMESPACE",
     "CREATE_NAMESPACE", "DROP_NAMESPACE", "READ_ENVIRONMENT", "MANAGE_ENVIRONMENT", "SUBMIT_QUERY",
     "DEPLOY", "RUN", "MANAGE_SECRETS", "MANAGE_INDEXES"});

}  // namespace

void CreateAdmin(db::Transaction& tx) {
  tx.Execute("INSERT INTO principals (id, name, name_key, is_admin) VALUES (?, ?, ?, 1)",
             {NewId(), kAdmin, kAdmin});
}

Caller GetPrincipal(db::Transaction& tx, std::string_view name) {
  const auto row =
      tx.QueryOne("SELECT id, name, is_admin FROM principals WHERE name_key = ?", {FoldName(name)});
  if (!row) throw Error(ErrorKind::kNotFound, fmt::format("there is no principal `{}`", name));
  return {(*row)[0].Text(), (*row)[1].Text(), (*row)[2].Integer() != 0};
}

void Authorize(const Caller& caller, Right right, std::string_view object) {
  if (caller.is_admin) return;
  throw Error(ErrorKind::kForbidden,
              fmt::format("`{}` lacks the right {} on `{}`", caller.name,
                          kRightNames.at(static_cast<size_t>(right)), object));
}

}  // namespace lakana::access
