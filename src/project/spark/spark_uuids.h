// Iceberg's Java library loses rows when it skips files by a uuid, and files of other writers and
// of older releases have the statistics that it misreads. So a Spark asset reads such an input
// through a temporary view, through which no filter on a uuid reaches the library.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace lakana::project {

struct UuidView {
  std::string name;
  std::vector<std::vector<std::string>> columns;  // As iceberg::UuidColumns gives them.
};

// Replaces each table that has an entry in `views`, under its folded name, if the query names one
// of its uuids. A view has no snapshots or samples, so a table that is read by those stays.
std::string WithUuidViews(std::string sql, const std::map<std::string, UuidView>& views,
                          engine::Engine& engine, const Cancellation& cancel);

}  // namespace lakana::project
