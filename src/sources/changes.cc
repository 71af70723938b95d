#include "sources/changes.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/files.h"
#include "base/hash.h"
#include "ingest/mapped_file.h"
#include "ingest/packing/unpack.h"
#include "sources/parallel.h"

namespace lakana::sources {
namespace {

constexpr size_t kHashDigits = 32;
// This suffix marks the stamp of a file that some run found missing.
constexpr std::string_view kGone = "/gone";

bool IsListed(const std::vector<ListedFile>& listed, const std::string& name) {
  return std::ranges::binary_search(listed, name, {}, &ListedFile::name);
}

// The names that compressing or decompressing would give the file.
std::vector<std::string> TwinsOf(const std::string& name) {
  const std::string plain = ingest::WithoutCompression(name);
  std::vector<std::string> twins = {plain, plain + ".gz", plain + ".zst"};
  std::erase(twins, name);
  return twins;
}

// Finds the earlier names of files that were renamed, moved or compressed.
class Renames {
 public:
  Renames(Ledger& ledger, const std::vector<ListedFile>& listed, const Cancellation& cancel)
      : ledger_(ledger), listed_(listed), cancel_(cancel) {}

  // `now` is a file that Follow will be asked about.
  void Expect(const TakenFile& now) {
    gone_[now.hash];
    if (!now.origin.empty()) gone_[now.origin];
  }

  void Collect(const std::vector<std::string>& missing) {
    for (const std::string& name : missing) {
      const TakenFile& taken = *ledger_.Find(name);
      for (const std::string* key : {&taken.hash, &taken.origin}) {
        if (const auto found = gone_.find(*key); found != gone_.end()) found->second.insert(name);
      }
    }
  }

  // If the file was renamed, its rows move to the new name. A copy can't be told from another day's
  // file with the same content, so a copy is taken as a new file.
  void Follow(const ListedFile& file, const TakenFile& now, const fs::path& copy,
              Changes& changes) {
    const auto move_from = [&](const std::string& earlier) {
      const std::string name = changes.outdated.emplace_back(Outdated{earlier, file.name}).name;
      for (const std::string* key : {&ledger_.Find(name)->hash, &ledger_.Find(name)->origin}) {
        if (const auto found = gone_.find(*key); found != gone_.end()) found->second.erase(name);
      }
      ledger_.Forget(name);
    };
    std::string doubt;
    const std::set<std::string>& alike = gone_[now.hash];
    if (!alike.empty())
      doubt = fmt::format("it has the same content as {}, which is gone", *alike.rbegin());
    for (const std::string& name : alike) {
      if (!file.identity.empty() && ledger_.Find(name)->stamp.starts_with(file.identity + "/"))
        return move_from(name);
    }
    const bool certain = !now.origin.ends_with('?');
    for (const std::string& name : gone_[now.origin]) {
      const bool grew = StartsWith(copy, now, *ledger_.Find(name));
      if (grew && certain) return move_from(name);
      if (grew || certain) doubt = fmt::format("it may be {}, changed and renamed", name);
    }
    for (const std::string& twin : TwinsOf(file.name)) {
      const TakenFile* taken = ledger_.Find(twin);
      if (taken == nullptr || ledger_.Find(file.name) != nullptr) continue;
      if (!IsListed(listed_, twin) && StartsWith(copy, now, *taken)) return move_from(twin);
      doubt =
          fmt::format("apart from `{}`, it has the same name as {}",
                      twin.ends_with(".zst") || file.name.ends_with(".zst") ? ".zst" : ".gz", twin);
    }
    if (doubt.empty()) return;
    changes.warnings.push_back(
        fmt::format("{}: {}; the table has the rows of both", file.name, doubt));
  }

 private:
  // Whether `copy`, which `now` describes, begins with all that `earlier` held.
  bool StartsWith(const fs::path& copy, const TakenFile& now, const TakenFile& earlier) const {
    if (earlier.size >= now.size) return earlier.hash == now.hash;
    const ingest::MappedFile content(copy, cancel_);
    return Sha256(content.bytes().substr(0, earlier.size)).substr(0, kHashDigits) == earlier.hash;
  }

  Ledger& ledger_;
  const std::vector<ListedFile>& listed_;
  const Cancellation& cancel_;
  // The names of missing files, by hash and by origin.
  std::map<std::string, std::set<std::string>> gone_;
};

}  // namespace

Changes FetchChanges(const query::Context& context, const catalog::Object& table, FileSet& files,
                     const std::vector<ListedFile>& listed, Ledger& ledger,
                     const fs::path& folder) {
  const fs::path cache = context.folder / "source-stamps" / table.id;
  const TakenFiles stamps = LoadStamps(cache);
  TakenFiles touched;
  for (const auto& [name, file] : stamps) {
    const TakenFile* taken = ledger.Find(name);
    if (taken != nullptr && taken->hash == file.hash && taken->stamp != file.stamp)
      touched[name] = file;
  }

  Changes changes;
  const auto warn_of_empty = [&](const ListedFile& file) {
    changes.warnings.push_back(
        file.name + (ledger.Find(file.name) == nullptr
                         ? ": the file is empty, so it is skipped until it has content"
                         : ": the file is now empty, and the table keeps its earlier rows; to drop "
                           "them, write the file with no rows, such as a header alone"));
  };
  std::vector<const ListedFile*> suspects;
  size_t present = 0;
  for (const ListedFile& file : listed) {
    const TakenFile* taken = ledger.Find(file.name);
    present += taken != nullptr ? 1 : 0;
    if (taken != nullptr && taken->stamp == file.stamp) {
      touched.erase(file.name);
      continue;
    }
    const auto known = touched.find(file.name);
    if (known != touched.end() && known->second.stamp == file.stamp) continue;
    if (known != touched.end() && !known->second.stamp.ends_with(kGone)) touched.erase(known);
    if (file.size == 0 && !ledger.files().empty()) {
      warn_of_empty(file);
    } else {
      suspects.push_back(&file);
    }
  }

  const auto copy_of = [&](size_t index) { return folder / std::to_string(index); };
  std::vector<TakenFile> fetched(suspects.size());
  ForEachInParallel(context, suspects.size(), [&](size_t index) {
    const fs::path copy = copy_of(index);
    const ListedFile& file = *suspects[index];
    const std::string origin = files.OriginOf(file);
    if (!files.Fetch(file, copy, context.cancel)) return;
    // A file's content, and so its hash, is the same however it is compressed.
    ingest::DecompressInPlace(copy, file.name, context.cancel);
    fetched[index] = {Sha256OfFile(copy).substr(0, kHashDigits), file.stamp, origin,
                      static_cast<int64_t>(fs::file_size(copy))};
    const TakenFile* taken = ledger.Find(file.name);
    if (taken != nullptr && taken->hash == fetched[index].hash) fs::remove(copy);
  });

  // For what follows, a touched file has its latest stamp.
  for (const auto& [name, file] : touched) ledger.Set(name, file);
  std::vector<std::string> missing;
  if (present < ledger.files().size()) {
    for (const auto& entry : ledger.files()) {
      if (!IsListed(listed, entry.first)) missing.push_back(entry.first);
    }
  }
  bool learned = false;
  for (const std::string& name : missing) {
    if (ledger.Find(name)->stamp.ends_with(kGone)) continue;
    TakenFile& gone = touched[name] = *ledger.Find(name);
    gone.stamp += kGone;
    ledger.Set(name, gone);
    learned = true;
  }
  Renames renames(ledger, listed, context.cancel);
  for (const TakenFile& now : fetched) {
    if (!now.hash.empty()) renames.Expect(now);
  }
  renames.Collect(missing);
  for (size_t index = 0; index < suspects.size(); ++index) {
    const ListedFile& file = *suspects[index];
    const TakenFile& now = fetched[index];
    const TakenFile* taken = ledger.Find(file.name);
    if (now.hash.empty()) {
      changes.unfinished.push_back(file.name);
      continue;
    }
    if (file.size == 0) {
      warn_of_empty(file);
      continue;
    }
    if (taken != nullptr && taken->hash == now.hash) {
      touched[file.name] = now;
      learned = true;
    } else {
      if (taken != nullptr)
        changes.outdated.push_back({file.name, file.name, taken->stamp.ends_with(kGone)});
      changes.replacing += taken != nullptr ? 1 : 0;
      renames.Follow(file, now, copy_of(index), changes);
      changes.parts.push_back({file.name, copy_of(index)});
    }
    ledger.Set(file.name, now);
  }
  if (learned || touched.size() != stamps.size()) SaveStamps(touched, cache, folder);
  return changes;
}

}  // namespace lakana::sources
