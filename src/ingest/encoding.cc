#include "ingest/encoding.h"

#include <fcntl.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/scan.h"

namespace lakana::ingest {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kBom = "\xef\xbb\xbf";
constexpr size_t kSampleSize = 4096;

using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

Converter OpenConverter(const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  return {reinterpret_cast<std::intptr_t>(opened) == -1 ? nullptr : opened, iconv_close};
}

bool IsHigh(char c) { return static_cast<unsigned char>(c) >= 0x80; }

// UTF-16 or UTF-32, by a BOM or by the zero bytes in every ASCII character.
std::optional<std::string> WideEncoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe")) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff")) return "UTF-16BE";
  bytes = bytes.substr(0, kSampleSize);
  size_t little = 0;
  size_t big = 0;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    little += bytes[at] != 0 && bytes[at + 1] == 0 ? 1 : 0;
    big += bytes[at] == 0 && bytes[at + 1] != 0 ? 1 : 0;
  }
  if (little * 4 > bytes.size()) return "UTF-16LE";
  if (big * 4 > bytes.size()) return "UTF-16BE";
  return std::nullopt;
}

bool LooksBinary(std::string_view bytes) {
  bytes = bytes.substr(0, kSampleSize);
  const auto controls = std::ranges::count_if(
      bytes, [](char c) { return (c > 0 && c < '\t') || (c > '\r' && c < '\x1a'); });
  return bytes.starts_with('\0') ||
         (controls > 2 && static_cast<size_t>(controls) * 50 > bytes.size());
}

// What the runs of bytes beyond ASCII say about the encoding.
struct ByteSurvey {
  std::optional<size_t> first_invalid;  // As UTF-8.
  bool has_utf8 = false;
  bool has_long_run = false;  // Western words have few accents in a row; other scripts have many.
};

ByteSurvey SurveyBytes(MappedFile& file) {
  constexpr size_t kLongRun = 4;
  const std::string_view bytes = file.bytes();
  ByteSurvey survey;
  for (size_t at = 0; at < bytes.size();) {
    file.Reached(bytes.data() + at);
    const std::string_view block = bytes.substr(at, kSampleSize);
    const auto ascii = static_cast<size_t>(std::ranges::find_if(block, IsHigh) - block.begin());
    at += ascii;
    if (ascii == block.size()) continue;
    const std::string_view run(bytes.begin() + at,
                               std::find_if_not(bytes.begin() + at, bytes.end(), IsHigh));
    const std::optional<size_t> invalid = FindInvalidUtf8(run);
    if (invalid && !survey.first_invalid) survey.first_invalid = at + *invalid;
    survey.has_utf8 |= !invalid;
    survey.has_long_run |= run.size() >= kLongRun;
    at += run.size();
  }
  return survey;
}

[[noreturn]] void FailToDecode(const Reading& reading, std::string_view text, size_t offset,
                               std::string_view why) {
  const size_t start = text.substr(0, offset).find_last_of("\r\n,;\t") + 1;
  const std::string_view value = text.substr(start, text.find_first_of("\r\n,;\t", offset) - start);
  reading.Fail(CountLineEnds(text.substr(0, offset)) + 1, fmt::format("{} {}", Show(value), why),
               fmt::format("save the file as UTF-8, or {} with the file's encoding (windows-1252, "
                           "windows-1251, shift_jis, gbk, ...)",
                           reading.HowToChoose("encoding", "NAME")));
}

// The encoding to convert from, or none for UTF-8.
std::optional<std::string> FindEncoding(Reading& reading, MappedFile& file) {
  const std::string_view bytes = file.bytes();
  const std::string chosen = ReplaceAll(AsciiLower(reading.choices.encoding.value_or("")), "-", "");
  const bool says_utf8 = chosen == "utf8" || bytes.starts_with(kBom);
  if (!says_utf8) {
    if (!chosen.empty()) return reading.choices.encoding;
    if (auto wide = WideEncoding(bytes)) return wide;
    if (!reading.choices.delimiter && LooksBinary(bytes)) {
      reading.Fail(0, "the file is not text, and not Parquet",
                   "CSV, TSV, Parquet, JSON and JSON Lines can be loaded, gzipped too");
    }
  }
  const ByteSurvey survey = SurveyBytes(file);
  if (!survey.first_invalid) return std::nullopt;
  if (says_utf8 || survey.has_utf8 || survey.has_long_run) {
    FailToDecode(reading, bytes, *survey.first_invalid,
                 says_utf8 ? "is not UTF-8" : "is not UTF-8, and the file's encoding is unclear");
  }
  const size_t start = bytes.substr(0, *survey.first_invalid).find_last_of("\r\n") + 1;
  reading.notes.push_back(fmt::format(
      "the file is not UTF-8 (line {}), and is read as Windows-1252; if its accents look wrong, {}",
      CountLineEnds(bytes.substr(0, start)) + 1, reading.HowToChoose("encoding", "NAME")));
  return "WINDOWS-1252";
}

void Convert(const Reading& reading, MappedFile& file, const std::string& encoding,
             const fs::path& to) {
  const Converter converter = OpenConverter(encoding);
  if (!converter) reading.Fail(0, fmt::format("this system can't convert {} text", encoding));
  const Fd output = OpenFile(to, O_WRONLY | O_CREAT | O_TRUNC);
  std::string buffer(kChunkSize, '\0');
  char* in = const_cast<char*>(file.bytes().data());  // iconv doesn't change its input.
  size_t in_left = file.bytes().size();
  for (bool done = false; !done;) {
    file.Reached(in);
    done = in_left == 0;  // One more call, without input, gives what iconv held back.
    char* out = buffer.data();
    size_t out_left = buffer.size();
    const bool failed = iconv(converter.get(), done ? nullptr : &in, &in_left, &out, &out_left) ==
                            static_cast<size_t>(-1) &&
                        errno != E2BIG;
    WriteAll(output.get(), {buffer.data(), out}, to.native());
    if (failed) {
      const MappedFile converted(to, reading.cancel);
      FailToDecode(reading, converted.bytes(), converted.bytes().size(),
                   fmt::format("is followed by bytes that are not {}", encoding));
    }
  }
}

}  // namespace

bool IsEncoding(const std::string& name) {
  // After `//` come iconv's options, which drop or replace characters.
  return !name.empty() && name.find('/') == std::string::npos && OpenConverter(name) != nullptr;
}

Text DecodeText(Reading& reading, const fs::path& path) {
  auto file = std::make_unique<MappedFile>(path, reading.cancel);
  fs::remove(path);
  if (const std::optional<std::string> encoding = FindEncoding(reading, *file)) {
    Convert(reading, *file, *encoding, path);
    file = std::make_unique<MappedFile>(path, reading.cancel);
    fs::remove(path);
  }
  std::string_view content = file->bytes();
  while (Take(content, kBom)) {
  }
  if (content.ends_with("\n\x1a")) content.remove_suffix(1);  // DOS ended files so.
  return {std::move(file), content};
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  Take(text, '\r');
  Take(text, '\n');
  return line;
}

std::int64_t CountLineEnds(std::string_view text) {
  std::int64_t count = 0;
  char previous = 0;
  for (const char c : text) {
    if (c == '\r' || (c == '\n' && previous != '\r')) ++count;
    previous = c;
  }
  return count;
}

}  // namespace lakana::ingest
