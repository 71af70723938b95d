// What every request passes before its handler runs.
#pragma once

#include "api/operation.h"

namespace lakana::api {

// Settles the call's caller and its environment, and checks what the operation needs.
void Admit(const Operation& operation, Call& call);

}  // namespace lakana::api
