#include "ingest/scratch_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace lakana::ingest {

MappedFile::MappedFile(const fs::path& path, const Cancellation& cancel)
    : cancel_(cancel), size_(fs::file_size(path)) {
  if (size_ == 0) return;
  address_ = mmap(nullptr, size_, PROT_READ, MAP_SHARED, OpenFile(path, O_RDONLY).get(), 0);
  if (address_ == MAP_FAILED) throw SystemError("reading " + path.string());
}

MappedFile::~MappedFile() {
  if (size_ > 0) munmap(address_, size_);
}

void MappedFile::Release(size_t offset) {
  cancel_.Check();
  madvise(address_, size_, MADV_DONTNEED);
  released_ = offset;
}

RowWriter::RowWriter(fs::path path)
    : path_(std::move(path)), fd_(OpenFile(path_, O_WRONLY | O_CREAT | O_TRUNC)) {}

void RowWriter::EndRow() {
  buffer_ += '\n';
  longest_row_ = std::max(longest_row_, buffer_.size() - row_start_);
  if (buffer_.size() > kChunkSize) Flush();
  row_start_ = buffer_.size();
}

void RowWriter::Flush() {
  WriteAll(fd_.get(), buffer_, path_.native());
  buffer_.clear();
  row_start_ = 0;
}

}  // namespace lakana::ingest
