#include "catalog/security/guard.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/names.h"
#include "catalog/staging.h"

namespace lakana::catalog {
namespace {

using access::Kind;
using access::Right;
using access::Target;

// Whether this grant, on an object or above it, lets the holder see the object's name.
bool ShowsObjects(const std::string& granted) {
  constexpr std::array kShowing = {Right::kReadTable,    Right::kWriteTable,
                                   Right::kDropTable,    Right::kMaintainTable,
                                   Right::kManagePolicy, Right::kReadNamespace};
  return std::ranges::any_of(kShowing, [&](Right right) { return access::Gives(granted, right); });
}

bool ShowsNamespaces(const std::string& granted) {
  return ShowsObjects(granted) || access::Gives(granted, Right::kDropNamespace);
}

bool ShowsEnvironments(const std::string& granted) {
  return std::ranges::any_of(access::AllRights(), [&](const access::RightSpec& spec) {
    return spec.lowest != Kind::kInstance && access::Gives(granted, spec.right);
  });
}

}  // namespace

Target Guard::EnvironmentTarget() const {
  Target target{Kind::kEnvironment, environment_.name};
  if (!environment_.id.empty()) target.chain.push_back(environment_.id);
  return target;
}

Target Guard::NamespaceTarget(std::string_view name) const {
  Target target = EnvironmentTarget();
  target.kind = Kind::kNamespace;
  target.name = name;
  std::string path;
  for (const std::string& part : Split(name, '.')) {
    const auto space = FindNamespace(tx_, environment_, path += part);
    if (!space) break;
    target.chain.push_back(space->id);
    path += '.';
  }
  return target;
}

Target Guard::ObjectTarget(std::string_view name) const {
  Target target = NamespaceTarget(ParentName(name));
  target.kind = Kind::kTable;
  target.name = name;
  const std::string key = FoldName(name);
  if (const auto row =
          tx_.QueryOne("SELECT id FROM objects WHERE environment_id = ? AND name_key = ?",
                       {environment_.id, key})) {
    target.chain.push_back((*row)[0].Text());
  } else if (const auto staged = FindStaged(tx_, ScopeOf(caller_), key)) {
    target.chain.push_back(staged->id);  // A table that is being renamed has its grants already.
  }
  const auto& task = caller_.task;
  target.beneath_input = task && !task->inputs.contains(key) && IsBeneathInput(key);
  return target;
}

bool Guard::IsBeneathInput(std::string_view key) const {
  const StagedScope staged{caller_.task->run_id, caller_.task->output};
  std::set<std::string> seen = caller_.task->inputs;
  for (std::vector<std::string> open(seen.begin(), seen.end()); !open.empty();) {
    const auto object = FindObject(tx_, environment_, staged, open.back());
    open.pop_back();
    if (!object) continue;
    for (const std::string& input : object->view_inputs) {
      const auto [other, is_new] = seen.insert(FoldName(input));
      if (*other == key) return true;
      if (is_new) open.push_back(input);
    }
  }
  return false;
}

bool Guard::MayOnEnvironment(Right right) const {
  return access::May(tx_, caller_, right, EnvironmentTarget());
}

bool Guard::MayOnNamespace(Right right, std::string_view name) const {
  return access::May(tx_, caller_, right, NamespaceTarget(name));
}

bool Guard::MayOnObject(Right right, std::string_view name) const {
  return access::May(tx_, caller_, right, ObjectTarget(name));
}

void Guard::RequireOnEnvironment(Right right) const {
  access::Authorize(tx_, caller_, right, EnvironmentTarget());
}

void Guard::RequireOnNamespace(Right right, std::string_view name) const {
  access::Authorize(tx_, caller_, right, NamespaceTarget(name));
}

void Guard::RequireOnObject(Right right, std::string_view name) const {
  const Target target = ObjectTarget(name);
  if (!access::May(tx_, caller_, right, target)) {
    access::Denial denial(caller_, right, target);
    if (right == Right::kReadTable && !caller_.task && !SeesObject(name)) {
      std::vector<std::string> names;
      for (const Object& object : VisibleObjects()) names.push_back(object.name);
      if (std::string nearest = Suggest(name, names); !nearest.empty())
        denial.hint = nearest + " Otherwise " + denial.hint;
    }
    throw std::move(denial);
  }
  if (right == Right::kWriteTable || right == Right::kCreateTable || right == Right::kDropTable)
    RequireUnprotected(right, target);
}

void Guard::RequireUnprotected(Right right, const Target& target) const {
  if (caller_.task || !IsProtected(tx_, environment_)) return;
  if (!caller_.break_glass.empty()) {
    RequireOnEnvironment(Right::kManageEnvironment);
    return;
  }
  access::Denial denial(caller_, right, target);
  denial.message =
      fmt::format("the environment `{}` is protected, so only a run may use {} on `{}`",
                  environment_.name, NameOf(right), target.name);
  denial.hint =
      "change the project and run it; in an emergency, a manager of the environment can add "
      "`--break-glass --reason TEXT`";
  throw std::move(denial);
}

void Guard::RequireToWrite(std::string_view name) const {
  if (!SeesObject(name) && !MayOnObject(Right::kCreateTable, name)) {
    access::Denial denial(caller_, Right::kWriteTable, ObjectTarget(name));
    denial.message += ", or CREATE_TABLE if it is new";
    throw std::move(denial);
  }
  const bool exists = FindObject(tx_, environment_, name).has_value();
  RequireOnObject(exists ? Right::kWriteTable : Right::kCreateTable, name);
}

void Guard::RequireBeneathView(std::string_view name, std::string_view view) const {
  const Target target = ObjectTarget(name);
  if (access::May(tx_, caller_, Right::kReadTable, target)) return;
  access::Denial denial(caller_, Right::kReadTable, target);
  denial.message =
      SeesObject(name)
          ? fmt::format("{}, which the view `{}` reads", denial.message, view)
          : fmt::format("`{}` lacks the right READ_TABLE on a table that the view `{}` reads",
                        caller_.name, view);
  denial.hint = "a view runs with its reader's rights; `lakana audit list` tells an admin which";
  throw std::move(denial);
}

void Guard::RequireSomewhere(Right right) const {
  const auto gives = [&](const access::Holding& held) { return Gives(held.granted, right); };
  if ((caller_.task && caller_.task->environment_id != environment_.id) ||
      std::ranges::none_of(access::HoldingsIn(tx_, caller_, environment_.id), gives)) {
    throw access::Denial(caller_, right, EnvironmentTarget());
  }
}

bool Guard::SeesEnvironment() const {
  if (caller_.task) return caller_.task->environment_id == environment_.id;
  return std::ranges::any_of(access::HoldingsIn(tx_, caller_, environment_.id), ShowsEnvironments,
                             &access::Holding::granted);
}

bool Guard::SeesObject(std::string_view name) const {
  const Target target = ObjectTarget(name);
  if (const auto& task = caller_.task) {
    const std::string key = FoldName(name);
    if (!target.beneath_input && !task->inputs.contains(key) && key != task->output) return false;
  }
  return std::ranges::any_of(access::Granted(tx_, caller_, target.chain), ShowsObjects);
}

std::vector<Namespace> Guard::VisibleNamespaces() const {
  if (caller_.task) return {};
  const auto holdings = access::HoldingsIn(tx_, caller_, environment_.id);
  std::vector<Namespace> spaces = ListNamespaces(tx_, environment_);
  std::set<std::string> above_a_grant;
  for (const access::Holding& held : holdings) {
    if (held.kind < Kind::kNamespace) continue;
    std::string key = FoldName(held.object_name);
    if (held.kind == Kind::kTable) key = ParentName(key);
    for (; !key.empty(); key = ParentName(key)) above_a_grant.insert(key);
  }
  std::erase_if(spaces, [&](const Namespace& space) {
    return !above_a_grant.contains(FoldName(space.name)) &&
           std::ranges::none_of(access::Granted(tx_, caller_, NamespaceTarget(space.name).chain),
                                ShowsNamespaces);
  });
  return spaces;
}

std::vector<Object> Guard::VisibleObjects() const {
  std::vector<Object> objects = ListObjects(tx_, environment_);
  if (!MayOnEnvironment(Right::kReadNamespace))
    std::erase_if(objects, [&](const Object& object) { return !SeesObject(object.name); });
  return objects;
}

}  // namespace lakana::catalog
