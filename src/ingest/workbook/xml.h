// Reads the XML in a workbook as a stream, with Expat.
#pragma once

#include <string_view>

#include "ingest/packing/zip_archive.h"

namespace lakana::ingest {

// Here and in XmlHandler, names lack their prefixes.
class XmlAttributes {
 public:
  explicit XmlAttributes(const char** pairs) : pairs_(pairs) {}

  // Returns "" for a missing attribute.
  std::string_view operator[](std::string_view name) const;
  bool IsTrue(std::string_view name) const {
    return (*this)[name] == "1" || (*this)[name] == "true";
  }

 private:
  const char** pairs_;
};

class XmlHandler {
 public:
  virtual ~XmlHandler() = default;

  virtual void Open(std::string_view name, XmlAttributes attributes) = 0;
  virtual void Close(std::string_view /*name*/) {}
  // One text may come in several calls.
  virtual void Characters(std::string_view /*text*/) {}
  // Whether the rest of the document may be left unread.
  virtual bool HasEnough() const { return false; }
};

// Throws kInvalid if the entry is missing or isn't XML, and whatever the handler throws.
void ReadXml(const Reading& reading, const ZipArchive& archive, std::string_view entry,
             XmlHandler& handler);

[[noreturn]] void FailAsDamagedWorkbook(const Reading& reading, std::string_view why);

}  // namespace lakana::ingest
