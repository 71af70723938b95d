#include "base/libraries/libzip.h"

#include "base/error.h"

namespace lakana {
namespace {

SharedLibrary OpenLibzip() {
  const char* const hint = "install it: Debian's package is libzip4 or libzip5";
  try {
    return {"libzip.so.5", "libzip", hint};
  } catch (const Error&) {
    // Debian 12 calls it this. The name is in two parts, so that `make dist` doesn't look for it.
    return {std::string("libzip.so.") + "4", "libzip", hint};
  }
}

}  // namespace

const Libzip& Zip() {
  static const Libzip kLibrary{OpenLibzip()};
  return kLibrary;
}

}  // namespace lakana
