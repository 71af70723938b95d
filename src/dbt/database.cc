#include "dbt/database.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "dbt/sql_text.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"

namespace lakana::dbt {
namespace {

std::vector<fs::path> WithDataFolders(const Manifest& manifest, std::vector<fs::path> folders,
                                      const fs::path& scratch) {
  folders.insert(folders.end(), {scratch, manifest.folder()});
  for (const Node& node : manifest.nodes()) {
    const std::optional<FileRead> read = ParseFileRead(node.relation);
    if (!read || read->path.find("://") != kNoPosition) continue;
    const fs::path fixed =
        manifest.folder() / read->path.substr(0, read->path.find_first_of("*?["));
    std::error_code missing;
    const fs::path folder = fs::canonical(fixed.parent_path(), missing);
    if (!missing && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  }
  return folders;
}

}  // namespace

ImportEngine::ImportEngine(const Manifest& manifest, std::vector<fs::path> folders,
                           const Cancellation& cancel)
    : scratch_(fs::temp_directory_path(), "lakana-"),
      engine_(engine::EngineOptions{WithDataFolders(manifest, std::move(folders), scratch_.path()),
                                    scratch_.path() / "spill"}),
      cancel_(cancel) {}

std::optional<Columns> ImportEngine::Describe(const std::string& sql) {
  // A manifest may hold any text, of which only one statement may reach the engine.
  if (const engine::TokenizedSql query = TokensOf(sql); std::ranges::any_of(
          query.tokens, [&](const engine::Token& token) { return query.text[token.begin] == ';'; }))
    return std::nullopt;
  try {
    return engine_.Describe(sql, cancel_);
  } catch (const Error&) {
    cancel_.Check();
    return std::nullopt;
  }
}

fs::path ImportEngine::NewFolder() {
  fs::path folder = scratch_.path() / std::to_string(++folders_);
  fs::create_directory(folder);
  return folder;
}

Database::Database(const Manifest& manifest, const fs::path& file, const Cancellation& cancel)
    : ImportEngine(manifest, {file.parent_path()}, cancel) {
  if (!fs::is_regular_file(file)) {
    throw Error(ErrorKind::kNotFound, fmt::format("there is no file {}", file.native()),
                "name the database that `dbt build` wrote");
  }
  try {
    // Its views know it by the name that it had under dbt.
    Execute(fmt::format("ATTACH {} AS {} (READ_ONLY, TYPE duckdb)",
                        engine::QuoteText(file.native()), engine::QuoteName(manifest.Database())));
  } catch (const Error& error) {
    cancel.Check();
    throw Error(
        ErrorKind::kInvalid,
        fmt::format("{} can't be opened as a DuckDB database: {}", file.native(), error.message),
        "name the database that `dbt build` wrote, and close any program that writes to it");
  }
}

bool Database::RepeatsKey(const Node& node, const std::vector<std::string>& columns) {
  std::vector<std::string> names = columns;
  for (std::string& name : names) name = engine::QuoteName(name);
  const std::string query = fmt::format("SELECT 1 FROM {} GROUP BY {} HAVING count(*) > 1 LIMIT 1",
                                        node.relation, Join(names, ", "));
  return Describe(query) && !Execute(query).empty();
}

fs::path Database::Export(const std::string& query) {
  std::optional<Columns> columns = Describe(query);
  if (!columns) throw Error(ErrorKind::kNotFound, "dbt's database lacks it, or one of its columns");
  for (engine::Column& column : *columns) {
    if (column.type.name == "NULL") column.type.name = "INTEGER";
  }
  const std::vector<iceberg::Field> fields = engine::ToTableFields(*columns, {});
  std::vector<std::string> values;
  for (size_t i = 0; i < fields.size(); ++i) {
    const auto& [name, type] = (*columns)[i];
    const std::string quoted = engine::QuoteName(name);
    values.push_back(engine::ExactCast(quoted, type, fields[i].type, name) + " AS " + quoted);
  }
  fs::path file = NewFolder() / "rows.parquet";
  Execute(fmt::format("COPY ({}) TO {} (FORMAT parquet)",
                      Wrapped("SELECT " + Join(values, ", ") + " FROM", query),
                      engine::QuoteText(file.native())));
  return file;
}

}  // namespace lakana::dbt
