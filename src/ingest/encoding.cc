#include "ingest/encoding.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdint>

#include <fmt/format.h>

#include "base/formats/encoding.h"
#include "base/text.h"
#include "ingest/values/byte_search.h"
#include "ingest/values/scan.h"
#include "platform/parallel.h"

namespace lakana::ingest {
namespace {

constexpr size_t kSampleSize = 4096;

bool IsHigh(char c) { return static_cast<unsigned char>(c) >= 0x80; }

bool LooksBinary(std::string_view bytes) {
  bytes = bytes.substr(0, kSampleSize);
  const auto controls = std::ranges::count_if(
      bytes, [](char c) { return (c > 0 && c < '\t') || (c > '\r' && c < '\x1a'); });
  return controls > 2 && static_cast<size_t>(controls) * 50 > bytes.size();
}

std::string_view CellAround(std::string_view text, size_t offset) {
  const size_t start = text.substr(0, offset).find_last_of("\r\n,;\t") + 1;
  return text.substr(start, text.find_first_of("\r\n,;\t", offset) - start);
}

[[noreturn]] void FailToDecode(const Reading& reading, std::string_view text, size_t offset,
                               std::string_view why) {
  const std::string_view value = CellAround(text, offset);
  reading.Fail(CountLineEnds(text.substr(0, offset)) + 1, fmt::format("{} {}", Show(value), why),
               fmt::format("save the file as UTF-8, or {} with the file's encoding (windows-1252, "
                           "windows-1250, utf-16le, shift_jis, ...)",
                           reading.HowToChoose("encoding", "NAME")));
}

const char* FindNonUtf8(const char* at, const char* end) {
  while ((at = FindNonAscii(at, end)) != end) {
    const std::string_view run(at, std::find_if_not(at, end, IsHigh));
    if (const std::optional<size_t> invalid = FindInvalidUtf8(run)) return at + *invalid;
    at += run.size();
  }
  return end;
}

// UTF-8 needs no copy, so it is only checked.
void CheckUtf8(const Reading& reading, const MappedFile& file) {
  const std::string_view bytes = file.bytes();
  if (!reading.choices.delimiter && LooksBinary(bytes)) {
    reading.Fail(1, "the file is not text in UTF-8, and not Parquet",
                 "CSV, TSV, JSON, Parquet and `.xlsx` can be loaded; if it is text "
                 "in another encoding, " +
                     reading.HowToChoose("encoding", "NAME"));
  }
  // UTF-16 without a byte-order mark is often valid UTF-8, but has zero bytes in its first line.
  const std::string_view top = bytes.substr(0, kSampleSize);
  if (const size_t zero = top.find('\0'); zero < top.find_first_of("\r\n"))
    FailToDecode(reading, bytes, zero, "has a zero byte, so it is not text in UTF-8");
  // A block starts with ASCII, and so not in the middle of a character.
  constexpr size_t kBlockSize = 2 * kChunkSize;
  const char* const end = bytes.data() + bytes.size();
  const auto start_of = [&](size_t block) {
    const char* const at = bytes.data() + std::min(block * kBlockSize, bytes.size());
    return block == 0 ? at : std::find_if_not(at, end, IsHigh);
  };
  ParallelFor((bytes.size() / kBlockSize) + 1, reading.threads, [&](size_t block) {
    const char* const first = start_of(block);
    const char* const last = start_of(block + 1);
    if (const char* const invalid = FindNonUtf8(first, last); invalid != last)
      FailToDecode(reading, bytes, invalid - bytes.data(), "is not UTF-8");
    file.Release({first, last});
  });
}

std::string Decoded(std::string_view bytes, const std::string& encoding) {
  std::string text;
  ConvertToUtf8(bytes, encoding, [&](std::string_view piece, std::string_view) { text += piece; });
  return text;
}

// The lines that aren't ASCII. One that is valid UTF-8 is seldom in another encoding.
struct ForeignLines {
  explicit ForeignLines(MappedFile& file) {
    const std::string_view bytes = file.bytes();
    const char* const end = bytes.data() + bytes.size();
    for (const char* at = bytes.data(); (at = FindNonAscii(at, end)) != end;) {
      file.Reached(at);
      const char* const line_end = FindLineEnd(at, end);
      if (FindNonUtf8(at, line_end) != line_end) {
        ++others;
      } else if (utf8++ == 0) {
        first_utf8 = at - bytes.data();
      }
      at = line_end;
    }
  }

  std::int64_t utf8 = 0;
  std::int64_t others = 0;
  size_t first_utf8 = 0;  // An offset in the file.
};

// Most encodings accept any bytes, so they would garble UTF-8 in silence.
void CheckIsNotUtf8(Reading& reading, MappedFile& file, const std::string& encoding) {
  const std::string_view bytes = file.bytes();
  const ForeignLines lines(file);
  // UTF-16 and the like garble even ASCII. Their own line breaks are no single LF or CR.
  const bool keeps_ascii = Decoded("\r\n", encoding) == "\r\n";
  if (!keeps_ascii && (lines.others > 0 || bytes.find('\0') != kNoPosition)) return;
  if (keeps_ascii && lines.utf8 == 0) return;
  const std::string_view value = CellAround(bytes, lines.first_utf8);
  const std::string other = Decoded(value, encoding);
  const std::int64_t line = CountLineEnds(bytes.substr(0, lines.first_utf8)) + 1;
  if (lines.utf8 < lines.others) {
    // In an encoding with several bytes for a character, some lines are valid UTF-8 by chance.
    if (CountCharacters(other) < value.size()) return;
    reading.notes.push_back(
        fmt::format("{} may be UTF-8, unlike the rest: {} (line {}) is read as {}",
                    Count(lines.utf8, "line"), Show(value), line, Show(other)));
    return;
  }
  const std::string& options_file = reading.file.options_file;
  std::string remedy =
      options_file.empty() ? "leave out `--encoding`" : "remove `encoding` from " + options_file;
  if (reading.part != nullptr) remedy += ", or give such files a source of their own";
  if (lines.others > 0) remedy += ", and correct the lines that aren't";
  reading.Fail(line,
               fmt::format("the file seems to be UTF-8, not {0}: {1} would be read as {2}",
                           encoding, Show(value), Show(other)),
               fmt::format("if it is UTF-8, {}; if it really is {}, save it as UTF-8 first", remedy,
                           encoding));
}

void Convert(const Reading& reading, MappedFile& file, const std::string& encoding,
             const fs::path& to) {
  const Fd output = OpenFile(to, O_WRONLY | O_CREAT | O_TRUNC);
  const auto write = [&](std::string_view piece, std::string_view unread) {
    file.Reached(unread.data());
    WriteAll(output.get(), piece, to.native());
  };
  if (ConvertToUtf8(file.bytes(), encoding, write)) return;
  const MappedFile converted(to, reading.cancel);
  FailToDecode(reading, converted.bytes(), converted.bytes().size(),
               fmt::format("is followed by bytes that are not {}", encoding));
}

// Files with these labels nearly always come from Windows, so browsers too read them as its
// supersets. Strictly, Latin-1 has control characters for the euro sign and curly quotes, and
// Shift JIS has no backslash or tilde.
std::string UsualMeaningOf(Reading& reading, MappedFile& file, const std::string& encoding) {
  std::string label = AsciiLower(encoding);
  std::erase_if(label, [](char c) { return c == '-' || c == '_'; });
  if (label == "shiftjis" || label == "sjis" || label == "mskanji" || label == "csshiftjis")
    return "cp932";
  const bool is_turkish = label == "latin5" || label == "l5" || label == "iso88599";
  if (!is_turkish && label != "latin1" && label != "l1" && label != "iso88591") return encoding;
  std::string windows = is_turkish ? "windows-1254" : "windows-1252";
  // A few bytes mean nothing on Windows.
  const auto pass = [&](std::string_view, std::string_view unread) { file.Reached(unread.data()); };
  if (ConvertToUtf8(file.bytes(), windows, pass)) return windows;
  reading.notes.push_back(fmt::format(
      "the file has bytes that {} lacks, so it is read strictly as {}, with control characters; if "
      "its text looks wrong, {} with another encoding",
      windows, encoding, reading.HowToChoose("encoding", "NAME")));
  return encoding;
}

}  // namespace

Text DecodeText(Reading& reading, MappedFile& file) {
  const std::optional<std::string> marked = EncodingOfBom(file.bytes());
  const std::string encoding = marked.value_or(reading.choices.encoding.value_or("UTF-8"));
  Text text{&file};
  if (ReplaceAll(AsciiLower(encoding), "-", "") == "utf8") {
    CheckUtf8(reading, file);
  } else {
    if (!marked) CheckIsNotUtf8(reading, file, encoding);
    const fs::path path = reading.ScratchFile("text");
    Convert(reading, file, UsualMeaningOf(reading, file, encoding), path);
    text.converted = std::make_unique<MappedFile>(path, reading.cancel);
    text.file = text.converted.get();
    fs::remove(path);
  }
  std::string_view& content = text.content = text.file->bytes();
  while (Take(content, kUtf8Bom)) {
  }
  if (content.ends_with("\n\x1a")) content.remove_suffix(1);  // DOS's end-of-file mark.
  return text;
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = {text.data(), FindLineEnd(text.data(), text.data() + text.size())};
  text.remove_prefix(line.size());
  Take(text, '\r');
  Take(text, '\n');
  return line;
}

std::int64_t CountLineEnds(std::string_view text) {
  return CountBytes(text, [](ByteVector c, ByteVector next) {
    return (c == '\n') | ((c == '\r') & (next != '\n'));
  });
}

}  // namespace lakana::ingest
