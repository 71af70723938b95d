#include "iceberg/manifests/partition_record.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "iceberg/partitioning.h"
#include "iceberg/predicate.h"

namespace lakana::iceberg {
namespace {

using enum TypeId;

// Readers go by field id, so the name only has to be legal.
std::string AvroName(std::string_view name) {
  std::string legal = name.empty() || std::isdigit(static_cast<uint8_t>(name[0])) != 0 ? "_" : "";
  for (const char c : name) {
    const auto byte = static_cast<uint8_t>(c);
    const bool plain = byte < 0x80 && (std::isalnum(byte) != 0 || c == '_');
    legal += plain ? std::string{c} : fmt::format("_x{:X}", byte);
  }
  return legal;
}

Json AvroType(const Type& type, int id) {
  const auto fixed = [&](size_t size) {
    return Json{{"type", "fixed"}, {"name", fmt::format("fixed_{}", id)}, {"size", size}};
  };
  Json json;
  switch (type.id) {
    case kDate:
      return {{"type", "int"}, {"logicalType", "date"}};
    case kTime:
      return {{"type", "long"}, {"logicalType", "time-micros"}};
    case kTimestamp:
    case kTimestampTz:
      return {{"type", "long"},
              {"logicalType", "timestamp-micros"},
              {"adjust-to-utc", type.id == kTimestampTz}};
    case kBinary:
      return "bytes";
    case kFixed:
      return fixed(type.precision);
    case kUuid:
      json = fixed(16);
      json["logicalType"] = "uuid";
      return json;
    case kDecimal: {
      Int128 limit = 1;
      for (int digit = 0; digit < type.precision; ++digit) limit *= 10;
      json = fixed(EncodeDecimal(limit - 1).size());
      json.update(
          {{"logicalType", "decimal"}, {"precision", type.precision}, {"scale", type.scale}});
      return json;
    }
    default:
      return type.ToString();
  }
}

[[noreturn]] void RefuseValue(const PartitionField& field) {
  throw Error(ErrorKind::kCorrupt,
              fmt::format("a file has no value of the right type for the partition field `{}`",
                          field.name));
}

// Returns the field's value, or a null pointer if the value is NULL.
const std::string* ValueOf(const Partition& partition, const PartitionField& field,
                           const Type& type) {
  const auto found = partition.find(field.id);
  if (found == partition.end()) RefuseValue(field);
  if (found->second && !RankOf(type, *found->second)) RefuseValue(field);
  return found->second ? &*found->second : nullptr;
}

Json AvroValue(const Type& type, const std::string& value) {
  switch (type.id) {
    case kBoolean:
      return value[0] != 0;
    case kFloat:
    case kDouble:
      return DecodeFloat(value).value();
    case kString:
      return value;
    case kUuid:
    case kBinary:
    case kFixed:
    case kDecimal:
      return Json::binary({value.begin(), value.end()});
    default:
      return static_cast<int64_t>(DecodeNumber(type, value).value());
  }
}

// Converts a partition value to a bound, which has its type's own width and orders -0.0 before 0.0.
std::string AsBound(const Type& type, const std::string& value, bool upper) {
  if (type.id == kInt || type.id == kDate) return value.substr(0, 4);
  if (!type.IsFloating()) return value;
  double number = DecodeFloat(value).value();
  if (number == 0) number = upper ? 0.0 : -0.0;
  if (type.id == kDouble) return EncodeDouble(number);
  return EncodeLong(std::bit_cast<int32_t>(static_cast<float>(number))).substr(0, 4);
}

}  // namespace

PartitionRecord::PartitionRecord(const TableMetadata& table, int spec_id)
    : spec_(&SpecOf(table, spec_id)), schema_(&table.CurrentSchema()) {
  for (const Schema& older : table.schemas) {
    if (FitsColumns(*spec_, table.CurrentSchema().fields)) break;
    if (FitsColumns(*spec_, older.fields)) schema_ = &older;
  }
  for (const PartitionField& field : spec_->fields) {
    const Field* source = FindAnyColumn(table, field.source_id);
    if (source == nullptr && field.transform != "void") {
      throw Error(ErrorKind::kInvalid,
                  fmt::format("the partition field `{}` refers to a column that the schema lacks",
                              field.name));
    }
    const Type type = source != nullptr ? source->type : Type{kInt};
    types_.push_back(TransformOf(field, type).ResultType(type));
  }
}

std::vector<Json> PartitionRecord::AvroFields() const {
  std::vector<Json> fields;
  std::set<std::string> names;
  for (size_t i = 0; i < types_.size(); ++i) {
    const PartitionField& field = spec_->fields[i];
    std::string name = AvroName(field.name);
    while (!names.insert(name).second) name += '_';
    fields.push_back({{"field-id", field.id},
                      {"name", name},
                      {"type", Json::array({"null", AvroType(types_[i], field.id)})},
                      {"default", nullptr}});
  }
  return fields;
}

Json PartitionRecord::Datum(const Partition& partition) const {
  Json record;
  for (size_t i = 0; i < types_.size(); ++i) {
    if (const std::string* value = ValueOf(partition, spec_->fields[i], types_[i]))
      record[std::to_string(spec_->fields[i].id)] = AvroValue(types_[i], *value);
  }
  return record;
}

std::vector<PartitionSummary> PartitionRecord::Summarize(
    const std::vector<ManifestEntry>& entries) const {
  std::vector<PartitionSummary> summaries;
  // Java's library misreads the bounds of a uuid, and takes a summary without bounds for all NULL.
  if (std::ranges::count(types_, kUuid, &Type::id) > 0) return summaries;
  for (size_t i = 0; i < types_.size(); ++i) {
    const Type& type = types_[i];
    PartitionSummary& summary = summaries.emplace_back(PartitionSummary{.contains_nan = false});
    std::vector<const std::string*> values;
    for (const ManifestEntry& entry : entries) {
      const std::string* value = ValueOf(entry.file.partition, spec_->fields[i], type);
      if (value == nullptr) {
        summary.contains_null = true;
      } else if (type.IsFloating() && std::isnan(*DecodeFloat(*value))) {
        summary.contains_nan = true;
      } else {
        values.push_back(value);
      }
    }
    if (values.empty()) continue;
    const auto [lowest, highest] =
        std::ranges::minmax(values, {}, [&](const std::string* v) { return *RankOf(type, *v); });
    summary.lower_bound = AsBound(type, *lowest, false);
    summary.upper_bound = AsBound(type, *highest, true);
  }
  return summaries;
}

Partition PartitionFromRecord(const Json& record) {
  Partition partition;
  for (const auto& [key, datum] : record.items()) {
    const auto id = ParseInteger(key);
    if (!id) throw Error(ErrorKind::kCorrupt, "a partition field has no id");
    std::optional<std::string>& value = partition[static_cast<int>(*id)];
    if (datum.is_boolean()) {
      value = std::string{static_cast<char>(datum.get<bool>())};
    } else if (datum.is_number()) {
      value = datum.is_number_float() ? EncodeDouble(datum) : EncodeLong(datum);
    } else if (datum.is_binary()) {
      value.emplace(datum.get_binary().begin(), datum.get_binary().end());
    } else if (!datum.is_null()) {
      value = datum.get<std::string>();
    }
  }
  return partition;
}

}  // namespace lakana::iceberg
