// Work on many files, side by side.
#pragma once

#include <cstddef>
#include <functional>

#include "query/context.h"

namespace lakana::sources {

std::size_t ThreadsOf(const query::Context& context);

// Calls `work` for each index below `count`. After a failure no more calls begin, and the error
// with the lowest index is thrown.
void ForEachInParallel(const query::Context& context, std::size_t count,
                       const std::function<void(std::size_t)>& work);

}  // namespace lakana::sources
