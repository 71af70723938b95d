// Thrift's compact protocol, as far as Parquet's footers use it. Bad bytes throw kCorrupt.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lakana::engine {

[[noreturn]] void RefuseDamagedParquet();

// Reads values one after another.
class Thrift {
 public:
  enum Type : std::uint8_t {
    kStop,
    kTrue,
    kFalse,
    kByte,
    kInt32 = 5,
    kInt64,
    kDouble,
    kBinary,
    kList,
    kSet,
    kMap,
    kStruct
  };

  explicit Thrift(std::string_view bytes) : rest_(bytes) {}

  const char* position() const { return rest_.data(); }

  std::int64_t Integer();
  std::string_view Binary() { return Take(Unsigned()); }
  // Moves `id` on to a struct's next field, and returns its type.
  int NextField(std::int64_t& id);
  // The number of a list's items, and their type.
  std::pair<std::uint64_t, int> List();
  void Skip(int type, int depth = 0);

 private:
  std::string_view Take(std::uint64_t count);
  std::uint8_t Byte() { return static_cast<std::uint8_t>(Take(1)[0]); }
  std::uint64_t Unsigned();

  std::string_view rest_;
};

// A struct to be read, changed and written. A getter throws if the field is missing.
class ThriftStruct {
 public:
  ThriftStruct() = default;
  explicit ThriftStruct(Thrift& thrift);
  static ThriftStruct Parse(std::string_view bytes);
  std::string Serialize() const;

  bool Has(int id) const { return fields_.contains(id); }
  std::int64_t Integer(int id) const;
  std::string Binary(int id) const;
  ThriftStruct Struct(int id) const;
  std::vector<ThriftStruct> Structs(int id) const;
  // Returns a copy that has only these fields.
  ThriftStruct Only(std::initializer_list<int> ids) const;

  void Erase(int id) { fields_.erase(id); }
  void SetBool(int id, bool value);
  void SetInt32(int id, std::int32_t value);
  void SetInt64(int id, std::int64_t value);
  void SetBinary(int id, std::string_view value);
  void SetListOfOne(int id, std::string_view binary);
  void SetListOfOne(int id, std::int32_t value);
  // Adds `value` to a list of 32-bit integers, unless the list has it.
  void AddToList(int id, std::int32_t value);
  void SetStruct(int id, const ThriftStruct& value);
  void SetStructs(int id, const std::vector<ThriftStruct>& values);

 private:
  struct Value {
    int type = Thrift::kStop;
    std::string bytes;
  };

  Thrift Read(int id, std::initializer_list<int> types) const;

  std::map<int, Value> fields_;
};

}  // namespace lakana::engine
