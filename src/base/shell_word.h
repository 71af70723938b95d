// For the commands that a message suggests, which people paste into a shell.
#pragma once

#include <string>
#include <string_view>

namespace lakana {

// `text` as one argument: in quotes, unless it needs none.
std::string ShellWord(std::string_view text);

}  // namespace lakana
