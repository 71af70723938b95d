#include "tasks/check_rows.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "catalog/security/policies.h"
#include "catalog/tables/table_files.h"
#include "engine/parquet/scan.h"
#include "engine/sql/substitution.h"
#include "query/bad_rows.h"
#include "query/past.h"
#include "storage/checksums.h"

namespace lakana::tasks {
namespace {

using access::Right;

// A table on which the caller has policies.
struct Governed {
  catalog::Object then;
  catalog::Object now;
  bool as_for_the_run = false;
};

Error PoliciesDontFit(const query::Context& context, const catalog::Object& table) {
  return {ErrorKind::kForbidden,
          fmt::format("`{}` is under a policy on `{}`, which can't be applied to the version that "
                      "the check saw",
                      context.caller.name, table.name),
          "run the check again, or ask someone who is under no policy on this table"};
}

// Returns the table that a check read, even if it was renamed since, or else that name's table.
std::optional<catalog::Object> FindPresentTable(db::Transaction& tx, const query::Context& context,
                                                const catalog::Object& then) {
  const auto row = tx.QueryOne("SELECT name FROM objects WHERE id = ?", {then.id});
  return catalog::FindObject(tx, context.environment, row ? (*row)[0].Text() : then.name);
}

// Checks the caller's right to read each input, which must still be the table of that name.
std::vector<Governed> FindGoverned(db::Transaction& tx, const query::Context& context,
                                   const records::CheckRecord& check) {
  const catalog::Guard guard = context.Guard(tx);
  guard.RequireOnObject(Right::kReadTable, check.table);
  std::string view;
  for (const records::CheckedInput& input : check.inputs) {
    if (input.beneath_view) continue;
    guard.RequireOnObject(Right::kReadTable, input.object.name);
    if (input.object.IsView()) view = input.object.name;
  }
  std::vector<Governed> governed;
  for (const records::CheckedInput& input : check.inputs) {
    const catalog::Object& then = input.object;
    if (input.beneath_view) guard.RequireBeneathView(then.name, view);
    // A dropped table's grants and policies were deleted with it, so they can't be checked.
    if (tx.QueryOne("SELECT 1 FROM dropped_objects WHERE id = ?", {then.id})) {
      throw Error(ErrorKind::kNotFound,
                  fmt::format("`{}` was deleted since, and with it the bad rows", then.name));
    }
    const auto now = FindPresentTable(tx, context, then);
    if (now && FoldName(now->name) != FoldName(then.name) &&
        !guard.MayOnObject(Right::kReadTable, now->name)) {
      throw Error(ErrorKind::kForbidden,
                  fmt::format("`{}` may not read `{}` under the name that it has now",
                              context.caller.name, then.name));
    }
    catalog::Object seen = now.value_or(then);
    seen.provenance = then.provenance;
    const catalog::CallerPolicies policies = catalog::PoliciesFor(tx, context.caller, seen);
    if (!policies.Any()) continue;
    // A first version that was never published has an id to which no policy is attached.
    if (seen.id != then.id && !std::ranges::all_of(policies.list, &catalog::Policy::IsInherited))
      throw PoliciesDontFit(context, then);
    governed.push_back(
        {then, seen.id == then.id ? seen : then, policies.Hash() == input.policy_hash});
  }
  return governed;
}

// If the checked version was never published, a later one may have reused its new columns' ids.
void RequireSameColumnIds(const query::Context& context, const Governed& table) {
  const iceberg::TableMetadata then = catalog::LoadMetadata(context.store, table.then);
  const iceberg::TableMetadata now = catalog::LoadMetadata(context.store, table.now);
  if (then.schemas.empty() || now.schemas.empty()) return;
  const std::vector<iceberg::Field>& fields = now.CurrentSchema().fields;
  for (const iceberg::Field& field : then.CurrentSchema().fields) {
    const auto same = std::ranges::find(fields, field.id, &iceberg::Field::id);
    if (same != fields.end() && FoldColumn(same->name) != FoldColumn(field.name))
      throw PoliciesDontFit(context, table.then);
  }
}

// The stored bad rows may hold any column that the check's tables had, even one dropped since.
void RequireNoDroppedColumns(const query::Context& context, const catalog::Object& then) {
  std::optional<catalog::Object> now;
  context.database.Read([&](db::Transaction& tx) {
    if (then.kind == catalog::ObjectKind::kTable && !query::MayReadDropped(tx, context, then))
      now = FindPresentTable(tx, context, then);
  });
  if (!now || now->id != then.id || now->version < then.version ||
      now->metadata_key == then.metadata_key) {
    return;
  }
  const iceberg::TableColumns columns = catalog::LoadColumns(context.store, *now);
  for (const iceberg::Field& field :
       query::DroppedColumns(catalog::LoadColumns(context.store, then).fields, columns.fields)) {
    if (field.id <= columns.last_column_id) query::RefuseDropped(context, then, field.name);
  }
}

// Whether the check uses time travel. Older snapshots have their own access rules, which only
// binding applies.
bool ReadsThePast(const query::Context& context, const records::CheckRecord& check) {
  const auto travels = [&](const std::string& sql) {
    return std::ranges::any_of(engine::ParseView(sql, context.engine, context.cancel).tables,
                               [](const auto& table) { return table.at.has_value(); });
  };
  return travels(check.sql) ||
         std::ranges::any_of(check.inputs, [&](const records::CheckedInput& input) {
           return input.object.IsView() && travels(input.object.view_sql);
         });
}

}  // namespace

bool SeesAsTheRunDid(db::Transaction& tx, const query::Context& context,
                     const records::CheckRecord& check) {
  try {
    return std::ranges::all_of(FindGoverned(tx, context, check), &Governed::as_for_the_run);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kForbidden && error.kind != ErrorKind::kNotFound) throw;
    return false;
  }
}

BadRows BindBadRows(const query::Context& context, const records::CheckRecord& check) {
  std::vector<Governed> governed;
  context.database.Read([&](db::Transaction& tx) {
    governed = FindGoverned(tx, context, check);
    for (const records::CheckedInput& input : check.inputs) {
      if (!input.beneath_view)
        context.Guard(tx).RequireOnObject(Right::kSubmitQuery, input.object.name);
    }
  });
  if (check.HasExpired() || check.rows_key.empty()) {
    throw Error(ErrorKind::kNotFound,
                fmt::format("the bad rows of `{}` are gone: they are kept for {} days",
                            check.FullName(), records::kBadRowsDays),
                "run the check again");
  }
  for (const Governed& table : governed) RequireSameColumnIds(context, table);
  for (const records::CheckedInput& input : check.inputs)
    RequireNoDroppedColumns(context, input.object);
  if (std::ranges::all_of(governed, &Governed::as_for_the_run) && !ReadsThePast(context, check)) {
    return {query::BindFiles(
        context, engine::ScanParquet(storage::WholeFile(context.store, check.rows_key)))};
  }
  std::vector<catalog::Object> objects;
  objects.reserve(check.inputs.size());
  for (const records::CheckedInput& input : check.inputs) objects.push_back(input.object);
  return {query::WithDistinctNames(query::BindAsOf(context, check.sql, objects)), true};
}

}  // namespace lakana::tasks
