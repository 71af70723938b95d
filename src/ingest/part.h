// One of several files that are read as one table, and the columns that they have together.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "iceberg/file_column.h"
#include "ingest/data_file.h"
#include "ingest/rows/clean_rows.h"

namespace lakana::ingest {

using iceberg::kFileColumn;

struct Part {
  std::string name;
  std::filesystem::path path;  // A private copy, which the engine may read. Reading it makes
                               // files beside it, whose names add an extension to its own.
  std::size_t threads = 1;     // How many threads read it.

  // ReadPart fills in the members below.
  std::vector<iceberg::Field> fields;  // Without kFileColumn, which its rows have too.
  // The folded paths, such as `a.b[]`, that have no values, so that their type is a placeholder.
  std::set<std::string> valueless;
  std::optional<CleanRows> clean;  // The rows, if this is a text file or a workbook.
  std::string select;              // The rows, if this is a Parquet file.
  std::vector<std::string> notes;
  bool has_decimal_commas = false;
  // Set if `1.234` was read with a decimal point on no evidence. It is thrown if other files have
  // decimal commas, since the value could then mean 1234.
  std::optional<Error> assumed_point;
};

// Reads the part as PrepareFile would read `like`, but with the part's path and name. It may be
// called again.
void ReadPart(Part& part, const DataFile& like, engine::Engine& engine, const Cancellation& cancel);

// Returns `fields`, unchanged except for new fields of structs, followed by the parts' other
// columns, matched by name. Each gets the type that it would have if the parts were one file.
std::vector<iceberg::Field> UniteColumns(std::vector<iceberg::Field> fields,
                                         const std::vector<Part>& parts,
                                         std::vector<std::string>& notes);

// Returns a column of the part that wasn't read with the type that `fields` gives it, or null. If
// `exactly` is false, a narrower type is accepted.
const iceberg::Field* FindMisfit(const Part& part, const iceberg::FieldIndex& fields, bool exactly);

}  // namespace lakana::ingest
