#include "jobs/job_records.h"

#include <algorithm>

#include <fmt/format.h>

#include "access/audit.h"
#include "base/formats/shell_word.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/clones.h"
#include "jobs/job_runs.h"
#include "project/manifest/schedule.h"
#include "query/context.h"

namespace lakana::jobs {
namespace {

// If the clock steps back by less than this, no scheduled time fires twice. After a larger step,
// the earlier time is taken to be wrong and the new one is trusted.
constexpr int64_t kLongestStepBack = 86'400'000;

std::optional<project::Job> DefinitionOf(const db::Value& text) {
  if (text.IsNull()) return std::nullopt;
  return project::JobFromJson(ParseJson(text.Text(), "a job's definition"));
}

std::vector<JobRecord> SelectJobs(db::Transaction& tx, std::string_view condition,
                                  const db::Row& parameters) {
  std::vector<JobRecord> jobs;
  for (const db::Row& row : tx.Query(
           fmt::format("SELECT j.id, e.id, e.name, e.storage_root, p.name, d.version, "
                       "j.definition, j.state, o.id, o.name, b.id, b.name, j.next_at FROM jobs j "
                       "JOIN environments e ON e.id = j.environment_id "
                       "JOIN projects p ON p.id = j.project_id "
                       "JOIN deployments d ON d.environment_id = e.id AND d.project_id = p.id "
                       "JOIN principals o ON o.id = j.owner_id "
                       "LEFT JOIN principals b ON b.id = d.run_as_id "
                       "WHERE {} ORDER BY p.name_key, j.name",
                       condition),
           parameters)) {
    JobRecord& job = jobs.emplace_back();
    job.id = row[0].Text();
    job.environment = {row[1].Text(), row[2].Text(), row[3].Text()};
    job.project = row[4].Text();
    job.deployment_version = row[5].Integer();
    job.definition = DefinitionOf(row[6]);
    job.state = EnumNamed<JobState>(row[7].Text());
    job.owner = {row[8].Text(), row[9].Text()};
    if (!row[10].IsNull()) job.bound = access::Caller{row[10].Text(), row[11].Text()};
    job.next_at = row[12].MaybeInteger();
  }
  return jobs;
}

// Chooses the job's next time, after every moment that it has already seen.
void Plan(db::Transaction& tx, const std::string& id) {
  const db::Row row =
      tx.Query("SELECT definition, state, planned_at FROM jobs WHERE id = ?", {id}).at(0);
  const int64_t now = tx.Now();
  const int64_t seen = row[2].Integer();
  const int64_t from = seen > now + kLongestStepBack ? now : std::max(now, seen);
  std::optional<int64_t> next;
  if (const auto job = DefinitionOf(row[0]);
      job && !job->cron.empty() && row[1].Text() == EnumName(JobState::kActive))
    next = project::NextTime(project::ParseCron(job->cron), job->timezone, from);
  tx.Execute("UPDATE jobs SET planned_at = ?, next_at = ? WHERE id = ?", {from, next, id});
  tx.Announce(kJobsChanged);
}

bool SameSchedule(const project::Job& a, const project::Job& b) {
  return a.cron == b.cron && (a.cron.empty() || a.timezone == b.timezone);
}

void RequireToSchedule(db::Transaction& tx, const query::Context& context,
                       const project::Job& job) {
  const catalog::Guard guard = context.Guard(tx);
  if (job.cron.empty() || guard.MayOnEnvironment(access::Right::kRun)) return;
  access::Denial denial(context.caller, access::Right::kRun, guard.EnvironmentTarget());
  denial.hint = fmt::format("a schedule starts runs, and that of `{}` is new or changed", job.name);
  throw std::move(denial);
}

void Update(db::Transaction& tx, const query::Context& context, const JobRecord& old,
            const project::Job& job) {
  const project::Job before = old.definition.value_or(project::Job());
  tx.Execute("UPDATE jobs SET definition = ?, owner_id = ? WHERE id = ?",
             {DumpJson(ToJson(job)), context.caller.id, old.id});
  if (before.export_step.to != job.export_step.to)
    tx.Execute("UPDATE jobs SET exported_to = '' WHERE id = ?", {old.id});
  // Otherwise a waiting run would execute this caller's code with its starter's rights.
  if (!old.bound) CancelOthersWaiting(tx, old.id, context.caller);
  if (SameSchedule(before, job)) return;
  RequireToSchedule(tx, context, job);
  if (job.cron.empty()) CancelScheduledWaiting(tx, old.id, "its schedule was removed");
  Plan(tx, old.id);
}

bool CanStart(db::Transaction& tx, const JobRecord& job) {
  try {
    RequireStarter(tx, job.owner, job.environment);
    return true;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kForbidden) throw;
    return false;
  }
}

void SetState(db::Transaction& tx, const JobRecord& job, JobState state) {
  tx.Execute("UPDATE jobs SET state = ? WHERE id = ?", {EnumName(state), job.id});
  Plan(tx, job.id);
}

void Fire(db::Transaction& tx, const JobRecord& job, int64_t now) {
  const bool is_due = *job.next_at <= now;
  const std::string run = is_due ? EnqueueJobRun(tx, job, nullptr) : "";
  try {
    Plan(tx, job.id);
  } catch (const Error& error) {
    // This machine lacks the time zone. That mustn't stop the other jobs, or pass in silence.
    if (error.kind != ErrorKind::kInvalid) throw;
    tx.Execute("UPDATE jobs SET state = 'paused', next_at = NULL WHERE id = ?", {job.id});
    if (!is_due) return;
    FinishJobRun(tx, GetJobRun(tx, job.environment, run), JobRunState::kFailed,
                 Error(error.kind, error.message + " on a worker, so the job is paused",
                       "update tzdata there, and then resume the job"));
  }
}

}  // namespace

std::vector<JobRecord> ListJobs(db::Transaction& tx, const catalog::Environment& environment) {
  return SelectJobs(tx, "e.id = ? AND j.definition IS NOT NULL", {environment.id});
}

JobRecord GetJob(db::Transaction& tx, const catalog::Environment& environment,
                 const std::string& project, const std::string& name) {
  std::vector<JobRecord> found;
  std::vector<std::string> names;
  for (JobRecord& job : ListJobs(tx, environment)) {
    if (!project.empty() && FoldName(job.project) != FoldName(project)) continue;
    names.push_back(job.definition->name);
    if (job.definition->name == AsciiLower(name)) found.push_back(std::move(job));
  }
  if (found.size() == 1) return found.front();
  if (found.size() > 1) {
    std::vector<std::string> projects;
    projects.reserve(found.size());
    for (const JobRecord& job : found) projects.push_back(job.project);
    throw Error(ErrorKind::kUsage, fmt::format("several projects have a job `{}`", name),
                "name one with `--project`: " + Join(projects, ", "));
  }
  const std::string nearest = Suggest(name, names);
  throw Error(
      ErrorKind::kNotFound, fmt::format("no job `{}` is deployed to `{}`", name, environment.name),
      nearest.empty()
          ? fmt::format("once it is under `jobs` in lakana.yaml, run `lakana deploy --env {}`",
                        ShellWord(environment.name))
          : nearest);
}

JobRecord GetJobById(db::Transaction& tx, const std::string& id) {
  std::vector<JobRecord> jobs = SelectJobs(tx, "j.id = ?", {id});
  if (jobs.empty()) throw Error(ErrorKind::kNotFound, "the job's environment was deleted");
  return std::move(jobs.front());
}

void SyncJobs(db::Transaction& tx, const query::Context& context, const std::string& project_id,
              const std::vector<project::Job>& jobs) {
  const std::string& environment = context.environment.id;
  for (const JobRecord& old : SelectJobs(tx, "e.id = ? AND p.id = ? AND j.definition IS NOT NULL",
                                         {environment, project_id})) {
    if (std::ranges::count(jobs, old.definition->name, &project::Job::name) > 0) continue;
    tx.Execute("UPDATE jobs SET definition = NULL, next_at = NULL, exported_to = '' WHERE id = ?",
               {old.id});
    CancelAllWaiting(tx, old.id, "the job is no longer deployed");
  }
  for (const project::Job& job : jobs) {
    const bool in_clone = !catalog::SourceIdOf(tx, context.environment).empty();
    tx.Execute(
        "INSERT INTO jobs (id, environment_id, project_id, name, state, owner_id, planned_at, "
        "exported_to) VALUES (?, ?, ?, ?, ?, ?, 0, '') ON CONFLICT DO NOTHING",
        {NewId(), environment, project_id, job.name,
         EnumName(in_clone ? JobState::kDormant : JobState::kActive), context.caller.id});
    Update(
        tx, context,
        SelectJobs(tx, "e.id = ? AND p.id = ? AND j.name = ?", {environment, project_id, job.name})
            .at(0),
        job);
  }
}

void CloneJobs(db::Transaction& tx, const catalog::Environment& source,
               const catalog::Environment& clone) {
  for (const JobRecord& job : ListJobs(tx, source)) {
    tx.Execute(
        "INSERT INTO jobs (id, environment_id, project_id, name, definition, state, owner_id, "
        "planned_at, exported_to) SELECT ?, ?, project_id, name, definition, ?, owner_id, 0, '' "
        "FROM jobs WHERE id = ?",
        {NewId(), clone.id, EnumName(JobState::kDormant), job.id});
  }
}

void PauseJob(db::Transaction& tx, const access::Caller& caller, const JobRecord& job) {
  if (job.state != JobState::kActive) return;
  SetState(tx, job, JobState::kPaused);
  CancelScheduledWaiting(tx, job.id, "the job was paused");
  access::Audit(tx, caller, "job.pause", job.environment.name, job.definition->name,
                {{"project", job.project}});
}

void ResumeJob(db::Transaction& tx, const access::Caller& caller, const JobRecord& job) {
  const bool takes_over = job.state == JobState::kDormant || (!job.bound && !CanStart(tx, job));
  if (job.state == JobState::kActive && !takes_over) return;
  if (takes_over) tx.Execute("UPDATE jobs SET owner_id = ? WHERE id = ?", {caller.id, job.id});
  if (job.state != JobState::kActive) SetState(tx, job, JobState::kActive);
  access::Audit(tx, caller, "job.resume", job.environment.name, job.definition->name,
                {{"project", job.project}, {"owner", takes_over ? caller.name : job.owner.name}});
}

access::Caller RequireStarter(db::Transaction& tx, const access::Caller& principal,
                              const catalog::Environment& environment) {
  if (!tx.QueryOne("SELECT 1 FROM principals WHERE id = ? AND active = 1", {principal.id})) {
    throw Error(ErrorKind::kForbidden,
                fmt::format("the job would run as `{}`, who is deactivated", principal.name),
                "bind a service account with `lakana deployments set-run-as`, or take the job "
                "over with `lakana job resume`");
  }
  access::Caller caller = access::GetCaller(tx, principal.name);
  catalog::Guard(tx, caller, environment).RequireOnEnvironment(access::Right::kRun);
  return caller;
}

std::optional<int64_t> NextFiring(db::Transaction& tx) {
  const db::Row row =
      tx.Query("SELECT min(next_at), max(planned_at) FROM jobs WHERE next_at IS NOT NULL").at(0);
  const int64_t now = tx.Now();
  return row[1].Integer() > now + kLongestStepBack ? now : row[0].MaybeInteger();
}

void FireDueJobs(db::Transaction& tx) {
  const int64_t now = tx.Now();
  for (const JobRecord& job :
       SelectJobs(tx, "j.next_at <= ? OR (j.next_at IS NOT NULL AND j.planned_at > ?)",
                  {now, now + kLongestStepBack})) {
    // Should the clock step back just now, this time still counts as seen.
    if (*job.next_at <= now)
      tx.Execute("UPDATE jobs SET planned_at = ? WHERE id = ?", {now, job.id});
    Fire(tx, job, now);
  }
}

}  // namespace lakana::jobs
