// A project's errors and warnings, as the protocol's diagnostics.
#pragma once

#include <map>
#include <string>

#include "base/json_fwd.h"
#include "lsp/protocol/positions.h"
#include "lsp/state/open_project.h"

namespace lakana::lsp {

// Returns a list for each file that has any, by its path in the project. A problem that has no
// place goes to `lakana.yaml`. REQUIRES: the project is up to date.
std::map<std::string, Json> Diagnose(const OpenProject& project, Encoding encoding);

}  // namespace lakana::lsp
