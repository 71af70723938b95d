// The versions of an environment's tables and views at one moment.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "query/context.h"

namespace lakana::pgwire {

class Snapshot {
 public:
  explicit Snapshot(const query::Context& context);

  // Throws a serialization failure if one of them is new, or has changed since that moment.
  void Check(const std::vector<catalog::Object>& objects) const;

 private:
  std::map<std::string, std::int64_t> versions_;  // By the object's id.
};

}  // namespace lakana::pgwire
