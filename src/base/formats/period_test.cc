#include "base/formats/period.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace lakana {
namespace {

std::string Reprinted(std::string_view text) {
  const auto bound = ParsePeriodBound(text);
  return bound ? bound->Text() : "refused";
}

TEST(PeriodTest, ReadsBounds) {
  EXPECT_EQ(Reprinted("-5"), "-5");
  EXPECT_EQ(Reprinted("2024-02-29 00:00"), "2024-02-29");
  EXPECT_EQ(Reprinted("1969-12-31 23:59:59.5"), "1969-12-31T23:59:59.500000");
  EXPECT_EQ(Reprinted("2026-03-01T00:00-0330"), "2026-03-01T00:00:00-03:30");
  EXPECT_EQ(ParsePeriodBound("2026-03-01T01:00+01").value().value,
            ParsePeriodBound("2026-03-01T00:00Z").value().value);
  for (const char* bad : {"", "1.5", "2026-02-29", "2026-03", "2026-03-01T24:00", "2026-03-01+01",
                          "2026-03-01T00:00:00.1234567", "2026-03-01 00:00 CET"})
    EXPECT_EQ(Reprinted(bad), "refused") << bad;
}

TEST(PeriodTest, PiecesTileThePeriod) {
  Backfill backfill{"2026-01-30", "2026-02-14", "7d"};
  ASSERT_EQ(backfill.Pieces(), 3);
  EXPECT_EQ(backfill.Piece().Options(), "--from 2026-01-30 --to 2026-02-06");
  backfill.piece = 3;
  EXPECT_EQ(backfill.Piece().Options(), "--from 2026-02-13 --to 2026-02-14");

  const Backfill widest{"-9223372036854775807", "9223372036854775807", "9223372036854775807", 2};
  EXPECT_EQ(widest.Piece().Options(), "--from 0 --to 9223372036854775807");
  EXPECT_THROW((Backfill{"0", "10001", "1"}.Pieces()), Error);
}

TEST(PeriodTest, SurroundsKeys) {
  EXPECT_EQ(PeriodAround("-0.50", "7.25").value().Options(), "--from -1 --to 8");
  EXPECT_EQ(PeriodAround("2026-01-31 08:00:00+00", "2026-01-31 09:00:00+00").value().Options(),
            "--from 2026-01-31 --to 2026-02-01");
  EXPECT_FALSE(PeriodAround("2026-01-31", "infinity"));
  EXPECT_FALSE(PeriodAround("2026-01-31", "9999-12-31"));
}

}  // namespace
}  // namespace lakana
