#include "cli/commands/maintenance_commands.h"

#include <unistd.h>

#include <fmt/format.h>

#include "api/messages/maintenance.h"
#include "api/resources/maintenance.h"
#include "base/formats/units.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/session.h"

namespace lakana::cli {
namespace {

std::string FilesAndSize(const api::UnusedFiles& count) {
  return fmt::format("{} ({})", Count(count.files, "unused file"), FormatBytes(count.bytes));
}

void ShowMaintenance(const api::MaintenanceReport& report) {
  const bool is_dry = report.dry_run;
  for (const std::string& warning : report.warnings.value_or(std::vector<std::string>()))
    Say("warning: " + warning);
  std::string out;
  for (const api::MaintainedTable& table : report.tables) {
    std::vector<std::string> done;
    if (table.compacted_files > 0) {
      done.push_back(fmt::format("{} {} into {}", is_dry ? "would compact" : "compacted",
                                 Count(table.compacted_files, "file"),
                                 WithThousands(table.new_files)));
    }
    if (table.expired_snapshots > 0) {
      done.push_back(fmt::format("{} {} and {} {}", is_dry ? "would expire" : "expired",
                                 Count(table.expired_snapshots, "snapshot"),
                                 is_dry ? "keep" : "kept", WithThousands(table.kept_snapshots)));
    }
    if (!table.postponed.empty())
      done.push_back("left for the next time, since " + table.postponed);
    if (!done.empty()) out += fmt::format("{}: {}\n", table.name, Join(done, "; "));
  }
  if (const int64_t expired = report.expired_tables.value_or(0); expired > 0)
    out += fmt::format("{} {}\n", is_dry ? "Would expire" : "Expired",
                       Count(expired, "deleted table"));
  if (report.deleted.files > 0) {
    out +=
        fmt::format("{} {}\n", is_dry ? "Would delete" : "Deleted", FilesAndSize(report.deleted));
  }
  if (report.waiting.files > 0) {
    out += fmt::format("{} can go after the grace period of {}, and any active run\n",
                       FilesAndSize(report.waiting), FormatSeconds(report.grace_seconds));
  }
  Print(out);
  if (out.empty() && report.errors.empty()) Say("Nothing to compact, expire or delete");
}

Reply<api::MaintenanceReport> CallMaintain(Session& session) {
  return session.Has("name") ? session.Call(api::kTablesMaintain)
                             : session.Call(api::kEnvironmentsMaintain);
}

int64_t CountExpiring(Session& session) {
  int64_t snapshots = 0;
  for (const auto report = CallMaintain(session); const api::MaintainedTable& table : report.tables)
    snapshots += table.expired_snapshots;
  return snapshots;
}

// Only a person is asked, so a script that gives these options goes on working.
void ConfirmEarlyExpiry(Session& session) {
  const Json given = session.arguments();
  if (!IsTerminal(STDIN_FILENO) || !IsTerminal(STDERR_FILENO) || session.Has("yes") ||
      session.Has("dry_run") || (!session.Has("keep_days") && !session.Has("keep_last")))
    return;
  session.Set("dry_run", true);
  const int64_t asked = CountExpiring(session);
  for (const char* key : {"keep_days", "keep_last"}) session.Forget(key);
  const int64_t more = asked - CountExpiring(session);
  session.Forget("dry_run");
  for (const auto& [key, value] : given.items()) session.Set(key.c_str(), value);
  if (more <= 0) return;
  session.Confirm(fmt::format("Expire {} that would otherwise be kept? They can't be restored.",
                              Count(more, "snapshot")));
}

int Maintain(Session& session) {
  ConfirmEarlyExpiry(session);
  const auto report = CallMaintain(session);
  session.Finish(report, [&] { ShowMaintenance(report); });
  std::vector<Error> errors;
  for (const api::MaintainedTable& table : report.tables) {
    if (!table.error) continue;
    Error& error = errors.emplace_back(*table.error);
    error.message = fmt::format("`{}` was not maintained: {}", table.name, error.message);
  }
  errors.insert(errors.end(), report.errors.begin(), report.errors.end());
  if (errors.empty()) return 0;
  if (session.WantsJson()) throw Error(ErrorKind::kFailed, errors.front().message);
  for (const Error& error : errors) SayError(error);
  return TraitsOf(ErrorKind::kFailed).exit_code;
}

int Restore(Session& session) {
  const auto restored = session.Call(api::kTablesRestore);
  return session.Finish(restored, [&] {
    for (const std::string& warning : restored.warnings) Say("warning: " + warning);
    Print(fmt::format("Restored {} to snapshot {}{}\n", restored.name,
                      restored.restored_snapshot_id,
                      restored.rows ? ", with " + Count(*restored.rows, "row") : ""));
  });
}

int AdoptStorage(Session& session) {
  const auto result = session.CallConfirmed(api::kStorageAdopt, {});
  return session.Finish(result, [&] {
    for (const std::string& root : result.adopted) Print(fmt::format("Adopted {}\n", root));
    if (result.adopted.empty()) Say("Nothing to adopt");
  });
}

}  // namespace

Command AdoptStorageCommand() {
  return {"storage adopt",
          "Take over storage roots after a restore or a move, so that maintenance works again",
          "lakana storage adopt s3://lake/prod --yes",
          {Optional("ROOT", "Only this storage root (default: all that need it)"), Yes()},
          AdoptStorage};
}

Command MaintainCommand() {
  constexpr auto kInteger = Option::Type::kInteger;
  return {
      "table maintain",
      "Compact small files, expire old snapshots and delete unused files",
      "lakana table maintain raw.orders --keep-days 30 --dry-run",
      {Optional("NAME", "Only this table (default: the whole environment)"),
       Value("--keep-days", "N", "Keep the snapshots of the last N days (default: 7)", kInteger),
       Value("--keep-last", "N", "Also keep each table's newest N snapshots (default: 5)",
             kInteger),
       Flag("--dry-run", "Say what would be done, and change nothing"), Yes()},
      Maintain};
}

Command RestoreCommand() {
  Option snapshot =
      Value("--snapshot", "ID", "The snapshot's id, from `table history`", Option::Type::kInteger);
  snapshot.required = true;
  return {"table restore",
          "Give a table the rows and columns of an earlier snapshot",
          "lakana table restore raw.orders --snapshot 4183020680887155442",
          {Required("NAME", "As `namespace.name`"), snapshot},
          Restore};
}

void MaintainAfterRun(Session& session) {
  if (session.Remote() != nullptr || session.interrupt().Cancelled()) return;
  try {
    api::MaintainIfDue(session.Instance(), session.interrupt(), [&] {
      if (!session.WantsJson()) Say("Tending the tables' files, as is done now and then");
    });
  } catch (...) {
    if (!session.interrupt().Cancelled()) LogWarning("maintenance: " + CurrentError().message);
  }
}

}  // namespace lakana::cli
