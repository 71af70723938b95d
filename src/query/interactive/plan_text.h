// Draws DuckDB's plan as an indented tree. DuckDB's own drawing names the files that it reads,
// which shows a server's folders and makes the drawing hundreds of columns wide.
#pragma once

#include <string>

namespace lakana::query {

// `json` is the result of `EXPLAIN (FORMAT JSON)`, with or without ANALYZE.
std::string DrawPlan(const std::string& json);

}  // namespace lakana::query
