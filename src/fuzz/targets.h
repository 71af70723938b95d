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
  // Returns whether the input was a good one. It may instead throw an Error, but no kInternal.
  bool (*take)(std::string_view input);
};

std::vector<Target> AllTargets();

// Whether the input was a good one. Whatever it throws is a finding.
bool Feed(const Target& target, std::string_view input);

// For the targets: a property that must hold, and a folder that lasts as long as the process.
void Require(bool holds, const char* property);
const std::filesystem::path& Scratch();

std::vector<Target> StoredFileTargets();
std::vector<Target> ProjectFileTargets();
std::vector<Target> MessageTargets();

}  // namespace lakana::fuzz
