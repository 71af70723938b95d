// The request and the reply of a look at another database's catalog.
#pragma once

#include "api/signature.h"

namespace lakana::api {

struct SourceColumn {
  std::string name;
  std::string type;  // The table's type that holds its values.
  std::string database_type;
  std::string description;
};

struct SourceTable {
  std::string table;  // The value for a source's key `table`.
  std::string schema;
  std::string name;
  std::string description;
  std::vector<std::string> primary_key;
  std::vector<SourceColumn> columns;
};

struct SourceCatalog {
  std::vector<SourceTable> tables;
  std::vector<std::string> warnings;
};

struct SourceCatalogRequest {
  std::string connection;  // The name of a secret, or the path of a SQLite file.
  bool is_file = false;
  std::vector<std::string> tables;  // Patterns. Without any, all tables are described.
};

inline constexpr Signature<SourceCatalogRequest, SourceCatalog> kSourcesCatalog{"sources.catalog"};

}  // namespace lakana::api
