#include "project/linker.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "project/manifest/graph.h"

namespace lakana::project {
namespace {

// One mistake, such as a renamed folder, can break every asset. Each problem costs a pass over a
// file.
constexpr size_t kMostProblemsOfAsset = 100;

// `a -> b -> a`, with the middle of a long one left out.
std::string CycleText(std::vector<std::string> names) {
  constexpr std::ptrdiff_t kAtEachEnd = 10;
  if (const auto middle = std::ssize(names) - (2 * kAtEachEnd); middle > 1) {
    names.erase(names.begin() + kAtEachEnd + 1, names.end() - kAtEachEnd);
    names[kAtEachEnd] = fmt::format("({} more)", WithThousands(middle));
  }
  return Join(names, " -> ");
}

class Linker {
 public:
  Linker(Manifest& manifest, const Tree& tree, const std::vector<catalog::Object>& existing)
      : manifest_(manifest), tree_(tree) {
    for (const Asset& asset : manifest.assets) names_.push_back(asset.name);
    for (const auto& [key, table] : manifest.external_tables) {
      if (!table.columns.empty()) names_.push_back(table.name);
    }
    for (const catalog::Object& object : existing) {
      existing_[FoldName(object.name)] = &object;
      names_.push_back(object.name);
    }
  }

  void Link(Asset& asset) {
    if (!asset.problems.empty() && !asset.Is<Seed>()) FindMentions(asset);
    CheckArtifacts(asset);
    std::set<std::string> parents;
    for (const Input& input : asset.inputs) {
      const Asset* producer = manifest_.Find(input.name);
      const auto object = existing_.find(FoldName(input.name));
      if (producer == &asset) {
        CheckSelfReading(
            asset, input,
            HasTable(asset.name) ||
                std::ranges::any_of(asset.renamed_from, std::bind_front(&Linker::HasTable, this)));
      } else if (producer != nullptr) {
        parents.insert(producer->name);
      } else if (object != existing_.end()) {
        std::set<std::string> seen;
        AddBeneath(*object->second, asset, parents, seen);
      } else if (manifest_.FindDeclared(input.name) == nullptr) {
        ReportMissing(asset, asset.path, input);
      }
    }
    if (asset.only_checked && existing_.contains(FoldName(asset.name))) {
      std::set<std::string> seen;
      AddBeneath(*existing_.at(FoldName(asset.name)), asset, parents, seen);
    }
    for (const Check& check : asset.checks) {
      for (const Input& input : check.inputs) LinkCheck(asset, check, input, parents);
    }
    asset.parents.assign(parents.begin(), parents.end());
  }

  // `cycle` lists assets, each of which reads the next, and the last the first.
  void ReportCycle(std::vector<size_t> cycle) {
    std::ranges::rotate(cycle, std::ranges::min_element(cycle));
    const CheckEdge* edge = nullptr;
    for (size_t at = 0; at < cycle.size() && edge == nullptr; ++at) {
      const auto found = check_edges_.find({manifest_.assets[cycle[at]].name,
                                            manifest_.assets[cycle[(at + 1) % cycle.size()]].name});
      if (found == check_edges_.end()) continue;
      edge = &found->second;
      std::ranges::rotate(cycle, cycle.begin() + static_cast<std::ptrdiff_t>(at));
    }
    std::vector<std::string> names;
    names.reserve(cycle.size() + 1);
    for (const size_t index : cycle) names.push_back(manifest_.assets[index].name);
    names.push_back(names.front());
    const Asset& first = manifest_.assets[cycle.front()];
    const auto input = std::ranges::find(first.inputs, FoldName(names[1]),
                                         [](auto& in) { return FoldName(in.name); });
    Error error(
        ErrorKind::kInvalid,
        input != first.inputs.end() ? Place(first.path, *input) : Location{first.path, first.line},
        "a cycle, in which each reads the next: " + CycleText(names),
        "remove one of these references");
    if (edge != nullptr) {
      error = {ErrorKind::kInvalid, Place(edge->check->path, *edge->input),
               fmt::format("a cycle: the check `{}` needs `{}`, which waits for the checks of "
                           "`{}`: {}",
                           edge->check->name, names[1], names[0], CycleText(names)),
               fmt::format("make it a check of `{}`", names[1])};
    }
    for (const size_t index : cycle) manifest_.assets[index].problems.push_back(error);
  }

 private:
  // Records why a table waits for another that it doesn't read itself.
  struct CheckEdge {
    const Check* check;
    const Input* input;
  };

  void LinkCheck(Asset& asset, const Check& check, const Input& input,
                 std::set<std::string>& parents) {
    const Asset* producer = manifest_.Find(input.name);
    const auto object = existing_.find(FoldName(input.name));
    std::set<std::string> needed;
    if (producer == nullptr && object == existing_.end()) {
      if (manifest_.FindDeclared(input.name) == nullptr) ReportMissing(asset, check.path, input);
    } else if (producer != nullptr ? producer->Is<Artifact>() : object->second->IsArtifact()) {
      asset.problems.push_back(ArtifactInSql(check.path, input));
    } else if (producer == nullptr) {
      std::set<std::string> seen;
      AddBeneath(*object->second, asset, needed, seen);
    } else if (producer != &asset) {
      needed.insert(producer->name);
    }
    for (const std::string& name : needed) {
      if (parents.insert(name).second) check_edges_[{asset.name, name}] = {&check, &input};
    }
  }

  bool HasTable(const std::string& name) const {
    const auto object = existing_.find(FoldName(name));
    return object != existing_.end() && !object->second->IsView();
  }

  std::string HintForMissing(const std::string& name) {
    for (const Asset& asset : manifest_.assets) {
      if (std::ranges::count(asset.renamed_from, FoldName(name), FoldName) > 0)
        return fmt::format("it was renamed to `{}`", asset.name);
    }
    // Many a `.gitignore` lists `*.csv`.
    for (const auto& [folder, ending] : {std::pair("assets/", ".sql"),
                                         {"assets/", ".py"},
                                         {"seeds/", ".csv"},
                                         {"seeds/", ".parquet"},
                                         {"sources/", ".yaml"}}) {
      const std::string path = folder + ReplaceAll(name, ".", "/") + ending;
      std::error_code ignored;
      if (!tree_.files.contains(path) &&
          is_regular_file(symlink_status(tree_.root / path, ignored))) {
        return fmt::format("a `.gitignore` or `.lakanaignore` excludes {}", path);
      }
    }
    const std::string nearest = ++suggestions_ <= kMostSuggestions ? Suggest(name, names_) : "";
    return nearest.empty()
               ? "add an asset or a seed of that name, or make the table with `lakana load`"
               : nearest;
  }

  Location Place(const std::string& path, const Input& input) const {
    const std::string bytes = tree_.Read(path);
    const bool readable = !path.ends_with(".py") || !FindInvalidUtf8(bytes);
    return Location::Line(path, readable ? DecodeSource(bytes, path) : "", input.line,
                          input.column);
  }

  // `path` is the file that names `input`: the asset's, or one of its checks'.
  void ReportMissing(Asset& asset, const std::string& path, const Input& input) {
    if (asset.problems.size() >= kMostProblemsOfAsset) return;
    asset.problems.emplace_back(
        ErrorKind::kNotFound, Place(path, input),
        fmt::format("`{}` is neither built by this project nor a table that you can read",
                    input.name),
        HintForMissing(input.name));
    asset.problems.back().subject = input.name;
  }

  Error ArtifactInSql(const std::string& path, const Input& input) const {
    return {ErrorKind::kInvalid, Place(path, input),
            fmt::format("`{}` is an artifact, which SQL can't read", input.name),
            "let a Python asset make a table from it"};
  }

  void CheckArtifacts(Asset& asset) const {
    const auto held = existing_.find(FoldName(asset.name));
    if (asset.problems.empty() && held != existing_.end() &&
        held->second->IsArtifact() != asset.Is<Artifact>()) {
      asset.problems.push_back(catalog::NameHeld(*held->second));
      asset.problems.back().location = {asset.path, asset.line};
    }
    for (const Input& input : asset.inputs) {
      const Asset* producer = manifest_.Find(input.name);
      const auto object = existing_.find(FoldName(input.name));
      const bool artifact = producer != nullptr
                                ? producer->Is<Artifact>()
                                : object != existing_.end() && object->second->IsArtifact();
      if (artifact && producer == &asset) {
        asset.problems.emplace_back(ErrorKind::kInvalid, Place(asset.path, input),
                                    "an artifact can't read itself", "remove this input");
      } else if (artifact && asset.Is<SqlAsset>()) {
        asset.problems.push_back(ArtifactInSql(asset.path, input));
      }
    }
  }

  void FindMentions(Asset& asset) {
    if (!tree_.files.at(asset.path).bytes &&
        std::filesystem::file_size(tree_.root / asset.path) > kMaxTextBytes)
      return;
    if (by_key_.empty()) {
      for (const Asset& other : manifest_.assets) by_key_[FoldName(other.name)] = &other;
    }
    const std::string text = " " + FoldName(ReplaceAll(tree_.Read(asset.path), "\"", "")) + " ";
    const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    std::set<const Asset*> found;
    for (size_t begin = 1; begin < text.size(); ++begin) {
      if (in_word(text[begin - 1])) continue;
      for (size_t end = begin + 1; end < text.size(); ++end) {
        if (in_word(text[end])) continue;
        const std::string_view start = std::string_view(text).substr(begin, end - begin);
        const auto next = by_key_.lower_bound(start);
        if (next == by_key_.end() || !next->first.starts_with(start)) break;
        if (next->first == start) found.insert(next->second);
      }
    }
    for (const Asset* other : found) asset.mentions.push_back(other->name);
  }

  // A Python asset that reads itself too early fails when it runs.
  void CheckSelfReading(Asset& asset, const Input& input, bool table_exists) const {
    const bool view = asset.Is<View>();
    if (asset.Is<PythonAsset>() || ((table_exists || !asset.result_types.empty()) && !view)) return;
    asset.problems.emplace_back(ErrorKind::kInvalid, Place(asset.path, input),
                                fmt::format("a cycle: {0} -> {0}", asset.name),
                                view ? "a view can't read itself"
                                     : "to read its own table before that exists, an asset must "
                                       "give each of its `columns` a type");
  }

  void AddBeneath(const catalog::Object& view, const Asset& reader, std::set<std::string>& parents,
                  std::set<std::string>& seen) const {
    for (const std::string& name : view.view_inputs) {
      const auto object = existing_.find(FoldName(name));
      if (const Asset* producer = manifest_.Find(name)) {
        if (producer != &reader) parents.insert(producer->name);
      } else if (object != existing_.end() && seen.insert(object->first).second) {
        AddBeneath(*object->second, reader, parents, seen);
      }
    }
  }

  Manifest& manifest_;
  const Tree& tree_;
  std::map<std::string, const catalog::Object*> existing_;
  std::vector<std::string> names_;
  size_t suggestions_ = 0;
  std::map<std::string, const Asset*, std::less<>> by_key_;  // Filled for the first broken asset.
  std::map<std::pair<std::string, std::string>, CheckEdge> check_edges_;
};

// Moves the checked inputs back out of the assets. Their readers inherit their parents, so the
// graph of the assets alone keeps its order.
// REQUIRES: there is no cycle.
void SeparateCheckedInputs(Manifest& manifest) {
  if (std::ranges::none_of(manifest.assets, &Asset::only_checked)) return;
  for (Asset& asset : manifest.assets) {
    std::set<std::string> parents;
    for (std::vector<std::string> open = asset.parents; !open.empty();) {
      const Asset& parent = *manifest.Find(open.back());
      open.pop_back();
      if (parents.insert(parent.name).second && parent.only_checked)
        open.insert(open.end(), parent.parents.begin(), parent.parents.end());
    }
    asset.parents.assign(parents.begin(), parents.end());
  }
  std::ranges::copy_if(manifest.assets, std::back_inserter(manifest.checked_inputs),
                       &Asset::only_checked);
  std::erase_if(manifest.assets, [](const Asset& asset) { return asset.only_checked; });
}

}  // namespace

void LinkAssets(Manifest& manifest, const Tree& tree,
                const std::vector<catalog::Object>& existing) {
  manifest.MergeCheckedInputs();
  Linker linker(manifest, tree, existing);
  for (Asset& asset : manifest.assets) linker.Link(asset);
  for (const std::vector<size_t>& cycle : FindCycles(ParentsOf(manifest))) {
    linker.ReportCycle(cycle);
    for (const size_t index : cycle) manifest.assets[index].parents.clear();
  }
  SeparateCheckedInputs(manifest);
}

}  // namespace lakana::project
