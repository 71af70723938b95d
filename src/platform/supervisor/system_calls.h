// Calls that are newer than glibc 2.28 and its kernel headers, against which `make dist` builds.
#pragma once

#include <cstdint>

namespace lakana {

// These have the same numbers on x86-64 and ARM64.
inline constexpr int kIoUringSetupCall = 425;
inline constexpr int kCloseRangeCall = 436;
inline constexpr int kOpenat2Call = 437;
inline constexpr int kLandlockCreateRulesetCall = 444;
inline constexpr int kLandlockAddRuleCall = 445;
inline constexpr int kLandlockRestrictSelfCall = 446;

inline constexpr uint64_t kLandlockReadFile = 1U << 2;
inline constexpr uint64_t kLandlockReadFolder = 1U << 3;

// Grants `rights` on the open file or folder `path`, and beneath it. On failure, sets errno.
bool AddLandlockRule(int ruleset, int path, uint64_t rights);

// Closes every descriptor from `lowest` up. It allocates nothing, so a child of vfork may call it.
void CloseFrom(int lowest);

}  // namespace lakana
