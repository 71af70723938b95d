#include "engine/sql/spliced_sql.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/macros/macro_registry.h"
#include "engine/sql/file_column.h"

namespace lakana::engine {
namespace {

// DuckDB names an unnamed column after its expression, and quotes expressions in errors. A table's
// scan, with its files' paths, would be part of that; its alias, which follows, is enough.
std::string WithoutScans(std::string text, std::string_view scan) {
  for (size_t at = text.find(scan); at != std::string::npos; at = text.find(scan, at)) {
    int depth = 0;
    char quote = 0;
    size_t end = at;
    do {
      const char c = text[end++];
      if (quote != 0) {
        quote = c == quote ? '\0' : quote;
      } else if (c == '\'' || c == '"') {
        quote = c;
      } else if (c == '(' || c == ')') {
        depth += c == '(' ? 1 : -1;
      }
    } while (depth > 0 && end < text.size());
    if (text.compare(end, 4, " AS ") == 0) end += 4;
    text.erase(at, end - at);
  }
  return text;
}

std::string WithoutScans(std::string text) {
  text = WithoutScans(std::move(text), "(SELECT __scan.* FROM ");
  return WithoutScans(WithoutScans(std::move(text), "(SELECT * FROM read_parquet("),
                      R"((SELECT * FROM "temp".main.__barrier_)");
}

}  // namespace

SplicedSql::SplicedSql(const ParsedQuery& query, const std::vector<std::string>& selects) {
  std::vector<TextEdit> edits = query.qualifiers;
  edits.insert(edits.end(), query.substitutions.begin(), query.substitutions.end());
  for (size_t i = 0; i < query.tables.size(); ++i) {
    const TableReference& table = query.tables[i];
    edits.push_back({table.begin, table.end,
                     fmt::format(" {}({}){} ", table.before, selects.at(i), table.after)});
    if (table.at) edits.push_back({table.at->begin, table.at->end, " "});
  }
  std::ranges::sort(edits, {}, &TextEdit::begin);
  edits.push_back({query.text.size(), query.text.size()});
  size_t copied = 0;
  for (const TextEdit& edit : edits) {
    // The parser copies some expressions, so one place may be found twice.
    if (edit.begin < copied) continue;
    spans_.push_back({text_.size(), copied, true});
    text_.append(query.text, copied, edit.begin - copied);
    spans_.push_back({text_.size(), edit.begin, false});
    const auto table =
        std::ranges::lower_bound(query.tables, edit.begin, {}, &TableReference::begin);
    if (table != query.tables.end() && table->begin == edit.begin) {
      tables_.emplace_back(text_.size() + edit.text.find('(') + 1,
                           selects[table - query.tables.begin()].size());
    }
    text_ += edit.text;
    copied = edit.end;
  }
  end_ = text_.size();
}

void SplicedSql::Include(const SplicedSql& part) {
  if (prelude_.empty()) prelude_ = part.prelude_;
  for (const Barrier& barrier : part.barriers_) {
    if (std::ranges::count(barriers_, barrier.select, &Barrier::select) == 0)
      barriers_.push_back(barrier);
  }
}

std::string SplicedSql::SetUp() const {
  std::string statements = prelude_;
  for (const Barrier& barrier : barriers_) statements += barrier.set_up + ";";
  return statements;
}

void SplicedSql::Conceal(Error& error, bool read_rows, Engine& engine,
                         const Cancellation& cancel) const {
  if (barriers_.empty() || cancel.Stopped()) return;
  if (error.kind == ErrorKind::kStorage || error.message.find(".parquet") != std::string::npos) {
    error = HiddenFileError(error.kind);
    return;
  }
  if (error.kind != ErrorKind::kQuery) return;
  // TRY lets a few errors through, such as an unknown time zone, and they quote a value.
  for (const Barrier& barrier : barriers_) {
    try {
      engine.Execute(barrier.probe + (read_rows ? "" : " LIMIT 0"), cancel);
    } catch (const Error&) {
      cancel.Check();
      error = {error.kind,
               "a table can't be read under your row filters and column masks, which hide why",
               "ask whoever manages them to try their expressions on all of its rows"};
      return;
    }
  }
}

SplicedSql SplicedSql::Wrap(std::string_view before, std::string_view after) const {
  SplicedSql wrapped(fmt::format("{}{}{}", before, text_, after));
  wrapped.prelude_ = prelude_;
  wrapped.barriers_ = barriers_;
  wrapped.spans_ = spans_;
  for (Span& span : wrapped.spans_) span.at += before.size();
  wrapped.tables_ = tables_;
  for (auto& [offset, length] : wrapped.tables_) offset += before.size();
  wrapped.end_ = end_ + before.size();
  return wrapped;
}

SplicedSql SplicedSql::WithTables(
    const std::function<std::string(const SplicedSql&)>& replace) const {
  std::string text;
  size_t copied = 0;
  for (const auto& [offset, length] : tables_) {
    SplicedSql table(text_.substr(offset, length));
    table.Include(*this);
    text.append(text_, copied, offset - copied).append(replace(table));
    copied = offset + length;
  }
  return SplicedSql(text.append(text_, copied));
}

void SplicedSql::Translate(Error& error) const {
  error.message = WithoutScans(std::move(error.message));
  if (MissesFileColumn(error)) {
    error.hint =
        "`*` leaves out a source's `_file`; write `SELECT *, _file` in the asset or the subquery "
        "that reads the source";
  }
  if (!error.offset) return;
  const size_t at = *error.offset;
  const auto next = std::ranges::upper_bound(spans_, at, {}, &Span::at);
  if (next == spans_.begin() || at >= end_) {
    error.offset.reset();
    error.length = 0;
    return;
  }
  const Span& span = *std::prev(next);
  error.offset = span.source + (span.verbatim ? at - span.at : 0);
  // A range that reaches into spliced text has another length in the user's query.
  if (!span.verbatim || (next != spans_.end() && at + error.length > next->at)) error.length = 0;
}

void SplicedSql::Explain(Error& error, bool read_rows, Engine& engine,
                         const Cancellation& cancel) const {
  Conceal(error, read_rows, engine, cancel);
  Translate(error);
}

std::vector<Column> SplicedSql::Describe(Engine& engine, const Cancellation& cancel) const {
  try {
    std::vector<Column> columns = engine.Describe(text_, cancel, SetUp());
    for (Column& column : columns)
      column.name = WithoutMacroPrefixes(WithoutScans(std::move(column.name)));
    return columns;
  } catch (Error& error) {
    Explain(error, /*read_rows=*/false, engine, cancel);
    throw;
  }
}

Json SplicedSql::Execute(Engine& engine, const Cancellation& cancel) const {
  try {
    return engine.Execute(text_, cancel, SetUp());
  } catch (Error& error) {
    Explain(error, /*read_rows=*/true, engine, cancel);
    throw;
  }
}

Engine::NextBatch SplicedSql::OpenBatches(Engine& engine) const {
  return [this, &engine, next = engine.OpenBatches(text_, SetUp())](const Cancellation& cancel) {
    try {
      return next(cancel);
    } catch (Error& error) {
      Explain(error, /*read_rows=*/true, engine, cancel);
      throw;
    }
  };
}

std::string PositionalName(size_t index) { return fmt::format("__column{}", index); }

SplicedSql SelectFrom(const SplicedSql& sql, size_t columns, std::string_view select_list) {
  std::vector<std::string> names;
  names.reserve(columns);
  for (size_t i = 0; i < columns; ++i) names.push_back(PositionalName(i));
  return sql.Wrap(fmt::format("SELECT {} FROM (", select_list),
                  fmt::format(") AS __result({})", Join(names, ", ")));
}

}  // namespace lakana::engine
