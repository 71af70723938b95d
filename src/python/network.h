// How uv reaches package indexes: the operator's index, proxy and certificate authorities.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "base/settings.h"

namespace lakana::python {

// Throws kUsage, naming the variable, and never showing a password.
void CheckNetworkSettings(const Settings& settings);
// Its parts. An empty value passes.
void CheckUrlSetting(const char* variable, const std::string& url);
void CheckFileSetting(const char* variable, const std::filesystem::path& file, const char* format);

// The system's certificate authorities and those of `bundle`, as PEM.
std::string AuthoritiesWith(const std::filesystem::path& bundle);

// Lays the settings over uv's environment. May put a file in `scratch`, which must outlast uv.
void ApplyNetworkSettings(const Settings& settings, const std::filesystem::path& scratch,
                          std::map<std::string, std::string>& environment);

// Without user, password or final slash: how a lock names an index, and how we may show it.
std::string PlainUrl(std::string_view url);

// `text` without the passwords of the URLs in `environment`. A user with no password is a token.
std::string RedactPasswords(std::string text,
                            const std::map<std::string, std::string>& environment);

}  // namespace lakana::python
