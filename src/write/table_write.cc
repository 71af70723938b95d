#include "write/table_write.h"

#include "base/json.h"
#include "engine/parquet/parquet_writer.h"
#include "query/context.h"
#include "write/partitioning.h"
#include "write/strategy.h"

namespace lakana::write {

TableWrite::TableWrite(const query::Context& context, const catalog::Object& target)
    : context(context),
      target(target),
      table(catalog::LoadMetadata(context.store, target)),
      old_fields(table.schemas.empty() ? std::vector<iceberg::Field>()
                                       : table.CurrentSchema().fields),
      old_spec_id_(table.default_spec_id) {}

void TableWrite::Prepare(catalog::TableUpdate update,
                         const std::optional<std::vector<std::string>>& partition_by) {
  staged.update = std::move(update);
  ChooseSpec(table, Fields(), partition_by, staged.warnings);
}

size_t TableWrite::PositionOf(const std::string& column) const {
  return iceberg::FindField(Fields(), column) - Fields().data();
}

Json TableWrite::Query(std::string sql) const {
  return engine::SplicedSql(std::move(sql)).Execute(context.engine, context.cancel);
}

fs::path TableWrite::NewFolder() { return folders_.emplace_back(context.scratch).path(); }

std::vector<iceberg::DataFile> TableWrite::WriteFiles(const query::BoundQuery& rows) {
  return engine::WriteDataFiles(
      {rows.sql, rows.columns, Fields(), rows.order, NewFolder(), Spec(), rows.file},
      context.engine, context.cancel);
}

void TableWrite::Add(std::vector<iceberg::DataFile> files) {
  for (iceberg::DataFile& file : files) {
    *staged.rows += file.record_count;
    staged.update.files.push_back(std::move(file));
  }
}

StagedWrite TableWrite::Stage(std::vector<catalog::InputVersion> inputs) {
  catalog::AdoptDataFiles(context.store, target, staged.update.files);
  return StageStoredFiles(std::move(inputs));
}

StagedWrite TableWrite::StageStoredFiles(std::vector<catalog::InputVersion> inputs) {
  const catalog::TableUpdate& update = staged.update;
  if (update.replace || !update.files.empty() || !update.removed.empty() ||
      !update.properties.empty() || update.fields != old_fields ||
      table.default_spec_id != old_spec_id_ || target.renames.Any()) {
    staged.change = {.object = catalog::StageTable(context.store, target, std::move(table), update),
                     .inputs = std::move(inputs),
                     .replaces = update.replace};
  }
  return std::move(staged);
}

void AddRows(TableWrite& write, const query::BoundQuery& rows) {
  write.Add(write.WriteFiles(rows));
}

}  // namespace lakana::write
