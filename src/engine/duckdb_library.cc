#include "engine/duckdb_library.h"

#include <dlfcn.h>

#include <fmt/format.h>

#include "base/error.h"
#include "base/install.h"

namespace lakana::engine {
namespace {

void* Required(void* loaded) {
  if (loaded != nullptr) return loaded;
  throw Error(ErrorKind::kUnavailable, fmt::format("can't load DuckDB: {}", ::dlerror()),
              "the program needs `lib/lakana/` beside its `bin/` folder: install it again");
}

DuckDbLibrary Load() {
  void* handle = Required(::dlopen((OwnFiles() / "libduckdb.so").c_str(), RTLD_LAZY));
  DuckDbLibrary library;
#define LAKANA_LOAD(name) \
  library.name =          \
      reinterpret_cast<decltype(library.name)>(Required(::dlsym(handle, "duckdb_" #name)));
  LAKANA_DUCKDB_FUNCTIONS(LAKANA_LOAD)
#undef LAKANA_LOAD
  return library;
}

}  // namespace

const DuckDbLibrary& Duck() {
  static const DuckDbLibrary kLibrary = Load();
  return kLibrary;
}

}  // namespace lakana::engine
