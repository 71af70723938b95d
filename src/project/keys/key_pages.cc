#include "project/keys/key_pages.h"

#include <fmt/format.h>

#include "base/text.h"
#include "project/keys/key.h"

namespace lakana::project {
namespace {

constexpr std::string_view kKeysHead =
    R"(<!-- `make snapshots` writes this page from src/project/keys/key_table.cc. -->
# Asset keys

These keys go in a SQL asset's [front-matter](../building/sql-assets.md), in a Python asset's
[`@asset(...)`](../building/python-assets.md), or in the YAML file of a [seed](../building/loading.md#seeds), a [source](../building/sources.md) of files, or a
[database](../building/databases.md) source.
Those marked "defaults" may also have a default in [`lakana.yaml`](../building/projects.md#lakanayaml). The last column
says whether a change makes the asset [stale](../running/stale.md).

| Key | Where | Meaning | Stale |
|---|---|---|---|
)";

constexpr std::string_view kDecorator =
    R"py("""The `@asset` decorator. `make snapshots` writes this file from the program's table of keys."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])


def asset(
    *,
{}) -> Callable[[_Function], _Function]:
    """Marks the function that builds this file's table.

    A deploy reads the arguments from the source without running it, so each must be a literal.
    The function is returned unchanged: a test can call it with plain frames.

    Args:
{}    """
    return lambda function: function
)py";

// Turns each Markdown link into its text.
std::string WithoutLinks(std::string text) {
  for (size_t middle = 0; (middle = text.find("](")) != std::string::npos;) {
    text.erase(middle, text.find(')', middle) + 1 - middle);
    text.erase(text.rfind('[', middle), 1);
  }
  return text;
}

std::string DocstringEntry(const AssetKey& key) {
  constexpr size_t kWidth = 100;
  std::string lines;
  std::string line = fmt::format("        {}:", key.name);
  for (const std::string& word : Split(WithoutLinks(std::string(key.help)) + ".", ' ')) {
    if (line.size() + 1 + word.size() > kWidth) lines += std::exchange(line, "           ") + "\n";
    line += " " + word;
  }
  return lines + line + "\n";
}

std::string PythonParameter(const AssetKey& key) {
  if (key.choices != nullptr) {
    const std::vector<std::string> choices = key.choices(kInPython);
    return fmt::format("    {}: Literal[\"{}\"] = \"{}\",\n", key.name, Join(choices, "\", \""),
                       choices.front());
  }
  const std::string_view fallback = key.fallback == "true" ? "True" : key.fallback;
  return fmt::format("    {}: {} = {},\n", key.name, key.python.annotation,
                     fallback.empty() ? key.python.unset : fallback);
}

}  // namespace

std::string KeysPage() {
  std::string page(kKeysHead);
  for (const AssetKey& key : AllAssetKeys()) {
    std::vector<std::string> places;
    std::string meaning(key.help);
    for (const auto& [place, name] : {std::pair(kInSql, "SQL"),
                                      {kInPython, "Python"},
                                      {kInSeed, "seed"},
                                      {kInSource, "source"},
                                      {kInDatabase, "database"},
                                      {kInDefaults, "defaults"}}) {
      if ((key.places & place) == 0) continue;
      places.emplace_back(name);
      if (key.choices == nullptr || place == kInDefaults ||
          (place == kInDatabase && (key.places & kInSource) != 0))
        continue;
      meaning +=
          fmt::format(". In {}{}: `{}`", place == kInSource || place == kInDatabase ? "a " : "",
                      name, Join(key.choices(place), "`, `"));
    }
    if (key.choices != nullptr) meaning += ". The first is the default";
    if (!key.fallback.empty()) meaning += fmt::format(". The default is `{}`", key.fallback);
    page += fmt::format("| `{}` | {} | {} | {} |\n", key.name, Join(places, ", "), meaning,
                        key.on_change == OnChange::kNothing ? "" : "yes");
  }
  return page;
}

std::string DecoratorModule() {
  std::string parameters;
  std::string entries;
  for (const AssetKey& key : AllAssetKeys()) {
    if ((key.places & kInPython) == 0) continue;
    parameters += PythonParameter(key);
    entries += DocstringEntry(key);
  }
  return fmt::format(kDecorator, parameters, entries);
}

}  // namespace lakana::project
