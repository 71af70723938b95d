// SQL that the engine can run: a user's query, with a subquery in the place of each table.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "engine/sql/barrier.h"
#include "engine/sql/parsed_query.h"
#include "engine/types/sql_type.h"

namespace lakana::engine {

class SplicedSql {
 public:
  SplicedSql() = default;
  // SQL of our own, in which no position means anything to a user.
  explicit SplicedSql(std::string text) : text_(std::move(text)) {}
  // The rows behind a barrier. Their text runs only in an object that has the barrier.
  explicit SplicedSql(const Barrier& barrier) : text_(barrier.select), barriers_{barrier} {}
  // `selects[i]` gives the rows of `query.tables[i]`.
  SplicedSql(const ParsedQuery& query, const std::vector<std::string>& selects);

  const std::string& text() const { return text_; }

  // Takes the barriers of `part`, whose text is in this one's.
  void Include(const SplicedSql& part);

  // Statements that make temporary objects for it. Wrap and Include pass them on.
  void RunAfter(std::string statements) { prelude_ = std::move(statements); }

  // This SQL inside other SQL.
  SplicedSql Wrap(std::string_view before, std::string_view after) const;

  // This SQL with another SELECT in the place of each table's or view's. Errors lose their places.
  SplicedSql WithTables(const std::function<std::string(const SplicedSql&)>& replace) const;

  // These run the SQL. An error's offset is one into the user's query, or absent.
  std::vector<Column> Describe(Engine& engine, const Cancellation& cancel) const;
  Json Execute(Engine& engine, const Cancellation& cancel) const;
  // This object must outlive the result.
  Engine::NextBatch OpenBatches(Engine& engine) const;
  // Turns an error's offset into `text()` into an offset into the user's query.
  void Translate(Error& error) const;

 private:
  friend class ResultStream;

  // From `at` on, the text is the user's from `source` on, or stands for what is at `source`.
  struct Span {
    std::size_t at;
    std::size_t source;
    bool verbatim;
  };

  std::string SetUp() const;
  // Makes a failure fit to show, with Conceal and Translate.
  void Explain(Error& error, bool read_rows, Engine& engine, const Cancellation& cancel) const;
  // Takes out of a failure what the barriers keep back.
  void Conceal(Error& error, bool read_rows, Engine& engine, const Cancellation& cancel) const;

  std::string text_;
  std::string prelude_;
  std::vector<Barrier> barriers_;
  std::vector<Span> spans_;
  std::vector<std::pair<std::size_t, std::size_t>> tables_;  // Each SELECT's offset and length.
  std::size_t end_ = 0;                                      // Where the last span ends.
};

// The name that SelectFrom gives to column `index`.
std::string PositionalName(std::size_t index);
// `SELECT select_list FROM (sql)`, where the result's columns have their positional names.
SplicedSql SelectFrom(const SplicedSql& sql, std::size_t columns, std::string_view select_list);

}  // namespace lakana::engine
