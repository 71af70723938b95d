#include "query/transfer.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "engine/parquet_writer.h"
#include "iceberg/evolution.h"
#include "query/policies.h"

namespace lakana::query {
namespace {

using iceberg::Field;
using iceberg::TableMetadata;

// Whether `own` has the ids and types of `fitted` where a column survives, and unused ids
// elsewhere.
bool IdsAgree(const std::vector<Field>& own, const std::vector<Field>& fitted, int last_used) {
  return std::ranges::equal(own, fitted, [&](const Field& a, const Field& b) {
    if (b.id > last_used ? a.id <= last_used : a.id != b.id) return false;
    return a.type.IsNested() ? IdsAgree(a.type.fields, b.type.fields, last_used) : a.type == b.type;
  });
}

// As a change to the files that `target` has, since one snapshot can't both remove and add a file.
void ShareFiles(storage::ObjectStore& store, const TableMetadata& source,
                const TableMetadata& target, catalog::TableUpdate& update) {
  std::set<std::string> unwanted;
  for (const iceberg::ManifestEntry& entry : catalog::LiveEntries(store, target))
    unwanted.insert(entry.file.path);
  for (iceberg::ManifestEntry& entry : catalog::LiveEntries(store, source)) {
    if (unwanted.erase(entry.file.path) > 0) {
      update.replace = false;
    } else {
      update.files.push_back(std::move(entry.file));
    }
  }
  if (!update.replace) update.removed.assign(unwanted.begin(), unwanted.end());
  // Unlike those of our own writes, these files may have been written under older schemas.
  update.properties["engine-name"] = "lakana-promote";
}

catalog::TableUpdate UpdateFor(const Context& context, const TableMetadata& source,
                               const catalog::Object& target, const TableMetadata& table) {
  const std::vector<Field>& fields = source.CurrentSchema().fields;
  const iceberg::Evolution fitted =
      iceberg::Evolve(table.schemas.empty() ? std::vector<Field>() : table.CurrentSchema().fields,
                      fields, table.last_column_id);
  catalog::TableUpdate update{fields, source.last_column_id, true};
  if (const iceberg::Snapshot* snapshot = source.CurrentSnapshot()) {
    for (const auto& property : snapshot->summary) {
      if (property.first.starts_with("lakana.")) update.properties.insert(property);
    }
  }
  if (IdsAgree(fields, fitted.fields, table.last_column_id)) {
    ShareFiles(context.store, source, table, update);
    return update;
  }
  update.fields = fitted.fields;
  update.last_column_id = fitted.last_column_id;
  const TempDir folder(context.scratch);
  const BoundQuery rows = BindFiles(context, catalog::ScanTable(context.store, source));
  update.files = engine::WriteDataFiles(
      {rows.sql, rows.columns, update.fields, true, folder.path()}, context.engine, context.cancel);
  catalog::AdoptDataFiles(context.store, target, update.files);
  return update;
}

}  // namespace

StagedWrite StageTransfer(const Context& context, const catalog::Object& source,
                          catalog::Object target) {
  StagedWrite write;
  const catalog::Object before = target;
  target.name = source.name;
  target.kind = source.kind;
  target.view_sql = source.view_sql;
  target.view_inputs = source.view_inputs;
  target.view_metadata = source.view_metadata;
  // A new view takes the metadata too, since the policies that come along name its columns.
  if (source.IsArtifact() || (source.IsView() && !target.Exists())) {
    target.metadata_key = source.metadata_key;
  } else if (!source.IsView()) {
    const TableMetadata table = catalog::LoadMetadata(context.store, before);
    write.update = UpdateFor(context, catalog::LoadMetadata(context.store, source), target, table);
    target = catalog::StageTable(context.store, target, table, write.update);
  }
  write.warnings = WarnOfBrokenPolicies(context, before, write.update.fields);
  write.change = catalog::ObjectChange{.object = std::move(target), .replaces = true};
  return write;
}

}  // namespace lakana::query
