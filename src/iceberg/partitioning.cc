#include "iceberg/partitioning.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/error.h"
#include "base/error_code.h"
#include "base/text.h"

namespace lakana::iceberg {
namespace {

using enum Transform::Kind;

constexpr size_t kMostPartitionTerms = 100;
constexpr const char* kForms =
    "write a column, or year(c), month(c), day(c), hour(c), bucket(N, c) or truncate(N, c)";

[[noreturn]] void RefusePartitioning(std::string_view text, std::string_view why,
                                     std::string hint = kForms) {
  throw Error(ErrorKind::kInvalid, fmt::format("`partition_by` has `{}`, {}", text, why),
              std::move(hint));
}

std::string ColumnIn(std::string_view name, std::string_view text) {
  name = Trim(name);
  if (name.size() > 2 && name.starts_with('"') && name.ends_with('"')) {
    const std::string_view inner = name.substr(1, name.size() - 2);
    if (ReplaceAll(inner, "\"\"", "").find('"') == std::string::npos)
      return ReplaceAll(inner, "\"\"", "\"");
  }
  if (name.empty()) RefusePartitioning(text, "which names no column");
  if (name.find_first_of("(),\"") != std::string_view::npos) {
    RefusePartitioning(text, "which is not one column or one transform of it",
                       "give a list, with each transform in quotes: [\"bucket(16, id)\", region]");
  }
  return std::string(name);
}

std::string DefaultName(const PartitionTerm& term, const std::string& column) {
  const Transform& transform = term.transform;
  if (transform.kind == kIdentity) return column;
  if (transform.kind == kVoid) return column + "_null";
  if (transform.IsOfTime()) return fmt::format("{}_{}", column, transform.Name());
  return fmt::format("{}_{}_{}", column, transform.kind == kBucket ? "bucket" : "trunc",
                     transform.width);
}

std::string_view TypesTakenBy(const Transform& transform) {
  if (transform.kind == kHour) return "a timestamp";
  if (transform.IsOfTime()) return "a date or a timestamp";
  if (transform.kind == kTruncate) return "an integer, a decimal, a string or a binary";
  return transform.kind == kBucket ? "a type that isn't nested, floating-point or boolean"
                                   : "a type that isn't nested";
}

const Field& FindSource(const PartitionTerm& term, const std::vector<Field>& columns) {
  const Field* column = FindField(columns, term.column);
  if (column == nullptr) {
    throw Error(ErrorKind::kQuery,
                fmt::format("`{}` in `partition_by` is not a column of the result", term.column),
                SuggestField(columns, term.column))
        .With(ErrorCode::kBadSetting, "partition_by=" + term.column);
  }
  if (!term.transform.Accepts(column->type)) {
    throw Error(ErrorKind::kQuery,
                fmt::format("`{}` has type {}, but `{}` in `partition_by` needs {}", column->name,
                            column->type.ToString(), term.ToString(), TypesTakenBy(term.transform)),
                "cast the column, or choose another transform")
        .With(ErrorCode::kBadSetting, "partition_by=" + column->name);
  }
  return *column;
}

const PartitionField* FindEarlier(const TableMetadata& table, const PartitionField& field) {
  for (const PartitionSpec& spec : table.specs | std::views::reverse) {
    for (const PartitionField& earlier : spec.fields) {
      if (earlier.source_id == field.source_id && earlier.transform == field.transform)
        return &earlier;
    }
  }
  return nullptr;
}

// A partition field may share a column's name only if it is that column's identity transform.
bool TakesAColumnsName(const PartitionField& field, const std::vector<Field>& columns) {
  const auto namesake = std::ranges::find(columns, field.name, &Field::name);
  return namesake != columns.end() &&
         (namesake->id != field.source_id ||
          (field.transform != "identity" && field.transform != "void"));
}

}  // namespace

PartitionTerm PartitionTerm::Parse(std::string_view text) {
  text = Trim(text);
  const size_t open = text.find('(');
  if (open == std::string_view::npos || text.starts_with('"') || !text.ends_with(')'))
    return {Transform{}, ColumnIn(text, text)};
  std::string name = AsciiLower(Trim(text.substr(0, open)));
  std::string_view inner = text.substr(open + 1, text.size() - open - 2);
  // Accept Spark's plural spellings.
  if (name == "years" || name == "months" || name == "days" || name == "hours") name.pop_back();
  if (name == "bucket" || name == "truncate") {
    const size_t comma = inner.find(',');
    const auto transform =
        Transform::Parse(fmt::format("{}[{}]", name, Trim(inner.substr(0, comma))));
    if (!transform || comma == std::string_view::npos) {
      RefusePartitioning(text, "which needs a whole number above 0 and then a column",
                         fmt::format("write it as in \"{}(16, id)\"", name));
    }
    return {*transform, ColumnIn(inner.substr(comma + 1), text)};
  }
  const auto transform = Transform::Parse(name);
  if (!transform) RefusePartitioning(text, fmt::format("but there is no transform `{}`", name));
  return {*transform, ColumnIn(inner, text)};
}

std::string PartitionTerm::ToString() const {
  const bool plain = column.find_first_of("(),\"") == std::string::npos && Trim(column) == column;
  std::string name = plain ? column : '"' + ReplaceAll(column, "\"", "\"\"") + '"';
  if (transform.kind == kIdentity) return name;
  if (transform.width == 0) return fmt::format("{}({})", transform.Name(), name);
  return fmt::format("{}({}, {})", transform.Name(), transform.width, name);
}

std::vector<PartitionTerm> ParsePartitionBy(const std::vector<std::string>& texts) {
  if (texts.size() > kMostPartitionTerms) {
    throw Error(ErrorKind::kInvalid,
                fmt::format("`partition_by` has more than {} items", kMostPartitionTerms),
                "keep the one or two that queries filter by");
  }
  std::vector<PartitionTerm> terms;
  for (const std::string& text : texts) {
    PartitionTerm term = PartitionTerm::Parse(text);
    for (const PartitionTerm& earlier : terms) {
      if (FoldColumn(earlier.column) != FoldColumn(term.column)) continue;
      if (earlier.transform.ToString() == term.transform.ToString())
        RefusePartitioning(text, "which appears twice", "remove one of the two");
      if (earlier.transform.IsOfTime() && term.transform.IsOfTime())
        RefusePartitioning(text, fmt::format("and also `{}`", earlier.ToString()),
                           "keep only the one with the shorter period");
    }
    terms.push_back(std::move(term));
  }
  return terms;
}

std::vector<PartitionField> ResolvePartitionBy(const std::vector<std::string>& texts,
                                               const std::vector<Field>& columns) {
  std::vector<PartitionField> fields;
  for (const PartitionTerm& term : ParsePartitionBy(texts)) {
    const Field& column = FindSource(term, columns);
    fields.push_back({column.id, 0, DefaultName(term, column.name), term.transform.ToString()});
  }
  return fields;
}

std::vector<std::string> DescribePartitioning(const TableMetadata& table) {
  std::vector<std::string> texts;
  for (const PartitionField& field : table.DefaultSpec().fields) {
    std::vector<std::string> path;
    for (const Field* step : PathTo(table.CurrentSchema().fields, field.source_id))
      path.push_back(step->name);
    if (path.empty()) continue;
    const auto transform = Transform::Parse(field.transform);
    texts.push_back(transform ? PartitionTerm{*transform, Join(path, ".")}.ToString()
                              : fmt::format("{}({})", field.transform, Join(path, ".")));
  }
  return texts;
}

int AddSpec(TableMetadata& table, std::vector<PartitionField> fields,
            const std::vector<Field>& columns) {
  for (auto field = fields.begin(); field != fields.end(); ++field) {
    const PartitionField* earlier = FindEarlier(table, *field);
    const bool known = earlier != nullptr && std::ranges::count(fields.begin(), field, earlier->id,
                                                                &PartitionField::id) == 0;
    if (known) field->name = earlier->name;
    field->id = known ? earlier->id : ++table.last_partition_id;
    while (TakesAColumnsName(*field, columns) ||
           std::ranges::count(fields.begin(), field, field->name, &PartitionField::name) > 0) {
      field->name += '_';
    }
  }
  const auto same = std::ranges::find(table.specs, fields, &PartitionSpec::fields);
  if (same != table.specs.end()) return same->id;
  const int id = std::ranges::max(table.specs, {}, &PartitionSpec::id).id + 1;
  table.specs.push_back({id, std::move(fields)});
  return id;
}

std::vector<std::string> FitDefaultSpec(TableMetadata& table, const std::vector<Field>& columns) {
  std::vector<std::string> lost;
  std::vector<PartitionField> kept;
  bool clashes = false;
  for (const PartitionField& field : table.DefaultSpec().fields) {
    if (!PathTo(columns, field.source_id).empty()) {
      clashes = clashes || TakesAColumnsName(kept.emplace_back(field), columns);
    } else if (field.transform != "void") {
      lost.push_back(field.name);
    }
  }
  if (clashes || !lost.empty()) table.default_spec_id = AddSpec(table, std::move(kept), columns);
  return lost;
}

bool FitsColumns(const PartitionSpec& spec, const std::vector<Field>& columns) {
  return std::ranges::none_of(spec.fields, [&](const PartitionField& field) {
    return PathTo(columns, field.source_id).empty();
  });
}

const PartitionSpec& SpecOf(const TableMetadata& table, int id) {
  if (const PartitionSpec* spec = table.FindSpec(id)) return *spec;
  throw Error(
      ErrorKind::kCorrupt,
      fmt::format("the table at {} has no partition spec {} in its metadata", table.location, id));
}

Transform TransformOf(const PartitionField& field, const Type& source) {
  const auto transform = Transform::Parse(field.transform);
  if (transform && transform->Accepts(source)) return *transform;
  throw Error(ErrorKind::kInvalid,
              fmt::format("the partition field `{}` has the transform `{}` of a {}, which is not "
                          "supported for writing",
                          field.name, field.transform, source.ToString()),
              "write with the engine that made the table, or change its partitioning there");
}

const Field* FindAnyColumn(const TableMetadata& table, int id) {
  std::vector<const Field*> path = PathTo(table.CurrentSchema().fields, id);
  for (auto schema = table.schemas.rbegin(); path.empty() && schema != table.schemas.rend();
       ++schema)
    path = PathTo(schema->fields, id);
  return path.empty() ? nullptr : path.back();
}

std::vector<const Field*> PathTo(const std::vector<Field>& columns, int id) {
  for (const Field& column : columns) {
    if (column.id == id) return {&column};
    if (column.type.id != TypeId::kStruct) continue;
    std::vector<const Field*> path = PathTo(column.type.fields, id);
    if (path.empty()) continue;
    path.insert(path.begin(), &column);
    return path;
  }
  return {};
}

}  // namespace lakana::iceberg
