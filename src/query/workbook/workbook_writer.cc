#include "query/workbook/workbook_writer.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "base/libraries/libzip.h"
#include "base/text.h"
#include "query/workbook/cells.h"
#include "query/workbook/sheet.h"

namespace lakana::query {
namespace {

// Excel allows 31 characters, forbids a few, ignores case, and keeps `History` for itself.
std::string FreeSheetName(std::string_view wanted, const std::vector<std::string>& taken) {
  constexpr size_t kLongestName = 31;
  std::string plain(wanted);
  const auto is_forbidden = [](unsigned char c) {
    return c < ' ' || std::string_view(R"([]:*?/\')").find(static_cast<char>(c)) != kNoPosition;
  };
  std::ranges::replace_if(plain, is_forbidden, '_');
  for (int number = 1;; ++number) {
    const std::string suffix = number == 1 ? "" : fmt::format(" ({})", number);
    std::string name(Prefix(plain, kLongestName));
    while (ExcelLength(name) + suffix.size() > kLongestName)
      name.resize(Prefix(name, CountCharacters(name) - 1).size());
    name += suffix;
    const std::string key = FoldName(name);
    if (key != "history" && std::ranges::count(taken, key, FoldName) == 0) return name;
  }
}

std::string SheetFile(size_t number) { return fmt::format("sheet{}.xml", number); }

std::string PackagePart(std::string_view root, std::string_view schema, std::string_view content) {
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8" standalone="yes"?>{0}<{1} )"
                     R"(xmlns="http://schemas.openxmlformats.org/package/2006/{2}">{3}</{1}>)",
                     '\n', root, schema, content);
}

std::string Relationship(size_t id, std::string_view type, std::string_view target) {
  return fmt::format(R"(<Relationship Id="rId{}" Type="http://schemas.openxmlformats.org/)"
                     R"(officeDocument/2006/relationships/{}" Target="{}"/>)",
                     id, type, target);
}

std::string ContentType(std::string_view part, std::string_view type) {
  return fmt::format(R"(<Override PartName="/xl/{}" ContentType="application/vnd.)"
                     R"(openxmlformats-officedocument.spreadsheetml.{}+xml"/>)",
                     part, type);
}

// Returns the path and the content of every part but the sheets.
std::vector<std::pair<std::string, std::string>> PartsAround(
    const std::vector<std::string>& names) {
  std::string types =
      R"(<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.)"
      R"(relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>)" +
      ContentType("workbook.xml", "sheet.main") + ContentType("styles.xml", "styles");
  std::string links;
  std::string book =
      OpenSpreadsheetPart("workbook") + "<bookViews><workbookView/></bookViews><sheets>";
  for (size_t number = 1; number <= names.size(); ++number) {
    types += ContentType("worksheets/" + SheetFile(number), "worksheet");
    links += Relationship(number, "worksheet", "worksheets/" + SheetFile(number));
    book += R"(<sheet name=")";
    AppendSheetText(book, names[number - 1]);
    book += fmt::format(R"(" sheetId="{0}" r:id="rId{0}"/>)", number);
  }
  links += Relationship(names.size() + 1, "styles", "styles.xml");
  std::vector<std::pair<std::string, std::string>> parts;
  parts.emplace_back("[Content_Types].xml", PackagePart("Types", "content-types", types));
  parts.emplace_back("_rels/.rels",
                     PackagePart("Relationships", "relationships",
                                 Relationship(1, "officeDocument", "xl/workbook.xml")));
  parts.emplace_back("xl/_rels/workbook.xml.rels",
                     PackagePart("Relationships", "relationships", links));
  parts.emplace_back("xl/workbook.xml", book + "</sheets></workbook>");
  parts.emplace_back("xl/styles.xml",
                     OpenSpreadsheetPart("styleSheet") + CellStyles() + "</styleSheet>");
  return parts;
}

}  // namespace

WorkbookWriter::WorkbookWriter(const Context& context)
    : context_(context), folder_(context.scratch) {}

int64_t WorkbookWriter::AddSheet(std::string_view name, const engine::SplicedSql& sql) {
  names_.push_back(FreeSheetName(name, names_));
  engine::ResultStream rows(sql, context_.engine, context_.cancel);
  return WriteSheet(rows, folder_.path() / SheetFile(names_.size()));
}

void WorkbookWriter::Save(const fs::path& file) const {
  constexpr int kCompressionLevel = 2;  // Higher levels take longer than making the sheet does.
  const auto parts = PartsAround(names_);
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      Zip().zip_open(file.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), Zip().zip_discard);
  const auto require = [&](bool succeeded) {
    if (succeeded) return;
    context_.cancel.Check();
    throw Error(ErrorKind::kStorage,
                fmt::format("can't write {}: {}", file.native(),
                            archive ? Zip().zip_strerror(archive.get()) : "it can't be created"));
  };
  require(archive != nullptr);
  const auto add = [&](const std::string& path, zip_source_t* source) {
    require(source != nullptr);
    const zip_int64_t index = Zip().zip_file_add(archive.get(), path.c_str(), source, 0);
    if (index < 0) Zip().zip_source_free(source);
    require(index >= 0 && Zip().zip_set_file_compression(archive.get(), index, ZIP_CM_DEFLATE,
                                                         kCompressionLevel) == 0);
  };
  for (const auto& [path, content] : parts)
    add(path, Zip().zip_source_buffer_create(content.data(), content.size(), 0, nullptr));
  for (size_t number = 1; number <= names_.size(); ++number) {
    const fs::path sheet = folder_.path() / SheetFile(number);
    add("xl/worksheets/" + SheetFile(number),
        Zip().zip_source_file_create(sheet.c_str(), 0, 0, nullptr));
  }
  Cancellation cancel(&context_.cancel);
  const auto is_stopped = [](zip_t* /*archive*/, void* state) {
    return static_cast<int>(static_cast<Cancellation*>(state)->Stopped());
  };
  Zip().zip_register_cancel_callback_with_state(archive.get(), is_stopped, nullptr, &cancel);
  require(Zip().zip_close(archive.get()) == 0);
  std::ignore = archive.release();  // A close that succeeds frees the archive.
}

}  // namespace lakana::query
