// Reads a text in pieces, on all cores, and parses each value once.
//
// Two things are guessed, and both are verified, so a wrong guess only costs time:
// - Where a piece starts. It must be where the piece before it ended, or it is read again.
// - The columns' types, from the rows so far. Each piece is surveyed and converted together. Once
//   all rows have settled the types, the pieces that used others are converted again.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/error.h"
#include "ingest/mapped_file.h"
#include "ingest/reading.h"
#include "ingest/rows/clean_rows.h"
#include "ingest/values/column.h"

namespace lakana::ingest {

// Where a record starts.
struct Place {
  const char* at = nullptr;
  std::int64_t line = 1;
  bool in_array = false;  // Whether a JSON array is open.

  bool operator==(const Place& other) const = default;
};

// What some rows tell about the columns.
class Survey {
 public:
  virtual ~Survey() = default;

  // Adds the survey of the rows that come next, which is of the same class.
  virtual void Merge(const Reading& reading, Survey& next) = 0;
  // Returns the row, as a struct of its columns. Adds notes, and throws for what is ambiguous.
  virtual Column Settle(Reading& reading) const = 0;
};

// The converted rows of one piece.
struct PieceRows {
  // Adds a row by calling `convert` with `*row`.
  template <typename Convert>
  void Add(const Convert& convert) {
    if (row == nullptr) return;
    try {
      convert(*row);
      ++count;
    } catch (const Error&) {
      if (!is_guess) throw;
      row = nullptr;
    }
  }

  Column* row = nullptr;  // Null if there is no guess, or a value has disproved it.
  bool is_guess = true;
  std::int64_t count = 0;
};

// The records of a text, in one format. Thread-safe.
class Records {
 public:
  virtual ~Records() = default;

  virtual std::unique_ptr<Survey> NewSurvey() const = 0;
  // Returns where a record probably starts in `ahead`, or else its start. `behind` comes just
  // before it, and starts with a record.
  virtual const char* GuessStart(std::string_view behind, std::string_view ahead) const = 0;
  // Reads the records from `start` that begin before `limit`, and returns where the next begins.
  // `survey` is null or from NewSurvey.
  virtual Place Read(Place start, const char* limit, Survey* survey, PieceRows& rows) const = 0;
};

// Reads the records from `start` to `end`, which lie in `file`.
CleanRows ReadInPieces(Reading& reading, Format format, const MappedFile& file,
                       const Records& records, Place start, const char* end);

}  // namespace lakana::ingest
