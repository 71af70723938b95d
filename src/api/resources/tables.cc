#include <ranges>

#include <fmt/format.h>

#include "access/audit.h"
#include "api/messages/tables.h"
#include "api/resources/resources.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/lookup.h"
#include "base/text.h"
#include "catalog/names.h"
#include "catalog/namespaces.h"
#include "catalog/security/policies.h"
#include "catalog/tables/table_files.h"
#include "engine/parquet/scan.h"
#include "engine/types/table_types.h"
#include "query/row_count.h"

#include "catalog/roots/aftermath.h"
#include "iceberg/partitioning.h"
#include "iceberg/shape.h"
#include "ingest/data_file.h"
#include "lineage/column_tracer.h"
#include "records/table_uses.h"
#include "write/write_modes.h"

namespace lakana::api {
namespace {

catalog::Object LookUpTableIn(db::Transaction& tx, const Call& call,
                              const std::string& quoted_name) {
  const std::string name = catalog::UnquoteName(quoted_name);
  const auto staged = catalog::FindStaged(tx, call.staged, name);
  if (staged && !staged->IsArtifact()) return *staged;
  return catalog::GetObject(tx, call.caller, call.environment, name);
}

catalog::Object LookUpTable(const Call& call, const std::string& quoted_name) {
  return call.database.Read(
      [&](db::Transaction& tx) { return LookUpTableIn(tx, call, quoted_name); });
}

catalog::CallerPolicies PoliciesOf(const Call& call, const catalog::Object& object) {
  return call.database.Read(
      [&](db::Transaction& tx) { return catalog::PoliciesFor(tx, call.caller, object); });
}

iceberg::TableMetadata MetadataOf(const Call& call, const catalog::Object& object) {
  try {
    return catalog::LoadMetadata(call.store, object);
  } catch (const Error& error) {
    if (PoliciesOf(call, object).Any()) throw engine::HiddenFileError(error.kind);
    throw;
  }
}

// A view's columns follow its inputs, so they are found by binding it now.
std::vector<DescribedColumn> ColumnsOf(const Call& call, const catalog::Object& object) {
  std::vector<DescribedColumn> columns;
  if (object.IsView()) {
    const auto bound = query::BindTables(call, {object.name});
    for (const auto& [name, type] : bound.front().columns)
      columns.push_back({name, engine::DisplayType(type)});
    return columns;
  }
  const iceberg::TableMetadata metadata = MetadataOf(call, object);
  const iceberg::Schema& schema = metadata.CurrentSchema();
  for (const iceberg::Field& field : schema.fields) {
    columns.push_back({field.name, field.type.ToString()});
    columns.back().description = ValueOrEmpty(schema.docs, field.id);
  }
  return columns;
}

// All that a summary needs of the database, so that one transaction can read it.
struct TableFacts {
  catalog::Object object;
  catalog::Descriptions descriptions;
  std::optional<catalog::CallerPolicies> policies;  // Only for a table that the caller may read.
};

TableFacts ReadTableFacts(db::Transaction& tx, const Call& call, const catalog::Object& object) {
  TableFacts facts;
  facts.object = object;
  facts.descriptions = catalog::GetDescriptions(tx, call.environment, object);
  if (!object.IsView() && call.Guard(tx).MayOnObject(access::Right::kReadTable, object.name))
    facts.policies = catalog::PoliciesFor(tx, call.caller, object);
  return facts;
}

TableSummary Summary(const Call& call, const TableFacts& facts) {
  const catalog::Object& object = facts.object;
  const catalog::Descriptions& descriptions = facts.descriptions;
  TableSummary table{.id = object.id,
                     .name = object.name,
                     .kind = std::string(catalog::KindName(object.kind)),
                     .description = descriptions.description,
                     .owner = descriptions.owner,
                     .tags = descriptions.tags};
  if (!facts.policies) return table;
  // The files expose every row, value and statistic, so a caller under a policy gets no location.
  const catalog::CallerPolicies& policies = *facts.policies;
  if (!policies.Any()) table.metadata_location = call.store.Location(object.metadata_key);
  // A task may be looking at a staged change.
  if (!call.caller.task) catalog::RevealMetadata(call.store, object.metadata_key);
  AddOrExplain(table.error, [&] {
    const iceberg::TableMetadata metadata = MetadataOf(call, object);
    if (!policies.HidesRows()) table.rows = query::CountRows(call, object, metadata);
    table.partition_by = iceberg::DescribePartitioning(metadata);
    table.snapshot_id = metadata.current_snapshot_id;
  });
  return table;
}

Table GetTable(const Call& call, const NameRequest& request) {
  TableFacts facts;
  bool has_inputs = false;
  call.database.Read([&](db::Transaction& tx) {
    facts = ReadTableFacts(tx, call, LookUpTableIn(tx, call, request.name));
    const auto build = records::FindLastBuild(tx, facts.object);
    has_inputs = facts.object.IsView() || (build && !build->inputs.empty());
  });
  const catalog::Object& object = facts.object;
  catalog::Descriptions& descriptions = facts.descriptions;
  Table table{Summary(call, facts), object.view_sql};
  Omitted<Error>& error = table.summary.error;
  AddOrExplain(error, [&] {
    std::vector<DescribedColumn> columns = ColumnsOf(call, object);
    if (has_inputs) lineage::ColumnTracer(call).InheritDescriptions(object.name, descriptions);
    for (DescribedColumn& column : columns) {
      const std::string& own = descriptions.columns[FoldColumn(column.name)];
      if (!own.empty()) column.description = own;
    }
    table.columns = std::move(columns);
  });
  // A view's SQL names its inputs, so hide it from a caller who may not read them.
  if (error && error->kind == ErrorKind::kForbidden) table.sql.clear();
  return table;
}

// A page's token is the last name given, in hexadecimal. Only the page's own metadata is read.
ResponseOf<std::vector<TableSummary>> ListTables(const Call& call,
                                                 const ListTablesRequest& request) {
  const Paging& paging = call.request.paging;
  const std::optional<std::string> after = FromHex(paging.token);
  if (!after) throw Error(ErrorKind::kUsage, "`_page` is not a valid page token");
  std::string next_page;
  const std::string space = catalog::UnquoteName(request.namespace_.value_or(""));
  const std::string prefix = request.namespace_ ? FoldName(space) + "." : "";
  std::vector<TableFacts> found;
  std::vector<std::string> metadata_keys;
  call.database.Read([&](db::Transaction& tx) {
    if (!prefix.empty()) catalog::GetNamespace(tx, call.caller, call.environment, space);
    for (const catalog::Object& object : call.Guard(tx).VisibleObjects()) {
      const std::string key = FoldName(object.name);
      if (object.IsArtifact() || !key.starts_with(prefix) || key <= *after) continue;
      if (paging.size > 0 && found.size() == paging.size) {
        next_page = ToHex(FoldName(found.back().object.name));
        break;
      }
      found.push_back(ReadTableFacts(tx, call, object));
      if (found.back().policies) metadata_keys.push_back(object.metadata_key);
    }
  });
  try {
    call.store.Prefetch(metadata_keys);
  } catch (const Error& error) {
    LogDebug(error.message);  // The affected table's summary will report the error.
  }
  std::vector<TableSummary> tables;
  const std::set<std::string> removed = records::FindTablesOfRemovedAssets(call);
  for (const TableFacts& facts : found) {
    tables.push_back(Summary(call, facts));
    if (removed.contains(FoldName(facts.object.name))) tables.back().asset_removed = true;
  }
  return {.body = std::move(tables), .next_page = next_page};
}

Table CreateTable(const Call& call, const CreateTableRequest& request) {
  std::vector<iceberg::Field> fields;
  std::vector<engine::Column> names;
  for (const auto& [name, type] : ingest::ParseColumnsFlag(request.columns)) {
    fields.push_back({0, name, ingest::ParseColumnType(type)});
    names.push_back({name});
  }
  if (fields.empty())
    throw Error(ErrorKind::kInvalid, "a table needs a column", "give `--columns name:type,...`");
  iceberg::CheckShape(fields);
  engine::RefuseDuplicateColumns(names);
  write::WriteNow(call, catalog::UnquoteName(request.name), write::WriteMode::kCreate,
                  [&](const catalog::Object&) {
                    return query::BindFiles(call, engine::ScanFiles(fields, {}));
                  });
  return GetTable(call, {request.name});
}

Table Describe(const Call& call, const DescribeRequest& request) {
  if (request.text.has_value() == request.reset) {
    throw Error(ErrorKind::kUsage, "give either `--text` or `--reset`",
                "`--text` sets the description, and `--reset` restores the project's");
  }
  if (FindInvalidUtf8(request.text.value_or("")))
    throw Error(ErrorKind::kInvalid, "the text is not UTF-8");
  const catalog::Object object = LookUpTable(call, request.name);
  const std::string column = request.column.value_or("");
  if (request.column) {
    std::vector<std::string> names;
    for (const DescribedColumn& each : ColumnsOf(call, object)) names.push_back(each.name);
    if (std::ranges::count(names, FoldColumn(column), FoldColumn) == 0) {
      throw Error(ErrorKind::kNotFound, fmt::format("`{}` has no column `{}`", object.name, column),
                  Suggest(column, names));
    }
  }
  call.database.Write([&](db::Transaction& tx) {
    call.Guard(tx).RequireOnObject(access::Right::kWriteTable, object.name);
    access::Audit(tx, call.caller, "table.describe", call.environment.name, object.name);
    catalog::SetUserText(tx, object, column, request.text);
  });
  return GetTable(call, {request.name});
}

// Lists the newest first.
std::vector<Snapshot> History(const Call& call, const NameRequest& request) {
  const catalog::Object object = LookUpTable(call, request.name);
  if (object.IsView()) {
    throw Error(ErrorKind::kInvalid,
                fmt::format("`{}` is a view, which has no snapshots", object.name));
  }
  const iceberg::TableMetadata metadata = MetadataOf(call, object);
  const bool counted = !PoliciesOf(call, object).HidesRows();
  std::vector<Snapshot> history;
  for (const iceberg::Snapshot& snapshot : std::views::reverse(metadata.snapshots)) {
    history.push_back(
        {snapshot.id, snapshot.timestamp_ms, snapshot.summary.at("operation"), snapshot.schema_id});
    if (!counted) continue;
    history.back().added_rows = snapshot.Number("added-records");
    history.back().deleted_rows = snapshot.Number("deleted-records");
    // A snapshot with delete files has no row count here, since only a scan could give it.
    if (snapshot.Number("total-delete-files") <= 0)
      history.back().rows = snapshot.Number("total-records");
  }
  return history;
}

}  // namespace

std::vector<Operation> TableOperations() {
  using enum access::Right;
  const Needs read = OnObject(kReadTable).AlsoForTasks();
  return {
      {kTablesList, "GET /environments/{environment}/tables", Listing(kReadNamespace), ListTables},
      {kTablesCreate, "POST /environments/{environment}/tables",
       OnObject(kCreateTable).AlsoForTasks(), CreateTable},
      {kTablesGet, "GET /environments/{environment}/tables/{name}", read, GetTable},
      {kTablesDescribe, "PUT /environments/{environment}/tables/{name}/description",
       OnObject(kWriteTable), Describe},
      {kTablesHistory, "GET /environments/{environment}/tables/{name}/history", read, History},
  };
}

}  // namespace lakana::api
