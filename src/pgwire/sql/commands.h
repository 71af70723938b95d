// Splits a client's SQL into statements, and reads those that the session answers by itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"

namespace lakana::pgwire {

// A statement that gives rows.
struct QueryText {
  std::string sql;
  // How many characters precede it in the client's text. Empty for SQL of our own.
  std::optional<std::size_t> position;
  std::size_t parameters = 0;  // The highest `$n`.

  // Turns an error's offset into `sql` into a number of characters in the client's text.
  void Locate(Error& error) const;
};

struct BeginCommand {
  std::string isolation;  // Empty for the session's default.
};
struct CommitCommand {};
struct RollbackCommand {};
struct SavepointCommand {
  enum class Step : std::uint8_t { kMake, kRelease, kRollBack };

  Step step;
  std::string name;
};
struct SetCommand {
  std::string name;                  // Empty for `RESET ALL`.
  std::optional<std::string> value;  // Empty for the default.
  bool is_local = false;
  std::string_view tag = "SET";
};
struct ShowCommand {
  std::string name;
};
struct DeclareCommand {
  std::string cursor;
  bool outlives_transaction = false;
  QueryText query;
};
struct FetchCommand {
  std::string cursor;
  std::optional<std::int64_t> rows;  // Empty for all.
  bool only_moves = false;
};
struct CloseCommand {
  std::optional<std::string> cursor;  // Empty for all.
};
struct DeallocateCommand {
  std::optional<std::string> statement;  // Empty for all.
};
struct DiscardAllCommand {};
// A command that has nothing to undo here, such as `UNLISTEN`.
struct IdleCommand {
  std::string tag;
};
// It fails only when its turn comes, after the statements before it have run.
struct RefusedCommand {
  Error error;
};

using SqlCommand =
    std::variant<QueryText, BeginCommand, CommitCommand, RollbackCommand, SavepointCommand,
                 SetCommand, ShowCommand, DeclareCommand, FetchCommand, CloseCommand,
                 DeallocateCommand, DiscardAllCommand, IdleCommand, RefusedCommand>;

// An error's offset counts characters.
std::vector<SqlCommand> ReadCommands(std::string_view text);

}  // namespace lakana::pgwire
