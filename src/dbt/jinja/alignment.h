// Finds where the parts of a template ended up in the SQL that dbt compiled from it.
//
// The template becomes a pattern: its text matches itself, an `if` matches any of its arms, a `for`
// repeats, and an expression matches anything. Spaces are ignored. A part is located only if its
// place is certain, and whatever isn't located counts as frozen.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dbt/jinja/macros.h"

namespace lakana::dbt {

// How the text of a branch names the model's own table.
inline constexpr const char* kOwnTable = "__this";

// How the text of an incremental arm stands for a variable's value.
inline std::string PlaceholderOf(const std::string& variable) {
  return "__var_" + variable + "__end";
}

struct Alignment {
  struct Value {
    std::string variable;
    std::size_t begin = 0;
    std::size_t end = 0;
  };
  // An `{% if is_incremental() %}`. An arm's text is known if it has no other Jinja,
  // though the incremental one may have variables.
  struct Branch {
    std::optional<std::string> incremental_text;
    std::optional<std::string> full_text;
    bool is_taken = false;  // Whether bytes [begin, end) are the incremental arm.
    std::size_t begin = 0;
    std::size_t end = 0;
    bool is_placed = true;  // False if the arm of a full refresh may be at other bytes.
    // Maps each variable that the incremental arm uses to its default value, or to "".
    std::map<std::string, std::string> variables;
  };
  struct Comment {
    std::string text;
    std::size_t offset = 0;  // A byte of the line that it belongs to.
  };

  std::vector<Value> values;
  std::vector<Branch> branches;
  std::vector<Comment> comments;
  FrozenInputs frozen;
};

// `relations` are the texts that the template's `ref`, `source` and `this` may have become.
Alignment Align(const std::string& source, const std::string& compiled,
                const std::vector<std::string>& relations, const JinjaMacros& macros);

}  // namespace lakana::dbt
