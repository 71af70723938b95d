// What every request passes before its handler runs.
#pragma once

#include "api/operation.h"

namespace lakana::api {

struct Admission {
  access::Caller caller;  // Under `--as`, the other principal.
  catalog::Environment environment;
};

// Settles who calls, and where, and checks what the operation needs. A denial is audited.
Admission Admit(db::Database& database, const Operation& operation, const Request& request);

}  // namespace lakana::api
