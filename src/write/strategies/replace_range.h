// The result's rows in a range of one column replace the table's rows in that range. The range is
// the run's period, or else it starts at the cursor and has no end.
#pragma once

#include <string>
#include <vector>

#include "write/cursor.h"
#include "write/run_terms.h"
#include "write/strategy.h"

namespace lakana::write {

struct ReplaceRange {
  static constexpr bool kKeepsRows = true;

  Cursor cursor;
  RunTerms run;

  std::vector<iceberg::Field> TableFields(std::vector<iceberg::Field> result) const;
  std::string Narrowing(const query::Context& context, const catalog::Object& target) const;
  // Removes no file if the range's old rows are unchanged.
  void Write(TableWrite& write, const query::BoundQuery& rows) const;
};

}  // namespace lakana::write
