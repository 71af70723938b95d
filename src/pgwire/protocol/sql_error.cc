#include "pgwire/protocol/sql_error.h"

#include <map>

#include "base/error_code.h"
#include "base/lookup.h"

namespace lakana::pgwire {

Error SqlError(std::string_view state, std::string message, std::string hint) {
  return Error(ErrorKind::kQuery, std::move(message), std::move(hint))
      .With(ErrorCode::kSqlState, std::string(state));
}

std::string_view SqlStateOf(const Error& error) {
  static const std::map<ErrorCode, std::string_view> kByCode = {
      {ErrorCode::kSyntax, sqlstate::kSyntaxError},
      {ErrorCode::kNotAQuery, sqlstate::kReadOnlySqlTransaction},
      {ErrorCode::kMissingColumn, "42703"},
      {ErrorCode::kMisplacedAggregate, "42803"},
      {ErrorCode::kUnknownFunction, "42883"},
      {ErrorCode::kTableFunction, "42883"},
      {ErrorCode::kBadCast, sqlstate::kInvalidTextRepresentation},
      {ErrorCode::kOutOfRange, sqlstate::kNumericValueOutOfRange},
      {ErrorCode::kDivisionByZero, "22012"}};
  if (error.code == ErrorCode::kSqlState) return error.subject;
  if (const std::string_view state = ValueOrEmpty(kByCode, error.code); !state.empty())
    return state;
  using enum ErrorKind;
  switch (error.kind) {
    case kNoCredentials:
    case kUnauthenticated:
      return "28P01";
    case kForbidden:
      return "42501";
    case kNotFound:
      return "42P01";
    case kUsage:
    case kInvalid:
    case kQuery:
      return "42000";
    case kTooLarge:
      return sqlstate::kProgramLimitExceeded;
    case kOutOfMemory:
      return "53200";
    case kConflict:
    case kCommitConflict:
      return "55000";
    case kTimeout:
    case kCancelled:
      return "57014";
    case kFailed:
    case kTransient:
    case kOutcomeUnknown:
    case kUnavailable:
      return "58000";
    case kStorage:
      return "58030";
    case kCorrupt:
      return "XX001";
    case kInternal:
      break;
  }
  return "XX000";
}

}  // namespace lakana::pgwire
