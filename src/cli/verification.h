// What `status --verify` adds.
#pragma once

#include <optional>

#include "base/error.h"
#include "base/json_fwd.h"
#include "cli/session.h"

namespace lakana::cli {

// The report of each environment, or only of that which `--env` names.
Json VerifyEnvironments(Session& session);
void ShowVerification(const Json& reports);
// What the command fails with, if anything is damaged.
std::optional<Error> VerificationError(const Json& reports);

}  // namespace lakana::cli
