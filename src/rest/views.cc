#include <algorithm>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "catalog/names.h"
#include "catalog/retry.h"
#include "catalog/tables/table_files.h"
#include "engine/sql/allow_list.h"
#include "engine/types/table_types.h"
#include "iceberg/evolution.h"
#include "iceberg/metadata/view_metadata.h"
#include "query/file_column.h"
#include "rest/call.h"
#include "rest/spark_views.h"
#include "write/write.h"

namespace lakana::rest {
namespace {

using catalog::Object;

constexpr auto kView = catalog::ObjectKind::kView;
constexpr const char* kOurDialect = "duckdb";

// A view's SQL and columns reveal its inputs, so loading it requires the right to read them.
Object GetView(const Call& call, db::Transaction& tx) {
  Object view = GetReadable(call, tx, call.Name(), kView);
  for (const std::string& input : view.view_inputs)
    call.Guard(tx).RequireBeneathView(input, view.name);
  return view;
}

// A view that Lakana created has a single version, whose columns follow its inputs.
Json MetadataOf(const Call& call, const Object& view) {
  if (!view.view_metadata.empty()) return ParseJson(view.view_metadata, "a view's metadata");
  const auto fields = engine::ToTableFields(query::BindTables(call, {view.name})[0].columns, {});
  Json request;
  request["schema"] = ToJson(iceberg::Schema{0, iceberg::Evolve({}, fields, 0).fields});
  Json& version = request["view-version"];
  std::vector<Object> inputs;
  call.database.Read([&](db::Transaction& tx) {
    const auto row =
        tx.QueryOne("SELECT max(committed_at) FROM commits WHERE object_id = ?", {view.id});
    version["timestamp-ms"] = (*row)[0].Integer();
    for (const std::string& name : view.view_inputs) {
      if (auto input = call.Find(tx, name)) inputs.push_back(std::move(*input));
    }
  });
  const bool reads_source = std::ranges::any_of(
      inputs, [&](const Object& input) { return query::IsSourceTable(call.store, input); });
  version["summary"]["engine-name"] = "lakana";
  version["default-namespace"] = Split(catalog::ParentName(view.name), '.');
  version["representations"].push_back(
      {{"type", "sql"}, {"sql", view.view_sql}, {"dialect", kOurDialect}});
  std::vector<engine::Column> columns;
  for (const query::BoundQuery& input : query::BindTables(call, view.view_inputs))
    columns.insert(columns.end(), input.columns.begin(), input.columns.end());
  if (!IsSafeForSpark(view.view_sql, reads_source, columns)) {
    version["representations"].push_back(
        {{"type", "sql"}, {"sql", kRefusalForSpark}, {"dialect", "spark"}});
  }
  return iceberg::CreateView(request, catalog::UuidOf(view), call.store.Location(view.id));
}

// The metadata is in the database. Clients need a location, and tell versions apart by it.
Json DescribeView(const Call& call, const Object& view, Json metadata) {
  Json json;
  json["metadata-location"] = call.store.Location(fmt::format(
      "{}/metadata/{}.metadata.json", view.id, Sha256(DumpJson(metadata)).substr(0, 32)));
  json["metadata"] = std::move(metadata);
  json["config"] = Json::object();
  return json;
}

// Only SQL in our dialect is ever run here, and it is first checked like any view's.
void WriteView(const Call& call, const Object& view, const Json& metadata) {
  const std::optional<std::string> sql = iceberg::FindViewSql(metadata, kOurDialect);
  catalog::ObjectChange change{.object = view};
  if (!sql) {
    change.object.view_sql.clear();
    change.object.view_inputs.clear();
    change.replaces = true;
  } else if (*sql != view.view_sql || sql->empty()) {
    engine::CheckLength(*sql);
    change = *write::StageView(call, view, query::Bind(call, *sql), *sql).change;
  }
  change.object.view_metadata = DumpJson(metadata);
  catalog::ChangeSet changes;
  changes.objects.push_back(std::move(change));
  Commit(call, changes, [&](db::Transaction& tx) { RefuseUnderPolicy(call, tx, view); });
}

// Otherwise a task could write a view that names any table, and so bring that table into its scope.
void RefuseTask(const Call& call) {
  if (call.caller.task) throw Error(ErrorKind::kForbidden, "a task token can't write a view");
}

// Java's client turns this type into the exception that its other catalogs throw.
Json NewMetadata(const Call& call, const Object& view) {
  try {
    return iceberg::CreateView(call.body, catalog::UuidOf(view), call.store.Location(view.id));
  } catch (const Error& error) {
    throw TypedError(ErrorKind::kInvalid, "IllegalArgumentException", error.message);
  }
}

Json CreateView(const Call& call) {
  RefuseTask(call);
  const std::string name = JoinName(call.levels, call.body.at("name"));
  return catalog::RetryOnConflict([&](bool) {
    const Object view =
        call.database.Read([&](db::Transaction& tx) { return NewObject(call, tx, name, kView); });
    Json metadata = NewMetadata(call, view);
    WriteView(call, view, metadata);
    return DescribeView(call, view, std::move(metadata));
  });
}

Json CommitView(const Call& call) {
  RefuseTask(call);
  return catalog::RetryOnConflict([&](bool) {
    const Object view = call.database.Read([&](db::Transaction& tx) {
      call.Guard(tx).RequireOnObject(access::Right::kWriteTable, call.Name());
      return GetView(call, tx);
    });
    Json metadata = MetadataOf(call, view);
    iceberg::CheckViewRequirements(metadata, call.body.value("requirements", Json::array()));
    iceberg::ApplyViewUpdates(metadata, call.body.at("updates"), NowMillis());
    WriteView(call, view, metadata);
    return DescribeView(call, view, std::move(metadata));
  });
}

Json LoadView(const Call& call) {
  const Object view = call.database.Read([&](db::Transaction& tx) { return GetView(call, tx); });
  return DescribeView(call, view, MetadataOf(call, view));
}

}  // namespace

std::vector<Route> ViewRoutes() {
  constexpr std::string_view kAll = "namespaces/{namespace}/views";
  constexpr std::string_view kOne = "namespaces/{namespace}/views/{view}";
  return {
      {"iceberg.list_views", "GET", kAll,
       [](const Call& call) { return ListObjects(call, kView); }},
      {"iceberg.create_view", "POST", kAll, CreateView},
      {"iceberg.load_view", "GET", kOne, LoadView},
      {"iceberg.view_exists", "HEAD", kOne,
       [](const Call& call) { return ObjectExists(call, kView); }},
      {"iceberg.commit_view", "POST", kOne, CommitView},
      {"iceberg.drop_view", "DELETE", kOne,
       [](const Call& call) { return DropObject(call, kView); }},
      {"iceberg.rename_view", "POST", "views/rename",
       [](const Call& call) { return RenameObject(call, kView); }},
  };
}

}  // namespace lakana::rest
