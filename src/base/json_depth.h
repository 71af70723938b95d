// For JSON from outside: copying, comparing or printing a value recurses as deep as it nests.
#pragma once

#include <string_view>

namespace lakana {

// Reads only brackets and quotes. The parser's own callback would do, but with one it takes
// quadratic time over an array of objects.
bool JsonNestsOver(std::string_view text, int levels);

}  // namespace lakana
