#include "engine/parquet_footer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/error.h"
#include "base/files.h"

namespace lakana::engine {
namespace {

constexpr int kMaxDepth = 32;

[[noreturn]] void Damaged() { throw Error(ErrorKind::kCorrupt, "it is not a whole Parquet file"); }

// Thrift's compact protocol.
class Thrift {
 public:
  enum Type : uint8_t {
    kStop,
    kTrue,
    kFalse,
    kByte,
    kDouble = 7,
    kBinary,
    kList,
    kSet,
    kMap,
    kStruct
  };

  explicit Thrift(std::string_view bytes) : rest_(bytes) {}

  const char* position() const { return rest_.data(); }

  int64_t Integer() {
    const uint64_t bits = Unsigned();
    return static_cast<int64_t>((bits >> 1) ^ -(bits & 1));
  }

  std::string_view Binary() { return Take(Unsigned()); }

  // Moves `id` on to a struct's next field, and returns its type.
  int NextField(int64_t& id) {
    const uint8_t header = Byte();
    if (header != kStop)
      id = header >> 4 == 0 ? static_cast<int16_t>(Integer()) : id + (header >> 4);
    return header & 0xF;
  }

  // The number of a list's items, and their type.
  std::pair<uint64_t, int> List() {
    const uint8_t header = Byte();
    return {header >> 4 == 0xF ? Unsigned() : header >> 4, header & 0xF};
  }

  void Skip(int type, int depth = 0) {
    if (depth > kMaxDepth || type == kStop || type == kMap || type > kStruct) Damaged();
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

 private:
  std::string_view Take(uint64_t count) {
    if (count > rest_.size()) Damaged();
    rest_.remove_prefix(count);
    return {rest_.data() - count, count};
  }

  uint8_t Byte() { return static_cast<uint8_t>(Take(1)[0]); }

  uint64_t Unsigned() {
    uint64_t bits = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      bits |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return bits;
    }
    Damaged();
  }

  std::string_view rest_;
};

std::string ReadFooter(const fs::path& path) {
  const Fd file = OpenFile(path, O_RDONLY);
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  const auto read = [&](off_t from_end, size_t count) {
    if (from_end > size) Damaged();
    std::string bytes(count, '\0');
    if (std::cmp_not_equal(::pread(file.get(), bytes.data(), count, size - from_end), count))
      Damaged();
    return bytes;
  };
  const std::string tail = read(8, 8);
  if (tail.ends_with("PARE"))
    throw Error(ErrorKind::kCorrupt, "it is encrypted, which is not supported");
  if (!tail.ends_with("PAR1")) Damaged();
  uint32_t length = 0;
  std::memcpy(&length, tail.data(), sizeof length);
  return read(off_t{length} + 8, length);
}

// A SchemaElement. Returns the number of its children.
int64_t ReadNode(Thrift& thrift, ParquetNode& node) {
  constexpr int kName = 4;
  constexpr int kChildren = 5;
  constexpr int kFieldId = 9;
  const char* start = thrift.position();
  int64_t children = 0;
  int64_t id = 0;
  while (const int type = thrift.NextField(id)) {
    if (id == kName) {
      node.name = thrift.Binary();
    } else if (id == kChildren) {
      children = static_cast<int32_t>(thrift.Integer());
    } else if (id == kFieldId) {
      // Some writers say -1 for none.
      if (const int64_t number = thrift.Integer(); number >= 0) node.field_id = number;
    } else {
      thrift.Skip(type);
    }
  }
  node.description.assign(start, thrift.position());
  return children;
}

// Moves `next` past the nodes of `fields`. Those between a list or a map and its parts have no id.
bool Match(const std::vector<iceberg::Field>& fields, bool named,
           const std::vector<ParquetNode>& nodes, size_t& next) {
  if (!named && next < nodes.size() && !nodes[next].field_id) ++next;
  return std::ranges::all_of(fields, [&](const iceberg::Field& field) {
    if (next == nodes.size()) return false;
    const ParquetNode& node = nodes[next++];
    return node.field_id == field.id && (!named || node.name == field.name) &&
           (!field.type.IsNested() ||
            Match(field.type.fields, field.type.id == iceberg::TypeId::kStruct, nodes, next));
  });
}

}  // namespace

std::vector<ParquetNode> ReadParquetSchema(const fs::path& file) {
  constexpr int kSchema = 2;
  const std::string footer = ReadFooter(file);
  Thrift thrift(footer);
  int64_t id = 0;
  for (int type = thrift.NextField(id); id != kSchema; type = thrift.NextField(id))
    thrift.Skip(type);
  const uint64_t count = thrift.List().first;
  ParquetNode root;
  ReadNode(thrift, root);
  std::vector<ParquetNode> nodes;
  int64_t inside = 0;  // The nodes that the current column is known to have left.
  for (uint64_t i = 1; i < count; ++i) {
    ParquetNode node{.column = inside == 0 ? nodes.size() : nodes.back().column};
    inside = std::max<int64_t>(inside - 1, 0) + ReadNode(thrift, node);
    nodes.push_back(std::move(node));
  }
  return nodes;
}

bool HoldJust(const std::vector<iceberg::Field>& fields, const std::vector<fs::path>& files) {
  if (files.empty()) return false;
  try {
    const std::vector<ParquetNode> first = ReadParquetSchema(files.front());
    size_t next = 0;
    return Match(fields, true, first, next) && next == first.size() &&
           std::all_of(files.begin() + 1, files.end(),
                       [&](const fs::path& file) { return ReadParquetSchema(file) == first; });
  } catch (const Error&) {
    return false;  // Whoever reads the file says what is wrong with it.
  }
}

}  // namespace lakana::engine
