// Operations that look up assets' code, past builds and columns.
#include <fmt/format.h>

#include "api/messages/assets.h"
#include "api/resources/resources.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/descriptions.h"
#include "catalog/names.h"
#include "catalog/security/policies.h"
#include "catalog/tables/table_files.h"
#include "engine/types/table_types.h"
#include "lineage/column_tracer.h"
#include "records/code_store.h"

namespace lakana::api {
namespace {

using access::Right;

void RequireToReadCode(db::Transaction& tx, const Call& call) {
  if (MayReadCode(tx, call)) return;
  access::Denial denial(call.caller, Right::kDeploy, call.Guard(tx).EnvironmentTarget());
  denial.hint =
      "to see code, you need DEPLOY, or READ_TABLE on every table with no row filter or mask";
  throw std::move(denial);
}

// Whether `path` may be shown as code. A seed holds a table's rows, and other files may hold
// anything.
bool IsCode(const project::Manifest& manifest, const std::string& path) {
  return path.ends_with(".sql") || path.ends_with(".py") ||
         std::ranges::any_of(manifest.assets, [&](const project::Asset& asset) {
           return (asset.Is<project::Source>() || asset.Is<project::DatabaseSource>()) &&
                  asset.path == path;
         });
}

Code GetCode(const Call& call, const CodeRequest& request) {
  const records::DeployRecord record = call.database.Read([&](db::Transaction& tx) {
    RequireToReadCode(tx, call);
    const records::Deployment deployment = records::FindDeployment(tx, call, request.project);
    return request.version ? records::GetDeploy(tx, call, deployment, *request.version)
                           : deploy::CurrentDeploy(deployment);
  });
  const project::Manifest manifest = records::LoadManifest(call.store, record.manifest_hash);
  const std::string& path = request.path;
  const auto file = manifest.files.find(path);
  if (file == manifest.files.end() || !IsCode(manifest, path)) {
    throw Error(ErrorKind::kNotFound,
                fmt::format("version {} has no code in `{}`", record.number, path),
                "its SQL, its Python and its sources' files are shown");
  }
  return {path, record.number, DecodeSource(records::LoadCode(call.store, file->second), path)};
}

// Lists an asset's tasks, newest first.
std::vector<AssetBuild> ListBuilds(db::Transaction& tx, const Call& call,
                                   const BuildsRequest& request) {
  constexpr int64_t kDefaultLimit = 100;
  const int64_t limit = request.limit.value_or(kDefaultLimit);
  if (limit < 1) throw Error(ErrorKind::kUsage, "`limit` must be at least 1");
  const auto time = [](const db::Value& at) {
    return at.IsNull() ? std::nullopt : std::optional(at.Integer());
  };
  std::vector<AssetBuild> builds;
  for (const db::Row& row :
       tx.Query("SELECT r.id, t.state, t.started_at, t.finished_at FROM runs r JOIN tasks t ON "
                "t.run_id = r.id AND t.name_key = ? WHERE r.environment_id = ? "
                "ORDER BY r.number DESC LIMIT ?",
                {FoldName(catalog::UnquoteName(request.name)), call.environment.id, limit})) {
    builds.push_back({row[0].Text(), EnumNamed<records::TaskState>(row[1].Text()), time(row[2]),
                      time(row[3]), ElapsedMillis(time(row[2]), time(row[3]))});
  }
  return builds;
}

std::optional<std::vector<DescribedColumn>> ReadColumns(const Call& call,
                                                        const catalog::Object& object,
                                                        catalog::Descriptions& descriptions) {
  std::vector<DescribedColumn> columns;
  const auto add = [&](const std::string& name, const std::string& type) {
    columns.push_back({name, type, descriptions.columns[FoldColumn(name)]});
  };
  try {
    if (object.IsView()) {
      const auto bound = query::BindTables(call, {object.name});
      for (const auto& [name, type] : bound.front().columns) add(name, engine::DisplayType(type));
    } else {
      const iceberg::TableMetadata metadata = catalog::LoadMetadata(call.store, object);
      for (const iceberg::Field& field : metadata.CurrentSchema().fields)
        add(field.name, field.type.ToString());
    }
  } catch (const Error&) {
    call.cancel.Check();
    return std::nullopt;
  }
  return columns;
}

std::vector<AssetColumns> ListColumns(const Call& call, const ColumnsRequest& request) {
  std::vector<std::pair<catalog::Object, catalog::Descriptions>> found;
  call.database.Read([&](db::Transaction& tx) {
    const catalog::Guard guard = call.Guard(tx);
    const bool reads_all = guard.MayOnEnvironment(Right::kReadTable);
    for (const catalog::Object& object : guard.VisibleObjects()) {
      if (!object.IsArtifact() && (reads_all || guard.MayOnObject(Right::kReadTable, object.name)))
        found.emplace_back(object, catalog::GetDescriptions(tx, call.environment, object));
    }
  });
  std::optional<lineage::ColumnTracer> tracer;
  if (request.inherit) tracer.emplace(call);
  std::vector<AssetColumns> listed;
  for (auto& [object, descriptions] : found) {
    call.cancel.Check();
    try {
      if (tracer) tracer->InheritDescriptions(object.name, descriptions);
    } catch (const Error& error) {
      LogDebug(error.message);  // A table that can't be traced keeps its own descriptions.
    }
    listed.push_back({object.id, object.name, ReadColumns(call, object, descriptions)});
  }
  return listed;
}

}  // namespace

bool MayReadCode(db::Transaction& tx, const Call& call) {
  const catalog::Guard guard = call.Guard(tx);
  return guard.MayOnEnvironment(Right::kDeploy) ||
         (guard.MayOnEnvironment(Right::kReadTable) &&
          !catalog::IsUnderAnyPolicy(tx, call.caller, call.environment));
}

std::vector<Operation> AssetOperations() {
  const Needs see = OnEnvironment(Right::kReadEnvironment);
  return {
      {kDeploysCode, "GET /environments/{environment}/projects/{project}/code", see, GetCode},
      {kAssetsBuilds, "GET /environments/{environment}/assets/{name}/builds", see,
       kReading<ListBuilds>},
      {kColumnsList, "GET /environments/{environment}/columns", Listing(Right::kReadTable),
       ListColumns},
  };
}

}  // namespace lakana::api
