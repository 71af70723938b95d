// A view's metadata, version 1. We only keep it for other engines, so it stays JSON.
// Each throws as those of iceberg/updates.h do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_fwd.h"

namespace lakana::iceberg {

// From a CreateViewRequest. `location` holds unless that has one.
Json CreateView(const Json& request, const std::string& uuid, const std::string& location);

void CheckViewRequirements(const Json& view, const Json& requirements);
void ApplyViewUpdates(Json& view, const Json& updates, std::int64_t now_ms);

// The current version's SQL in that dialect, which is in lower case.
std::optional<std::string> FindViewSql(const Json& view, std::string_view dialect);

}  // namespace lakana::iceberg
