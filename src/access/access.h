// Who is asking, and whether they may. An embedded instance has one principal, `admin`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "db/database.h"

namespace lakana::access {

inline constexpr std::string_view kAdmin = "admin";

struct Caller {
  std::string id;
  std::string name;
  bool is_admin = false;
};

enum class Right : std::uint8_t {
  kReadTable,
  kWriteTable,
  kCreateTable,
  kDropTable,
  kReadNamespace,
  kCreateNamespace,
  kDropNamespace,
  kReadEnvironment,
  kManageEnvironment,
  kSubmitQuery,
  kDeploy,
  kRun,
  kManageSecrets,
  kManageIndexes,
};

void CreateAdmin(db::Transaction& tx);
// Throws kNotFound.
Caller GetPrincipal(db::Transaction& tx, std::string_view name);

// Throws kForbidden, naming the right and `object`. Denies all but an admin.
void Authorize(const Caller& caller, Right right, std::string_view object);

}  // namespace lakana::access
