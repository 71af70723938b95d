// Text files, whatever their encoding, as UTF-8.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "ingest/mapped_file.h"
#include "ingest/reading.h"

namespace lakana::ingest {

struct Text {
  MappedFile* file = nullptr;
  std::string_view content;               // Valid UTF-8, without a BOM.
  std::unique_ptr<MappedFile> converted;  // Owns `file`, if the text had another encoding.
};

// The text is in the encoding of its byte-order mark, or else the chosen one, or else UTF-8.
// The chosen one is refused for a file that seems to be UTF-8.
Text DecodeText(Reading& reading, MappedFile& file);

// Removes a line and its end (LF, CRLF or CR) from `text`, and returns the line without its end.
std::string_view TakeLine(std::string_view& text);

// How many lines end in `text`.
std::int64_t CountLineEnds(std::string_view text);

}  // namespace lakana::ingest
