// Names the JSON type for headers, without the cost of its definition.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace lakana {
template <typename T, typename = void>
struct JsonSerializer;

using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                  std::uint64_t, double, std::allocator, JsonSerializer>;
}  // namespace lakana
