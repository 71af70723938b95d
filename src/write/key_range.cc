#include "write/key_range.h"

#include <fmt/format.h>

#include "base/error_code.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"
#include "query/context.h"
#include "write/cursor.h"
#include "write/rewrite.h"
#include "write/row_comparison.h"

namespace lakana::write {
namespace {

// A loss of up to this many rows needs no confirmation, unless it is most of the range.
constexpr int64_t kFewLostRows = 100;

std::string PeriodCondition(const std::string& column, const iceberg::Field& key,
                            const Period& period, const std::string& or_later) {
  return fmt::format("{0} >= {1} AND ({0} < {2}{3})", column, BoundSql(period.from, key),
                     BoundSql(period.to, key), or_later.empty() ? "" : " OR " + or_later);
}

std::optional<iceberg::Rank> RankOfText(const iceberg::Type& type, const Json& text) {
  if (text.is_null()) return std::nullopt;
  const std::string value = text;
  const auto bytes = iceberg::BoundsFromText(type, value, value).lower;
  return bytes ? iceberg::RankOf(type, *bytes) : std::nullopt;
}

}  // namespace

std::string BoundSql(const PeriodBound& bound, const iceberg::Field& key) {
  using Kind = PeriodBound::Kind;
  const auto misfit = [&](std::string_view what, const char* hint) {
    return Error(ErrorKind::kQuery,
                 fmt::format("the period is given {}, but the incremental_key `{}` has type {}",
                             what, key.name, key.type.ToString()),
                 hint);
  };
  if (key.type.IsNumeric() != (bound.kind == Kind::kNumber)) {
    throw misfit(key.type.IsNumeric() ? "in dates or times" : "in numbers",
                 "give `--from` and `--to` in the key's type, or leave the asset out with "
                 "`--exclude`");
  }
  if (bound.kind == Kind::kNumber) return fmt::format("CAST({} AS BIGINT)", bound.value);
  if (bound.kind == Kind::kZonedTime && key.type.id != iceberg::TypeId::kTimestampTz)
    throw misfit("in a time zone", "the key has no zone, so leave it out of `--from` and `--to`");
  PeriodBound time{Kind::kLocalTime, bound.value};
  if (key.type.id == iceberg::TypeId::kDate)
    time.value += (kMicrosPerDay - (time.value % kMicrosPerDay)) % kMicrosPerDay;
  return fmt::format("CAST('{}' AS {})", time.Text(), engine::SqlTypeName(key.type));
}

std::string NarrowToPeriod(const query::Context& context, const catalog::Object& target,
                           const std::string& key, const Period& period) {
  const std::vector<iceberg::Field> fields = catalog::LoadColumns(context.store, target).fields;
  const iceberg::Field* field = iceberg::FindField(fields, key);
  if (field == nullptr || !CanBeIncrementalKey(field->type)) return "";
  return PeriodCondition(engine::QuoteName(field->name), *field, period, "");
}

std::string IsInPeriod(TableWrite& write, const query::BoundQuery& rows, const std::string& key,
                       const Period& period, const std::string& delete_flag) {
  RefuseNewCursor(write, key);
  return PeriodCondition(PositionalNameOf(rows, key), write.Fields()[write.PositionOf(key)], period,
                         delete_flag.empty() ? "" : PositionalNameOf(rows, delete_flag));
}

query::BoundQuery TakePeriod(TableWrite& write, query::BoundQuery rows, const std::string& key,
                             const Period& period) {
  const std::string condition = IsInPeriod(write, rows, key, period);
  rows.sql = engine::SelectFrom(rows.sql, rows.columns.size(), "*").Wrap("", " WHERE " + condition);
  return rows;
}

KeyRange::KeyRange(TableWrite& write, const std::string& key, const RunTerms& run)
    : write_(write),
      run_(run),
      key_(*iceberg::FindField(write.old_fields, key)),
      column_(engine::PositionalName(write.PositionOf(key))),
      from_(run.period ? BoundSql(run.period->from, key_) : write.staged.taken.value().bound),
      mark_(LowestWantedKey(write.context, write.table, key_, "")) {
  if (run.period) to_ = BoundSql(run.period->to, key_);
  const Json ends = write.Query(
      fmt::format("SELECT TRY_CAST({1} AS {0})::VARCHAR, TRY_CAST({2} AS {0})::VARCHAR",
                  engine::SqlTypeName(key_.type), from_.value_or("NULL"), to_.value_or("NULL")))[0];
  iceberg::Predicate wanted{.kind = iceberg::Predicate::Kind::kWithin, .field_id = key_.id};
  wanted.type = key_.type;
  from_rank_ = RankOfText(key_.type, ends.at(0));
  wanted.range = {from_rank_, RankOfText(key_.type, ends.at(1))};
  CountOldRows(wanted);
  if (run.period && mark_ && old_rows_ == 0) NoteGap();
}

void KeyRange::CountOldRows(const iceberg::Predicate& wanted) {
  const catalog::LiveFiles likely = catalog::ListFiles(write_.context.store, write_.table, &wanted);
  files_.deletes = likely.deletes;
  for (const Json& row :
       write_.Query(fmt::format("SELECT __file, count(*) FROM ({}) WHERE {} GROUP BY 1 ORDER BY 1",
                                ScanStored(write_, likely), Holds(column_)))) {
    files_.data.push_back(likely.data.at(row.at(0)));
    old_rows_ += rows_by_file_.emplace_back(row.at(1).get<int64_t>());
  }
}

// Rows in a period above the high-water mark raise it past keys that no run has taken yet.
void KeyRange::NoteGap() {
  const std::string start = BoundSql(run_.whole.from, key_);
  const bool is_discrete =
      key_.type.id == iceberg::TypeId::kDate || (key_.type.IsNumeric() && key_.type.scale == 0);
  const Json gap = write_.Query(
      fmt::format("SELECT {0}::VARCHAR, ({1} - {2})::VARCHAR WHERE {0} < {1} - {3}", *mark_, start,
                  is_discrete || key_.type.IsNumeric() ? "1" : "to_microseconds(1)",
                  is_discrete ? "1" : (key_.type.IsNumeric() ? "0" : "to_microseconds(1)")));
  if (gap.empty()) return;
  write_.staged.gap =
      KeyGap{key_.name, *mark_, start,
             PeriodAround(gap[0].at(0).get<std::string>(), gap[0].at(1).get<std::string>())};
}

std::string KeyRange::Holds(const std::string& column) const {
  if (!from_) return column + " IS NOT NULL";
  const std::string lower = fmt::format("{} >= {}", column, *from_);
  return to_ ? fmt::format("({} AND {} < {})", lower, column, *to_) : lower;
}

std::string KeyRange::IsReached() const {
  return fmt::format("{} <= {}", column_, mark_.value_or("NULL"));
}

std::string KeyRange::IsPassed() const {
  return fmt::format("{} < {}", column_, mark_.value_or("NULL"));
}

std::string KeyRange::IsAhead(const std::string& column) const {
  return fmt::format("coalesce({0} >= {1} AND {0} > {2}, false)", column, to_.value(),
                     mark_.value_or("NULL"));
}

std::string KeyRange::OldRows() const {
  return fmt::format("FROM ({}) WHERE {}", ScanStored(write_, files_), Holds(column_));
}

std::string KeyRange::Describe() const {
  if (const std::optional<Period>& period = run_.period)
    return fmt::format("`{}` from {} to {}", key_.name, period->from.Text(), period->to.Text());
  // The bound is made from the table's values, which those who read the message may not see.
  return fmt::format("`{}` within the lookback", key_.name);
}

KeyRange::NewRows KeyRange::Survey(std::string select) const {
  const Json found = write_.Query(
      fmt::format("SELECT count(*) FILTER ({}), (min({}) FILTER ({}))::VARCHAR FROM ({})",
                  IsReached(), column_, Holds(column_), select))[0];
  return {std::move(select), found.at(0),
          found.at(1).is_null() ? std::nullopt : std::optional(Constant(found.at(1)))};
}

void KeyRange::WeighLoss(int64_t lost, const NewRows& new_rows) const {
  write_.staged.lost_rows = std::max<int64_t>(lost, 0);
  if (run_.shrinking == Shrinking::kConfirmed) return;
  const auto ask = [&](int64_t rows, std::string_view why) {
    return Unconfirmed(fmt::format("the table would lose {} of its {} with {}{}",
                                   rows == old_rows_ ? "all" : WithThousands(rows),
                                   Count(old_rows_, "row"), Describe(), why),
                       "check that the inputs still have those rows");
  };
  // The pieces of a backfill share the allowance, so that short steps don't hide a large loss.
  const int64_t few = kFewLostRows / run_.pieces;
  if (lost * 2 > old_rows_ || (lost > few && lost * 10 > old_rows_)) throw ask(lost, "");
  if (lost > 0 && run_.shrinking == Shrinking::kAskAlways)
    throw ask(lost, ", and the asset says `full_refresh: false`");
  // An input that forgets loses its oldest rows first, and new rows may hide that in the total.
  const Json head =
      write_.Query(fmt::format("SELECT count(*), count(*) FILTER ({0} = {1}) {2} AND {0} < {3}",
                               column_, run_.period ? "NULL" : from_.value_or("NULL"), OldRows(),
                               new_rows.first.value_or("NULL")))[0];
  if (head.at(0) > few || head.at(1) > 0) throw ask(head.at(0), ", since the result starts later");
}

std::string KeyRange::Constant(const Json& text) const {
  return fmt::format("CAST({} AS {})", engine::QuoteText(text.get<std::string>()),
                     engine::SqlTypeName(write_.Fields()[write_.PositionOf(key_.name)].type));
}

std::optional<std::string> KeyRange::FindKeyBefore() const {
  if (!from_) return std::nullopt;
  iceberg::Predicate wanted{.kind = iceberg::Predicate::Kind::kWithin, .field_id = key_.id};
  wanted.type = key_.type;
  wanted.range = {std::nullopt, from_rank_};
  catalog::LiveFiles files = catalog::ListFiles(write_.context.store, write_.table, &wanted);
  // Of the files that lie wholly below the range, the one with the highest key is enough.
  const auto top = [&](const iceberg::ManifestEntry& entry) -> std::optional<iceberg::Rank> {
    const auto bound = entry.file.upper_bounds.find(key_.id);
    if (bound == entry.file.upper_bounds.end()) return std::nullopt;
    const auto rank = iceberg::RankOf(key_.type, bound->second);
    return rank < from_rank_ ? rank : std::nullopt;
  };
  std::optional<iceberg::Rank> highest;
  for (const iceberg::ManifestEntry& entry : files.data) highest = std::max(highest, top(entry));
  std::erase_if(files.data, [&](const auto& entry) { return top(entry) && top(entry) < highest; });
  const Json key = write_.Query(fmt::format("SELECT max({0})::VARCHAR FROM ({1}) WHERE {0} < {2}",
                                            column_, ScanStored(write_, files), *from_))[0][0];
  return key.is_null() ? std::nullopt : std::optional(Constant(key));
}

void KeyRange::WeighStart(const std::string& replaced, const NewRows& new_rows) const {
  if (run_.shrinking == Shrinking::kConfirmed || !write_.whole_result || !new_rows.first) return;
  const auto count_gone = [&](std::string_view comparison) {
    const auto head = [&](const std::string& rows) {
      return fmt::format("FROM ({}) WHERE {} {} {}", rows, column_, comparison, *new_rows.first);
    };
    return CountRowsNotIn(write_, head(replaced), head(new_rows.select), Compared::kByHashes);
  };
  int64_t rows = count_gone("<=");
  if (rows == 0) return;
  const std::optional<std::string> before = FindKeyBefore();
  if (before) {
    const query::BoundQuery result =
        write_.whole_result(engine::QuoteName(key_.name) + " = " + *before);
    const engine::SplicedSql search =
        engine::SelectFrom(result.sql, result.columns.size(), "1")
            .Wrap("", fmt::format(" WHERE {} = {} LIMIT 1", PositionalNameOf(result, key_.name),
                                  *before));
    if (!search.Execute(write_.context.engine, write_.context.cancel).empty()) return;
  } else {
    // At the table's own start, only keys that are gone altogether hint at a forgetful input.
    rows = count_gone("<");
    if (rows == 0) return;
  }
  throw Unconfirmed(
      fmt::format("the table would lose{} the first{} of its {} with {}{}",
                  before ? " or change" : "", rows == 1 ? "" : " " + WithThousands(rows),
                  Count(old_rows_, "row"), Describe(),
                  before ? ", and the result lacks the rows just before that range" : ""),
      fmt::format("if an input has forgotten its oldest rows, {}",
                  run_.period ? "start the period later" : "shorten the `lookback`"));
}

Error Unconfirmed(const std::string& message, const std::string& advice) {
  return Error(ErrorKind::kUsage, message,
               advice + "; to go ahead, resume the run with `lakana runs resume --yes`")
      .With(ErrorCode::kUnconfirmedLoss);
}

}  // namespace lakana::write
