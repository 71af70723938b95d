#include <fmt/format.h>

#include "api/messages/queries.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/shell/shell.h"
#include "cli/statement.h"
#include "cli/views/progress_line.h"
#include "engine/sql/allow_list.h"
#include "ingest/data_file.h"

namespace lakana::cli {
namespace {

void ShowWrite(const api::QueryWrite& result) {
  for (const std::string& warning : result.warnings) Say("warning: " + warning);
  const std::string& table = result.written.table;
  if (result.kind == "view") {
    Print(fmt::format("{} the view {}\n", result.created ? "Created" : "Changed", table));
    return;
  }
  const std::string rows = Count(result.written.rows.value_or(0), "row");
  if (result.created) {
    Print(fmt::format("Created {} with {}\n", table, rows));
  } else {
    Print(result.mode == "append" ? fmt::format("Appended {} to {}\n", rows, table)
                                  : fmt::format("Replaced {} with {}\n", table, rows));
  }
}

int Sql(Session& session) {
  const bool exports = session.Has("format") || session.Has("out");
  if (session.Has("into") ? exports : session.Has("mode")) {
    throw Error(
        ErrorKind::kUsage,
        "`--mode` requires `--into`, and `--format` and `--out` can't be used with `--into`");
  }
  if (!session.Has("query") && IsTerminal(STDIN_FILENO) && !exports && !session.Has("into"))
    return RunShell(session);
  Statement statement{session.Text("query")};
  if (!session.Has("query") || statement.text == "-") {
    statement.text = session.ReadInput(engine::kMaxSqlBytes);
    if (statement.text.empty() && !session.Has("query")) {
      throw Error(ErrorKind::kUsage, "QUERY is required, since there is no terminal for a shell",
                  "see `lakana sql --help`");
    }
  } else if (NamesSqlFile(statement.text)) {
    statement = ReadSqlFile(statement.text);
  }
  if (!session.Has("into")) return ShowStatement(session, statement);
  const auto result =
      WithScope(session, statement, [&] { return session.Call(api::kQueriesWrite); });
  return session.Finish(result, [&] { ShowWrite(result); });
}

int Load(Session& session) {
  const std::string file = session.Text("file");
  if (file != "-" && !fs::exists(file))
    throw Error(ErrorKind::kNotFound, fmt::format("there is no file {}", file));
  Json choices = Json::object();
  for (const ingest::ChoiceSpec& choice : ingest::AllChoices()) {
    const std::string key(choice.key);
    if (!session.Has(key.c_str())) continue;
    const Json& given = session.arguments()[key];
    choices[key] = choice.repeats ? given : Json::array({given});
  }
  const auto result = [&] {
    const ProgressLine progress;
    return session.Call(api::kTablesLoad, {.choices = choices}, file == "-" ? "/dev/stdin" : file);
  }();
  return session.Finish(result, [&] {
    for (const std::string& note : result.notes) Say("note: " + note);
    ShowWrite(result.write);
    TextTable table({"column", "type"});
    for (const auto& [name, type] : result.write.written.columns) table.Add({name, type});
    Print(table.Render());
  });
}

std::vector<Option> LoadOptions() {
  std::vector<Option> options = {
      Required("FILE",
               "CSV, TSV, JSON, Parquet or .xlsx, which may be compressed; `-` is standard input"),
      Required("TABLE", "As `namespace.name`"),
      Value("--mode", "create|replace|append",
            "What to do with an existing table (default: create, which refuses it)"),
      Value("--columns", "NAME:TYPE,...", "Types for some or all columns")};
  for (const ingest::ChoiceSpec& choice : ingest::AllChoices()) {
    options.push_back(Value("--" + ReplaceAll(choice.key, "_", "-"), std::string(choice.value_name),
                            std::string(choice.meaning),
                            choice.repeats ? Option::Type::kTexts : Option::Type::kText));
  }
  return options;
}

}  // namespace

std::vector<Command> DataCommands() {
  return {
      {"sql",
       "Run a query, and show, save or store its result; or open a shell",
       "lakana sql \"FROM gold.station_ranking\" --format csv",
       {Optional("QUERY",
                 "One query, a .sql file, or `-` for standard input (default: open a shell)"),
        Value("--format", "csv|json|parquet|xlsx", "Give every row, in this format"),
        Value("--out", "FILE", "Write the rows to this file"),
        Flag("--escape-formulas", "In CSV, put ' before text that a spreadsheet would run"),
        Value("--into", "TABLE", "Store the result as this table or view"),
        Value("--mode", "create|replace|append|view", "How to store it (default: create)")},
       Sql},
      {"load", "Read a data file into a table", "lakana load orders.csv raw.orders --mode append",
       LoadOptions(), Load},
  };
}

}  // namespace lakana::cli
