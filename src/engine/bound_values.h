// Values that reach the engine apart from the SQL that uses them, so they are never parsed as SQL.
// The SQL reads them from a variable of its session. Unlike a prepared statement's parameters, they
// are then constants in every plan, and so they help to skip files.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lakana::engine {

// The values that an engine's calls may use. Thread-safe.
class ValueRegistry {
 public:
  // Returns the body of a kBind message for the values that `sql` reads, or "" if it reads none.
  std::string For(std::string_view sql);

 private:
  friend class BoundValues;

  std::mutex mutex_;
  std::map<std::string, std::string> json_by_name_;  // Guarded by mutex_.
};

// Registers the values for as long as it exists. One statement can read only one such object.
class BoundValues {
 public:
  // REQUIRES: the values are UTF-8.
  BoundValues(ValueRegistry& registry, const std::vector<std::optional<std::string>>& values);
  BoundValues(const BoundValues&) = delete;
  BoundValues& operator=(const BoundValues&) = delete;
  ~BoundValues();

  // Returns an expression that gives a value as VARCHAR. Users' own SQL may not hold it.
  std::string Sql(std::size_t index) const;

 private:
  ValueRegistry& registry_;
  const std::string name_;
};

}  // namespace lakana::engine
