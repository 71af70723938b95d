#include "write/row_comparison.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/sql/quote.h"

namespace lakana::write {

std::string Differs(const std::string& a, const std::string& b, const iceberg::Type& type) {
  std::vector<std::string> left;
  std::vector<std::string> right;
  AddIdentifyingValues(a, type, left);
  AddIdentifyingValues(b, type, right);
  for (size_t i = 0; i < left.size(); ++i) left[i] += " IS DISTINCT FROM " + right[i];
  return Join(left, " OR ");
}

void AddIdentifyingValues(const std::string& value, const iceberg::Type& type,
                          std::vector<std::string>& values) {
  values.push_back(value);
  if (!type.HoldsFloat()) return;
  values.push_back(type.IsNested() ? value + "::VARCHAR"
                                   : fmt::format("({0} = 0 AND signbit({0}))", value));
}

int64_t CountRowsNotIn(const TableWrite& write, const std::string& rows, const std::string& others,
                       Compared compared) {
  std::vector<std::string> values;
  for (size_t i = 0; i < write.Fields().size(); ++i)
    AddIdentifyingValues(engine::PositionalName(i), write.Fields()[i].type, values);
  std::string items = Join(values, ", ");
  if (compared == Compared::kByHashes) items = "hash(" + items + ")";
  return write.Query(
      fmt::format("SELECT count(*) FROM (SELECT {0} FROM ({1}) EXCEPT ALL SELECT {0} FROM ({2}))",
                  items, rows, others))[0][0];
}

}  // namespace lakana::write
