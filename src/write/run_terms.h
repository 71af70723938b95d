// What a run, as opposed to the asset's own keys, decides about a write.
#pragma once

#include <cstdint>
#include <optional>

#include "base/formats/period.h"

namespace lakana::write {

// Says when a write must be confirmed, if it leaves a replaced range with fewer rows.
enum class Shrinking : std::uint8_t { kAskIfMuch, kAskAlways, kConfirmed };

struct RunTerms {
  std::int64_t started_at = 0;   // In milliseconds.
  std::optional<Period> period;  // In a backfill, the piece that this run rebuilds.
  Period whole;                  // In a backfill, all its pieces together.
  std::int64_t pieces = 1;
  Shrinking shrinking = Shrinking::kAskIfMuch;
};

}  // namespace lakana::write
