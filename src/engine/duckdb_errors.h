// Converts DuckDB's errors to ours. Code elsewhere uses the kind, code and subject that are set
// here, and doesn't read DuckDB's wording.
#pragma once

#include <string_view>

#include "base/error.h"

namespace lakana::engine {

// Our SQL starts the text of an `error()` call with this mark to raise kUnstorableValue. The text
// may end with a line that starts with `hint: `.
inline constexpr std::string_view kUnstorableValueMark = "unstorable value: ";

// Our own table function fails with this text, which gives kTransient.
inline constexpr const char* kBrokenRowsMessage = "the stream of rows into the SQL engine broke";

// `report` is the JSON that DuckDB gives for a failed statement, or null.
Error ConvertError(const char* report);

// Rewords DuckDB's depth limit error, which advises a SET that no query may contain. Returns
// whether `error` was that error.
bool RewordDepthLimit(Error& error);

}  // namespace lakana::engine
