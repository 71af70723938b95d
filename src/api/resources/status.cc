// Operations on the instance itself.
#include "api/messages/status.h"
#include "api/resources/resources.h"
#include "base/version.h"
#include "python/readiness.h"

namespace lakana::api {
namespace {

PythonReadiness DescribeReadiness(const python::Readiness& readiness) {
  const std::string summary = python::Describe(readiness);
  if (readiness.obstacle) return {false, summary};
  return {true, summary, readiness.python_version, readiness.uv_version, readiness.is_sandboxed};
}

InstanceStatus Status(const Call& call, const NoParameters&) {
  InstanceStatus status{.kind = call.caller.is_local ? "embedded" : "server",
                        .version = std::string(Version())};
  call.database.Read([&](db::Transaction& tx) {
    status.id = tx.Query("SELECT value FROM instance WHERE name = 'id'")[0][0].Text();
    if (access::IsAdmin(tx, call.caller)) status.folder = call.folder.string();
    for (const std::string& state : reflection::EnumeratorNames<run::WorkerState>())
      status.workers[state] = 0;
    for (const run::WorkerRecord& worker : run::ListWorkers(tx))
      ++status.workers[EnumName(worker.state)];
  });
  status.python_assets = DescribeReadiness(python::CheckReadiness(call.settings, call.cancel));
  status.sql_url = call.settings.sql_url;
  return status;
}

}  // namespace

std::vector<Operation> StatusOperations() {
  return {{kInstanceStatus, "GET /status", SelfOr(access::Right::kReadEnvironment), Status}};
}

}  // namespace lakana::api
