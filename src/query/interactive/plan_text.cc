#include "query/interactive/plan_text.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"

namespace lakana::query {
namespace {

constexpr const char* kEstimateKey = "Estimated Cardinality";

std::string AsMilliseconds(double seconds) { return fmt::format("{:.1f} ms", seconds * 1000); }

// A detail is a text, or a list of texts.
std::string TextOfDetail(const Json& detail) {
  if (detail.is_string()) return ReplaceAll(detail.get<std::string>(), "\n", ", ");
  if (!detail.is_array()) return DumpJson(detail);
  std::vector<std::string> items;
  for (const Json& item : detail) items.push_back(TextOfDetail(item));
  return Join(items, ", ");
}

// Returns what was measured of a step, or else what is estimated.
std::string FiguresOfStep(const Json& step, const Json& details) {
  if (step.contains("timing")) {
    return fmt::format(": {} in {}", Count(step.value("intermediate_rows", int64_t{0}), "row"),
                       AsMilliseconds(step.at("timing")));
  }
  const auto rows = ParseInteger(TextOfDetail(details.value(kEstimateKey, Json())));
  return rows ? ": about " + Count(*rows, "row") : "";
}

// `first` starts the step's own line, and `rest` the lines below it.
void DrawStep(const Json& step, const std::string& first, const std::string& rest,
              std::string& out) {
  const std::string name = step.value("name", "");
  const Json none = Json::array();
  const Json& inputs = step.contains("children") ? step.at("children") : none;
  if (inputs.size() == 1 && (name == "RESULT_COLLECTOR" || name == "EXPLAIN_ANALYZE"))
    return DrawStep(inputs[0], first, rest, out);
  const Json details = step.value("extra_info", Json::object());
  out += fmt::format("{}{}{}\n", first, name, FiguresOfStep(step, details));
  for (const auto& [key, detail] : details.items()) {
    const std::string text = TextOfDetail(detail);
    if (text.empty() || key == kEstimateKey || key == "Function" || key.starts_with("Filename"))
      continue;
    out += fmt::format("{}{} {}: {}\n", rest, inputs.empty() ? " " : "│", key, text);
  }
  // A chain of steps isn't indented, so that a long plan stays narrow.
  if (inputs.size() == 1) return DrawStep(inputs[0], rest, rest, out);
  for (const Json& input : inputs) {
    const bool is_last = &input == &inputs.back();
    DrawStep(input, rest + (is_last ? "└─ " : "├─ "), rest + (is_last ? "   " : "│  "), out);
  }
}

}  // namespace

std::string DrawPlan(const std::string& json) {
  const Json plan = Json::parse(json);
  if (plan.is_object() && !plan.contains("operator"))
    return "The query was answered from statistics, and read no rows.";
  std::string out;
  for (const Json& step : plan.is_object() ? plan.at("operator") : plan)
    DrawStep(step, "", "", out);
  if (plan.contains("query"))
    out += "\nIn all: " + AsMilliseconds(plan.at("query").value("total_time", 0.0));
  return std::string(Trim(out));
}

}  // namespace lakana::query
