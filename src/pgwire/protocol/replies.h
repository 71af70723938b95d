// The messages that the server sends. Each function appends one to `out`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "pgwire/protocol/messages.h"

namespace lakana::pgwire {

// The messages that have no body.
enum class Signal : char {
  kParseComplete = '1',
  kBindComplete = '2',
  kCloseComplete = '3',
  kNoData = 'n',
  kPortalSuspended = 's',
  kEmptyQuery = 'I',
};
enum class Authentication : std::uint8_t { kAccepted = 0, kSendPassword = 3 };
enum class TransactionStatus : char { kIdle = 'I', kOpen = 'T', kFailed = 'E' };
enum class Severity : std::uint8_t { kWarning, kError, kFatal };

// A column of a result, as its client sees it.
struct Field {
  std::string name;
  Oid type = 0;
  std::int16_t size = -1;
  std::int32_t modifier = -1;
};

// Appends a message's type and room for its length, which EndReply fills in.
std::size_t BeginReply(std::string& out, char type);
void EndReply(std::string& out, std::size_t begun);

void PutSignal(std::string& out, Signal signal);
void PutAuthentication(std::string& out, Authentication step);
// Says that the server speaks only version 3.0, and knows none of these options.
void PutProtocolVersion(std::string& out, const std::vector<std::string>& options);
void PutParameterStatus(std::string& out, std::string_view name, std::string_view value);
void PutSessionKey(std::string& out, const SessionKey& key);
void PutReady(std::string& out, TransactionStatus status);
void PutParameterTypes(std::string& out, const std::vector<Oid>& types);
void PutRowDescription(std::string& out, const std::vector<Field>& fields, const Formats& formats);
void PutCommandComplete(std::string& out, std::string_view tag);
// The error's offset must count characters, and not bytes.
void PutError(std::string& out, Severity severity, const Error& error);

}  // namespace lakana::pgwire
