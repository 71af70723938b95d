// The keys of an asset: those of front-matter, `@asset(...)`, a seed's or a source's YAML, and the
// defaults in `lakana.yaml`. Each is declared once, in key_table.cc. Reading, staleness, the
// manual's page and the signature of `@asset` all come from that table.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/settings.h"
#include "project/findings.h"
#include "project/keys/python_types.h"
#include "project/manifest/asset.h"

namespace lakana::project {

// An asset whose keys are being read.
struct Draft {
  KeyPlaces place;
  const Settings& settings;
  Asset& asset;
  Findings& findings;
  std::string materialize{Table::kName};
  bool is_artifact = false;
  // The values of materializations' own keys. `asset.materialization` is made from these.
  Json options = Json::object();

  PythonAsset& Python() const { return std::get<PythonAsset>(asset.kind); }
  DatabaseSource& Database() const { return std::get<DatabaseSource>(asset.kind); }
  // Writes a key and its value as this kind of asset would: `a: b`, or `a="b"`.
  std::string Spell(std::string_view key, std::string_view value) const;
};

// What a change of a key's value does to an asset that was built.
enum class OnChange : std::uint8_t {
  kStale,
  kNothing,
  kComparedApart,  // Freshness compares what the key stands for by a rule of its own.
};

struct AssetKey {
  using Step = void (*)(const YamlNode& entry, Draft& draft);

  std::string_view name;
  KeyPlaces places;
  OnChange on_change;
  PythonType python;      // What `@asset` accepts. Unused without kInPython.
  std::string_view help;  // Markdown, with links relative to docs/reference/.
  // Checks the value and stores it in the draft. Throws at the entry's place.
  Step read;
  // Runs once all keys are read without an error, and `draft.asset` has its materialization. Throws
  // if the key doesn't go with the others. A materialization's own keys need no such check.
  Step finish = nullptr;
  std::string_view fallback;  // The default, as YAML writes it, if it isn't empty or false.
  // Returns the values that it takes in `place`, if there are only a few. The first is the default.
  std::vector<std::string> (*choices)(KeyPlaces place) = nullptr;
  // The hint for when it is needed and missing, with an example in YAML and in Python.
  std::string_view advice;
  std::string_view yaml_example;
  std::string_view python_example;
};

std::span<const AssetKey> AllAssetKeys();

// Returns null if no key of this name may be written in any of `places`.
const AssetKey* FindAssetKey(std::string_view name, KeyPlaces places);
std::vector<std::string> AssetKeyNames(KeyPlaces places);

// Returns a hash of the asset's settings that make it stale when they change.
std::string ConfigurationHash(const Asset& asset);

}  // namespace lakana::project
