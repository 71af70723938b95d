#include "sources/ledger.h"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/text.h"
#include "query/file_column.h"
#include "storage/checksums.h"

namespace lakana::sources {
namespace {

// A line with the format and the hash of the rest; then for each file its hash, stamp, origin,
// size and name, with tabs between them and NUL after.
std::string HeaderFor(std::string_view body) {
  return fmt::format("lakana-source-files 2 {}\n", Sha256(body));
}

std::string Encode(const TakenFiles& files) {
  std::string body;
  for (const auto& [name, file] : files) {
    fmt::format_to(std::back_inserter(body), "{}\t{}\t{}\t{}\t{}{}", file.hash, file.stamp,
                   file.origin, file.size, name, '\0');
  }
  return HeaderFor(body) + body;
}

}  // namespace

TakenFiles ReadLedgerPart(std::string_view bytes, const std::string& place) {
  std::string_view body = bytes.substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(HeaderFor(body))) {
    throw Error(ErrorKind::kCorrupt, place + ", the source's list of loaded files, is damaged",
                "restore it from a backup, or read the files again with `--full-refresh`");
  }
  const auto take = [&](char end) {
    const std::string_view field = body.substr(0, body.find(end));
    body.remove_prefix(std::min(field.size() + 1, body.size()));
    return std::string(field);
  };
  TakenFiles files;
  while (!body.empty()) {
    TakenFile file{take('\t'), take('\t'), take('\t'), ParseInteger(take('\t')).value_or(0)};
    files.emplace(take('\0'), std::move(file));
  }
  return files;
}

std::vector<std::string> LedgerKeys(const iceberg::Snapshot& snapshot) {
  const auto found = snapshot.summary.find(query::kLedgerProperty);
  return found == snapshot.summary.end() ? std::vector<std::string>() : Split(found->second, ',');
}

Ledger::Ledger(storage::ObjectStore& store, const iceberg::Snapshot& snapshot) {
  for (const std::string& key : LedgerKeys(snapshot)) {
    TakenFiles part = ReadLedgerPart(storage::GetWhole(store, key), store.Location(key));
    if (base_key_.empty()) {
      base_key_ = key;
      files_ = std::move(part);
    } else {
      for (const auto& [name, file] : part) Set(name, file);
    }
  }
}

const TakenFile* Ledger::Find(const std::string& name) const {
  const auto found = files_.find(name);
  return found == files_.end() ? nullptr : &found->second;
}

void Ledger::Set(const std::string& name, const TakenFile& file) {
  files_[name] = recent_[name] = file;
}

void Ledger::Forget(const std::string& name) {
  files_.erase(name);
  base_key_.clear();
}

std::string Ledger::Save(storage::ObjectStore& store, const catalog::Object& table) const {
  // A large part that an earlier release left in the table's folder is rewritten outside it.
  // Otherwise, at one file per commit, this threshold writes the fewest bytes in the long run.
  const bool whole =
      !base_key_.starts_with(kLedgerFolder) || recent_.size() * recent_.size() > 2 * files_.size();
  const std::string stem = fmt::format("{}{}-{}", kLedgerFolder, table.id, NewId());
  const std::string key =
      storage::PutWithChecksum(store, stem, ".files", Encode(whole ? files_ : recent_));
  store.Flush({key});
  return whole ? key : base_key_ + "," + key;
}

TakenFiles LoadStamps(const fs::path& cache) {
  try {
    if (fs::exists(cache)) return ReadLedgerPart(ReadFile(cache), cache);
  } catch (const std::exception& error) {
    LogDebug(error.what());
  }
  return {};
}

void SaveStamps(const TakenFiles& files, const fs::path& cache, const fs::path& scratch) {
  fs::create_directories(cache.parent_path());
  WriteFile(scratch / "stamps", Encode(files));
  MoveFile(scratch / "stamps", cache);
}

}  // namespace lakana::sources
