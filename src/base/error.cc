#include "base/error.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <new>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "base/error_code.h"
#include "base/json.h"
#include "base/text.h"

namespace lakana {
namespace {

// The entries are in the order of ErrorKind. A missing file is retried because it may come back, as
// when a disk is mounted again.
constexpr std::array<ErrorTraits, 20> kTraits = {{
    {"failed", 1, 422, false, false},          {"transient", 1, 500, true, true},
    {"usage", 2, 400, false, false},           {"no_credentials", 3, 401, false, false},
    {"unauthenticated", 4, 401, false, false}, {"forbidden", 5, 403, false, false},
    {"not_found", 6, 404, false, false},       {"conflict", 7, 409, false, false},
    {"commit_conflict", 7, 409, true, true},   {"outcome_unknown", 11, 500, true, false},
    {"invalid", 8, 400, false, false},         {"query", 9, 422, false, false},
    {"too_large", 10, 413, false, false},      {"out_of_memory", 10, 507, true, true},
    {"unavailable", 11, 503, true, true},      {"storage", 1, 500, true, true},
    {"corrupt", 1, 500, false, true},          {"timeout", 9, 504, true, true},
    {"cancelled", 130, 499, false, false},     {"internal", 1, 500, false, false},
}};
static_assert(kTraits.size() == static_cast<size_t>(ErrorKind::kInternal) + 1);

// The source line and its caret. A long line is cut to the part around the column.
std::string RenderSource(const Location& location) {
  constexpr size_t kWidth = 120;
  std::string source = location.source;
  std::ranges::replace(source, '\t', ' ');
  size_t caret = location.column;
  if (caret > kWidth) {
    const size_t skipped = caret - (kWidth / 2);
    source = "..." + source.substr(Prefix(source, skipped).size());
    caret = caret - skipped + 3;
  }
  const std::string_view shown = Prefix(source, kWidth);
  std::string out = fmt::format("\n    {}{}", shown, shown.size() < source.size() ? "..." : "");
  if (caret > 0) out += "\n    " + std::string(DisplayWidth(Prefix(shown, caret - 1)), ' ') + "^";
  return out;
}

}  // namespace

const ErrorTraits& TraitsOf(ErrorKind kind) { return kTraits.at(static_cast<size_t>(kind)); }

Location Location::At(std::string path, std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const size_t start = before.rfind('\n') + 1;  // npos + 1 is 0.
  return Line(std::move(path), text, static_cast<int>(std::ranges::count(before, '\n')) + 1,
              static_cast<int>(CountCharacters(before.substr(start))) + 1);
}

Location Location::Line(std::string path, std::string_view text, int line, int column) {
  for (int skipped = 1; skipped < line; ++skipped) {
    const size_t end = text.find('\n');
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  }
  text = line > 0 ? text.substr(0, text.find_first_of("\r\n")) : "";
  return {std::move(path), line, column, std::string(text)};
}

Error::Error(ErrorKind kind, std::string message, std::string hint)
    : kind(kind), message(std::move(message)), hint(std::move(hint)) {}

Error::Error(ErrorKind kind, Location location, std::string message, std::string hint)
    : kind(kind),
      message(std::move(message)),
      hint(std::move(hint)),
      location(std::move(location)) {}

Error Error::With(ErrorCode new_code, std::string new_subject) && {
  code = new_code;
  subject = std::move(new_subject);
  return std::move(*this);
}

std::string Error::Headline() const {
  if (!location) return message;
  if (location->line == 0) return fmt::format("{}: {}", location->path, message);
  return fmt::format("{}:{}: {}", location->path, location->line, message);
}

std::string Error::Render() const {
  std::string out = Headline();
  if (location && !Trim(location->source).empty()) out += RenderSource(*location);
  if (!hint.empty()) out += "\n  hint: " + hint;
  return out;
}

bool Error::operator==(const Error& other) const {
  return kind == other.kind && message == other.message && hint == other.hint &&
         location == other.location && offset == other.offset;
}

Error SystemError(std::string_view what) {
  return {ErrorKind::kStorage, fmt::format("{}: {}", what, std::generic_category().message(errno))};
}

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::filesystem::filesystem_error& error) {
    return {ErrorKind::kStorage,
            fmt::format("{}: {}", error.path1().string(), error.code().message())};
  } catch (const std::bad_alloc&) {
    return {ErrorKind::kOutOfMemory, "out of memory"};
  } catch (const std::exception& error) {
    return {ErrorKind::kInternal, fmt::format("unexpected failure: {}", error.what())};
  }
}

Json ToJson(const Error& error) {
  Json json = {{"type", TraitsOf(error.kind).name}, {"message", error.message}};
  if (!error.hint.empty()) json["hint"] = error.hint;
  if (error.kind == ErrorKind::kOutcomeUnknown) json["cause"] = error.subject;
  if (error.code == ErrorCode::kUnconfirmedLoss) json["needs_confirmation"] = true;
  if (error.offset) json["offset"] = *error.offset;
  if (const auto& location = error.location) {
    json["path"] = location->path;
    if (location->line > 0) json["line"] = location->line;
    if (location->column > 0) json["column"] = location->column;
    if (!location->source.empty()) json["source"] = location->source;
  }
  return json;
}

Json ToInternalJson(const Error& error) {
  Json json = ToJson(error);
  json.update({{"code", error.code}, {"subject", error.subject}, {"length", error.length}});
  return json;
}

Error ErrorFromJson(const Json& json) {
  const auto* traits = std::ranges::find(kTraits, json.value("type", ""), &ErrorTraits::name);
  Error error(traits == kTraits.end() ? ErrorKind::kInternal
                                      : static_cast<ErrorKind>(traits - kTraits.begin()),
              json.value("message", ""), json.value("hint", ""));
  error.code = static_cast<ErrorCode>(Member<size_t>(json, "code").value_or(0));
  if (json.value("needs_confirmation", false)) error.code = ErrorCode::kUnconfirmedLoss;
  error.subject = json.value(error.kind == ErrorKind::kOutcomeUnknown ? "cause" : "subject", "");
  error.offset = Member<size_t>(json, "offset");
  error.length = Member<size_t>(json, "length").value_or(0);
  if (const auto path = Member<std::string>(json, "path")) {
    error.location = {*path, json.value("line", 0), json.value("column", 0),
                      json.value("source", "")};
  }
  return error;
}

}  // namespace lakana
