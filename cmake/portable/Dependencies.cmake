# The libraries of `make dist`, from the folder that scripts/fetch-portable.sh fills.
# Each shared library slows the start of every command, so as few as conda-forge allows are shared.
set(lib ${LAKANA_PORTABLE}/lib)
include_directories(SYSTEM ${CMAKE_CURRENT_LIST_DIR}/include ${LAKANA_PORTABLE}/include)
add_compile_options(-ffile-prefix-map=${LAKANA_PORTABLE}=conda -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
add_compile_definitions(_GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT=1)
# GCC 14 misreads the big integers of fmt 9.
add_compile_options(-Wno-array-bounds -Wno-stringop-overflow)
add_link_options(LINKER:--as-needed,-O1,--gc-sections)

foreach(target fmt::fmt nlohmann_json::nlohmann_json SQLite::SQLite3 ZLIB::ZLIB)
  add_library(${target} INTERFACE IMPORTED)
endforeach()
target_link_libraries(SQLite::SQLite3 INTERFACE ${lib}/libsqlite3.so)
target_link_libraries(ZLIB::ZLIB INTERFACE ${lib}/libz.a)
set(cctz_LIBRARY ${lib}/libabsl_time_zone.a ${lib}/libabsl_civil_time.a)
set(deflate_LINK_LIBRARIES ${lib}/libdeflate.so)
set(nettle_LIBRARY ${lib}/libnettle.so)
set(pugixml_LINK_LIBRARIES ${lib}/libpugixml.so)
set(sodium_LINK_LIBRARIES ${lib}/libsodium.so)
set(utf8proc_LINK_LIBRARIES ${lib}/libutf8proc.so)
set(yaml_LINK_LIBRARIES ${lib}/libyaml.a)

file(GLOB LAKANA_PROGRAM_SOURCES CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc)
