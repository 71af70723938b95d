// One asset, as a deploy compiled it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "catalog/descriptions.h"
#include "iceberg/column_renames.h"
#include "project/manifest/check.h"
#include "project/manifest/kinds.h"
#include "project/materializations/materialization.h"
#include "refresh/method.h"

namespace lakana::project {

// An unset member gets the instance's default when the asset runs. Times are in seconds.
struct RunPolicy {
  std::optional<std::int64_t> retries;
  std::optional<std::int64_t> retry_delay;
  std::optional<std::int64_t> timeout;

  bool operator==(const RunPolicy& other) const = default;
};

// What type checking found out about an asset. Members are empty where it couldn't tell.
struct Inferred {
  std::string key;                     // Identifies all that `result` depends on.
  std::vector<engine::Column> result;  // The columns of its query, or of its seed's file.
  // The names and types of the columns that its table or view will have. For a Python asset or a
  // source, these are from the last build.
  std::vector<std::pair<std::string, std::string>> columns;
  // Identifies all that its checks depend on. Set only if each check was bound without a finding.
  std::string checks_key;

  bool operator==(const Inferred& other) const = default;
};

struct Asset {
  std::string name;
  std::string path;
  AssetKind kind;
  Materialization materialization;
  int line = 1;  // Where its query or its decorator starts.
  catalog::Descriptions descriptions;
  RunPolicy policy;
  std::vector<Input> inputs;
  // The assets that are built first: its inputs and its checks' inputs, also through views that
  // aren't the project's. It includes the manifest's `checked_inputs` that it reads.
  std::vector<std::string> parents;

  // The types that the code of a SQL or Python asset must give. If there are any, there are all.
  std::vector<ingest::ColumnType> result_types;
  std::vector<std::string> partition_by;
  bool evolve_schema = false;
  bool full_refresh = true;  // Whether `--full-refresh` applies.
  refresh::Mode refresh = refresh::Mode::kAuto;
  std::vector<std::string> renamed_from;  // The names that it had, newest first.
  iceberg::RenamedColumns renamed_columns;
  bool needs_column_docs = false;
  bool on_spark = false;

  // The variables and macros that it uses, directly or through macros. For a Python asset, only
  // those that its own file names.
  std::vector<std::string> variables;
  std::vector<std::string> macros;
  engine::WholeNames whole_names;
  // The hash of its code, ignoring comments and layout. Set for SQL and pure Python assets.
  std::string code_hash;
  std::string volatile_call;  // A call in its own SQL that differs from run to run, like `now()`.

  std::vector<Check> checks;
  bool only_checked = false;  // Its task runs its checks, and builds nothing.

  // An asset with problems can't run. It is deployed only by a run that selects other assets.
  std::vector<Error> problems;
  // An asset with problems may have unknown inputs, so this lists the assets that its file names
  // anywhere.
  std::vector<std::string> mentions;

  Inferred inferred;  // Not part of the asset's definition.

  // Returns its kind or its materialization if that is a `T`, and otherwise null.
  template <typename T>
  const T* As() const {
    if constexpr (IsMaterialization<T>) {
      return std::get_if<T>(&materialization);
    } else {
      return std::get_if<T>(&kind);
    }
  }
  template <typename T>
  bool Is() const {
    return As<T>() != nullptr;
  }

  std::string_view KindName() const;
  std::string_view MaterializationName() const;
  // Whether a run builds on the rows that its table has.
  bool KeepsRows() const;
  write::Strategy WriteStrategy(const write::RunTerms& run = {}) const;
  // Returns the columns that its table has beyond those of its result.
  std::vector<std::string> AddedColumns() const;
  // Whether it is an incremental with an `incremental_key`.
  bool HasCursor() const { return Is<Incremental>() && !Is<Source>(); }
  // Whether a run with a period rebuilds that period of it.
  bool IsBackfilled() const { return HasCursor() && full_refresh && !on_spark; }
  // Whether it is a query that DuckDB runs, so that we can bind it and trace its columns.
  bool IsDuckDbSql() const { return Is<SqlAsset>() && !on_spark; }
  // Whether automatic refresh applies to it.
  bool IsPlainSqlTable() const { return IsDuckDbSql() && Is<Table>(); }
  // Whether it may read more than its inputs, and so is never known to be fresh.
  bool IsImpure() const;
  // Returns the path of the file that holds its keys. Only a seed's differs from `path`.
  const std::string& KeysPath() const;
  // Returns the query in the decoded `text` of its file. REQUIRES: it is a SQL asset.
  std::string QueryIn(const std::string& text) const { return text.substr(SqlOffset()); }
  std::size_t SqlOffset() const { return std::get<SqlAsset>(kind).sql_offset; }

  // Splits `namespace.table.column` into one of `inputs` and the rest.
  std::optional<std::pair<std::string, std::string>> FindInputColumn(std::string_view name) const;

  bool operator==(const Asset& other) const = default;
};

}  // namespace lakana::project
