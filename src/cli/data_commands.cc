#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/session.h"
#include "ingest/data_file.h"

namespace lakana::cli {
namespace {

void ShowWrite(const Json& result) {
  for (const Json& warning : result["warnings"]) Say("warning: " + Cell(warning));
  const std::string table = Cell(result["table"]);
  if (result["kind"] == "view") {
    Print(
        fmt::format("{} the view {}\n", result["created"] == true ? "Created" : "Changed", table));
    return;
  }
  const std::string rows = Count(result["rows"], "row");
  if (result["created"] == true) {
    Print(fmt::format("Created {} with {}\n", table, rows));
  } else {
    Print(result["mode"] == "append" ? fmt::format("Appended {} to {}\n", rows, table)
                                     : fmt::format("Replaced {} with {}\n", table, rows));
  }
}

void ShowPreview(const Json& result) {
  constexpr size_t kWidestCell = 200;
  std::vector<std::string> header;
  std::set<size_t> numeric;
  for (const Json& column : result["columns"]) {
    const std::string type = column["type"];
    if (type == "int" || type == "long" || type == "float" || type == "double" ||
        type.starts_with("decimal")) {
      numeric.insert(header.size());
    }
    header.push_back(column["name"]);
  }
  TextTable table(header, numeric);
  bool cut = false;
  for (const Json& row : result["rows"]) {
    std::vector<std::string> cells;
    for (const Json& value : row) {
      const std::string text = value.is_null() ? "NULL" : Cell(value);
      const bool wide = Prefix(text, kWidestCell).size() < text.size();
      cells.push_back(wide ? std::string(Prefix(text, kWidestCell)) + "…" : text);
      cut = cut || wide;
    }
    table.Add(std::move(cells));
  }
  Print(table.Render());
  const std::string rows = Count(std::ssize(result["rows"]), "row");
  if (result["truncated"] == true) {
    Say(fmt::format("(only the first {} are shown; `--format csv` gives them all)", rows));
  } else {
    Say(fmt::format("({}{})", rows,
                    cut ? "; long values are cut, and `--format csv` gives them whole" : ""));
  }
}

std::string FormatOf(const Session& session) {
  if (session.Has("format")) return session.Text("format");
  if (!session.Has("out")) return "json";
  const std::string ending = AsciiLower(fs::path(session.Text("out")).extension().string());
  if (ending == ".csv" || ending == ".json" || ending == ".parquet") return ending.substr(1);
  throw Error(ErrorKind::kUsage, "the name after `--out` doesn't tell the format",
              "add `--format csv|json|parquet`");
}

// A regular file is replaced whole, or not at all.
void Deliver(const fs::path& result, const fs::path& target) {
  // `/dev/stdout` may stand for a file that the shell has open.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat ours{};
    struct stat theirs{};
    if (::fstat(stream, &ours) != 0 || ::stat(target.c_str(), &theirs) != 0) continue;
    if (ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino) continue;
    CopyAll(OpenFile(result, O_RDONLY).get(), stream, target.native());
    return;
  }
  if (fs::exists(target) && !fs::is_regular_file(target)) {
    CopyAll(OpenFile(result, O_RDONLY).get(), OpenFile(target, O_WRONLY).get(), target.native());
    return;
  }
  if (fs::exists(target)) fs::permissions(result, fs::status(target).permissions());
  MoveFile(result, fs::weakly_canonical(fs::absolute(target)));
}

int Export(Session& session, Json parameters) {
  const std::string format = FormatOf(session);
  const bool to_file = session.Has("out");
  if (!to_file && format != "json" && session.WantsJson()) {
    throw Error(ErrorKind::kUsage,
                fmt::format("`--output json` and `--format {}` both want standard output", format),
                "add `--out FILE`");
  }
  if (!to_file && format == "parquet" && IsTerminal(STDOUT_FILENO)) {
    throw Error(ErrorKind::kUsage, "Parquet isn't text",
                "add `--out FILE`, or redirect the output");
  }
  if (const fs::path folder = fs::path(session.Text("out")).parent_path();
      !folder.empty() && !fs::is_directory(folder)) {
    throw Error(ErrorKind::kNotFound, "there is no folder " + folder.string(),
                "make it, or give `--out` another path");
  }
  parameters["format"] = format;
  api::Response response = session.Call("queries.export", parameters);
  if (to_file) {
    Deliver(response.download, session.Text("out"));
    response.body["path"] = session.Text("out");
    return session.Finish(response.body, [&] {
      Say(fmt::format("Wrote {} to {}", Count(response.body["rows"], "row"), session.Text("out")));
    });
  }
  if (IsTerminal(STDOUT_FILENO)) {
    Print(ReadFile(response.download));
  } else {
    CopyAll(OpenFile(response.download, O_RDONLY).get(), STDOUT_FILENO, "standard output");
  }
  return 0;
}

int Sql(Session& session) {
  const bool exports = session.Has("format") || session.Has("out");
  if (session.Has("into") ? exports : session.Has("mode")) {
    throw Error(ErrorKind::kUsage,
                "`--mode` goes with `--into`, and `--format` and `--out` without it");
  }
  const std::string query = session.Text("query");
  const Json parameters = {{"query", query == "-" ? session.ReadInput() : query}};
  if (session.Has("into")) {
    const Json result = session.Call("queries.write", parameters).body;
    return session.Finish(result, [&] { ShowWrite(result); });
  }
  if (exports || session.WantsJson()) return Export(session, parameters);
  ShowPreview(session.Call("queries.preview", parameters).body);
  return 0;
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
  const Json result =
      session.Call("tables.load", {{"choices", choices}}, file == "-" ? "/dev/stdin" : file).body;
  return session.Finish(result, [&] {
    for (const Json& note : result["notes"]) Say("note: " + Cell(note));
    ShowWrite(result);
    TextTable table({"column", "type"});
    for (const Json& column : result["columns"])
      table.Add({Cell(column["name"]), Cell(column["type"])});
    Print(table.Render());
  });
}

std::vector<Option> LoadOptions() {
  std::vector<Option> options = {
      Required("FILE",
               "CSV, TSV, Parquet, JSON or JSON Lines, gzipped or not; `-` is standard input"),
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
       "Run a query, and show, save or store its result",
       "lakana sql \"FROM gold.station_ranking\" --format csv",
       {Required("QUERY", "One SELECT; `-` reads standard input"),
        Value("--format", "csv|json|parquet", "Give every row, in this format"),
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
