// Writes sources' files from a database's catalog.
#include <algorithm>
#include <cctype>
#include <map>

#include <fmt/format.h>

#include "api/messages/sources.h"
#include "base/files.h"
#include "base/text.h"
#include "catalog/names.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/session.h"

namespace lakana::cli {
namespace {

bool IsWordByte(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

// JSON's strings are YAML's too.
std::string YamlProse(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string YamlScalar(const std::string& text) {
  const auto is_plain = [](char c) { return IsWordByte(c) || c == '.' || c == '/'; };
  const bool needs_no_quotes =
      !text.empty() && std::ranges::all_of(text, is_plain) && AsciiLower(text) != "null";
  return needs_no_quotes ? text : YamlProse(text);
}

// Whether every change sets the column isn't in the catalog, so a cursor is only suggested.
std::string SuggestCursor(const api::SourceTable& table) {
  for (const api::SourceColumn& column : table.columns) {
    const std::string name = AsciiLower(column.name);
    const auto has = [&](const char* word) { return name.find(word) != kNoPosition; };
    if (!column.type.starts_with("timestamp") || !(has("update") || has("modif"))) continue;
    return fmt::format(
        "# If every change sets {0}, read only the changes: make it `incremental`, and add\n"
        "# incremental_key: {0}\n",
        YamlScalar(column.name));
  }
  return "";
}

std::string SourceFileText(const std::string& origin, const api::SourceTable& table) {
  std::string text = fmt::format("{}\ntable: {}\n", origin, YamlScalar(table.table));
  if (!table.description.empty())
    text += fmt::format("description: {}\n", YamlProse(table.description));
  if (!table.primary_key.empty()) {
    std::vector<std::string> key = table.primary_key;
    for (std::string& name : key) name = YamlScalar(name);
    text += fmt::format("materialize: merge\nunique_key: [{}]\non_missing: delete\n{}",
                        Join(key, ", "), SuggestCursor(table));
  }
  text += "other_columns: skip\ncolumns:\n";
  for (const api::SourceColumn& column : table.columns) {
    text += fmt::format(
        "  {}: {{type: {}{}}}", YamlScalar(column.name), YamlScalar(column.type),
        column.description.empty() ? "" : ", description: " + YamlProse(column.description));
    if (column.type == "string" && (column.database_type.starts_with("numeric") ||
                                    column.database_type.starts_with("decimal")))
      text += "  # A number. Give it a decimal type that fits.";
    text += '\n';
  }
  return text;
}

std::string FileStemOf(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return c < 0x80 && !IsWordByte(c); }, '_');
  return name.starts_with('_') ? "t" + name : name;
}

int AddSources(Session& session) {
  std::string connection = session.Text("connection");
  if (connection.find("://") != kNoPosition) {
    throw Error(ErrorKind::kUsage, "CONNECTION is the name of a secret, not a URL",
                "store the URL with `lakana secret create shop_db < url.txt`, and pass `shop_db`");
  }
  const fs::path root = session.ProjectRoot();
  const std::string space = session.Has("namespace") ? session.Text("namespace") : "raw";
  catalog::CheckNamespaceName(space);
  const bool is_file =
      connection.find_first_of("./") != kNoPosition && fs::is_regular_file(connection);
  if (is_file && fs::path(connection).is_relative())
    connection = fs::absolute(connection).lexically_normal().lexically_relative(root);
  session.ReadSourcesFromProject();
  const auto catalog =
      session.Call(api::kSourcesCatalog, {.connection = connection, .is_file = is_file});
  for (const std::string& warning : catalog.warnings) Say("warning: " + EscapeControls(warning));
  if (catalog.tables.empty()) {
    throw Error(
        ErrorKind::kNotFound,
        session.Has("tables") ? "no table matches `--tables`" : "the database shows no table",
        "check the names, whose case matters, and that the database's user may read them");
  }
  std::map<std::string, int> uses;
  for (const api::SourceTable& table : catalog.tables) ++uses[FoldName(FileStemOf(table.name))];
  const std::string origin = (is_file ? "path: " : "connection: ") + YamlScalar(connection);
  const fs::path folder = fs::path("sources") / ReplaceAll(space, ".", "/");
  fs::create_directories(root / folder);
  std::vector<std::string> written;
  std::vector<std::string> kept;
  std::map<std::string, int> stems;
  for (const api::SourceTable& table : catalog.tables) {
    const bool is_ambiguous = !table.schema.empty() && uses[FoldName(FileStemOf(table.name))] > 1;
    std::string stem = FileStemOf(is_ambiguous ? table.schema + "_" + table.name : table.name);
    // Assets' names ignore case.
    if (const int repeats = ++stems[FoldName(stem)]; repeats > 1)
      stem += fmt::format("_{}", repeats);
    const fs::path path = folder / (stem + ".yaml");
    if (fs::exists(fs::symlink_status(root / path)) ||
        fs::exists(root / folder / (stem + ".yml"))) {
      kept.push_back(path);
      Say(fmt::format("warning: skipped `{}`, since {} exists", EscapeControls(table.table),
                      path.native()));
    } else {
      WriteFile(root / path, SourceFileText(origin, table));
      written.push_back(path);
    }
  }
  return session.Finish({{"written", written}, {"kept", kept}}, [&] {
    for (const std::string& path : written) Print(fmt::format("Wrote {}\n", path));
  });
}

}  // namespace

std::vector<Command> SourceCommands() {
  return {
      {"source", "Declare sources", "lakana source add shop_db"},
      {"source add",
       "Write a source's file for each table of a database, with its key and its types",
       "lakana source add shop_db --tables 'public.order*'",
       {Required("CONNECTION", "The secret that holds the database's URL, or a SQLite file"),
        Value("--tables", "GLOB", "Only the tables that match, by `TABLE` or `SCHEMA.TABLE`",
              Option::Type::kTexts),
        Value("--namespace", "NAME", "The namespace of the new tables. The default is `raw`")},
       AddSources},
  };
}

}  // namespace lakana::cli
