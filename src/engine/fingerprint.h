// What a query's text tells about whether it would give the same rows again. Needs no engine.
#pragma once

#include <string>
#include <string_view>

namespace lakana::engine {

struct Fingerprint {
  std::string hash;  // The same for SQL that differs only in comments and layout.
  // The first thing in it that differs from run to run, such as `now()`; or "".
  std::string unsteady;
};

// In doubt, hashes differ and SQL is unsteady. REQUIRES: its quotes and comments close.
Fingerprint FingerprintOf(std::string_view sql);

}  // namespace lakana::engine
