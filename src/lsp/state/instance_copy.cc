#include "lsp/state/instance_copy.h"

#include <fcntl.h>

#include "base/error.h"
#include "storage/own_places.h"

namespace lakana::lsp {
namespace {

fs::path LogOf(const fs::path& database) { return database.native() + "-wal"; }

Fd OpenIfThere(const fs::path& file) { return Fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC)); }

// The header changes whenever SQLite starts its write-ahead log again.
std::string HeaderOfLog(const fs::path& database) {
  std::string header(32, '\0');
  if (const Fd log = OpenIfThere(LogOf(database)))
    ReadSome(log.get(), header.data(), header.size(), LogOf(database).native());
  return header;
}

void CopyIfThere(const fs::path& from, const fs::path& to) {
  const Fd copy = OpenFile(to, O_WRONLY | O_CREAT | O_TRUNC);
  if (const Fd file = OpenIfThere(from)) CopyAll(file.get(), copy.get(), from.native());
}

// A writer may append to the log meanwhile, since SQLite ignores a commit that the copy cuts off.
// After a checkpoint, the two files may not belong together.
fs::path CopyDatabase(const fs::path& from, const fs::path& folder) {
  constexpr int kAttempts = 20;
  OpenFile(from, O_RDONLY).Close();  // This reports a file that can't be read.
  fs::path to = folder / storage::kDatabaseFile;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Stamp before;
    before.AddFile(from);
    const std::string header = HeaderOfLog(from);
    CopyIfThere(from, to);
    CopyIfThere(LogOf(from), LogOf(to));
    Stamp after;
    after.AddFile(from);
    if (after.IsSameAs(before) && HeaderOfLog(from) == header) return to;
  }
  throw Error(ErrorKind::kConflict, from.native() + " keeps changing while it is read");
}

}  // namespace

Stamp StampOfInstance(const fs::path& folder) {
  Stamp stamp;
  stamp.AddFile(folder / storage::kDatabaseFile);
  stamp.AddFile(LogOf(folder / storage::kDatabaseFile));
  return stamp;
}

InstanceCopy::InstanceCopy(const fs::path& folder, const query::Context& scratch,
                           const std::string& environment)
    : copy_(scratch.folder.parent_path()),
      database_(CopyDatabase(folder / storage::kDatabaseFile, copy_.path())),
      stores_({folder / storage::kOwnRoot, scratch.folder / "cache", scratch.scratch},
              scratch.settings) {
  const query::Services services{scratch.settings, database_, stores_, scratch.engine,
                                 scratch.scratch,  true,      folder};
  access::Caller admin;
  const catalog::Environment found = database_.Read([&](db::Transaction& tx) {
    admin = access::GetCaller(tx, access::kAdmin);
    admin.is_local = true;
    return catalog::GetEnvironment(tx, admin, environment);
  });
  context_.emplace(query::OpenContext(services, admin, found, scratch.cancel));
}

}  // namespace lakana::lsp
