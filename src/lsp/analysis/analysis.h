// What the compiler, the binder and lineage know of a project's tables and files. It finds each
// thing when it is first asked for, and is valid until the project changes.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/types/find_column.h"
#include "lineage/query_flow.h"
#include "lsp/analysis/outline.h"
#include "lsp/state/open_project.h"
#include "project/read/table_search.h"

namespace lakana::lsp {

struct SourceFile {
  std::string path;
  EditorText text;
  std::optional<Span> keys;  // Its front-matter's YAML, or all of a seed's or a source's YAML file.
  Outline outline;           // Empty unless it holds SQL.
  std::string table;         // The table that it builds, describes or checks, if any.

  bool IsCheck() const { return path.starts_with("checks/"); }
  bool IsSqlAsset() const { return path.starts_with("assets/") && !outline.sql.tokens.empty(); }
};

struct TableColumn {
  std::string table;
  std::string column;

  auto operator<=>(const TableColumn& other) const = default;
};

// The columns of tables that a column's values come from.
struct Sources {
  std::vector<TableColumn> columns;
  bool is_copy = false;  // Whether it passes them on unchanged.
};

using Columns = std::vector<engine::Column>;
using engine::FindColumn;

class Analysis {
 public:
  // REQUIRES: the project is up to date, and has no failure.
  Analysis(OpenProject& project, Encoding encoding);

  const project::Manifest& manifest() const { return project_.candidate().compilation.manifest; }
  const SourceFile& File(const std::string& path);
  // Returns the files of the SQL assets, the checks and the macros.
  std::vector<const SourceFile*> SqlFiles();

  std::vector<std::string> TableNames() const;
  // Returns the table's name as it is spelled, if there is such a table.
  std::optional<std::string> FindTable(const std::string& name) const;
  std::optional<std::string> TableOf(const SourceFile& file, const Relation& relation) const;
  // Returns the path of the file that builds or declares the table, or "".
  std::string PathOf(const std::string& table) const;
  const catalog::Object* Existing(const std::string& table) const;
  const catalog::Descriptions& DescriptionsOf(const std::string& table);
  // Returns the column's own description, or else that of the columns that it copies.
  std::string InheritedDescription(const Sources& sources);

  // Each returns no columns where they are unknown. A broken asset has those that it last had.
  const Columns& ColumnsOf(const std::string& table);
  const Columns& ColumnsOf(const SourceFile& file, const Relation& relation);
  const Columns& ColumnsOf(const SourceFile& file, const Block& block);
  const Columns& ColumnsOf(const SourceFile& file, const Cte& cte);

  // A table's column comes from those of its inputs, and a relation's from those of tables.
  Sources SourcesOf(const TableColumn& column);
  Sources SourcesOf(const SourceFile& file, const Relation& relation, const std::string& column);
  Sources SourcesOf(const SourceFile& file, const Block& block, const std::string& column);

 private:
  // A query of our own that is made from a part of a file.
  struct Probe {
    std::optional<engine::ParsedQuery> query;  // Set if it binds.
    Columns columns;
    bool is_traced = false;
    std::optional<lineage::QueryFlow> flow;
  };

  // `select` is made from `tokens`. It gets the CTEs that those read.
  Probe& Bind(const SourceFile& file, TokenRange tokens, const std::string& select);
  Probe& Bind(const SourceFile& file, const Relation& relation);
  Sources Trace(Probe& probe, const std::string& column);
  void ResolveTables(const SourceFile& file, engine::ParsedQuery& query) const;

  OpenProject& project_;
  const query::Context& context_;
  project::InferredSchemas& schemas_;
  const Encoding encoding_;
  const engine::Definitions definitions_;
  const project::TableSearch search_;
  std::map<std::string, SourceFile> files_;
  std::map<std::string, Columns> columns_;
  std::map<std::string, catalog::Descriptions> descriptions_;
  std::map<std::pair<const SourceFile*, std::string>, Probe> probes_;
};

}  // namespace lakana::lsp
