#include "query/policies.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "catalog/table_files.h"
#include "engine/quote.h"
#include "engine/table_types.h"

namespace lakana::query {
namespace {

using catalog::Policy;
using catalog::PolicyKind;
using iceberg::Field;

std::string_view CommandOf(const Policy& policy) {
  return policy.kind == PolicyKind::kRowFilter ? "row-filter" : "column-mask";
}

// Rows of NULLs. There are two, so that no column is taken for a constant.
std::string BlankRows(const std::vector<Field>& fields) {
  std::vector<std::string> values;
  std::vector<std::string> names;
  for (const Field& field : fields) {
    values.push_back(fmt::format("CAST(NULL AS {})", engine::SqlTypeName(field.type)));
    names.push_back(engine::QuoteName(field.name));
  }
  return fmt::format("(VALUES ({0}), ({0})) AS __row({1})", Join(values, ", "), Join(names, ", "));
}

// Whether a mask's values are of the column's sort, so that casting them is no gamble.
bool Fits(const engine::SqlType& value, const iceberg::Type& column) {
  using enum iceberg::TypeId;
  const std::string& name = value.name;
  const bool whole =
      name.ends_with("INT") || name.ends_with("INTEGER") || (name == "DECIMAL" && value.scale == 0);
  if (name == "NULL") return true;
  switch (column.id) {
    case kInt:
    case kLong:
      return whole;
    case kFloat:
    case kDouble:
    case kDecimal:
      return whole || name == "DECIMAL" || name == "FLOAT" || name == "DOUBLE";
    case kDate:
    case kTimestamp:
    case kTimestampTz:
      return name == "DATE" || name.starts_with("TIMESTAMP");
    case kString:
      return name == "VARCHAR" || name == "ENUM";
    case kList:
      return (name == "LIST" || name == "ARRAY") &&
             Fits(value.children.at(0).type, column.fields.at(0).type);
    case kMap:
    case kStruct:
      return name == (column.id == kMap ? "MAP" : "STRUCT") &&
             std::ranges::all_of(value.children, [&](const engine::Column& child) {
               const Field* member = iceberg::FindField(column.fields, child.name);
               return member != nullptr && Fits(child.type, member->type);
             });
    default:
      return name == engine::SqlTypeName(column);
  }
}

void CheckType(const Context& context, const std::vector<Field>& fields, const Policy& policy) {
  std::string value = fmt::format("({})", catalog::PolicySql(policy, context.caller, fields));
  const std::string rows = BlankRows(fields);
  // WHERE refuses an aggregate, and `unnest`.
  context.engine.Describe(fmt::format("FROM {} WHERE {} IS NULL", rows, value), context.cancel);
  const engine::SqlType type =
      context.engine.Describe(fmt::format("SELECT {} FROM {}", value, rows), context.cancel)
          .at(0)
          .type;
  if (policy.kind == PolicyKind::kRowFilter && type.name != "BOOLEAN") {
    throw Error(ErrorKind::kQuery,
                fmt::format("a row filter must be true or false, but this has type {}",
                            engine::DisplayType(type)),
                "write a condition, such as `region = 'eu'`");
  }
  if (policy.kind == PolicyKind::kColumnMask) {
    const Field& column = *std::ranges::find(fields, policy.column_id, &Field::id);
    const std::string wanted = engine::SqlTypeName(column.type);
    const bool is_literal = type.name == "VARCHAR" && policy.expression.uses.empty();
    if (!is_literal && !Fits(type, column.type)) {
      throw Error(ErrorKind::kQuery,
                  fmt::format("the mask has type {}, but the column `{}` has type {}",
                              engine::DisplayType(type), column.name, column.type.ToString()),
                  fmt::format("write `CAST(... AS {})`, or mask with NULL", wanted));
    }
    value = fmt::format("CAST({} AS {})", value, wanted);
  }
  // A constant that doesn't convert shows only when it runs; a volatile function, only in TRY.
  context.engine.Execute(fmt::format("SELECT hash({0}), hash(TRY({0})) FROM {1}", value, rows),
                         context.cancel);
}

}  // namespace

std::string WhyBroken(const Policy& policy, const catalog::Object& object,
                      const std::vector<Field>& fields) {
  if (object.IsView()) return "the table has become a view";
  const auto lost = catalog::FindLostColumn(policy, fields);
  return lost ? fmt::format("its column `{}` was dropped or changed its type", *lost) : "";
}

engine::SplicedSql SelectUnder(const catalog::CallerPolicies& policies,
                               const catalog::Object& table, const std::vector<Field>& fields,
                               std::string scan) {
  if (!policies.Any()) return engine::SplicedSql(std::move(scan));
  const access::Caller& caller = policies.caller;
  std::vector<std::string> filters;
  std::map<int, std::string> masks;
  for (const Policy& policy : policies.list) {
    if (const std::string why = WhyBroken(policy, table, fields); !why.empty()) {
      throw Error(
          ErrorKind::kForbidden,
          fmt::format("`{}` can't read `{}` under the {} {}: {}", caller.name, table.name,
                      catalog::KindName(policy.kind), policy.id, why),
          table.IsView()
              ? fmt::format("make it a table again, or put the policy on the tables beneath and "
                            "`lakana {} revoke` this one",
                            CommandOf(policy))
              : fmt::format("the policy must be created again, with `lakana {} create`, or revoked",
                            CommandOf(policy)));
    }
    std::string sql = catalog::PolicySql(policy, caller, fields);
    if (policy.kind == PolicyKind::kRowFilter) {
      filters.push_back(std::move(sql));
    } else if (!masks.emplace(policy.column_id, std::move(sql)).second) {
      masks[policy.column_id] = "NULL";
    }
  }
  return engine::SplicedSql(engine::MakeBarrier(scan, fields, filters, masks));
}

engine::SplicedSql SelectTable(const Context& context, const catalog::Object& table,
                               const catalog::CallerPolicies& policies,
                               std::optional<iceberg::TableMetadata> loaded,
                               const iceberg::Predicate* wanted) {
  iceberg::TableMetadata metadata;
  std::string scan;
  try {
    metadata = loaded ? std::move(*loaded) : catalog::LoadMetadata(context.store, table);
    scan = catalog::ScanFiles(context.store, metadata,
                              catalog::ListFiles(context.store, metadata, wanted));
  } catch (const Error& error) {
    if (policies.Any()) throw engine::HiddenFileError(error.kind);
    throw;
  }
  return SelectUnder(policies, table, metadata.CurrentSchema().fields, std::move(scan));
}

void RefuseUnderPolicy(const Context& context, const catalog::Object& target,
                       std::string_view what) {
  if (!target.Exists()) return;
  catalog::CallerPolicies policies;
  context.database.Read(
      [&](db::Transaction& tx) { policies = catalog::PoliciesFor(tx, context.caller, target); });
  if (!policies.Any()) return;
  throw Error(ErrorKind::kForbidden,
              fmt::format("`{}` is under a {} on `{}`, so {} is refused: it depends on rows and "
                          "values that a policy may hide",
                          context.caller.name, catalog::KindName(policies.list.front().kind),
                          target.name, what),
              "use a principal that is under no policy on this table, or revoke the policy");
}

void CompilePolicy(const Context& context, const std::vector<Field>& fields, Policy& policy) {
  policy.expression =
      engine::ParseScalarExpression(policy.text, fields, context.engine, context.cancel);
  try {
    CheckType(context, fields, policy);
  } catch (Error& error) {
    error.offset.reset();
    error.message = ReplaceAll(error.message, "WHERE clause", "a policy");
    throw;
  }
}

std::vector<std::string> WarnOfBrokenPolicies(const Context& context, const catalog::Object& before,
                                              const std::vector<Field>& fields) {
  std::vector<Policy> policies;
  if (before.Exists())
    context.database.Read([&](db::Transaction& tx) { policies = catalog::PoliciesOn(tx, before); });
  if (policies.empty()) return {};
  const iceberg::TableMetadata metadata = catalog::LoadMetadata(context.store, before);
  catalog::Object after = before;
  after.kind = fields.empty() ? catalog::ObjectKind::kView : catalog::ObjectKind::kTable;
  std::vector<std::string> warnings;
  for (const Policy& policy : policies) {
    const std::string why = WhyBroken(policy, after, fields);
    if (why.empty() || why == WhyBroken(policy, before, metadata.CurrentSchema().fields)) continue;
    warnings.push_back(fmt::format("reads under the {} {} are refused until {}: {}",
                                   catalog::KindName(policy.kind), policy.id,
                                   after.IsView() ? "it is revoked" : "it is created again", why));
  }
  return warnings;
}

}  // namespace lakana::query
