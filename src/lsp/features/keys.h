// The keys of front-matter, and of a seed's or a source's YAML file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lsp/analysis/analysis.h"

namespace lakana::lsp {

struct KeyHelp {
  std::string name;
  std::string help;
  std::vector<std::string> choices;
  bool takes_columns = false;
};

// Returns the keys that the file may have.
std::vector<KeyHelp> KeysOf(const SourceFile& file);

// The top-level entry that a place in the file's keys belongs to.
struct KeyEntry {
  Span key;  // It may be empty or half-typed.
  bool is_in_value = false;
};

// Returns nothing if `offset` isn't among the file's keys.
std::optional<KeyEntry> KeyEntryAt(const SourceFile& file, std::size_t offset);

}  // namespace lakana::lsp
