// Which tables, views and artifacts fed which. It is recorded with each commit, by id.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "catalog/publish.h"

namespace lakana::catalog {

// Both belong in the transaction of the change.
void RecordLineage(db::Transaction& tx, const ObjectChange& change);
// `chain` is that of the object's namespace, on which it takes a right to see it from now on.
void RecordDrop(db::Transaction& tx, const Environment& environment, const Object& object,
                const std::vector<std::string>& chain);

struct LineageNode {
  std::string id;
  std::string name;
  std::string kind;
  bool dropped = false;
};

struct Lineage {
  std::vector<LineageNode> nodes;                          // The root, then by distance and name.
  std::vector<std::pair<std::string, std::string>> edges;  // An input's id, and its reader's.
  std::int64_t hidden_nodes = 0;  // Neighbours of `nodes` that the caller may not read.
  bool truncated = false;         // Whether the depth left something out.
  std::vector<std::pair<std::string, std::string>> hidden_edges;  // Never for the caller's eyes.
};

// The walk ends at whatever the caller may not read. REQUIRES: the caller may read `root`.
Lineage TraceLineage(db::Transaction& tx, const access::Caller& caller,
                     const Environment& environment, const Object& root, bool downstream,
                     std::optional<std::int64_t> depth);

}  // namespace lakana::catalog
