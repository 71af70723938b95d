#include "catalog/security/renamed_policies.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/ids.h"
#include "base/text.h"
#include "catalog/security/inheritance.h"
#include "engine/sql/quote.h"

namespace lakana::catalog {
namespace {

// Writes the expression as a user would have, with the names that its `uses` give.
std::string TextOfExpression(const engine::ScalarExpression& expression) {
  using enum engine::ExpressionPart::Kind;
  const std::vector<engine::ExpressionPart>& parts = expression.parts;
  std::string text;
  // The user's own SQL alternates with what the parser replaced.
  for (size_t i = 0; i < parts.size(); ++i) {
    text += parts[i].text;
    if (++i == parts.size()) break;
    const engine::ExpressionPart& part = parts[i];
    if (part.kind == kColumn) {
      text += engine::QuoteName(
          std::ranges::find(expression.uses, part.field_id, &engine::UsedField::id)->column);
    } else if (part.kind == kUser) {
      text += "current_user()";
    } else if (part.kind == kHasGroup) {
      text += fmt::format("has_group({})", engine::QuoteText(part.text));
    } else if (parts.at(i + 1).kind == kGroups) {  // A `has_group` of a computed name opens.
      text += "has_group";
      i += 2;
    } else {
      text += ")";
    }
  }
  return text;
}

void MoveLifts(db::Transaction& tx, const Environment& environment, const Policy& before,
               const Policy& after) {
  if (OriginKey(before) == OriginKey(after)) return;
  tx.Execute(
      "INSERT INTO lifted_policies SELECT object_id, ?, column_key FROM lifted_policies "
      "WHERE origin_key = ? AND object_id IN (SELECT id FROM objects WHERE environment_id = ?) "
      "ON CONFLICT DO NOTHING",
      {OriginKey(after), OriginKey(before), environment.id});
  ForgetLifts(tx, environment, before);
}

}  // namespace

Policy WithRenames(Policy policy, const std::vector<iceberg::ColumnRename>& renames) {
  std::map<std::string, std::string> new_names;  // Members are known by their column's name.
  for (const iceberg::ColumnRename& rename : renames) {
    if (policy.column_id == rename.id) policy.first_column = policy.column_name = rename.to;
    for (const engine::UsedField& use : policy.expression.uses) {
      if (use.id == rename.id) new_names[use.column] = rename.to;
    }
  }
  for (engine::UsedField& use : policy.expression.uses) {
    if (new_names.contains(use.column)) use.column = new_names.at(use.column);
  }
  if (!new_names.empty()) policy.text = TextOfExpression(policy.expression);
  return policy;
}

bool ConcernsColumn(const Policy& policy, int64_t column_id) {
  return policy.column_id == column_id ||
         std::ranges::count(policy.expression.uses, column_id, &engine::UsedField::id) > 0;
}

void MovePolicies(db::Transaction& tx, const Environment& environment, const std::string& from,
                  const std::string& to) {
  for (const Policy& policy : ListPolicies(tx, environment)) {
    const bool waits = policy.standing == Standing::kWaiting;
    if (policy.standing == Standing::kEnded ||
        FoldName(policy.table) != FoldName(waits ? from : to)) {
      continue;
    }
    if (waits) tx.Execute("UPDATE kept_policies SET table_name = ? WHERE id = ?", {to, policy.id});
    Policy before = policy;
    Policy after = policy;
    before.table = from;
    after.table = to;
    MoveLifts(tx, environment, before, after);
  }
}

void RenameColumnsInPolicies(db::Transaction& tx, const Environment& environment,
                             const Object& table) {
  const std::vector<iceberg::ColumnRename>& renames = table.renames.columns;
  for (const Policy& policy : PoliciesOn(tx, table)) {
    if (policy.standing != Standing::kOwn) continue;
    const Policy renamed = WithRenames(policy, renames);
    DeletePolicy(tx, policy);
    InsertPolicy(tx, renamed);
    MoveLifts(tx, environment, policy, renamed);
  }
  // A lift stays under the old name too, since the table's earlier writes and its copies know the
  // column by that.
  for (const db::Row& lift : tx.Query(
           "SELECT origin_key, column_key FROM lifted_policies WHERE object_id = ?", {table.id})) {
    for (const iceberg::ColumnRename& rename : renames) {
      if (FoldColumn(rename.from) != lift[1].Text()) continue;
      tx.Execute("INSERT INTO lifted_policies VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                 {table.id, lift[0], FoldColumn(rename.to)});
    }
  }
}

void LeavePoliciesAt(db::Transaction& tx, const Environment& environment, const Object& table,
                     const std::string& name) {
  for (const Policy& policy : PoliciesOn(tx, table)) {
    // The copy names no table's id, or it would reach this table's copies a second time.
    tx.Execute(
        "INSERT INTO kept_policies SELECT ?, ?, ?, NULL, ?, kind, principal_id, group_id, "
        "column_id, column_name, expression, parsed, created_at FROM policies WHERE id = ?",
        {NewId(), environment.id, name, NewId(), policy.id});
  }
}

}  // namespace lakana::catalog
