// The macros of a dbt project and its packages, and what Jinja code depends on through them.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "dbt/jinja/pieces.h"
#include "dbt/manifest.h"

namespace lakana::dbt {

// What compiled SQL took from outside its template, and now holds as plain text.
struct FrozenInputs {
  std::set<std::string> variables;
  std::set<std::string> settings;     // Such as `env_var('REGION')` and `target.name`.
  std::set<std::string> clocks;       // Such as `run_started_at`.
  std::set<std::string> inspections;  // Calls that ask the database, such as `run_query`.
  bool asks_if_incremental = false;

  // Adds a note about `file` for each kind, except for `asks_if_incremental`.
  void AddTo(Report& report, const std::string& file) const;
};

struct JinjaMacro {
  std::string package;
  std::vector<Piece> pieces;
  std::vector<std::string> callees;  // The ids of the macros that dbt saw it call.
};

class JinjaMacros {
 public:
  // dbt's own macros are left out.
  explicit JinjaMacros(const Manifest& manifest);

  // Returns the macro that `name` means, in `package` if that isn't empty. Null if it isn't clear.
  const JinjaMacro* Find(const std::string& package, const std::string& name) const;

  // Adds what the code uses, directly or through macros.
  void Scan(const Words& words, FrozenInputs& frozen) const;
  void Scan(std::span<const Piece> pieces, FrozenInputs& frozen) const;

 private:
  using Seen = std::set<const JinjaMacro*>;

  void ScanWords(const Words& words, FrozenInputs& frozen, Seen& seen) const;
  void ScanMacro(const JinjaMacro& macro, FrozenInputs& frozen, Seen& seen) const;

  std::map<std::string, JinjaMacro> by_id_;
  std::map<std::string, std::vector<const JinjaMacro*>> by_name_;
};

}  // namespace lakana::dbt
