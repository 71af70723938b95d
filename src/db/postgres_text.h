// Between our statements and values, and what PostgreSQL takes. Private to this folder.
#pragma once

#include <string>
#include <string_view>

namespace lakana::db {

// Numbers the `?` parameters, and makes a new table's text sort by its bytes, as in SQLite.
std::string ToPostgresSql(std::string_view sql);

// PostgreSQL's text holds neither NUL nor invalid UTF-8, and a task's log may. Such a byte is
// stored as the noncharacter U+10FFFF and two hexadecimal digits.
std::string ToPostgresText(std::string_view bytes);
std::string FromPostgresText(std::string_view text);

}  // namespace lakana::db
