// The kinds of asset, which say where an asset's rows come from. Each holds what only that kind
// has.
//
// `Stored` names each member once, for both writing and reading the manifest. `store.Always` stores
// a member whatever its value is, and `store.IfSet` leaves out its default.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/sql/parsed_query.h"
#include "ingest/data_file.h"

namespace lakana::project {

// A set of the places where keys are written: the file of each kind of asset, and the defaults in
// `lakana.yaml`.
using KeyPlaces = unsigned;
inline constexpr KeyPlaces kInSql = 1;
inline constexpr KeyPlaces kInPython = 2;
inline constexpr KeyPlaces kInSeed = 4;
inline constexpr KeyPlaces kInSource = 8;
inline constexpr KeyPlaces kInDefaults = 16;
inline constexpr KeyPlaces kInDatabase = 32;
inline constexpr KeyPlaces kInAnyAsset = kInSql | kInPython | kInSeed | kInSource | kInDatabase;

struct SqlAsset {
  static constexpr std::string_view kName = "sql";
  static constexpr KeyPlaces kPlace = kInSql;

  std::size_t sql_offset = 0;  // Where the query starts in its decoded file.
  // The parsed query. It is kept only from reading the asset until its type check.
  std::shared_ptr<const engine::ParsedQuery> parsed;

  static void Stored(auto& self, auto& store) { store.Always("sql_offset", self.sql_offset); }
  bool operator==(const SqlAsset& other) const = default;
};

struct PythonAsset {
  static constexpr std::string_view kName = "python";
  static constexpr KeyPlaces kPlace = kInPython;

  std::string function;
  bool exact_decimals = false;
  bool lazy = false;
  bool pure = false;        // Whether it says that it reads nothing but its inputs.
  std::int64_t memory = 0;  // In bytes; 0 for no limit.
  std::int64_t cpus = 1;
  std::vector<std::string> secrets;  // The names of the secrets that it may ask for.
  // For each column, the `namespace.table.column`s that it is declared to be made from.
  std::map<std::string, std::vector<std::string>> column_lineage;

  static void Stored(auto& self, auto& store) {
    store.Always("function", self.function);
    store.Always("exact_decimals", self.exact_decimals);
    store.IfSet("lazy", self.lazy);
    store.IfSet("pure", self.pure);
    store.IfSet("memory", self.memory);
    store.IfSet("cpus", self.cpus, 1);
    store.IfSet("secrets", self.secrets);
    store.IfSet("column_lineage", self.column_lineage);
  }
  bool operator==(const PythonAsset& other) const = default;
};

struct Seed {
  static constexpr std::string_view kName = "seed";
  static constexpr KeyPlaces kPlace = kInSeed;

  std::string options_path;  // The path of its YAML file, which may not exist.
  ingest::ReadOptions read_options;

  static void Stored(auto& self, auto& store) {
    store.Always("options_path", self.options_path);
    store.Always("choices", self.read_options.choices);
    store.Always("column_types", self.read_options.columns);
  }
  bool operator==(const Seed& other) const = default;
};

struct Source {
  static constexpr std::string_view kName = "source";
  static constexpr KeyPlaces kPlace = kInSource;

  std::string pattern;  // Its `path`, which may have wildcards.
  ingest::ReadOptions read_options;

  static void Stored(auto& self, auto& store) {
    std::string no_options_path;  // The manifest's format has this key for sources too.
    store.Always("options_path", no_options_path);
    store.Always("source_path", self.pattern);
    store.Always("choices", self.read_options.choices);
    store.Always("column_types", self.read_options.columns);
  }
  bool operator==(const Source& other) const = default;
};

// A source that reads another database. It has a `connection` or a `file`, and a `table` or a
// `query`.
struct DatabaseSource {
  static constexpr std::string_view kName = "database";
  static constexpr KeyPlaces kPlace = kInDatabase;

  std::string connection;  // The name of a secret.
  std::string file;        // Its `path`, which names a SQLite file.
  std::string table;
  std::string query;
  std::vector<ingest::ColumnType> columns;
  bool skips_other_columns = false;

  static void Stored(auto& self, auto& store) {
    store.IfSet("connection", self.connection);
    store.IfSet("source_path", self.file);
    store.IfSet("table", self.table);
    store.IfSet("query", self.query);
    store.IfSet("column_types", self.columns);
    store.IfSet("skips_other_columns", self.skips_other_columns);
  }
  bool operator==(const DatabaseSource& other) const = default;
};

using AssetKind = std::variant<SqlAsset, PythonAsset, Seed, Source, DatabaseSource>;

}  // namespace lakana::project
