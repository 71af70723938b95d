// Chooses the materialization that keeps the rows that an incremental model keeps in dbt.
#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "dbt/assets/cursor_filter.h"
#include "dbt/assets/filter_flow.h"
#include "dbt/assets/key_tests.h"
#include "dbt/conversion.h"
#include "dbt/sql_text.h"
#include "engine/sql/quote.h"

namespace lakana::dbt {
namespace {

constexpr int64_t kSecondsInDay = 86400;

std::string DurationText(int64_t seconds) {
  if (seconds % kSecondsInDay == 0) return fmt::format("{}d", seconds / kSecondsInDay);
  return seconds % 3600 == 0 ? fmt::format("{}h", seconds / 3600) : fmt::format("{}s", seconds);
}

class IncrementalMapping {
 public:
  IncrementalMapping(Conversion& conversion, const Node& node, Query& query, Keys& keys)
      : conversion_(conversion),
        node_(node),
        query_(query),
        keys_(keys),
        strategy_(TextAt(node.config(), "incremental_strategy")) {}

  void Choose() {
    if (At(node_.config(), "full_refresh") == true) return;  // dbt rebuilds it every time.
    if (strategy_ == "microbatch") return MapBatches();
    if (!strategy_.empty() && strategy_ != "default" && strategy_ != "append" &&
        strategy_ != "merge" && strategy_ != "delete+insert")
      return MakePlainTable(fmt::format("The strategy `{}` has no counterpart", strategy_));
    for (const std::string& key : TextsAt(node_.config(), "unique_key")) {
      if (strategy_ == "append") break;  // dbt ignores the key.
      const std::optional<std::string> column = AsColumnName(key);
      if (!column) return MakePlainTable(fmt::format("The `unique_key` `{}` isn't a column", key));
      unique_key_.push_back(*column);
    }
    const std::optional<CursorFilter> cursor = FindCursor();
    const bool replaces_ranges = cursor && strategy_ != "merge" && unique_key_.size() == 1 &&
                                 FoldColumn(unique_key_[0]) == FoldColumn(cursor->key);
    if (replaces_ranges || (cursor && unique_key_.empty())) return MapRange(*cursor);
    if (unique_key_.empty()) {
      return MakePlainTable(query_.filters.empty()
                                ? "dbt appended the whole result on each run"
                                : "Its `is_incremental()` code isn't a filter on a highest value");
    }
    if (conversion_.database != nullptr && conversion_.database->RepeatsKey(node_, unique_key_))
      return MakePlainTable("Its `unique_key` has several rows for a value in dbt's table");
    if (cursor) return MapMergedCursor(*cursor);
    keys_["materialize"] = "merge";
    keys_["unique_key"] = unique_key_;
    ReportKey(
        "the run now fails. dbt kept them all. Check that the key is unique, or make this a plain "
        "table.");
    if (query_.filters.empty()) return;
    conversion_.report.NeedsPerson(
        node_.file,
        "Its `is_incremental()` code isn't a filter on a highest value, and is left out. Each run "
        "now merges the whole result. To take only new rows, give it an `incremental_key`.");
  }

 private:
  void MakePlainTable(const std::string& why) const {
    conversion_.report.NeedsPerson(
        node_.file, why +
                        ". It is now a plain table, which automatic refresh keeps equal to a full "
                        "refresh in dbt. It doesn't keep rows that its inputs lose.");
  }

  const engine::Column* ColumnOf(const std::string& name) const {
    return query_.columns ? FindColumn(*query_.columns, name) : nullptr;
  }

  bool IsTime(const std::string& name) const {
    const engine::Column* column = ColumnOf(name);
    return column != nullptr &&
           (column->type.name == "DATE" || column->type.name.starts_with("TIMESTAMP"));
  }

  std::optional<CursorFilter> FindCursor() const {
    if (query_.filters.empty()) return std::nullopt;
    std::optional<CursorFilter> cursor = ParseCursorFilter(query_.filters[0].text);
    for (const Filter& filter : query_.filters) {
      if (!cursor || ParseCursorFilter(filter.text) != cursor) return std::nullopt;
    }
    if (!query_.columns || IsTime(cursor->key)) return cursor;
    const engine::Column* key = ColumnOf(cursor->key);
    const bool is_number = key != nullptr && (key->type.name.find("INT") != kNoPosition ||
                                              key->type.name == "DECIMAL");
    return is_number ? cursor : std::nullopt;
  }

  // A variable that only gives the fallback changes nothing of the cursor.
  void ReportVariables(const CursorFilter& cursor) const {
    for (const Filter& filter : query_.filters) {
      if (ParseCursorFilter(filter.unfilled) == cursor) continue;
      query_.frozen_variables.insert(filter.variables.begin(), filter.variables.end());
      conversion_.report.NeedsPerson(
          node_.file, fmt::format("Frozen variables: `{}`. The keys are fixed, and come from `{}`.",
                                  fmt::join(filter.variables, "`, `"),
                                  ReplaceAll(OnOneLine(filter.text), kOwnTable, node_.table)));
    }
  }

  void UseCursor(const CursorFilter& cursor) const {
    keys_["materialize"] = "incremental";
    keys_["incremental_key"] = cursor.key;
    ReportVariables(cursor);
    if (cursor.has_fallback) {
      conversion_.report.Changed(node_.file,
                                 "The fallback of its `coalesce` is left out. While the table is "
                                 "empty, a run takes every row, as dbt's first run did.");
    }
    if (CursorReachesResult(conversion_, node_, query_.later_sql, cursor.key)) {
      return conversion_.report.Changed(
          node_.file,
          fmt::format("Its filter is now `incremental_key: {}`, which applies to the result.",
                      cursor.key));
    }
    conversion_.report.NeedsPerson(
        node_.file, fmt::format("dbt filtered the input, while `incremental_key` filters the "
                                "result on `{}`. That may differ if the query computes this column "
                                "or combines rows, or if an `OR` or an outer join lets rows past "
                                "the filter. Check that it is what you want.",
                                cursor.key));
  }

  void SetLookback(const CursorFilter& cursor) const {
    if (IsTime(cursor.key) || cursor.seconds_back > 0) {
      keys_["lookback"] = DurationText(cursor.seconds_back + (cursor.number_back * kSecondsInDay));
    } else {
      keys_["lookback"] = cursor.number_back;
    }
  }

  void MapRange(const CursorFilter& cursor) const {
    UseCursor(cursor);
    if (!cursor.takes_ties && cursor.seconds_back + cursor.number_back == 0) return;
    SetLookback(cursor);
    if (unique_key_.empty()) {
      conversion_.report.NeedsPerson(
          node_.file,
          "dbt appended the most recent rows again on each run. They are "
          "now replaced, so the table has no such duplicates.");
    } else {
      conversion_.report.Changed(
          node_.file,
          fmt::format("Each run replaces the most recent range of `{}`, so a value that "
                      "has left the result now goes too.",
                      cursor.key));
    }
  }

  // Today's rows don't show what a later run will bring, so only a test counts.
  void ReportKey(const std::string& if_repeated) const {
    ReportNullableKey(conversion_, node_, unique_key_);
    if (IsTestedUnique(conversion_.manifest, node_, unique_key_)) return;
    conversion_.report.NeedsPerson(
        node_.file,
        "If the result has several rows for a `unique_key`, which no `unique` test rules out, " +
            if_repeated);
  }

  void MapMergedCursor(const CursorFilter& cursor) const {
    UseCursor(cursor);
    keys_["unique_key"] = unique_key_;
    if (cursor.seconds_back + cursor.number_back > 0) SetLookback(cursor);
    if (!cursor.takes_ties) {
      conversion_.report.Changed(
          node_.file, fmt::format("A late row that ties with the highest `{}` is now merged. dbt's "
                                  "`>` skipped it.",
                                  cursor.key));
    }
    ReportKey(fmt::format(
        "only the one with the highest `{}` is now kept, with no warning. dbt kept all that came "
        "in one run. Check that the key is unique, or add the columns that tell such rows apart.",
        cursor.key));
  }

  void MapBatches() const {
    static const std::map<std::string, int64_t> kLongest = {{"hour", 3600},
                                                            {"day", kSecondsInDay},
                                                            {"month", 31 * kSecondsInDay},
                                                            {"year", 366 * kSecondsInDay}};
    const std::string size = TextAt(node_.config(), "batch_size");
    const std::optional<std::string> key = AsColumnName(TextAt(node_.config(), "event_time"));
    if (!key || !kLongest.contains(size) || query_.sql.empty())
      return MakePlainTable("Its batches can't be carried over");
    // dbt counts whole batches back from the current one.
    const int64_t batches =
        std::clamp<int64_t>(ParseInteger(TextAt(node_.config(), "lookback")).value_or(1), 0, 1000) +
        1;
    keys_["materialize"] = "incremental";
    keys_["incremental_key"] = *key;
    keys_["lookback"] = DurationText(batches * kLongest.at(size));
    const bool is_by_row = BatchReachesResult(conversion_, node_, query_.sql, *key);
    query_.sql =
        Wrapped("SELECT * FROM", query_.sql,
                fmt::format("\nWHERE {0} >= date_trunc('{1}', TIMESTAMP {2})\n"
                            "  AND {0} < date_trunc('{1}', now()::TIMESTAMP) + INTERVAL 1 {1}",
                            conversion_.NameSql(*key), size,
                            engine::QuoteText(TextAt(node_.config(), "begin"))));
    conversion_.report.Changed(
        node_.file, fmt::format("Its batches are now one `lookback`, which counts from the table's "
                                "highest `{}` instead of the clock.",
                                *key));
    if (is_by_row) return;
    conversion_.report.NeedsPerson(
        node_.file,
        "dbt ran the query on one batch of its inputs at a time. A join, "
        "an aggregate or a window now sees all rows.");
  }

  Conversion& conversion_;
  const Node& node_;
  Query& query_;
  Keys& keys_;
  const std::string strategy_;
  std::vector<std::string> unique_key_;
};

}  // namespace

std::set<std::string> ConvertIncremental(Conversion& conversion, const Node& node, Query& query,
                                         Keys& keys) {
  IncrementalMapping(conversion, node, query, keys).Choose();
  if (keys.contains("materialize")) {
    if (query.has_first_run_code) {
      conversion.report.NeedsPerson(
          node.file,
          "dbt ran the code under the `else` of `is_incremental()` only in a first run or a full "
          "refresh. It now applies to every run, so a filter there keeps out later rows that dbt "
          "took. Remove it, or check it.");
    }
    const std::string on_change = TextAt(node.config(), "on_schema_change");
    if (on_change == "sync_all_columns" || on_change == "append_new_columns")
      keys["evolve_schema"] = true;
    if (on_change == "append_new_columns") {
      conversion.report.Changed(node.file,
                                "With `evolve_schema`, a column that you remove from the query is "
                                "dropped from the table. dbt kept it.");
    }
    if (At(node.config(), "full_refresh") == false) keys["full_refresh"] = false;
  }
  return {"unique_key", "incremental_strategy", "batch_size", "begin"};
}

}  // namespace lakana::dbt
