// A row's digest stands in for its values in a large join, which then needs 16 bytes for each row
// however wide it is. DuckDB's own `hash` won't do, since some different values share a hash.
#pragma once

#include <string>
#include <vector>

namespace lakana::engine {

// Returns SQL for a digest of these values. It is SipHash with 128 bits and a random key, so
// whatever the values are, two that are distinct have the same digest with a chance of 2^-128.
// Digests can be compared only within one statement, and for values of the same types.
std::string DigestSql(const std::vector<std::string>& values);

// Call it in the engine's process. `connection` is a duckdb_connection.
void RegisterDigestFunction(void* connection);

}  // namespace lakana::engine
