// A report in JUnit's XML, which CI systems show.
#pragma once

#include <string>

#include "test_runner/runner.h"

namespace lakana::test_runner {

std::string JunitXml(const TestReport& report);

}  // namespace lakana::test_runner
