// Links an error in an asset's query to the macros that have a part in it.
#pragma once

#include <cstddef>
#include <string>

#include "base/error.h"
#include "query/context.h"

namespace lakana::engine {
struct Definitions;
}

namespace lakana::run {

// Adds to the hint the other end of the call: the asset's lines, or the macro's. The query starts
// at `sql_offset` of `text`, the file `path`. REQUIRES: `error` isn't yet located in that file.
void HintAtMacros(Error& error, const query::Context& context,
                  const engine::Definitions& definitions, const std::string& path,
                  const std::string& text, std::size_t sql_offset);

}  // namespace lakana::run
