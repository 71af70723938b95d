#include "storage/object_store.h"

#include <gmock/gmock.h>

namespace lakana::storage {
namespace {

using namespace std::string_view_literals;

TEST(KeyUnder, TakesOtherEnginesSpellings) {
  for (const char* location : {"file:///w/t/a", "file:/w/t/a", "/w/t/a"})
    EXPECT_EQ(KeyUnder("file:///w/", location), "t/a") << location;
  for (const char* location : {"s3://b/w/t/a", "s3a://b/w/t/a", "s3n://b/w/t/a"})
    EXPECT_EQ(KeyUnder("s3://b/w/", location), "t/a") << location;
}

TEST(KeyUnder, RefusesWhatLeavesTheRootOrHasASecondName) {
  for (const std::string_view location :
       {"/w2/a"sv, "/w/../a"sv, "/w/t/.."sv, "/w//a"sv, "/w/t//a"sv, "/w/./a"sv,
        R"(/w/t\..\..\a)"sv, "/w/..\0/a"sv, "file://host/w/a"sv, "s3://w/a"sv, "w/a"sv}) {
    EXPECT_EQ(KeyUnder("file:///w/", location), std::nullopt) << location;
  }
}

}  // namespace
}  // namespace lakana::storage
