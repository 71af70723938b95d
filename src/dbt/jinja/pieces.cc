#include "dbt/jinja/pieces.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "dbt/sql_text.h"

namespace lakana::dbt {
namespace {

int NestingOf(std::string_view word) {
  if (word == "(" || word == "[" || word == "{") return 1;
  return word == ")" || word == "]" || word == "}" ? -1 : 0;
}

// Takes words from `code`, up to and including `closer` if there is one.
Words TakeWords(std::string_view& code, std::string_view closer) {
  Words words;
  int depth = 0;
  while (!code.empty()) {
    if (!closer.empty() && depth <= 0 && code.starts_with(closer)) {
      code.remove_prefix(closer.size());
      break;
    }
    size_t length = 1;
    if (code[0] == '\'' || code[0] == '"') {
      while (length < code.size() && code[length] != code[0])
        length += code[length] == '\\' ? 2 : 1;
      length = std::min(length + 1, code.size());
    } else if (engine::IsWordByte(code[0])) {
      while (length < code.size() && engine::IsWordByte(code[length])) ++length;
    }
    if (!IsSpace(code[0])) depth += NestingOf(words.emplace_back(code.substr(0, length)));
    code.remove_prefix(length);
  }
  if (!closer.empty() && !words.empty() && (words.back() == "-" || words.back() == "+"))
    words.pop_back();
  return words;
}

size_t FindTag(std::string_view source) {
  for (size_t at = source.find('{'); at != kNoPosition; at = source.find('{', at + 1)) {
    if (source.substr(at + 1, 1).find_first_of("{%#") == 0) return at;
  }
  return source.size();
}

// Takes the text of a `raw` block, and its end.
std::string TakeRawText(std::string_view& source) {
  const size_t word = source.find("endraw");
  std::string text(source.substr(0, source.rfind("{%", word)));
  source.remove_prefix(std::min(word, source.size()));
  TakeWords(source, "%}");
  return text;
}

bool OpensBlock(const Piece& piece) {
  static const std::set<std::string> kOpeners = {"if",   "for",  "macro", "call",    "filter",
                                                 "with", "test", "block", "snapshot"};
  if (piece.kind != Piece::Kind::kStatement || piece.words.empty()) return false;
  return kOpeners.contains(piece.words[0]) ||
         (piece.words[0] == "set" && std::ranges::count(piece.words, "=") == 0);
}

}  // namespace

Words SplitWords(std::string_view code) { return TakeWords(code, ""); }

std::vector<Piece> SplitTemplate(std::string_view source) {
  using enum Piece::Kind;
  std::vector<Piece> pieces;
  while (!source.empty()) {
    const std::string_view text = source.substr(0, FindTag(source));
    const size_t last = text.find_last_not_of(" \t");
    const bool starts_line = last == kNoPosition ? pieces.empty() : text[last] == '\n';
    if (!text.empty()) pieces.push_back({kText, std::string(text)});
    source.remove_prefix(text.size());
    if (source.empty()) break;
    const char opener = source[1];
    source.remove_prefix(2);
    if (source.starts_with('-') || source.starts_with('+')) source.remove_prefix(1);
    if (opener == '#') {
      std::string_view comment = source.substr(0, source.find("#}"));
      source.remove_prefix(std::min(comment.size() + 2, source.size()));
      if (comment.ends_with('-')) comment.remove_suffix(1);
      pieces.push_back({kComment, std::string(Trim(comment)), {}, starts_line});
    } else if (opener == '{') {
      pieces.push_back({kExpression, "", TakeWords(source, "}}"), starts_line});
    } else if (Words words = TakeWords(source, "%}"); words == Words{"raw"}) {
      pieces.push_back({kText, TakeRawText(source)});
    } else if (!words.empty()) {
      pieces.push_back({kStatement, "", std::move(words), starts_line});
    }
  }
  return pieces;
}

bool IsString(const std::string& word) {
  return word.size() > 1 && (word[0] == '\'' || word[0] == '"');
}

std::string Unquoted(const std::string& word) {
  return IsString(word) ? word.substr(1, word.size() - 2) : word;
}

std::vector<size_t> FindArms(std::span<const Piece> pieces) {
  if (!OpensBlock(pieces.front())) return {};
  std::vector<size_t> arms = {0};
  int depth = 0;
  for (size_t i = 1; i < pieces.size(); ++i) {
    if (pieces[i].kind != Piece::Kind::kStatement) continue;
    const std::string& word = pieces[i].words[0];
    const bool ends = word.starts_with("end");
    if (depth == 0 && (ends || word == "elif" || word == "else")) arms.push_back(i);
    if (depth == 0 && ends) return arms;
    depth += static_cast<int>(OpensBlock(pieces[i])) - static_cast<int>(ends);
  }
  return {};
}

JinjaCall AsCall(std::span<const std::string> words) {
  JinjaCall call;
  if (words.size() > 2 && words[1] == ".") {
    call.package = words[0];
    words = words.subspan(2);
  }
  if (words.size() < 3 || words[1] != "(" || words.back() != ")") return {};
  call.name = words[0];
  int depth = 0;
  bool starts_argument = true;
  for (const std::string& word : words.subspan(2, words.size() - 3)) {
    depth += NestingOf(word);
    if (depth < 0) return {};
    if (std::exchange(starts_argument, false)) call.arguments.emplace_back();
    starts_argument = depth == 0 && word == ",";
    if (!starts_argument) call.arguments.back().push_back(word);
  }
  return call;
}

}  // namespace lakana::dbt
