// Rewrites a client's query, so that what PostgreSQL's tools generate keeps its meaning in the
// engine. Whatever isn't known to differ stays as it is. The result is still a user's SQL, which
// the allow-list checks. Views and policies never pass through here, so they keep their meaning.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "pgwire/protocol/messages.h"
#include "pgwire/sql/peers.h"
#include "pgwire/sql/session_facts.h"
#include "pgwire/sql/traced_sql.h"

namespace lakana::engine {
class MacroRegistry;
}

namespace lakana::pgwire {

struct Translation {
  TracedSql sql;                        // Each `$n` is now the variable ParameterName(n).
  std::vector<SetCommand> assignments;  // What its calls of `set_config` set.
  std::set<std::size_t> arrays;         // The parameters that are the whole of `ANY(...)`.
  std::set<std::size_t> oids;           // The parameters that are cast to `oid`, or to `oid[]`.
  // How parameters stand to the values whose types kInferTypes gives them.
  std::map<std::size_t, Relation> relations;
  // The catalog's types that the engine lacks, by the aliases of the columns that have them.
  std::map<std::string, Oid> catalog_types;
  bool is_reusable = true;  // False if it may differ, or expire, in a later call.
  bool divides = false;
};

// The engine can't infer a type through `x = ANY($1)`, so kInferTypes gives `x = ($1)`. It
// compares the parameter of `x + $1` with `x` too.
enum class Purpose : std::uint8_t { kRun, kInferTypes };

// An error's offset is one into `sql`.
Translation Translate(const std::string& sql, const SessionFacts& session,
                      engine::MacroRegistry& macros, Purpose purpose = Purpose::kRun);

std::string ParameterName(std::size_t number);

}  // namespace lakana::pgwire
