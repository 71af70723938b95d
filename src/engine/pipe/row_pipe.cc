#include "engine/pipe/row_pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "platform/file_system.h"

namespace lakana::engine {

static_assert(std::endian::native == std::endian::little, "a decimal is cut to its low bytes");

size_t PipedWidth(const iceberg::Type& type) {
  using enum iceberg::TypeId;
  switch (type.id) {
    case kBoolean:
      return 1;
    case kLong:
    case kDouble:
    case kTime:
    case kTimestamp:
    case kTimestampTz:
      return 8;
    case kUuid:
      return 16;
    case kDecimal:
      if (type.precision <= 9) return type.precision <= 4 ? 2 : 4;
      return type.precision <= 18 ? 8 : 16;
    default:
      return 4;
  }
}

PipedColumn::PipedColumn(const iceberg::Type& type) : type_(type), width_(PipedWidth(type)) {
  if (type.id == iceberg::TypeId::kList) elements_.emplace_back(type.fields[0].type);
}

void PipedColumn::AddNull() {
  const auto position = static_cast<uint32_t>(values_.size / width_);
  nulls_.Append(&position, sizeof position);
  AddDecimal(0);
}

// DuckDB holds a uuid as a signed number with its top bit flipped, so that it sorts as its text.
void PipedColumn::AddUuid(const char* bytes) {
  std::array<char, 16> number{};
  std::reverse_copy(bytes, bytes + number.size(), number.begin());
  number.back() ^= '\x80';
  Add(number);
}

void PipedColumn::MoveTo(std::string& block) {
  for (Bytes* part : {&nulls_, &values_, &heap_}) {
    const uint64_t size = std::exchange(part->size, 0);
    block.append(reinterpret_cast<const char*>(&size), sizeof size);
    block.append(part->room.data(), size);
  }
  for (PipedColumn& element : elements_) element.MoveTo(block);
}

RowPipe::RowPipe(std::vector<iceberg::Field> fields, const fs::path& folder,
                 const Cancellation& cancel, std::function<void(int64_t)> on_block)
    : fields_(std::move(fields)),
      path_(folder / "rows"),
      cancel_(cancel),
      on_block_(std::move(on_block)) {
  for (const iceberg::Field& field : fields_) columns_.emplace_back(field.type);
  if (::mkfifo(path_.c_str(), 0600) != 0)
    throw SystemError("can't make the pipe " + path_.native());
  idle_reader_ = OpenFile(path_, O_RDONLY | O_NONBLOCK);
  writer_ = OpenFile(path_, O_WRONLY | O_NONBLOCK);
  EnlargePipe(writer_);
}

std::string RowPipe::Select() const {
  std::vector<std::string> types;
  std::vector<std::string> items;
  for (const iceberg::Field& field : fields_) {
    items.push_back(fmt::format("#{} AS {}", items.size() + 1, QuoteName(field.name)));
    const bool is_list = field.type.id == iceberg::TypeId::kList;
    types.push_back(is_list ? "[" + field.type.fields[0].type.ToString() : field.type.ToString());
  }
  return fmt::format("SELECT {} FROM {}({}, {})", Join(items, ", "), kPipeFunction,
                     QuoteText(path_.native()), QuoteText(Join(types, ";")));
}

void RowPipe::EndRow() {
  constexpr size_t kBlockBytes = 4 << 20;
  constexpr uint64_t kRowsPerWeighing = 8;
  if (++block_rows_ % kRowsPerWeighing != 0) return;
  size_t bytes = 0;
  for (const PipedColumn& column : columns_) bytes += column.HeapBytes();
  if (block_rows_ == kRowsPerBlock || bytes > kBlockBytes) SendBlock();
}

// A block with no rows marks the end, so that the engine can tell it from a failure.
int64_t RowPipe::Finish() {
  if (block_rows_ > 0) SendBlock();
  SendBlock();
  return sent_rows_;
}

void RowPipe::SendBlock() {
  std::array<uint64_t, 2> header = {std::exchange(block_rows_, 0)};
  block_.assign(sizeof header, '\0');
  for (PipedColumn& column : columns_) column.MoveTo(block_);
  header[1] = block_.size() - sizeof header;
  std::memcpy(block_.data(), header.data(), sizeof header);
  for (std::string_view rest = block_; !rest.empty();) {
    cancel_.Check();
    const ssize_t count = ::write(writer_.get(), rest.data(), rest.size());
    if (count < 0 && errno != EAGAIN && errno != EINTR) throw SystemError("can't write to a pipe");
    if (count > 0) rest.remove_prefix(count);
    pollfd room{writer_.get(), POLLOUT};
    if (!rest.empty()) ::poll(&room, 1, kCancelPoll.count());
  }
  sent_rows_ += static_cast<int64_t>(header[0]);
  on_block_(sent_rows_);
}

}  // namespace lakana::engine
