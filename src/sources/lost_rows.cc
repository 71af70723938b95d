#include "sources/lost_rows.h"

#include <algorithm>
#include <functional>
#include <set>

#include <fmt/format.h>

#include "base/files.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/parquet/scan.h"
#include "iceberg/file_column.h"
#include "query/file_column.h"

namespace lakana::sources {
namespace {

using iceberg::kFileColumn;
using RowsByFile = std::map<std::string, int64_t>;

RowsByFile CountByFile(const query::Context& context, const std::string& rows) {
  const std::string counts = fmt::format(
      "SELECT {0}, count(*) FROM ({1}) WHERE {0} IS NOT NULL GROUP BY 1", kFileColumn, rows);
  RowsByFile by_file;
  for (const Json& row : context.engine.Execute(counts, context.cancel))
    by_file[row.at(0).get<std::string>()] = row.at(1).get<int64_t>();
  return by_file;
}

std::string ScanUpdate(const catalog::TableUpdate& update) {
  std::vector<fs::path> paths;
  paths.reserve(update.files.size());
  for (const iceberg::DataFile& file : update.files) paths.emplace_back(file.path);
  return engine::ScanFiles(update.fields, paths);
}

// The table's rows from the files that `now` lacks. Rows are read only if its ledger has such a
// file.
RowsByFile CountRowsOfMissing(const query::Context& context, const iceberg::TableMetadata& table,
                              const Ledger& earlier, const Ledger& now) {
  const auto is_kept = [&](const auto& entry) { return now.Find(entry.first) != nullptr; };
  if (!earlier.files().empty() && std::ranges::all_of(earlier.files(), is_kept)) return {};
  RowsByFile rows = CountByFile(context, catalog::ScanTable(context.store, table));
  std::erase_if(rows, is_kept);
  return rows;
}

void RefuseIfAway(const Listing& listing, const std::string& name, int64_t rows) {
  const std::string loss = fmt::format("the table would lose {}", Count(rows, "row"));
  if (std::ranges::binary_search(listing.files, name, {}, &ListedFile::name)) {
    throw Error(ErrorKind::kTransient, Location{name}, "the file is now empty, so " + loss,
                "the table keeps its rows; run again when the file is written, or delete the file");
  }
  for (const auto* links : {&listing.broken_links, &listing.links_to_empty_folders}) {
    for (const std::string& link : *links) {
      if (name != link && !name.starts_with(link + "/")) continue;
      throw Error(ErrorKind::kTransient, Location{link},
                  fmt::format("the link no longer leads to {}, so {}",
                              name == link ? "a file" : name, loss),
                  "the table keeps its rows; run again when the disk is back, or delete the link");
    }
  }
}

}  // namespace

void UnlessDamaged(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kCorrupt) throw;
    LogDebug(error.message);
  }
}

std::vector<std::string> CheckMissingFiles(const query::Context& context,
                                           const iceberg::TableMetadata& table,
                                           const Listing& listing, const Ledger& now) {
  if (table.Rows() == 0 || !query::IsSourceTable(table)) return {};
  Ledger earlier;
  RowsByFile missing;
  UnlessDamaged([&] { earlier = Ledger(context.store, *table.CurrentSnapshot()); });
  UnlessDamaged([&] { missing = CountRowsOfMissing(context, table, earlier, now); });
  if (missing.empty()) return {};

  std::multiset<std::string> renamed;  // The hashes of the files with new names.
  for (const auto& [name, file] : now.files()) {
    if (earlier.Find(name) == nullptr) renamed.insert(file.hash);
  }
  std::vector<std::string> warnings;
  int64_t total = 0;
  for (const auto& [name, rows] : missing) {
    const TakenFile* taken = earlier.Find(name);
    if (const auto twin = renamed.find(taken != nullptr ? taken->hash : "");
        twin != renamed.end()) {
      renamed.erase(twin);
      continue;
    }
    RefuseIfAway(listing, name, rows);
    total += rows;
    warnings.push_back(
        fmt::format("{}: the file is gone, so the table loses its {}", name, Count(rows, "row")));
  }
  if (warnings.size() > 1) {
    warnings.insert(warnings.begin(),
                    fmt::format("{} are gone, so the table loses {}",
                                Count(std::ssize(warnings), "file"), Count(total, "row")));
  }
  return warnings;
}

std::vector<std::string> WarnOfEmptiedFiles(const query::Context& context,
                                            const iceberg::TableMetadata& table,
                                            const catalog::TableUpdate& update,
                                            std::vector<std::string> suspects) {
  if (suspects.empty() || table.Rows() == 0 || !query::IsSourceTable(table)) return {};
  const RowsByFile now = CountByFile(context, ScanUpdate(update));
  std::erase_if(suspects, [&](const std::string& name) { return now.contains(name); });
  if (suspects.empty()) return {};
  RowsByFile before;
  UnlessDamaged([&] { before = CountByFile(context, catalog::ScanTable(context.store, table)); });
  std::vector<std::string> warnings;
  int64_t total = 0;
  for (const std::string& name : suspects) {
    const auto had = before.find(name);
    if (had == before.end()) continue;
    total += had->second;
    warnings.push_back(fmt::format("{}: the file has no rows now, so the table loses its {}", name,
                                   Count(had->second, "row")));
  }
  if (warnings.size() > 1) {
    warnings.insert(warnings.begin(),
                    fmt::format("{} have no rows now, so the table loses {}",
                                Count(std::ssize(warnings), "file"), Count(total, "row")));
  }
  return warnings;
}

std::vector<std::string> WarnOfOverwrittenRows(const query::Context& context,
                                               const std::string& old_rows,
                                               const RowsByFile& old_counts,
                                               const catalog::TableUpdate& update,
                                               const std::vector<Outdated>& outdated) {
  const std::string new_rows = ScanUpdate(update);
  RowsByFile now = CountByFile(context, new_rows);
  RowsByFile lost =
      CountByFile(context, fmt::format("FROM ({}) EXCEPT ALL FROM ({})", old_rows, new_rows));
  std::vector<std::string> warnings;
  for (const Outdated& file : outdated) {
    const auto had = old_counts.find(file.name);
    // A file is followed to a new name only if it still starts with its earlier content.
    if (had == old_counts.end() || file.name != file.successor) continue;
    if (lost[file.name] == 0) continue;
    const int64_t has = now[file.name];
    const char* how = has < had->second ? "the file shrank" : "the file has other rows now";
    if (file.was_gone) how = "the file was gone, and is back with other content";
    warnings.push_back(fmt::format("{}: {}; the table loses {} of its {}, and gets {}", file.name,
                                   how, WithThousands(lost[file.name]),
                                   Count(had->second, "earlier row"),
                                   Count(has - (had->second - lost[file.name]), "new row")));
  }
  return warnings;
}

}  // namespace lakana::sources
