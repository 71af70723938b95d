// Takes secrets' values out of text.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/error.h"

namespace lakana::secrets {

// Finds a value as it is, as JSON, Python or a URL would quote it, and by each of its long lines.
class Redactor {
 public:
  explicit Redactor(const std::map<std::string, std::string>& values_by_name);

  // For a stream. Holds back what may be the start of a value, until more comes or `is_last`.
  std::string Next(std::string_view text, bool is_last = false);
  void Redact(Error& error) const;

 private:
  std::set<std::string> forms_;
  std::string held_;
  std::size_t masked_ = 0;  // So many bytes of `held_` belong to a value that was already replaced.
};

}  // namespace lakana::secrets
