// Reads data files as people save them: CSV, TSV, JSON, Parquet and workbooks, compressed too.
// DuckDB's own sniffer samples, and guesses in silence. So we settle the layout from the first
// rows, hold every row to it, take the types from all rows, and give DuckDB the parsed values in
// typed columns. Where the file is ambiguous, the error says so.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/cancel.h"
#include "engine/engine.h"
#include "iceberg/schema.h"

namespace lakana::ingest {

// A choice that settles how a file is read: the flag `--date-order` of `lakana load`, and the key
// `date_order` in a seed's YAML file.
struct ChoiceSpec {
  std::string_view key;
  std::string_view value_name;  // The placeholder in help text, such as `CHAR` or `dmy|mdy`.
  std::string_view meaning;
  bool repeats = false;  // Takes a list.
};

std::span<const ChoiceSpec> AllChoices();

struct ColumnType {
  std::string name;
  std::string type;  // The Iceberg or SQL type name that the user wrote.

  bool operator==(const ColumnType& other) const = default;
};

struct ReadOptions {
  std::map<std::string, std::vector<std::string>> choices;  // By ChoiceSpec::key.
  std::vector<ColumnType> columns;                          // Types for some or all columns.

  bool operator==(const ReadOptions& other) const = default;
};

// Both throw kInvalid, without a location, for a value that no file could be read with.
void CheckChoice(std::string_view key, const std::vector<std::string>& values);
iceberg::Type ParseColumnType(std::string_view type);

// Splits `id:long,price:decimal(9,2)`.
std::vector<ColumnType> ParseColumnsFlag(std::string_view text);

struct DataFile {
  std::filesystem::path path;  // Anywhere; may be a pipe.
  std::string name;            // The name that the user knows. Its extension gives the format.
  ReadOptions options;
  // Empty for `lakana load`. For a seed, its YAML file: hints then name keys, not flags.
  std::string options_file;
  // The table's columns, if this is an append. The file's columns are read with these types.
  std::vector<iceberg::Field> table_columns;
  std::size_t max_unpacked_bytes = SIZE_MAX;  // Limits an upload to a server.
  bool is_private_copy = true;  // If false, the file is refused while another program writes it.
};

struct PreparedFile {
  std::string select;              // Gives the file's rows, in order, while `scratch` lasts.
  std::vector<std::string> notes;  // What was skipped, renamed or assumed, for the user.
};

// `scratch` is an empty folder that `engine` may read. A file that is malformed or ambiguous
// throws kInvalid, at its line; whatever is skipped, rounded or assumed gets a note.
PreparedFile PrepareFile(const DataFile& file, const std::filesystem::path& scratch,
                         engine::Engine& engine, const Cancellation& cancel);

}  // namespace lakana::ingest
