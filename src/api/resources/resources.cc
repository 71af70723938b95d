#include "api/resources/resources.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/formats/units.h"
#include "base/text.h"

namespace lakana::api {

const std::vector<Operation>& AllOperations() {
  static const std::vector<Operation> kOperations = [] {
    std::vector<Operation> all;
    for (const auto resource : {
             ArtifactOperations,     AssetOperations,        CheckOperations,
             DeployOperations,       DiffOperations,         EnvironmentOperations,
             GrantOperations,        GraphOperations,        ExportOperations,
             JobOperations,          LineageOperations,      MaintenanceOperations,
             NamespaceOperations,    PlanOperations,         PolicyOperations,
             PrincipalOperations,    PulseOperations,        QueryOperations,
             RepoOperations,         RunOperations,          SecretOperations,
             SourceOperations,       StatusOperations,       TableOperations,
             TableRemovalOperations, VerificationOperations, WorkerOperations,
         }) {
      std::ranges::move(resource(), std::back_inserter(all));
    }
    return all;
  }();
  return kOperations;
}

std::optional<int64_t> SecondsOf(const std::optional<std::string>& value, const char* name) {
  constexpr int64_t kMostDays = 36'500;
  if (!value) return std::nullopt;
  const std::string& text = *value;
  const size_t mark = text.find('d');
  const bool has_days = mark != std::string::npos;
  const std::string rest = has_days ? text.substr(mark + 1) : text;
  const int64_t days = has_days ? ParseInteger(Trim(text.substr(0, mark))).value_or(-1) : 0;
  const int64_t seconds = Trim(rest).empty() ? 0 : ParseSeconds(rest).value_or(-1);
  if (days >= 0 && days <= kMostDays && seconds >= 0 && days + seconds > 0)
    return (days * 86'400) + seconds;
  throw Error(ErrorKind::kUsage, fmt::format("`--{}` can't be `{}`", name, text),
              "it takes whole seconds, or a duration such as `90d` or `1h30m`");
}

void AddOrExplain(Omitted<Error>& reason, const std::function<void()>& add) {
  try {
    add();
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kCancelled) throw;
    reason = error;
  }
}

std::optional<int64_t> ElapsedMillis(std::optional<int64_t> started_at,
                                     std::optional<int64_t> finished_at) {
  if (!started_at || !finished_at) return std::nullopt;
  return std::max<int64_t>(*finished_at - *started_at, 0);
}

}  // namespace lakana::api
