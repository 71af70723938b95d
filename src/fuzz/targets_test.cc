#include "fuzz/targets.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace lakana::fuzz {
namespace {

// A seed that is refused leads the fuzzer nowhere.
TEST(FuzzTargets, TakeTheirSeeds) {
  for (const Target& target : AllTargets()) {
    EXPECT_FALSE(target.seeds().empty()) << target.name;
    for (const std::string& seed : target.seeds())
      EXPECT_TRUE(target.take(seed)) << target.name << ": " << EscapeControls(seed);
  }
}

TEST(FuzzTargets, RefuseOtherBytes) {
  for (const Target& target : AllTargets())
    EXPECT_FALSE(Feed(target, "\"\xFF\n\x01")) << target.name;
}

}  // namespace
}  // namespace lakana::fuzz
