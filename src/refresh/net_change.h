// The rows that a table really gained and lost between two snapshots. A rewritten file mostly holds
// the rows that it held before, so the rows of the removed files are subtracted from those of the
// added ones. That keeps a change from growing as it flows downstream.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "catalog/tables/file_changes.h"
#include "query/context_fwd.h"

namespace lakana::refresh {

// The SELECTs have the table's columns by their positional names, under no policy.
struct ChangedRows {
  bool gains = false;
  bool loses = false;
  std::int64_t count = 0;
  std::string gained;
  std::string gained_and_lost;
};

// Thread-safe. The tasks of this process that ask for the same change at the same time share one.
class NetChange {
 public:
  static std::shared_ptr<NetChange> Since(const query::Context& context,
                                          const iceberg::TableMetadata& table,
                                          const iceberg::Snapshot& since);

  NetChange(const query::Context& context, const iceberg::TableMetadata& table,
            const iceberg::Snapshot& since);

  // These four look only at manifests.
  bool FilesChanged() const { return !changes_.empty(); }
  bool MayHaveLostRows() const;
  std::int64_t RowsRemoved() const;
  std::int64_t RowsToCompare() const;

  // A quick test, by sums of hashes, of whether the added files hold the removed files' rows.
  bool SeemsEmpty(const query::Context& context);
  ChangedRows Rows(const query::Context& context);

 private:
  std::string Scan(const query::Context& context, const catalog::LiveFiles& files) const;
  std::string RemovedRows(const query::Context& context, const catalog::FileChange& change) const;
  std::string SampleCondition() const;
  ChangedRows Subtract(const query::Context& context, const std::string& signed_rows);

  const iceberg::TableMetadata table_;
  const std::vector<iceberg::Field> numbered_;
  std::vector<catalog::FileChange> changes_;

  std::mutex mutex_;  // Guards all below.
  std::optional<bool> seems_empty_;
  std::optional<TempDir> folder_;
  std::optional<ChangedRows> subtracted_;
};

}  // namespace lakana::refresh
