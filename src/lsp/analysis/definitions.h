// Where a name is defined.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "lsp/analysis/symbols.h"

namespace lakana::lsp {

struct Place {
  const SourceFile* file;
  Span span;

  bool operator<(const Place& other) const {
    return std::tie(file->path, span.begin) < std::tie(other.file->path, other.span.begin);
  }
};

// A column is defined where it is last written on its way here, so one that a `*` passes on is
// followed upstream.
std::vector<Place> FindDefinitions(Analysis& analysis, const SourceFile& file,
                                   const Symbol& symbol);

// Returns nothing for a table that the project neither builds nor declares.
std::optional<Place> FindDefinition(Analysis& analysis, const TableColumn& column);

// Returns what FindDefinitions does, except at a column's own alias. From there, it goes on to the
// columns that the value is computed from.
std::vector<Place> GoToDefinition(Analysis& analysis, const SourceFile& file,
                                  const Mention& mention);

}  // namespace lakana::lsp
