// Runs a SELECT inside the engine's process, and writes its rows as batch.h describes. Private to
// this folder.
#pragma once

#include <string>

#include "engine/duckdb_library.h"

namespace lakana::engine {

// The connection must run nothing else while this object exists.
class BatchWriter {
 public:
  // Takes over a streaming result.
  explicit BatchWriter(duckdb_result result) : result_(result) {}
  BatchWriter(const BatchWriter&) = delete;
  BatchWriter& operator=(const BatchWriter&) = delete;
  ~BatchWriter();

  // Don't call it after the last batch, or after an error.
  std::string Next();

 private:
  duckdb_result result_;
  duckdb_data_chunk chunk_ = nullptr;
  idx_t row_ = 0;  // The first row of `chunk_` that no batch has yet.
};

}  // namespace lakana::engine
