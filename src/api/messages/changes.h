// The requests and replies that show what a change would do, or did: plans and diffs.
#pragma once

#include "api/messages/deploys.h"
#include "api/messages/policies.h"
#include "lineage/column_impact.h"
#include "query/diff.h"
#include "tasks/accumulation.h"
#include "tasks/freshness.h"

namespace lakana::api {

struct PlannedColumn {
  std::string table;
  Flat<query::ColumnChange> change;
};

struct PlannedRename {
  std::string table;  // Its new name, if it gets one.
  std::string kind;   // `table` or `column`.
  std::string from;
  std::string to;
};

struct StaleAsset {
  std::string asset;
  std::vector<tasks::StaleReason> reasons;
};

struct Plan {
  std::string project;
  std::string environment;
  std::optional<std::int64_t> deployed_version;
  std::int64_t assets = 0;
  Flat<records::DeployChanges> changes;
  std::vector<PlannedColumn> columns;
  std::vector<lineage::ColumnImpact::Break> broken;
  std::vector<StaleAsset> stale;
  std::vector<project::RefreshCapability> refresh;
  std::vector<tasks::TableNotice> notices;
  std::vector<PolicyExit> policy_exits;
  std::vector<project::UncheckedAsset> unchecked;
  std::vector<Error> problems;
  std::vector<Error> warnings;
  Omitted<std::vector<PlannedRename>> renames;
};

struct Acknowledgement {
  std::string name;
  std::vector<std::string> acknowledged;  // The kinds of the notices.
};

inline constexpr Signature<NoParameters, Plan> kDeploysPlan{"deploys.plan"};
inline constexpr Signature<NameRequest, Acknowledgement> kTablesAcknowledge{"tables.acknowledge"};

struct TableDiff {
  std::string name;
  std::string environment;
  OptionalText against_env;
  std::optional<std::int64_t> snapshot;
  Flat<query::Differences> differences;
};

struct DiffRequest {
  std::string name;
  std::optional<std::string> against_env;
  std::optional<std::int64_t> snapshot;
  std::vector<std::string> key;
  std::optional<std::int64_t> samples;
};

inline constexpr Signature<DiffRequest, TableDiff> kTablesDiff{"tables.diff"};

}  // namespace lakana::api
