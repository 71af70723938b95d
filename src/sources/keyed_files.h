// The files of a source that is a merge or a history. Their rows are one result for its strategy,
// in which each key has the rows of the last file, by name, that has the key.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/changes.h"
#include "write/run_terms.h"
#include "write/write.h"

namespace lakana::sources {

struct Keyed {
  write::WriteOptions options;
  std::vector<std::string> unique_key;
  std::string changed_at;  // If set, a key keeps one row for each value of this column.
  std::vector<std::string> added_columns;  // The table's columns that the strategy adds.
  bool deletes_missing = false;            // If true, every run reads all the files.
  write::Shrinking shrinking = write::Shrinking::kAskIfMuch;
};

// Whether the file `a` is applied before `b`. Digits compare as numbers, so `9` is before `10`.
bool IsAppliedBefore(const std::string& a, const std::string& b);

// Drops the parts that were only renamed, whose rows would undo later changes. For the same reason
// it fetches again each loaded file that follows a changed one, or with `changed_at` a new one.
// `earlier` is the ledger as it was before `changes` were fetched.
void PlanReplay(const query::Context& context, const Keyed& keyed, FileSet& files,
                const Listing& listing, const Ledger& earlier, Ledger& now, Changes& changes,
                const std::filesystem::path& folder);

// Returns the question to ask if the changes replace any row, where they may be older than the
// table's rows and no replay can put that right. It is asked only once, so `now` forgets the files
// that it is about.
std::optional<Error> DoubtOrder(const Keyed& keyed, const Listing& listing, const Ledger& earlier,
                                Ledger& now, const Changes& changes);

// Throws kTransient if a file may be missing by accident, so that its keys would be deleted.
void RefuseAbsentFiles(const Listing& listing, const Ledger& earlier);

// Stages the parts, which were read with these `fields`. `ledger` is stored with the snapshot,
// unless it equals `earlier` and no row changes.
write::StagedWrite StageKeyed(const query::Context& context, const catalog::Object& target,
                              const Keyed& keyed, const std::vector<iceberg::Field>& fields,
                              std::vector<ingest::Part>& parts, const Ledger& earlier,
                              const Ledger& ledger);

}  // namespace lakana::sources
