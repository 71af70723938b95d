#include "lsp/protocol/uris.h"

#include "base/libraries/http.h"
#include "base/text.h"

namespace lakana::lsp {

std::optional<std::filesystem::path> PathOfUri(std::string_view uri) {
  for (const std::string_view start : {"file://localhost/", "file:///", "file:/"}) {
    if (AsciiLower(uri.substr(0, start.size())) != start) continue;
    const std::string path = PercentDecode(uri.substr(start.size()));
    if (path.starts_with('/') || path.find('\0') != kNoPosition) break;
    return std::filesystem::path("/" + path).lexically_normal();
  }
  return std::nullopt;
}

std::string UriOfPath(const std::filesystem::path& path) {
  return "file://" + PercentEncode(path.native(), "/");
}

}  // namespace lakana::lsp
