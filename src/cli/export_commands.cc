#include <fmt/format.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/session.h"
#include "storage/export_target.h"

namespace lakana::cli {
namespace {

std::string FormatOf(const Session& session) {
  const std::string ending = AsciiLower(fs::path(session.Text("to")).extension().native());
  const bool is_database = ending == ".duckdb";
  if (!is_database && session.Text("format") != "duckdb" &&
      (ending == ".csv" || ending == ".parquet" || ending == ".json" || ending == ".xlsx" ||
       ending == ".db" || ending == ".ddb")) {
    throw Error(ErrorKind::kUsage,
                fmt::format("`--to` is a folder or a .duckdb file, not a {} file", ending),
                "for one table as one file, use `lakana sql \"FROM ns.name\" --out FILE`");
  }
  if (!session.Has("format")) return is_database ? "duckdb" : "parquet";
  if (is_database && session.Text("format") != "duckdb") {
    throw Error(ErrorKind::kUsage, "`--format` is for a folder, and `--to` names a DuckDB file",
                "leave it out");
  }
  return session.Text("format");
}

int Export(Session& session) {
  if (!session.Has("select") || !session.Has("to")) {
    throw Error(ErrorKind::kUsage, "an export needs `--select` and `--to`",
                "as in `lakana export --select 'gold.*' --to shop.duckdb`");
  }
  const std::string target = session.Text("to");
  const std::string format = FormatOf(session);
  storage::CheckExportTarget(target, format != "duckdb");
  api::Response response = session.Call("exports.create", {{"format", format}});
  session.interrupt().Check();
  storage::ReplaceExportTarget(response.download, target);
  response.body["path"] = target;
  return session.Finish(response.body, [&] {
    const Json& tables = response.body["tables"];
    TextTable table({"table", "rows"}, {1});
    for (const Json& each : tables) table.Add({Cell(each["name"]), WithThousands(each["rows"])});
    Print(table.Render());
    Say(fmt::format("Exported {} to {}", Count(std::ssize(tables), "table"), target));
  });
}

}  // namespace

std::vector<Command> ExportCommands() {
  return {
      {"export",
       "Write tables and views, as of one moment, to a DuckDB file or a folder",
       "lakana export --select 'gold.*' --to shop.duckdb",
       {Value("--select", "GLOB", "The tables and views, by name or as `tag:NAME`",
              Option::Type::kTexts),
        Value("--exclude", "GLOB", "Leave these out", Option::Type::kTexts),
        Value("--to", "PATH", "A .duckdb file, or a folder. It is replaced whole"),
        Value("--format", "parquet|csv", "The format of a folder's files (default: parquet)"),
        Flag("--escape-formulas", "In CSV, put ' before text that a spreadsheet would run")},
       Export},
  };
}

}  // namespace lakana::cli
