// libzip, which is loaded on first use.
#pragma once

#include <zip.h>

#include "base/libraries/shared_library.h"

namespace lakana {

struct Libzip {
  SharedLibrary library;
  LAKANA_LOADED(library, zip_source_buffer_create);
  LAKANA_LOADED(library, zip_source_file_create);
  LAKANA_LOADED(library, zip_source_free);
  LAKANA_LOADED(library, zip_open);
  LAKANA_LOADED(library, zip_open_from_source);
  LAKANA_LOADED(library, zip_close);
  LAKANA_LOADED(library, zip_discard);
  LAKANA_LOADED(library, zip_stat_index);
  LAKANA_LOADED(library, zip_get_num_entries);
  LAKANA_LOADED(library, zip_fopen_index);
  LAKANA_LOADED(library, zip_fread);
  LAKANA_LOADED(library, zip_fclose);
  LAKANA_LOADED(library, zip_file_add);
  LAKANA_LOADED(library, zip_set_file_compression);
  LAKANA_LOADED(library, zip_register_cancel_callback_with_state);
  LAKANA_LOADED(library, zip_strerror);
};

// Throws kUnavailable if the library isn't installed.
const Libzip& Zip();

}  // namespace lakana
