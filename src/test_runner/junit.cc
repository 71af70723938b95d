#include "test_runner/junit.h"

#include <sstream>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "base/text.h"

namespace lakana::test_runner {

std::string JunitXml(const TestReport& report) {
  pugi::xml_document document;
  pugi::xml_node suites = document.append_child("testsuites");
  pugi::xml_node suite;
  const auto count = [&](const char* what, bool counts) {
    for (pugi::xml_node node : {suites, suite}) {
      pugi::xml_attribute number = node.attribute(what);
      if (number.empty()) number = node.append_attribute(what);
      number.set_value(number.as_int() + (counts ? 1 : 0));
    }
  };
  // XML can't hold most control characters, even as references.
  const auto set = [](pugi::xml_node node, const char* name, const std::string& text) {
    node.append_attribute(name).set_value(EscapeControls(text).c_str());
  };
  for (const CaseResult& result : report.cases) {
    if (suite.attribute("name").value() != result.asset)
      set(suite = suites.append_child("testsuite"), "name", result.asset);
    count("tests", true);
    count("failures", !result.differences.empty());
    count("errors", result.error.has_value());
    pugi::xml_node test = suite.append_child("testcase");
    set(test, "classname", result.asset);
    set(test, "name", result.name);
    set(test, "file", result.path);
    set(test, "line", std::to_string(result.line));
    set(test, "time", fmt::format("{:.3f}", static_cast<double>(result.elapsed_ms) / 1000));
    if (result.differences.empty() && !result.error) continue;
    pugi::xml_node failure = test.append_child(result.error ? "error" : "failure");
    set(failure, "message", result.error ? result.error->message : result.differences.front());
    failure.text().set(EscapeControls(FailureOf(result).Render(), /*keep_layout=*/true).c_str());
  }
  std::ostringstream out;
  document.save(out, "  ");
  return out.str();
}

}  // namespace lakana::test_runner
