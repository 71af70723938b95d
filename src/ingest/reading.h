// What every step of reading one file shares: the user's choices, and the way to talk to them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/progress.h"
#include "ingest/choices.h"
#include "ingest/data_file.h"

namespace lakana::ingest {

// A type that a column must be read with.
struct WantedType {
  iceberg::Type type;
  bool declared = false;  // The user named it for this file; otherwise it is the table's.
};

// Returns the types by the folded names of their columns.
std::map<std::string, WantedType> WantedTypes(const DataFile& file);

struct Part;

struct Reading {
  const DataFile& file;
  const std::filesystem::path& scratch;
  const Cancellation& cancel;
  Choices choices;
  std::vector<std::string> notes;
  // Set for a file that is read together with others. Such a file is in the scratch folder, may
  // lack any column, and has its name added to each row as a last column.
  Part* part = nullptr;
  std::size_t threads = 1;
  bool is_sheet = false;  // Whether the text is a workbook's sheet. csv_records.h has its form.
  std::map<std::string, WantedType> wanted = WantedTypes(file);

  // Returns a free path that the engine may read.
  std::filesystem::path ScratchFile(std::string_view name) const;
  // Begins a step such as "reading", unless the file is one of many.
  std::optional<ProgressStep> Begin(std::string_view step, std::int64_t total) const;

  // Returns a kInvalid error. `line` is 0 for the file as a whole.
  Error Problem(std::int64_t line, std::string message, std::string hint = {}) const;
  // Throws the error that Problem returns.
  [[noreturn]] void Fail(std::int64_t line, std::string message, std::string hint = {}) const;

  // Returns a hint such as "pass `--date-order dmy`" or "set `date_order: dmy` in seeds/a/b.yaml".
  std::string HowToChoose(std::string_view key, std::string_view value) const;
  // Returns a hint that tells the user how to declare a column's type.
  std::string HowToType(std::string_view column, std::string_view type) const;

  // Returns the words that tell, in a message, where an undeclared type came from.
  std::string_view TypesOrigin() const {
    return part != nullptr ? " in other files" : " in the table";
  }

  std::optional<WantedType> TypeFor(std::string_view column) const;
  // Refuses a type declared for a column that isn't among `names`.
  void CheckDeclaredAreAmong(const std::vector<std::string>& names) const;

  // Makes names that a table can have out of a header's cells, and notes each change.
  std::vector<std::string> NameColumns(const std::vector<std::string>& header);
};

// A value from the file, for a message: in backticks, short and printable.
std::string Show(std::string_view value);

}  // namespace lakana::ingest
