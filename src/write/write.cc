#include "write/write.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/sql/renamed_columns.h"
#include "engine/types/table_types.h"
#include "iceberg/evolution.h"
#include "iceberg/file_column.h"
#include "query/context.h"
#include "query/file_column.h"
#include "write/numeric_retype.h"
#include "write/table_write.h"

namespace lakana::write {
namespace {

using iceberg::Field;
using iceberg::SchemaChange;

bool IsExistingTable(const catalog::Object& target) { return target.Exists() && !target.IsView(); }

bool Reads(const std::vector<catalog::InputVersion>& inputs, const catalog::Object& object) {
  return std::ranges::count(inputs, object.id, &catalog::InputVersion::object_id) > 0;
}

// Returns the table's columns in order, using the result's version of each where it has one, and
// then the result's new columns.
std::vector<Field> WithMissing(const std::vector<Field>& table, const std::vector<Field>& result) {
  const iceberg::FieldIndex in_table(table);
  const iceberg::FieldIndex in_result(result);
  std::vector<Field> fields;
  for (const Field& field : table) {
    const Field* given = in_result.Find(field.name);
    fields.push_back(given != nullptr ? *given : field);
  }
  std::ranges::copy_if(result, std::back_inserter(fields),
                       [&](const Field& field) { return in_table.Find(field.name) == nullptr; });
  return fields;
}

[[noreturn]] void RefuseChanges(const catalog::Object& target,
                                const std::vector<SchemaChange>& changes, const std::string& hint) {
  std::string message = fmt::format("the result's schema differs from that of `{}`:", target.name);
  for (const SchemaChange& change : changes) message += "\n  - " + change.ToString();
  throw Error(ErrorKind::kQuery, message, hint);
}

std::vector<std::string> WarnOfHiddenValues(const std::vector<SchemaChange>& changes) {
  std::vector<std::string> warnings;
  for (const SchemaChange& change : changes) {
    if (change.kind == SchemaChange::Kind::kRetyped) {
      warnings.push_back(change.ToString() + ": the rows written before now read as NULL in it");
    } else if (change.kind == SchemaChange::Kind::kDropped) {
      warnings.push_back(change.ToString() +
                         ": it was dropped, and only older snapshots hold its values");
    }
  }
  return warnings;
}

void WarnOfLeftOutColumns(const std::vector<Field>& given, StagedWrite& write) {
  for (const Field& field : write.update.fields) {
    if (iceberg::FindField(given, field.name) != nullptr || field.name == iceberg::kFileColumn)
      continue;
    write.warnings.push_back(
        fmt::format("the result lacks `{}`, so the rows that it wrote are NULL there", field.name));
  }
}

// Gives the table and the result the same numeric types, and then stages the result. Unless that
// only widens the table's types, a snapshot with its rows converted comes first.
StagedWrite StageWithCommonNumbers(const query::Context& context, const catalog::Object& target,
                                   const iceberg::TableMetadata& table,
                                   const query::BoundQuery& rows, const std::vector<Field>& result,
                                   const WriteOptions& options) {
  const std::vector<Field>& before = table.CurrentSchema().fields;
  const std::vector<Field> common = iceberg::WithCommonNumbers(before, result);
  std::vector<std::string> warnings;
  for (const SchemaChange& change : iceberg::Evolve(before, common, table.last_column_id).changes) {
    if (change.kind == SchemaChange::Kind::kRetyped)
      warnings.push_back(change.ToString() + ": the rows written before keep their values");
  }
  std::optional<catalog::ObjectChange> conversion;
  if (!warnings.empty()) {
    const query::BoundQuery stored = query::BindFiles(
        context, catalog::ScanTable(context.store, table, {.is_for_rewrite = true}));
    StagedWrite converted =
        StageRows(context, target, ConvertNumbers(context, stored, before, common), {});
    std::ranges::move(converted.warnings, std::back_inserter(warnings));
    conversion = {converted.change.value().object, rows.inputs};
  }
  StagedWrite write = StageRows(
      context, conversion ? conversion->object : target,
      ConvertNumbers(context, rows, result, iceberg::WithCommonNumbers(result, before)), options);
  if (!write.change) write.change = conversion;
  write.warnings.insert(write.warnings.begin(), warnings.begin(), warnings.end());
  return write;
}

// Stages the result on a table that lacks the columns that the strategy adds. A
// snapshot comes first in which the strategy has written the table's rows, as if they were a
// result.
StagedWrite StageOnAdoptedRows(const query::Context& context, const catalog::Object& target,
                               const iceberg::TableMetadata& table, const query::BoundQuery& rows,
                               const WriteOptions& options) {
  WriteOptions anew = options;
  anew.rebuild = true;
  anew.on_schema_change = OnSchemaChange::kEvolve;
  if (table.Rows() == 0) return StageRows(context, target, rows, anew);
  const query::BoundQuery stored =
      query::BindFiles(context, catalog::ScanTable(context.store, table, {.is_for_rewrite = true}));
  StagedWrite adopted;
  try {
    adopted = StageRows(context, target, stored, anew);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kQuery) throw;
    throw Error(ErrorKind::kQuery,
                fmt::format("the rows that `{}` has can't become its first versions: {}",
                            target.name, ReplaceAll(error.message, "the result", "the table")),
                "to discard them, allow it with `full_refresh: true`, and run `lakana run "
                "--full-refresh`");
  }
  const catalog::Object& converted = adopted.change.value().object;
  StagedWrite write = StageRows(context, converted, rows, options);
  if (!write.change) write.change = catalog::ObjectChange{converted, rows.inputs};
  write.warnings.insert(write.warnings.begin(), "the table's rows became its first versions");
  return write;
}

// Fits the table's schema to `fields` as the options allow, and prepares the write with it.
void PrepareFor(TableWrite& write, std::vector<Field> fields, bool keeps_rows,
                const WriteOptions& options) {
  const std::vector<Field>& before = write.old_fields;
  const bool refuses = options.on_schema_change == OnSchemaChange::kRefuse;
  if (keeps_rows) fields = query::KeepFileColumn(before, std::move(fields));
  const std::string offer = OfferRenames(before, fields, options.rename_syntax);
  if (keeps_rows && options.on_schema_change == OnSchemaChange::kEvolveKeepingColumns)
    fields = WithMissing(before, fields);
  const iceberg::Evolution evolution = iceberg::Evolve(before, fields, write.table.last_column_id);
  if (refuses && IsExistingTable(write.target) && !evolution.changes.empty())
    RefuseChanges(write.target, evolution.changes, HintForMismatch(offer, options.mismatch_hint));
  if (keeps_rows && write.table.Rows() > 0) {
    write.staged.warnings = WarnOfHiddenValues(evolution.changes);
    if (!offer.empty() && options.on_schema_change == OnSchemaChange::kEvolve)
      write.staged.warnings.push_back(offer +
                                      ", after `lakana table restore` has undone this write");
  }
  write.Prepare(
      {keeps_rows && refuses ? before : evolution.fields, evolution.last_column_id, !keeps_rows},
      options.partition_by);
}

// The most views that lie between the query and a table.
size_t ViewsBeneath(const query::BoundQuery& query) {
  std::map<std::string, const catalog::Object*> views;
  for (const catalog::Object& object : query.objects) {
    if (object.IsView()) views[FoldName(object.name)] = &object;
  }
  std::vector<std::string> names = query.names;
  for (size_t depth = 0;; ++depth) {
    std::set<const catalog::Object*> level;
    for (const std::string& name : names) {
      if (const auto view = views.find(FoldName(name)); view != views.end())
        level.insert(view->second);
    }
    if (level.empty()) return depth;
    names.clear();
    for (const catalog::Object* view : level)
      names.insert(names.end(), view->view_inputs.begin(), view->view_inputs.end());
  }
}

}  // namespace

std::string ConditionOnNewRows(const query::Context& context, const catalog::Object& target,
                               const WriteOptions& options) {
  if (!options.KeepsRows() || !IsExistingTable(target)) return "";
  return options.strategy.narrowing(context, target);
}

StagedWrite StageRows(const query::Context& context, const catalog::Object& target,
                      const query::BoundQuery& rows, const WriteOptions& options) {
  TableWrite write(context, target);
  write.whole_result = options.whole_result;
  const std::vector<Field>& before = write.old_fields;
  const bool keeps_rows = options.KeepsRows() && IsExistingTable(target);
  if (rows.by_user)
    engine::RefuseRenamedDuplicates(rows.sql, rows.columns, context.engine, context.cancel);
  const std::vector<Field> result = engine::ToTableFields(rows.columns, before);
  const std::vector<Field> fields = options.strategy.table_fields(result);
  if (keeps_rows && fields.size() > result.size() &&
      iceberg::FindField(before, fields.back().name) == nullptr)
    return StageOnAdoptedRows(context, target, write.table, rows, options);
  if (keeps_rows && options.on_schema_change != OnSchemaChange::kRefuse && write.table.Rows() > 0 &&
      (iceberg::WithCommonNumbers(result, before) != result ||
       iceberg::WithCommonNumbers(before, result) != before))
    return StageWithCommonNumbers(context, target, write.table, rows, result, options);
  PrepareFor(write, fields, keeps_rows, options);

  StagedWrite& staged = write.staged;
  staged.leaves_no_other_rows = !write.HasOldRows();
  options.strategy.write(write, rows);
  if (keeps_rows && *staged.rows > 0) {
    if (options.on_schema_change == OnSchemaChange::kEvolveKeepingColumns)
      WarnOfLeftOutColumns(fields, staged);
    query::WarnOfUnfilledFileColumn(before, rows, staged.warnings);
  }
  return write.Stage(rows.inputs);
}

StagedWrite StageView(const query::Context& context, const catalog::Object& target,
                      const query::BoundQuery& query, std::string sql) {
  engine::RefuseDuplicateColumns(query.columns);
  engine::RefuseRenamedDuplicates(query.sql, query.columns, context.engine, context.cancel);
  if (Reads(query.inputs, target)) {
    throw Error(ErrorKind::kQuery, fmt::format("the view `{}` would read itself", target.name),
                "give the view another name");
  }
  if (ViewsBeneath(query) >= query::kMaxViewDepth) {
    throw Error(
        ErrorKind::kQuery,
        fmt::format("with `{}`, views nest over {} deep", target.name, query::kMaxViewDepth),
        "make a table of one of them");
  }
  catalog::Object view = target;
  view.kind = catalog::ObjectKind::kView;
  view.view_sql = std::move(sql);
  view.view_inputs = query.names;
  view.view_metadata.clear();
  return {.change = catalog::ObjectChange{
              .object = std::move(view), .inputs = query.inputs, .replaces = true}};
}

bool RestageAppend(const query::Context& context, const catalog::Object& target,
                   StagedWrite& write) {
  if (!write.change || write.update.replace || !write.update.removed.empty() ||
      write.changed_rows || write.change->object.id != target.id || target.IsView() ||
      write.change->object.next_collection != target.next_collection ||
      Reads(write.change->inputs, target)) {
    return false;
  }
  iceberg::TableMetadata table = catalog::LoadMetadata(context.store, target);
  const auto has_default_spec = [&](const iceberg::DataFile& file) {
    return file.spec_id == table.default_spec_id &&
           std::ranges::is_permutation(std::views::keys(file.partition), table.DefaultSpec().fields,
                                       {}, {}, &iceberg::PartitionField::id);
  };
  if (table.CurrentSchema().fields != write.update.fields ||
      !std::ranges::all_of(write.update.files, has_default_spec)) {
    return false;
  }
  write.change->object = catalog::StageTable(context.store, target, std::move(table), write.update);
  return true;
}

}  // namespace lakana::write
