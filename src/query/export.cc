#include "query/export.h"

#include <climits>
#include <functional>

#include <fmt/format.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/names.h"
#include "engine/macros/macro_registry.h"
#include "engine/sql/quote.h"
#include "engine/types/export_casts.h"
#include "query/context.h"
#include "query/workbook/workbook_writer.h"

namespace lakana::query {
namespace {

using engine::QuoteName;
using engine::QuoteText;

void ForEachTable(const Context& context, std::vector<ExportedTable>& tables,
                  const std::function<void(ExportedTable&, const BoundQuery&)>& write) {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const ExportedTable& table : tables) names.push_back(table.name);
  const std::vector<BoundQuery> queries = BindTables(context, names);
  for (size_t i = 0; i < tables.size(); ++i) {
    try {
      write(tables[i], queries[i]);
    } catch (Error& error) {
      error.offset.reset();
      if (error.kind != ErrorKind::kCancelled)
        error.message = fmt::format("can't export `{}`: {}", names[i], error.message);
      throw;
    }
  }
}

std::string Comments(const ExportedTable& table, const BoundQuery& query, const std::string& name) {
  std::string sql;
  if (!table.descriptions.description.empty()) {
    sql +=
        fmt::format("COMMENT ON TABLE {} IS {};", name, QuoteText(table.descriptions.description));
  }
  for (const engine::Column& column : query.columns) {
    const auto text = table.descriptions.columns.find(FoldColumn(column.name));
    if (text == table.descriptions.columns.end() || text->second.empty()) continue;
    sql += fmt::format("COMMENT ON COLUMN {}.{} IS {};", name, QuoteName(column.name),
                       QuoteText(text->second));
  }
  return sql;
}

engine::SplicedSql DatabaseRows(const BoundQuery& query) {
  std::vector<std::string> items;
  for (const auto& [name, type] : query.columns) {
    items.push_back(fmt::format("{} AS {}",
                                engine::ForDatabase(engine::PositionalName(items.size()), type),
                                QuoteName(name)));
  }
  return engine::SelectFrom(query.sql, items.size(), Join(items, ", "));
}

void WriteDatabase(const Context& context, std::vector<ExportedTable>& tables,
                   const fs::path& path) {
  for (const ExportedTable& table : tables) {
    const std::string schema = AsciiLower(catalog::ParentName(table.name));
    if (schema != "information_schema" && schema != "pg_catalog") continue;
    throw Error(ErrorKind::kInvalid,
                fmt::format("can't export `{}`: DuckDB keeps the schema `{}` for itself",
                            table.name, schema),
                "leave it out with `--exclude`, or export to a folder");
  }
  // Use a separate engine, since everybody's queries share the catalog of the usual one.
  const TempDir spill(context.scratch);
  engine::EngineOptions options = context.engine.options();
  options.spill_folder = spill.path() / "spill";
  options.folders.push_back(path.parent_path());
  engine::Engine own(options);
  own.WarmUp();
  // Each call attaches the database, since it may be run again in a new process. Every DuckDB since
  // 1.0 opens this format. The name has dots, so that no schema can be mistaken for it.
  const std::string database = QuoteName("lakana.export.");
  const std::string attach =
      fmt::format("ATTACH IF NOT EXISTS {} AS {} (STORAGE_VERSION 'v1.0.0');",
                  QuoteText(path.native()), database);
  ForEachTable(context, tables, [&](ExportedTable& table, const BoundQuery& query) {
    const std::string parent = catalog::ParentName(table.name);
    const std::string schema = database + "." + QuoteName(parent);
    const std::string name = schema + "." + QuoteName(table.name.substr(parent.size() + 1));
    own.Execute(fmt::format("{} CREATE SCHEMA IF NOT EXISTS {}", attach, schema), context.cancel);
    own.macros().AddAll(context.engine.macros());  // Binding a view registered its macros there.
    table.rows = DatabaseRows(query)
                     .Wrap(fmt::format("CREATE OR REPLACE TABLE {} AS ", name), "")
                     .Execute(own, context.cancel)
                     .at(0)
                     .at(0);
    own.Execute(attach + Comments(table, query, name), context.cancel);
  });
  own.Execute(fmt::format("{0} CHECKPOINT {1}; DETACH {1}", attach, database), context.cancel);
}

const char* EndingOf(ResultFormat format) {
  if (format == ResultFormat::kCsv) return ".csv";
  return format == ResultFormat::kWorkbook ? ".xlsx" : ".parquet";
}

}  // namespace

void ExportToDatabase(const Context& context, std::vector<ExportedTable>& tables,
                      const fs::path& path) {
  // DuckDB takes a `?` for the start of a URL's query, and names its log by what comes before.
  if (path.native().find('?') == std::string::npos) {
    WriteDatabase(context, tables, path);
    return;
  }
  const fs::path usual = fs::canonical(fs::temp_directory_path());
  const bool fits = usual.native().find_first_of("?\\") == std::string::npos;
  const TempDir folder(fits ? usual : fs::path("/tmp"), "lakana-");
  WriteDatabase(context, tables, folder.path() / "export");
  MoveFile(folder.path() / "export", path);
}

void ExportToWorkbook(const Context& context, std::vector<ExportedTable>& tables,
                      const fs::path& path) {
  WorkbookWriter workbook(context);
  ForEachTable(context, tables, [&](ExportedTable& table, const BoundQuery& query) {
    table.rows = workbook.AddSheet(table.name, query.sql);
  });
  workbook.Save(path);
}

void ExportToFolder(const Context& context, std::vector<ExportedTable>& tables,
                    ExportOptions options, const fs::path& path) {
  ForEachTable(context, tables, [&](ExportedTable& table, const BoundQuery& query) {
    const std::string escaped = ReplaceAll(ReplaceAll(table.name, "%", "%25"), "/", "%2F");
    table.file = ReplaceAll(escaped, ".", "/") + EndingOf(options.format);
    for (const fs::path& part : fs::path(table.file)) {
      if (part.native().size() <= NAME_MAX) continue;
      throw Error(ErrorKind::kInvalid,
                  fmt::format("a file's name can't have over {} bytes", NAME_MAX),
                  "export to a DuckDB file, or use `lakana sql --out FILE`");
    }
    // Write to a plain name first, since the engine gives some characters in a path a special
    // meaning.
    const fs::path plain = path / ".next";
    fs::create_directories((path / table.file).parent_path());
    options.sheet = table.name;
    table.rows = ExportRows(context, query, options, plain);
    MoveFile(plain, path / table.file);
  });
}

}  // namespace lakana::query
