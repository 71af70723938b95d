// Which of an asset's `renamed_from` and `renamed_columns` an environment has yet to apply. A
// rename is applied by the asset's task, in the commit that publishes its next version.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/staging.h"
#include "iceberg/schema.h"
#include "project/manifest/manifest.h"
#include "records/build_records.h"

namespace lakana::records {

// Must not outlive its transaction or its manifest. It checks no rights.
class RenameFinder {
 public:
  // `run_id` names an atomic run, whose staged renames count as applied, or is empty.
  RenameFinder(db::Transaction& tx, const catalog::Environment& environment,
               const project::Manifest& manifest, std::string run_id = {});

  // Returns the published object of that name, unless the run has renamed it.
  std::optional<catalog::Object> Table(const std::string& name) const;
  // Returns the names of `renamed_from` whose table the asset would still take, if there is one.
  std::vector<std::string> OpenNames(const project::Asset& asset) const;
  // Returns the table that the asset has yet to take over.
  std::optional<catalog::Object> FormerTable(const project::Asset& asset) const;
  // Returns the other asset that has yet to take over the table that has this asset's name.
  const project::Asset* Successor(const project::Asset& asset) const;
  // Whether the table that has the asset's name goes, or has just gone, to another asset.
  bool LosesTable(const project::Asset& asset) const;
  // Throws kConflict if the asset can't take over `former`, which FormerTable gave.
  void RefuseConflict(const project::Asset& asset, const catalog::Object& former,
                      const std::string& project_id) const;
  // Notes, for each rename from or to this asset's name, that the old name has no table. A table
  // that gets that name later is then left alone. Call it before the asset is published.
  void Settle(const project::Asset& asset) const;

 private:
  const project::Asset* Claimant(const std::string& name) const;
  bool IsStagedAway(const std::string& name) const;

  db::Transaction& tx_;
  const catalog::Environment& environment_;
  const catalog::StagedScope staged_;
  std::map<std::string, const project::Asset*> claimants_;  // By the folded former name.
};

// The name of the build fact which says that an entry of `renamed_columns` was applied, or had
// nothing to apply. Its value is the column's id.
std::string RenamedColumnFact(const iceberg::RenamedColumns::value_type& entry);

// Returns the renames that a table with these columns and this last build has yet to get. Throws
// kConflict if it has a column under both names, unless its rows are to be discarded.
std::vector<iceberg::ColumnRename> FindColumnRenames(const project::Asset& asset,
                                                     const std::vector<iceberg::Field>& fields,
                                                     const std::optional<BuildRecord>& last,
                                                     bool discards_rows);

// Renames a table or a view by hand, with the record of its last build. Returns whether a deployed
// asset still has the old name. If so, the table's policies also wait for that asset's next table.
// REQUIRES: catalog::RequireToRename has passed, and `name` is free.
bool RenameTable(db::Transaction& tx, const access::Caller& caller,
                 const catalog::Environment& environment, const catalog::Object& object,
                 const std::string& name);
// Moves what is recorded about the table that was just renamed.
void MoveRecords(db::Transaction& tx, const catalog::Environment& environment,
                 const std::string& from, const std::string& to);
// Deletes what is recorded under the name that a run's table has just given up.
void ForgetFormerName(db::Transaction& tx, const catalog::Environment& environment,
                      const std::string& name);
void CopySettledRenames(db::Transaction& tx, const catalog::Environment& from,
                        const catalog::Environment& to);

}  // namespace lakana::records
