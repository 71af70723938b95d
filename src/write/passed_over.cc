#include "write/passed_over.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "catalog/tables/table_files.h"
#include "engine/plan/column_flow.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"
#include "engine/types/values.h"
#include "iceberg/file_column.h"
#include "iceberg/manifests/bounds.h"
#include "iceberg/predicate.h"
#include "query/file_column.h"
#include "query/policies.h"
#include "write/cursor.h"

namespace lakana::write {
namespace {

using Extent = PassedOver::Extent;

// Up to this many rows, reading everything costs about as much as finding out what to read.
constexpr int64_t kFewRows = 100'000;
// Beyond this, a rebuilt input's result is compared with the table only by its number of rows.
constexpr int64_t kMostRowsToMatch = 1'000'000;
// Up to this many input rows, the whole query runs again when a table that it joins has grown.
constexpr int64_t kMostRowsToJoinAgain = 10'000'000;
// Each file may cost a request, so inputs with more than this many are never searched whole
// unless all are new.
constexpr int64_t kFewFiles = 100;
constexpr size_t kMostKeysToLookUp = 1000;

// SQL for the lowest and the highest key `k`, or NULL if any is NULL.
constexpr const char* kRangeOfKeys =
    "CASE WHEN count(k) = count(*) THEN [min(k)::VARCHAR, max(k)::VARCHAR] END";

std::optional<Period> PeriodOfKeys(const Json& range) {
  if (range.is_null() || range.at(0).is_null()) return std::nullopt;
  return PeriodAround(range.at(0).get<std::string>(), range.at(1).get<std::string>());
}

// Adds SQL for those parts of a value that two runs over the same rows agree on.
void AddComparableParts(const std::string& value, const iceberg::Type& type, RowMatch match,
                        std::vector<std::string>& parts) {
  using enum iceberg::TypeId;
  const bool may_be_of_the_run = type.id == kDate || type.id == kTime || type.id == kTimestamp ||
                                 type.id == kTimestampTz || type.id == kUuid;
  if (type.id == kMap || (may_be_of_the_run && match == RowMatch::kSteadyValues)) return;
  if (type.id == kStruct) {
    for (const iceberg::Field& field : type.fields) {
      AddComparableParts(
          fmt::format("struct_extract({}, {})", value, engine::QuoteText(field.name)), field.type,
          match, parts);
    }
  } else if (type.id == kList) {
    parts.push_back(fmt::format("list_sort({})", value));  // An aggregate gives any order.
  } else if (type.id == kDouble) {
    // The last digits of a sum differ from run to run, so this compares seven digits, and also the
    // thousandths. The offset keeps round numbers away from the rounding boundaries.
    parts.push_back(
        fmt::format("TRY_CAST({0} AS FLOAT), CASE WHEN abs({0}) < 1e10 THEN "
                    "floor({0} * 1000 + 0.3719) END",
                    value));
  } else {
    parts.push_back(value);
  }
}

// Compares a result with the table, in SQL. On both sides a row becomes its incremental key `k`,
// a hash `u` of its unique key, a hash `h` of all that must match, and `d` if it is a deletion.
class RowComparison {
 public:
  RowComparison(const query::Context& context, const IncrementalWrite& write,
                const query::BoundQuery& rows)
      : context_(context),
        write_(write),
        rows_(rows),
        table_(catalog::LoadMetadata(context.store, write.table)),
        key_(*iceberg::FindField(table_.CurrentSchema().fields, write.taken.key)) {}

  int64_t TableRows() const { return table_.Rows(); }

  PassedOver ByRows() const {
    catalog::LiveFiles files;
    if (table_.Rows() <= kFewRows) {
      files = catalog::ListFiles(context_.store, table_);
    } else {
      const Json range = PassedRange();
      if (range.at(0) == 0) return {};
      const iceberg::Predicate wanted = FilesThatMayHold(range.at(1), range.at(2));
      files = catalog::ListFiles(context_.store, table_, &wanted);
    }
    const std::string stored = catalog::ScanFiles(context_.store, table_, files);
    Json found = Match(stored, write_.match);
    if (write_.match == RowMatch::kSteadyValues && found.at(0) != 0 && found.at(0) == found.at(2))
      found = Match(stored, RowMatch::kKeys);
    return {found.at(0), found.at(3) >= table_.Rows() ? Extent::kWholeTable : Extent::kResult,
            found.at(1), PeriodOfKeys(found.at(4))};
  }

  PassedOver ByCount() const {
    engine::SplicedSql kept = Result(RowMatch::kKeys);
    if (!write_.taken.unique_key.empty())
      kept = kept.Wrap("SELECT u FROM (", ") GROUP BY u HAVING arg_max(d, k) IS NOT TRUE");
    const int64_t rows = Ask(kept.Wrap("SELECT count(*) FROM (", ")")).at(0);
    return {std::max<int64_t>(rows - table_.Rows(), 0), Extent::kResult,
            std::to_string(rows - table_.Rows())};
  }

  // The number of rows that were passed over, their lowest key, and whether any key is NULL.
  Json PassedRange() const {
    return Ask(Result(RowMatch::kKeys)
                   .Wrap("SELECT count(*), min(k)::VARCHAR, count(k) < count(*) FROM (",
                         ") WHERE " + IsPassed()));
  }

  // Returns the rows of `whole` that have the keys of the passed rows, unless those are many.
  std::optional<query::BoundQuery> AtPassedKeys(query::BoundQuery whole) const {
    const Json keys =
        Ask(Result(RowMatch::kKeys)
                .Wrap("SELECT list(k::VARCHAR) FROM (SELECT DISTINCT k FROM (",
                      fmt::format(") WHERE {} LIMIT {})", IsPassed(), kMostKeysToLookUp + 1)))
            .at(0);
    if (keys.is_null() || keys.size() > kMostKeysToLookUp) return std::nullopt;
    const std::string key = PositionalNameOf(whole, key_.name);
    std::vector<std::string> values;
    std::vector<std::string> tests;
    for (const Json& text : keys) {
      if (text.is_null()) {
        tests.push_back(key + " IS NULL");
      } else {
        values.push_back(fmt::format("CAST({} AS {})", engine::QuoteText(text.get<std::string>()),
                                     engine::SqlTypeName(key_.type)));
      }
    }
    if (!values.empty()) tests.push_back(fmt::format("{} IN ({})", key, Join(values, ", ")));
    whole.sql = engine::SelectFrom(whole.sql, whole.columns.size(), "*")
                    .Wrap("", " WHERE " + Join(tests, " OR "));
    return whole;
  }

 private:
  Json Ask(const engine::SplicedSql& sql) const {
    return sql.Execute(context_.engine, context_.cancel).at(0);
  }

  std::string IsPassed() const {
    return fmt::format("(k IS NULL OR NOT (k {}))", write_.taken.test);
  }

  iceberg::Predicate FilesThatMayHold(const Json& lowest, bool has_nulls) const {
    using Kind = iceberg::Predicate::Kind;
    iceberg::Predicate any{Kind::kAny};
    if (has_nulls) any.parts.push_back({Kind::kNull, {}, key_.id, key_.type});
    if (lowest.is_null()) return any;
    const std::string text = lowest;
    iceberg::Range range;
    if (const auto bound = iceberg::BoundsFromText(key_.type, text, text).lower)
      range.low = iceberg::RankOf(key_.type, *bound);
    any.parts.push_back({Kind::kWithin, {}, key_.id, key_.type, false, range});
    return any;
  }

  // `value_of` gives SQL for a column of the result, by its position and the table's field.
  std::string Items(
      RowMatch match,
      const std::function<std::string(size_t, const iceberg::Field&)>& value_of) const {
    std::set<std::string> unique_key;
    for (const std::string& name : write_.taken.unique_key) unique_key.insert(FoldColumn(name));
    const iceberg::FieldIndex fields(table_.CurrentSchema().fields);
    std::string key;
    std::string flag = "false";
    std::vector<std::string> unique = {"0"};
    std::vector<std::string> all;
    for (size_t i = 0; i < rows_.columns.size(); ++i) {
      const iceberg::Field* field = fields.Find(rows_.columns[i].name);
      if (field == nullptr) continue;
      const std::string value = value_of(i, *field);
      if (field->id == key_.id) key = value;
      if (FoldColumn(field->name) == FoldColumn(write_.taken.delete_flag)) flag = value;
      if (unique_key.contains(FoldColumn(field->name))) {
        all.push_back(unique.emplace_back(value));
      } else if (field->id == key_.id) {
        all.push_back(value);
      } else if (match != RowMatch::kKeys && field->name != iceberg::kFileColumn) {
        AddComparableParts(value, field->type, match, all);
      }
    }
    return fmt::format("{} AS k, hash({}) AS u, hash({}) AS h, {} IS TRUE AS d", key,
                       Join(unique, ", "), Join(all, ", "), flag);
  }

  engine::SplicedSql Result(RowMatch match) const {
    const auto value_of = [&](size_t i, const iceberg::Field& field) {
      return engine::ExactCast(engine::PositionalName(i), rows_.columns[i].type, field.type,
                               field.name);
    };
    return engine::SelectFrom(rows_.sql, rows_.columns.size(), Items(match, value_of));
  }

  // The number of missing rows, their fingerprint, the numbers of passed and of all rows, and the
  // missing rows' kRangeOfKeys.
  Json Match(const std::string& stored, RowMatch match) const {
    const bool merges = !write_.taken.unique_key.empty();
    const auto value_of = [](size_t, const iceberg::Field& field) {
      return engine::QuoteName(field.name);
    };
    // In a merge, only a key's last row counts, and it isn't missing if the table has a newer one.
    // A deletion is missing if the table still has the key.
    const char* missing =
        merges ? "SELECT max(p.h) AS h, max(p.k) AS k, 1 AS n FROM (FROM __result WHERE u IN "
                 "(SELECT u FROM __passed) QUALIFY rank() OVER (PARTITION BY u ORDER BY k DESC "
                 "NULLS LAST) = 1) p SEMI JOIN __passed q ON q.u = p.u AND q.h = p.h LEFT JOIN "
                 "__stored s ON s.u = p.u GROUP BY p.u HAVING bool_or(CASE WHEN s.u IS NULL THEN "
                 "NOT p.d ELSE (s.k > p.k OR s.h = p.h) IS NOT TRUE END)"
               : "SELECT h, max(k) AS k, sum(sign) AS n FROM (SELECT h, k, 1 AS sign FROM __passed "
                 "UNION ALL SELECT h, k, -1 FROM __stored) GROUP BY h HAVING n > 0";
    return Ask(Result(match).Wrap(
        "WITH __result AS MATERIALIZED (",
        fmt::format(
            "), __passed AS (FROM __result WHERE {0}), __stored AS (FROM (SELECT {1} FROM "
            "({2})) WHERE {3} IS NULL OR {3} IN (SELECT {3} FROM __passed)) "
            "SELECT coalesce(sum(n), 0)::BIGINT, coalesce(sum(h::HUGEINT * n), 0)::VARCHAR, "
            "(SELECT count(*) FROM __passed), (SELECT count(*) FROM __result), {5} FROM ({4})",
            IsPassed(), Items(match, value_of), stored, merges ? "u" : "k", missing,
            kRangeOfKeys)));
  }

  const query::Context& context_;
  const IncrementalWrite& write_;
  const query::BoundQuery& rows_;
  const iceberg::TableMetadata table_;
  const iceberg::Field key_;
};

struct InputTable {
  const catalog::Object* object;
  iceberg::TableMetadata metadata;

  // Null if the snapshot is unknown, or has expired.
  const iceberg::Snapshot* FindSnapshot(const InputSnapshots& snapshots) const {
    const auto known = snapshots.find(FoldName(object->name));
    return known == snapshots.end() ? nullptr : metadata.FindSnapshot(known->second);
  }
};

std::vector<InputTable> InputTablesOf(const query::Context& context,
                                      const std::vector<catalog::Object>& inputs) {
  std::vector<InputTable> tables;
  for (const catalog::Object& object : inputs) {
    if (object.kind == catalog::ObjectKind::kTable)
      tables.push_back({&object, catalog::LoadMetadata(context.store, object)});
  }
  return tables;
}

// Returns a resolver that reads the table at position `i` through `select(i)`, if that gives SQL.
// It leaves views and older snapshots alone.
query::TableResolver Substituting(const std::vector<InputTable>& tables,
                                  std::function<std::optional<engine::SplicedSql>(size_t)> select) {
  return [&tables, select = std::move(select)](
             const engine::TableReference& reference) -> std::optional<query::ResolvedTable> {
    const auto name_of = [](const InputTable& table) { return FoldName(table.object->name); };
    const auto table = std::ranges::find(tables, FoldName(reference.name), name_of);
    if (reference.at || table == tables.end()) return std::nullopt;
    std::optional<engine::SplicedSql> sql = select(table - tables.begin());
    if (!sql) return std::nullopt;
    return query::ResolvedTable{std::move(*sql), query::IsSourceTable(table->metadata)};
  };
}

// Returns the positions of the tables that the key is made from. If the plan doesn't tell, it picks
// the largest table.
std::set<size_t> SourcesOfKey(const query::Context& context, const std::vector<InputTable>& tables,
                              const Rebinder& rebind, const std::string& key) {
  const query::BoundQuery traced = rebind(Substituting(tables, [&](size_t i) {
    return engine::SplicedSql(
        engine::TracedInput(engine::StandIn(tables[i].metadata.CurrentSchema().fields), i));
  }));
  std::set<size_t> sources;
  const auto flows =
      engine::TraceColumns(traced.sql, tables.size(), context.engine, context.cancel);
  for (const engine::ColumnFlow& flow : flows.value_or(std::vector<engine::ColumnFlow>())) {
    if (FoldColumn(flow.name) != FoldColumn(key)) continue;
    for (const engine::Origin& origin : flow.values) sources.insert(origin.input);
  }
  if (!flows) {
    const auto rows_of = [](const InputTable& table) { return table.metadata.Rows(); };
    sources.insert(std::ranges::max_element(tables, {}, rows_of) - tables.begin());
  }
  return sources;
}

// Whether a table outside `sources` has gained rows, which old rows of `sources` may now join.
bool HasAnotherGrown(const std::vector<InputTable>& tables, const std::set<size_t>& sources,
                     const InputSnapshots& before) {
  for (size_t i = 0; i < tables.size(); ++i) {
    const iceberg::Snapshot* old = tables[i].FindSnapshot(before);
    if (!sources.contains(i) &&
        tables[i].metadata.Rows() > (old == nullptr ? 0 : old->Number("total-records")))
      return true;
  }
  return false;
}

// The files that some tables have gained.
struct NewFiles {
  std::map<size_t, catalog::LiveFiles> by_table;
  int64_t rows = 0;
  bool are_all_files = true;
  bool are_only_new_rows = true;  // False if they repeat rows of files that were removed.
};

NewFiles FindNewFiles(const query::Context& context, const std::vector<InputTable>& tables,
                      const std::set<size_t>& positions, const InputSnapshots& before) {
  NewFiles found;
  for (const size_t i : positions) {
    const iceberg::TableMetadata& table = tables[i].metadata;
    const iceberg::Snapshot* old = tables[i].FindSnapshot(before);
    catalog::LiveFiles& files = found.by_table[i] = catalog::ListFiles(context.store, table);
    files.skipped = std::erase_if(files.data, [&](const iceberg::ManifestEntry& entry) {
                      return old != nullptr && entry.sequence_number <= old->sequence_number;
                    }) > 0;
    int64_t rows = 0;
    for (const iceberg::ManifestEntry& entry : files.data) rows += entry.file.record_count;
    found.rows += rows;
    if (files.skipped) found.are_all_files = false;
    if (old == nullptr || old->Number("total-records") + rows != table.Rows())
      found.are_only_new_rows = false;
  }
  return found;
}

}  // namespace

PassedOver SearchGap(const query::Context& context, const KeyGap& gap,
                     const query::BoundQuery& rows) {
  const Json found =
      engine::SelectFrom(rows.sql, rows.columns.size(), PositionalNameOf(rows, gap.key) + " AS k")
          .Wrap(fmt::format("SELECT count(*), {} FROM (", kRangeOfKeys),
                fmt::format(") WHERE k > {} AND k < {}", gap.above, gap.below))
          .Execute(context.engine, context.cancel)
          .at(0);
  return {found.at(0), Extent::kNewRows, gap.above, PeriodOfKeys(found.at(1))};
}

PassedOver SearchResult(const query::Context& context, const IncrementalWrite& write,
                        const query::BoundQuery& rows) {
  return RowComparison(context, write, rows).ByRows();
}

InputSnapshots SnapshotsOf(const query::Context& context,
                           const std::vector<catalog::Object>& inputs) {
  InputSnapshots snapshots;
  for (const InputTable& table : InputTablesOf(context, inputs))
    snapshots[FoldName(table.object->name)] = table.metadata.current_snapshot_id.value_or(0);
  return snapshots;
}

PassedOver SearchQuery(const query::Context& context, const IncrementalWrite& write,
                       const query::BoundQuery& rows, const Rebinder& rebind,
                       const InputSnapshots& before) {
  const std::vector<InputTable> tables = InputTablesOf(context, rows.objects);
  int64_t input_rows = 0;
  int64_t input_files = 0;
  for (const InputTable& table : tables) {
    input_rows += table.metadata.Rows();
    if (const iceberg::Snapshot* snapshot = table.metadata.CurrentSnapshot())
      input_files += snapshot->Number("total-data-files");
  }
  NewFiles added;
  if (input_rows > kFewRows || input_files > kFewFiles) {
    const std::set<size_t> sources = SourcesOfKey(context, tables, rebind, write.taken.key);
    if (input_rows > kMostRowsToJoinAgain || input_files > kFewFiles ||
        !HasAnotherGrown(tables, sources, before)) {
      added = FindNewFiles(context, tables, sources, before);
      if (added.rows == 0) return {};
    }
  }
  if (added.are_all_files) {
    // `rows` itself may leave out the files that hold only old keys.
    const query::BoundQuery whole = rebind({});
    const RowComparison comparison(context, write, whole);
    return comparison.TableRows() > kMostRowsToMatch && input_rows > kFewRows ? comparison.ByCount()
                                                                              : comparison.ByRows();
  }
  const query::BoundQuery recent =
      rebind(Substituting(tables, [&](size_t i) -> std::optional<engine::SplicedSql> {
        const auto files = added.by_table.find(i);
        if (files == added.by_table.end()) return std::nullopt;
        const auto& [object, table] = tables[i];
        return query::SelectUnder(rows.policies.at(object - rows.objects.data()), *object,
                                  table.CurrentSchema().fields,
                                  catalog::ScanFiles(context.store, table, files->second));
      }));
  const RowComparison comparison(context, write, recent);
  const int64_t passed_rows = comparison.PassedRange().at(0);
  if (passed_rows == 0) return {};
  PassedOver passed = comparison.ByRows();
  passed.extent = added.are_only_new_rows ? Extent::kNewRows : Extent::kOnlyEvidence;
  if (!added.are_only_new_rows || !write.taken.unique_key.empty() || passed.rows == passed_rows)
    return passed;
  // A new row looks like one of the table's. Only the real query tells whether it drops such a
  // copy, keeps it, or adds it to a sum.
  const std::optional<query::BoundQuery> real = comparison.AtPassedKeys(rebind({}));
  if (!real) return {passed_rows, Extent::kOnlyEvidence, passed.fingerprint};
  passed = RowComparison(context, write, *real).ByRows();
  return {std::min(passed.rows, passed_rows), Extent::kNewRows, passed.fingerprint, passed.period};
}

PassedOver SearchStatistics(const query::Context& context, const IncrementalWrite& write,
                            const std::vector<catalog::Object>& inputs,
                            const InputSnapshots& before) {
  const std::vector<iceberg::Field> own = catalog::LoadColumns(context.store, write.table).fields;
  const iceberg::Field& key = *iceberg::FindField(own, write.taken.key);
  const std::vector<InputTable> tables = InputTablesOf(context, inputs);
  std::vector<std::string> lowest_keys;
  std::string fingerprint;
  for (size_t i = 0; i < tables.size(); ++i) {
    const iceberg::TableMetadata& table = tables[i].metadata;
    const iceberg::Field* column = iceberg::FindField(table.CurrentSchema().fields, key.name);
    if (column == nullptr || column->type != key.type) continue;
    const NewFiles added = FindNewFiles(context, tables, {i}, before);
    if (!added.are_only_new_rows) continue;
    fingerprint += std::to_string(table.current_snapshot_id.value_or(0)) + " ";
    for (const iceberg::ManifestEntry& entry : added.by_table.at(i).data) {
      const iceberg::DataFile& file = entry.file;
      if (const auto nulls = file.null_counts.find(column->id);
          nulls != file.null_counts.end() && nulls->second > 0)
        lowest_keys.emplace_back("NULL");
      if (const auto bound = file.lower_bounds.find(column->id); bound != file.lower_bounds.end())
        lowest_keys.push_back(engine::ValueSql(key.type, bound->second));
    }
  }
  if (lowest_keys.empty()) return {};
  const std::string passed =
      fmt::format("SELECT count(*) FROM unnest([{}]) t(k) WHERE k IS NULL OR NOT (k {})",
                  Join(lowest_keys, ", "), write.taken.test);
  return {context.engine.Execute(passed, context.cancel).at(0).at(0), Extent::kOnlyEvidence,
          fingerprint};
}

}  // namespace lakana::write
