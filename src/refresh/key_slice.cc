#include "refresh/key_slice.h"

namespace lakana::refresh {

KeySlice::KeySlice(const KeyColumn& column, KeySet keys, std::deque<Input>& inputs)
    : column_(column), keys_(std::move(keys)), inputs_(inputs) {}

std::string KeySlice::Condition() const { return keys_.Has({PositionalSql(column_.value)}); }

const catalog::LiveFiles& KeySlice::FilesOf(size_t table) {
  if (!files_.contains(table))
    files_[table] = inputs_.at(table).FilesWith(keys_, column_.paths.values.at(table));
  return files_.at(table);
}

std::optional<int64_t> KeySlice::RowsToRead(size_t table) {
  if (!column_.paths.CanFilter(table)) return std::nullopt;
  return catalog::RowsIn(FilesOf(table));
}

void KeySlice::Filter(Substitutes& inputs) {
  for (const auto& [table, values] : column_.paths.values) {
    if (!column_.paths.CanFilter(table)) continue;
    Input& input = inputs_.at(table);
    inputs[table] = input.RowsWith(
        keys_, values, inputs.contains(table) ? inputs.at(table) : input.RowsOf(FilesOf(table)));
  }
}

query::BoundQuery WithClauses(query::BoundQuery rows, const std::string& clauses) {
  rows.sql = engine::SelectFrom(rows.sql, rows.columns.size(), "*").Wrap("", " " + clauses);
  return rows;
}

}  // namespace lakana::refresh
