#include "ingest/workbook/xml.h"

#include <expat.h>

#include <exception>
#include <memory>

#include <fmt/format.h>

#include "base/libraries/shared_library.h"

namespace lakana::ingest {
namespace {

struct Libexpat {
  SharedLibrary library{"libexpat.so.1", "Expat", "install it: Debian's package is libexpat1"};
  // NOLINTBEGIN(readability-identifier-naming): these are the library's names.
  LAKANA_LOADED(library, XML_ParserCreate);
  LAKANA_LOADED(library, XML_ParserFree);
  LAKANA_LOADED(library, XML_SetUserData);
  LAKANA_LOADED(library, XML_SetElementHandler);
  LAKANA_LOADED(library, XML_SetCharacterDataHandler);
  LAKANA_LOADED(library, XML_SetStartDoctypeDeclHandler);
  LAKANA_LOADED(library, XML_Parse);
  LAKANA_LOADED(library, XML_StopParser);
  // NOLINTEND(readability-identifier-naming)
};

const Libexpat& Expat() {
  static const Libexpat kLibrary;
  return kLibrary;
}

std::string_view WithoutPrefix(std::string_view name) { return name.substr(name.rfind(':') + 1); }

class XmlParser {
 public:
  explicit XmlParser(XmlHandler& handler) : handler_(handler) {
    if (!parser_) throw std::bad_alloc();
    Expat().XML_SetUserData(parser_.get(), this);
    Expat().XML_SetElementHandler(parser_.get(), Open, Close);
    Expat().XML_SetCharacterDataHandler(parser_.get(), Characters);
    // No workbook has a DOCTYPE, whose entities could expand without end.
    Expat().XML_SetStartDoctypeDeclHandler(
        parser_.get(), [](void* self, const char*, const char*, const char*, int) {
          static_cast<XmlParser*>(self)->Stop();
        });
  }

  // An empty piece ends the document. Returns false if it is malformed.
  bool Parse(std::string_view piece) {
    const XML_Status status = Expat().XML_Parse(
        parser_.get(), piece.data(), static_cast<int>(piece.size()), piece.empty() ? 1 : 0);
    if (failure_) std::rethrow_exception(failure_);
    return status == XML_STATUS_OK;
  }

 private:
  // An exception must not pass through Expat.
  template <typename Call>
  static void Guarded(void* self, const Call& call) {
    auto& parser = *static_cast<XmlParser*>(self);
    try {
      if (!parser.failure_) call(parser);
    } catch (...) {
      parser.failure_ = std::current_exception();
      parser.Stop();
    }
  }

  static void Open(void* self, const char* name, const char** attributes) {
    constexpr int kMostDepth = 100;  // Expat keeps each open element in memory.
    Guarded(self, [&](XmlParser& parser) {
      if (++parser.depth_ > kMostDepth) parser.Stop();
      parser.handler_.Open(WithoutPrefix(name), XmlAttributes(attributes));
    });
  }

  static void Close(void* self, const char* name) {
    Guarded(self, [&](XmlParser& parser) {
      --parser.depth_;
      parser.handler_.Close(WithoutPrefix(name));
    });
  }

  static void Characters(void* self, const char* text, int size) {
    Guarded(self, [&](XmlParser& parser) {
      parser.handler_.Characters({text, static_cast<size_t>(size)});
    });
  }

  void Stop() { Expat().XML_StopParser(parser_.get(), XML_FALSE); }

  XmlHandler& handler_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{Expat().XML_ParserCreate(nullptr),
                                                                  Expat().XML_ParserFree};
  std::exception_ptr failure_;
  int depth_ = 0;
};

}  // namespace

std::string_view XmlAttributes::operator[](std::string_view name) const {
  for (const char** pair = pairs_; *pair != nullptr; pair += 2) {
    if (WithoutPrefix(pair[0]) == name) return pair[1];
  }
  return {};
}

void ReadXml(const Reading& reading, const ZipArchive& archive, std::string_view entry,
             XmlHandler& handler) {
  const ZipArchive::Entry* found = archive.Find(entry);
  if (found == nullptr) FailAsDamagedWorkbook(reading, "it lacks " + Show(entry));
  XmlParser parser(handler);
  const auto parse = [&](std::string_view piece) {
    if (!parser.Parse(piece)) FailAsDamagedWorkbook(reading, Show(entry) + " in it is malformed");
    return !handler.HasEnough();
  };
  archive.Read(*found, parse);
  if (!handler.HasEnough()) parse({});
}

void FailAsDamagedWorkbook(const Reading& reading, std::string_view why) {
  reading.Fail(0, fmt::format("the workbook is damaged: {}", why),
               "open it in a spreadsheet program, and save it again");
}

}  // namespace lakana::ingest
