// The manual's pages that are made from the program's own declarations.
#pragma once

#include <string>
#include <string_view>

namespace lakana::cli {

// The Markdown of `commands`, `rights`, `routes` or `settings`. Throws kUsage for another name.
std::string ManualPage(std::string_view name);

}  // namespace lakana::cli
