#include "test_runner/workbench.h"

#include "base/json.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "project/refusal.h"
#include "run/planner.h"
#include "write/write_modes.h"

namespace lakana::test_runner {

query::Context OpenEnvironment(instance::Instance& scratch, const access::Caller& admin,
                               const std::string& name, const Cancellation& cancel) {
  const query::Services services = scratch.services();
  services.engine.WarmUp();
  const catalog::Environment environment = services.database.Write(
      [&](db::Transaction& tx) {
        const auto found = catalog::FindEnvironment(tx, name);
        return found ? *found : catalog::CreateEnvironment(tx, name);
      },
      db::Durability::kRelaxed);
  return query::OpenContext(services, admin, environment, cancel);
}

Workbench::Workbench(instance::Instance& scratch, const access::Caller& admin,
                     const std::string& environment, const fs::path& root,
                     project::TreeOptions options, const Cancellation& cancel)
    : scratch_(scratch),
      context_(OpenEnvironment(scratch, admin, environment, cancel)),
      candidate_(deploy::CompileTree(context_, root, options, deploy::SourceColumns::kSampled)) {
  if (const auto& errors = candidate_.compilation.project_errors; !errors.empty())
    throw project::Refusal(errors, {});
}

void Workbench::SetClock(const std::string& time) {
  context_.engine.FixClock(time);
  clock_millis_ = 0;
  if (time.empty()) return;
  const Json rows = context_.engine.Execute("SELECT epoch_ms(now())::VARCHAR", context_.cancel);
  clock_millis_ = ParseInteger(rows.at(0).at(0).get<std::string>()).value_or(0);
}

void Workbench::ReplaceTables(const std::map<std::string, std::string>& tables) {
  context_.database.Write(
      [&](db::Transaction& tx) {
        for (const catalog::Object& object : catalog::ListObjects(tx, context_.environment))
          catalog::DropObject(tx, context_.caller, context_.environment, object);
      },
      db::Durability::kRelaxed);
  for (const auto& table : tables) {
    write::WriteNow(context_, table.first, write::WriteMode::kCreate, [&](const catalog::Object&) {
      return query::BindFiles(context_, table.second);
    });
  }
}

query::BoundQuery Workbench::Build(project::Asset asset, const project::Variables& variables,
                                   const std::map<std::string, std::string>& tables) {
  if (deploy_id_.empty()) deploy_id_ = deploy::Deploy(context_, candidate_).record.id;
  ReplaceTables(tables);
  asset.problems.clear();
  asset.parents.clear();
  asset.checks.clear();
  asset.policy.retries = 0;
  if (auto* python = std::get_if<project::PythonAsset>(&asset.kind)) python->secrets.clear();
  const project::Manifest& whole = manifest();
  project::Compilation alone{
      {whole.project, whole.compiler, whole.files, {asset}, variables, whole.macros}};
  run::RunPlan plan = run::PlanRun(context_, {.project = whole.project}, context_.caller, alone);
  plan.run.deploy_id = deploy_id_;
  plan.run.started_at = clock_millis_;
  const std::string id = plan.run.id;
  scratch_.Launch(context_, std::move(plan));
  const auto is_running = [&](db::Transaction& tx) {
    return records::GetRun(tx, context_.environment, id).state == records::RunState::kRunning;
  };
  while (context_.database.Read(is_running)) scratch_.WaitForRun(id, Millis(1000));
  scratch_.ForgetEndedRuns();
  context_.cancel.Check();
  for (const records::TaskRecord& task :
       context_.database.Read([&](db::Transaction& tx) { return records::ListTasks(tx, id); })) {
    if (task.error) throw Error(*task.error);
  }
  return query::Bind(context_, "FROM " + engine::QuoteTable(asset.name));
}

}  // namespace lakana::test_runner
