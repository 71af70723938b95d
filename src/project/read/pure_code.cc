#include "project/read/pure_code.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "project/layout.h"

namespace lakana::project {
namespace {

bool Has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool MayImportAssets(const std::string& code) {
  return std::ranges::any_of(Split(code, '\n'), [](const std::string& line) {
    return Has(line, "import") && Has(line, "assets");
  });
}

// Whether it may call `lakana.var` in a way that the reader of declarations doesn't see.
bool HidesVariables(const std::string& code, const Asset& asset) {
  std::string rest = AsciiLower(code);
  for (const std::string& name : asset.variables) {
    for (const char quote : {'"', '\''})
      rest = ReplaceAll(rest, fmt::format("var({0}{1}{0})", quote, name), "");
  }
  return Has(rest, "var(") || Has(rest, "var as ") || Has(rest, "(var,");
}

bool IsPurePython(const Asset& asset) { return asset.Is<PythonAsset>() && !asset.IsImpure(); }

bool IsForOthers(const std::string& path) {
  return path == kConfigFile || path.starts_with("macros/") || path.starts_with("checks/") ||
         path.ends_with(".md") || path.ends_with(".gitignore") || path.ends_with(".lakanaignore");
}

}  // namespace

void CoverPureAssets(const Tree& tree, Manifest& manifest) {
  if (std::ranges::none_of(manifest.assets, IsPurePython)) return;
  std::set<std::string> of_assets;
  std::string python_assets;
  for (const Asset& asset : manifest.assets) {
    of_assets.insert({asset.path, asset.KeysPath()});
    if (asset.Is<PythonAsset>()) python_assets += asset.path + manifest.files[asset.path];
  }
  std::string helpers;
  bool helpers_import = false;
  bool helpers_ask = false;
  for (const auto& [path, hash] : manifest.files) {
    if (of_assets.contains(path) || IsForOthers(path) ||
        manifest.Find(AssetTestedBy(path)) != nullptr)
      continue;
    helpers += path + hash;
    if (!path.ends_with(".py") || path.starts_with("tests/")) continue;
    const std::string code = tree.Read(path);
    helpers_import = helpers_import || MayImportAssets(code);
    helpers_ask = helpers_ask || (Has(code, "lakana") && Has(code, "var"));
  }
  helpers = Sha256(helpers);
  python_assets = Sha256(python_assets);
  for (Asset& asset : manifest.assets) {
    if (!IsPurePython(asset)) continue;
    const std::string code = tree.Read(asset.path);
    const bool imports = helpers_import || MayImportAssets(code);
    asset.code_hash = Sha256(asset.code_hash + helpers + (imports ? python_assets : ""));
    if (!helpers_ask && !HidesVariables(code, asset)) continue;
    asset.variables.clear();
    for (const auto& [name, variable] : manifest.variables) asset.variables.push_back(name);
  }
}

}  // namespace lakana::project
