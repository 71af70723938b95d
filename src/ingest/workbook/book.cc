#include "ingest/workbook/book.h"

#include <utf8proc.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <map>

#include "base/text.h"
#include "ingest/workbook/xml.h"

namespace lakana::ingest {
namespace {

std::string RelationshipsEntry(const fs::path& from) {
  return (from.parent_path() / "_rels" / from.filename()).native() + ".rels";
}

// The entries that one entry links to.
struct Relationships : XmlHandler {
  struct Link {
    std::string kind;
    std::string entry;
  };

  Relationships(const Reading& reading, const ZipArchive& archive, const fs::path& from)
      : folder(from.parent_path()) {
    ReadXml(reading, archive, RelationshipsEntry(from), *this);
  }

  void Open(std::string_view name, XmlAttributes attributes) override {
    if (name != "Relationship") return;
    by_id[std::string(attributes["Id"])] = {
        fs::path(attributes["Type"]).filename(),
        (folder / attributes["Target"]).lexically_normal().relative_path()};
  }

  std::string EntryOf(std::string_view kind) const {
    for (const auto& [id, link] : by_id) {
      if (link.kind == kind) return link.entry;
    }
    return "";
  }

  fs::path folder;
  std::map<std::string, Link, std::less<>> by_id;
};

struct SheetList : XmlHandler {
  SheetList(Book& book, const Relationships& links) : book(book), links(links) {}

  void Open(std::string_view name, XmlAttributes attributes) override {
    if (name == "workbookPr" && attributes.IsTrue("date1904")) book.epoch = Epoch::k1904;
    if (name == "calcPr") book.wants_recalculation = attributes.IsTrue("fullCalcOnLoad");
    if (name != "sheet") return;
    const auto link = links.by_id.find(attributes["id"]);
    if (link == links.by_id.end() || link->second.kind != "worksheet") return;
    book.sheets.push_back({UnescapeCellText(attributes["name"]), link->second.entry,
                           !attributes["state"].empty() && attributes["state"] != "visible"});
  }

  Book& book;
  const Relationships& links;
};

struct StyleList : XmlHandler {
  explicit StyleList(Book& book) : book(book) {}

  void Open(std::string_view name, XmlAttributes attributes) override {
    const std::int64_t id = ParseInteger(attributes["numFmtId"]).value_or(0);
    if (name == "numFmt") custom.emplace(id, FormatOfCode(attributes["formatCode"]));
    if (name == "cellXfs") in_cell_styles = true;
    if (name == "xf" && in_cell_styles)
      book.formats.push_back(custom.contains(id) ? custom.at(id) : BuiltInFormat(id));
  }
  void Close(std::string_view name) override {
    if (name == "cellXfs") in_cell_styles = false;
  }

  Book& book;
  std::map<std::int64_t, NumberFormat> custom;
  bool in_cell_styles = false;
};

struct SharedTexts : XmlHandler {
  explicit SharedTexts(Book& book) : book(book) {}

  void Open(std::string_view name, XmlAttributes /*attributes*/) override { text.Open(name); }
  void Characters(std::string_view characters) override { text.Characters(characters); }
  void Close(std::string_view name) override {
    text.Close(name);
    if (name != "si") return;
    book.texts += UnescapeCellText(text.content);
    book.text_starts.push_back(book.texts.size());
    text.content.clear();
  }

  Book& book;
  RichText text;
};

struct TotalsRows : XmlHandler {
  void Open(std::string_view name, XmlAttributes attributes) override {
    if (name != "table" || ParseInteger(attributes["totalsRowCount"]).value_or(0) < 1) return;
    if (const auto table = ParseCellRange(attributes["ref"]))
      rows.push_back({{table->last.row, table->first.column}, table->last});
  }

  std::vector<CellRange> rows;
};

}  // namespace

Book ReadBook(const Reading& reading, const ZipArchive& archive) {
  const std::string main = Relationships(reading, archive, "").EntryOf("officeDocument");
  if (!main.ends_with(".xml") || main.starts_with("word/") || main.starts_with("ppt/")) {
    reading.Fail(0, "the file is an Office document, but not an `.xlsx` workbook",
                 "save the data as an Excel workbook (`.xlsx`), and load that");
  }
  const Relationships links(reading, archive, main);
  Book book;
  SheetList sheets(book, links);
  ReadXml(reading, archive, main, sheets);
  StyleList styles(book);
  if (const std::string entry = links.EntryOf("styles"); !entry.empty())
    ReadXml(reading, archive, entry, styles);
  SharedTexts texts(book);
  // Some writers link to shared texts that they neither use nor write.
  if (const std::string entry = links.EntryOf("sharedStrings"); archive.Find(entry) != nullptr)
    ReadXml(reading, archive, entry, texts);
  return book;
}

std::vector<CellRange> ReadTotalsRows(const Reading& reading, const ZipArchive& archive,
                                      const Sheet& sheet) {
  if (archive.Find(RelationshipsEntry(sheet.entry)) == nullptr) return {};
  const Relationships links(reading, archive, sheet.entry);
  TotalsRows totals;
  for (const auto& [id, link] : links.by_id) {
    if (link.kind == "table" && archive.Find(link.entry) != nullptr)
      ReadXml(reading, archive, link.entry, totals);
  }
  return totals.rows;
}

std::string UnescapeCellText(std::string_view text) {
  constexpr size_t kEscapeSize = 7;
  std::string plain;
  for (size_t at = text.find("_x"); at != kNoPosition; at = text.find("_x")) {
    plain += text.substr(0, at);
    text.remove_prefix(at);
    std::uint16_t code = 0;
    const bool is_escape = text.size() >= kEscapeSize && text[kEscapeSize - 1] == '_' &&
                           std::from_chars(&text[2], &text[6], code, 16).ptr == &text[6] &&
                           utf8proc_codepoint_valid(code);
    std::array<std::uint8_t, 4> bytes{};
    plain.append(bytes.begin(),
                 bytes.begin() + utf8proc_encode_char(is_escape ? code : '_', bytes.data()));
    text.remove_prefix(is_escape ? kEscapeSize : 1);
  }
  return plain.append(text);
}

}  // namespace lakana::ingest
