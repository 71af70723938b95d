// Addresses of package indexes, which may carry a password.
#pragma once

#include <string>
#include <string_view>

#include "base/settings.h"

namespace lakana::python {

// Without user, password or final slash: how a lock names the index, and how we may show it.
std::string PlainUrl(std::string_view url);

// `text` without the password of `url`; without its user, if that is all it has.
std::string RedactPassword(std::string_view text, std::string_view url);

// The operator's extra index, password included, or "". Throws kUsage for a bad setting.
const std::string& ExtraIndex(const Settings& settings);

}  // namespace lakana::python
