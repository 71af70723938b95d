// Joins a table's small files, and applies its delete files. Rows keep their order.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/table_files.h"
#include "query/context.h"

namespace lakana::maintenance {

class Compaction {
 public:
  // Plans it, from the manifests alone. A routine one takes only what clearly pays.
  Compaction(const query::Context& context, catalog::Object table, iceberg::TableMetadata metadata,
             bool is_routine);

  std::int64_t OldFiles() const;
  std::int64_t NewFiles() const;

  // Writes the new files.
  void Rewrite();

  // On top of the table as it is now. Nothing if the new files no longer stand for its rows.
  std::optional<catalog::Object> Stage(catalog::Object table,
                                       const iceberg::TableMetadata& metadata) const;

 private:
  using Entries = std::vector<iceberg::ManifestEntry>;
  using DeletesByFile = std::map<std::string, std::set<std::string>>;  // All are paths.

  static DeletesByFile MatchDeletes(const iceberg::TableMetadata& metadata,
                                    const catalog::LiveFiles& files);
  std::set<std::string> DeletesOf(const Entries& group) const;
  bool Pays(const Entries& group, bool is_routine) const;
  void PlanPartition(const Entries& files, bool is_routine);
  std::vector<iceberg::DataFile> RewriteGroup(const Entries& group) const;
  // The rewritten data files, and the delete files that apply to no other.
  std::vector<std::string> ToRemove(const catalog::LiveFiles& files,
                                    const DeletesByFile& deletes) const;

  const query::Context& context_;
  const catalog::Object table_;
  const iceberg::TableMetadata metadata_;
  const catalog::LiveFiles files_;
  const DeletesByFile deletes_;
  std::vector<Entries> groups_;                 // Each becomes one file.
  std::optional<catalog::TableUpdate> update_;  // Once they have.
};

}  // namespace lakana::maintenance
