#include "project/front_matter.h"

#include <algorithm>

#include "base/text.h"
#include "engine/tokens.h"

namespace lakana::project {
namespace {

constexpr size_t kMaxBlockBytes = 64 << 10;
constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kSpace = " \t\n";

// The offset just past `/* lakana`, if that stands at `at`.
std::optional<size_t> MarkerEnd(std::string_view text, size_t at) {
  constexpr std::string_view kWord = "lakana";
  if (at >= text.size() || text.substr(at, 2) != "/*") return std::nullopt;
  const size_t word = text.find_first_not_of(" \t\n*", at + 2);
  if (word == kNone || AsciiLower(text.substr(word, kWord.size())) != kWord) return std::nullopt;
  std::string_view rest = text.substr(word + kWord.size());
  if (rest.starts_with(':')) rest.remove_prefix(1);
  if (!rest.empty() && kSpace.find(rest.front()) == kNone && !rest.starts_with("*/"))
    return std::nullopt;
  return text.size() - rest.size();
}

bool SaysHowToBuild(std::string_view comment) {
  return std::ranges::any_of(Split(comment, '\n'), [](const std::string& line) {
    const size_t word = line.find_first_not_of(" \t/*-");
    return word != kNone && line.compare(word, 12, "materialize:") == 0;
  });
}

void FindStrayBlocks(const std::string& path, std::string_view text, const FrontMatter& block,
                     Findings& findings) {
  const std::string_view sql = text.substr(block.sql_begin);
  if (sql.find("/*") == kNone && sql.find("--") == kNone) return;
  engine::TokenizedSql tokens;
  try {
    tokens = engine::Tokenize(sql);
  } catch (const Error&) {
    return;  // The parser reports it.
  }
  const size_t first_token = tokens.tokens.empty() ? sql.size() : tokens.tokens.front().begin;
  for (size_t at = sql.find("/*"); at != kNone; at = sql.find("/*", at + 2)) {
    const auto end = MarkerEnd(sql, at);
    const bool in_comment = tokens.text[at] == ' ';
    if (!end || !in_comment || sql.substr(*end, sql.find("*/", *end) - *end).find(':') == kNone)
      continue;
    findings.errors.emplace_back(ErrorKind::kInvalid,
                                 Location::At(path, text, block.sql_begin + at),
                                 "the `/* lakana` block must be the first thing in the file",
                                 "move it to the top, and keep only one");
    return;
  }
  if (block.sql_begin == 0 && SaysHowToBuild(sql.substr(0, first_token))) {
    findings.warnings.emplace_back(ErrorKind::kInvalid, Location::Line(path, text, 1),
                                   "this comment looks like front-matter, but is ignored",
                                   "front-matter stands between `/* lakana` and `*/`");
  }
}

}  // namespace

FrontMatter FindFrontMatter(const std::string& path, std::string_view text, Findings& findings) {
  FrontMatter block;
  const size_t start = text.find_first_not_of(kSpace);
  if (const auto marker_end = MarkerEnd(text, start)) {
    const size_t end = text.find("*/", *marker_end);
    if (end == kNone) {
      throw Error(ErrorKind::kInvalid, Location::At(path, text, start),
                  "the front-matter never ends", "close it with `*/`");
    }
    if (end + 2 - start > kMaxBlockBytes) {
      throw Error(ErrorKind::kInvalid, Location::At(path, text, start),
                  "the front-matter is longer than 64 KiB",
                  "shorten it; `lakana table describe` takes long descriptions");
    }
    block = {text.find_first_not_of(" \t", *marker_end), end, end + 2};
    block.ends_early = text.find("*/", end + 2) < text.find("/*", end + 2);
  }
  FindStrayBlocks(path, text, block, findings);
  return block;
}

}  // namespace lakana::project
