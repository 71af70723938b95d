#include "ingest/part.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"
#include "iceberg/schema.h"
#include "ingest/formats.h"

namespace lakana::ingest {
namespace {

using iceberg::Field;
using iceberg::Type;
using enum iceberg::TypeId;

std::string PathOf(const std::string& parent, const Type& holder, const Field& field) {
  if (holder.id == kList) return parent + "[]";
  return parent.empty() ? field.name : parent + "." + field.name;
}

// Gives a stand-in type to whatever holds only untyped NULLs, at any depth.
void MarkValueless(engine::SqlType& type, const std::string& path, Part& part) {
  if (type.name == "NULL") {
    part.valueless.insert(FoldColumn(path));
    type.name = "VARCHAR";
  }
  for (engine::Column& child : type.children)
    MarkValueless(child.type, type.name == "STRUCT" ? path + "." + child.name : path + "[]", part);
}

void DescribeParquet(const Reading& reading, const std::string& select, engine::Engine& engine) {
  std::vector<engine::Column> columns = engine.Describe(select, reading.cancel);
  for (engine::Column& column : columns) MarkValueless(column.type, column.name, *reading.part);
  try {
    reading.part->fields = engine::ToTableFields(columns, reading.file.table_columns);
  } catch (const Error& error) {
    reading.Fail(0, error.message, reading.HowToType("NAME", "string") + ", which keeps any value");
  }
}

// A type other than string that can hold the values of both.
std::optional<Type> CommonType(const Type& one, const Type& other) {
  if (IsSameOrWider(one, other)) return other;
  if (IsSameOrWider(other, one)) return one;
  const auto [low, high] = one.id <= other.id ? std::pair(one, other) : std::pair(other, one);
  if (low.id == kDate && high.id == kTimestamp) return high;
  const bool whole = low.id == kInt || low.id == kLong;
  if (whole && high.IsFloating()) return Type{kDouble};
  if ((whole || low.id == kDecimal) && high.id == kDecimal) {
    return Type{kDecimal, iceberg::kMaxDecimalDigits, std::max(low.scale, high.scale)};
  }
  return std::nullopt;
}

// What the files so far have at one path.
class United {
 public:
  // Adds a part's type. If `part` is null, the type is already settled.
  void Add(const Type& type, const Part* part, const std::string& path) {
    if (part != nullptr && !part->valueless.empty() && part->valueless.contains(FoldColumn(path))) {
      return;
    }
    if (!type_) {
      type_ = type.IsNested() ? Type{type.id} : type;
      first_ = part;
    }
    if (type.IsNested() && type.id == type_->id) {
      for (const Field& field : type.fields) {
        const auto [found, is_new] = by_key_.emplace(FoldColumn(field.name), children_.size());
        if (is_new) children_.emplace_back().name_ = field.name;
        children_[found->second].Add(field.type, part, PathOf(path, type, field));
      }
      return;
    }
    if (first_ == nullptr || !conflict_.empty()) return;
    const bool nested = type.IsNested() || type_->IsNested();
    const std::optional<Type> common = nested ? std::nullopt : CommonType(*type_, type);
    if (!common) {
      conflict_ = fmt::format("it is {} in {} and {} in {}", Settle("", nullptr).ToString(),
                              first_->name, type.ToString(), part->name);
      children_.clear();
    }
    if (common != type_) first_ = part;
    type_ = common.value_or(Type{kString});
  }

  Type Settle(const std::string& path, std::vector<std::string>* notes) const {
    if (notes != nullptr && (!type_ || !conflict_.empty())) {
      notes->push_back(fmt::format(
          "column {} is string, because {}; to change that, give it a type under `columns`",
          Show(path), type_ ? conflict_ : "no file has a value in it"));
    }
    Type type = type_.value_or(Type{kString});
    for (const United& child : children_) {
      Field field{0, child.name_};
      field.type = child.Settle(PathOf(path, type, field), notes);
      type.fields.push_back(std::move(field));
    }
    return type;
  }

 private:
  std::string name_;
  std::optional<Type> type_;     // The type without its fields, which are in `children_`.
  const Part* first_ = nullptr;  // The part that gave the type, unless it is settled.
  std::string conflict_;
  std::vector<United> children_;
  std::map<std::string, size_t> by_key_;
};

bool Fits(const Part& part, const std::string& path, const Type& type, const Type& into,
          bool exactly) {
  // In Parquet, a path without values holds only NULLs, which fit any type.
  if (!part.clean && part.valueless.contains(FoldColumn(path))) return true;
  if (!type.IsNested()) return exactly ? type == into : IsSameOrWider(type, into);
  return type.id == into.id && std::ranges::all_of(type.fields, [&](const Field& field) {
           const Field* other = iceberg::FindField(into.fields, field.name);
           return other != nullptr &&
                  Fits(part, PathOf(path, type, field), field.type, other->type, exactly);
         });
}

}  // namespace

void ReadPart(Part& part, const DataFile& like, engine::Engine& engine,
              const Cancellation& cancel) {
  const fs::path scratch = part.path.parent_path();
  part = {part.name, part.path, part.threads};
  DataFile file = like;
  file.path = part.path;
  file.name = part.name;
  Reading reading{file, scratch, cancel, ParseChoices(file.options), {}, &part, part.threads};
  auto rows = PrepareAnyFormat(reading, engine);
  if (auto* clean = std::get_if<CleanRows>(&rows)) {
    part.fields = clean->columns();
    clean->AddConstant({0, std::string(kFileColumn)}, part.name);
    part.clean = std::move(*clean);
  } else {
    const std::string& select = std::get<std::string>(rows);
    DescribeParquet(reading, select, engine);
    part.select = fmt::format("SELECT *, {} AS {} FROM ({})", engine::QuoteText(part.name),
                              kFileColumn, select);
  }
  if (iceberg::FindField(part.fields, kFileColumn) != nullptr) {
    reading.Fail(0,
                 fmt::format("the file has a column `{}`, which a source adds itself", kFileColumn),
                 "rename that column in the file, or leave it out");
  }
  part.notes = std::move(reading.notes);
}

std::vector<Field> UniteColumns(std::vector<Field> fields, const std::vector<Part>& parts,
                                std::vector<std::string>& notes) {
  United all;
  all.Add({.id = kStruct, .fields = std::move(fields)}, nullptr, "");
  for (const Part& part : parts) all.Add({.id = kStruct, .fields = part.fields}, &part, "");
  return all.Settle("", &notes).fields;
}

const Field* FindMisfit(const Part& part, const iceberg::FieldIndex& fields, bool exactly) {
  for (const Field& field : part.fields) {
    if (!Fits(part, field.name, field.type, fields.Find(field.name)->type, exactly)) return &field;
  }
  return nullptr;
}

}  // namespace lakana::ingest
