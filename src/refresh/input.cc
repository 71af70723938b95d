#include "refresh/input.h"

#include "catalog/tables/table_files.h"
#include "engine/parquet/scan.h"
#include "engine/sql/quote.h"
#include "query/policies.h"

namespace lakana::refresh {

Input::Input(const query::Context& context, const query::BoundQuery& query, size_t number)
    : context_(context),
      query_(query),
      table_(query.recipe->tables.at(number)),
      index_(query.IndexOf(table_.input.object_id)) {}

std::string Input::Name() const {
  return query_.inputs.at(index_).beneath_view ? "a table beneath a view"
                                               : "`" + table_.input.name + "`";
}

const iceberg::TableMetadata& Input::metadata() {
  if (!metadata_) metadata_ = catalog::LoadMetadata(context_.store, query_.objects.at(index_));
  return *metadata_;
}

bool Input::FindFilesSince(int64_t snapshot_id) {
  if (snapshot_id == table_.snapshot_id) return true;
  if (snapshot_id == 0 || table_.snapshot_id == 0) return false;
  since_ = catalog::FindSameRows(metadata(), snapshot_id);
  if (since_ == nullptr) return false;
  change_ = NetChange::Since(context_, metadata(), *since_);
  if (!change_->FilesChanged()) change_.reset();
  return true;
}

bool Input::WasReplaced() const {
  return change_ && change_->MayHaveLostRows() &&
         change_->RowsRemoved() >= since_->Number("total-records");
}

void Input::FindRows() {
  if (change_) changed_ = change_->Rows(context_);
}

engine::SplicedSql Input::Visible(std::string scan) const {
  return query::SelectUnder(query_.policies.at(index_), query_.objects.at(index_), table_.fields,
                            std::move(scan));
}

engine::SplicedSql Input::GainedRows() const {
  return Visible(engine::NameScan(changed_.gained, table_.fields, false));
}

engine::SplicedSql Input::GainedAndLostRows() const {
  return Visible(engine::NameScan(changed_.gained_and_lost, table_.fields, false));
}

engine::SplicedSql Input::OldRows() {
  return RowsOf(catalog::ListFilesAt(context_.store, metadata(), *since_));
}

engine::SplicedSql Input::RowsOf(const catalog::LiveFiles& files) {
  return Visible(catalog::ScanFiles(context_.store, metadata(), files));
}

engine::SplicedSql Input::NoRows() const { return Visible(engine::ScanFiles(table_.fields, {})); }

std::string Input::SqlOf(const engine::PlanValue& value) const {
  std::vector<std::string> names;
  names.reserve(table_.fields.size());
  for (const iceberg::Field& field : table_.fields) names.push_back(engine::QuoteName(field.name));
  return value.ToSql(names);
}

std::vector<std::string> Input::SqlOf(const std::vector<engine::PlanValue>& values) const {
  std::vector<std::string> expressions;
  expressions.reserve(values.size());
  for (const engine::PlanValue& value : values) expressions.push_back(SqlOf(value));
  return expressions;
}

catalog::LiveFiles Input::FilesWith(const KeySet& keys,
                                    const std::vector<engine::PlanValue>& values) {
  // A mask changes values, so the files' statistics say nothing about what the query sees.
  if (query_.policies.at(index_).Any()) return catalog::ListFiles(context_.store, metadata());
  return keys.FilesOf(metadata(), table_.fields, SqlOf(values));
}

engine::SplicedSql Input::RowsWith(const KeySet& keys, const std::vector<engine::PlanValue>& values,
                                   const engine::SplicedSql& rows) const {
  return rows.Wrap("SELECT * FROM (", ") WHERE " + keys.Has(SqlOf(values)));
}

std::deque<Input> InputsOf(const query::Context& context, const query::BoundQuery& query) {
  std::deque<Input> inputs;
  for (size_t i = 0; i < query.recipe->tables.size(); ++i) inputs.emplace_back(context, query, i);
  return inputs;
}

}  // namespace lakana::refresh
