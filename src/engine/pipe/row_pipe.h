// Carries rows from this process into a running query, through a named pipe. Values are laid out as
// DuckDB holds them, in blocks of one vector's length, so the engine only has to copy them.
#pragma once

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/cancel.h"
#include "base/files.h"
#include "iceberg/manifests/bounds.h"
#include "iceberg/schema.h"

namespace lakana::engine {

inline constexpr const char* kPipeFunction = "__piped_rows";
inline constexpr std::size_t kRowsPerBlock = 2048;

// The number of bytes that one value takes. For text, bytes and lists, that value is their length.
std::size_t PipedWidth(const iceberg::Type& type);

// One column of the block that is being filled. Its type is a primitive one, or a list of those.
class PipedColumn {
 public:
  explicit PipedColumn(const iceberg::Type& type);

  const iceberg::Type& type() const { return type_; }
  void AddNull();
  // REQUIRES: `T` is PipedWidth bytes wide. Dates are days, and times are microseconds.
  template <typename T>
  void Add(T value) {
    values_.Append(&value, sizeof value);
  }
  void AddDecimal(iceberg::Int128 unscaled) { values_.Append(&unscaled, width_); }
  // Takes the 16 bytes in their written order.
  void AddUuid(const char* bytes);
  // REQUIRES: for a string, `bytes` is valid UTF-8.
  void AddBytes(std::string_view bytes) {
    Add(static_cast<std::uint32_t>(bytes.size()));
    heap_.Append(bytes.data(), bytes.size());
  }
  // Returns the column to which the list's `length` elements must be added.
  PipedColumn& AddList(std::uint32_t length) {
    Add(length);
    return elements_.front();
  }

 private:
  friend class RowPipe;

  // Unlike a string's, its appends of a few bytes are inlined.
  struct Bytes {
    std::vector<char> room = std::vector<char>(64);
    std::size_t size = 0;

    void Append(const void* bytes, std::size_t count) {
      if (size + count >= room.size()) room.resize(2 * (size + count));
      if (count > 0) std::memcpy(room.data() + size, bytes, count);
      size += count;
    }
  };

  std::size_t HeapBytes() const {
    return heap_.size +
           (elements_.empty() ? 0 : elements_[0].HeapBytes() + elements_[0].values_.size);
  }
  // Appends the NULLs' positions, the values and the heap, each after its size, and then the
  // elements. Leaves the column empty.
  void MoveTo(std::string& block);

  iceberg::Type type_;
  std::size_t width_;
  Bytes nulls_;
  Bytes values_;
  Bytes heap_;
  std::vector<PipedColumn> elements_;  // A list has one.
};

// One thread adds the rows while another runs the query. Only one query can read them, once.
class RowPipe {
 public:
  // `folder` is an empty one that the engine may read. `on_block` is called after each block.
  RowPipe(std::vector<iceberg::Field> fields, const std::filesystem::path& folder,
          const Cancellation& cancel, std::function<void(std::int64_t rows)> on_block);

  // Returns the SELECT that gives the rows, in any order.
  std::string Select() const;

  PipedColumn& operator[](std::size_t index) { return columns_[index]; }
  // Call it after adding one value to each column. It waits while the engine is behind.
  void EndRow();
  // Returns the number of rows.
  std::int64_t Finish();
  // Makes the query fail, in place of Finish.
  void Break() { writer_.Close(); }

 private:
  void SendBlock();

  const std::vector<iceberg::Field> fields_;
  const std::filesystem::path path_;
  const Cancellation& cancel_;
  const std::function<void(std::int64_t)> on_block_;
  std::vector<PipedColumn> columns_;
  std::uint64_t block_rows_ = 0;
  std::int64_t sent_rows_ = 0;
  std::string block_;
  Fd idle_reader_;  // Keeps what is written until the engine opens the pipe.
  Fd writer_;
};

// Registers kPipeFunction, in the engine's process. The argument is a `duckdb_connection`.
void RegisterPipeFunction(void* connection);

}  // namespace lakana::engine
