// Finds the table that an attempt builds on, under the names that it will have when it is
// published. records/renames.h says which of an asset's renames are still to be applied.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catalog/objects.h"
#include "project/manifest/manifest.h"
#include "query/context.h"
#include "records/build_records.h"
#include "write/staged_write.h"

namespace lakana::tasks {

class AssetRenamer {
 public:
  // `context` has the task's token.
  AssetRenamer(const query::Context& context, const project::Manifest& manifest,
               const project::Asset& asset);

  // Returns the asset's own table, the one that it takes over, or a new one. Throws if the asset
  // may not have it.
  catalog::Object FindTable(db::Transaction& tx) const;
  // Renames the table's columns, and lets the attempt's reads and writes find it. `last` is its
  // last build.
  void Start(catalog::Object& table, const std::optional<records::BuildRecord>& last,
             bool full_refresh) const;
  // Makes sure that the write publishes the renames, even if it has no rows. Throws if it would
  // lose a renamed column.
  void Finish(const catalog::Object& table, write::StagedWrite& write) const;

 private:
  std::string FindFormerName(db::Transaction& tx) const;
  void RefuseAbandonedSuccessor(db::Transaction& tx, const std::string& first_step) const;
  void CheckColumns(const catalog::Object& table, const std::vector<iceberg::Field>& fields) const;

  const query::Context& context_;
  const project::Manifest& manifest_;
  const project::Asset& asset_;
  std::string project_id_;
  // What the deploys that a rollback has undone renamed the asset and its columns to.
  std::vector<std::string> later_names_;
  iceberg::RenamedColumns later_columns_;
};

// Returns the name of the table that a run of the asset may build on: its own, or one that it takes
// over by `renamed_from` or after a rollback. It checks no rights.
std::string NameOfPresentTable(db::Transaction& tx, const catalog::Environment& environment,
                               const project::Manifest& manifest, const project::Asset& asset);

// Publishes the changes in an order in which each finds its name free. `publish` publishes one.
void PublishWithRenames(db::Transaction& tx, const catalog::Environment& environment,
                        const std::vector<catalog::StagedChange>& changes,
                        const std::function<void(const catalog::StagedChange&)>& publish);

}  // namespace lakana::tasks
