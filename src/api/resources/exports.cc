#include <algorithm>

#include <fmt/format.h>

#include "api/messages/queries.h"
#include "api/resources/resources.h"
#include "base/text.h"
#include "lineage/column_tracer.h"
#include "query/export.h"
#include "records/code_store.h"
#include "records/deploy_records.h"
#include "run/selection.h"

namespace lakana::api {
namespace {

using query::ExportedTable;

bool Matches(const std::string& pattern, const ExportedTable& table) {
  if (!pattern.starts_with("tag:")) return run::MatchesGlob(pattern, table.name);
  return std::ranges::any_of(table.descriptions.tags, [&](const std::string& tag) {
    return run::MatchesGlob(pattern, "tag:" + tag);
  });
}

// Returns the deployed assets that have no table yet, among those whose table the caller would see.
std::vector<ExportedTable> FindUnbuilt(const Call& call) {
  const auto deployments =
      call.database.Read([&](db::Transaction& tx) { return records::ListDeployments(tx, call); });
  std::vector<ExportedTable> assets;
  for (const records::Deployment& deployment : deployments) {
    if (!deployment.current) continue;
    const project::Manifest manifest =
        records::LoadManifest(call.store, deployment.current->manifest_hash);
    for (const project::Asset& asset : manifest.assets) {
      if (!asset.Is<project::Artifact>()) assets.push_back({asset.name, asset.descriptions});
    }
  }
  call.database.Read([&](db::Transaction& tx) {
    std::erase_if(assets, [&](const ExportedTable& asset) {
      return catalog::FindObject(tx, call.environment, asset.name).has_value() ||
             !call.Guard(tx).SeesObject(asset.name);
    });
  });
  return assets;
}

void CheckMatches(const std::string& pattern, const std::vector<ExportedTable>& tables) {
  std::vector<std::string> names;
  for (const ExportedTable& table : tables) {
    if (Matches(pattern, table)) return;
    names.push_back(table.name);
  }
  const bool is_namespace =
      std::ranges::any_of(tables, [&](auto& table) { return Matches(pattern + ".*", table); });
  const std::string nearest =
      is_namespace ? fmt::format("did you mean `{}.*`?", pattern) : Suggest(pattern, names);
  throw Error(ErrorKind::kNotFound, fmt::format("`{}` matches no table or view", pattern),
              nearest.empty() ? "`lakana table list` shows them" : nearest);
}

std::vector<ExportedTable> Select(const Call& call, const ExportRequest& request,
                                  std::vector<std::string>& warnings) {
  std::vector<ExportedTable> tables;
  call.database.Read([&](db::Transaction& tx) {
    for (const catalog::Object& object : call.Guard(tx).VisibleObjects()) {
      if (object.IsArtifact()) continue;
      tables.push_back({object.name, catalog::GetDescriptions(tx, call.environment, object)});
    }
  });
  const std::vector<std::string>& select = request.select;
  const std::vector<std::string>& exclude = request.exclude;
  const std::vector<ExportedTable> unbuilt = FindUnbuilt(call);
  std::vector<ExportedTable> known = tables;
  known.insert(known.end(), unbuilt.begin(), unbuilt.end());
  for (const auto* patterns : {&select, &exclude}) {
    for (const std::string& pattern : *patterns) CheckMatches(pattern, known);
  }
  const auto is_left_out = [&](const ExportedTable& table) {
    const auto matches = [&](const std::string& pattern) { return Matches(pattern, table); };
    return std::ranges::none_of(select, matches) || std::ranges::any_of(exclude, matches);
  };
  std::erase_if(tables, is_left_out);
  for (const ExportedTable& asset : unbuilt) {
    if (is_left_out(asset)) continue;
    warnings.push_back(
        fmt::format("`{}` is deployed but not built, so it isn't exported", asset.name));
  }
  if (tables.empty()) {
    throw Error(
        ErrorKind::kNotFound, "the selection leaves nothing to export",
        warnings.empty() ? "" : "its assets aren't built yet; build them with `lakana run`");
  }
  return tables;
}

ResponseOf<ExportReport> Export(const Call& call, const ExportRequest& request) {
  const std::string& format = request.format;
  if (format != "duckdb" && format != "workbook" && format != "parquet" && format != "csv" &&
      format != "xlsx") {
    throw Error(ErrorKind::kUsage, fmt::format("an export has no format `{}`", format),
                "a folder's files are parquet, csv or xlsx; for one file, export to a name that "
                "ends in .duckdb or .xlsx");
  }
  if (request.escape_formulas && format != "csv") {
    throw Error(ErrorKind::kUsage, "`--escape-formulas` requires `--format csv`");
  }
  call.engine.WarmUp();
  ResponseOf<ExportReport> response{ExportReport{format}};
  std::vector<ExportedTable> tables = Select(call, request, response.body.warnings);
  response.download = response.folder.emplace(call.scratch).path() / "export";
  if (format == "duckdb") {
    lineage::ColumnTracer tracer(call);
    for (ExportedTable& table : tables) tracer.InheritDescriptions(table.name, table.descriptions);
    query::ExportToDatabase(call, tables, response.download);
  } else if (format == "workbook") {
    query::ExportToWorkbook(call, tables, response.download);
  } else {
    query::ExportToFolder(call, tables, {query::ParseResultFormat(format), request.escape_formulas},
                          response.download);
  }
  for (const ExportedTable& table : tables)
    response.body.tables.push_back({table.name, table.rows, table.file});
  return response;
}

}  // namespace

std::vector<Operation> ExportOperations() {
  return {{kExportsCreate, "POST /environments/{environment}/exports",
           Somewhere(access::Right::kSubmitQuery), Export, kDownloads}};
}

}  // namespace lakana::api
