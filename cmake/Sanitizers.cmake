# Builds with Clang's sanitizers. `address` has UndefinedBehaviorSanitizer and the fuzzer too.
set(LAKANA_SANITIZE "" CACHE STRING "address or thread")
if(LAKANA_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  # Fuzzing needs the parsers to be fast, and optimizing the rest would double the build's time.
  # Both kinds of folder share the precompiled header.
  set(LAKANA_OPTIMIZED_FOLDERS base iceberg ingest project fuzz)
  add_compile_options("SHELL:-Xclang -fno-validate-pch")
elseif(LAKANA_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
  # DuckDB would else call our copies of std's templates, whose accesses are watched.
  file(CONFIGURE OUTPUT hidden.map CONTENT "{ local: _ZNSt*; _ZNKSt*; _ZSt*; _ZN9__gnu_cxx*; };\n")
  add_link_options(LINKER:--version-script=${PROJECT_BINARY_DIR}/hidden.map)
elseif(LAKANA_SANITIZE)
  message(FATAL_ERROR "LAKANA_SANITIZE is `address` or `thread`")
else()
  return()
endif()
add_compile_options(${sanitizers})
add_compile_options(-Wno-missing-designated-field-initializers -Wno-deprecated-declarations)
add_link_options(${sanitizers})

# Built into each program, since the engine's process has no environment. Reports go to files, so
# that none is missed in a child whose death a test expects. ThreadSanitizer can't see the atomics
# of a library that it didn't compile, so it leaves out what those do.
set(options "log_path=${PROJECT_BINARY_DIR}/reports/report")
file(CONFIGURE OUTPUT sanitizer_options.cc CONTENT [[
extern "C" const char* __asan_default_options() { return "@options@"; }
extern "C" const char* __ubsan_default_options() { return "@options@:print_stacktrace=1"; }
extern "C" const char* __tsan_default_options() { return "@options@:ignore_noninstrumented_modules=1"; }
]])
set(LAKANA_PROGRAM_SOURCES ${PROJECT_BINARY_DIR}/sanitizer_options.cc)
set_source_files_properties(${LAKANA_PROGRAM_SOURCES} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
