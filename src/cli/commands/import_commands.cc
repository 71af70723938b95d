// `import dbt`, which writes a project, validates it, and may compare its tables with dbt's.
#include <algorithm>

#include <fmt/format.h>

#include "api/messages/deploys.h"
#include "api/messages/queries.h"
#include "base/formats/shell_word.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/new_project.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/views/run_view.h"
#include "dbt/comparison.h"
#include "dbt/import.h"
#include "engine/parquet/scan.h"
#include "engine/sql/quote.h"
#include "instance/instance.h"
#include "project/compile.h"
#include "project/refusal.h"
#include "python/dependencies/lock.h"
#include "server/task_server.h"
#include "storage/own_places.h"

namespace lakana::cli {
namespace {

using TableResult = dbt::Comparison::Result;

// All are absolute.
struct ImportPaths {
  fs::path project;
  fs::path manifest;
  fs::path destination;
  fs::path database;  // Empty without `--compare`.
};

ImportPaths ReadImportPaths(const Session& session) {
  const auto path = [&](const char* key) {
    fs::path whole = fs::weakly_canonical(fs::absolute(session.Text(key)));
    return whole.has_filename() ? whole : whole.parent_path();
  };
  for (const char* key : {"project", "to", "manifest", "compare"}) {
    if (session.Has(key) && session.Text(key).empty())
      throw Error(ErrorKind::kUsage, "a path is empty", "see `lakana import dbt --help`");
  }
  if (!session.Has("to"))
    throw Error(ErrorKind::kUsage, "`--to DIR` is required", "name a new folder for the project");
  ImportPaths paths{path("project"), path("project") / "target/manifest.json", path("to")};
  if (session.Has("manifest")) paths.manifest = path("manifest");
  if (session.Has("compare")) paths.database = path("compare");
  if (!fs::is_regular_file(paths.project / "dbt_project.yml")) {
    throw Error(ErrorKind::kNotFound,
                fmt::format("there is no dbt_project.yml in {}", session.Text("project")),
                "name the dbt project's folder");
  }
  if (fs::exists(fs::symlink_status(paths.destination)) &&
      (!fs::is_directory(paths.destination) || !fs::is_empty(paths.destination))) {
    throw Error(ErrorKind::kConflict,
                fmt::format("{} exists, and isn't an empty folder", session.Text("to")),
                "an import overwrites nothing, so give `--to` a new folder's name");
  }
  storage::RefuseOwnPlace(paths.destination);
  return paths;
}

// Without `--compare`, a database in the usual place still gives the types of outside tables.
std::unique_ptr<dbt::Database> OpenDbtDatabase(const Session& session, const ImportPaths& paths,
                                               const dbt::Manifest& manifest) {
  if (!paths.database.empty())
    return std::make_unique<dbt::Database>(manifest, paths.database, session.interrupt());
  const fs::path usual = paths.project / (dbt::SafeName(manifest.Database()) + ".duckdb");
  try {
    if (fs::exists(usual))
      return std::make_unique<dbt::Database>(manifest, usual, session.interrupt());
  } catch (const Error& error) {
    session.interrupt().Check();
    if (!session.WantsJson()) Say("warning: " + error.message);
  }
  return nullptr;
}

void ReportProblem(dbt::Report& report, const Error& problem) {
  const Location place = problem.location.value_or(Location{"lakana.yaml"});
  report.NeedsPerson(place.path, (place.line > 0 ? fmt::format("Line {}: ", place.line) : "") +
                                     problem.message +
                                     (problem.hint.empty() ? "" : "\nHint: " + problem.hint));
}

// Returns the number of problems.
int64_t ValidateImport(Session& session, const fs::path& root, dbt::Report& report) {
  try {
    const auto result = session.Call(api::kDeploysValidate, {}, root);
    for (const Error& warning : result.warnings) ReportProblem(report, warning);
    return 0;
  } catch (const project::Refusal& refusal) {
    for (const Error& problem : refusal.problems) ReportProblem(report, problem);
    return std::ssize(refusal.problems);
  }
}

void CopyFromDbt(Session& session, dbt::Database& database, const dbt::ImportedProject& imported,
                 dbt::Report& report) {
  for (const auto& [table, query] : imported.copies) {
    try {
      const fs::path file = database.Export(query);
      session.Call(api::kTablesLoad, {table, file.filename()}, file);
      fs::remove(file);
      report.Changed(table, "Its rows were copied from dbt's database into the environment `dev`.");
    } catch (const Error& error) {
      session.interrupt().Check();
      report.NeedsPerson(table, fmt::format("Its rows couldn't be copied: {}", error.message));
    }
  }
}

api::RunDetails RunImport(Session& session, const fs::path& root, const std::string& project) {
  constexpr int kWaitMillis = 100;
  api::StartRunRequest request{.project = project};
  const std::string id = session.CallConfirmed(api::kRunsStart, request, root).id;
  RunProgress progress;
  api::RunDetails changes;
  do {
    changes = session.Call(api::kRunsGet, {id, changes.cursor, kWaitMillis});
    if (!session.WantsJson()) progress.Update(changes);
  } while (changes.run.state == records::RunState::kRunning);
  session.interrupt().Check();
  return session.Call(api::kRunsGet, {id});
}

dbt::Comparison CompareTwin(Session& session, dbt::Database& database, const api::RunDetails& run,
                            const dbt::ImportedProject::Twin& twin) {
  const auto task = std::ranges::find(run.tasks, twin.table, &api::Task::asset);
  if (task != run.tasks.end() && task->state != records::TaskState::kSucceeded) {
    return {TableResult::kNotCompared,
            task->error ? "it failed: " + task->error->message : "an input of it failed"};
  }
  const TempDir folder(database.NewFolder());
  const fs::path file = folder.path() / "ours.parquet";
  try {
    const std::string query = "FROM " + engine::QuoteTable(twin.table);
    MoveFile(session.Call(api::kQueriesExport, {query, "parquet"}).raw.download, file);
  } catch (const Error& error) {
    session.interrupt().Check();
    return {TableResult::kNotCompared, error.message};
  }
  dbt::Comparison found =
      dbt::Compare(database, "FROM " + twin.relation, engine::ScanParquet(file));
  if (found.result == TableResult::kEqual && twin.has_copied_rows)
    found.detail = "continued from dbt's versions";
  return found;
}

const char* ResultName(TableResult result) {
  if (result == TableResult::kEqual) return "equal";
  return result == TableResult::kDifferent ? "different" : "not compared";
}

struct ImportOutcome {
  int64_t problems = 0;
  std::map<std::string, dbt::Comparison> tables;

  int64_t CountEqual() const {
    return std::ranges::count(tables, TableResult::kEqual,
                              [](const auto& table) { return table.second.result; });
  }
};

// Always works in an embedded instance of the new project, whichever one the settings name.
ImportOutcome TryImport(Session& session, const ImportPaths& paths, dbt::Database* database,
                        const dbt::ImportedProject& imported, dbt::Report& report) {
  const fs::path& root = paths.destination;
  const bool compares = !paths.database.empty();
  const TempDir scratch(fs::temp_directory_path(), "lakana-");
  Settings settings = session.settings();
  settings.database_url = settings.storage_root = "";
  settings.project_folder = root;
  instance::Instance instance({compares ? root / ".lakana" : scratch.path(), true, settings,
                               &session.interrupt(), server::ServeTask});
  session.UseInstance(instance);
  ImportOutcome outcome{ValidateImport(session, root, report)};
  if (!compares || outcome.problems > 0) {
    for (const dbt::ImportedProject::Twin& twin : imported.twins) {
      if (!twin.has_copied_rows) continue;
      report.NeedsPerson(
          twin.table, "The history starts without dbt's past versions. `--compare` copies them.");
    }
    return outcome;
  }
  CopyFromDbt(session, *database, imported, report);
  try {
    const api::RunDetails run = RunImport(session, root, project::ProjectName(root));
    for (const dbt::ImportedProject::Twin& twin : imported.twins) {
      const auto& [result, detail] = outcome.tables[twin.table] =
          CompareTwin(session, *database, run, twin);
      if (result != TableResult::kEqual)
        report.NeedsPerson(twin.table, fmt::format("It is {}: {}", ResultName(result), detail));
    }
    for (const api::Task& task : run.tasks) {
      if (!task.error || outcome.tables.contains(task.asset)) continue;
      report.NeedsPerson(task.asset, "It failed: " + task.error->message);
      ++outcome.problems;
    }
  } catch (const project::Refusal& refusal) {
    for (const Error& problem : refusal.problems) ReportProblem(report, problem);
    outcome.problems = std::ssize(refusal.problems);
  }
  return outcome;
}

void ShowImport(const Session& session, const ImportOutcome& outcome, const dbt::Report& report,
                int64_t files) {
  Print(report.Summary());
  const std::string folder = session.Text("to");
  if (!outcome.tables.empty()) {
    TextTable table({"table", "compared with dbt", ""});
    for (const auto& [name, found] : outcome.tables)
      table.Add({name, ResultName(found.result), Split(found.detail + "\n", '\n').front()});
    Print((report.CountNeedsPerson() > 0 ? "\n" : "") + table.Render());
  }
  Say(fmt::format("Wrote {} to {}. {} has the report, with {} for a person.", Count(files, "file"),
                  folder, (fs::path(folder) / dbt::kReportFile).native(),
                  Count(report.CountNeedsPerson(), "note")));
  Say(outcome.problems == 0
          ? "The project is valid."
          : fmt::format("The project has {}. After your edits, run `lakana -C {} validate`.",
                        Count(outcome.problems, "problem"), ShellWord(folder)));
  if (!outcome.tables.empty()) {
    Say(fmt::format("Equal to dbt's: {} of {}.", WithThousands(outcome.CountEqual()),
                    Count(std::ssize(outcome.tables), "table")));
  }
}

int ImportDbt(Session& session) {
  const ImportPaths paths = ReadImportPaths(session);
  const std::string shown_folder = session.Text("to");
  // Operations would take these as their own parameters.
  for (const char* key : {"project", "to", "env"}) session.Forget(key);
  fs::current_path(paths.project);  // The paths in dbt's SQL start there.
  dbt::Report report;
  dbt::Manifest manifest(paths.project, paths.manifest, report);
  const std::unique_ptr<dbt::Database> database = OpenDbtDatabase(session, paths, manifest);
  const dbt::ImportedProject imported =
      dbt::Import(manifest, database.get(), paths.destination, report, session.interrupt());
  NewFiles files = EmptyProject(paths.destination);
  for (const auto& [path, content] : imported.files) files[path] += content;
  // The report is there from the start, in case the steps below are interrupted.
  files[dbt::kReportFile] = report.Markdown(manifest.ProjectName());
  const std::vector<std::string> written = WriteProject(paths.destination, files);
  try {
    if (files.contains("pyproject.toml"))
      python::LockProject(paths.destination, false, session.settings(), session.interrupt());
  } catch (const Error& error) {
    session.interrupt().Check();
    report.NeedsPerson("pyproject.toml", "Run `lakana lock`, which failed: " + error.message);
  }
  const ImportOutcome outcome = TryImport(session, paths, database.get(), imported, report);
  WriteFile(paths.destination / dbt::kReportFile, report.Markdown(manifest.ProjectName()));

  Json tables = Json::array();
  for (const auto& [name, found] : outcome.tables) {
    tables.push_back({{"name", name},
                      {"result", ResultName(found.result)},
                      {"detail", TextOrNull(found.detail)}});
  }
  session.SetText("to", shown_folder);
  session.Finish({{"path", paths.destination.native()},
                  {"files", written},
                  {"notes", report.ToJson()},
                  {"problems", outcome.problems},
                  {"tables", tables}},
                 [&] { ShowImport(session, outcome, report, std::ssize(written)); });
  if (outcome.problems == 0 && outcome.CountEqual() == std::ssize(outcome.tables)) return 0;
  if (!session.WantsJson()) return TraitsOf(ErrorKind::kFailed).exit_code;
  throw Error(ErrorKind::kFailed, outcome.problems > 0 ? "the imported project has problems"
                                                       : "not every table equals dbt's");
}

}  // namespace

std::vector<Command> ImportCommands() {
  return {
      {"import", "Make a project from another tool's", "lakana import dbt --help"},
      {"import dbt",
       "Make a project from a compiled dbt project, and report what needs a person",
       "lakana import dbt shop --to analytics --compare shop/shop.duckdb",
       {Required("PROJECT", "The dbt project's folder, after `dbt compile --full-refresh`"),
        Value("--to", "DIR", "The new project's folder, which must be missing or empty"),
        Value("--manifest", "FILE", "dbt's manifest (default: target/manifest.json in PROJECT)"),
        Value("--compare", "FILE",
              "Also run the project, and compare each table with dbt's in this DuckDB file")},
       ImportDbt},
  };
}

}  // namespace lakana::cli
