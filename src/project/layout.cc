#include "project/layout.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "catalog/names.h"

namespace lakana::project {
namespace {

constexpr size_t kMaxAssets = 50'000;

struct SplitPath {
  std::vector<std::string> parts;  // Below the top folder; the last is without its ending.
  std::string ending;              // In lower case, with its dot.
  std::string stem;                // The whole path without that.
};

SplitPath SplitAssetPath(const std::string& path) {
  const size_t dot = path.rfind('.');
  const size_t end = dot == std::string::npos || dot < path.rfind('/') ? path.size() : dot;
  const size_t begin = path.find('/') + 1;
  return {Split(path.substr(begin, end - begin), '/'), AsciiLower(path.substr(end)),
          path.substr(0, end)};
}

bool IsNoteOrLeftover(const SplitPath& path) {
  static const std::set<std::string_view> kEndings = {".md",  ".rst", ".bak", ".orig",
                                                      ".tmp", ".pyc", ".db"};
  const bool hidden =
      std::ranges::any_of(path.parts, [](auto& part) { return part.empty() || part[0] == '.'; });
  const bool readme =
      AsciiLower(path.parts.back()) == "readme" && (path.ending.empty() || path.ending == ".txt");
  const bool lock = path.ending == ".xlsx" && path.parts.back().starts_with("~$");  // Excel's.
  return hidden || readme || lock || kEndings.contains(path.ending);
}

std::optional<AssetKind> KindOf(std::string_view top, const std::string& ending) {
  if (top == "seeds" && (ending == ".csv" || ending == ".parquet" || ending == ".xlsx"))
    return Seed();
  if (top == "sources" && (ending == ".yaml" || ending == ".yml")) return Source();
  if (top == "assets" && ending == ".sql") return SqlAsset();
  if (top == "assets" && ending == ".py") return PythonAsset();
  return std::nullopt;
}

// A workbook is often kept beside the seed that was saved from it.
bool IsExportedWorkbook(const Tree& tree, const SplitPath& path) {
  return path.ending == ".xlsx" &&
         (tree.files.contains(path.stem + ".csv") || tree.files.contains(path.stem + ".parquet"));
}

Error Ignored(std::string_view top, const std::string& path) {
  if (top == "checks") {
    return {ErrorKind::kInvalid, Location{path}, "ignored: a check ends in .sql",
            "rename it, or move it out of checks/"};
  }
  if (top == "macros") {
    return {ErrorKind::kInvalid, Location{path}, "ignored: a macro file ends in .sql",
            "rename it, or list it in `.lakanaignore`"};
  }
  if (top == "seeds") {
    return {ErrorKind::kInvalid, Location{path}, "ignored: a seed ends in .csv, .parquet or .xlsx",
            "`lakana load` reads other formats"};
  }
  return {ErrorKind::kInvalid, Location{path},
          top == "sources" ? "ignored: a source ends in .yaml, and no source's `path` matches this"
                           : "ignored: an asset ends in .sql or .py",
          "rename it, or list it in `.lakanaignore`"};
}

std::string NameOfFile(const std::string& path, const SplitPath& split) {
  const Location place{path, 1};
  if (split.parts.back() == "__init__" && split.ending == ".py") {
    throw Error(ErrorKind::kInvalid, place,
                "`__init__.py` can't be under assets/, where every .py file is an asset",
                "remove it; helper code goes at the project's root or under src/");
  }
  if (split.parts.size() == 1) {
    throw Error(ErrorKind::kInvalid, place, fmt::format("`{}` has no namespace", split.parts[0]),
                fmt::format("move it into a folder, as in {}", ReplaceAll(path, "/", "/silver/")));
  }
  for (const std::string& part : split.parts) {
    if (part.find('.') == std::string::npos) continue;
    throw Error(ErrorKind::kInvalid, place,
                fmt::format("`{}` has a dot, which would split the table's name", part),
                fmt::format("rename it, as in `{}`", ReplaceAll(part, ".", "_")));
  }
  std::string name = Join(split.parts, ".");
  try {
    catalog::CheckTableName(name);
  } catch (const Error& error) {
    throw Error(ErrorKind::kInvalid, place, error.message, "rename the file or its folder");
  }
  return name;
}

Error SameName(const Asset& first, const std::string& other) {
  const bool twins = FoldName(first.path) == FoldName(other);
  return {ErrorKind::kInvalid, Location{other, 1},
          fmt::format("this file and {} are both the table `{}`{}", first.path, first.name,
                      twins ? ": names match without regard to case or Unicode normalization" : ""),
          "rename or remove one of them"};
}

}  // namespace

bool IsDefinitionFolder(std::string_view name) {
  return name == "assets" || name == "seeds" || name == "sources" || name == "checks" ||
         name == "macros";
}

bool IsDefinitionFile(const std::string& path) {
  if (path == kConfigFile || fs::path(path).filename() == kLakanaIgnoreFile) return true;
  const std::string top = path.substr(0, path.find('/'));
  if (top == path || !IsDefinitionFolder(top)) return false;
  const SplitPath split = SplitAssetPath(path);
  if (IsNoteOrLeftover(split)) return false;
  if (top == "checks" || top == "macros") return split.ending == ".sql";
  return KindOf(top, split.ending) ||
         (top == "seeds" && (split.ending == ".yaml" || split.ending == ".yml"));
}

bool IsPythonAssetFile(const std::string& path) {
  return path.starts_with("assets/") && AsciiLower(path).ends_with(".py") && IsDefinitionFile(path);
}

std::string AssetTestedBy(const std::string& path) {
  if (!path.starts_with("tests/")) return "";
  const SplitPath split = SplitAssetPath(path);
  const bool is_yaml = split.ending == ".yaml" || split.ending == ".yml";
  return is_yaml && split.parts.size() > 1 && !IsNoteOrLeftover(split) ? Join(split.parts, ".")
                                                                       : "";
}

bool IsSeedFile(const std::string& path) {
  return path.starts_with("seeds/") && IsDefinitionFile(path) &&
         KindOf("seeds", SplitAssetPath(path).ending).has_value();
}

std::optional<Error> WarnIfStray(const std::string& path) {
  const std::string top = path.substr(0, path.find('/'));
  if (top == path || !IsDefinitionFolder(top) || IsDefinitionFile(path) ||
      IsNoteOrLeftover(SplitAssetPath(path))) {
    return std::nullopt;
  }
  return Ignored(top, path);
}

std::vector<Asset> FindAssets(const Tree& tree, Findings& findings) {
  std::map<std::string, Asset> assets;
  std::vector<std::string> option_files;
  for (const auto& entry : tree.files) {
    const std::string& path = entry.first;
    const std::string top = path.substr(0, path.find('/'));
    const bool seed = top == "seeds";
    if (top == path || (!seed && top != "assets" && top != "sources")) continue;
    const SplitPath split = SplitAssetPath(path);
    if (IsNoteOrLeftover(split)) continue;
    if (seed && IsExportedWorkbook(tree, split)) {
      findings.warnings.emplace_back(ErrorKind::kInvalid, Location{path},
                                     "ignored: another file of this name is the seed",
                                     "remove one of them, or list this one in `.lakanaignore`");
    } else if (const auto kind = KindOf(top, split.ending)) {
      findings.Check([&] {
        Asset asset{.name = NameOfFile(path, split), .path = path, .kind = *kind};
        if (seed) asset.kind = Seed{split.stem + ".yaml"};
        const auto [first, added] = assets.try_emplace(FoldName(asset.name), asset);
        if (!added) first->second.problems.push_back(SameName(first->second, path));
      });
    } else if (seed && (split.ending == ".yaml" || split.ending == ".yml")) {
      option_files.push_back(path);
    }
  }
  for (const std::string& path : option_files) {
    const auto seed = assets.find(FoldName(Join(SplitAssetPath(path).parts, ".")));
    if (seed == assets.end() || !seed->second.Is<Seed>()) {
      findings.errors.emplace_back(ErrorKind::kInvalid, Location{path, 1},
                                   "there is no seed of this name beside it",
                                   "give it the name of its .csv, .parquet or .xlsx file");
    } else if (seed->second.KeysPath() != path) {
      seed->second.problems.emplace_back(ErrorKind::kInvalid, Location{path, 1},
                                         "this file would not be read",
                                         "a seed's options go in " + seed->second.KeysPath());
    }
  }
  if (assets.size() > kMaxAssets) {
    throw Error(ErrorKind::kInvalid,
                fmt::format("the project has {}, and the limit is {}",
                            Count(std::ssize(assets), "asset"), WithThousands(kMaxAssets)),
                "split it into several projects, which may read each other's tables, or list what "
                "isn't an asset in `.lakanaignore`");
  }
  std::vector<Asset> ordered;
  ordered.reserve(assets.size());
  for (auto& [key, asset] : assets) ordered.push_back(std::move(asset));
  return ordered;
}

std::vector<CheckFile> FindCheckFiles(const Tree& tree, Findings& findings) {
  std::vector<CheckFile> files;
  for (auto entry = tree.files.lower_bound("checks/");
       entry != tree.files.end() && entry->first.starts_with("checks/"); ++entry) {
    const std::string& path = entry->first;
    SplitPath split = SplitAssetPath(path);
    if (IsNoteOrLeftover(split) || split.ending != ".sql") continue;
    if (split.parts.size() < 3) {
      findings.errors.emplace_back(ErrorKind::kInvalid, Location{path, 1},
                                   "this check is in no table's folder",
                                   "move it to checks/<namespace>/<table>/<name>.sql");
    } else {
      std::string name = std::move(split.parts.back());
      split.parts.pop_back();
      files.push_back({Join(split.parts, "."), std::move(name), path});
    }
  }
  return files;
}

}  // namespace lakana::project
