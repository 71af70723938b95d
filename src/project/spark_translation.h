// Makes a query of Spark's fit for DuckDB's parser, though not for running.
#pragma once

#include <string>

#include "engine/tokens.h"

namespace lakana::project {

// Rewrites, byte for byte, the common forms of Spark's that the parser doesn't know. None of what
// it takes out names a table.
std::string TranslateSpark(const engine::TokenizedSql& sql);

}  // namespace lakana::project
