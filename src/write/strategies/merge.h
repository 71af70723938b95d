// An upsert: each row of the result replaces the table's row with its key, deletes it, or is added.
// The result is first written as data files, so its query runs once and is compared as it would be
// stored. One join with the table's files then finds where the matching rows lie and whether they
// differ. The files with a changed row are copied without it, by row number.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "write/cursor.h"
#include "write/deletes.h"
#include "write/run_terms.h"
#include "write/strategy.h"

namespace lakana::write {

struct Merge {
  static constexpr bool kKeepsRows = true;

  std::vector<std::string> unique_key;  // NULL keys match each other.
  // If set, only the rows at or above the cursor are merged. Of a key's rows, the highest in the
  // cursor's column counts, and it never replaces one that is higher still.
  std::optional<Cursor> cursor;
  Deletes deletes;
  // If it has a period, that takes the cursor's place, and the period's other keys are deleted.
  RunTerms run;
  // If true, the result is another database's recent rows, as they are now. The cursor then leaves
  // none out, and each replaces the table's row, whichever is higher.
  bool is_filtered = false;
  // If set, it is a SELECT of the `unique_key` of all rows that exist. Other keys are deleted.
  std::string all_keys;

  std::vector<iceberg::Field> TableFields(std::vector<iceberg::Field> result) const;
  std::string Narrowing(const query::Context& context, const catalog::Object& target) const;
  // Rewrites only the files that hold a row which changes. Throws kQuery, showing the key, if the
  // result repeats one, or if one of its rows would replace several.
  void Write(TableWrite& write, const query::BoundQuery& rows) const;
};

}  // namespace lakana::write
