#include "api/resources/checks.h"

#include <map>
#include <set>

#include <fmt/format.h>

#include "api/resources/resources.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/names.h"
#include "engine/sql/fingerprint.h"
#include "query/results.h"
#include "records/code_store.h"
#include "records/run_records.h"
#include "tasks/check_rows.h"

namespace lakana::api {
namespace {

// Whether a table that the check reads, also through views, was written after the check ran.
bool WasWrittenSince(db::Transaction& tx, const Call& call, const project::Check& check,
                     const records::CheckRecord& outcome) {
  std::vector<std::string> open = {outcome.table};
  for (const project::Input& input : check.inputs) open.push_back(input.name);
  for (std::set<std::string> seen; !open.empty();) {
    const auto object = catalog::FindObject(tx, call.environment, open.back());
    open.pop_back();
    if (!object || !seen.insert(object->id).second) continue;
    if (tx.QueryOne("SELECT 1 FROM commits WHERE object_id = ? AND is_maintenance = 0 AND "
                    "run_id <> ? AND committed_at > ? LIMIT 1",
                    {object->id, outcome.run_id, outcome.checked_at}))
      return true;
    open.insert(open.end(), object->view_inputs.begin(), object->view_inputs.end());
  }
  return false;
}

// What decides each check's outcome, apart from the rows, by the check's folded full name.
using CheckDefinitions = std::map<std::string, Json>;

CheckDefinitions DefinitionsOf(const project::Manifest& manifest) {
  CheckDefinitions definitions;
  for (const project::Asset& table : manifest.assets) {
    for (const project::Check& check : table.checks) {
      Json parts = Json::array({project::KindName(check.kind), check.blocks, check.code_hash,
                                check.columns, check.values});
      for (const project::Input& input : check.inputs) parts.push_back(FoldName(input.name));
      for (const std::string& name : check.variables) {
        if (const auto found = manifest.variables.find(name); found != manifest.variables.end())
          parts.push_back(found->second.Literal());
      }
      for (const std::string& name : check.macros) {
        const engine::Macro& macro = manifest.macros.at(name);
        parts.push_back(
            engine::FingerprintOf(macro.text.substr(macro.begin, macro.end - macro.begin)).hash);
      }
      definitions[FoldName(table.name + "." + check.name)] = std::move(parts);
    }
  }
  return definitions;
}

project::Manifest LoadWithCheckedInputs(const Call& call, const std::string& hash) {
  project::Manifest manifest = records::LoadManifest(call.store, hash);
  manifest.MergeCheckedInputs();
  return manifest;
}

// Drops each outcome whose check has changed since its run, or whose run's deploy was purged.
void DropOutdated(const Call& call, const project::Manifest& manifest, const std::string& hash,
                  std::vector<DeployedCheck>& checks) {
  std::map<std::string, std::vector<DeployedCheck*>> by_run;
  for (DeployedCheck& check : checks) {
    if (check.latest) by_run[check.latest->run].push_back(&check);
  }
  std::map<std::string, std::vector<DeployedCheck*>> by_manifest;
  for (const auto& group : by_run) {
    const std::string ran = call.database.Read([&](db::Transaction& tx) {
      const auto rows = tx.Query(
          "SELECT d.manifest_hash FROM runs r JOIN deploys d ON d.id = r.deploy_id "
          "WHERE r.id = ? AND (d.purged_at IS NULL OR d.manifest_hash = ?)",
          {group.first, hash});
      return rows.empty() ? std::string() : std::string(rows[0][0].Text());
    });
    if (ran == hash) continue;
    std::vector<DeployedCheck*>& older = by_manifest[ran];
    older.insert(older.end(), group.second.begin(), group.second.end());
  }
  if (by_manifest.empty()) return;
  const CheckDefinitions now = DefinitionsOf(manifest);
  for (const auto& [ran, older] : by_manifest) {
    CheckDefinitions then;
    if (!ran.empty()) then = DefinitionsOf(LoadWithCheckedInputs(call, ran));
    for (DeployedCheck* check : older) {
      const std::string key = FoldName(check->check);
      if (then[key] != now.at(key)) check->latest.reset();
    }
  }
}

std::vector<DeployedCheck> ListChecks(const Call& call, const ProjectRequest& request) {
  const records::Deployment deployment = call.database.Read(
      [&](db::Transaction& tx) { return records::FindDeployment(tx, call, request.project); });
  const std::string hash = deploy::CurrentDeploy(deployment).manifest_hash;
  const project::Manifest manifest = LoadWithCheckedInputs(call, hash);
  std::vector<DeployedCheck> checks;
  call.database.Read([&](db::Transaction& tx) {
    for (const project::Asset& table : manifest.assets) {
      for (const project::Check& check : table.checks) {
        checks.push_back({table.name + "." + check.name, table.name, check.name,
                          std::string(project::KindName(check.kind)),
                          check.blocks ? "block" : "warn", check.description, check.path,
                          check.line});
        const auto latest = records::FindLatestCheck(tx, call.environment, deployment.project_id,
                                                     table.name, check.name);
        if (!latest) continue;
        checks.back().latest = {DescribeCheck(tx, call, *latest, false), latest->run_id,
                                WasWrittenSince(tx, call, check, *latest)};
      }
    }
  });
  DropOutdated(call, manifest, hash, checks);
  return checks;
}

// Finds a check by its full name, or by its short name if only one table has such a check.
records::CheckRecord GetCheck(db::Transaction& tx, const Call& call,
                              const CheckRowsRequest& request) {
  const std::string run_id = records::GetRun(tx, call.environment, request.run.value_or("")).id;
  const std::string wanted = catalog::UnquoteName(request.check);
  std::vector<std::string> all;
  std::vector<std::string> matches;
  records::CheckRecord match;
  for (records::CheckRecord& check : records::ListChecks(tx, run_id)) {
    if (FoldName(check.FullName()) == FoldName(wanted)) return std::move(check);
    all.insert(all.end(), {check.FullName(), check.name});
    if (FoldName(check.name) != FoldName(wanted)) continue;
    matches.push_back(check.FullName());
    match = std::move(check);
  }
  if (matches.size() == 1) return match;
  if (matches.size() > 1) {
    throw Error(ErrorKind::kUsage, fmt::format("several tables have a check `{}`", wanted),
                "name one of " + Join(matches, ", "));
  }
  const std::string nearest = Suggest(wanted, all);
  throw Error(ErrorKind::kNotFound,
              fmt::format("run {} ran no check `{}`", run_id.substr(0, 8), wanted),
              nearest.empty() ? "`lakana check list` shows each check's latest run" : nearest);
}

ResponseOf<ExportedRows> ExportNoRows(const Call& call, const records::CheckRecord& check,
                                      query::ResultFormat format) {
  if (format == query::ResultFormat::kParquet || format == query::ResultFormat::kWorkbook) {
    throw Error(ErrorKind::kNotFound,
                fmt::format("`{}` passed, so it has no bad rows", check.FullName()));
  }
  ResponseOf<ExportedRows> response{.folder = TempDir(call.scratch)};
  response.download = response.folder->path() / "result";
  WriteFile(response.download, format == query::ResultFormat::kJson ? "[]\n" : "");
  return response;
}

ResponseOf<CheckRows> BadRowsOf(const Call& call, const CheckRowsRequest& request) {
  records::CheckRecord check;
  call.database.Read([&](db::Transaction& tx) {
    check = GetCheck(tx, call, request);
    call.Guard(tx).RequireOnObject(access::Right::kReadTable, check.table);
  });
  if (check.state == records::CheckState::kErrored) {
    throw Error(ErrorKind::kNotFound,
                fmt::format("`{}` couldn't run, so it has no bad rows", check.FullName()),
                fmt::format("`lakana runs show {}` says why", check.run_id.substr(0, 8)));
  }
  const bool passed = check.state == records::CheckState::kPassed;
  const tasks::BadRows bad = passed ? tasks::BadRows() : tasks::BindBadRows(call, check);
  CheckRows reply{.check = check.FullName(),
                  .run = check.run_id,
                  .state = check.state,
                  .checked_again = bad.checked_again};
  if (!request.format) {
    if (!passed) reply.rows.emplace<QueryPreview>(PreviewOf(call, bad.rows));
    return {std::move(reply)};
  }
  const query::ResultFormat format = query::ParseResultFormat(*request.format);
  auto exported = passed ? ExportNoRows(call, check, format)
                         : ExportOf(call, bad.rows, {format, request.escape_formulas});
  reply.rows.emplace<ExportedRows>(exported.body);
  return std::move(exported).With(std::move(reply));
}

}  // namespace

CheckOutcome DescribeCheck(db::Transaction& tx, const Call& call, const records::CheckRecord& check,
                           bool sees_output) {
  // An error from before any row was read is as visible as the run's log.
  const bool before_rows = check.error && check.inputs.empty();
  const bool shown = check.state == records::CheckState::kPassed ||
                     (before_rows && (sees_output || check.error->kind == ErrorKind::kForbidden)) ||
                     (!before_rows && tasks::SeesAsTheRunDid(tx, call, check));
  return {check.FullName(), check.state, shown ? check.bad_rows : std::nullopt,
          shown ? check.error : std::nullopt, check.checked_at};
}

std::vector<Operation> CheckOperations() {
  const Needs see = OnEnvironment(access::Right::kReadEnvironment);
  return {
      {kChecksList, "GET /environments/{environment}/projects/{project}/checks", see, ListChecks},
      {kChecksRows, "GET /environments/{environment}/runs/{run}/checks/{check}/rows", see,
       BadRowsOf, kDownloads},
  };
}

}  // namespace lakana::api
