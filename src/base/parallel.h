// A loop whose turns run side by side.
#pragma once

#include <cstddef>
#include <functional>

namespace lakana {

// The cores that this process may use.
std::size_t UsableCores();

// Calls `work` for each index below `count`, on at most `width` threads, ours among them. After a
// failure no more turns start, and that of the lowest index is thrown.
void ParallelFor(std::size_t count, std::size_t width,
                 const std::function<void(std::size_t)>& work);

}  // namespace lakana
