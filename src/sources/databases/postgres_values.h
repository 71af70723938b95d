// PostgreSQL's types, and the binary form in which COPY sends their values.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sources/databases/remote_database.h"

namespace lakana::sources {

// Sets the column's `natural`, `order` and `code` from the OID and the modifier of its type.
void SetPostgresType(RemoteColumn& column, unsigned oid, int modifier, bool is_array);

// Returns the SQL that reads the column. A type with no decoder here is cast to text.
std::string PostgresValueSql(const RemoteColumn& column, const std::string& quoted_name);

// Decodes the messages of `COPY ... TO STDOUT (FORMAT binary)`, each of which holds one row.
class CopyDecoder {
 public:
  CopyDecoder(const std::vector<RemoteColumn>& columns, engine::RowPipe& pipe);

  void Decode(std::string_view message);

 private:
  const std::vector<RemoteColumn>& columns_;
  engine::RowPipe& pipe_;
  std::vector<unsigned> oids_;  // The type in which each column, or each of its elements, arrives.
  bool has_header_ = false;
};

}  // namespace lakana::sources
