// What a source's files have that its table hasn't taken.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "ingest/part.h"
#include "query/context.h"
#include "sources/file_set.h"
#include "sources/ledger.h"

namespace lakana::sources {

struct Changes {
  std::vector<ingest::Part> parts;      // New and changed files, copied and not yet read.
  std::vector<std::string> outdated;    // The names whose rows those replace.
  std::vector<std::string> unfinished;  // Files that are being written.
  std::int64_t replacing = 0;  // How many of the parts were taken before, under their names.
  std::vector<std::string> warnings;
};

// Copies into `folder` what `ledger` lacks of `listed`, and enters it there.
Changes FetchChanges(const query::Context& context, const catalog::Object& table, FileSet& files,
                     const std::vector<ListedFile>& listed, Ledger& ledger,
                     const std::filesystem::path& folder);

}  // namespace lakana::sources
