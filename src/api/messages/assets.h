// The requests and replies of the graph, and of assets' code, builds and columns.
#pragma once

#include "api/messages/tables.h"
#include "records/states.h"
#include "tasks/accumulation.h"
#include "tasks/freshness.h"

namespace lakana::api {

// A member is null if the caller may not know it, or if no deployed asset builds this table.
struct GraphAsset {
  std::string name;
  OptionalText project;
  OptionalText path;
  OptionalText kind;
  bool on_spark = false;
  std::string materialize;
  std::optional<bool> exists;
  bool readable = false;
  OptionalText description;
  OptionalText owner;
  std::vector<std::string> tags;
  std::vector<std::string> inputs;
  OptionalText state;  // `fresh`, `stale`, or the state of a task that is active or has failed.
  std::vector<tasks::StaleReason> reasons;
  OptionalText run;
  std::optional<Time> updated_at;
  bool can_backfill = false;
  std::vector<tasks::TableNotice> notices;
};

struct Graph {
  std::vector<GraphAsset> assets;
  std::vector<access::Right> rights;  // The caller's rights on the environment.
  std::vector<access::Right> instance_rights;
};

struct Code {
  std::string path;
  std::int64_t version = 0;
  std::string text;
};

struct CodeRequest {
  std::string project;
  std::string path;
  std::optional<std::int64_t> version;
};

struct AssetBuild {
  std::string run;
  records::TaskState state = {};
  std::optional<Time> started_at;
  std::optional<Time> finished_at;
  std::optional<std::int64_t> elapsed_ms;
};

struct BuildsRequest {
  std::string name;
  std::optional<std::int64_t> limit;
};

struct ColumnsRequest {
  bool inherit = false;  // Whether a copied column gets its input's description, which is slower.
};

struct AssetColumns {
  std::string id;
  std::string table;
  // Null for a table or a view that can't be read right now. `tables.get` gives the reason.
  std::optional<std::vector<DescribedColumn>> columns;
};

inline constexpr Signature<NoParameters, Graph> kGraphGet{"graph.get"};
inline constexpr Signature<CodeRequest, Code> kDeploysCode{"deploys.code"};
inline constexpr Signature<BuildsRequest, std::vector<AssetBuild>> kAssetsBuilds{"assets.builds"};
inline constexpr Signature<ColumnsRequest, std::vector<AssetColumns>> kColumnsList{"columns.list"};

}  // namespace lakana::api
