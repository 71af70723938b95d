#include "api/operation.h"

#include <algorithm>

#include <fmt/format.h>

#include "access/audit.h"
#include "api/admission.h"
#include "api/instance.h"
#include "api/placement.h"
#include "api/resources.h"
#include "base/text.h"
#include "base/units.h"
#include "catalog/names.h"

namespace lakana::api {
namespace {

bool HasType(const Json& value, Parameter::Type type) {
  switch (type) {
    case Parameter::Type::kText:
      return value.is_string();
    case Parameter::Type::kTexts:
      return value.is_array() &&
             std::all_of(value.begin(), value.end(), [](auto& item) { return item.is_string(); });
    case Parameter::Type::kFlag:
      return value.is_boolean();
    case Parameter::Type::kInteger:
      return value.is_number_integer();
    default:
      return value.is_object();
  }
}

void CheckParameters(const Operation& operation, const Json& given) {
  for (const auto& item : given.items()) {
    const auto declared = std::ranges::find(operation.parameters, item.key(), &Parameter::name);
    if (declared == operation.parameters.end() || !HasType(item.value(), declared->type)) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("{} takes no `{}` of this type", operation.name, item.key()));
    }
  }
  for (const Parameter& parameter : operation.parameters) {
    if (parameter.required && !given.contains(parameter.name)) {
      throw Error(ErrorKind::kUsage, fmt::format("{} needs `{}`", operation.name, parameter.name));
    }
  }
}

}  // namespace

bool Call::Has(const char* name) const { return request.parameters.contains(name); }

std::string Call::Text(const char* name) const { return request.parameters.value(name, ""); }

std::string Call::Name(const char* name) const { return catalog::UnquoteName(Text(name)); }

std::vector<std::string> Call::Texts(const char* name) const {
  return request.parameters.value(name, std::vector<std::string>());
}

bool Call::Flag(const char* name) const { return request.parameters.value(name, false); }

std::optional<int64_t> Call::Integer(const char* name) const {
  return Member<int64_t>(request.parameters, name);
}

const std::vector<Operation>& AllOperations() {
  static const std::vector<Operation> kOperations = [] {
    std::vector<Operation> all;
    for (const auto resource : {
             ArtifactOperations,  AssetOperations,       CheckOperations,   DeployOperations,
             DiffOperations,      EnvironmentOperations, GrantOperations,   GraphOperations,
             ExportOperations,    JobOperations,         LineageOperations, MaintenanceOperations,
             NamespaceOperations, PlanOperations,        PolicyOperations,  PrincipalOperations,
             QueryOperations,     RepoOperations,        RunOperations,     SecretOperations,
             StatusOperations,    TableOperations,       WorkerOperations,
         }) {
      std::ranges::move(resource(), std::back_inserter(all));
    }
    return all;
  }();
  return kOperations;
}

const Operation& FindOperation(std::string_view name) {
  const auto found = std::ranges::find(AllOperations(), name, &Operation::name);
  if (found != AllOperations().end()) return *found;
  throw Error(ErrorKind::kInternal, fmt::format("there is no operation `{}`", name));
}

access::Caller LocalCaller(Instance& instance) {
  access::Caller caller;
  instance.services().database.Read(
      [&](db::Transaction& tx) { caller = access::GetCaller(tx, access::kAdmin); });
  caller.is_local = true;
  return caller;
}

void CheckAhead(Instance& instance, const Operation& operation, const Request& request) {
  CheckParameters(operation, request.parameters);
  const Cancellation never;
  Request ahead = request;
  // One use of `--as` is audited once, by the call itself.
  if (request.act_as) {
    instance.services().database.Read([&](db::Transaction& tx) {
      if (!access::IsAdmin(tx, request.caller)) return;
      ahead.caller = access::GetCaller(tx, *request.act_as);
      ahead.caller.impersonator = request.caller.name;
      ahead.act_as.reset();
    });
  }
  Call call{query::OpenContext(instance.services(), ahead.caller, {}, never), instance, ahead};
  try {
    Admit(operation, call);
  } catch (const Error& error) {
    access::AuditDenial(call.database, call.caller, call.environment.name, operation.name, error);
    throw;
  }
}

Response Invoke(Instance& instance, const Operation& operation, const Request& request,
                const Cancellation& cancel) {
  CheckParameters(operation, request.parameters);
  Call call{query::OpenContext(instance.services(), request.caller, {}, cancel), instance, request};
  try {
    Admit(operation, call);
    RefuseBorrowedRoot(call, call.environment);
    Call admitted{query::OpenContext(call, call.caller, call.environment, cancel), instance,
                  request};
    admitted.staged = catalog::ScopeOf(call.caller);
    return operation.handler(admitted);
  } catch (const Error& error) {
    access::AuditDenial(call.database, call.caller, call.environment.name, operation.name, error);
    throw;
  }
}

std::optional<int64_t> SecondsOf(const Call& call, const char* name) {
  constexpr int64_t kMostDays = 36'500;
  if (!call.Has(name)) return std::nullopt;
  const std::string text = call.Text(name);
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

Json ErrorsToJson(const std::vector<Error>& errors) {
  Json list = Json::array();
  for (const Error& error : errors) list.push_back(ToJson(error));
  return list;
}

}  // namespace lakana::api
