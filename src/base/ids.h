// Randomness, from the operating system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace lakana {

std::string RandomBytes(std::size_t count);
// 32 hexadecimal digits.
std::string NewId();
std::string NewUuid();
std::int64_t RandomPositive();
// In [0, 1).
double RandomFraction();

}  // namespace lakana
