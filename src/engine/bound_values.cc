#include "engine/bound_values.h"

#include <fmt/format.h>

#include "base/ids.h"
#include "base/json.h"

namespace lakana::engine {
namespace {

constexpr std::string_view kValuesMark = "__values_";
constexpr size_t kValuesNameLength = kValuesMark.size() + 32;

}  // namespace

std::string ValueRegistry::For(std::string_view sql) {
  for (size_t at = 0; (at = sql.find(kValuesMark, at)) != std::string_view::npos; ++at) {
    const std::scoped_lock lock(mutex_);
    const auto found = json_by_name_.find(std::string(sql.substr(at, kValuesNameLength)));
    if (found != json_by_name_.end()) return found->first + " " + found->second;
  }
  return "";
}

BoundValues::BoundValues(ValueRegistry& registry,
                         const std::vector<std::optional<std::string>>& values)
    : registry_(registry), name_(std::string(kValuesMark) + NewId()) {
  Json list = Json::array();
  for (const auto& value : values) list.push_back(value ? Json(*value) : Json());
  std::string json = DumpJson(list);
  const std::scoped_lock lock(registry_.mutex_);
  registry_.json_by_name_.emplace(name_, std::move(json));
}

BoundValues::~BoundValues() {
  const std::scoped_lock lock(registry_.mutex_);
  registry_.json_by_name_.erase(name_);
}

std::string BoundValues::Sql(size_t index) const {
  return fmt::format("getvariable('{}')[{}]", name_, index + 1);
}

}  // namespace lakana::engine
