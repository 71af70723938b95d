#include "platform/subprocess.h"

#include <csignal>

#include <gmock/gmock.h>

#include "base/error.h"

namespace lakana {
namespace {

std::string FailureToStart(const Command& command) {
  try {
    Subprocess(command, {}).Wait();
  } catch (const Error& error) {
    return error.message;
  }
  return "";
}

TEST(Subprocess, SaysWhyItCannotStart) {
  EXPECT_THAT(FailureToStart({{"/no/such/program"}}), testing::HasSubstr("No such file"));
  EXPECT_THAT(FailureToStart({{"/bin/sh"}, {}, "/dev/null"}),
              testing::HasSubstr("Not a directory"));
}

TEST(Subprocess, StartsInItsFolderWithNoSignalIgnored) {
  const auto before = std::signal(SIGTERM, SIG_IGN);
  const Captured shell =
      Capture({{"/bin/sh", "-c", "pwd; kill $$"}, {}, "/dev"}, "", Cancellation());
  std::signal(SIGTERM, before);
  EXPECT_EQ(shell.out, "/dev\n");
  EXPECT_EQ(DescribeExit(shell.status), "was killed by SIGTERM");
}

}  // namespace
}  // namespace lakana
