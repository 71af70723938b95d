#include "catalog/names.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace lakana::catalog {

void CheckNamespaceName(std::string_view name) {
  constexpr size_t kMaxBytes = 1024;
  const auto refuse = [&](std::string_view why) {
    throw Error(ErrorKind::kInvalid,
                fmt::format("`{}` can't be a name: {}", EscapeControls(Prefix(name, 100)), why));
  };
  if (name.size() > kMaxBytes) refuse("it is longer than 1,024 bytes");
  if (EscapeControls(name) != name) refuse("it holds a control character, or isn't UTF-8");
  for (const std::string& part : Split(name, '.')) {
    if (part.empty()) refuse("one of its parts is empty");
    if (Trim(part) != part) refuse("a part starts or ends with a space");
  }
}

void CheckTableName(std::string_view name) {
  CheckNamespaceName(name);
  if (!ParentName(name).empty()) return;
  throw Error(ErrorKind::kInvalid, fmt::format("`{}` has no namespace", name),
              fmt::format("a table's name is `namespace.name`, such as `raw.{}`", name));
}

std::string ParentName(std::string_view name) {
  const size_t dot = name.rfind('.');
  return std::string(name.substr(0, dot == std::string_view::npos ? 0 : dot));
}

std::string UnquoteName(std::string_view name) {
  std::vector<std::string> parts = Split(name, '.');
  for (std::string& part : parts) {
    if (part.size() > 1 && part.starts_with('"') && part.ends_with('"')) {
      part = ReplaceAll(part.substr(1, part.size() - 2), "\"\"", "\"");
    } else if (part.starts_with('"') || part.ends_with('"')) {
      throw Error(ErrorKind::kInvalid,
                  fmt::format("`{}` can't be a name: a quote isn't closed within its part", name),
                  "quote each part by itself, as in \"sales eu\".orders");
    }
  }
  return Join(parts, ".");
}

}  // namespace lakana::catalog
