// A session's settings, which `SET` changes and `SHOW` reads. A value that would change a result
// in PostgreSQL either does so here too, or is refused.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pgwire/sql/commands.h"

namespace lakana::pgwire {

class Variables {
 public:
  using Values = std::map<std::string, std::string>;

  explicit Variables(const std::string& principal = {});

  // Throws for a name that is unknown, and for a value that can't be honoured.
  void Set(const SetCommand& command);
  // Makes today's values those that RESET returns to.
  void KeepAsDefaults() { defaults_ = values_; }
  // Ends the effect of `SET LOCAL`.
  void EndTransaction() { locals_.clear(); }

  // Returns the name as PostgreSQL spells it, and the value. Throws for a name that is unknown.
  std::pair<std::string, std::string> Get(std::string_view name) const;
  Values All() const;
  // Returns the settings whose changes the server must report to the client.
  Values Reported() const;

  // The namespaces of `search_path`, or nothing while it has PostgreSQL's default.
  std::optional<std::vector<std::string>> SearchPath() const;
  std::optional<std::int64_t> TimeoutSeconds() const;
  // Whether all statements of a transaction must see the same tables.
  bool WantsOneSnapshot() const;

 private:
  Values values_;  // The settings that this session has set.
  Values locals_;
  Values defaults_;
};

}  // namespace lakana::pgwire
