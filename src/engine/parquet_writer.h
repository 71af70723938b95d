// Writes a query's rows as a table's data files. Rows never pass through our code.
#pragma once

#include <filesystem>
#include <vector>

#include "engine/spliced_sql.h"
#include "iceberg/manifest.h"
#include "iceberg/schema.h"

namespace lakana::engine {

struct WriteRequest {
  SplicedSql rows;
  std::vector<Column> columns;         // What `rows` describes as.
  std::vector<iceberg::Field> fields;  // The table's. One that the result lacks is NULL.
  bool ordered = false;                // Keeps the rows' order, by writing one file.
  std::filesystem::path folder;        // An empty one that the engine may write to.
  bool streamed = false;               // As `ordered`, on one thread and in flat memory.
  // A partitioned one gives each partition files of its own, and keeps no order.
  iceberg::PartitionSpec spec;
  std::filesystem::path file;  // If `rows` is ScanParquet of this, its pages may be adopted.
};

// The files, with their local paths and statistics. No rows give no file.
std::vector<iceberg::DataFile> WriteDataFiles(const WriteRequest& request, Engine& engine,
                                              const Cancellation& cancel);

// Likewise, for `rows` that already have exactly these fields.
std::vector<iceberg::DataFile> CopyToDataFiles(const SplicedSql& rows,
                                               const std::vector<iceberg::Field>& fields,
                                               bool ordered, const std::filesystem::path& folder,
                                               Engine& engine, const Cancellation& cancel,
                                               const iceberg::PartitionSpec& spec = {});

// A data file with no rows, in `folder`.
std::filesystem::path WriteEmptyFile(const std::vector<iceberg::Field>& fields,
                                     const std::filesystem::path& folder, Engine& engine,
                                     const Cancellation& cancel);

}  // namespace lakana::engine
