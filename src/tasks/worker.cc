#include "tasks/worker.h"

#include <algorithm>

#include <fmt/format.h>

#include "access/audit.h"
#include "access/tokens.h"
#include "base/text.h"
#include "catalog/artifacts.h"
#include "catalog/retry.h"
#include "records/renames.h"
#include "tasks/build_asset.h"
#include "tasks/freshness.h"
#include "tasks/renames.h"
#include "tasks/run_checks.h"
#include "tasks/run_principal.h"

namespace lakana::tasks {
namespace {

// Losing a race to another writer costs no attempt, until it has happened this often.
constexpr int kMostBuilds = 5;
constexpr int kMostPythonBuilds = 2;  // Lower, since a function may have side effects.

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
    database_.Write(
        [&](db::Transaction& tx) { records::AppendLog(tx, run_id_, asset_, attempt_, text); },
        db::Durability::kRelaxed);
  }

  db::Database& database_;
  const std::string& run_id_;
  const std::string& asset_;
  int attempt_;
  std::string pending_;
};

write::RunTerms TermsFor(const query::Context& context, const records::RunRecord& run,
                         const project::Asset& asset) {
  write::RunTerms terms;
  // A local run was planned before it was recorded, so only the database has its start.
  if (asset.Is<project::History>()) {
    terms.started_at = context.database.Read([&](db::Transaction& tx) {
      return records::GetRun(tx, context.environment, run.id).started_at;
    });
  }
  if (run.backfill && asset.IsBackfilled()) {
    terms.period = run.backfill->Piece();
    terms.whole = run.backfill->Whole();
    terms.pieces = run.backfill->Pieces();
  }
  const auto names_asset = [&](const std::string& name) {
    return name == "*" || FoldName(name) == FoldName(asset.name);
  };
  if (std::ranges::any_of(run.allow_shrink, names_asset)) {
    terms.shrinking = write::Shrinking::kConfirmed;
  } else if (!asset.full_refresh) {
    terms.shrinking = write::Shrinking::kAskAlways;
  }
  return terms;
}

std::string Outcome(const project::Asset& asset, const BuiltAsset& built) {
  const write::StagedWrite& write = built.write;
  if (built.refresh && built.refresh->outcome.method != refresh::Method::kFull)
    return "the table has " + Count(write.rows.value(), "row");
  if (asset.only_checked) return "no check blocks its readers";
  if (write.change && write.change->object.IsArtifact()) return "stored the version";
  if (!write.rows) return "defined the view";
  const std::string removed = Count(write.removed_rows, "row");
  if (asset.Is<project::History>()) {
    return fmt::format("started {}, closed {}", Count(*write.rows, "version"),
                       WithThousands(write.removed_rows));
  }
  if (const auto changed = write.changed_rows) {
    if (*write.rows == 0 && write.removed_rows == 0) return "no new or changed rows";
    return fmt::format("added {}, changed {}{}", Count(*write.rows - *changed, "row"),
                       Count(*changed, "row"),
                       write.removed_rows > 0 ? ", deleted " + removed : "");
  }
  if (write.removed_rows > 0)
    return fmt::format("replaced {} with {}", removed, WithThousands(*write.rows));
  if (!write.update.replace && !write.update.removed.empty())
    return "replaced rows, and wrote " + Count(*write.rows, "row");
  if (!write.update.replace && *write.rows == 0) return "no new rows";
  return fmt::format("{} {}", write.update.replace ? "wrote" : "appended",
                     Count(*write.rows, "row"));
}

}  // namespace

python::Host HostOf(const query::Services& services) { return {query::PrivateFolders(services)}; }

Worker::Worker(const query::Context& context, const project::Manifest& manifest,
               const records::RunRecord& run, python::TaskRunner& python,
               db::Database::Work on_success)
    : context_(context),
      manifest_(manifest),
      run_(run),
      python_(python),
      on_success_(std::move(on_success)) {}

std::optional<Error> Worker::Attempt(const project::Asset& asset, int attempt) {
  try {
    if (attempt == 1 && SkipIfFresh(asset)) return std::nullopt;
    std::string token;
    context_.database.Write(
        [&](db::Transaction& tx) {
          records::StartTask(tx, run_.id, asset.name, attempt);
          token = IssueTaskToken(tx, context_, run_, asset);
          records::AppendLog(tx, run_.id, asset.name, attempt,
                             fmt::format("attempt {} started\n", attempt));
        },
        db::Durability::kRelaxed);
    const int most = asset.Is<project::PythonAsset>() ? kMostPythonBuilds : kMostBuilds;
    const query::Context task = UnderTaskToken(context_, run_, asset, token);
    const auto build = [&](bool is_retry) {
      if (is_retry) {
        context_.database.Write(
            [&](db::Transaction& tx) {
              records::RequireTask(tx, run_.id, asset.name, attempt);
              // Otherwise the next build would mistake what was staged for the checks for its own
              // write.
              catalog::DiscardStaged(tx, {run_.id, asset.name});
              records::AppendLog(tx, run_.id, asset.name, attempt,
                                 "another writer changed the table first; building it again\n");
            },
            db::Durability::kRelaxed);
      }
      try {
        BuildAndPublish(task, asset, attempt);
      } catch (const Error& error) {
        access::AuditDenial(task.database, task.caller, task.environment.name, "task " + asset.name,
                            error);
        throw;
      }
    };
    catalog::RetryOnConflict(build, most);
    return std::nullopt;
  } catch (...) {
    return CurrentError();
  }
}

bool Worker::SkipIfFresh(const project::Asset& asset) {
  if (!run_.only_stale || asset.only_checked || !IsFresh(context_, run_, manifest_, asset))
    return false;
  context_.database.Write(
      [&](db::Transaction& tx) {
        if (on_success_) on_success_(tx);
        records::EndTask(tx, run_.id, {asset.name, records::TaskState::kFresh});
        records::AppendLog(tx, run_.id, asset.name, 0, "not run: its inputs didn't change\n");
      },
      db::Durability::kRelaxed);
  return true;
}

void Worker::BuildAndPublish(const query::Context& task, const project::Asset& asset, int attempt) {
  AttemptLog log(context_.database, run_.id, asset.name, attempt);
  std::unique_ptr<db::AdvisoryLock> lease;
  if (asset.Is<project::Artifact>()) lease = catalog::LeaseArtifacts(context_.database);
  const records::Facts observed = ObserveInputs(context_, run_, manifest_, asset);
  BuiltAsset built;
  const write::StagedWrite& write = built.write;
  try {
    if (!asset.problems.empty()) throw Error(asset.problems.front());
    if (!asset.only_checked) {
      built = BuildAsset(task, {manifest_, asset, run_.full_refresh && asset.full_refresh, python_,
                                [&](std::string_view text) { log.Write(text); }, run_.id,
                                run_.commit, run_.rebuild, TermsFor(context_, run_, asset)});
    }
  } catch (...) {
    log.Flush();
    throw;
  }
  log.Flush();
  if (!asset.checks.empty()) Check(task, asset, attempt, built);
  context_.cancel.Check();
  const auto state = run_.atomic ? records::TaskState::kStaged : records::TaskState::kSucceeded;
  std::string outcome;
  for (const std::string& warning : write.warnings) outcome += "warning: " + warning + "\n";
  std::optional<refresh::Outcome> method;
  if (built.refresh) outcome += refresh::Explain(method.emplace(built.refresh->outcome)) + "\n";
  outcome += fmt::format("{}: {}\n", EnumName(state), Outcome(asset, built));
  context_.database.Write(
      [&](db::Transaction& tx) {
        if (lease) lease->Check();
        if (on_success_) on_success_(tx);
        records::EndTask(
            tx, run_.id,
            {asset.name, state, attempt, write.rows, std::nullopt, write.warnings, method});
        records::AppendLog(tx, run_.id, asset.name, attempt, outcome);
        if (!asset.only_checked)
          records::RenameFinder(tx, context_.environment, manifest_).Settle(asset);
        if (write.change && run_.atomic) {
          catalog::Stage(tx, {run_.id, asset.name}, *write.change, true);
        } else if (write.change) {
          const catalog::Renames& renames = write.change->object.renames;
          if (!asset.checks.empty() || renames.Any())
            catalog::DiscardStaged(tx, {run_.id, asset.name});
          catalog::Publish(tx, task.caller, task.environment,
                           {.objects = {*write.change}, .run_id = run_.id});
          if (!renames.from.empty()) records::ForgetFormerName(tx, task.environment, renames.from);
        }
        if (!asset.only_checked) RecordBuild(tx, context_, run_, manifest_, asset, observed, built);
        access::RevokeTaskTokens(tx, run_.id, asset.name);
      },
      run_.atomic ? db::Durability::kRelaxed : db::Durability::kDurable);
  lease.reset();
  if (asset.Is<project::Artifact>())
    catalog::SweepArtifacts(context_.database, context_.store, context_.settings);
}

void Worker::Check(const query::Context& task, const project::Asset& asset, int attempt,
                   BuiltAsset& built) const {
  write::StagedWrite& write = built.write;
  query::Context checker = task;
  checker.staged = {run_.id, asset.name};
  const bool has_table = context_.database.Write(
      [&](db::Transaction& tx) {
        records::RequireTask(tx, run_.id, asset.name, attempt);
        catalog::DiscardStaged(tx, checker.staged);
        if (write.change) catalog::Stage(tx, checker.staged, *write.change, false);
        checker.caller = IssueCheckCaller(tx, task, asset);
        return checker.Find(tx, asset.name).has_value();
      },
      db::Durability::kRelaxed);
  if (!has_table && !asset.only_checked) {
    write.warnings.emplace_back("there is no table yet, so its checks didn't run");
    return;
  }
  const std::vector<records::CheckRecord> checks = RunChecks(checker, manifest_, asset, built);
  std::string log;
  for (const records::CheckRecord& check : checks) {
    log += fmt::format("check {}: {}\n", check.name, EnumName(check.state));
    if (check.state == records::CheckState::kWarned)
      write.warnings.push_back(fmt::format("the check `{}` found bad rows", check.name));
  }
  context_.database.Write(
      [&](db::Transaction& tx) {
        records::RequireTask(tx, run_.id, asset.name, attempt);
        records::SaveChecks(tx, run_.id, asset.name, checks);
        records::AppendLog(tx, run_.id, asset.name, attempt, log);
      },
      db::Durability::kRelaxed);
  if (auto block = FindBlock(asset, checks)) throw std::move(*block);
}

void Worker::PublishStaged(db::Transaction& tx) const {
  const auto publish = [&](const catalog::StagedChange& staged) {
    const auto& [task, change] = staged;
    access::Caller caller =
        access::Authenticate(tx, IssueTaskToken(tx, context_, run_, *manifest_.Find(task)));
    if (run_.run_as_id == context_.caller.id) caller.impersonator = context_.caller.impersonator;
    catalog::Publish(tx, caller, context_.environment, {.objects = {change}, .run_id = run_.id});
  };
  PublishWithRenames(tx, context_.environment, catalog::ListStaged(tx, run_.id), publish);
}

}  // namespace lakana::tasks
