#include "cli/views/result_view.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/output.h"
#include "storage/own_places.h"

namespace lakana::cli {
namespace {

std::string FormatOf(const Session& session) {
  if (session.Has("format")) return session.Text("format");
  if (!session.Has("out")) return "json";
  const std::string ending = AsciiLower(fs::path(session.Text("out")).extension().string());
  if (ending == ".csv" || ending == ".json" || ending == ".parquet" || ending == ".xlsx")
    return ending.substr(1);
  throw Error(ErrorKind::kUsage, "the name after `--out` doesn't tell the format",
              "add `--format csv|json|parquet|xlsx`");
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

}  // namespace

void SayNotes(const Omitted<std::vector<std::string>>& notes) {
  for (const std::string& note : notes.value_or(std::vector<std::string>())) Say("note: " + note);
}

void ShowPreview(const api::QueryPreview& result) {
  constexpr size_t kWidestCell = 200;
  SayNotes(result.notes);
  if (result.rows.size() == 1 && result.columns.size() == 1 &&
      result.columns[0].name == "query_plan")
    return Print(result.rows[0][0].value_or("") + "\n");
  std::vector<std::string> header;
  std::set<size_t> numeric;
  for (const auto& [name, type] : result.columns) {
    if (type == "int" || type == "long" || type == "float" || type == "double" ||
        type.starts_with("decimal")) {
      numeric.insert(header.size());
    }
    header.push_back(name);
  }
  TextTable table(header, numeric);
  bool cut = false;
  for (const auto& row : result.rows) {
    std::vector<std::string> cells;
    for (const auto& value : row) {
      const std::string text = value.value_or("NULL");
      const bool wide = Prefix(text, kWidestCell).size() < text.size();
      cells.push_back(wide ? std::string(Prefix(text, kWidestCell)) + "…" : text);
      cut = cut || wide;
    }
    table.Add(std::move(cells));
  }
  Print(table.Render());
  const std::string rows = Count(std::ssize(result.rows), "row");
  if (result.truncated) {
    Say(fmt::format("(only the first {} are shown; `--format csv` gives them all)", rows));
  } else {
    Say(fmt::format("({}{})", rows,
                    cut ? "; long values are cut, and `--format csv` gives them whole" : ""));
  }
}

std::string CheckedResultFormat(const Session& session) {
  std::string format = FormatOf(session);
  const bool to_file = session.Has("out");
  if (!to_file && format != "json" && session.WantsJson()) {
    throw Error(ErrorKind::kUsage,
                fmt::format("`--output json` and `--format {}` both want standard output", format),
                "add `--out FILE`");
  }
  if (!to_file && (format == "parquet" || format == "xlsx") && IsTerminal(STDOUT_FILENO)) {
    throw Error(ErrorKind::kUsage,
                format == "xlsx" ? "a workbook isn't text" : "Parquet isn't text",
                "add `--out FILE`, or redirect the output");
  }
  if (const fs::path folder = fs::path(session.Text("out")).parent_path();
      !folder.empty() && !fs::is_directory(folder)) {
    throw Error(ErrorKind::kNotFound, "there is no folder " + folder.string(),
                "make it, or give `--out` another path");
  }
  if (to_file) storage::RefuseOwnPlace(session.Text("out"));
  return format;
}

void DeliverResult(const Session& session, const api::Response& response, int64_t rows) {
  if (session.Has("out")) {
    const std::string path = session.Text("out");
    Deliver(response.download, path);
    Json result = response.body;
    result.emplace("path", path);
    session.Finish(result, [&] { Say(fmt::format("Wrote {} to {}", Count(rows, "row"), path)); });
  } else if (IsTerminal(STDOUT_FILENO)) {
    Print(ReadFile(response.download));
  } else {
    CopyAll(OpenFile(response.download, O_RDONLY).get(), STDOUT_FILENO, "standard output");
  }
}

}  // namespace lakana::cli
