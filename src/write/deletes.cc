#include "write/deletes.h"

#include <fmt/format.h>

#include "base/error_code.h"
#include "write/cursor.h"

namespace lakana::write {

void Deletes::Check(const std::vector<iceberg::Field>& result) const {
  if (flag.empty()) return;
  const iceberg::Type& type = FindKey(result, flag, "delete_when").type;
  if (type.id == iceberg::TypeId::kBoolean) return;
  throw Error(
      ErrorKind::kQuery,
      fmt::format("the delete_when `{}` has type {}, but must be a boolean", flag, type.ToString()),
      "make a column that is true for a deleted row, as in `op = 'D' AS is_deleted`; in a "
      "source, give it the type `boolean` under `columns`")
      .With(ErrorCode::kBadSetting, "delete_when=" + flag);
}

void Deletes::CheckEmptyResult() const {
  if (on_missing != OnMissing::kDelete) return;
  throw Error(ErrorKind::kQuery, "the result is empty, so `on_missing` would delete every key",
              "check the input, since this is usually an outage; if the result may really be "
              "empty, give the asset `allow_empty: true` (in Python, `allow_empty=True`)");
}

}  // namespace lakana::write
