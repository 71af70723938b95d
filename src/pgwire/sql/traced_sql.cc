#include "pgwire/sql/traced_sql.h"

#include <numeric>

#include "base/error.h"
#include "engine/sql/allow_list.h"

namespace lakana::pgwire {

TracedSql TracedSql::Copy(std::string_view source, size_t begin, size_t end) {
  TracedSql copy(source.substr(begin, end - begin), begin);
  std::iota(copy.origins_.begin(), copy.origins_.end(), static_cast<uint32_t>(begin));
  return copy;
}

TracedSql TracedSql::Fill(std::string_view pattern, const std::vector<TracedSql>& arguments,
                          size_t origin) {
  TracedSql filled;
  for (size_t at = 0; (at = pattern.find('@')) != std::string_view::npos;) {
    filled += TracedSql(pattern.substr(0, at), origin);
    filled += pattern[at + 1] == '$' ? arguments.back() : arguments.at(pattern[at + 1] - '1');
    pattern.remove_prefix(at + 2);
  }
  filled += TracedSql(pattern, origin);
  return filled;
}

TracedSql TracedSql::Slice(size_t begin, size_t end) const {
  TracedSql slice;
  slice.text_ = text_.substr(begin, end - begin);
  slice.origins_.assign(origins_.data() + begin, origins_.data() + end);
  return slice;
}

TracedSql& TracedSql::operator+=(const TracedSql& more) {
  if (text_.size() + more.text_.size() > 8 * engine::kMaxSqlBytes)
    throw Error(ErrorKind::kTooLarge, "the query exceeds 8 MiB once it is in the engine's SQL");
  text_ += more.text_;
  origins_.insert(origins_.end(), more.origins_.begin(), more.origins_.end());
  return *this;
}

}  // namespace lakana::pgwire
