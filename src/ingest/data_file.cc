#include "ingest/data_file.h"

#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/formats.h"
#include "ingest/packing/unpack.h"
#include "ingest/packing/zip_archive.h"
#include "ingest/values/scan.h"
#include "platform/parallel.h"

namespace lakana::ingest {
namespace {

constexpr std::string_view kParquetMagic = "PAR1";
constexpr std::string_view kEncryptedMagic = "PARE";
constexpr std::string_view kFence = "```";

std::optional<Format> FormatOfName(std::string_view name) {
  const fs::path path = AsciiLower(name);
  return path.has_extension() ? FormatNamed(path.extension().native().substr(1)) : std::nullopt;
}

bool BeginsLikeJson(std::string_view text) {
  text = Trim(text);
  if (Take(text, '[')) text = Trim(text);
  return text == "]" || (Take(text, '{') && Trim(text).starts_with('"'));
}

// Removes the code fences around text that was copied from a Markdown page. The first fence's line
// stays, empty, so that lines keep their numbers.
void RemoveFences(std::string_view& text) {
  const std::string_view all = Trim(text);
  const size_t start = text.find_first_of("\r\n");
  if (!text.starts_with(kFence) || !all.ends_with(kFence) || start > all.size() - kFence.size()) {
    return;
  }
  text = all.substr(start, all.size() - kFence.size() - start);
}

// A choice that can't apply is more likely a mistake than something to ignore.
void RefuseChoicesOtherThan(const Reading& reading, std::string_view format,
                            std::initializer_list<std::string_view> allowed) {
  for (const auto& [key, values] : reading.file.options.choices) {
    if (values.empty() || key == "format" || std::ranges::count(allowed, key) > 0) continue;
    const bool is_flag = reading.file.options_file.empty();
    reading.Fail(0,
                 fmt::format("`{}` doesn't apply to a {}",
                             is_flag ? "--" + ReplaceAll(key, "_", "-") : key, format),
                 is_flag ? "leave it out" : "remove it from " + reading.file.options_file);
  }
}

// Whether the file is Parquet. Throws if it is empty, or neither that nor text.
bool IsParquet(const Reading& reading, std::string_view bytes, std::optional<Format> format) {
  if (bytes.empty()) {
    reading.Fail(0, "the file is empty", "check that the export that made it ran to its end");
  }
  const bool begins = bytes.starts_with(kParquetMagic);
  if (begins && bytes.ends_with(kParquetMagic)) return true;
  if (bytes.starts_with(kEncryptedMagic) && bytes.ends_with(kEncryptedMagic))
    RefuseEncryptedParquet(reading);
  if (!reading.choices.format) RefuseForeignFormat(reading, bytes);
  if (format != Format::kParquet) return false;
  if (begins) reading.Fail(0, "the Parquet file is cut short", "download or export it again");
  reading.Fail(0, "the file is not Parquet",
               fmt::format("if it is text, {} or `json`", reading.HowToChoose("format", "csv")));
}

std::variant<CleanRows, std::string> PrepareContent(Reading& reading, const Content& content,
                                                    engine::Engine& engine) {
  std::optional<Format> format = reading.choices.format;
  if (!format) format = FormatOfName(content.name().native());
  const std::string_view bytes = content.file().bytes();
  if (bytes.size() > kChunkSize) engine.WarmUp();
  if (IsParquet(reading, bytes, format)) {
    RefuseChoicesOtherThan(reading, "Parquet file", {});
    return PrepareParquet(reading, content.PathForEngine(), engine);
  }
  content.DiscardCopy();
  if (IsZip(bytes)) {
    RefuseChoicesOtherThan(reading, "workbook",
                           {"sheet", "range", "skip_lines", "header_rows", "footer_rows",
                            "decimal_mark", "date_order", "null_text"});
    return PrepareWorkbook(reading, content.file());
  }
  if (reading.choices.format == Format::kWorkbook) {
    reading.Fail(0, "the file is not an `.xlsx` workbook",
                 fmt::format("if it is text, {} or `json`", reading.HowToChoose("format", "csv")));
  }
  Text text = DecodeText(reading, content.file());
  RemoveFences(text.content);
  if (format == Format::kJson || (!reading.choices.format && BeginsLikeJson(text.content))) {
    RefuseChoicesOtherThan(reading, "JSON file",
                           {"encoding", "decimal_mark", "date_order", "null_text"});
    return PrepareJson(reading, text);
  }
  RefuseChoicesOtherThan(reading, "CSV file",
                         {"encoding", "delimiter", "quote", "escape", "skip_lines", "header_rows",
                          "footer_rows", "decimal_mark", "date_order", "null_text", "trim"});
  return PrepareCsv(reading, text, format == Format::kTsv ? '\t' : ',');
}

}  // namespace

std::variant<CleanRows, std::string> PrepareAnyFormat(Reading& reading, engine::Engine& engine) {
  const Content content(reading);
  return content.WhileUnchanged([&] { return PrepareContent(reading, content, engine); });
}

PreparedFile PrepareFile(const DataFile& file, const fs::path& scratch, engine::Engine& engine,
                         const Cancellation& cancel) {
  Reading reading{file, scratch, cancel, ParseChoices(file.options)};
  const std::int64_t threads = engine.options().threads;
  reading.threads = threads > 0 ? threads : UsableCores();
  const auto rows = PrepareAnyFormat(reading, engine);
  reading.Begin("storing", 0);
  const auto* clean = std::get_if<CleanRows>(&rows);
  constexpr std::ptrdiff_t kMostNotes = 100;
  if (const auto more = std::ssize(reading.notes) - kMostNotes; more > 1) {
    reading.notes.resize(kMostNotes);
    reading.notes.push_back(fmt::format("{} more notes are left out", WithThousands(more)));
  }
  return {clean != nullptr ? clean->Select() : std::get<std::string>(rows),
          std::move(reading.notes)};
}

}  // namespace lakana::ingest
