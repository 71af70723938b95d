// The messages that a client sends, in version 3.0 of PostgreSQL's protocol.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lakana::pgwire {

using Oid = std::uint32_t;
enum class Format : std::uint8_t { kText, kBinary };
// No format means text, and a single one applies to every value.
using Formats = std::vector<Format>;

Format FormatAt(const Formats& formats, std::size_t index);
// Throws unless `formats` suits that many values.
void CheckFormats(const Formats& formats, std::size_t values);

// Names a session in a request to cancel its query. Only its own client knows the secret.
struct SessionKey {
  std::uint32_t number = 0;
  std::string secret;
};

struct Startup {
  int minor_version = 0;
  std::map<std::string, std::string> parameters;
};
struct TlsRequest {};
struct GssRequest {};
using FirstMessage = std::variant<Startup, TlsRequest, GssRequest, SessionKey>;

enum class Target : char { kStatement = 'S', kPortal = 'P' };

struct QueryMessage {
  std::string sql;
};
struct ParseMessage {
  std::string statement;
  std::string sql;
  std::vector<Oid> types;  // 0, or a missing entry, leaves a parameter's type to the server.
};
struct BindMessage {
  std::string portal;
  std::string statement;
  Formats formats;
  std::vector<std::optional<std::string>> values;
  Formats result_formats;
};
struct DescribeMessage {
  Target target;
  std::string name;
};
struct ExecuteMessage {
  std::string portal;
  std::optional<std::int64_t> most_rows;
};
struct CloseMessage {
  Target target;
  std::string name;
};
struct PasswordMessage {
  std::string password;
};
struct SyncMessage {};
struct FlushMessage {};
struct TerminateMessage {};
using ClientMessage =
    std::variant<QueryMessage, ParseMessage, BindMessage, DescribeMessage, ExecuteMessage,
                 CloseMessage, PasswordMessage, SyncMessage, FlushMessage, TerminateMessage>;

// Each takes one message from the front of `input`, or returns nothing if it isn't all there yet.
// A message that is malformed, or longer than `most_bytes`, throws.
std::optional<FirstMessage> TakeFirstMessage(std::string_view& input, std::size_t most_bytes);
std::optional<ClientMessage> TakeMessage(std::string_view& input, std::size_t most_bytes);

}  // namespace lakana::pgwire
