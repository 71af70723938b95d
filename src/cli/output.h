// Data goes to standard output, and messages to standard error. Users' text can't drive a terminal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/json_fwd.h"

namespace lakana::cli {

bool IsTerminal(int fd);
// Whether `fd` may get colour and redrawn lines.
bool IsFancy(int fd);
// 0 if `fd` is no terminal.
std::size_t TerminalWidth(int fd);

enum class Colour : std::uint8_t { kRed = 31, kGreen = 32, kYellow = 33 };
std::string Paint(int fd, Colour colour, std::string_view text);

// To standard output. Control characters are escaped on a terminal.
void Print(std::string_view text);
// Whether Print failed because its reader, such as `head`, has seen enough.
bool IsClosedOutput(const Error& error);
// A line on standard error.
void Say(std::string_view text);
// Likewise, but `text` holds our own escape sequences, and no newline is added.
void SayRaw(std::string_view text);

// A problem in a file starts with its place; any other with `error:`.
void SayError(const Error& error);
void SayWarning(const Error& warning);

// A JSON value as a cell: null is empty, and a number has its thousands marked.
std::string Cell(const Json& value);
// `2013-07-01 12:00:00`, in UTC.
std::string TimeCell(const Json& time);
std::string ElapsedCell(const Json& millis);
// `1.9 MB`.
std::string FormatBytes(std::int64_t bytes);

class TextTable {
 public:
  explicit TextTable(std::vector<std::string> header, std::set<std::size_t> right_aligned = {});

  void Add(std::vector<std::string> row);
  std::string Render() const;

 private:
  std::vector<std::vector<std::string>> rows_;
  std::set<std::size_t> right_aligned_;
};

}  // namespace lakana::cli
