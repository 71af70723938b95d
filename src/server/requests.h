// Reads an operation's request out of HTTP, and cuts a list into pages.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/wire.h"

namespace lakana::server {

struct RoutedRequest {
  const Route* route = nullptr;
  api::Request request;
  bool names_environment = false;
};

// All but the caller and the body. Throws kNotFound or kUsage.
RoutedRequest ReadTarget(const std::string& method, std::string_view path, std::string_view query);

// Adds the parameters of a JSON object, or of a form. Throws kUsage.
void ReadBody(RoutedRequest& routed, std::string_view body);

// Leaves only the page in `list`, and returns the next one's token. A token names the last item
// that was given, so what is added or removed elsewhere makes no page skip or repeat another.
std::optional<std::string> CutPage(Json& list, const api::Paging& paging);

}  // namespace lakana::server
