#include "engine/duckdb_errors.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "base/error_code.h"
#include "base/json.h"
#include "base/text.h"

namespace lakana::engine {
namespace {

void SplitOffHint(Error& error) {
  // The first marker comes from our own checks on values, which are raised from SQL.
  constexpr auto kMarkers = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"\nhint: ", ""},
       {"\nCandidate bindings: ", "similar names: "},
       {"\nDid you mean: ", "did you mean "},
       {"\nDid you mean ", "did you mean "}});
  constexpr std::ptrdiff_t kMaxOverloads = 8;  // `+` has over forty, which would bury the place.
  if (const size_t at = error.message.find("\n\tCandidate functions:");
      at != std::string::npos &&
      std::ranges::count(std::string_view(error.message).substr(at + 1), '\n') > kMaxOverloads) {
    error.message.resize(at);
  }
  for (const auto& [marker, start] : kMarkers) {
    const size_t at = error.message.rfind(marker);
    if (at == std::string::npos) continue;
    error.hint = std::string(start) + error.message.substr(at + marker.size());
    error.message = std::string(Trim(error.message.substr(0, at)));
  }
}

// Returns the column that the first line of a binder error says is missing, or "".
std::string MissingColumnIn(std::string_view message) {
  const std::string line = AsciiLower(message.substr(0, message.find('\n')));
  const bool is_absent =
      line.find("not found") != std::string::npos || line.find("not exist") != std::string::npos;
  size_t at = line.find("column named \"");
  if (at == std::string::npos && is_absent) at = line.find("column \"");
  if (at == std::string::npos) return "";
  message.remove_prefix(line.find('"', at) + 1);
  return std::string(message.substr(0, message.find('"')));
}

// Sets the code and the subject of the errors that our callers must recognize.
void Classify(Error& error, std::string_view type) {
  const std::string text = AsciiLower(error.message);
  const auto says = [&](std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(phrases, [&](auto p) { return text.find(p) != std::string::npos; });
  };
  if (error.kind == ErrorKind::kQuery) error.subject = MissingColumnIn(error.message);
  if (error.message.starts_with(kUnstorableValueMark)) {
    error.code = ErrorCode::kUnstorableValue;
    error.message.erase(0, kUnstorableValueMark.size());
  } else if (says({AsciiLower(kBrokenRowsMessage)})) {
    error.kind = ErrorKind::kTransient;
  } else if (!error.subject.empty()) {
    error.code = ErrorCode::kMissingColumn;
  } else if (says({"cannot contain aggregates"})) {
    error.code = ErrorCode::kMisplacedAggregate;
  } else if (says({"tprotocolexception", "decompress", "out of buffer", "corrupt"})) {
    error.code = ErrorCode::kUndecodable;
  } else if (type == "Conversion") {
    error.code = ErrorCode::kBadCast;
  } else if (type == "Out of Range") {
    error.code = ErrorCode::kOutOfRange;
  } else if (type == "Catalog" || text.starts_with("no function matches")) {
    error.code = ErrorCode::kUnknownFunction;
  } else if (text.starts_with("division by zero")) {
    error.code = ErrorCode::kDivisionByZero;
  }
}

}  // namespace

Error ConvertError(const char* report) {
  const std::string_view text = report != nullptr ? report : "the engine gave no reason";
  const Json json = Json::parse(text.substr(std::min(text.find('{'), text.size())), nullptr, false);
  if (!json.is_object()) return {ErrorKind::kQuery, std::string(text)};
  const std::string type = json.value("exception_type", "");
  Error error(ErrorKind::kQuery, std::string(Trim(json.value("exception_message", ""))));
  if (type == "IO") {
    error.kind = ErrorKind::kStorage;
  } else if (type == "Out of Memory") {
    error.kind = ErrorKind::kOutOfMemory;
    error.message = error.message.substr(0, error.message.find('\n'));
    error.hint = "raise LAKANA_QUERY_LIMITS__MEMORY_LIMIT, or run fewer assets at once with --jobs";
  } else if (type == "INTERNAL" || type == "FATAL") {
    error.kind = ErrorKind::kInternal;
    error.message = "the SQL engine failed: " + error.message.substr(0, error.message.find('\n'));
    error.hint = "this is a fault in DuckDB; try writing the query another way";
  }
  SplitOffHint(error);
  RewordDepthLimit(error);
  // The binder calls the subquery that replaces a table a "Values list".
  if (error.message.starts_with("Values list \"")) error.message.replace(0, 11, "Table");
  Classify(error, type);
  error.offset = ParseInteger(json.value("position", ""));
  // The location is the text `[offset,length]`.
  const std::string range = Split(json.value("location", ""), ']').front();
  error.length = ParseInteger(Split(range, ',').back()).value_or(0);
  return error;
}

bool RewordDepthLimit(Error& error) {
  if (!error.message.starts_with("Max expression depth limit")) return false;
  error.message = "an expression, or a chain of joins, CTEs or views, nests over 1,000 levels deep";
  error.hint =
      "split it into several columns or assets; for many values, use `IN (...)`, a list or a join";
  return true;
}

}  // namespace lakana::engine
