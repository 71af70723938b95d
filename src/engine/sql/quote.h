// The only ways for users' text to enter SQL.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace lakana::engine {

std::string QuoteName(std::string_view name);
// Quotes each part of `namespace.name`.
std::string QuoteTable(std::string_view name);
std::string QuoteText(std::string_view text);
// A literal that names exactly this file to a reader, which would otherwise take it as a glob.
std::string QuoteFile(const std::filesystem::path& path);

}  // namespace lakana::engine
