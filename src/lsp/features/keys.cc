#include "lsp/features/keys.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "project/keys/key.h"

namespace lakana::lsp {
namespace {

// The links in a key's help lead to pages of the manual, which an editor can't open.
std::string WithoutLinks(std::string help) {
  for (size_t at = help.find("]("); at != kNoPosition; at = help.find("](", at - 1)) {
    help.erase(at, help.find(')', at) + 1 - at);
    help.erase(help.rfind('[', at), 1);
  }
  return help + ".";
}

}  // namespace

std::vector<KeyHelp> KeysOf(const SourceFile& file) {
  if (file.IsCheck()) {
    return {{"description", "Text that describes the check."},
            {"on_failure",
             "Whether a failure keeps the table from being published.",
             {"block", "warn"}}};
  }
  static const std::set<std::string_view> kTakeColumns = {
      "columns",        "unique_key",  "incremental_key", "changed_at",
      "ignore_changes", "delete_when", "partition_by",    "renamed_columns"};
  project::KeyPlaces place = project::kInSql;
  if (file.path.starts_with("seeds/")) place = project::kInSeed;
  if (file.path.starts_with("sources/")) place = project::kInSource;
  // A source reads a database once it has one of the keys for that.
  const project::KeyPlaces places =
      place | (place == project::kInSource ? project::kInDatabase : 0);
  std::vector<KeyHelp> keys;
  for (const project::AssetKey& key : project::AllAssetKeys()) {
    if ((key.places & places) == 0) continue;
    KeyHelp& added = keys.emplace_back();
    added.name = key.name;
    added.help = WithoutLinks(std::string(key.help));
    if (key.choices != nullptr) added.choices = key.choices(place);
    added.takes_columns = kTakeColumns.contains(key.name);
  }
  return keys;
}

std::optional<KeyEntry> KeyEntryAt(const SourceFile& file, size_t offset) {
  if (!file.keys || offset < file.keys->begin || offset > file.keys->end) return std::nullopt;
  const std::string& text = file.text.text();
  const auto first_of = [&](Span line) {
    const size_t begin = std::max(line.begin, file.keys->begin);
    return std::min(text.find_first_not_of(" \t", begin), line.end);
  };
  const auto key_at = [&](size_t begin) {
    size_t end = begin;
    while (end < text.size() && engine::IsWordByte(text[end])) ++end;
    return Span{begin, end};
  };
  Span line = file.text.LineAt(offset);
  const size_t first = std::min(first_of(line), offset);
  KeyEntry entry{key_at(first)};
  entry.is_in_value = offset > entry.key.end;
  // The entry starts on the least indented line above, if that is less indented than this one.
  size_t indent = first - line.begin;
  const bool is_item = first < text.size() && text[first] == '-';
  if (is_item) ++indent;
  while (line.begin > file.keys->begin) {
    line = file.text.LineAt(line.begin - 1);
    const Span key = key_at(first_of(line));
    if (key.begin == key.end || key.begin - line.begin >= indent) continue;
    entry = {key, true};
    indent = key.begin - line.begin;
  }
  return entry;
}

}  // namespace lakana::lsp
