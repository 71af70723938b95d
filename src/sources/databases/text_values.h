// Reads a value from the text that a database prints for it.
#pragma once

#include <string_view>

#include "engine/pipe/row_pipe.h"
#include "sources/databases/remote_database.h"

namespace lakana::sources {

// Throws UnreadableText unless the column's type holds the value exactly. A time without a zone
// counts as UTC.
void AddFromText(engine::PipedColumn& out, const RemoteColumn& column, std::string_view text);

// The errors for a value that can't be read. `what` describes it, and `text` is it.
Error UnreadableValue(const RemoteColumn& column, std::string_view what);
Error UnreadableText(const RemoteColumn& column, std::string_view text);

}  // namespace lakana::sources
