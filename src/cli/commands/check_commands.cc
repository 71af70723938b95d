#include <fmt/format.h>

#include "api/messages/checks.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/views/deploy_view.h"
#include "cli/views/result_view.h"

namespace lakana::cli {
namespace {

int ListChecks(Session& session) {
  const auto checks = session.Call(api::kChecksList, {session.ProjectName()});
  return session.Finish(checks, [&] {
    TextTable table({"check", "on failure", "latest", "bad rows", "run", "description"}, {3});
    for (const api::DeployedCheck& check : checks) {
      const api::LatestOutcome latest = check.latest.value_or(api::LatestOutcome());
      const char* since = latest.written_since ? ", but the table was written since" : "";
      table.Add({check.check, check.on_failure,
                 check.latest ? EnumName(latest.outcome.state) + since : "",
                 CountCell(latest.outcome.bad_rows), latest.run.substr(0, 8), check.description});
    }
    Print(table.Render());
  });
}

int Rows(Session& session) {
  if (!session.Has("run"))
    throw Error(ErrorKind::kUsage, "CHECK is required", "`lakana check list` shows their names");
  // A single argument is the check, of the latest run.
  api::CheckRowsRequest request;
  if (!session.Has("check")) request = {"", session.Text("run")};
  if (session.Has("format") || session.Has("out") || session.WantsJson())
    request.format = CheckedResultFormat(session);
  const auto result = session.Call(api::kChecksRows, request);
  if (const auto* exported = std::get_if<api::ExportedRows>(&result.rows)) {
    DeliverResult(session, result.raw, exported->rows);
  } else if (result.state == records::CheckState::kPassed) {
    Say(fmt::format("{} passed, so it has no bad rows", result.check));
  } else {
    ShowPreview(std::get<api::QueryPreview>(result.rows));
  }
  if (result.checked_again && !session.WantsJson()) {
    Say("note: this is what the check finds under your row filters and column masks, which may "
        "differ from what the run found");
  }
  return 0;
}

}  // namespace

std::vector<Command> CheckCommands() {
  return {
      {"check", "Run the project's checks, and see the rows that they found", "lakana check list"},
      {"check list",
       "List the deployed checks, each with its latest outcome",
       "lakana check list",
       {ProjectOption()},
       ListChecks},
      RunChecksCommand(),
      {"check rows",
       "Show the bad rows that a check found in a run",
       "lakana check rows 3fa1 silver.orders.unique_id",
       {Optional("RUN", "The run's id, or a unique prefix (default: the latest)"),
        Optional("CHECK", "`namespace.table.name`, or the name alone if that is unique"),
        Value("--format", "csv|json|parquet|xlsx", "Give every row, in this format"),
        Value("--out", "FILE", "Write the rows to this file"),
        Flag("--escape-formulas", "In CSV, put ' before text that a spreadsheet would run")},
       Rows},
  };
}

}  // namespace lakana::cli
