#include "pgwire/protocol/replies.h"

#include "base/text.h"
#include "pgwire/protocol/bytes.h"

namespace lakana::pgwire {
namespace {

// A zero byte would end the text early, and clients fail on bytes that aren't UTF-8.
void PutText(std::string& out, std::string_view text) {
  const bool is_clean = text.find('\0') == kNoPosition && !FindInvalidUtf8(text);
  out += is_clean ? std::string(text) : EscapeControls(text, /*keep_layout=*/true);
  out += '\0';
}

void PutReply(std::string& out, char type, const auto& put_body) {
  const size_t begun = BeginReply(out, type);
  put_body();
  EndReply(out, begun);
}

}  // namespace

size_t BeginReply(std::string& out, char type) {
  out += type;
  out.append(4, '\0');
  return out.size() - 4;
}

void EndReply(std::string& out, size_t begun) {
  StoreInteger(&out[begun], static_cast<uint32_t>(out.size() - begun));
}

void PutSignal(std::string& out, Signal signal) {
  PutReply(out, static_cast<char>(signal), [] {});
}

void PutAuthentication(std::string& out, Authentication step) {
  PutReply(out, 'R', [&] { PutInteger(out, static_cast<int32_t>(step)); });
}

void PutProtocolVersion(std::string& out, const std::vector<std::string>& options) {
  PutReply(out, 'v', [&] {
    PutInteger(out, int32_t{3 << 16});
    PutInteger(out, static_cast<int32_t>(options.size()));
    for (const std::string& option : options) PutText(out, option);
  });
}

void PutParameterStatus(std::string& out, std::string_view name, std::string_view value) {
  PutReply(out, 'S', [&] {
    PutText(out, name);
    PutText(out, value);
  });
}

void PutSessionKey(std::string& out, const SessionKey& key) {
  PutReply(out, 'K', [&] {
    PutInteger(out, key.number);
    out += key.secret;
  });
}

void PutReady(std::string& out, TransactionStatus status) {
  PutReply(out, 'Z', [&] { out += static_cast<char>(status); });
}

void PutParameterTypes(std::string& out, const std::vector<Oid>& types) {
  PutReply(out, 't', [&] {
    PutInteger(out, static_cast<uint16_t>(types.size()));
    for (const Oid type : types) PutInteger(out, type);
  });
}

void PutRowDescription(std::string& out, const std::vector<Field>& fields, const Formats& formats) {
  PutReply(out, 'T', [&] {
    PutInteger(out, static_cast<uint16_t>(fields.size()));
    for (size_t i = 0; i < fields.size(); ++i) {
      PutText(out, fields[i].name);
      out.append(6, '\0');  // No column is known to come straight from a table.
      PutInteger(out, fields[i].type);
      PutInteger(out, fields[i].size);
      PutInteger(out, fields[i].modifier);
      PutInteger(out, static_cast<int16_t>(FormatAt(formats, i)));
    }
  });
}

void PutCommandComplete(std::string& out, std::string_view tag) {
  PutReply(out, 'C', [&] { PutText(out, tag); });
}

void PutError(std::string& out, Severity severity, const Error& error) {
  const auto put = [&](char field, std::string_view text) {
    if (text.empty()) return;
    out += field;
    PutText(out, text);
  };
  const bool is_warning = severity == Severity::kWarning;
  const char* name = severity == Severity::kFatal ? "FATAL" : "ERROR";
  PutReply(out, is_warning ? 'N' : 'E', [&] {
    for (const char field : {'S', 'V'}) put(field, is_warning ? "WARNING" : name);
    put('C', is_warning ? sqlstate::kWarning : SqlStateOf(error));
    put('M', error.message);
    put('H', error.hint);
    if (error.offset) put('P', std::to_string(*error.offset + 1));
    out += '\0';
  });
}

}  // namespace lakana::pgwire
