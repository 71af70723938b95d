// Seeds and sources. Each file is read both as dbt reads it and as we will, and the two are
// compared.
#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "dbt/comparison.h"
#include "dbt/conversion.h"
#include "dbt/sql_text.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"
#include "ingest/data_file.h"

namespace lakana::dbt {
namespace {

using engine::QuoteText;

// dbt takes a seed's type from all of a column's values, which are `v` here.
constexpr const char* kSeedType = R"(
  SELECT CASE
    WHEN count(v) = 0 THEN 'INTEGER'
    WHEN bool_and(v SIMILAR TO '[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?') THEN CASE
      WHEN NOT bool_and(try_cast(v AS DOUBLE) % 1 = 0) THEN 'DOUBLE'
      WHEN count(try_cast(v AS INTEGER)) = count(v) THEN 'INTEGER' ELSE 'BIGINT' END
    WHEN bool_and(v SIMILAR TO '[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)') THEN 'DOUBLE'
    WHEN bool_and(v SIMILAR TO '\d{4}-\d\d?-\d\d?' AND try_cast(v AS DATE) IS NOT NULL) THEN 'DATE'
    WHEN (bool_and(v SIMILAR TO '\d{4}-\d\d?-\d\d? \d\d?:\d\d?:\d\d?')
          OR bool_and(v SIMILAR TO '\d{4}-\d\d-\d\dt.*'))
         AND count(try_cast(upper(v) AS TIMESTAMP)) = count(v) THEN 'TIMESTAMP'
    WHEN bool_and(v IN ('true', 'false')) THEN 'BOOLEAN'
    ELSE 'VARCHAR' END
  FROM cells WHERE v NOT IN ('', 'null'))";

// Returns whether every column has a type that a table can store.
bool AddTypes(const Columns& columns, Keys& keys) {
  Keys described = keys.value("columns", Keys::object());
  Keys typed;
  try {
    for (const iceberg::Field& field : engine::ToTableFields(columns, {})) {
      typed[field.name]["type"] = field.type.ToString();
      for (const auto& [name, column] : described.items()) {
        if (FoldColumn(name) == FoldColumn(field.name)) typed[field.name].update(column);
      }
    }
  } catch (const Error&) {
    return false;
  }
  keys["columns"] = std::move(typed);
  return true;
}

// DuckDB takes the first row as the header and every other as data, and keeps spaces.
Keys CsvChoices(const std::string& delimiter) {
  Keys choices = {{"header_rows", 1}, {"skip_lines", 0}, {"footer_rows", 0}, {"trim", false}};
  if (delimiter != ",") choices.update({{"delimiter", delimiter}, {"decimal_mark", "point"}});
  return choices;
}

// Returns how our reading of `file` with these keys differs from `dbts_query`, or nothing.
std::string FindMisreading(Conversion& conversion, const fs::path& file, const Keys& keys,
                           const std::string& dbts_query) {
  ingest::DataFile data{file, file.filename()};
  data.options_file = "its YAML file";
  for (const ingest::ChoiceSpec& choice : ingest::AllChoices()) {
    const std::string key(choice.key);
    for (const Keys& value : keys.value(key, Keys()))
      data.options.choices[key].push_back(value.is_string() ? value.get<std::string>()
                                                            : value.dump());
  }
  ImportEngine& engine = conversion.engine;
  const Columns present = engine.Describe(dbts_query).value_or(Columns());
  for (const Keys columns = keys.value("columns", Keys::object());
       const auto& [name, column] : columns.items()) {
    if (column.contains("type") && FindColumn(present, name) != nullptr)
      data.options.columns.push_back({name, column["type"]});
  }
  try {
    const std::string ours =
        ingest::PrepareFile(data, engine.NewFolder(), engine.engine(), engine.cancel()).select;
    const Comparison comparison = Compare(engine, dbts_query, ours);
    return comparison.result == Comparison::Result::kEqual ? "" : comparison.detail;
  } catch (const Error& error) {
    engine.cancel().Check();
    return error.message;
  }
}

// Returns a query that gives the rows that dbt loads from the seed.
std::string SeedQuery(Conversion& conversion, const Node& node, const fs::path& file,
                      const std::string& delimiter) {
  const std::string cells = fmt::format(
      "read_csv({}, header = true, skip = 0, delim = {}, quote = '\"', escape = '\"', "
      "all_varchar = true, nullstr = ['', 'null', 'NULL', 'Null'])",
      engine::QuoteFile(file), QuoteText(delimiter));
  std::vector<std::string> values;
  ImportEngine& engine = conversion.engine;
  for (const engine::Column& column : engine.engine().Describe("FROM " + cells, engine.cancel())) {
    const std::string name = engine::QuoteName(column.name);
    std::string type = TextAt(At(node.config(), "column_types"), column.name);
    if (!type.empty() && !conversion.TableTypeOf(type)) {
      conversion.report.NeedsPerson(
          node.file,
          fmt::format("`{}` is now text, since no table can store `{}`.", column.name, type));
      type = "VARCHAR";
    } else if (type.empty()) {
      type = engine
                 .Execute(fmt::format("WITH cells AS (SELECT lower(trim({})) AS v FROM {}) {}",
                                      name, cells, kSeedType))
                 .at(0)
                 .at(0);
    }
    values.push_back(fmt::format("{0}::{1} AS {0}", name, type));
  }
  return fmt::format("SELECT {} FROM {}", Join(values, ", "), cells);
}

// Adds the seed's file: as it is if we read dbt's values from it, and otherwise written anew.
void AddSeedFile(Conversion& conversion, const Node& node, const fs::path& original, Draft& draft) {
  std::string delimiter = TextAt(node.config(), "delimiter");
  if (delimiter.empty()) delimiter = ",";
  const std::string query = SeedQuery(conversion, node, original, delimiter);
  const std::optional<Columns> columns = conversion.engine.Describe(query);
  conversion.Declare(node.table, columns);
  Keys keys = draft.keys;
  keys.update(CsvChoices(delimiter));
  keys["null_text"] = {"null", "NULL", "Null"};
  AddTypes(columns.value_or(Columns()), keys);
  fs::path file = original;
  const std::string misreading = FindMisreading(conversion, file, keys, query);
  const auto rewrite = [&](const char* name, const std::string& options) {
    file = conversion.engine.NewFolder() / name;
    conversion.engine.Execute(
        fmt::format("COPY ({}) TO {} ({})", query, QuoteText(file.native()), options));
  };
  if (!misreading.empty()) {
    rewrite("seed.csv", "HEADER, DELIMITER " + QuoteText(delimiter));
    if (!FindMisreading(conversion, file, keys, query).empty()) {
      rewrite("seed.parquet", "FORMAT parquet");
      keys = draft.keys;
    }
    conversion.report.Changed(
        node.file,
        fmt::format("The seed is written anew from dbt's values, since Lakana would read "
                    "the file differently: {}.",
                    misreading));
  }
  draft.keys = std::move(keys);
  conversion.project.files[PathOf("seeds", node.table, file.extension().native())] = ReadFile(file);
}

// Returns the keys that read files as this call does.
Keys ChoicesOf(Conversion& conversion, const Node& node, const FileRead& read,
               const std::string& first_file) {
  // The types under `columns` stand for these, and the comparison shows if they fall short.
  static const std::set<std::string> kSettled = {
      "auto_detect", "columns",       "types",       "dtypes",           "column_types",
      "all_varchar", "union_by_name", "sample_size", "format",           "header",
      "delim",       "sep",           "skip",        "hive_partitioning"};
  const std::string path = AsciiLower(read.path);
  const bool is_csv = read.function.empty()
                          ? path.find(".csv") != kNoPosition || path.find(".tsv") != kNoPosition
                          : read.function.starts_with("read_csv");
  Keys choices = is_csv ? CsvChoices(",") : Keys::object();
  FileRead sniff{"sniff_csv", "", read.options};
  sniff.options.erase("union_by_name");
  sniff.options.erase("hive_partitioning");
  const std::string layout =
      "SELECT Delimiter, HasHeader, SkipRows::BIGINT FROM " + sniff.Reading(first_file);
  if (is_csv && !first_file.empty() && conversion.engine.Describe(layout)) {
    const Json found = conversion.engine.Execute(layout).at(0);
    choices = CsvChoices(found.at(0));
    choices["header_rows"] = found.at(1) == true ? 1 : 0;
    choices["skip_lines"] = found.at(2).get<int64_t>();
  }
  for (const auto& [name, value] : read.options) {
    if (name == "nullstr" && TokensOf(value).tokens.size() == 1) {
      choices["null_text"] = Keys::array({TokensOf(value).Name(0)});
    } else if (!kSettled.contains(name)) {
      conversion.report.NeedsPerson(
          node.file, fmt::format("The option `{}` of `{}` is left out.", name, node.table));
    }
  }
  return choices;
}

void ConvertFileSource(Conversion& conversion, const Node& node, const FileRead& read) {
  constexpr uintmax_t kMostBytes = 64 << 20;
  Draft& draft = conversion.StartDraft(node, Draft::Kind::kSource);
  const bool is_remote = read.path.find("://") != kNoPosition;
  const bool is_relative = !is_remote && fs::path(read.path).is_relative();
  const fs::path folder = conversion.manifest.folder().lexically_relative(conversion.destination);
  draft.keys["path"] = is_relative ? (folder / read.path).lexically_normal().native() : read.path;
  const std::optional<Columns> columns =
      is_remote ? std::nullopt : conversion.engine.Describe("FROM " + node.relation);
  Json files = Json::array();
  if (columns) {
    files = conversion.engine.Execute(
        fmt::format("FROM glob({}) ORDER BY 1 LIMIT 10", QuoteText(read.path)));
  }
  draft.keys.update(ChoicesOf(conversion, node, read, files.empty() ? "" : files.at(0).at(0)));
  conversion.Declare(node.table, columns);
  if (!is_remote) conversion.project.twins.push_back({node.table, node.relation});
  if (!columns || !AddTypes(*columns, draft.keys)) {
    return conversion.report.NeedsPerson(
        node.file,
        fmt::format("The types of `{}` couldn't be taken from {}, so they may differ from "
                    "dbt's. Check its `path`, and list them under `columns`.",
                    node.table, read.path));
  }
  for (const Json& row : files) {
    const std::string file = row.at(0);
    // Folders such as `day=1` give columns only to a source, and not to one file.
    if (file.find('=') != kNoPosition || fs::file_size(file) > kMostBytes) continue;
    const std::string query = "FROM " + read.Reading(file);
    Keys keys = draft.keys;
    AddTypes(conversion.engine.Describe(query).value_or(Columns()), keys);
    const std::string misreading = FindMisreading(conversion, fs::absolute(file), keys, query);
    if (misreading.empty()) continue;
    return conversion.report.NeedsPerson(
        node.file,
        fmt::format("`{}` reads {} differently from dbt: {}.", node.table, file, misreading));
  }
}

// Returns the columns that the YAML file lists, if it gives each a type.
std::optional<Columns> ListedColumns(Conversion& conversion, const Node& node) {
  std::vector<std::string> values;
  for (const auto& [name, column] : At(node.json, "columns").items())
    values.push_back(
        fmt::format("NULL::{} AS {}", TextAt(column, "data_type"), engine::QuoteName(name)));
  if (values.empty()) return std::nullopt;
  return conversion.engine.Describe("SELECT " + Join(values, ", "));
}

void ConvertOutsideTable(Conversion& conversion, const Node& node) {
  Draft& draft = conversion.StartDraft(node, Draft::Kind::kDeclared);
  draft.keys["external"] = true;
  std::optional<Columns> columns;
  if (conversion.database != nullptr) columns = conversion.database->ColumnsOf(node);
  if (!columns) columns = ListedColumns(conversion, node);
  if (!columns || !AddTypes(*columns, draft.keys)) {
    draft.keys.erase("columns");  // A declared table's descriptions need types.
    conversion.report.NeedsPerson(
        node.file, fmt::format("The columns of `{}` are unknown, so they have no descriptions, and "
                               "its readers aren't valid until it exists. Load it, or import again "
                               "with `--compare` or with a `data_type` for each column.",
                               node.table));
  }
  conversion.Declare(node.table, columns);
  conversion.project.copies.push_back({node.table, "FROM " + node.relation});
  conversion.report.NeedsPerson(
      node.file, fmt::format("`{}` is only declared, and dbt read it as {}. Feed it with `lakana "
                             "load`, or make it a source of files or of a database.",
                             node.table, node.relation));
}

// `dbt build` doesn't test freshness, so the check only warns.
void ConvertFreshness(Conversion& conversion, const Node& node) {
  const Json& freshness = At(node.json, "freshness");
  const bool warns = !At(At(freshness, "warn_after"), "count").is_null();
  const Json& age = At(freshness, warns ? "warn_after" : "error_after");
  const std::string field = TextAt(node.json, "loaded_at_field");
  if (At(age, "count").is_null()) return;
  if (field.empty()) {
    return conversion.report.NeedsPerson(
        node.file,
        fmt::format("The freshness of `{}` is left out, since it has no `loaded_at_field`.",
                    node.table));
  }
  const std::string filter = TextAt(freshness, "filter");
  conversion.project.files[PathOf("checks", node.table, "/freshness.sql")] = WithFrontMatter(
      {{"on_failure", "warn"}},
      fmt::format("SELECT max({}) AS newest\nFROM {}\n{}HAVING newest IS NULL OR newest < now() - "
                  "INTERVAL {} {}\n",
                  field, conversion.TableSql(node.table),
                  filter.empty() ? "" : "WHERE " + filter + "\n", TextAt(age, "count"),
                  TextAt(age, "period")));
  conversion.report.Changed(
      node.file, fmt::format("The freshness of `{}` is now a check that only warns.", node.table));
}

}  // namespace

void ConvertSeed(Conversion& conversion, const Node& node) {
  fs::path file = conversion.manifest.folder() / node.file;
  if (!fs::is_regular_file(file))
    file = fs::path(TextAt(node.json, "root_path")) / TextAt(node.json, "original_file_path");
  if (!fs::is_regular_file(file)) {
    throw Error(ErrorKind::kNotFound, Location{node.file},
                "the manifest has this seed, but the project doesn't",
                "run `dbt compile --full-refresh` in the dbt project");
  }
  Draft& draft = conversion.StartDraft(node, Draft::Kind::kSeed);
  const fs::path copy = conversion.engine.NewFolder() / "seed.csv";
  fs::copy_file(file, copy);
  try {
    AddSeedFile(conversion, node, copy, draft);
  } catch (const Error& error) {
    conversion.engine.cancel().Check();
    conversion.project.files[PathOf("seeds", node.table, ".csv")] = ReadFile(copy);
    conversion.report.NeedsPerson(
        node.file,
        fmt::format("The seed is copied without dbt's types, since DuckDB can't read it: {}",
                    ReplaceAll(error.message, copy.native(), node.file)));
  }
  conversion.ReportSettings(node, {"column_types", "delimiter"});
  conversion.project.twins.push_back({node.table, node.relation});
}

void ConvertSource(Conversion& conversion, const Node& node) {
  ConvertFreshness(conversion, node);
  if (node.is_alias) return;
  if (const std::optional<FileRead> read = ParseFileRead(node.relation))
    return ConvertFileSource(conversion, node, *read);
  ConvertOutsideTable(conversion, node);
}

}  // namespace lakana::dbt
