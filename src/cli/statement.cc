#include "cli/statement.h"

#include <set>

#include "base/text.h"
#include "cli/views/result_view.h"
#include "engine/sql/allow_list.h"
#include "engine/sql/tokens.h"
#include "project/files/tree.h"
#include "project/layout.h"
#include "project/read/config.h"

namespace lakana::cli {
namespace {

// Returns the lower-case words that stand before a parenthesis. With `after`, only those that also
// follow one of these keywords. Text that can't be read has none, and fails where it is used.
std::set<std::string> CalledNames(std::string_view text,
                                  std::initializer_list<const char*> after = {}) {
  std::set<std::string> names;
  project::Findings().Check([&] {
    const engine::TokenizedSql sql = engine::Tokenize(DecodeSource(text, ""));
    for (size_t i = 0; i < sql.tokens.size(); ++i) {
      const auto precedes = [&](const char* word) { return sql.Is(i - 1, word); };
      if (sql.Is(i + 1, "(") && (after.size() == 0 || std::ranges::any_of(after, precedes)))
        names.insert(AsciiLower(sql.Name(i)));
    }
  });
  return names;
}

// Returns all the macro files if the statement calls a macro, and otherwise none.
Json MacroFilesFor(const fs::path& root, const std::string& statement, const Cancellation& cancel) {
  Json files = Json::object();
  const std::set<std::string> called = CalledNames(statement);
  if (called.empty() || !fs::is_directory(root / "macros")) return files;
  bool is_needed = false;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root / "macros")) {
    cancel.Check();
    const std::string path = entry.path().lexically_relative(root);
    if (!entry.is_regular_file() || !project::IsDefinitionFile(path)) continue;
    const std::string bytes = ReadFile(entry.path());
    for (const std::string& name : CalledNames(bytes, {"MACRO", "FUNCTION", "EXISTS"}))
      is_needed = is_needed || called.contains(name);
    project::Findings().Check([&] { files[path] = DecodeSource(bytes, path); });
  }
  return is_needed ? files : Json::object();
}

}  // namespace

bool NamesSqlFile(const std::string& argument) {
  std::error_code ignored;
  return AsciiLower(argument).ends_with(".sql") &&
         (argument.find_first_of(" \t\n") == kNoPosition || fs::is_regular_file(argument, ignored));
}

Statement ReadSqlFile(const std::string& path) {
  if (!fs::exists(path)) throw Error(ErrorKind::kNotFound, "there is no file " + path);
  project::CheckTextSize(path, fs::file_size(path));
  return {DecodeSource(ReadFile(path), path), path};
}

// A server is sent the project's files only if the statement needs them.
void SetStatement(Session& session, const Statement& statement) {
  engine::CheckLength(statement.text);
  session.SetText("query", statement.text);
  const std::optional<fs::path> root = Session::FindProjectRoot();
  if (!root) return;
  const std::string config = ReadFile(*root / project::kConfigFile);
  Json files = MacroFilesFor(*root, statement.text, session.interrupt());
  if (!files.empty() || statement.text.find('$') != kNoPosition)
    files[project::kConfigFile] = DecodeSource(config, project::kConfigFile);
  session.Set("project_files", std::move(files));
  project::Findings ignored;
  session.Set("search_path",
              project::ReadConfig(config, "", session.settings(), ignored).search_path);
}

int ShowStatement(Session& session, const Statement& statement) {
  WithScope(session, statement, [&] {
    if (!session.Has("format") && !session.Has("out") && !session.WantsJson())
      return ShowPreview(session.Call(api::kQueriesPreview));
    const auto result = session.Call(api::kQueriesExport, {.format = CheckedResultFormat(session)});
    if (!session.WantsJson()) SayNotes(result.notes);
    DeliverResult(session, result.raw, result.rows);
  });
  return 0;
}

}  // namespace lakana::cli
