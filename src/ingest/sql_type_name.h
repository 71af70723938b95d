// A table's type in the engine's words.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "engine/quote.h"
#include "iceberg/schema.h"

namespace lakana::ingest {

inline std::string SqlTypeName(const iceberg::Type& type) {
  using enum iceberg::TypeId;
  if (type.id == kList) return SqlTypeName(type.fields.front().type) + "[]";
  if (type.id == kLong) return "BIGINT";
  if (type.id == kFixed) return "BLOB";
  if (type.id != kStruct) return AsciiUpper(type.ToString());
  std::vector<std::string> fields;
  for (const iceberg::Field& field : type.fields) {
    fields.push_back(engine::QuoteName(field.name) + " " + SqlTypeName(field.type));
  }
  return "STRUCT(" + Join(fields, ", ") + ")";
}

}  // namespace lakana::ingest
