#include "api/instance.h"

#include <thread>

#include "base/ids.h"
#include "base/json.h"
#include "base/log.h"
#include "catalog/relocate.h"

namespace lakana::api {
namespace {

constexpr const char* kStorage = "warehouse";
constexpr const char* kScratch = "tmp";
constexpr const char* kRunLocks = "runs";
constexpr const char* kKeyFile = "secrets.key";
constexpr const char* kHashes = "hashes.json";
constexpr const char* kMarkerKey = "lakana-instance";

// Each process locks its own scratch folder.
void SweepScratch(const fs::path& parent) {
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent)) {
    if (!entry.is_directory(gone) || FileLock::Try(entry.path())) RemoveTree(entry.path());
  }
}

}  // namespace

Instance::Instance(InstanceOptions options) : options_(std::move(options)) {
  std::error_code failure;
  if (fs::create_directories(options_.folder, failure); failure) {
    throw Error(ErrorKind::kStorage,
                "can't keep an instance in " + options_.folder.string() + ": " + failure.message(),
                "set LAKANA_DATA_DIR to a folder that you can write to");
  }
  const fs::path& folder = options_.folder = fs::canonical(options_.folder);
  // One process at a time sets the instance up, and none uses it before that is done.
  const FileLock opening = FileLock::Wait(folder);
  if (!fs::exists(folder / "lakana.db")) {
    // We write into the folder, and sweep part of it, so it must be ours alone.
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (entry.path().filename() == ".gitignore" || entry.path().filename() == "lost+found")
        continue;
      throw Error(ErrorKind::kInvalid, folder.string() + " holds other files, and no lakana.db",
                  "an instance starts in an empty folder; if this was one, restore its lakana.db");
    }
    if (!fs::exists(folder / ".gitignore")) WriteFile(folder / ".gitignore", "*\n");
  }
  database_.emplace(folder / "lakana.db");
  for (const char* name : {kStorage, kScratch, kRunLocks}) fs::create_directories(folder / name);
  SweepScratch(folder / kScratch);
  scratch_.emplace(folder / kScratch);
  scratch_lock_ = FileLock::Wait(scratch_->path());
  store_ = storage::OpenLocalStore(folder / kStorage);
  engine_.emplace(engine::EngineOptions{{folder / kStorage, scratch_->path()},
                                        scratch_->path() / "spill",
                                        options_.settings.memory_limit,
                                        options_.settings.threads});
  ClaimLocation();
}

void Instance::ClaimLocation() {
  const std::string location = store_->Location("");
  std::optional<db::Row> known;
  database_->Read([&](db::Transaction& tx) {
    known = tx.QueryOne("SELECT value FROM instance WHERE name = 'location'");
  });
  if (known && (*known)[0].Text() == location) return;
  const auto set = [](db::Transaction& tx, const char* name, const std::string& value) {
    tx.Execute(
        "INSERT INTO instance VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = "
        "excluded.value",
        {name, value});
  };
  if (known) {
    LogDebug("the instance has moved: rewriting its tables' metadata");
    // If this is interrupted and the folder goes back, it must still be seen to have moved.
    database_->Write([&](db::Transaction& tx) { set(tx, "location", ""); });
    catalog::RelocateTables(*database_, *store_);
  }
  const std::string id = NewId();
  store_->Put(kMarkerKey, id);
  store_->Flush({kMarkerKey});
  Sync(options_.folder);
  Sync(options_.folder.parent_path());
  database_->Write([&](db::Transaction& tx) {
    set(tx, "id", id);
    set(tx, "location", location);
    if (known) return;
    access::CreateAdmin(tx);
    catalog::CreateEnvironment(tx, catalog::kDefaultEnvironment);
  });
}

query::Services Instance::services() {
  return {options_.settings, *database_,
          *store_,           *engine_,
          scratch_->path(),  options_.serves_one_project,
          options_.folder,   options_.folder / kKeyFile};
}

project::TreeOptions Instance::LoadTreeOptions() const {
  project::TreeOptions options{options_.folder};
  try {
    if (fs::exists(options_.folder / kHashes)) {
      options.known_hashes = ParseJson(ReadFile(options_.folder / kHashes), kHashes);
    }
  } catch (const std::exception& error) {
    LogDebug(error.what());  // It is only a cache.
  }
  return options;
}

void Instance::SaveTreeOptions(const project::TreeOptions& options) {
  if (options.known_hashes.empty()) return;
  WriteFile(scratch_->path() / kHashes, DumpJson(options.known_hashes));
  MoveFile(scratch_->path() / kHashes, options_.folder / kHashes);
}

void Instance::StartRun(const query::Context& context, run::RunPlan plan) {
  ReapDeadRuns();
  runs_.push_back(
      std::make_unique<run::LocalRun>(context, std::move(plan), options_.folder / kRunLocks));
}

void Instance::WaitForRun(const std::string& id, Millis longest) {
  for (const auto& run : runs_) {
    if (run->id() != id) continue;
    run->Wait(longest);
    return;
  }
  std::this_thread::sleep_for(longest);
  ReapDeadRuns();
}

void Instance::ReapDeadRuns() { run::ReapDeadRuns(*database_, options_.folder / kRunLocks); }

}  // namespace lakana::api
