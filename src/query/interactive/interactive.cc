#include "query/interactive/interactive.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/parquet/scan.h"
#include "engine/sql/allow_list.h"
#include "engine/sql/quote.h"
#include "engine/sql/tokens.h"
#include "query/context.h"
#include "query/files.h"
#include "query/interactive/information_schema.h"
#include "query/interactive/pivot_values.h"
#include "query/interactive/plan_text.h"
#include "query/results.h"

namespace lakana::query {
namespace {

// Returns the name that the tokens from `first` on spell, or "" if they are more than a name.
std::string NameFrom(const engine::TokenizedSql& sql, size_t first) {
  std::vector<std::string> parts;
  size_t end = sql.tokens.size();
  while (end > first && sql.Is(end - 1, ";")) --end;
  for (size_t i = first; i < end; i += 2) {
    if (sql.tokens[i].kind == engine::Token::Kind::kSymbol || (i + 1 < end && !sql.Is(i + 1, ".")))
      return "";
    parts.push_back(sql.Name(i));
  }
  return Join(parts, ".");
}

bool AsksToAnalyze(const engine::TokenizedSql& sql) {
  return sql.Is(1, "ANALYZE") || sql.Is(1, "ANALYSE");
}

bool AsksToDescribe(const engine::TokenizedSql& sql) {
  return sql.Is(0, "DESCRIBE") || sql.Is(0, "DESC") || sql.Is(0, "SHOW");
}

// Returns the query that answers `SHOW [ALL] TABLES [FROM namespace]` or `SHOW SCHEMAS`, or "".
std::string QueryOfListing(const engine::TokenizedSql& sql) {
  if (!sql.Is(0, "SHOW")) return "";
  if (sql.Is(1, "SCHEMAS") && NameFrom(sql, 1) == sql.Name(1))
    return "SELECT schema_name AS name FROM information_schema.schemata";
  const size_t word = sql.Is(1, "ALL") ? 2 : 1;
  if (!sql.Is(word, "TABLES")) return "";
  std::string all =
      "SELECT table_schema || '.' || table_name AS name FROM information_schema.tables";
  if (NameFrom(sql, word) == sql.Name(word)) return all;
  const std::string space = NameFrom(sql, word + 2);
  if (space.empty() || (!sql.Is(word + 1, "FROM") && !sql.Is(word + 1, "IN"))) return "";
  return fmt::format("{} WHERE lower(table_schema) = lower({})", all, engine::QuoteText(space));
}

// Returns the query in `DESCRIBE t` or `EXPLAIN SELECT ...`, at the same offsets.
std::string QueryInStatement(const std::string& statement) {
  const engine::TokenizedSql sql = engine::Tokenize(statement);
  const bool explains = sql.Is(0, "EXPLAIN");
  size_t first = explains && AsksToAnalyze(sql) ? 2 : 1;
  if (!explains && sql.Is(1, "TABLE")) first = 2;
  std::string query = statement;
  query.replace(0, sql.tokens[first - 1].end, sql.tokens[first - 1].end, ' ');
  if (!explains && !NameFrom(sql, first).empty()) query.replace(0, 4, "FROM");
  return query;
}

// The reader's advice names options that a query doesn't have.
void PointToLoad(std::string& advice) {
  advice = ReplaceAll(advice, "pass `--", "use `lakana load` with `--");
}

}  // namespace

InteractiveBinder::InteractiveBinder(const Context& context, engine::Definitions definitions,
                                     TableResolver own_tables)
    : context_(context), definitions_(std::move(definitions)), own_tables_(std::move(own_tables)) {}

BoundQuery InteractiveBinder::Bind(const std::string& statement) {
  const engine::TokenizedSql sql = engine::Tokenize(statement);
  if (const std::string listing = QueryOfListing(sql); !listing.empty()) return BindQuery(listing);
  if (sql.Is(0, "EXPLAIN")) return Explain(QueryInStatement(statement), AsksToAnalyze(sql));
  return AsksToDescribe(sql) ? Describe(QueryInStatement(statement)) : BindQuery(statement);
}

BoundQuery InteractiveBinder::BindQuery(const std::string& sql, const TableResolver& first) {
  const auto bind = [&](const std::string& text) {
    return query::Bind(context_, text, definitions_, {}, engine::FileInStar::kHidden,
                       [&](const engine::TableReference& table) {
                         auto resolved = Resolve(table);
                         return resolved || !first ? resolved : first(table);
                       });
  };
  const std::string listed = ListPivotValues(context_, sql, bind);
  if (listed == sql) return bind(sql);
  has_used_extras_ = has_pivoted_ = true;
  try {
    return bind(listed);
  } catch (Error& error) {
    // Only the text before the first list of values is where the user put it.
    const auto same = static_cast<size_t>(std::ranges::mismatch(sql, listed).in1 - sql.begin());
    if (error.offset > same) error.offset.reset();
    throw;
  }
}

std::optional<ResolvedTable> InteractiveBinder::Resolve(const engine::TableReference& table) {
  if (auto own = own_tables_ ? own_tables_(table) : std::nullopt) return own;
  if (table.at && table.is_file) throw engine::QueryError(table.begin, "a file has no snapshots");
  if (!table.is_file) {
    const std::string select = table.at ? "" : SelectInformationSchema(context_, table.name);
    if (select.empty()) return std::nullopt;
    has_used_extras_ = true;
    return ResolvedTable{engine::SplicedSql(select)};
  }
  has_used_extras_ = true;
  if (!files_.contains(table.name)) {
    if (!fs::exists(table.name)) {
      throw Error(
          ErrorKind::kNotFound, fmt::format("there is no file {}", table.name),
          "name one file; a source reads several, and a table's name takes no single quotes");
    }
    const ingest::DataFile file{.path = table.name, .name = table.name, .is_private_copy = false};
    try {
      files_[table.name] =
          BindDataFile(context_, file, folders_.emplace_back(context_.scratch).path(), notes_).sql;
    } catch (Error& error) {
      PointToLoad(error.hint);
      throw;
    }
    std::ranges::for_each(notes_, PointToLoad);
  }
  return ResolvedTable{files_.at(table.name)};
}

BoundQuery InteractiveBinder::Describe(const std::string& sql) {
  has_used_extras_ = true;
  Json rows = Json::array();
  for (const auto& [name, type] : BindQuery(sql).columns)
    rows.push_back(Json::array({name, type.ToString()}));
  return BindFiles(context_, SelectOfRows({{"column_name"}, {"column_type"}}, rows));
}

bool InteractiveBinder::HidesAnything(const BoundQuery& query) const {
  if (std::ranges::any_of(query.policies, &catalog::CallerPolicies::Any)) return true;
  return context_.database.Read([&](db::Transaction& tx) {
    return std::ranges::any_of(query.objects, [&](const catalog::Object& object) {
      return !context_.Guard(tx).MayOnObject(access::Right::kReadTable, object.name);
    });
  });
}

// A plan shows the conditions, the statistics and the row counts of all that a query reads. So
// where the caller may not see all of that, the query is explained over a copy of what they may.
BoundQuery InteractiveBinder::Explain(const std::string& sql, bool analyze) {
  has_used_extras_ = true;
  BoundQuery query = BindQuery(sql);
  if (HidesAnything(query)) {
    query =
        BindQuery(sql, [&](const engine::TableReference& table) -> std::optional<ResolvedTable> {
          if (table.at) {
            throw engine::QueryError(
                table.begin, "a query that reads under a policy can't be explained with `AT`");
          }
          const BoundQuery visible =
              query::Bind(context_, "FROM " + engine::QuoteTable(table.name));
          if (!HidesAnything(visible)) return std::nullopt;
          const fs::path copy = folders_.emplace_back(context_.scratch).path() / "visible.parquet";
          ExportRows(context_, visible, {}, copy);
          return ResolvedTable{engine::SplicedSql(engine::ScanParquet(copy))};
        });
    // A policy may have been made since a table was looked at.
    if (HidesAnything(query))
      throw Error(ErrorKind::kConflict, "a table's policies changed meanwhile", "try again");
  }
  const Json plan =
      query.sql.Wrap(analyze ? "EXPLAIN (ANALYZE, FORMAT JSON) " : "EXPLAIN (FORMAT JSON) ", "")
          .Execute(context_.engine, context_.cancel);
  return BindFiles(
      context_,
      SelectOfRows({{"query_plan"}}, Json::array({Json::array({DrawPlan(plan.at(0).at(1))})})));
}

}  // namespace lakana::query
