// Reads a value from the text that a database prints for it.
#pragma once

#include <string_view>

#include "engine/pipe/row_pipe.h"
#include "sources/databases/remote_database.h"

namespace lakana::sources {

// Returns false, and adds nothing, unless the column's type holds the value exactly. Only a float
// or a double may round it. A time without a zone counts as UTC.
bool AddFromText(engine::PipedColumn& column, std::string_view text);

// The errors for a value that can't be read. `what` describes it, and `text` is it.
Error UnreadableValue(const RemoteColumn& column, std::string_view what);
Error UnreadableText(const RemoteColumn& column, std::string_view text);

}  // namespace lakana::sources
