#include "access/rights.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace lakana::access {
namespace {

using enum Right;
using enum Role;
using enum Kind;

constexpr auto kRights = std::to_array<RightSpec>({
    {kReadTable, "READ_TABLE", kViewer, kTable, "Read a table, a view or an artifact"},
    {kWriteTable, "WRITE_TABLE", kDataScientist, kTable, "Write or describe one that exists"},
    {kCreateTable, "CREATE_TABLE", kDataScientist, kNamespace, "Make a new one"},
    {kDropTable, "DROP_TABLE", kDataEngineer, kTable, "Delete one, or an artifact's version"},
    {kMaintainTable, "MAINTAIN_TABLE", kDataEngineer, kTable, "Tend a table's files and snapshots"},
    {kReadNamespace, "READ_NAMESPACE", kViewer, kNamespace, "See the names in a namespace"},
    {kCreateNamespace, "CREATE_NAMESPACE", kDataScientist, kNamespace, "Make namespaces"},
    {kDropNamespace, "DROP_NAMESPACE", kDataEngineer, kNamespace, "Delete an empty namespace"},
    {kReadEnvironment, "READ_ENVIRONMENT", kViewer, kEnvironment,
     "See deploys and runs, with their assets' names"},
    {kManageEnvironment, "MANAGE_ENVIRONMENT", kAdmin, kEnvironment,
     "Protect or delete an environment, bind run principals, break glass; on the instance, make "
     "one"},
    {kSubmitQuery, "SUBMIT_QUERY", kAnalyst, kTable, "Name a table or a view in `lakana sql`"},
    {kDeploy, "DEPLOY", kDataEngineer, kEnvironment, "Validate, deploy, roll back and undeploy"},
    {kRun, "RUN", kDataEngineer, kEnvironment, "Start and cancel runs"},
    {kManagePolicy, "MANAGE_POLICY", kAdmin, kTable, "Manage row filters and column masks"},
    {kUseSecret, "USE_SECRET", kAdmin, kEnvironment,
     "As a run principal, hand secrets to the assets that declare them; list the tables of a "
     "source's database"},
    {kManageSecret, "MANAGE_SECRET", kAdmin, kInstance, "Create, rotate, list and revoke secrets"},
    {kManagePrincipal, "MANAGE_PRINCIPAL", kAdmin, kInstance,
     "Manage principals, groups and tokens"},
    {kManageGrant, "MANAGE_GRANT", kAdmin, kInstance, "Create, list, explain and revoke grants"},
    {kManageIndex, "MANAGE_INDEX", kAdmin, kInstance, "Manage package indexes"},
    {kManageRepository, "MANAGE_REPOSITORY", kAdmin, kInstance, "Manage repositories"},
    {kReadAudit, "READ_AUDIT", kAdmin, kInstance, "Read the audit log"},
});
static_assert(kRights.size() == static_cast<size_t>(kReadAudit) + 1 &&
              std::ranges::is_sorted(kRights, {}, &RightSpec::right));

constexpr std::array kRoles = {kViewer, kAnalyst, kDataScientist, kDataEngineer, kAdmin};
constexpr auto kRoleNames = std::to_array<std::string_view>(
    {"VIEWER", "ANALYST", "DATA_SCIENTIST", "DATA_ENGINEER", "ADMIN"});
constexpr auto kKindNames =
    std::to_array<std::string_view>({"INSTANCE", "ENVIRONMENT", "NAMESPACE", "TABLE"});

template <typename Enum>
Enum Parse(std::string_view name, size_t count, std::string_view noun) {
  const std::string upper = ReplaceAll(AsciiUpper(name), "-", "_");
  std::vector<std::string> names;
  for (size_t i = 0; i < count; ++i) {
    if (names.emplace_back(NameOf(static_cast<Enum>(i))) == upper) return static_cast<Enum>(i);
  }
  const std::string nearest = Suggest(upper, names);
  throw Error(ErrorKind::kUsage, fmt::format("there is no {} `{}`", noun, name),
              nearest.empty() ? fmt::format("the {}s are {}", noun, Join(names, ", ")) : nearest);
}

}  // namespace

std::span<const RightSpec> AllRights() { return kRights; }
std::span<const Role> AllRoles() { return kRoles; }
const RightSpec& SpecOf(Right right) { return kRights.at(static_cast<size_t>(right)); }

std::string_view NameOf(Right right) { return SpecOf(right).name; }
std::string_view NameOf(Role role) { return kRoleNames.at(static_cast<size_t>(role)); }
std::string_view NameOf(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

Right ParseRight(std::string_view name) { return Parse<Right>(name, kRights.size(), "action"); }
Role ParseRole(std::string_view name) { return Parse<Role>(name, kRoleNames.size(), "role"); }
Kind ParseKind(std::string_view name) { return Parse<Kind>(name, kKindNames.size(), "kind"); }

bool Gives(std::string_view granted, Right right) {
  if (const auto role = std::ranges::find(kRoleNames, granted); role != kRoleNames.end())
    return kRoles.at(role - kRoleNames.begin()) >= SpecOf(right).first_role;
  // Whoever starts a run must be able to follow it.
  return granted == NameOf(right) ||
         (right == kReadEnvironment && (granted == NameOf(kDeploy) || granted == NameOf(kRun) ||
                                        granted == NameOf(kManageEnvironment)));
}

}  // namespace lakana::access
