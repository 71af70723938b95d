// What a name in a file means.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lsp/analysis/analysis.h"

namespace lakana::lsp {

struct TableSymbol {
  std::string name;
};

struct CteSymbol {
  const Cte* cte;
};

// The alias of a relation.
struct RelationSymbol {
  const Relation* relation;
};

// A column that a SELECT reads, or a field inside it.
struct ColumnSymbol {
  std::vector<const Relation*> relations;  // More than one has it after `USING`.
  std::string name;
  const engine::Column* value;  // The column, or the field.
  bool is_field = false;
};

// A column that a SELECT names with an alias.
struct AliasSymbol {
  const Block* block;
  std::size_t token;
};

// These two names are in lower case.
struct MacroSymbol {
  std::string name;
};
struct VariableSymbol {
  std::string name;
};

using Symbol = std::variant<TableSymbol, CteSymbol, RelationSymbol, ColumnSymbol, AliasSymbol,
                            MacroSymbol, VariableSymbol>;

struct Mention {
  Symbol symbol;
  Span span;
};

std::optional<Mention> MentionOfToken(Analysis& analysis, const SourceFile& file,
                                      std::size_t token);
// Outside SQL, as in front-matter or in Python, it finds only the whole names of tables.
std::optional<Mention> MentionAt(Analysis& analysis, const SourceFile& file, std::size_t offset);

// Returns the relations that an expression at `token` sees: a list for each block, nearest first.
std::vector<std::vector<const Relation*>> RelationsInScope(const Outline& outline,
                                                           std::size_t token);
// Returns the columns of the relation, or the fields of the struct, that `qualifier.` names.
const Columns* FindMembers(Analysis& analysis, const SourceFile& file, std::size_t token,
                           const std::vector<std::string>& qualifier);

// Returns the run of letters, digits and dots around `offset`, which may be empty.
Span DottedWordAt(const std::string& text, std::size_t offset);

}  // namespace lakana::lsp
