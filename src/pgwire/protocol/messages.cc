#include "pgwire/protocol/messages.h"

#include <fmt/format.h>

#include "base/text.h"
#include "pgwire/protocol/bytes.h"

namespace lakana::pgwire {
namespace {

// The first message starts with a major and a minor version. This major version marks a request.
constexpr int kRequestVersion = 1234;
constexpr int kCancelCode = 5678;
constexpr int kTlsCode = 5679;
constexpr int kGssCode = 5680;

Error Violation(std::string message, std::string hint = {}) {
  return SqlError(sqlstate::kProtocolViolation, std::move(message), std::move(hint));
}

// Takes `skipped` bytes, a length that counts itself, and the body, which it returns.
std::optional<ByteReader> TakeBody(std::string_view& input, size_t skipped, size_t most_bytes) {
  if (input.size() < skipped + 4) return std::nullopt;
  const size_t length = ByteReader(input.substr(skipped)).Take<uint32_t>();
  if (length < 4) throw Violation("a message has an impossible length");
  if (length - 4 > most_bytes) {
    throw Violation("a message has more than " + Count(static_cast<int64_t>(most_bytes), "byte"),
                    "this port speaks PostgreSQL's protocol; once a client has logged in, "
                    "LAKANA_SERVER__MAX_BODY_BYTES is the limit");
  }
  if (input.size() < skipped + length) return std::nullopt;
  const ByteReader body(input.substr(skipped + 4, length - 4));
  input.remove_prefix(skipped + length);
  return body;
}

FirstMessage ReadFirstBody(ByteReader& body) {
  const int major = body.Take<uint16_t>();
  const int minor = body.Take<uint16_t>();
  if (major == kRequestVersion && minor == kTlsCode) return TlsRequest();
  if (major == kRequestVersion && minor == kGssCode) return GssRequest();
  if (major == kRequestVersion && minor == kCancelCode)
    return SessionKey{body.Take<uint32_t>(), std::string(body.Rest())};
  if (major != 3) {
    throw SqlError(sqlstate::kFeatureNotSupported,
                   fmt::format("the server speaks protocol 3.0, and not {}.{}", major, minor));
  }
  Startup startup{minor};
  for (std::string name = body.Text(); !name.empty(); name = body.Text())
    startup.parameters[name] = body.Text();
  return startup;
}

template <typename Read>
auto ReadCounted(ByteReader& body, const Read& read) {
  std::vector<decltype(read())> items;
  for (int left = body.Take<uint16_t>(); left > 0; --left) items.push_back(read());
  return items;
}

Formats ReadFormats(ByteReader& body) {
  return ReadCounted(body, [&] {
    const auto code = body.Take<uint16_t>();
    if (code > 1) throw Violation(fmt::format("there is no format {}", code));
    return static_cast<Format>(code);
  });
}

BindMessage ReadBind(ByteReader& body) {
  BindMessage bind;
  bind.portal = body.Text();
  bind.statement = body.Text();
  bind.formats = ReadFormats(body);
  bind.values = ReadCounted(body, [&]() -> std::optional<std::string> {
    const auto length = body.Take<uint32_t>();
    if (length == UINT32_MAX) return std::nullopt;
    return std::string(body.Bytes(length));
  });
  bind.result_formats = ReadFormats(body);
  return bind;
}

Target ReadTargetKind(ByteReader& body) {
  const auto target = static_cast<Target>(body.Take<char>());
  if (target == Target::kStatement || target == Target::kPortal) return target;
  throw Violation("a message names neither a statement nor a portal");
}

ClientMessage ReadMessageBody(char type, ByteReader& body) {
  switch (type) {
    case 'Q':
      return QueryMessage{body.Text()};
    case 'P': {
      ParseMessage parse;
      parse.statement = body.Text();
      parse.sql = body.Text();
      parse.types = ReadCounted(body, [&] { return body.Take<Oid>(); });
      return parse;
    }
    case 'B':
      return ReadBind(body);
    case 'D':
      return DescribeMessage{ReadTargetKind(body), body.Text()};
    case 'E': {
      ExecuteMessage execute{body.Text()};
      if (const auto rows = body.Take<int32_t>(); rows > 0) execute.most_rows = rows;
      return execute;
    }
    case 'C':
      return CloseMessage{ReadTargetKind(body), body.Text()};
    case 'p':
      return PasswordMessage{body.Text()};
    case 'S':
      return SyncMessage();
    case 'H':
      return FlushMessage();
    case 'X':
      return TerminateMessage();
    default:
      throw Violation(fmt::format("the server takes no message of the type `{}`",
                                  EscapeControls(std::string_view(&type, 1))));
  }
}

}  // namespace

Format FormatAt(const Formats& formats, size_t index) {
  return formats.empty() ? Format::kText : formats.at(formats.size() == 1 ? 0 : index);
}

void CheckFormats(const Formats& formats, size_t values) {
  if (formats.size() > 1 && formats.size() != values)
    throw Violation(fmt::format("there are {} formats for {} values", formats.size(), values));
}

std::optional<FirstMessage> TakeFirstMessage(std::string_view& input, size_t most_bytes) {
  std::optional<ByteReader> body = TakeBody(input, 0, most_bytes);
  if (!body) return std::nullopt;
  FirstMessage message = ReadFirstBody(*body);
  body->RequireEnd();
  return message;
}

std::optional<ClientMessage> TakeMessage(std::string_view& input, size_t most_bytes) {
  const std::string_view start = input;
  std::optional<ByteReader> body = TakeBody(input, 1, most_bytes);
  if (!body) return std::nullopt;
  ClientMessage message = ReadMessageBody(start.front(), *body);
  body->RequireEnd();
  return message;
}

}  // namespace lakana::pgwire
