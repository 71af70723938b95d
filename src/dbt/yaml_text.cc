#include "dbt/yaml_text.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "base/text.h"

namespace lakana::dbt {
namespace {

constexpr size_t kYamlWidth = 100;

std::string ScalarYaml(const std::string& text, bool is_in_brackets) {
  const std::string_view symbols = is_in_brackets ? "_.- " : "_.- ',()/*;";
  const auto is_plain = [&](unsigned char c) {
    return std::isalnum(c) != 0 || symbols.find(static_cast<char>(c)) != kNoPosition;
  };
  const std::string lower = AsciiLower(text);
  const bool needs_no_quotes =
      !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
      text.back() != ' ' && std::ranges::all_of(text, is_plain) && lower != "null" &&
      lower != "true" && lower != "false" && text.find("*/") == kNoPosition;
  return needs_no_quotes ? text : QuotedYaml(text);
}

std::string FlowYaml(const Keys& value, bool is_in_brackets) {
  if (value.is_string()) return ScalarYaml(value, is_in_brackets);
  if (!value.is_structured()) return value.dump();
  std::vector<std::string> items;
  for (const auto& [key, item] : value.items())
    items.push_back((value.is_object() ? ScalarYaml(key, true) + ": " : "") + FlowYaml(item, true));
  return value.is_object() ? "{" + Join(items, ", ") + "}" : "[" + Join(items, ", ") + "]";
}

bool HoldsMap(const Keys& value) {
  return value.is_structured() &&
         std::any_of(value.begin(), value.end(), [](const Keys& item) { return item.is_object(); });
}

std::string BlockYaml(const Keys& value, size_t depth) {
  std::string text;
  const std::string indent(2 * depth, ' ');
  for (const auto& [key, item] : value.items()) {
    const std::string start = indent + (value.is_object() ? ScalarYaml(key, true) + ":" : "-");
    const std::string flow = FlowYaml(item, false);
    const bool fits = !HoldsMap(item) && start.size() + flow.size() < kYamlWidth &&
                      (depth > 0 || !item.is_object());
    if (fits || !item.is_structured() || item.empty()) {
      text += fmt::format("{} {}\n", start, flow);
    } else if (value.is_object()) {
      text += start + "\n" + BlockYaml(item, depth + 1);
    } else {
      text += start + BlockYaml(item, depth + 1).substr(start.size());
    }
  }
  return text;
}

}  // namespace

Keys ToKeys(const Json& json) { return Keys::parse(DumpJson(json)); }

std::string YamlText(const Keys& keys) { return keys.empty() ? "" : BlockYaml(keys, 0); }

// JSON's strings are YAML's too, except that YAML refuses some characters or takes them as breaks.
std::string QuotedYaml(const std::string& text) {
  std::string quoted = ReplaceAll(DumpJson(text), "*/", "*\\/");
  quoted = ReplaceAll(ReplaceAll(quoted, "\u2028", "\\L"), "\u2029", "\\P");
  for (int code = 0x80; code < 0xA0; ++code) {
    quoted = ReplaceAll(quoted, std::string{'\xC2', static_cast<char>(code)},
                        fmt::format("\\x{:X}", code));
  }
  return ReplaceAll(quoted, "\x7F", "\\x7F");
}

std::string PythonLiteral(const Keys& value) {
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value.get<bool>() ? "True" : "False";
  if (!value.is_structured()) return value.dump();
  std::vector<std::string> items;
  for (const auto& [key, item] : value.items())
    items.push_back((value.is_object() ? DumpJson(key) + ": " : "") + PythonLiteral(item));
  return value.is_object() ? "{" + Join(items, ", ") + "}" : "[" + Join(items, ", ") + "]";
}

}  // namespace lakana::dbt
