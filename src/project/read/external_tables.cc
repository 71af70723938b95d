#include "project/read/external_tables.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/formats/yaml.h"
#include "base/text.h"
#include "project/keys/key_readers.h"

namespace lakana::project {
namespace {

// A file that can't be read stays a source, whose reader reports that.
std::optional<YamlNode> ReadExternalDeclaration(const Tree& tree, const Asset& asset) {
  std::optional<YamlNode> declaration;
  if (!asset.Is<Source>() || !asset.problems.empty()) return declaration;
  Findings().Check([&] {
    std::string text = tree.ReadText(asset.path);
    if (text.find("external") == std::string::npos) return;
    YamlNode root = ParseYaml({asset.path, std::move(text)});
    const auto says_so = [](const YamlNode& entry) {
      return entry.key == "external" && entry.Boolean();
    };
    if (std::ranges::any_of(root.Entries(), says_so)) declaration = std::move(root);
  });
  return declaration;
}

}  // namespace

std::map<std::string, ExternalTable> TakeExternalTables(const Tree& tree,
                                                        std::vector<Asset>& assets,
                                                        Findings& findings) {
  std::map<std::string, ExternalTable> tables;
  for (const Asset& asset : assets) {
    const std::optional<YamlNode> declaration = ReadExternalDeclaration(tree, asset);
    if (!declaration) continue;
    ExternalTable& table = tables[FoldName(asset.name)] = {asset.name, asset.path};
    for (const YamlNode& entry : declaration->Entries()) {
      if (entry.key == "external" || entry.key == "description") continue;
      if (entry.key == "columns") {
        findings.Check([&] { table.columns = ReadExternalColumns(entry, findings); });
        continue;
      }
      findings.errors.push_back(entry.Problem(
          fmt::format("the project doesn't build an external table, so it takes no `{}`",
                      entry.key),
          "remove this key, or remove `external: true`"));
    }
  }
  if (!tables.empty())
    std::erase_if(assets,
                  [&](const Asset& asset) { return tables.contains(FoldName(asset.name)); });
  return tables;
}

}  // namespace lakana::project
