#include "api/admission.h"

#include <fmt/format.h>

#include "access/audit.h"
#include "base/clock.h"
#include "base/text.h"

namespace lakana::api {
namespace {

using enum Needs::Scope;

// Following a run takes many requests a second, which are one use of `--as`.
bool IsFollowing(db::Transaction& tx, const Operation& operation, const Call& call,
                 const Json& detail) {
  constexpr int64_t kMinute = 60'000;
  if (!call.Has("wait_ms") || !operation.route.starts_with("GET ")) return false;
  const auto last = access::ListAudit(tx, {.principal = call.caller.name,
                                           .action = "access.act_as",
                                           .object = *call.request.act_as,
                                           .since = NowMillis() - kMinute});
  return !last.empty() && last.front().detail == DumpJson(detail);
}

void ActAs(const Operation& operation, Call& call) {
  const Json detail = {{"operation", operation.name}};
  access::Caller other;
  bool is_following = false;
  call.database.Read([&](db::Transaction& tx) {
    if (!access::IsAdmin(tx, call.caller)) {
      throw Error(ErrorKind::kForbidden,
                  fmt::format("`{}` lacks the role ADMIN on the instance, which `--as` takes",
                              call.caller.name));
    }
    other = access::GetCaller(tx, *call.request.act_as);
    is_following = IsFollowing(tx, operation, call, detail);
  });
  if (!is_following) {
    call.database.Write([&](db::Transaction& tx) {
      access::Audit(tx, call.caller, "access.act_as", call.environment.name, other.name, detail);
    });
  }
  other.impersonator = call.caller.name;
  other.is_local = call.caller.is_local;
  call.caller = std::move(other);
}

void BreakGlass(const Needs& needs, Call& call) {
  const std::string_view reason = Trim(*call.request.break_glass);
  if (reason.empty() || FindInvalidUtf8(reason)) {
    throw Error(ErrorKind::kUsage, "`--break-glass` needs a reason, for the audit log",
                "add `--reason TEXT`");
  }
  if (needs.scope == kObject || needs.scope == kWrite || needs.scope == kSomewhere)
    call.caller.break_glass = reason;
}

void Check(db::Transaction& tx, const Needs& needs, const Call& call) {
  const catalog::Guard guard = call.Guard(tx);
  switch (needs.scope) {
    case kSelf:
      if (!call.Has(needs.parameter) ||
          FoldName(call.Text(needs.parameter)) == FoldName(call.caller.name))
        return;
      [[fallthrough]];
    case kInstance:
      return access::Authorize(tx, call.caller, needs.right);
    case kListing:
      if (guard.SeesEnvironment()) return;
      [[fallthrough]];
    case kEnvironment:
      return guard.RequireOnEnvironment(needs.right);
    case kNamespace:
      return guard.RequireOnNamespace(needs.right, call.Name(needs.parameter));
    case kObject:
      return guard.RequireOnObject(needs.right, call.Name(needs.parameter));
    case kWrite:
      return guard.RequireToWrite(call.Name(needs.parameter));
    case kSomewhere:
      return guard.RequireSomewhere(needs.right);
    case kEnvironments:
      return;
  }
}

}  // namespace

void Admit(const Operation& operation, Call& call) {
  const Needs& needs = operation.needs;
  const bool in_environment =
      needs.scope != kSelf && needs.scope != kInstance && needs.scope != kEnvironments;
  const bool named = needs.scope == kEnvironment && needs.parameter != nullptr;
  const std::string name = named ? call.Text(needs.parameter) : call.request.environment;
  if (in_environment) call.environment.name = name;
  if (call.request.act_as) ActAs(operation, call);
  if (call.request.break_glass) BreakGlass(needs, call);
  if (call.caller.task && !needs.for_tasks) {
    access::Denial denial(call.caller, needs.right, {});
    denial.message = fmt::format("a task token can't call {}, which takes {}", operation.name,
                                 NameOf(needs.right));
    throw std::move(denial);
  }
  call.database.Read([&](db::Transaction& tx) {
    // Only who would have had the right in it learns that an environment is missing.
    const auto found = in_environment ? catalog::FindEnvironment(tx, name) : std::nullopt;
    if (found) call.environment.id = found->id;
    Check(tx, needs, call);
    if (in_environment) call.environment = catalog::GetEnvironment(tx, call.caller, name);
  });
}

}  // namespace lakana::api
