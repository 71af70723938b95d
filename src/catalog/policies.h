// Row filters and column masks. They hang on an object's id and its columns' ids.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "access/access.h"
#include "catalog/objects.h"
#include "engine/scalar_expression.h"

namespace lakana::catalog {

enum class PolicyKind : std::uint8_t { kRowFilter, kColumnMask };

// "row filter", "column mask".
std::string_view KindName(PolicyKind kind);

struct Policy {
  std::string id;
  std::string object_id;
  PolicyKind kind = PolicyKind::kRowFilter;
  bool for_group = false;  // Else for a principal.
  std::string subject_id;
  std::string subject_name;
  int column_id = 0;  // A mask's.
  std::string column_name;
  std::string text;  // The expression as it was written.
  engine::ScalarExpression expression;
  std::int64_t created_at = 0;
};

void InsertPolicy(db::Transaction& tx, const Policy& policy);
void DeletePolicy(db::Transaction& tx, const Policy& policy);

// Each oldest first.
std::vector<Policy> ListPolicies(db::Transaction& tx, const Environment& environment);
std::vector<Policy> PoliciesOn(db::Transaction& tx, const Object& object);

// The policies on one object that hold for a caller, in person or through a group.
struct CallerPolicies {
  std::vector<Policy> list;
  access::Caller caller;  // With the groups of that moment. Unset if `list` is empty.

  bool Any() const { return !list.empty(); }
  bool HidesRows() const;
  // Changes when what they show to the caller may; "" for no policy.
  std::string Hash() const;
};

// Nobody is exempt.
CallerPolicies PoliciesFor(db::Transaction& tx, const access::Caller& caller, const Object& object);
bool IsUnderAnyPolicy(db::Transaction& tx, const access::Caller& caller,
                      const Environment& environment);

// Throws kConflict if a policy is for the group or names it, as deleting it may then lift that.
void RefuseToLiftPolicies(db::Transaction& tx, const access::Group& group);

// The name of a column that `policy` needs and `fields` no longer has, by id.
std::optional<std::string> FindLostColumn(const Policy& policy,
                                          const std::vector<iceberg::Field>& fields);

// The expression as SQL, for this caller. REQUIRES: no column is lost.
std::string PolicySql(const Policy& policy, const access::Caller& caller,
                      const std::vector<iceberg::Field>& fields);

}  // namespace lakana::catalog
