// The `file:` URIs by which an editor names files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lakana::lsp {

// Returns nothing for a URI that names no local file. It resolves no links.
std::optional<std::filesystem::path> PathOfUri(std::string_view uri);
std::string UriOfPath(const std::filesystem::path& path);

}  // namespace lakana::lsp
