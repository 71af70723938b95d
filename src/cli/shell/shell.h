// `lakana sql` with no query: reads statements from the terminal, and shows their results.
#pragma once

#include "cli/session.h"

namespace lakana::cli {

int RunShell(Session& session);

}  // namespace lakana::cli
