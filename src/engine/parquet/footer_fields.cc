#include "engine/parquet/footer_fields.h"

#include <fcntl.h>

#include "base/files.h"
#include "iceberg/manifests/bounds.h"

namespace lakana::engine {

int64_t EndOfPages(const fs::path& file, size_t footer_size) {
  return static_cast<int64_t>(fs::file_size(file) - footer_size - sizeof(uint32_t) -
                              kParquetMagic.size());
}

void ReplaceFooter(const fs::path& file, int64_t pages_end, const ThriftStruct& footer) {
  std::string bytes = footer.Serialize();
  bytes += iceberg::EncodeLong(std::ssize(bytes)).substr(0, sizeof(uint32_t));
  bytes += kParquetMagic;
  fs::resize_file(file, pages_end);
  WriteAll(OpenFile(file, O_WRONLY | O_APPEND).get(), bytes, file.native());
}

}  // namespace lakana::engine
