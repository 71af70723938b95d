#include "lsp/protocol/message_stream.h"

#include <array>

#include <fmt/format.h>

#include "base/files.h"
#include "base/formats/json_depth.h"
#include "base/json.h"
#include "base/text.h"
#include "platform/sockets.h"

namespace lakana::lsp {
namespace {

constexpr int64_t kMaxBodyBytes = 256 << 20;
constexpr int kMaxMessageDepth = 200;

// The header may follow the rest of a message whose own length was too short.
std::optional<int64_t> LengthIn(std::string_view header) {
  constexpr std::string_view kField = "content-length:";
  const size_t field = AsciiLower(header).rfind(kField);
  if (field == kNoPosition) return std::nullopt;
  header.remove_prefix(field + kField.size());
  const auto length = ParseInteger(Trim(header.substr(0, header.find('\r'))));
  return length && *length >= 0 && *length <= kMaxBodyBytes ? length : std::nullopt;
}

// An editor's text may hold half of a surrogate pair, which the JSON parser refuses. U+FFFD has the
// same length in UTF-16.
std::string WithoutLoneSurrogates(std::string json) {
  const auto is_half = [&](size_t at, std::string_view digits) {
    return at + 6 <= json.size() && AsciiLower(json.substr(at, 3)) == "\\ud" &&
           digits.find(json[at + 3]) != kNoPosition;
  };
  constexpr std::string_view kHigh = "89abAB";
  constexpr std::string_view kLow = "cdefCDEF";
  for (size_t at = json.find('\\'); at != kNoPosition; at = json.find('\\', at + 2)) {
    if (is_half(at, kHigh) && is_half(at + 6, kLow)) {
      at += 6;
    } else if (is_half(at, kHigh) || is_half(at, kLow)) {
      json.replace(at + 2, 4, "fffd");
    }
  }
  return json;
}

}  // namespace

std::optional<Json> MessageStream::Receive(Millis longest) {
  std::optional<std::string> body;
  while (!(body = TakeBody())) {
    if (ended_ || !IsReadable(input_, longest)) return std::nullopt;
    std::array<char, 64 << 10> bytes{};
    const size_t count = ReadSome(input_, bytes.data(), bytes.size(), "standard input");
    buffer_.append(bytes.data(), count);
    ended_ = count == 0;
  }
  if (JsonNestsOver(*body, kMaxMessageDepth)) body->clear();
  return std::make_optional<Json>(
      Json::parse(WithoutLoneSurrogates(std::move(*body)), nullptr, false));
}

std::optional<std::string> MessageStream::TakeBody() {
  constexpr std::string_view kHeaderEnd = "\r\n\r\n";
  const size_t end = buffer_.find(kHeaderEnd);
  if (end == kNoPosition) return std::nullopt;
  const size_t begin = end + kHeaderEnd.size();
  const size_t length = LengthIn(std::string_view(buffer_).substr(0, end)).value_or(0);
  if (buffer_.size() < begin + length) return std::nullopt;
  std::string body = buffer_.substr(begin, length);
  buffer_.erase(0, begin + length);
  return body;
}

void MessageStream::Send(Json message) const {
  message["jsonrpc"] = "2.0";
  const std::string body = DumpJson(message);
  WriteAll(output_, fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body),
           "standard output");
}

}  // namespace lakana::lsp
