#include "run/code_store.h"

#include "base/files.h"
#include "base/hash.h"

namespace lakana::run {

std::string CodeKey(const std::string& hash) { return "code/" + hash; }

void StoreDeploy(const query::Services& services, const project::Tree& tree,
                 const std::string& manifest) {
  storage::ObjectStore& store = services.store;
  const TempDir folder(services.scratch);
  for (const auto& [path, file] : tree.files) {
    const std::string key = CodeKey(file.hash);
    if (store.Exists(key)) continue;
    if (file.bytes) {
      store.Put(key, *file.bytes);
    } else {
      tree.Copy(path, folder.path() / "copy");
      store.Adopt(key, folder.path() / "copy");
    }
  }
  const std::string key = CodeKey(Sha256(manifest));
  store.Put(key, manifest);
  store.Flush({key});  // They all share its folder.
}

std::string LoadCode(storage::ObjectStore& store, const std::string& hash) {
  std::string bytes = store.Get(CodeKey(hash));
  if (Sha256(bytes) == hash) return bytes;
  throw Error(ErrorKind::kCorrupt, store.Location(CodeKey(hash)) + " is damaged",
              "delete that file, and deploy again");
}

project::Manifest LoadManifest(storage::ObjectStore& store, const std::string& hash) {
  return project::ReadManifest(LoadCode(store, hash));
}

}  // namespace lakana::run
