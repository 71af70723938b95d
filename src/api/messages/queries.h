// The requests and replies of queries, loads and exports.
#pragma once

#include "api/signature.h"

namespace lakana::api {

struct Column {
  std::string name;
  std::string type;
};

// What the caller's policies hide of a table that a query read.
struct Restriction {
  std::string table;
  bool filtered = false;
  std::vector<std::string> masked;
};

struct QueryPreview {
  std::vector<Column> columns;
  std::vector<std::vector<std::optional<std::string>>> rows;
  bool truncated = false;
  Omitted<std::vector<std::string>> notes;  // What the reader of a file skipped or assumed.
  Omitted<std::vector<Restriction>> restrictions;
};

// Describes the file that comes with it.
struct ExportedRows {
  std::vector<Column> columns;
  std::int64_t rows = 0;
  Omitted<std::vector<std::string>> notes;  // As in QueryPreview.
};

struct Written {
  std::string table;
  std::optional<std::int64_t> rows;  // Null for a view.
  std::vector<Column> columns;
};

struct QueryWrite {
  Flat<Written> written;
  std::string kind;
  bool created = false;
  std::string mode;
  std::vector<std::string> warnings;
};

struct FileLoad {
  Flat<QueryWrite> write;
  std::vector<std::string> notes;
};

// The project that a query is typed in.
struct QueryScope {
  Json project_files;  // The texts of `lakana.yaml` and of files under `macros/`, by path.
  std::vector<std::string> search_path;
  OptionalText asset;  // Short names are first looked for in this asset's namespace.
};

struct PreviewRequest {
  std::string query;
  std::optional<std::int64_t> limit;
  Flat<QueryScope> scope;
};

struct ExportQueryRequest {
  std::string query;
  std::string format;
  bool escape_formulas = false;
  Flat<QueryScope> scope;
};

struct WriteRequest {
  std::string query;
  std::string into;
  std::optional<std::string> mode = "create";
  Flat<QueryScope> scope;
};

struct LoadRequest {
  std::string table;
  std::string file;
  std::optional<std::string> mode = "create";
  std::optional<std::string> columns;
  Json choices;  // A list of values for each ingest::ChoiceSpec::key.
};

inline constexpr Signature<PreviewRequest, QueryPreview> kQueriesPreview{"queries.preview"};
inline constexpr Signature<ExportQueryRequest, ExportedRows> kQueriesExport{"queries.export"};
inline constexpr Signature<WriteRequest, QueryWrite> kQueriesWrite{"queries.write"};
inline constexpr Signature<LoadRequest, FileLoad> kTablesLoad{"tables.load"};

struct TableExport {
  std::string name;
  std::int64_t rows = 0;
  OptionalText file;  // Set only by an export to a folder.
};

struct ExportReport {
  std::string format;
  std::vector<TableExport> tables;
  std::vector<std::string> warnings;
};

struct ExportRequest {
  RequiredTexts select;
  std::vector<std::string> exclude;
  std::string format;
  bool escape_formulas = false;
};

inline constexpr Signature<ExportRequest, ExportReport> kExportsCreate{"exports.create"};

}  // namespace lakana::api
