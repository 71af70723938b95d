// Ranges of an incremental's key, as `--from`, `--to` and `--step` give them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lakana {

inline constexpr std::int64_t kMicrosPerDay = 86'400'000'000;

// One end of a period.
struct PeriodBound {
  enum class Kind : std::uint8_t { kNumber, kLocalTime, kZonedTime };

  Kind kind = Kind::kNumber;
  std::int64_t value = 0;  // For a time, microseconds since 1970. A local time counts as UTC.
  int offset_minutes = 0;  // The zone that a zoned time was written in.

  bool IsDate() const { return kind == Kind::kLocalTime && value % kMicrosPerDay == 0; }
  // Returns text that ParsePeriodBound reads back, and that a shell needs no quotes for.
  std::string Text() const;
};

// Reads a whole number, a date, or a time such as `2026-03-01 08:30` or `2026-03-01T08:30+01:00`.
std::optional<PeriodBound> ParsePeriodBound(std::string_view text);

// The keys from `from`, inclusive, to `to`, exclusive.
struct Period {
  PeriodBound from;
  PeriodBound to;

  // `--from 2026-03-01 --to 2026-04-01`
  std::string Options() const;
};

// Returns the shortest period of whole days or whole numbers that holds two keys, which are given
// as SQL prints them. Returns nothing for keys that no period can hold, such as `infinity`.
std::optional<Period> PeriodAround(std::string_view lowest, std::string_view highest);

// A period that is rebuilt piece by piece, with one run for each piece. Runs store it as JSON.
struct Backfill {
  std::string from;
  std::string to;
  std::string step;                 // Empty if there is only one piece.
  std::int64_t piece = 1;           // The piece that this run rebuilds, from 1.
  std::vector<std::string> assets;  // All that were selected. A piece's run may leave some out.

  // These three throw kUsage if the texts don't make a period.
  Period Whole() const;
  std::int64_t Pieces() const;
  Period Piece() const;
};

}  // namespace lakana
