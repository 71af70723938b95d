#include <algorithm>

#include <fmt/format.h>

#include "api/messages/queries.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/session.h"
#include "storage/export_target.h"

namespace lakana::cli {
namespace {

// DuckDB names a database after its file, up to the first dot.
void WarnOfAmbiguousName(const std::string& target, api::ExportReport& result) {
  const std::string file = fs::path(target).filename();
  const std::string database = AsciiLower(file.substr(0, file.find('.')));
  // DuckDB appends `_db` to these reserved names.
  if (database == "main" || database == "temp" || database == "system") return;
  for (const api::TableExport& table : result.tables) {
    const std::string& name = table.name;
    if (AsciiLower(name.substr(0, name.rfind('.'))) != database) continue;
    result.warnings.push_back(
        fmt::format("{} is named like the namespace `{}`, so DuckDB will find `{}` ambiguous; give "
                    "the file another name",
                    file, database, name));
    return;
  }
}

int Export(Session& session) {
  if (!session.Has("select") || !session.Has("to")) {
    throw Error(ErrorKind::kUsage, "an export needs `--select` and `--to`",
                "as in `lakana export --select 'gold.*' --to shop.duckdb`");
  }
  const std::string target = session.Text("to");
  const std::string format = storage::ExportFormatOf(target, session.Text("format"));
  storage::CheckExportTarget(target, format, session.settings(), session.interrupt());
  auto report = session.Call(api::kExportsCreate, {.format = format});
  session.interrupt().Check();
  storage::ReplaceExportTarget(report.raw.download, target, format, session.settings(),
                               session.interrupt());
  if (format == "duckdb") WarnOfAmbiguousName(target, report);
  report.raw.body.update({{"path", target}, {"warnings", report.warnings}});
  return session.Finish(report, [&] {
    for (const std::string& warning : report.warnings) Say("warning: " + warning);
    TextTable table({"table", "rows"}, {1});
    for (const auto& each : report.tables) table.Add({each.name, WithThousands(each.rows)});
    Print(table.Render());
    Say(fmt::format("Exported {} to {}", Count(std::ssize(report.tables), "table"), target));
  });
}

}  // namespace

std::vector<Command> ExportCommands() {
  return {
      {"export",
       "Write tables and views, as of one moment, to a DuckDB file, a workbook or a folder",
       "lakana export --select 'gold.*' --to shop.duckdb",
       {Value("--select", "GLOB", "The tables and views, by name or as `tag:NAME`",
              Option::Type::kTexts),
        Value("--exclude", "GLOB", "Leave these out", Option::Type::kTexts),
        Value("--to", "PATH",
              "A .duckdb or .xlsx file, or a folder, here or in s3://. It is replaced whole"),
        Value("--format", "parquet|csv|xlsx", "The format of a folder's files (default: parquet)"),
        Flag("--escape-formulas", "In CSV, put ' before text that a spreadsheet would run")},
       Export},
  };
}

}  // namespace lakana::cli
