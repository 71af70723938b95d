// Reads `materialize`, and checks that the other keys go with it.
#include <algorithm>

#include <fmt/format.h>

#include "base/overloaded.h"
#include "base/text.h"
#include "project/keys/key_readers.h"

namespace lakana::project {
namespace {

// Returns "a, b or c", with each word between two `quote`s.
std::string OneOf(std::vector<std::string> words, const std::string& quote = "") {
  for (std::string& word : words) word = quote + word + quote;
  std::string last = std::move(words.back());
  words.pop_back();
  return words.empty() ? last : Join(words, ", ") + " or " + last;
}

bool OwnsKey(const auto& materialization, const std::string& key) {
  KeyNames keys;
  materialization.Stored(materialization, keys);
  return std::ranges::count(keys.names, key) > 0;
}

// Returns the names of the materializations that `place` allows and `is_wanted` accepts.
std::vector<std::string> NamesWhere(KeyPlaces place, auto is_wanted) {
  std::vector<std::string> names;
  ForEachAlternative<Materialization>([&](const auto& each) {
    if ((each.kPlaces & (place == kInDefaults ? kInSql : place)) != 0 && is_wanted(each))
      names.emplace_back(each.kName);
  });
  return names;
}

Error OnlyFor(const YamlNode& entry, const Draft& draft, std::vector<std::string> names) {
  for (std::string& name : names) name = draft.Spell("materialize", name);
  return entry.Problem(
      fmt::format("`{}` is only for {}", entry.key, OneOf(names)),
      fmt::format("add {}, or remove this key", names.size() > 1 ? "one of them" : names.front()));
}

}  // namespace

std::vector<std::string> MaterializationNames(KeyPlaces place) {
  return NamesWhere(place, [](const auto&) { return true; });
}

void ReadMaterialize(const YamlNode& entry, Draft& draft) {
  const std::string value = entry.Text();
  const std::vector<std::string> names = MaterializationNames(draft.place);
  if (std::ranges::count(names, value) > 0) {
    draft.materialize = value;
  } else if (draft.place == kInPython) {
    throw entry.Problem(fmt::format("a Python asset can't have {}: it builds a table",
                                    draft.Spell("materialize", value)),
                        fmt::format("write {}; a view is a SQL asset", OneOf(names, "\"")));
  } else {
    throw entry.Problem(
        fmt::format("{} {}, not `{}`",
                    (draft.place & (kInSource | kInDatabase)) != 0 ? "a source's `materialize` is"
                                                                   : "`materialize` must be",
                    OneOf(names), value),
        Suggest(value, names));
  }
}

void RefuseInArtifact(const YamlNode& entry, Draft& draft) {
  if (draft.is_artifact)
    throw entry.Problem(fmt::format("`{}` is only for a table", entry.key), "remove it");
}

void RefuseInIncremental(const YamlNode& entry, Draft& draft) {
  // A database can list all its keys apart from its recent rows.
  if (!draft.asset.HasCursor() || draft.place == kInDatabase) return;
  throw entry.Problem(
      fmt::format("an incremental can't have `{}`: it takes only the recent rows, so every older "
                  "key would seem to be missing",
                  entry.key),
      fmt::format("mark the deleted rows with `delete_when`, or give every row to {}",
                  draft.Spell("materialize", Merge::kName)));
}

void RequireFiles(const YamlNode& entry, Draft& draft) {
  RefuseInArtifact(entry, draft);
  if (!draft.asset.Is<View>()) return;
  throw entry.Problem(fmt::format("a view has no files, so it can't have `{}`", entry.key),
                      "make it a table, or remove this key");
}

void RequirePlainTable(const YamlNode& entry, Draft& draft) {
  if (!draft.asset.Is<Table>()) throw OnlyFor(entry, draft, {std::string(Table::kName)});
  if (!draft.asset.on_spark) return;
  throw entry.Problem(
      fmt::format("an asset on Spark is always rebuilt, so it can't have `{}`", entry.key),
      "remove this key");
}

void RequireFixedSchema(const YamlNode& entry, Draft& draft) {
  RefuseInArtifact(entry, draft);
  if (draft.place == kInPython || draft.asset.KeepsRows()) return;
  throw OnlyFor(entry, draft, NamesWhere(draft.place, [](auto& each) { return each.kKeepsRows; }));
}

void RequireOwnKey(const YamlNode& entry, const Draft& draft) {
  // An incremental source follows its files, and so it has no keys of its own.
  const auto has_key = [&](const auto& each) {
    return OwnsKey(each, entry.key) &&
           (draft.place != kInSource || each.kName != Incremental::kName);
  };
  if (!draft.options.contains(entry.key) || std::visit(has_key, draft.asset.materialization))
    return;
  if (has_key(Artifact())) {
    throw entry.Problem(
        fmt::format("`{}` is only for {}", entry.key, draft.Spell("output", Artifact::kName)),
        "remove it");
  }
  std::vector<std::string> names = NamesWhere(draft.place, has_key);
  if (!names.empty()) throw OnlyFor(entry, draft, std::move(names));
  throw entry.Problem(fmt::format("this kind of asset can't have `{}`", entry.key), "remove it");
}

}  // namespace lakana::project
