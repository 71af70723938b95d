#include "iceberg/shape.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/error_code.h"
#include "base/text.h"
#include "iceberg/file_column.h"

namespace lakana::iceberg {
namespace {

size_t CountLeaves(std::string_view column, const Type& type, int depth, int lists) {
  CheckDepth(column, depth, lists);
  if (!type.IsNested()) return 1;
  const int inner_lists = lists + (type.id == TypeId::kStruct ? 0 : 1);
  size_t leaves = 0;
  for (const Field& field : type.fields)
    leaves += CountLeaves(column, field.type, depth + 1, inner_lists);
  return leaves;
}

}  // namespace

void CheckWidth(std::string_view subject, size_t columns) {
  if (columns <= kMaxColumns) return;
  throw Error(
      ErrorKind::kQuery,
      fmt::format("{} has {}, and the limit is {}", subject,
                  Count(static_cast<int64_t>(columns), "column"), WithThousands(kMaxColumns)),
      "split them among several tables, or keep the values in rows or in a list");
}

void CheckDepth(std::string_view column, int depth, int lists) {
  if (depth <= kMaxTypeDepth && lists <= kMaxListDepth) return;
  constexpr size_t kLongestName = 100;  // A column with no alias is named by its whole expression.
  const std::string how =
      depth > kMaxTypeDepth
          ? fmt::format("types over {} deep", kMaxTypeDepth)
          : fmt::format("lists over {} deep, and couldn't be read back", kMaxListDepth);
  throw Error(ErrorKind::kQuery,
              fmt::format("column `{}` nests {}", Prefix(column, kLongestName), how),
              "store it as text, such as JSON")
      .With(ErrorCode::kUnstorableType, std::string(column));
}

void CheckShape(const std::vector<Field>& fields) {
  size_t leaves = 0;
  for (const Field& field : fields) {
    leaves += CountLeaves(field.name, field.type, 0, 0);
    if (field.name != kStoredFileColumn) continue;
    throw Error(ErrorKind::kQuery,
                fmt::format("the name `{}` is reserved, because the column `{}` is stored under it",
                            kStoredFileColumn, kFileColumn),
                "give the column another name")
        .With(ErrorCode::kBadColumnName, field.name);
  }
  CheckWidth(leaves > fields.size() ? "with its structs' fields, the table" : "the table", leaves);
}

}  // namespace lakana::iceberg
