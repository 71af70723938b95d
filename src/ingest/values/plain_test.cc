#include "ingest/values/plain.h"

#include <random>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/files.h"
#include "ingest/values/inference.h"

namespace lakana::ingest {
namespace {

// Plain values of every form, and near misses.
std::string RandomValueText(std::mt19937_64& random, std::uint64_t sort) {
  const auto below = [&](std::uint64_t limit) { return random() % limit; };
  const auto digits = [&](std::uint64_t most) {
    std::string text(1 + below(most), '0');
    for (char& c : text) c = "00123456789"[below(11)];
    return text;
  };
  const std::string sign = below(4) == 0 ? "-" : "";
  const std::string date = fmt::format("{:04}-{:02}-{:02}", below(2500), below(14), below(33));
  const std::string time = fmt::format("{:02}:{:02}:{:02}{}", below(25), below(61), below(61),
                                       below(2) == 0 ? "." + digits(7) : "");
  const std::vector<std::string> texts = {
      sign + std::to_string(random() >> below(64)),
      sign + digits(20),
      sign + digits(4) + "." + digits(4),
      sign + digits(2) + "." + digits(22),
      fmt::to_string(std::ldexp(static_cast<double>(random()), -static_cast<int>(below(75)))),
      date,
      date + " " + time,
      date + "T" + time + (below(2) == 0 ? "Z" : fmt::format("-{:02}:{:02}", below(25), below(61))),
      time,
      std::array{"true", "FALSE", "t", "NA", "", " 5", "x", "inf", "1,5", "3/4/2024"}.at(
          below(10))};
  return texts.at(sort % texts.size());
}

// Returns the column's type, bytes and notes, or its error. The values from `split` on get a
// profile of their own.
std::string OutcomeOf(const std::vector<std::string>& texts, bool uses_plain, size_t split,
                      const std::optional<WantedType>& wanted) {
  const DataFile file;
  const fs::path scratch;
  const Cancellation cancel;
  Reading reading{file, scratch, cancel};
  const auto plain = [&](size_t i) { return uses_plain ? ParsePlain(texts[i]) : Plain(); };
  Profile profile;
  Profile later;
  for (size_t i = 0; i < texts.size(); ++i) {
    (i < split ? profile : later)
        .Add({texts[i]}, plain(i), static_cast<int>(i) + 1, reading.choices, wanted.has_value());
  }
  profile.Merge(later);
  try {
    Column column = InferColumn(reading, {}, profile, "c", wanted);
    for (size_t i = 0; i < texts.size(); ++i) column.Add({texts[i]}, plain(i), 1, reading);
    column.AddNotes(reading);
    return fmt::format("{} {} {}", column.type.ToString(), column.page.values(),
                       fmt::join(reading.notes, "\n"));
  } catch (const Error& error) {
    return error.message;
  }
}

TEST(Plain, ShortcutsAndPiecesChangeNoOutcome) {
  std::mt19937_64 random(1);
  const std::array types = {"int",  "long",      "double",      "decimal(9,3)", "decimal(30,8)",
                            "date", "timestamp", "timestamptz", "boolean",      "string"};
  for (int round = 0; round < 20'000; ++round) {
    const std::uint64_t usual = random();
    std::vector<std::string> texts(1 + (random() % 5));
    for (std::string& text : texts)
      text = RandomValueText(random, random() % 6 == 0 ? random() : usual);
    std::optional<WantedType> wanted;
    if (round % 3 == 0)
      wanted = {ParseColumnType(types.at(random() % types.size())), round % 2 == 0};
    ASSERT_EQ(OutcomeOf(texts, true, random() % texts.size(), wanted),
              OutcomeOf(texts, false, texts.size(), wanted))
        << fmt::format("{}", fmt::join(texts, " | "));
  }
}

TEST(Plain, TakesWhatProgramsWrite) {
  EXPECT_EQ(ParsePlain("-9223372036854775807").value, -INT64_MAX);
  EXPECT_EQ(ParsePlain("0.30000000000000004").real, 0.1 + 0.2);
  EXPECT_EQ(ParsePlain("1970-01-02T01:00:00.5+01:00").value, 86'400'500'000);
  EXPECT_EQ(ParsePlain("007").form, Plain::Form::kOther);
}

}  // namespace
}  // namespace lakana::ingest
