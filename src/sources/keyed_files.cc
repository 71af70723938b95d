#include "sources/keyed_files.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "engine/parquet/scan.h"
#include "engine/sql/quote.h"
#include "iceberg/evolution.h"
#include "query/file_column.h"
#include "sources/batch.h"
#include "write/key_range.h"
#include "write/table_write.h"

namespace lakana::sources {
namespace {

// Pads each run of digits with zeros, so that the names sort as text.
std::string PadNumbers(const std::string& name) {
  constexpr size_t kWidth = 24;
  std::string padded;
  for (size_t at = 0; at < name.size();) {
    const size_t end = std::min(name.find_first_not_of("0123456789", at), name.size());
    if (end == at) {
      padded += name[at++];
    } else {
      padded += fmt::format("{:0>{}}", name.substr(at, end - at), kWidth);
      at = end;
    }
  }
  return padded;
}

// Such a file's rows would all have NULL for a key.
void RefuseKeylessFiles(const Keyed& keyed, const std::vector<ingest::Part>& parts) {
  for (const ingest::Part& part : parts) {
    for (const std::string& name : keyed.unique_key) {
      if (part.fields.empty() || iceberg::FindField(part.fields, name) != nullptr) continue;
      throw Error(ErrorKind::kInvalid, Location{part.name},
                  fmt::format("the file lacks `{}`, which is in the unique_key", name),
                  "give the file that column, or move it away");
    }
  }
}

// Keeps, for each key, the rows of the last file that has it. A key that is repeated within that
// file stays repeated, for the strategy to refuse.
std::string LastOfEachKey(const std::string& rows, const Keyed& keyed,
                          std::vector<std::string> names) {
  if (names.size() < 2) return rows;
  std::ranges::sort(names, IsAppliedBefore);
  for (size_t i = 0; i < names.size(); ++i)
    names[i] = fmt::format("({}, {})", engine::QuoteText(names[i]), i);
  std::vector<std::string> key = keyed.unique_key;
  if (!keyed.changed_at.empty()) key.push_back(keyed.changed_at);
  for (std::string& column : key) column = "given." + engine::QuoteName(column);
  return fmt::format(
      "SELECT given.* FROM ({}) given JOIN (VALUES {}) files(name, place) ON given.{} = files.name "
      "QUALIFY files.place = max(files.place) OVER (PARTITION BY {})",
      rows, Join(names, ", "), ingest::kFileColumn, Join(key, ", "));
}

bool HaveSameContent(const Ledger& a, const Ledger& b) {
  return a.files().size() == b.files().size() &&
         std::ranges::all_of(a.files(), [&](const auto& entry) {
           const TakenFile* other = b.Find(entry.first);
           return other != nullptr && other->hash == entry.second.hash;
         });
}

// A file's name doesn't prove its age, so a new file wins even if it sorts before a loaded one.
void WarnOfLateFiles(const std::vector<std::string>& names, const Ledger& earlier,
                     write::StagedWrite& staged) {
  if (earlier.files().empty() || staged.changed_rows.value_or(0) + staged.removed_rows == 0) return;
  std::string last;
  for (const auto& [name, file] : earlier.files()) {
    if (last.empty() || IsAppliedBefore(last, name)) last = name;
  }
  if (std::ranges::count(names, last) > 0) return;
  for (const std::string& name : names) {
    if (!IsAppliedBefore(name, last)) continue;
    staged.warnings.push_back(
        fmt::format("{}: it comes before {} by name, but was applied after it, so its rows may "
                    "have replaced newer ones",
                    name, last));
  }
}

}  // namespace

bool IsAppliedBefore(const std::string& a, const std::string& b) {
  return std::pair(PadNumbers(a), a) < std::pair(PadNumbers(b), b);
}

void PlanReplay(const query::Context& context, const Keyed& keyed, FileSet& files,
                const Listing& listing, const Ledger& earlier, Ledger& now, Changes& changes,
                const fs::path& folder) {
  std::string first_changed;
  for (const Outdated& file : changes.outdated) {
    if (earlier.Find(file.name)->hash == now.Find(file.successor)->hash) {
      std::erase_if(changes.parts, [&](auto& part) { return part.name == file.successor; });
    } else if (first_changed.empty() || IsAppliedBefore(file.successor, first_changed)) {
      first_changed = file.successor;
    }
  }
  // A later row that started no version may be a change after all, once a late one precedes it.
  for (const ingest::Part& part : changes.parts) {
    if (!keyed.changed_at.empty() &&
        (first_changed.empty() || IsAppliedBefore(part.name, first_changed)))
      first_changed = part.name;
  }
  if (first_changed.empty()) return;
  std::set<std::string> fetched;
  for (const ingest::Part& part : changes.parts) fetched.insert(part.name);
  std::vector<ListedFile> later;
  for (const ListedFile& file : listing.files) {
    if (file.size > 0 && now.Find(file.name) != nullptr && !fetched.contains(file.name) &&
        IsAppliedBefore(first_changed, file.name))
      later.push_back(file);
  }
  if (later.empty()) return;
  Ledger again;
  Changes replayed = FetchChanges(context, {.id = "replay"}, files, later, again, folder);
  if (!replayed.unfinished.empty()) {
    throw Error(ErrorKind::kTransient, Location{replayed.unfinished.front()},
                "the file is still being written", "run again when it is done");
  }
  for (const auto& [name, file] : again.files()) now.Set(name, file);
  std::ranges::move(replayed.parts, std::back_inserter(changes.parts));
}

std::optional<Error> DoubtOrder(const Keyed& keyed, const Listing& listing, const Ledger& earlier,
                                Ledger& now, const Changes& changes) {
  if (!keyed.changed_at.empty() || changes.parts.empty()) return std::nullopt;
  std::vector<std::string> gone;
  for (const auto& [name, file] : now.files()) {
    if (!std::ranges::binary_search(listing.files, name, {}, &ListedFile::name))
      gone.push_back(name);
  }
  std::ranges::sort(gone);
  std::optional<Error> doubt;
  for (const ingest::Part& part : changes.parts) {
    const std::string hash = now.Find(part.name)->hash;
    const TakenFile* before = earlier.Find(part.name);
    if (before != nullptr && before->hash == hash) continue;
    for (const std::string& name : gone) {
      const TakenFile* other = now.Find(name);
      if (other == nullptr) continue;
      if (before == nullptr ? other->hash != hash : !IsAppliedBefore(part.name, name)) continue;
      now.Forget(name);
      if (doubt) continue;
      doubt = before == nullptr
                  ? write::Unconfirmed(
                        fmt::format("the file has the same content as {}, which is gone, so its "
                                    "rows may undo later changes",
                                    name),
                        "if it is that file under another name, move it away")
                  : write::Unconfirmed(
                        fmt::format("the file has changed, and {} is gone, so its rows may undo "
                                    "that later file's changes",
                                    name),
                        "put the later files back, so that they are applied after it");
      doubt->location = Location{part.name};
    }
  }
  return keyed.shrinking == write::Shrinking::kConfirmed ? std::nullopt : doubt;
}

void RefuseAbsentFiles(const Listing& listing, const Ledger& earlier) {
  for (const ListedFile& file : listing.files) {
    if (file.size > 0) continue;
    throw Error(ErrorKind::kTransient, Location{file.name},
                "the file is empty, so `on_missing` could delete its keys",
                "the table keeps its rows; run again when the file is written, or delete the file");
  }
  for (const auto* links : {&listing.broken_links, &listing.links_to_empty_folders}) {
    for (const std::string& link : *links) {
      const auto lay_behind = [&](const auto& entry) {
        return entry.first == link || entry.first.starts_with(link + "/");
      };
      if (std::ranges::none_of(earlier.files(), lay_behind)) continue;
      throw Error(ErrorKind::kTransient, Location{link},
                  "the link no longer leads to its files, so `on_missing` would delete their keys",
                  "the table keeps its rows; run again when the disk is back, or delete the link");
    }
  }
}

write::StagedWrite StageKeyed(const query::Context& context, const catalog::Object& target,
                              const Keyed& keyed, const std::vector<iceberg::Field>& fields,
                              std::vector<ingest::Part>& parts, const Ledger& earlier,
                              const Ledger& ledger) {
  keyed.options.strategy.table_fields(fields);
  RefuseKeylessFiles(keyed, parts);
  std::vector<std::string> names;
  names.reserve(parts.size());
  for (const ingest::Part& part : parts) names.push_back(part.name);
  const TempDir folder(context.scratch);
  const std::vector<iceberg::Field> numbered = iceberg::Evolve({}, fields, 0).fields;
  std::vector<fs::path> paths;
  for (const iceberg::DataFile& file : WriteBatch(context, numbered, {}, parts, folder.path()))
    paths.emplace_back(file.path);

  write::WriteOptions options = keyed.options;
  options.strategy.write = [&](write::TableWrite& write, const query::BoundQuery& rows) {
    write.compares_file_column = false;
    keyed.options.strategy.write(write, rows);
    catalog::TableUpdate& update = write.staged.update;
    if (update.replace || !HaveSameContent(earlier, ledger))
      update.properties[query::kLedgerProperty] = ledger.Save(context.store, target);
  };
  const std::string rows = LastOfEachKey(engine::ScanFiles(numbered, paths), keyed, names);
  write::StagedWrite staged =
      write::StageRows(context, target, query::BindFiles(context, rows), options);
  if (!keyed.deletes_missing && keyed.changed_at.empty()) WarnOfLateFiles(names, earlier, staged);
  return staged;
}

}  // namespace lakana::sources
