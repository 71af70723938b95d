// One write to a table. Every writer takes the same three steps: it calls Prepare, it adds and
// removes files (for a query's result, its strategy does that), and it calls Stage.
#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "query/bind.h"
#include "write/staged_write.h"

namespace lakana::write {

class TableWrite {
 public:
  // Loads the table's metadata. `target` may be a view, or may not exist yet.
  TableWrite(const query::Context& context, const catalog::Object& target);

  // Settles the columns that the table will have, whether it keeps its rows, and its partitioning.
  // ChooseSpec explains `partition_by`.
  void Prepare(catalog::TableUpdate update,
               const std::optional<std::vector<std::string>>& partition_by);

  // These four need a prepared write.
  const std::vector<iceberg::Field>& Fields() const { return staged.update.fields; }
  const iceberg::PartitionSpec& Spec() const { return table.DefaultSpec(); }
  bool HasOldRows() const { return !staged.update.replace && table.Rows() > 0; }
  // Returns the position of a column, which must be one of Fields.
  std::size_t PositionOf(const std::string& column) const;

  // Runs SQL of our own, and returns its rows.
  Json Query(std::string sql) const;
  // Returns an empty folder that the engine may write to. It lasts as long as this write.
  std::filesystem::path NewFolder();
  // Writes `rows` as local data files with the table's columns and partitioning.
  std::vector<iceberg::DataFile> WriteFiles(const query::BoundQuery& rows);
  // Adds files to the update, and counts their rows as written.
  void Add(std::vector<iceberg::DataFile> files);

  // Moves the update's local files into the store, and stages the table's next version. The result
  // has no change if the table would stay as it is. The write can't be used afterwards.
  StagedWrite Stage(std::vector<catalog::InputVersion> inputs = {});
  // Like Stage, for an update whose files are in the store already.
  StagedWrite StageStoredFiles(std::vector<catalog::InputVersion> inputs = {});

  const query::Context& context;
  const catalog::Object& target;
  iceberg::TableMetadata table;  // It has the old schema and snapshot, and the new partition spec.
  const std::vector<iceberg::Field> old_fields;
  StagedWrite staged{.rows = 0};
  query::NarrowedQuery whole_result;  // See WriteOptions.
  // If false, as in a source's table, a row that differs only in `_file` counts as unchanged.
  bool compares_file_column = true;

 private:
  const int old_spec_id_;
  std::deque<TempDir> folders_;
};

}  // namespace lakana::write
