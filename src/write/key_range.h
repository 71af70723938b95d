// A range of an incremental's key whose rows a write replaces: a backfill's period, or the reach of
// a `lookback`. An input may have forgotten rows that the table has, so each such write is weighed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/predicate.h"
#include "write/run_terms.h"
#include "write/table_write.h"

namespace lakana::write {

// Returns the SQL constant for a bound on `key`. For a date, a time of day counts as the next day.
// Throws kQuery if the bound doesn't suit the key's type.
std::string BoundSql(const PeriodBound& bound, const iceberg::Field& key);

// Returns a condition that is true of the rows that TakePeriod takes, or "".
std::string NarrowToPeriod(const query::Context& context, const catalog::Object& target,
                           const std::string& key, const Period& period);

// Returns the condition that one of `rows`, with positional names, lies in the period. It is also
// true of later rows in which `delete_flag` is true, since the period's rows would otherwise bring
// deleted keys back.
std::string IsInPeriod(TableWrite& write, const query::BoundQuery& rows, const std::string& key,
                       const Period& period, const std::string& delete_flag = "");

// Returns those of `rows` that lie in the period.
query::BoundQuery TakePeriod(TableWrite& write, query::BoundQuery rows, const std::string& key,
                             const Period& period);

class KeyRange {
 public:
  // The range is the run's period. Without one, it is what Cursor::Take took.
  // REQUIRES: the write has old rows.
  KeyRange(TableWrite& write, const std::string& key, const RunTerms& run);

  // Returns the condition that `column` is in the range.
  std::string Holds(const std::string& column) const;
  // Returns the condition that a row, with positional names, isn't above the table's highest key.
  std::string IsReached() const;
  // Likewise, but the row is below it.
  std::string IsPassed() const;
  // Returns the condition that `column` is above both the period and the table's highest key.
  std::string IsAhead(const std::string& column) const;
  // Returns a SELECT of the table's rows in the range, as ScanStored does.
  std::string OldRows() const;

  // The table's files that have rows in the range, and how many each has.
  const catalog::LiveFiles& files() const { return files_; }
  const std::vector<std::int64_t>& rows_by_file() const { return rows_by_file_; }
  std::int64_t old_rows() const { return old_rows_; }

  // The rows that a write puts in the range's place.
  struct NewRows {
    std::string select;
    std::int64_t reached = 0;          // How many meet IsReached.
    std::optional<std::string> first;  // Their lowest key in the range, as a SQL constant.
  };
  NewRows Survey(std::string select) const;

  // Call it before the range loses `lost` of its old rows. Throws the error of Unconfirmed if that
  // needs a confirmation.
  void WeighLoss(std::int64_t lost, const NewRows& new_rows) const;
  // Like WeighLoss, for the first of `replaced`, a SELECT of the old rows that `new_rows` replace.
  // An input that has forgotten the rows before the range may also lack a part of theirs, so that a
  // total is too low while no row is missing.
  void WeighStart(const std::string& replaced, const NewRows& new_rows) const;
  // Returns the range for a message, as in "`day` from 2026-03-01 to 2026-04-01".
  std::string Describe() const;

 private:
  void CountOldRows(const iceberg::Predicate& wanted);
  void NoteGap();
  // Returns the table's highest key below the range, as a SQL constant.
  std::optional<std::string> FindKeyBefore() const;
  std::string Constant(const Json& text) const;

  TableWrite& write_;
  const RunTerms& run_;
  const iceberg::Field& key_;  // As the table has it.
  const std::string column_;   // The key's positional name.
  // These are SQL constants.
  std::optional<std::string> from_;
  std::optional<std::string> to_;
  std::optional<std::string> mark_;
  std::optional<iceberg::Rank> from_rank_;

  catalog::LiveFiles files_;
  std::vector<std::int64_t> rows_by_file_;
  std::int64_t old_rows_ = 0;
};

// The error for a write that may lose rows by mistake. The task can be resumed with a confirmation.
Error Unconfirmed(const std::string& message, const std::string& advice);

}  // namespace lakana::write
