// The shape of a query: its CTEs, its SELECTs and what each one reads. It is found from tokens
// alone, since DuckDB's parser gives nothing for half-typed text. It says where names are; the
// binder says which columns they have.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/sql/tokens.h"
#include "lsp/protocol/positions.h"

namespace lakana::lsp {

// Tokens [first, end).
struct TokenRange {
  std::size_t first = 0;
  std::size_t end = 0;

  bool Has(std::size_t token) const { return token >= first && token < end; }
};

// One entry of a FROM clause: a table, a CTE, a subquery or a table function.
struct Relation {
  std::size_t block = 0;
  TokenRange tokens;  // With its alias.
  TokenRange name;    // Empty unless it is a table or a CTE.
  std::optional<std::size_t> alias;
  std::optional<std::size_t> cte;
  std::optional<std::size_t> body;  // The first block of a subquery.
};

struct SelectItem {
  TokenRange tokens;
  std::optional<std::size_t> name;  // The token that names its column.
  bool has_alias = false;
};

// One SELECT, without its WITH clause and the other sides of a union.
struct Block {
  TokenRange tokens;
  std::optional<std::size_t> parent;  // The block whose relations it sees too.
  std::vector<std::size_t> relations;
  std::vector<SelectItem> items;
  std::optional<std::size_t> order_by;  // The token that starts that clause.
};

struct Cte {
  TokenRange tokens;     // The first is its name.
  TokenRange scope;      // Where its name means it.
  std::size_t open = 0;  // The parenthesis before its query.
  bool is_recursive = false;
  std::optional<std::size_t> body;
};

struct Outline {
  // It accepts any text, and leaves out what comes before `start`.
  Outline(std::string text, std::size_t start);

  // Whether the token is a quoted name, or a word that is no keyword, number or variable.
  bool IsName(std::size_t token) const;
  bool IsNamed(std::size_t token, const std::string& name) const;
  // Returns all of `a.b.c` for any of its names.
  TokenRange DottedNameAt(std::size_t token) const;
  std::vector<std::string> PartsOf(TokenRange dotted_name) const;
  Span SpanOf(TokenRange range) const;
  Span SpanOf(std::size_t token) const { return SpanOf({token, token + 1}); }
  std::string TextOf(TokenRange range) const;

  // Returns the word or the quoted name that `offset` is in, or just after.
  std::optional<std::size_t> WordAt(std::size_t offset) const;
  // Returns the innermost block that holds the token, or the gap before it.
  std::optional<std::size_t> BlockAt(std::size_t token) const;

  engine::TokenizedSql sql;
  std::vector<Block> blocks;  // Each comes before those inside it.
  std::vector<Relation> relations;
  std::vector<Cte> ctes;
  std::optional<std::size_t> top;     // The block that names the result's columns.
  std::set<std::size_t> table_slots;  // The tokens at which a relation starts, or should.
};

}  // namespace lakana::lsp
