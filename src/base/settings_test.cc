#include "base/settings.h"

#include <gmock/gmock.h>

#include "base/error.h"

namespace lakana {
namespace {

using testing::HasSubstr;

TEST(Settings, WhatIsUnsetOrEmptyTakesItsDefault) {
  std::vector<std::string> warnings;
  const Settings settings = Settings::From(
      {{"LAKANA_RUN__MAX_TIMEOUT_SECONDS", "1h"}, {"LAKANA_RUN__MAX_RETRIES", ""}}, warnings);
  EXPECT_EQ(settings.max_timeout, 3600);
  EXPECT_EQ(settings.max_retries, 5);
  EXPECT_EQ(settings.max_result_rows, 1'000'000);
  EXPECT_TRUE(warnings.empty());
}

TEST(Settings, ABadValueNamesItsVariable) {
  for (const SettingSpec& spec : AllSettings()) {
    if (spec.type == SettingType::kText) continue;
    const std::string name(spec.name);
    for (const char* value : {"lots", "-1"}) {
      std::vector<std::string> warnings;
      const auto read = [&] { Settings::From({{name, value}}, warnings); };
      EXPECT_THAT(read, testing::ThrowsMessage<Error>(HasSubstr(name)));
    }
  }
}

TEST(Settings, AnUnknownNameWarns) {
  std::vector<std::string> warnings;
  Settings::From({{"LAKANA_RUN__MAX_RETRYS", "1"}, {"LAKANA_DATA_DIR", "x"}}, warnings);
  EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("did you mean `LAKANA_RUN__MAX_RETRIES`")));
}

}  // namespace
}  // namespace lakana
