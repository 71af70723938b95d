#include "project/keys/read_keys.h"

#include <algorithm>

#include <fmt/format.h>

#include "project/keys/key_readers.h"
#include "project/manifest/asset_json.h"

namespace lakana::project {
namespace {

const AssetKey& KeyOfEntry(const YamlNode& entry, KeyPlaces place) {
  if (const AssetKey* key = FindAssetKey(entry.key, place)) return *key;
  if (place == kInSql && FindAssetKey(entry.key, kInPython) != nullptr)
    throw entry.Problem(fmt::format("`{}` is only for Python assets", entry.key), "remove it");
  throw entry.UnknownKey(AssetKeyNames(place));
}

// Returns the entry `key`, or the whole map if it has none, as the place for an error.
const YamlNode& EntryOrMap(const YamlNode& said, std::string_view key) {
  const auto found = std::ranges::find(said.items, key, &YamlNode::key);
  return found == said.items.end() ? said : *found;
}

void CheckSparkKeys(const YamlNode& said, const Asset& asset) {
  const auto refuse = [&](std::string_view key, std::string_view objection) {
    throw EntryOrMap(said, key).Problem(
        fmt::format("an asset on Spark can't have this `{}`: {}", key, objection),
        "remove it, or `engine`");
  };
  const std::string_view objection =
      std::visit([](const auto& each) { return each.kSparkObjection; }, asset.materialization);
  if (!objection.empty()) refuse(asset.Is<Artifact>() ? "output" : "materialize", objection);
  for (const char* key : {"unique_key", "lookback"}) {
    if (&EntryOrMap(said, key) != &said) refuse(key, Merge::kSparkObjection);
  }
  if (asset.Is<PythonAsset>() && asset.As<PythonAsset>()->lazy)
    refuse("lazy", "Spark's DataFrames are lazy anyway");
}

void CheckNeededKey(const YamlNode& said, const Draft& draft, const NeededKey& needed) {
  const AssetKey* key = FindAssetKey(needed.key, draft.place);
  const auto value = draft.options.find(needed.key);
  if (key == nullptr || (value != draft.options.end() && *value != "")) return;
  const bool in_python = draft.place == kInPython;
  const std::string cause = needed.needed_by == "materialize"
                                ? draft.Spell("materialize", draft.materialize)
                                : fmt::format("`{}`", needed.needed_by);
  const bool takes_an = std::string_view("aeio").find(key->name.front()) != std::string_view::npos;
  throw EntryOrMap(said, needed.needed_by)
      .Problem(
          fmt::format("{} needs {} `{}`", cause, takes_an ? "an" : "a", key->name),
          key->advice.empty()
              ? "add it"
              : fmt::format("{}, as in `{}{}{}`", key->advice, key->name, in_python ? "=" : ": ",
                            in_python ? key->python_example : key->yaml_example));
}

void CheckKeysTogether(const YamlNode& said, Draft& draft) {
  Findings& findings = draft.findings;
  if (draft.asset.on_spark && !findings.Check([&] { CheckSparkKeys(said, draft.asset); })) return;
  for (const YamlNode& entry : said.items) {
    findings.Check([&] {
      if (const AssetKey::Step finish = KeyOfEntry(entry, draft.place).finish) finish(entry, draft);
      RequireOwnKey(entry, draft);
    });
  }
  if (draft.asset.Is<Incremental>() && !draft.asset.HasCursor()) return;
  const std::vector<NeededKey> all_needed =
      std::visit([](const auto& each) { return each.NeededKeys(); }, draft.asset.materialization);
  for (const NeededKey& needed : all_needed)
    findings.Check([&] { CheckNeededKey(said, draft, needed); });
}

}  // namespace

void ReadDefault(const YamlNode& entry, const Settings& settings, Defaults& defaults,
                 Findings& findings) {
  Asset unused;
  Draft draft{kInDefaults, settings, unused, findings};
  KeyOfEntry(entry, kInDefaults).read(entry, draft);
  defaults[entry.key] = std::make_shared<const YamlNode>(entry);
}

void ReadKeys(const YamlNode& said, const Defaults& defaults, const Settings& settings,
              Asset& asset, Findings& findings) {
  Findings reported_already;
  Draft inherited{kInDefaults, settings, asset, reported_already};
  for (const auto& [name, entry] : defaults)
    KeyOfEntry(*entry, kInDefaults).read(*entry, inherited);

  const KeyPlaces place = std::visit([](const auto& kind) { return kind.kPlace; }, asset.kind);
  Draft draft{place, settings, asset, findings};
  findings.Check([&] {
    for (const YamlNode& entry : said.Entries())
      findings.Check([&] { KeyOfEntry(entry, place).read(entry, draft); });
  });
  // The default materialization is for SQL assets alone, and Spark can't make a view.
  if (place == kInSql && &EntryOrMap(said, "materialize") == &said &&
      !(asset.on_spark && inherited.materialize == View::kName)) {
    draft.materialize = inherited.materialize;
  }
  asset.materialization = MaterializationFromJson(
      draft.is_artifact ? Artifact::kName : draft.materialize, draft.options);
  // No input has a history's old versions, so it is rebuilt only if it says so.
  if (asset.Is<History>() && &EntryOrMap(said, "full_refresh") == &said) asset.full_refresh = false;
  if (findings.errors.empty()) CheckKeysTogether(said, draft);
}

}  // namespace lakana::project
