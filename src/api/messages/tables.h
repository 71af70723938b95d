// The requests and replies of tables, their lineage and their namespaces.
#pragma once

#include "api/signature.h"

#include <variant>

namespace lakana::api {

// The members from `rows` on are null for a view, and for a table that the caller may not read.
struct TableSummary {
  std::string id;
  std::string name;
  std::string kind;
  OptionalText description;
  OptionalText owner;
  std::vector<std::string> tags;
  std::optional<std::int64_t> rows;
  std::optional<std::int64_t> snapshot_id;
  std::optional<std::vector<std::string>> partition_by;
  OptionalText metadata_location;
  Omitted<Error> error;         // Why some of the members couldn't be filled in.
  Omitted<bool> asset_removed;  // True in a list, for a table that `tables.prune` would delete.
};

struct DescribedColumn {
  std::string name;
  std::string type;
  OptionalText description;
};

struct Table {
  Flat<TableSummary> summary;
  OptionalText sql;
  std::vector<DescribedColumn> columns;
};

// What deleting or renaming a table affects.
struct TableDependents {
  std::vector<std::string> readers;  // The views and the deployed assets that name it.
  std::int64_t hidden_readers = 0;
  // Its row filters and masks in words, if the caller may manage them.
  std::vector<std::string> policies;
};

struct DeletedTable {
  std::string id;
  std::string name;
  std::string kind;
  Omitted<TableDependents> dependents;
};

struct RenamedTable {
  std::string id;
  std::string name;
  std::string kind;
  std::string from;
  std::vector<std::string> warnings;
};

struct RecoverableTable {
  std::string id;
  std::string name;
  std::string kind;
  Time deleted_at;
};

struct UndroppedTable {
  Flat<RecoverableTable> table;
  std::int64_t grants = 0;
  std::int64_t policies = 0;
};

struct PrunedTables {
  std::vector<DeletedTable> deleted;
};

struct RenameTableRequest {
  std::string name;
  std::string to;
};

struct UndropRequest {
  std::string name;
  std::optional<std::string> id;
};

struct PruneRequest {
  std::optional<std::string> namespace_;
  bool confirmed = false;
};

struct Snapshot {
  std::int64_t snapshot_id = 0;
  Time committed_at;
  std::string operation;
  std::int64_t schema_id = 0;
  // The counts are null under a row filter.
  std::optional<std::int64_t> added_rows;
  std::optional<std::int64_t> deleted_rows;
  std::optional<std::int64_t> rows;
};

struct ListTablesRequest {
  std::optional<std::string> namespace_;
};

struct CreateTableRequest {
  std::string name;
  std::string columns;
};

struct DescribeRequest {
  std::string name;
  std::optional<std::string> column;
  std::optional<std::string> text;
  bool reset = false;
};

inline constexpr Signature<ListTablesRequest, std::vector<TableSummary>> kTablesList{"tables.list"};
inline constexpr Signature<CreateTableRequest, Table> kTablesCreate{"tables.create"};
inline constexpr Signature<NameRequest, Table> kTablesGet{"tables.get"};
inline constexpr Signature<NameRequest, DeletedTable> kTablesDelete{"tables.delete"};
inline constexpr Signature<NameRequest, TableDependents> kTablesDependents{"tables.dependents"};
inline constexpr Signature<RenameTableRequest, RenamedTable> kTablesRename{"tables.rename"};
inline constexpr Signature<ListTablesRequest, std::vector<RecoverableTable>> kTablesListDeleted{
    "tables.list_deleted"};
inline constexpr Signature<UndropRequest, UndroppedTable> kTablesUndrop{"tables.undrop"};
inline constexpr Signature<PruneRequest, std::variant<PrunedTables, Confirmation>> kTablesPrune{
    "tables.prune"};
inline constexpr Signature<DescribeRequest, Table> kTablesDescribe{"tables.describe"};
inline constexpr Signature<NameRequest, std::vector<Snapshot>> kTablesHistory{"tables.history"};

// The omitted members of a node and of an edge are set if a column is followed.
struct LineageNode {
  std::string id;
  std::string name;
  std::string kind;
  bool dropped = false;
  Omitted<std::string> table_id;
  Omitted<std::optional<std::string>> column;  // Null if the node is a whole table.
  Omitted<std::vector<std::string>> fields;
  Omitted<std::string> role;
};

struct LineageEdge {
  std::string from;
  std::string to;
  Omitted<std::string> role;
};

struct Lineage {
  std::vector<LineageNode> nodes;  // The root comes first.
  std::vector<LineageEdge> edges;
  std::int64_t hidden_nodes = 0;
  bool truncated = false;
};

struct LineageRequest {
  std::string name;
  bool downstream = false;
  std::optional<std::int64_t> depth;
  std::optional<std::string> column;
};

inline constexpr Signature<LineageRequest, Lineage> kTablesLineage{"tables.lineage"};

struct Namespace {
  std::string id;
  std::string name;
};

inline constexpr Signature<NameRequest, Namespace> kNamespacesCreate{"namespaces.create"};
inline constexpr Signature<NoParameters, std::vector<Namespace>> kNamespacesList{"namespaces.list"};
inline constexpr Signature<NameRequest, Namespace> kNamespacesDelete{"namespaces.delete"};

}  // namespace lakana::api
