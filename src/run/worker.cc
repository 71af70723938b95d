#include "run/worker.h"

#include <fmt/format.h>

#include "access/audit.h"
#include "access/tokens.h"
#include "base/text.h"
#include "catalog/artifacts.h"
#include "run/build_asset.h"
#include "run/run_principal.h"

namespace lakana::run {
namespace {

// Losing a race to another writer costs no attempt, until it has happened this often.
constexpr int kMostBuilds = 5;
constexpr int kMostPythonBuilds = 2;  // A function may do more than compute.

// Stores an attempt's output by whole lines, so that two tasks' lines never mix.
class AttemptLog {
 public:
  AttemptLog(db::Database& database, const std::string& run_id, const std::string& asset,
             int attempt)
      : database_(database), run_id_(run_id), asset_(asset), attempt_(attempt) {}

  void Write(std::string_view text) {
    constexpr size_t kLongestLine = 64 << 10;
    pending_ += text;
    const size_t whole = pending_.rfind('\n') + 1;
    Store(pending_.size() - whole > kLongestLine ? pending_.size() : whole);
  }

  void Flush() { Store(pending_.size()); }

 private:
  void Store(size_t length) {
    if (length == 0) return;
    std::string text = pending_.substr(0, length);
    pending_.erase(0, length);
    if (!text.ends_with('\n')) text += '\n';
    database_.Write([&](db::Transaction& tx) { AppendLog(tx, run_id_, asset_, attempt_, text); },
                    db::Durability::kRelaxed);
  }

  db::Database& database_;
  const std::string& run_id_;
  const std::string& asset_;
  int attempt_;
  std::string pending_;
};

std::string Outcome(const query::StagedWrite& write) {
  std::string text;
  for (const std::string& warning : write.warnings) text += "warning: " + warning + "\n";
  if (write.change && write.change->object.IsArtifact())
    return text + "succeeded: stored the version\n";
  if (!write.rows) return text + "succeeded: defined the view\n";
  if (const auto changed = write.changed_rows) {
    if (*write.rows == 0) return text + "succeeded: no new or changed rows\n";
    return text + fmt::format("succeeded: added {}, changed {}\n",
                              Count(*write.rows - *changed, "row"), Count(*changed, "row"));
  }
  if (!write.update.replace && *write.rows == 0) return text + "succeeded: no new rows\n";
  return text + fmt::format("succeeded: {} {}\n", write.update.replace ? "wrote" : "appended",
                            Count(*write.rows, "row"));
}

}  // namespace

Worker::Worker(const query::Context& context, const project::Manifest& manifest,
               const RunRecord& run)
    : context_(context),
      manifest_(manifest),
      run_(run),
      python_(context.settings, {.instance_folders = query::PrivateFolders(context)}) {}

std::optional<Error> Worker::Attempt(const project::Asset& asset, int attempt) {
  try {
    std::string token;
    context_.database.Write(
        [&](db::Transaction& tx) {
          StartTask(tx, run_.id, asset.name, attempt);
          token = IssueTaskToken(tx, context_, run_, asset);
          AppendLog(tx, run_.id, asset.name, attempt, fmt::format("attempt {} started\n", attempt));
        },
        db::Durability::kRelaxed);
    const int most = asset.kind == project::AssetKind::kPython ? kMostPythonBuilds : kMostBuilds;
    const query::Context task = UnderTaskToken(context_, run_, asset, token);
    for (int builds = 1;; ++builds) {
      try {
        BuildAndPublish(task, asset, attempt);
        return std::nullopt;
      } catch (const Error& error) {
        access::AuditDenial(task.database, task.caller, task.environment.name, "task " + asset.name,
                            error);
        if (error.kind != ErrorKind::kCommitConflict || builds == most) throw;
      }
      AttemptLog(context_.database, run_.id, asset.name, attempt)
          .Write("another writer changed the table first; building it again\n");
    }
  } catch (...) {
    return CurrentError();
  }
}

void Worker::BuildAndPublish(const query::Context& task, const project::Asset& asset, int attempt) {
  AttemptLog log(context_.database, run_.id, asset.name, attempt);
  std::unique_ptr<db::Hold> lease;
  if (asset.is_artifact) lease = catalog::LeaseArtifacts(context_.database);
  query::StagedWrite write;
  try {
    write =
        BuildAsset(task, {manifest_, asset, run_.full_refresh && asset.full_refresh, python_,
                          [&](std::string_view text) { log.Write(text); }, run_.id, run_.commit});
  } catch (...) {
    log.Flush();
    throw;
  }
  log.Flush();
  context_.cancel.Check();
  context_.database.Write([&](db::Transaction& tx) {
    if (lease) lease->Check();
    EndTask(
        tx, run_.id,
        {asset.name, std::string(kSucceeded), attempt, write.rows, std::nullopt, write.warnings});
    AppendLog(tx, run_.id, asset.name, attempt, Outcome(write));
    if (write.change) {
      catalog::Publish(tx, task.caller, task.environment,
                       {.objects = {*write.change}, .run_id = run_.id});
    }
    access::RevokeTaskTokens(tx, run_.id, asset.name);
  });
  lease.reset();
  if (asset.is_artifact)
    catalog::SweepArtifacts(context_.database, context_.store, context_.settings);
}

}  // namespace lakana::run
