// A deploy's fetch from a repository. A worker does it, and hands the files over through the store.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "query/context.h"

namespace lakana::run {

inline constexpr std::string_view kFetchWanted = "fetch_wanted";  // A channel.

// Both unpack the project, as an upload, into the empty `folder`, and return its root. The first
// fetches in this process, and the second waits for a worker.
std::filesystem::path FetchHere(const query::Context& context, const std::string& repo,
                                const std::string& ref, const std::filesystem::path& folder);
std::filesystem::path FetchByWorker(const query::Context& context, const std::string& repo,
                                    const std::string& ref, const std::filesystem::path& folder);

// A worker's duty: does one fetch that nobody holds, and returns the time until the next look.
Millis WorkOnFetches(const query::Services& services, const Cancellation& stop);

}  // namespace lakana::run
