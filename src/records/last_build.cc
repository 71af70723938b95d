#include "records/last_build.h"

#include "base/json.h"
#include "base/log.h"
#include "records/code_store.h"

namespace lakana::records {

std::optional<LastBuild> FindLastBuild(db::Transaction& tx, const catalog::Object& object) {
  auto row = tx.QueryOne(
      "SELECT d.manifest_hash, r.overrides, c.inputs, c.name FROM commits c "
      "JOIN runs r ON r.id = c.run_id JOIN deploys d ON d.id = r.deploy_id "
      "WHERE c.object_id = ? AND c.version = ? AND c.code_hash <> ''",
      {object.id, object.version});
  // The run may have been deleted along with its clone, or with a clone's source.
  if (!row) {
    row = tx.QueryOne(
        "SELECT b.manifest_hash, b.overrides, c.inputs, c.name FROM commits c JOIN objects o ON "
        "o.id = "
        "c.object_id AND o.version = c.version "
        "JOIN builds b ON b.environment_id = o.environment_id AND b.name_key = o.name_key AND "
        "b.content_id = o.content_id "
        "WHERE c.object_id = ? AND c.version = ? AND c.code_hash <> ''",
        {object.id, object.version});
  }
  if (!row) return std::nullopt;
  return LastBuild{(*row)[0].Text(), ParseJson((*row)[1].Text(), "a run's variables"),
                   ParseJson((*row)[2].Text(), "a commit's inputs"), (*row)[3].Text()};
}

const project::Manifest* Manifests::Find(const std::string& hash) {
  const auto [found, added] = loaded_.try_emplace(hash);
  try {
    if (added) found->second = LoadManifest(store_, hash);
  } catch (const Error& error) {
    LogDebug(error.message);
  }
  return found->second ? &*found->second : nullptr;
}

}  // namespace lakana::records
