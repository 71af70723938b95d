#include "base/json.h"

#include <cstdint>

#include <gtest/gtest.h>

namespace lakana {
namespace {

template <typename T>
T Number(const char* text) {
  return ParseJson(text, "a test").get<T>();
}

TEST(Json, AnIntegerIsReadUpToItsTypesLimits) {
  EXPECT_EQ(Number<int>("2147483647"), INT32_MAX);
  EXPECT_EQ(Number<int>("-2147483648"), INT32_MIN);
  EXPECT_EQ(Number<int>("1e3"), 1000);
  EXPECT_EQ(Number<int64_t>("-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(Number<uint64_t>("18446744073709551615"), UINT64_MAX);
}

TEST(Json, ANumberThatDoesNotFitIsRefused) {
  EXPECT_THROW(Number<int>("4294967297"), Json::out_of_range);
  EXPECT_THROW(Number<int>("-2147483649"), Json::out_of_range);
  EXPECT_THROW(Number<int>("1e124"), Json::out_of_range);
  EXPECT_THROW(Number<int64_t>("9223372036854775808"), Json::out_of_range);
  EXPECT_THROW(Number<uint64_t>("18446744073709551616"), Json::out_of_range);
  EXPECT_THROW(Number<uint64_t>("-1"), Json::out_of_range);
}

}  // namespace
}  // namespace lakana
