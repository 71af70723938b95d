#include "project/types/places.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.h"

namespace lakana::project {
namespace {

// The offsets of `word`, as a whole word in any case, from `start` on.
std::vector<size_t> FindWord(std::string_view text, std::string_view word, size_t start) {
  const std::string lower = AsciiLower(text) + " ";
  const std::string wanted = AsciiLower(word);
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<size_t> offsets;
  if (wanted.empty()) return offsets;
  for (size_t at = lower.find(wanted, start); at < text.size(); at = lower.find(wanted, at + 1)) {
    if ((at == 0 || !in_word(lower[at - 1])) && !in_word(lower[at + wanted.size()]))
      offsets.push_back(at);
  }
  return offsets;
}

// Other assets than SQL ones name their columns among their keys.
size_t CodeOffset(const Asset& asset) { return asset.Is<SqlAsset>() ? asset.SqlOffset() : 0; }

}  // namespace

Location QueryStart(const Asset& asset, std::string_view text) {
  return Location::At(asset.path, text,
                      std::min(text.find_first_not_of(" \t\n", CodeOffset(asset)), text.size()));
}

Location PlaceOfColumn(const Asset& asset, std::string_view text, const std::string& column) {
  std::vector<size_t> offsets = FindWord(text, column, CodeOffset(asset));
  if (offsets.empty())  // `a.b` or `a[]`, inside the column `a`
    offsets = FindWord(text, column.substr(0, column.find_first_of(".[")), CodeOffset(asset));
  if (offsets.empty()) return QueryStart(asset, text);
  size_t best = offsets.front();
  for (const size_t at : offsets) {
    const size_t end = text.substr(0, at).find_last_not_of(" \t\n\"");
    if (end > 0 && end < at && AsciiLower(text.substr(end - 1, 2)) == "as") best = at;
  }
  return Location::At(asset.path, text, best);
}

Location PlaceOfSetting(const Asset& asset, std::string_view text, const std::string& setting,
                        const std::string& value) {
  const bool sql = asset.Is<SqlAsset>();
  const std::string_view yaml = sql ? text.substr(0, asset.SqlOffset()) : text;
  const auto is_key = [&](size_t at, size_t size) {
    const size_t next = yaml.find_first_not_of("\"' ", at + size);
    return next < yaml.size() && yaml[next] == ':';
  };
  size_t best = 0;
  for (const size_t at : FindWord(yaml, setting, 0)) {
    if (best == 0 && is_key(at, setting.size())) best = at;
  }
  for (const size_t at : FindWord(yaml, value, best)) {
    if (setting == "columns" && !is_key(at, value.size())) continue;
    best = at;
    break;
  }
  return Location::At(asset.KeysPath(), text, best);
}

}  // namespace lakana::project
