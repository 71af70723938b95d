#include "sources/changes.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/files.h"
#include "base/hash.h"
#include "sources/parallel.h"

namespace lakana::sources {
namespace {

constexpr size_t kHashDigits = 32;

// Finds the earlier names of files that were renamed or moved.
class Vanished {
 public:
  Vanished(const Ledger& ledger, const std::vector<ListedFile>& listed)
      : ledger_(ledger), listed_(listed) {}

  void Expect(const std::string& hash) { by_hash_[hash]; }

  void Collect() {
    if (by_hash_.empty()) return;
    for (const auto& [name, taken] : ledger_.files()) {
      const auto found = by_hash_.find(taken.hash);
      if (found == by_hash_.end()) continue;
      if (!std::ranges::binary_search(listed_, name, {}, &ListedFile::name))
        found->second.push_back(name);
    }
  }

  // The names that had this content.
  std::vector<std::string>& With(const std::string& hash) { return by_hash_[hash]; }

 private:
  const Ledger& ledger_;
  const std::vector<ListedFile>& listed_;
  std::map<std::string, std::vector<std::string>> by_hash_;
};

// The same file under a new name moves its rows along. A copy can't be told from another day's
// file that happens to be the same, so it is taken.
void FollowRename(const ListedFile& file, std::vector<std::string>& earlier, Ledger& ledger,
                  Changes& changes) {
  if (earlier.empty()) return;
  const auto same = std::ranges::find_if(earlier, [&](const std::string& name) {
    return !file.identity.empty() && ledger.Find(name)->stamp.starts_with(file.identity + "/");
  });
  if (same == earlier.end()) {
    changes.warnings.push_back(fmt::format(
        "{}: it has the same content as {}, which is gone; the table has the rows of both",
        file.name, std::ranges::max(earlier)));
    return;
  }
  ledger.Forget(changes.outdated.emplace_back(*same));
  earlier.erase(same);
}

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
    changes.warnings.push_back(file.name +
                               ": the file is empty, so it is left until it has content");
  };
  std::vector<const ListedFile*> suspects;
  for (const ListedFile& file : listed) {
    const TakenFile* taken = ledger.Find(file.name);
    if (taken != nullptr && taken->stamp == file.stamp) {
      touched.erase(file.name);
      continue;
    }
    const auto known = touched.find(file.name);
    if (known != touched.end() && known->second.stamp == file.stamp) continue;
    if (known != touched.end()) touched.erase(known);
    if (file.size == 0 && !ledger.files().empty()) {
      warn_of_empty(file);
    } else {
      suspects.push_back(&file);
    }
  }

  const auto copy_of = [&](size_t index) { return folder / std::to_string(index) / "copy"; };
  std::vector<std::string> hashes(suspects.size());
  ForEachInParallel(context, suspects.size(), [&](size_t index) {
    const fs::path copy = copy_of(index);
    fs::create_directory(copy.parent_path());
    if (!files.Fetch(*suspects[index], copy, context.cancel)) return;
    hashes[index] = Sha256OfFile(copy).substr(0, kHashDigits);
    const TakenFile* taken = ledger.Find(suspects[index]->name);
    if (taken != nullptr && taken->hash == hashes[index]) RemoveTree(copy.parent_path());
  });

  // For what follows, a touched file has its latest stamp.
  for (const auto& [name, file] : touched) ledger.Set(name, file);
  Vanished vanished(ledger, listed);
  for (const std::string& hash : hashes) {
    if (!hash.empty()) vanished.Expect(hash);
  }
  vanished.Collect();
  bool learned = false;
  for (size_t index = 0; index < suspects.size(); ++index) {
    const ListedFile& file = *suspects[index];
    const TakenFile now{hashes[index], file.stamp};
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
      if (taken != nullptr) changes.outdated.push_back(file.name);
      changes.replacing += taken != nullptr ? 1 : 0;
      FollowRename(file, vanished.With(now.hash), ledger, changes);
      changes.parts.push_back({file.name, copy_of(index)});
    }
    ledger.Set(file.name, now);
  }
  if (learned || touched.size() != stamps.size()) SaveStamps(touched, cache, folder);
  return changes;
}

}  // namespace lakana::sources
