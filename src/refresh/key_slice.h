// The rows of a query's result that have some values in a key column, and the rows of its inputs
// that are enough to compute them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "refresh/input.h"
#include "refresh/rules/analysis.h"

namespace lakana::refresh {

class KeySlice {
 public:
  // `column` and `inputs` must outlive it.
  KeySlice(const KeyColumn& column, KeySet keys, std::deque<Input>& inputs);

  const KeyColumn& column() const { return column_; }
  const KeySet& keys() const { return keys_; }
  // Returns the condition that picks the slice, over the result's columns by their positional
  // names.
  std::string Condition() const;

  // Returns the number of rows in the files of an input that must be read. Returns nothing if that
  // input can't be filtered by the key.
  std::optional<std::int64_t> RowsToRead(std::size_t table);
  // Filters each input that can be. The query then still gives the slice, but also incomplete rows
  // for other keys, which the caller must leave out. Two slices may filter the same `inputs`.
  void Filter(Substitutes& inputs);

 private:
  const catalog::LiveFiles& FilesOf(std::size_t table);

  const KeyColumn& column_;
  KeySet keys_;
  std::deque<Input>& inputs_;
  std::map<std::size_t, catalog::LiveFiles> files_;
};

// Adds clauses such as WHERE, which use the columns' positional names, to a query.
query::BoundQuery WithClauses(query::BoundQuery rows, const std::string& clauses);

}  // namespace lakana::refresh
