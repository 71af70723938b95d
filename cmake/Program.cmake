# The program and its own files. A build and an install share one layout:
#   bin/lakana   lib/lakana/libduckdb.so   lib/lakana/sdk/   lib/lakana/sample/
set(LAKANA_PREFIX ${PROJECT_BINARY_DIR} CACHE PATH "Where the build leaves bin/ and lib/")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${LAKANA_PREFIX}/bin)
set(own_files ${LAKANA_PREFIX}/lib/lakana)

set(copies "")
macro(lakana_own_file source target)
  add_custom_command(OUTPUT ${own_files}/${target} DEPENDS ${source}
    COMMAND ${CMAKE_COMMAND} -E copy ${source} ${own_files}/${target})
  list(APPEND copies ${own_files}/${target})
  get_filename_component(folder ${target} DIRECTORY)
  install(FILES ${source} DESTINATION lib/lakana/${folder})
endmacro()

lakana_own_file(${DUCKDB_ROOT}/libduckdb.so libduckdb.so)
file(GLOB_RECURSE shipped CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} sdk/* sample/*)
list(FILTER shipped EXCLUDE REGEX "__pycache__|\\.lakana/|uv\\.lock|wheelhouse")
foreach(file IN LISTS shipped)
  lakana_own_file(${PROJECT_SOURCE_DIR}/${file} ${file})
endforeach()
add_custom_target(own_files DEPENDS ${copies})

add_executable(lakana src/cli/main.cc)
target_link_libraries(lakana PRIVATE ${LAKANA_LIBRARIES})
target_precompile_headers(lakana REUSE_FROM lakana_base)
add_dependencies(lakana own_files)
install(TARGETS lakana RUNTIME DESTINATION bin)

if(LAKANA_TESTS AND LAKANA_TEST_SOURCES)
  add_executable(unit_tests EXCLUDE_FROM_ALL ${LAKANA_TEST_SOURCES})
  target_link_libraries(unit_tests PRIVATE
    ${LAKANA_LIBRARIES} GTest::gmock GTest::gtest_main rapidcheck)
  target_precompile_headers(unit_tests PRIVATE <base/precompiled.h> <gmock/gmock.h>)
  # Tests print little and run briefly: compile time matters more than speed.
  target_compile_options(unit_tests PRIVATE -O0)
  add_dependencies(unit_tests lakana)
endif()
