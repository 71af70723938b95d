// A check: a query for the rows that a table mustn't have.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "engine/sql/definitions.h"
#include "engine/types/sql_type.h"

namespace lakana::project {

// A table that an asset or a check reads.
struct Input {
  std::string name;  // As written.
  int line = 0;      // Where it is first written.
  int column = 0;
  std::string parameter;  // In a Python asset, this parameter receives the table.

  bool operator==(const Input& other) const = default;
};

// Every kind but kSql is a short form.
enum class CheckKind : std::uint8_t {
  kSql,
  kNotNull,
  kUnique,
  kAcceptedValues,
  kReferences,
  kExpression,
  kFresh,
};

std::string_view KindName(CheckKind kind);

struct Check {
  std::string name;  // Unique among its table's checks.
  CheckKind kind = CheckKind::kSql;
  std::string path;
  int line = 1;
  std::string description;
  bool blocks = true;         // If false, a failure only warns.
  std::vector<Input> inputs;  // A short form doesn't list its own table.

  // These two are for a check that has its own SQL file.
  std::string hash;
  std::size_t sql_offset = 0;

  // The members below mean the same as in Asset. They are set where the user wrote the SQL.
  std::string code_hash;
  std::string volatile_call;
  std::vector<std::string> variables;
  std::vector<std::string> macros;
  engine::WholeNames whole_names;

  // The members below are for a short form.
  std::vector<std::string> columns;
  // The accepted values, the column that is referred to, the expression, or an age in seconds.
  std::vector<std::string> values;
  // Set if the rows that it judges are those of this table upstream, which refers to its own.
  std::string subject;

  // Whether SharedScanSql takes it. Its result then depends only on its inputs' rows.
  bool SharesScan() const {
    return IsShort() && kind != CheckKind::kExpression && kind != CheckKind::kFresh &&
           subject.empty();
  }
  bool MayNameStructField() const;

  bool IsShort() const { return kind != CheckKind::kSql; }
  bool operator==(const Check& other) const = default;
};

// The table whose rows a short form judges.
struct CheckedTable {
  std::string name;
  // `a.b` is a struct's field unless it is one of these. They are needed only for such names.
  std::vector<engine::Column> columns;
};

// A SELECT of a short form's bad rows, as a user would write it.
std::string BadRowsSql(const CheckedTable& table, const Check& check);
// One scan of the table, giving one row with a number for each short form: 0 if it passes.
std::string SharedScanSql(const CheckedTable& table, const std::vector<const Check*>& checks);

// Returns how many digits after the point a number needs: 2 for `1.250` and `125e-2`, and 0 for
// other text.
std::int64_t DecimalsOf(std::string_view text);

Json ToJson(const Check& check);
Check CheckFromJson(const Json& json);

}  // namespace lakana::project
