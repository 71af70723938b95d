// Which delete files apply to which data files.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"

namespace lakana::iceberg {

// The columns of a position delete file.
std::vector<Field> PositionDeleteFields();

// The one data file that position deletes are for, if that is known. Else null.
const std::string* OnlyDataFile(const DataFile& file);

// Must not outlive its arguments.
class DeleteIndex {
 public:
  static constexpr int kEveryPartition = -1;
  static constexpr int kNoPartition = -2;

  DeleteIndex(const TableMetadata& table, const std::vector<ManifestEntry>& deletes);

  // The indexes, in `deletes`, of those that may take rows from this data file.
  std::vector<std::size_t> For(const ManifestEntry& data) const;

  // A number that files share if they have one spec and one partition. An equality delete file with
  // no partition has kEveryPartition; a data file whose partition has no deletes, kNoPartition.
  int ScopeOf(const DataFile& file) const;

 private:
  const TableMetadata& table_;
  const std::vector<ManifestEntry>& deletes_;
  std::map<std::pair<int, Partition>, int> scopes_;
  std::map<int, std::vector<std::size_t>> by_scope_;
  std::map<std::string, std::vector<std::size_t>> by_path_;  // Those that name one data file.
};

}  // namespace lakana::iceberg
