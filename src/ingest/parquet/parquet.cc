// Parquet has its own types. This file only refuses what the engine would silently change, and
// casts where the user or the table asks for another type.
#include <set>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/parquet/parquet_footer.h"
#include "engine/parquet/thrift.h"
#include "engine/sql/quote.h"
#include "iceberg/schema.h"
#include "ingest/formats.h"
#include "ingest/parquet/arrow_schema.h"
#include "ingest/parquet/parquet_casts.h"

namespace lakana::ingest {
namespace {

// A file may leave its footer readable, and encrypt only its columns.
bool HasEncryptedColumns(const fs::path& path) {
  constexpr int kEncryptionAlgorithm = 8;
  try {
    const std::string footer = engine::ReadParquetFooter(path);
    engine::Thrift thrift(footer);
    std::int64_t id = 0;
    while (const int type = thrift.NextField(id)) {
      if (id == kEncryptionAlgorithm) return true;
      thrift.Skip(type);
    }
    return false;
  } catch (const Error&) {
    return false;  // The engine says what is wrong with the file.
  }
}

class ParquetFile {
 public:
  ParquetFile(const Reading& reading, const fs::path& path, engine::Engine& engine)
      : reading_(reading), file_(engine::QuoteFile(path)), engine_(engine) {}

  std::string Select() {
    CheckSchema();
    CheckDurations();
    rows_ = Source();
    ReadNanosecondsAsText();
    std::vector<std::string> names;
    std::vector<std::string> expressions;
    for (const engine::Column& column : engine_.Describe("FROM " + rows_, reading_.cancel)) {
      names.push_back(column.name);
      expressions.push_back(
          fmt::format("{} AS {}", Expression(column), engine::QuoteName(column.name)));
    }
    reading_.CheckDeclaredAreAmong(names);
    return fmt::format("SELECT {} FROM {}", Join(expressions, ", "), rows_);
  }

 private:
  static constexpr std::string_view kSplitInt96 = ", int96_as='struct'";

  // PyArrow leaves NaN out of a file's statistics, which would then hide rows from a filter.
  std::string Source(std::string_view options = {}) const {
    return fmt::format("read_parquet({}, can_have_nan=true, hive_partitioning=false{})", file_,
                       options);
  }

  // The engine renames a repeated name, and reads a wide decimal as a double.
  void CheckSchema() {
    struct Group {
      std::string name;
      std::string path;
      std::int64_t left = 0;
      std::set<std::string> names;
    };
    std::vector<Group> open;
    for (const Json& row : engine_.Execute(
             fmt::format(
                 "SELECT name, coalesce(num_children, 0)::BIGINT, "
                 "coalesce(precision, 0)::BIGINT, coalesce(type, '') FROM parquet_schema({})",
                 file_),
             reading_.cancel)) {
      const auto name = row.at(0).get<std::string>();
      while (!open.empty() && open.back().left == 0) open.pop_back();
      const std::string path = open.empty() ? "" : open.back().path + name;
      if (!open.empty()) {
        --open.back().left;
        if (!open.back().names.insert(FoldColumn(name)).second) {
          reading_.Fail(0, fmt::format("the file has two columns named {}", Show(path)),
                        "write it again with names that differ in more than letter case");
        }
      }
      if (const auto digits = row.at(2).get<std::int64_t>(); digits > iceberg::kMaxDecimalDigits) {
        reading_.Fail(
            0,
            fmt::format("column {} is a decimal of {} digits, and a table holds at most {}",
                        Show(path), digits, iceberg::kMaxDecimalDigits),
            "write the file again with a narrower decimal, or with text");
      }
      if (open.size() == 1 && name.empty())
        reading_.Fail(0, "a column has no name", "write the file again with a name for each");
      open.push_back({name, open.empty() ? "" : path + ".", row.at(1).get<std::int64_t>()});
      if (row.at(3) == "INT96" && open.size() > 1) int96_columns_.insert(open[1].name);
    }
  }

  // The engine reads a duration as a number, and its unit would be lost.
  void CheckDurations() const {
    for (const Json& row :
         engine_.Execute(fmt::format("SELECT value::VARCHAR FROM parquet_kv_metadata({}) WHERE key "
                                     "= 'ARROW:schema'::BLOB",
                                     file_),
                         reading_.cancel)) {
      for (const auto& [name, unit] : FindDurations(row.at(0).get<std::string>())) {
        if (const auto wanted = reading_.TypeFor(name); wanted && wanted->declared) continue;
        reading_.Fail(
            0, fmt::format("column {} holds durations, which a table can't store", Show(name)),
            fmt::format("to load them as numbers of {}, give the column a type: {}", unit,
                        reading_.HowToType(name, "long")));
      }
    }
  }

  // Spark's old INT96 timestamps have nanoseconds, which the engine cuts off unless it reads each
  // as a struct of a date and a time.
  void ReadNanosecondsAsText() {
    std::set<std::string> as_text;
    for (const std::string& column : int96_columns_) {
      if (HasNanoseconds(column)) as_text.insert(column);
    }
    if (as_text.empty()) return;
    const auto usual = engine_.Describe("FROM " + Source(), reading_.cancel);
    const auto split = engine_.Describe("FROM " + Source(kSplitInt96), reading_.cancel);
    std::vector<std::string> items;
    for (size_t i = 0; i < usual.size(); ++i) {
      const std::string name = engine::QuoteName(usual[i].name);
      items.push_back(fmt::format(
          "{} AS {}",
          JoinInt96(name, usual[i].type, split.at(i).type, as_text.contains(usual[i].name)), name));
    }
    rows_ = fmt::format("(SELECT {} FROM {})", Join(items, ", "), Source(kSplitInt96));
  }

  // Whether the column has nanoseconds. If so, throws unless the user gave the column a type.
  bool HasNanoseconds(const std::string& column) const {
    const Json finer = engine_.Execute(
        fmt::format(
            R"(SELECT t FROM (SELECT regexp_extract({}::VARCHAR, '\d\d:\d\d:\d\d\.\d{{7,}}') AS t )"
            "FROM {}) WHERE t <> '' LIMIT 1",
            engine::QuoteName(column), Source(kSplitInt96)),
        reading_.cancel);
    if (finer.empty()) return false;
    if (const auto wanted = reading_.TypeFor(column); wanted && wanted->declared) return true;
    reading_.Fail(
        0,
        fmt::format(
            "column {} has the value {}, which is more precise than a timestamp's microseconds",
            Show(column), Show(finer.at(0).at(0).get<std::string>())),
        "write the file again with microseconds; or, to keep every digit as text, " +
            reading_.HowToType(column, "string"));
  }

  std::string Expression(const engine::Column& column) const {
    const std::optional<WantedType> wanted = reading_.TypeFor(column.name);
    if (!wanted) return engine::QuoteName(column.name);
    const ParquetCast cast = CastParquetColumn(column, *wanted, reading_.part != nullptr);
    if (!cast.changed_value.empty()) CheckCastIsExact(column, *wanted, cast);
    return cast.value;
  }

  void CheckCastIsExact(const engine::Column& column, const WantedType& wanted,
                        const ParquetCast& cast) const {
    const Json changed =
        engine_.Execute(fmt::format("FROM (SELECT {} AS v FROM {}) WHERE v IS NOT NULL LIMIT 1",
                                    cast.changed_value, rows_),
                        reading_.cancel);
    if (changed.empty()) return;
    reading_.Fail(0,
                  fmt::format("column {} is {}{}, which can't hold {} unchanged", Show(column.name),
                              wanted.type.ToString(), wanted.declared ? "" : reading_.TypesOrigin(),
                              Show(changed.at(0).at(0).get<std::string>())),
                  "load the file into a new table with its own types, and convert it in SQL");
  }

  const Reading& reading_;
  std::string file_;
  std::string rows_;  // What follows FROM to give the file's rows.
  engine::Engine& engine_;
  std::set<std::string> int96_columns_;  // The columns that are, or contain, INT96 timestamps.
};

}  // namespace

void RefuseEncryptedParquet(const Reading& reading) {
  reading.Fail(0, "the Parquet file is encrypted, and Lakana can't decrypt it",
               "have the program that holds its keys write it again without encryption");
}

std::string PrepareParquet(Reading& reading, const fs::path& path, engine::Engine& engine) {
  if (HasEncryptedColumns(path)) RefuseEncryptedParquet(reading);
  try {
    engine::CheckParquetShape(path);
  } catch (const Error& error) {
    reading.Fail(0, error.message, error.hint);
  }
  try {
    return ParquetFile(reading, path, engine).Select();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kQuery) throw;
    reading.Fail(0, "the Parquet file can't be read: " +
                        ReplaceAll(error.message, path.native(), reading.file.name));
  }
}

}  // namespace lakana::ingest
