#include "engine/digest.h"

#include <sodium/crypto_shorthash_siphash24.h>

#include <fmt/format.h>

#include "base/ids.h"
#include "engine/scalar_function.h"

namespace lakana::engine {
namespace {

constexpr const char* kDigestFunction = "__lakana_digest";
static_assert(crypto_shorthash_siphashx24_BYTES == sizeof(duckdb_uhugeint));

// Its argument is a BLOB that is never NULL.
void MakeDigests(duckdb_function_info, duckdb_data_chunk input, duckdb_vector output) {
  static const std::string key = RandomBytes(crypto_shorthash_siphashx24_KEYBYTES);
  const DuckDbLibrary& duck = Duck();
  auto* blobs =
      static_cast<duckdb_string_t*>(duck.vector_get_data(duck.data_chunk_get_vector(input, 0)));
  auto* digests = static_cast<duckdb_uhugeint*>(duck.vector_get_data(output));
  const idx_t rows = duck.data_chunk_get_size(input);
  for (idx_t row = 0; row < rows; ++row) {
    crypto_shorthash_siphashx24(
        reinterpret_cast<unsigned char*>(digests + row),
        reinterpret_cast<const unsigned char*>(duck.string_t_data(blobs + row)),
        duck.string_t_length(blobs[row]), reinterpret_cast<const unsigned char*>(key.data()));
  }
}

}  // namespace

// A sort key holds the values exactly, whatever their types. The empty text makes it a BLOB, where
// DuckDB would otherwise pack short keys into an integer.
std::string DigestSql(const std::vector<std::string>& values) {
  std::string arguments;
  for (const std::string& value : values) arguments += value + ", 'ASC NULLS LAST', ";
  return fmt::format("{}(create_sort_key({}'', 'ASC NULLS LAST'))", kDigestFunction, arguments);
}

void RegisterDigestFunction(void* connection) {
  RegisterScalarFunction(static_cast<duckdb_connection>(connection), kDigestFunction,
                         DUCKDB_TYPE_UHUGEINT, MakeDigests);
}

}  // namespace lakana::engine
