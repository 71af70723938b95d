#include "lsp/features/diagnostics.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "lsp/analysis/outline.h"
#include "lsp/analysis/symbols.h"

namespace lakana::lsp {
namespace {

enum class Severity : uint8_t { kError = 1, kWarning = 2, kInformation = 3 };

// Returns the length of the name, the string or the symbol that `rest` starts with.
size_t LengthOfFirstTerm(std::string_view rest) {
  if (rest.starts_with("/*")) return 2;
  const Outline outline(std::string(rest), 0);
  if (outline.sql.tokens.empty() || outline.sql.tokens.front().begin > 0) return rest.size();
  if (outline.sql.IsVariable(0)) return outline.sql.tokens[1].end;
  return outline.SpanOf(outline.DottedNameAt(0)).end;
}

// Where the compiler gives no length, the range is the term at its column. Where it gives only a
// line, the range is the error's subject in that line, or else all of it.
Span SpanOfError(const Error& error, const EditorText& file) {
  const Location place = error.location.value_or(Location());
  const std::string& text = file.text();
  const size_t at = file.OffsetOf(place);
  if (place.column > 0 && error.length > 0) return {at, std::min(at + error.length, text.size())};
  const Span line = file.LineAt(at);
  const size_t begin = std::min(text.find_first_not_of(" \t", at), line.end);
  const std::string_view rest = Trim(file.TextOf({begin, line.end}));
  if (place.column == 0) {
    const size_t subject = error.subject.empty() ? kNoPosition : rest.find(error.subject);
    if (subject == kNoPosition) return {begin, begin + rest.size()};
    return {begin + subject, begin + subject + error.subject.size()};
  }
  if (!rest.empty()) return {begin, begin + LengthOfFirstTerm(rest)};
  // Something is missing here, so the range is what came last.
  const size_t last = at == 0 ? kNoPosition : text.find_last_not_of(" \t\n", at - 1);
  if (last == kNoPosition) return {at, at};
  return {std::min(DottedWordAt(text, last + 1).begin, last), last + 1};
}

}  // namespace

std::map<std::string, Json> Diagnose(const OpenProject& project, Encoding encoding) {
  std::map<std::string, Json> diagnostics;
  std::map<std::string, EditorText> texts;
  const auto add = [&](Severity severity, const Error& error) {
    const bool has_path = error.location && !error.location->path.empty();
    const std::string path = has_path ? error.location->path : project::kConfigFile;
    if (!texts.contains(path)) texts.try_emplace(path, project.TextOf(path), encoding);
    const EditorText& text = texts.at(path);
    diagnostics[path].push_back(
        {{"range", text.RangeOf(SpanOfError(error, text))},
         {"severity", static_cast<int>(severity)},
         {"source", "lakana"},
         {"message", error.message + (error.hint.empty() ? "" : "\nhint: " + error.hint)}});
  };
  if (std::optional<Error> problem = project.catalog().problem()) {
    problem->message.insert(0, "existing tables may be reported as missing: ");
    add(Severity::kWarning, *problem);
  }
  if (const auto& failure = project.failure()) {
    add(Severity::kError, *failure);
    return diagnostics;
  }
  const project::Compilation& compilation = project.candidate().compilation;
  for (const Error& error : compilation.AllErrors()) add(Severity::kError, error);
  for (const Error& warning : compilation.AllWarnings()) add(Severity::kWarning, warning);
  for (const auto& [name, reason] : compilation.types.unchecked) {
    const project::Asset& asset = *compilation.manifest.Find(name);
    if (!project.open_files().contains(asset.path)) continue;
    const Location place{asset.path, asset.line};
    add(Severity::kInformation,
        Error(ErrorKind::kInvalid, place, fmt::format("`{}` can't be checked: {}", name, reason)));
  }
  return diagnostics;
}

}  // namespace lakana::lsp
