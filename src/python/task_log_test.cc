#include "python/task_log.h"

#include <random>

#include <gmock/gmock.h>

#include "base/text.h"

namespace lakana::python {
namespace {

constexpr size_t kLimit = 400;

// What the sink gets when `text` arrives in pieces of random sizes.
std::string Logged(std::string_view text, std::mt19937& random) {
  std::string logged;
  TaskLog log(
      [&](std::string_view piece) {
        EXPECT_EQ(FindInvalidUtf8(piece), std::nullopt);
        logged += piece;
      },
      kLimit);
  for (size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    size = std::min<size_t>(text.size(), 1 + (random() % (random() % 8 == 0 ? 1000 : 5)));
    log.Write(text.substr(0, size));
  }
  log.Finish();
  return logged;
}

TEST(TaskLog, PassesTheStartOnAtOnce) {
  std::string logged;
  TaskLog log([&](std::string_view piece) { logged += piece; });
  log.Write("no line end yet");
  EXPECT_EQ(logged, "no line end yet");
}

TEST(TaskLog, KeepsAllThatFitsAndAccountsForTheRest) {
  std::mt19937 random(1);
  const std::vector<std::string> characters = {"a", "b", "ß", "€", "🌦"};
  for (std::string text; text.size() < 5 * kLimit; text += characters[random() % 5]) {
    const std::string logged = Logged(text, random);
    if (text.size() <= kLimit) {
      ASSERT_EQ(logged, text);
      continue;
    }
    ASSERT_LE(logged.size(), kLimit);
    const std::vector<std::string> parts = Split(logged, '\n');
    ASSERT_EQ(parts.size(), 3);
    ASSERT_TRUE(text.starts_with(parts[0]) && text.ends_with(parts[2]));
    ASSERT_GT(std::min(parts[0].size(), parts[2].size()), kLimit / 5);
    const size_t cut = text.size() - parts[0].size() - parts[2].size();
    ASSERT_THAT(parts[1], ::testing::HasSubstr("; " + Count(static_cast<int64_t>(cut), "byte")));
  }
}

}  // namespace
}  // namespace lakana::python
