// The parsers that we wrote, as libFuzzer sees them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace lakana::fuzz {

struct Target {
  std::string_view name;
  // Good inputs, from which the fuzzer starts.
  std::vector<std::string> (*seeds)();
  // Returns whether the input was valid. It may instead throw an Error of any kind but kInternal.
  bool (*take)(std::string_view input);
};

std::vector<Target> AllTargets();

// Returns whether the input was valid. Any exception that escapes is a bug that the fuzzer found.
bool Feed(const Target& target, std::string_view input);

// Helpers for the targets. Require asserts a property, and Scratch is a folder that lasts as long
// as the process.
void Require(bool holds, const char* property);
const std::filesystem::path& Scratch();

std::vector<Target> StoredFileTargets();
std::vector<Target> ProjectFileTargets();
std::vector<Target> MessageTargets();
std::vector<Target> SqlPortTargets();

}  // namespace lakana::fuzz
