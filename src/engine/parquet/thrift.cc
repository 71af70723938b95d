#include "engine/parquet/thrift.h"

#include <algorithm>

#include "base/error.h"

namespace lakana::engine {
namespace {

constexpr int kMaxThriftDepth = 32;
constexpr int kLongForm = 0xF;  // Smaller numbers fit in half of the header byte itself.

std::string VarUnsigned(uint64_t bits) {
  std::string bytes;
  for (; bits >= 0x80; bits >>= 7) bytes.push_back(static_cast<char>(bits | 0x80));
  return bytes + static_cast<char>(bits);
}

std::string VarInteger(int64_t value) {
  return VarUnsigned((static_cast<uint64_t>(value) << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

std::string WithLength(std::string_view bytes) { return VarUnsigned(bytes.size()).append(bytes); }

std::string ThriftHeader(uint64_t number, int type) {
  return {static_cast<char>((number << 4) | type)};
}

std::string ListHeader(size_t count, int type) {
  return count < kLongForm ? ThriftHeader(count, type)
                           : ThriftHeader(kLongForm, type) + VarUnsigned(count);
}

}  // namespace

void RefuseDamagedParquet() { throw Error(ErrorKind::kCorrupt, "it is not a whole Parquet file"); }

int64_t Thrift::Integer() {
  const uint64_t bits = Unsigned();
  return static_cast<int64_t>((bits >> 1) ^ -(bits & 1));
}

int Thrift::NextField(int64_t& id) {
  const uint8_t header = Byte();
  if (header != kStop) id = header >> 4 == 0 ? static_cast<int16_t>(Integer()) : id + (header >> 4);
  return header & 0xF;
}

std::pair<uint64_t, int> Thrift::List() {
  const uint8_t header = Byte();
  return {header >> 4 == kLongForm ? Unsigned() : header >> 4, header & 0xF};
}

void Thrift::Skip(int type, int depth) {
  if (depth > kMaxThriftDepth || type == kStop || type == kMap || type > kStruct)
    RefuseDamagedParquet();
  if (type == kByte || type == kDouble) {
    Take(type == kByte ? 1 : 8);
  } else if (type == kBinary) {
    Binary();
  } else if (type == kList || type == kSet) {
    const auto [count, item] = List();
    for (uint64_t i = 0; i < count; ++i) Skip(item <= kFalse ? kByte : item, depth + 1);
  } else if (type == kStruct) {
    int64_t id = 0;
    while (const int inner = NextField(id)) Skip(inner, depth + 1);
  } else if (type > kByte) {
    Unsigned();
  }
}

std::string_view Thrift::Take(uint64_t count) {
  if (count > rest_.size()) RefuseDamagedParquet();
  rest_.remove_prefix(count);
  return {rest_.data() - count, count};
}

uint64_t Thrift::Unsigned() {
  uint64_t bits = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = Byte();
    bits |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return bits;
  }
  RefuseDamagedParquet();
}

ThriftStruct::ThriftStruct(Thrift& thrift) {
  int64_t id = 0;
  while (const int type = thrift.NextField(id)) {
    const char* start = thrift.position();
    thrift.Skip(type);
    fields_[static_cast<int16_t>(id)] = Value{type, std::string(start, thrift.position())};
  }
}

ThriftStruct ThriftStruct::Parse(std::string_view bytes) {
  Thrift thrift(bytes);
  return ThriftStruct(thrift);
}

std::string ThriftStruct::Serialize() const {
  std::string bytes;
  int last = 0;
  for (const auto& [id, value] : fields_) {
    const int step = id - std::exchange(last, id);
    bytes += step > 0 && step <= kLongForm ? ThriftHeader(step, value.type)
                                           : ThriftHeader(0, value.type) + VarInteger(id);
    bytes += value.bytes;
  }
  return bytes + static_cast<char>(Thrift::kStop);
}

Thrift ThriftStruct::Read(int id, std::initializer_list<int> types) const {
  const auto found = fields_.find(id);
  if (found == fields_.end() || std::ranges::count(types, found->second.type) == 0)
    RefuseDamagedParquet();
  return Thrift(found->second.bytes);
}

int64_t ThriftStruct::Integer(int id) const {
  return Read(id, {Thrift::kInt32, Thrift::kInt64}).Integer();
}

std::string ThriftStruct::Binary(int id) const {
  return std::string(Read(id, {Thrift::kBinary}).Binary());
}

ThriftStruct ThriftStruct::Struct(int id) const {
  Thrift thrift = Read(id, {Thrift::kStruct});
  return ThriftStruct(thrift);
}

std::vector<ThriftStruct> ThriftStruct::Structs(int id) const {
  Thrift thrift = Read(id, {Thrift::kList});
  const auto [count, type] = thrift.List();
  if (count > 0 && type != Thrift::kStruct) RefuseDamagedParquet();
  std::vector<ThriftStruct> items;
  items.reserve(count);  // Skipping over the field has already verified `count`.
  for (uint64_t i = 0; i < count; ++i) items.emplace_back(thrift);
  return items;
}

ThriftStruct ThriftStruct::Only(std::initializer_list<int> ids) const {
  ThriftStruct kept = *this;
  std::erase_if(kept.fields_,
                [&](const auto& field) { return std::ranges::count(ids, field.first) == 0; });
  return kept;
}

void ThriftStruct::SetBool(int id, bool value) {
  fields_[id] = {value ? Thrift::kTrue : Thrift::kFalse, ""};
}

void ThriftStruct::SetInt32(int id, int32_t value) {
  fields_[id] = {Thrift::kInt32, VarInteger(value)};
}

void ThriftStruct::SetInt64(int id, int64_t value) {
  fields_[id] = {Thrift::kInt64, VarInteger(value)};
}

void ThriftStruct::SetBinary(int id, std::string_view value) {
  fields_[id] = {Thrift::kBinary, WithLength(value)};
}

void ThriftStruct::SetListOfOne(int id, std::string_view binary) {
  fields_[id] = {Thrift::kList, ListHeader(1, Thrift::kBinary) + WithLength(binary)};
}

void ThriftStruct::SetListOfOne(int id, int32_t value) {
  fields_[id] = {Thrift::kList, ListHeader(1, Thrift::kInt32) + VarInteger(value)};
}

void ThriftStruct::AddToList(int id, int32_t value) {
  Thrift thrift = Read(id, {Thrift::kList});
  const uint64_t count = thrift.List().first;
  std::string bytes = ListHeader(count + 1, Thrift::kInt32) + VarInteger(value);
  for (uint64_t i = 0; i < count; ++i) {
    const int64_t item = thrift.Integer();
    if (item == value) return;
    bytes += VarInteger(item);
  }
  fields_[id] = {Thrift::kList, std::move(bytes)};
}

void ThriftStruct::SetStruct(int id, const ThriftStruct& value) {
  fields_[id] = {Thrift::kStruct, value.Serialize()};
}

void ThriftStruct::SetStructs(int id, const std::vector<ThriftStruct>& values) {
  std::string bytes = ListHeader(values.size(), Thrift::kStruct);
  for (const ThriftStruct& value : values) bytes += value.Serialize();
  fields_[id] = {Thrift::kList, std::move(bytes)};
}

}  // namespace lakana::engine
